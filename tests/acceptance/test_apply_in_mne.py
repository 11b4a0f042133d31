"""What `cudaica apply` writes, in MNE-Python."""

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, shared_file
from support.applying import LABELS, QUICK, SAMPLES, apply, load_set, without
from support.sets import need_matio

mne = pytest.importorskip("mne")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")


@pytest.fixture(autouse=True)
def matio():
    need_matio()


def locations(recording):
    return np.array([channel["loc"][:3] for channel in recording.info["chs"]])


def assert_same_events(ours, theirs):
    assert len(theirs.annotations) > 0
    names = [text.removeprefix("Comment/") for text in theirs.annotations.description]
    assert list(ours.annotations.description) == names
    for field in "onset", "duration":
        gaps = getattr(ours.annotations, field) - getattr(theirs.annotations, field)
        assert np.abs(gaps).max() <= 0.5 / theirs.info["sfreq"]


def test_a_continuous_set(tmp_path):
    recording = shared_file("data/eeglab/eeglab_data.set")
    cudaica(recording, "-o", tmp_path / "s", *QUICK).succeeded()
    apply(tmp_path, "s", recording, "-o", "all.set").succeeded()
    apply(tmp_path, "s", recording, "--remove", "1,4", "-o", "o.set").succeeded()
    original, whole, cleaned = (
        mne.io.read_raw_eeglab(path, preload=True)
        for path in (recording, tmp_path / "all.set", tmp_path / "o.set")
    )
    assert np.array_equal(whole.get_data(), original.get_data())
    assert_same_events(cleaned, original)
    assert_close(locations(cleaned), locations(original), 0)
    by_mne = mne.preprocessing.read_ica_eeglab(tmp_path / "all.set").apply(whole, exclude=[0, 3])
    assert_close(cleaned.get_data(), by_mne.get_data(), 1e-5)
    assert mne.preprocessing.read_ica_eeglab(tmp_path / "o.set").n_components_ == 28


@pytest.mark.parametrize("name", ["epoched", "epoched_one"])
def test_an_epoched_set(tmp_path, name):
    recording = shared_file(f"data/sets/bv_export_bv_txt_bin_multi_{name}.set")
    cudaica(recording, "-o", tmp_path / "s", "--channels", "1-34", *QUICK).succeeded()
    apply(tmp_path, "s", recording, "--remove", 2, "-o", "o.set").succeeded()
    original, cleaned = map(mne.read_epochs_eeglab, (recording, tmp_path / "o.set"))
    assert np.array_equal(cleaned.events, original.events)
    assert (cleaned.event_id, cleaned.tmin) == (original.event_id, original.tmin)
    expected = without(tmp_path, [2], np.hstack(original.get_data()))
    assert_close(np.hstack(cleaned.get_data()), expected, 1e-5)


def test_from_the_amplifiers_files_in_two_commands(tmp_path):
    runs = [shared_file(f"data/eegmmidb/S001R0{number}.edf") for number in (3, 4, 5)]
    cudaica(*runs[:2], "-o", tmp_path / "s", *QUICK, "--tolerance", 1e-2).succeeded()
    run = apply(tmp_path, "s", runs[1], "--remove", "1,4", "-o", "o.set").succeeded()
    assert run.warnings == [] and "other samples" not in run.stderr
    original = mne.io.read_raw_edf(runs[1], preload=True)
    cleaned = mne.io.read_raw_eeglab(tmp_path / "o.set", preload=True)
    assert cleaned.ch_names == original.ch_names
    assert_same_events(cleaned, original)
    assert_close(cleaned.get_data(), without(tmp_path, [1, 4], original.get_data()), 1e-5)
    assert mne.preprocessing.read_ica_eeglab(tmp_path / "o.set").n_components_ == 62

    # Like EEGLAB, this cap has its equator at T7 and Fpz. It lacks T9 and T10.
    positions = mne.channels.make_standard_montage("easycap-M1").get_positions()["ch_pos"]
    positions = {name.upper(): place for name, place in positions.items()}
    for name, ours in zip(cleaned.ch_names, locations(cleaned)):
        if name not in ("T9..", "T10."):
            theirs = positions[name.strip(".").upper()]
            assert ours @ theirs / np.linalg.norm(ours) / np.linalg.norm(theirs) > 0.99, name

    assert apply(tmp_path, "s", runs[2], "--force", "-o", "o.set").succeeded().warnings == []


@pytest.mark.parametrize("name", ["r.bdf", "r.vhdr"])
def test_eye_channels_and_marks_pass_through(tmp_path, name):
    info = mne.create_info([*LABELS, "VEOG"], 250, ["eeg"] * 6 + ["eog"])
    raw = mne.io.RawArray(1e-6 * np.vstack([SAMPLES, SAMPLES[0, ::-1]]), info)
    raw.set_annotations(mne.Annotations([1, 4.2], [0.4, 1], ["gr\u00fcn", "BAD_move"]))
    raw.export(tmp_path / name)
    cudaica(tmp_path / name, "-o", tmp_path / "s", *QUICK).succeeded().noted("VEOG")
    run = apply(tmp_path, "s", name, "--remove", 2, "-o", "o.set").succeeded()
    assert "decomposition" not in run.stderr
    original, cleaned = mne.io.read_raw(tmp_path / name), mne.io.read_raw(tmp_path / "o.set")
    assert_same_events(cleaned, original)
    assert cleaned.get_channel_types() == raw.get_channel_types()
    assert_close(cleaned.get_data()[6], original.get_data()[6], 1e-6)
    assert_close(cleaned.get_data()[:6], without(tmp_path, [2], original.get_data()[:6]), 1e-5)
    assert mne.preprocessing.read_ica_eeglab(tmp_path / "o.set").ch_names == LABELS

    for path in tmp_path.glob("r.*"):
        (tmp_path / "link.set").unlink(missing_ok=True)
        (tmp_path / "link.set").symlink_to(path)
        apply(tmp_path, "s", name, "-o", "link.set").failed(Exit.OUTPUT, path.name)


def test_another_subject_with_the_same_channels_is_refused(tmp_path):
    theirs = shared_file("data/eegmmidb/S001R03.edf")
    ours = shared_file("data/eeglab/eeglab_data.set")
    cudaica(ours, "-o", tmp_path / "s", "--channels", "-EOG1,-EOG2", *QUICK).succeeded()
    apply(tmp_path, "s", theirs, "-o", "o.set").failed(
        Exit.DATA, "another recording", "does not separate"
    )


def test_text_and_other_kinds_of_field_as_scipy_saves_them(tmp_path):
    scipy = pytest.importorskip("scipy")
    odd = {
        "text": "M\u00fcller \u03b1",
        "lines": np.array(["ab", "cd"]),
        "flags": np.array([True, False]),
        "complex": np.array([1 + 2j, 3j]),
        "cells": np.array([1.0, "two", np.zeros(0)], object),
        "sparse": scipy.sparse.eye(3, format="csc"),
    }
    fields = {"nbchan": 6, "pnts": 3000, "trials": 1, "srate": 250, "data": SAMPLES, "etc": odd}
    scipy.io.savemat(tmp_path / "s.set", {"EEG": fields}, do_compression=True)
    cudaica(tmp_path / "s.set", *QUICK).succeeded()
    assert apply(tmp_path, "s", "s.set", "-o", "o.set").succeeded().stderr == ""
    before, after = load_set(tmp_path / "s.set")["EEG"]["etc"], load_set(tmp_path / "o.set")["etc"]
    for name in odd:
        assert repr(after[name]) == repr(before[name])
