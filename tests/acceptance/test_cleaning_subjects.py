"""`cudaica clean` on real subjects, judged through MNE and MNE-BIDS, and its pages in a browser."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import cudaica, shared_file
from support.chromium import Browser
from support.cleaning import blink_and_alpha_left

mne = pytest.importorskip("mne")
SUBJECTS = {"S001": "eegmmidb", "S002": "subjects", "S004": "subjects"}


def runs_of(subject):
    return sorted(shared_file(f"data/{SUBJECTS[subject]}").glob(f"{subject}R*.edf"))


def read(path):
    raw = mne.io.read_raw(path, preload=True, verbose="error")
    return raw.rename_channels(
        lambda name: name.strip(".").upper().replace("Z", "z").replace("FP", "Fp")
    )


@pytest.mark.parametrize("subject", SUBJECTS)
def test_blinks_go_and_alpha_stays(tmp_path, label_model, subject):
    runs = runs_of(subject)
    cudaica("clean", *runs, "-o", tmp_path).succeeded()
    report = json.loads((tmp_path / f"{runs[0].stem}-joined.json").read_text())
    picks = ["Fp1", "Fp2", "O1", "Oz", "O2"]
    before, after = (
        [read(path).get_data(picks, units="uV") for path in paths]
        for paths in (runs, [tmp_path / f"{run.stem}_clean.set" for run in runs])
    )
    blink, alpha = blink_and_alpha_left(before, after, 160, [0, 1], [2, 3, 4])
    account = report["cleaning"]
    print(subject, blink, alpha, account)
    assert blink <= 0.25 and alpha >= 0.9 and report["verdict"] == "sound"
    assert (account["blink_left"], account["alpha_left"]) == pytest.approx((blink, alpha), abs=0.03)
    assert len(account["interpolated"]) <= 6
    assert subject != "S004" or "Ft8." in account["interpolated"]
    page = (tmp_path / f"{runs[0].stem}-joined.html").read_text("utf-8")
    assert subject != "S004" or 'is less sure: IC <a href="#ic1">' in page


@pytest.mark.parametrize("form", ["set", "brainvision"])
def test_mne_bids_reads_the_derivative(tmp_path, label_model, form):
    mne_bids = pytest.importorskip("mne_bids")
    root, out = tmp_path / "bids", tmp_path / "bids/derivatives/cudaica"
    paths = [
        mne_bids.BIDSPath("04", "1", "motor", run=run, datatype="eeg", root=root) for run in (1, 2)
    ]
    for path, run in zip(paths, runs_of("S004"), strict=False):
        raw = read(run)
        raw.info["line_freq"], raw.info["bads"] = 60, ["C3"]
        how = {"format": "BrainVision", "allow_preload": True, "verbose": "error"}
        mne_bids.write_raw_bids(raw, path, **how)
    cudaica("clean", root, "-o", out, "--format", form, "--tolerance", 1e-3).succeeded()
    for path in paths:
        cleaned = path.copy().update(root=out, description="clean", suffix="eeg", extension=None)
        before, after = (mne_bids.read_raw_bids(p, verbose="error") for p in (path, cleaned))
        assert after.ch_names == before.ch_names and after.info["bads"] == []
        assert after.info["line_freq"] == 60 and len(before.annotations) == 30
        assert list(after.annotations.description) == list(before.annotations.description)
        np.testing.assert_allclose(after.annotations.onset, before.annotations.onset, atol=1e-6)
    if form == "set":
        look_at([out / "cudaica-summary.html", *out.rglob("*_desc-ica.html")], tmp_path)
    validate(out, tmp_path)


def validate(dataset, folder):
    places = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    validator = shutil.which("bids-validator-deno", path=places)
    if not validator:
        pytest.skip("bids-validator-deno is not installed")
    offline = {"DENO_NO_UPDATE_CHECK": "1", "DENO_DIR": str(folder / "deno")}
    checked = subprocess.run(
        [validator, "--json", dataset], env=os.environ | offline, capture_output=True, check=False
    )
    found = json.loads(checked.stdout)
    assert [issue for issue in found["issues"]["issues"] if issue["severity"] == "error"] == []
    assert checked.returncode == 0 and found["summary"]["subjects"] == ["04"]


def look_at(pages, folder):
    browser = Browser(folder / "profile")
    try:
        for page in pages:
            for width in 1200, 360:
                browser.open(page.as_uri(), width, 1100)
                (folder / f"{page.stem}-{width}.png").write_bytes(browser.screenshot())
                assert browser.heard("Log.entryAdded") == []
                assert browser.value("document.documentElement.scrollWidth") <= width
        removed = json.loads(page.with_suffix(".json").read_text())["cleaning"]["removed"]
        assert sorted(set(browser.each(".pick input:checked", "+e.value"))) == removed
        assert "C3 (marked; interpolated)" in browser.value("document.body.innerText")
    finally:
        browser.close()
