"""ICLabel and dipoles: who gets them, and why the others do not."""

import functools
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    assert_close,
    binary,
    cudaica,
    dipole_probe,
    known_mixture,
    shared_file,
    write_matrix,
)
from support.labelling import AS_GIVEN, directions
from support.sets import chanlocs, decompose, read_report, write_set
from support.sources import FRONT, RADIUS, RIGHT, THETA, simulate, write_simulated

NAMES = [
    "Fp1",
    "F7",
    "T7",
    "P7",
    "O1",
    "F3",
    "C3",
    "P3",
    "Fp2",
    "F8",
    "T8",
    "P8",
    "O2",
    "F4",
    "C4",
    "P4",
    "Fz",
    "Cz",
    "Pz",
]
FEW = ["--pca", 4, *AS_GIVEN]


@functools.cache
def simulated():
    maps, sources, _ = simulate(seconds=12)
    return maps @ sources


def test_the_network_agrees_with_the_experts(label_model):
    program = Path(binary()).parent / "tests/core/classify"
    if not program.exists():
        pytest.skip("make check builds tests/core/classify")
    known = np.load(shared_file("data/iclabel/experts.npz"))
    features = b"".join(known[n].tobytes() for n in ("images", "spectra", "autocorrelations"))
    printed = subprocess.check_output([program, "130"], input=features)
    labels = np.array(printed.split(), float).reshape(130, 7)
    assert np.sum(labels.argmax(axis=1) == known["experts"].argmax(axis=1)) == 87


def test_a_dipole_is_found_where_it_was_planted(tmp_path):
    random = np.random.default_rng(1)
    count = len(THETA)
    towards, moments = (
        v / np.linalg.norm(v, axis=1)[:, None] for v in random.normal(size=(2, 8, 3))
    )
    places = np.c_[towards[:, :2], abs(towards[:, 2])] * random.uniform(0.2, 0.75, (8, 1))
    fields = dipole_probe.lead_fields(places, directions(RIGHT, FRONT))
    maps = np.c_[
        np.einsum("kcd,kd->ck", fields, moments) + 1, random.normal(size=(count, count - 8))
    ]
    write_matrix(tmp_path / "start", np.linalg.inv(maps))
    path = write_simulated(tmp_path / "a.set", maps @ random.laplace(size=(count, 2000)))
    start = ["--weightsinfile", tmp_path / "start", "--sphering", "none", "--posact", "off"]
    dipoles = decompose(path, *start, *AS_GIVEN, maxsteps=0)["dipoles"]
    fitted = [dipole for dipole in dipoles if dipole["residual_variance"] < 1e-4]
    assert len(fitted) == 8
    for place, moment in zip(85 * places, moments):
        nearest = min(fitted, key=lambda dipole: np.linalg.norm(dipole["position"] - place))
        assert np.linalg.norm(nearest["position"] - place) < 1
        assert nearest["direction"] @ moment > 0.999


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"type": ["MEGMAG"] * 19}, "MEG"),
        ({"type": ["EEG"] * 18 + ["meggradplanar"]}, "MEG"),
        ({"labels": [f"MEG {i:04}" for i in range(19)]}, "MEG"),
        ({"type": ["SEEG"] * 19}, "intracranial"),
        ({"type": ["ecog"] * 19}, "intracranial"),
        ({"labels": [f"EEG {a}-{b}" for a, b in zip(NAMES, NAMES[1:] + NAMES)]}, "bipolar"),
        ({"radius": [*RADIUS[:11], *[np.nan] * 8]}, "11 of the 19 EEG channels"),
        ({"labels": [f"{name}-Cz" for name in NAMES]}, None),
        ({"labels": [f"EEG-{i:03}" for i in range(19)]}, None),
    ],
)
def test_only_scalp_eeg_gets_dipoles_and_the_rest_are_told_why(tmp_path, columns, cause):
    sensors = chanlocs(**{"theta": THETA[:19].astype(float), "radius": RADIUS[:19], **columns})
    path = write_set(tmp_path / "a.set", known_mixture(19)[0], chanlocs=sensors)
    run = cudaica(path, "--channels", "1-19", "--maxsteps", 0, *FEW).succeeded()
    report = read_report(tmp_path / "a.json")
    if cause is None:
        assert len(report["dipoles"]) == 4 and report["dipoles_reason"] is None
        return
    reason = report["dipoles_reason"]
    assert report["labels"] is report["dipoles"] is None
    assert cause in reason and reason == report["labels_reason"]
    assert reason in run.stdout and reason in (tmp_path / "a.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("scale", "fields", "cause"),
    [(1, {"srate": 99.5}, "99.5 Hz"), (1, {"epochs": 60}, "epochs"), (1e-3, {}, "microvolts")],
)
def test_data_that_do_not_suit_iclabel_still_get_dipoles(
    tmp_path, label_model, scale, fields, cause
):
    report = decompose(write_simulated(tmp_path / "a.set", scale * simulated(), **fields), *FEW)
    assert report["labels"] is None and cause in report["labels_reason"]
    assert report["labels_lack_model"] is False
    assert len(report["dipoles"]) == 4


def test_a_set_in_volts_gets_the_labels_of_one_in_microvolts(tmp_path, label_model):
    labels = [
        decompose(write_simulated(tmp_path / f"{scale}.set", scale * simulated()), *FEW, maxsteps=0)
        for scale in (1, 1e-6)
    ]
    assert_close(labels[1]["labels"], np.array(labels[0]["labels"]), 1e-4)


def test_labels_make_the_suggested_list_and_are_credited(tmp_path, label_model):
    path = shared_file("data/eeglab/eeglab_data.set")
    cudaica(path, "--highpass", 1, "--pca", 12, "-o", tmp_path / "a").succeeded()
    report = read_report(tmp_path / "a.json")
    labels, blink = np.array(report["labels"]), np.argmax(report["kurtosis"])
    assert_close(labels.sum(axis=1), np.ones(12), 1e-9)
    assert report["suggested"] == list(1 + np.flatnonzero(labels[:, 1:3].max(axis=1) > 0.9))
    assert blink + 1 in report["suggested"] and labels[blink].argmax() == 2
    assert f" --remove {','.join(map(str, report['suggested']))} " in report["apply_command"]
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "ICLabel (Pion-Tonachini" in page and page.count(report["hints"][blink]["eye"]) == 2


def test_coincident_electrodes_and_a_flat_channel_spoil_nothing(tmp_path, label_model):
    data = np.r_[simulated(), simulated()[:1] + 0.1 * simulated()[5], 0 * simulated()[:1]]
    sensors = chanlocs(theta=[*THETA, 90.0, 10.0], radius=[*RADIUS, 0.0, 0.25])
    report = decompose(write_set(tmp_path / "a.set", data, chanlocs=sensors), *FEW)
    assert_close(np.sum(report["labels"], axis=1), np.ones(4), 1e-9)
    assert all(0 <= dipole["residual_variance"] < 1 for dipole in report["dipoles"])


def test_a_dropped_channel_is_no_part_of_the_maps(tmp_path, label_model):
    broken = simulated().copy()
    broken[2] = np.random.default_rng(1).normal(scale=500, size=broken.shape[1])
    path = write_simulated(tmp_path / "a.set", broken)
    dropped = decompose(path, *FEW, "--dropchannels", "broken", maxsteps=0)
    unread = decompose(path, *FEW, "--channels", "-E3", maxsteps=0)
    assert dropped["channels_used"] == unread["channels_used"]
    assert_close(dropped["labels"], np.array(unread["labels"]), 1e-5)
    assert dropped["hints"] == unread["hints"]


def test_labels_and_dipoles_do_not_depend_on_the_threads(tmp_path, label_model):
    path, reports = write_simulated(tmp_path / "a.set", simulated()), []
    for cores in ({min(os.sched_getaffinity(0))}, os.sched_getaffinity(0)):
        confine = functools.partial(os.sched_setaffinity, 0, cores)
        cudaica(path, "--maxsteps", 0, "--pca", 9, preexec_fn=confine).succeeded()
        reports.append(read_report(tmp_path / "a.json"))
    assert len(reports[0]["labels"]) == 9
    assert all(reports[0][name] == reports[1][name] for name in ("labels", "dipoles"))


@pytest.mark.parametrize("damage", ["missing", "short", "long", "changed"])
def test_a_job_goes_on_without_a_sound_model(tmp_path, label_model, monkeypatch, damage):
    sound = label_model.read_bytes()
    damaged = {"short": sound[:-4], "long": sound + bytes(4), "changed": b"\1\2\3\4" + sound[4:]}
    if damage in damaged:
        (tmp_path / "iclabel.f32").write_bytes(damaged[damage])
    monkeypatch.setenv("CUDAICA_LABEL_MODEL", str(tmp_path))
    report = decompose(write_simulated(tmp_path / "a.set", simulated()), *FEW)
    assert report["labels"] is None and len(report["dipoles"]) == 4
    assert report["labels_lack_model"] is True
    assert "iclabel.f32" in report["labels_reason"] and "label-model" in report["labels_reason"]


@pytest.mark.parametrize("place", ["bin", "share/cudaica"])
def test_the_model_is_found_beside_the_program(tmp_path, label_model, monkeypatch, place):
    for folder in ("bin", place):
        (tmp_path / "a place" / folder).mkdir(parents=True, exist_ok=True)
    (tmp_path / "a place" / place / "iclabel.f32").symlink_to(label_model)
    (tmp_path / "link").symlink_to(shutil.copy(binary(), tmp_path / "a place/bin"))
    monkeypatch.setenv("CUDAICA", str(tmp_path / "link"))
    monkeypatch.delenv("CUDAICA_LABEL_MODEL")
    assert len(decompose(write_simulated(tmp_path / "a.set", simulated()), *FEW)["labels"]) == 4
