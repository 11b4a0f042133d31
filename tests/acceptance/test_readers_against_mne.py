"""The readers give MNE-Python's samples, events and electrode positions.

CUDAICA_VENDOR_FILES may name a folder of further recordings, such as mne-testing-data.
"""

import os
from pathlib import Path

import numpy as np
import pytest
from support import known_mixture, shared_file
from support.amplifiers import show, signals, write_edf

mne = pytest.importorskip("mne")
mne.set_log_level("ERROR")
LABELS = ["Fp1", "Fp2", "Cz", "Oz"]
DATA = known_mixture()[0]


def assert_as_in_mne(path):
    shown = show(path).succeeded()
    labels = shown.each("label")
    if path.suffix == ".vhdr":
        raw = mne.io.read_raw(path).pick(labels)
    else:  # which would resample to the fastest channel
        raw = mne.io.read_raw(path, include=labels)
    expected = raw.get_data() * 1e6
    assert shown["rate"] == pytest.approx(raw.info["sfreq"])
    np.testing.assert_allclose(shown.samples, expected, rtol=1e-7, atol=1e-6)
    ours = [(first, text) for first, _, text, _ in shown["events"]]
    for onset, text in zip(raw.annotations.onset, raw.annotations.description):
        sample = onset * shown["rate"]
        if sample < shown["samples"] - 0.5 and (sample, text) != (0, "New Segment/"):
            assert any(text == own and abs(first - sample) <= 0.501 for first, own in ours), text
    return shown


@pytest.mark.parametrize("run", range(3, 11))
def test_physionet(run):
    assert len(assert_as_in_mne(shared_file(f"data/eegmmidb/S001R{run:02}.edf"))["events"]) == 30


@pytest.mark.parametrize("kind", ["Edf", "Bdf"])
def test_written_by_edfio(tmp_path, kind):
    edfio = pytest.importorskip("edfio")
    channels = [
        getattr(edfio, kind + "Signal")(row / 1000, 250, label=label, physical_dimension="mV")
        for label, row in zip(LABELS, DATA)
    ]
    notes = [edfio.EdfAnnotation(1.5, 2, "BAD_müde"), edfio.EdfAnnotation(4, None, "go")]
    path = tmp_path / f"a.{kind.lower()}"
    getattr(edfio, kind)(channels, annotations=notes).write(path)
    assert assert_as_in_mne(path)["events"] == [[375, 500, "BAD_müde", "bad"], [1000, 0, "go", ""]]


@pytest.mark.parametrize("kind", ["binary_int16", "binary_float32"])
def test_written_by_pybv(tmp_path, kind):
    pytest.importorskip("pybv").write_brainvision(
        data=DATA / 1e6,
        sfreq=256,
        ch_names=LABELS,
        fname_base="a",
        folder_out=tmp_path,
        events=np.array([[10, 1], [700, 22]]),
        fmt=kind,
    )
    assert len(assert_as_in_mne(tmp_path / "a.vhdr")["events"]) == 2


def vendor_files():
    folder = os.environ.get("CUDAICA_VENDOR_FILES")
    paths = sorted(Path(folder).rglob("*")) if folder else []
    return [path for path in paths if path.suffix.lower() in (".edf", ".bdf", ".vhdr")]


@pytest.mark.parametrize("path", vendor_files(), ids=lambda path: path.name)
def test_vendors(path):
    if "at least 2" in (error := show(path).stderr) or "only annotations" in error:
        pytest.skip("it has too few channels for ICA")
    assert_as_in_mne(path)


def test_positions_are_those_of_mnes_sphere(tmp_path):
    """There the nasion lies on the equator, and here Fpz: 90 degrees here are 72 there."""
    theirs = mne.channels.make_standard_montage("spherical_1005").get_positions()["ch_pos"]
    path = write_edf(tmp_path / "a.edf", signals(np.zeros((len(theirs), 4)), list(theirs)))
    right, front = np.array(show(path).each("place")).T
    down, turn = np.hypot(right, front) * np.pi * 72 / 90, np.arctan2(right, front)
    ours = np.array([np.sin(down) * np.sin(turn), np.sin(down) * np.cos(turn), np.cos(down)]).T
    directions = np.array([place / np.linalg.norm(place) for place in theirs.values()])
    degrees = np.degrees(np.arccos(np.minimum(1, np.sum(ours * directions, axis=1))))
    assert degrees.max() < 1  # neighbours lie about 9 degrees apart
