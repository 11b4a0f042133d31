"""Runs the examples of doc/python.md as they stand."""

import re
from pathlib import Path

import numpy as np
import pytest


@pytest.fixture
def examples():
    path = Path(__file__).parents[2] / "doc" / "python.md"
    return re.findall(r"^```python\n(.*?)^```", path.read_text(encoding="utf-8"), re.M | re.S)


def run(example):
    names = {}
    exec(example, names)
    return names


def test_from_a_raw_file_to_cleaned_data(examples, shared, tmp_path, monkeypatch):
    mne = pytest.importorskip("mne")
    (tmp_path / "S001R03.edf").symlink_to(shared / "eegmmidb" / "S001R03.edf")
    monkeypatch.chdir(tmp_path)
    example = examples[0]
    if "spherical_1005" not in mne.channels.get_builtin_montages():
        example = example.replace("spherical_1005", "standard_1005")
    names = run(example)
    ica = names["ica"]
    assert ica.report_["verdict"] == "sound" and 0 in ica.exclude
    if not ica.report_["labels_lack_model"]:
        assert 0 in ica.labels_["eog"] and len(ica.labels_["brain"]) >= 5

    raw, clean = names["raw"], mne.io.read_raw("s01-clean_raw.fif")
    assert clean.get_data("Fp1").std() < 0.5 * raw.get_data("Fp1").std()
    assert mne.preprocessing.read_ica("s01-ica.fif").exclude == names["ica"].exclude


def test_arrays(examples, capsys):
    names = run(examples[1])
    assert capsys.readouterr().out.startswith("sound ")
    left = names["result"].transform(names["without_first"])
    assert np.abs(left[0]).max() < 1e-9
    assert np.abs(left[1:] - names["activations"][1:]).max() < 1e-9
