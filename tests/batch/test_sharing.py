"""Recordings that share a name or a list of channels."""

import shutil

import pytest
from support import Exit
from support.studies import Study

QUICK = ("--maxsteps", 2)


@pytest.fixture
def subjects(tmp_path):
    study = Study(tmp_path, "")
    for subject in "s1", "s2":
        study.add_set(f"{subject}/eeg.set")
    with open(tmp_path / "s2/eeg.set", "r+b") as other:
        other.seek(100)  # in the header's free text
        other.write(b"another")
    return study


@pytest.mark.parametrize("command", [["batch"], []])
def test_a_set_does_not_replace_the_results_of_its_namesake(subjects, command):
    subjects.cudaica(*command, "s1/eeg.set", "-o", "./", *QUICK).succeeded()
    first = subjects.results()
    run = subjects.cudaica(*command, "s2/eeg.set", "-o", "./", "--seed", 2, *QUICK)
    assert run.status == (Exit.SOME_FAILED if command else Exit.OUTPUT)
    assert "eeg.wts is the result of another recording, s1/eeg.set" in run.stderr
    assert subjects.results() == first
    subjects.cudaica(*command, "./s1/eeg.set", "-o", "./", "--seed", 2, *QUICK).succeeded()
    assert subjects.results() != first


def test_nor_does_it_when_each_runs_from_its_own_folder(subjects):
    def batch(subject, *options):
        inside = Study(subjects.folder / subject, "")
        return inside.cudaica("batch", "eeg.set", "-o", "../ica", *QUICK, *options)

    batch("s1").succeeded()
    first = subjects.results()
    assert "another recording, ../s1/eeg.set" in batch("s2", "--seed", 2).stderr
    assert subjects.results() == first
    batch("s2", "--seed", 2, "--force").succeeded()
    assert subjects.results() != first


def test_a_study_that_was_moved_is_no_namesake(subjects):
    subjects.cudaica("batch", "s1/eeg.set", "-o", "ica", *QUICK).succeeded()
    shutil.move(subjects.folder / "s1", subjects.folder / "moved")
    subjects.cudaica("batch", "moved/eeg.set", "-o", "ica", *QUICK).succeeded()


@pytest.mark.parametrize("absent", ["-AF77", "-type:MISC", "-EXG left", "-EXG 1", "-900-910"])
def test_nothing_to_leave_out_is_no_error_in_a_batch(subjects, absent):
    subjects.cudaica("s1/eeg.set", "--channels", "-1", *QUICK).succeeded()
    expected = subjects.take_results()
    options = ["s1/eeg.set", "--channels", f"-1,{absent}", *QUICK]
    subjects.cudaica(*options).failed(Exit.SCRIPT, "channels")
    subjects.cudaica("batch", *options).succeeded().noted(f"no '{absent[1:]}' to leave out")
    assert subjects.results() == expected


def test_a_channel_to_use_must_still_be_there(subjects):
    run = subjects.cudaica("batch", "s1/eeg.set", "--channels", "1-3,AF77")
    assert run.status == Exit.SOME_FAILED and "matches no channel" in run.stderr
