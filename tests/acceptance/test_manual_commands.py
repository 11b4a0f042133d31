"""Runs each page's commands in order, as a reader would, in a folder that has the files they name.

The recordings are real ones, cut to a minute of the 10-20 electrodes so that this is quick.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from support import SECONDS_BEFORE_CALLING_IT_HUNG, binary, cudaica, shared_file
from support.manual import PAGES, ROOT, name_of, shell_blocks

mne = pytest.importorskip("mne")

ELECTRODES = ["Fp1", "Fp2", "F7", "F3", "Fz", "F4", "F8", "T7", "C3", "Cz", "C4", "T8"]
ELECTRODES += ["P7", "P3", "Pz", "P4", "P8", "O1", "O2"]
RECORDINGS = {
    "eegmmidb/S001R03": [
        "run1.edf",
        "s01.edf",
        "s01.set",
        "long.set",
        "study/s01.set",
        "bids/sub-01/eeg/sub-01_task-motor_eeg.edf",
    ],
    "eegmmidb/S001R04": ["run2.edf"],
    "eegmmidb/S001R05": ["run3.edf"],
    "subjects/S002R03": ["s02.bdf", "study/s02.set", "bids/sub-02/eeg/sub-02_task-motor_eeg.edf"],
}


def write_recordings(folder):
    for source, names in RECORDINGS.items():
        raw = mne.io.read_raw(shared_file(f"data/{source}.edf"), preload=True, verbose="error")
        mne.datasets.eegbci.standardize(raw)
        raw.pick(ELECTRODES).crop(0, 60, include_tmax=False)
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            raw.export(folder / name, verbose="error")


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("manual")
    write_recordings(folder)
    subprocess.run(
        [sys.executable, ROOT / "scripts/example.py", folder / "example.edf"], check=True
    )
    shutil.copy(Path(mne.__file__).parent / "channels/data/montages/biosemi64.txt", folder)
    (folder / "subjects.txt").write_text("run1.edf run2.edf\nstudy/s02.set\n")
    (folder / "bids/dataset_description.json").write_text('{"Name": "x", "BIDSVersion": "1.9.0"}')

    shutil.copyfile(shared_file("data/eeglab/eeglab_data.fdt"), folder / "rest.fdt")
    for stem, passes in ("a", 1), ("b", 2):
        keys = "--DataFile", "rest.fdt", "--chans", 32, "--frames", 30504, "--maxsteps", passes
        outputs = "--WeightsOutFile", f"{stem}.wts", "--SphereFile", f"{stem}.sph"
        cudaica(*keys, *outputs, cwd=folder).succeeded()

    (folder / "cudaica").symlink_to(binary())
    (folder / "cudaica-slurm").symlink_to(ROOT / "src/batch/cudaica-slurm")
    (folder / "sbatch").write_text("#!/bin/sh\necho 1\n")  # so that nothing is really submitted
    (folder / "sbatch").chmod(0o755)
    return folder


def manual_text(page):
    """Of a man page, only the examples, as indented blocks."""
    text = page.read_text("utf-8")
    if page.suffix == ".md":
        return text
    examples = re.findall(r"^\.EX\n(.*?)^\.EE", text, re.MULTILINE | re.DOTALL)
    return textwrap.indent("\n".join(examples).replace("\\-", "-"), "    ")


MAN_PAGES = sorted((ROOT / "doc").glob("*.1"))
WITH_COMMANDS = [page for page in PAGES + MAN_PAGES if shell_blocks(manual_text(page))]


@pytest.mark.parametrize("page", WITH_COMMANDS, ids=name_of)
def test_commands(page, readers_files, label_model, tmp_path):
    folder = shutil.copytree(readers_files, tmp_path / "reader", symlinks=True)
    text = manual_text(page)
    if script := re.search(r"^ {4}DataFile .*\n( {4}.*\n)*", text, re.MULTILINE):
        (folder / "rest.sc").write_text(script[0])

    for block in shell_blocks(text):
        done = subprocess.run(
            ["bash", "-euxo", "pipefail", "-c", block],
            cwd=folder,
            env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}", "CUDAICA": binary()},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=SECONDS_BEFORE_CALLING_IT_HUNG,
            check=False,
        )
        assert done.returncode == 0, done.stderr

    reports = {path: json.loads(path.read_bytes()) for path in folder.rglob("*.json")}
    assert [path for path, report in reports.items() if report.get("verdict") == "poor"] == []


def test_the_example_loses_its_artefacts_and_keeps_its_alpha(readers_files, label_model, tmp_path):
    cudaica("clean", readers_files / "example.edf", "-o", tmp_path / "out").succeeded()
    report = json.loads((tmp_path / "out/example.json").read_bytes())
    kinds = [max(range(7), key=labels.__getitem__) for labels in report["labels"]]
    muscle, eye, heart = 1, 2, 3
    assert [kinds[number - 1] for number in report["cleaning"]["removed"]] == [eye, muscle]
    assert kinds.count(heart) == 1
    assert report["verdict"] == "sound"
    assert report["cleaning"]["blink_left"] < 0.05 and report["cleaning"]["alpha_left"] > 0.99
