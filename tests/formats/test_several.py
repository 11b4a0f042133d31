"""Several recordings as one, and every format through the command and a batch."""

import json

import numpy as np
import pytest
from support import Exit, cudaica, write_matrix
from support.amplifiers import (
    LABELS,
    STEP,
    numbers,
    show,
    signal,
    signals,
    write_brainvision,
    write_edf,
)

A, B = numbers(seed=1), numbers(seed=2)
QUICK = ("--maxsteps", 1, "--reject", "off")  # the runs are of different mixtures


@pytest.fixture
def run(tmp_path):
    """Runs the command in a folder that has 'run 1.edf' and b.vhdr."""
    write_edf(tmp_path / "run 1.edf", signals(A))
    write_brainvision(tmp_path / "b.vhdr", B[::-1], LABELS[::-1], ["Stimulus,S1,11,1,0"])
    return lambda *arguments: cudaica(*arguments, *QUICK, cwd=tmp_path)


def test_channels_are_matched_by_label(tmp_path, run):
    third = write_edf(tmp_path / "c.bdf", signals(A, ["EEG CZ-Ref", "Oz..", "FP1", "fp2"]))
    shown = show(tmp_path / "run 1.edf", tmp_path / "b.vhdr", third, channels="-2")
    shown.holds(np.hstack([A, B, A[[2, 3, 0, 1]]])[[0, 2, 3]] * STEP)
    assert (shown["run_starts"], shown["events"]) == ([0, 400, 800], [[410, 1, "Stimulus/S1", ""]])


def test_runs_that_do_not_fit(tmp_path):
    first = write_edf(tmp_path / "a.edf", [*signals(A), signal("ECG", A[0])])
    fewer = write_edf(tmp_path / "fewer.edf", signals(B[:3], LABELS[:3]))
    faster = write_edf(tmp_path / "faster.edf", signals(B), seconds=0.5)
    show(first, faster).failed(Exit.DATA, "a.edf", "100 Hz", "faster.edf", "200 Hz")
    show(first, first).failed(Exit.DATA, "same recording")
    show(first, fewer).failed(Exit.DATA, "fewer.edf lacks the channel Oz", "--channels '-Oz'")
    show(first, fewer, channels="-Oz").holds(np.hstack([A, B])[:3] * STEP)
    show(fewer, first).holds(np.hstack([B, A])[:3] * STEP).warned("Oz", "fewer.edf")
    assert not show(fewer, first, channels="-Oz").succeeded().warnings


def test_a_channel_that_is_bad_in_one_run_is_left_out_of_all(tmp_path, run):
    (tmp_path / "b_channels.tsv").write_text("name\tstatus\nFp1\tbad\n")
    show(tmp_path / "run 1.edf", tmp_path / "b.vhdr").holds(np.hstack([A, B])[1:] * STEP)


def test_reading_while_a_gpu_is_sought_changes_nothing(tmp_path, run):
    results = []
    for device in "cpu", "auto":
        arguments = "run 1.edf", "b.vhdr", "--seed", 1, *QUICK
        done = cudaica(*arguments, cwd=tmp_path, device=device, env={"CUDA_VISIBLE_DEVICES": ""})
        warnings = done.succeeded().warnings
        report = json.loads((tmp_path / "run 1-joined.json").read_text())
        results.append((warnings, report["input"], (tmp_path / "run 1-joined.wts").read_bytes()))
    assert results[0] == results[1]


def test_the_report_lists_every_file(tmp_path, run):
    run("run 1.edf", "b.vhdr").succeeded()
    described = json.loads((tmp_path / "run 1-joined.json").read_text())["input"]
    assert (described["file"], described["samples"]) == ("run 1.edf", 800)
    runs = [(each["file"], each["samples"]) for each in described["runs"]]
    assert runs == [("run 1.edf", 400), ("b.vhdr", 400)]
    assert described["files"] == ["run 1.edf", "b.vhdr", "b.eeg", "b.vmrk"]


@pytest.mark.parametrize("name", ["run 1.edf", "b.vhdr"])
def test_as_datafile(tmp_path, run, name):
    run(name, "-o", "alone").succeeded()
    run("--datafile", name, "--weightsoutfile", "w", "--spherefile", "s").succeeded()
    assert (tmp_path / "w").read_bytes() == (tmp_path / "alone.wts").read_bytes()


@pytest.mark.parametrize("name", ["x.edf", "x.vhdr", "x.eeg", "x.mat", "x.fif"])
def test_raw_floats_may_have_any_name(tmp_path, run, name):
    write_matrix(tmp_path / name, A)
    outputs = ("--weightsoutfile", "w", "--spherefile", "s")
    run("--datafile", name, "--chans", 4, "--frames", 400, *outputs).succeeded()


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("x_raw.fif", ("FIF", "mne.io.read_raw")),
        ("x.CNT", ("CNT", "EEGLAB")),
        ("x.xdf", ("XDF", "EEGLAB")),
        ("b.eeg", (".vhdr",)),
        ("b.vmrk", (".vhdr",)),
    ],
)
def test_other_formats_are_refused_by_name(tmp_path, run, name, phrases):
    (tmp_path / name).write_bytes(bytes(range(256)))
    run(name).failed(Exit.SCRIPT, name, *phrases)
    batch = run("batch", name)
    assert batch.status == Exit.SOME_FAILED and phrases[0] in batch.stdout + batch.stderr


@pytest.mark.parametrize("name", ["b.vhdr", "b.eeg", "b.vmrk", "b_channels.tsv", "sub-1_eeg.json"])
def test_no_output_replaces_an_input_or_a_sidecar(tmp_path, run, name):
    (tmp_path / "b_channels.tsv").write_text("name\nCz\n")
    (tmp_path / "sub-1_eeg.json").write_text('{"TaskName": "rest"}')
    before = (tmp_path / name).read_bytes()
    run("run 1.edf", "b.vhdr", "--reportfile", name).failed(Exit.OUTPUT, name)
    assert run("run 1.edf", "b.vhdr", "-s", name).status == Exit.OUTPUT
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize(
    "line", ["run 1.edf b.vhdr", "run 1.edf\tb.vhdr", '"run 1.edf" "b.vhdr"', "run 1.edf, b.vhdr"]
)
def test_a_line_of_a_list_can_name_several(tmp_path, run, line):
    (tmp_path / "list").write_text(f"{line}\nrun 1.edf\n")
    listed = run("batch", "--list", "list", "--dry-run").succeeded().stdout
    (tmp_path / "list").write_text(listed)  # as cudaica-slurm does
    whole = "--reject", "off"  # the runs are of different mixtures
    run("batch", "--list", "list", "-o", "out", *whole).succeeded()
    run("run 1.edf", "b.vhdr", "-o", "both", *whole).succeeded()
    joined = (tmp_path / "out/run 1-joined.wts").read_bytes()
    assert joined == (tmp_path / "both.wts").read_bytes()
    assert joined != (tmp_path / "out/run 1.wts").read_bytes()


def test_a_line_that_names_a_file_is_not_split(tmp_path, run):
    (tmp_path / "run 1.edf").rename(tmp_path / "a.edf copy.edf")
    (tmp_path / "list").write_text("a.edf copy.edf\n")
    run("batch", "--list", "list").succeeded()
    assert (tmp_path / "a.edf copy.wts").exists()


def test_a_change_to_any_companion_redoes_the_job(tmp_path, run):
    def status():
        run("batch", "--list", "list").succeeded()
        summary = (tmp_path / "cudaica-summary.csv").read_text()
        return "skipped" if ",skipped," in summary else "done"

    (tmp_path / "list").write_text("run 1.edf b.vhdr\n")
    assert [status(), status()] == ["done", "skipped"]
    for name, added in [("b.eeg", "12345678"), ("b.vmrk", "\n"), ("b_channels.tsv", "name\nCz\n")]:
        with (tmp_path / name).open("a") as file:
            file.write(added)
        assert [status(), status()] == ["done", "skipped"]


def test_a_batch_refuses_to_overwrite_another_jobs_companion(tmp_path, run):
    (tmp_path / "job.sc").write_text('DataFile "run 1.edf"\nWeightsOutFile w\nSphereFile b.vmrk\n')
    run("batch", "job.sc", "b.vhdr").failed(Exit.OUTPUT, "b.vmrk", "nothing was started")
