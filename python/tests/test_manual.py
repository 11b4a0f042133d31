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


@pytest.mark.filterwarnings("ignore:.*not filtered between 1 and 100 Hz")
def test_from_a_raw_file_to_cleaned_data(examples, shared, tmp_path, monkeypatch):
    mne = pytest.importorskip("mne")
    pytest.importorskip("mne_icalabel")
    (tmp_path / "S001R03.edf").symlink_to(shared / "eegmmidb" / "S001R03.edf")
    monkeypatch.chdir(tmp_path)
    with pytest.warns() as caught:
        names = run(examples[0])
    assert not [each for each in caught if "algorithm" in str(each.message)]
    assert names["ica"].report_["verdict"] == "sound"
    assert names["labels"][0] == "eye blink" and names["labels"].count("brain") >= 5

    raw, clean = names["raw"], mne.io.read_raw("s01-clean_raw.fif")
    assert clean.get_data("Fp1").std() < 0.5 * raw.get_data("Fp1").std()
    assert mne.preprocessing.read_ica("s01-ica.fif").exclude == names["ica"].exclude
    assert "data:image/" in Path("s01-report.html").read_text(encoding="utf-8")


def test_arrays(examples, capsys):
    names = run(examples[1])
    assert capsys.readouterr().out.startswith("sound ")
    left = names["result"].transform(names["without_first"])
    assert np.abs(left[0]).max() < 1e-9
    assert np.abs(left[1:] - names["activations"][1:]).max() < 1e-9
