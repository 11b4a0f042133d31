"""cudaica-slurm on a real Slurm. `.ci/run slurm` runs these; `make check` does not."""

import fcntl
import os
import re
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from cluster import running_cluster
from support import Exit, binary, studies
from support.cleaning import QUICK, set_statuses, simulated_session, write_runs
from support.studies import LONG, Study

SMALL = ["--cpus-per-task=1"]


@pytest.fixture(scope="module")
def running():
    with running_cluster() as cluster:
        yield cluster


@pytest.fixture
def cluster(running, monkeypatch):
    """The script is the installed one, and must find the program beside it."""
    monkeypatch.setattr(studies, "SUBMITTER", Path(binary()).with_name("cudaica-slurm"))
    for name in os.environ.keys() - running.env.keys():
        monkeypatch.delenv(name)
    monkeypatch.setenv("SLURM_CONF", running.env["SLURM_CONF"])
    yield running
    running.cancel_all()


def submit(study, *options):
    run = study.submit(*options, env={"CUDAICA": ""})
    return run, re.search(r"Submitted array (\d+)", run.stdout)[1]


class SlowLog:
    """A task's log as a pipe of one page: the task waits while the test does not read."""

    def __init__(self, descriptor):
        self.descriptor, self.text = descriptor, ""

    def read_some(self) -> str:
        with suppress(BlockingIOError):
            self.text += os.read(self.descriptor, 4096).decode()
        return self.text


@contextmanager
def slow_log(path):
    os.mkfifo(path)
    descriptor = os.open(path, os.O_RDWR | os.O_NONBLOCK)
    fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, 4096)
    try:
        yield SlowLog(descriptor)
    finally:
        os.close(descriptor)


def hold_until(cluster, log, errors, phrase):
    """Lets the task train a little, holds it until it says the phrase, and lets it finish."""
    cluster.wait_until(lambda: "Saved pass 1 " in log.read_some(), "a first checkpoint")
    cluster.wait_until(lambda: phrase in errors.read_text(), phrase)

    def has_ended():
        log.read_some()
        return not cluster.ask("squeue", "--noheader")

    cluster.wait_until(has_ended, "the end")


def test_an_array_survives_a_corrupt_recording_and_its_time_limit(cluster, tmp_path):
    study = Study(tmp_path, ["a", "before", "b"])
    study.add("long", checkpointseconds=0, **LONG)
    alone = study.results_alone("-d", "cpu")
    study.add("corrupt")
    os.truncate(tmp_path / "corrupt.fdt", 1000)
    # Slurm's own warning then comes within 40 s, and only the task that is held lasts so long.
    site = [*SMALL, "--time=2", "--signal=B:USR1@80", "--output=out-%a", "--error=errors-%a"]
    with slow_log(tmp_path / "out-2") as log:
        _, array = submit(study, "--tasks", 2, "--gpus", 0, "--force", "-o", "ica", "--", *site)
        hold_until(cluster, log, tmp_path / "errors-2", "the time limit is near")

    assert re.search(r"Restarts=[1-9]", cluster.ask("scontrol", "show", "job", f"{array}_2"))
    assert "up to 1 at a time" in log.text
    assert "before.sc: skipped" in log.text
    assert re.search(r"long.sc: Resuming after pass [1-9]", log.text)
    assert study.results() == alone
    assert study.statuses("ica") == ["done", "done", "done", "done", "failed"]
    assert "1000 bytes" in study.rows("ica")[4]["message"]
    assert not list(tmp_path.rglob("*.checkpoint"))


@pytest.mark.parametrize(
    ("stop", "phrase"),
    [([], "told to end"), (["--batch", "--signal=USR1"], "the time limit is near")],
    ids=["cancelled", "out of requeues"],
)
def test_a_task_that_stops_for_good_resumes_when_submitted_again(cluster, tmp_path, stop, phrase):
    study = Study(tmp_path, ["long"], checkpointseconds=0, **LONG)
    alone = study.results_alone("-d", "cpu")
    site = [*SMALL, "--output=out-%a", "--error=errors-%a"]
    with slow_log(tmp_path / "out-1") as log:
        _, array = submit(study, "-d", "cpu", "--requeues", 0 if stop else 5, "--", *site)
        cluster.wait_until(lambda: "Saved pass 1 " in log.read_some(), "a first checkpoint")
        cluster.ask("scancel", *stop, f"{array}_1")
        hold_until(cluster, log, tmp_path / "errors-1", phrase)
    assert "Restarts=0" in cluster.ask("scontrol", "show", "job", f"{array}_1")
    assert study.statuses() == ["interrupted"]

    submit(study, "-d", "cpu", "--wait", "--", *SMALL)[0].succeeded()
    (second_log,) = tmp_path.glob("cudaica-slurm-*/task-1.log")
    assert "Resuming" in second_log.read_text()
    assert study.results() == alone


def test_a_bids_study_is_cleaned_and_then_follows_an_edit(cluster, tmp_path):
    data = simulated_session()[0]
    for name in "sub-01", "sub-02", "sub-03":
        write_runs(tmp_path, data, [f"my study/{name}/eeg/{name}_task-{t}_eeg.set" for t in "xy"])
    (tmp_path / "my study/sub-02/eeg/sub-02_task-y_eeg.set").write_text("damaged")
    study = Study(tmp_path, "")
    command = ["clean", "my study", "-o", "out", "--remove", "none", "--pca", 8, *QUICK]
    command += ["--tasks", 2, "--gpus", 0, "--wait", "--", *SMALL]
    assert submit(study, *command)[0].status == Exit.SOME_FAILED
    assert study.statuses("out") == ["done", "failed", "done"]
    assert len(list(tmp_path.glob("out/sub-*/eeg/*_desc-clean_eeg.set"))) == 4
    assert (tmp_path / "out/dataset_description.json").exists()

    results = tmp_path / "out/sub-03/eeg"
    trained = (results / "sub-03_desc-ica.wts").stat().st_ino
    set_statuses(results / "sub-03_desc-ica_components.tsv", [0, 1])
    submit(study, *command)
    assert [row["removed_components"] for row in study.rows("out")] == ["0", "", "2"]
    assert (results / "sub-03_desc-ica.wts").stat().st_ino == trained


def test_names_reach_the_tasks_as_text(cluster, tmp_path):
    study = Study(tmp_path / "it's 100%a $HOME", "ab")
    name, folder = "#$(touch x) `touch y`;'.sc", "out %j; $(touch z)"
    (study.folder / "a.sc").rename(study.folder / name)
    study.scripts = [name, "b.sc", "absent.sc"]
    run, _ = submit(study, "--gpus=0", "-o", folder, "--channels", "-1, -2", "--wait", "--", *SMALL)
    assert run.status == Exit.SOME_FAILED
    assert [(row["recording"], row["rank"]) for row in study.rows(folder)] == [
        (name, "2"),
        ("b.sc", "2"),
        ("absent.sc", ""),
    ]
    assert len(list((study.folder / folder).glob("cudaica-slurm-*/*.log"))) == 2
    assert not list(tmp_path.rglob("[xyz]"))


def test_a_task_asks_for_a_gpu_and_will_not_do_without(cluster, tmp_path):
    study = Study(tmp_path, "a")
    run, array = submit(study, "--wait", "--merge-option=--comment=last", "--", "--time=9")
    task = cluster.ask("scontrol", "show", "job", f"{array}_1")
    merge = cluster.ask("scontrol", "show", "job", re.search(r"batch job (\d+)", run.stdout)[1])
    assert re.search(r"TresPerNode=\S*gpu", task) and "TresPerNode" not in merge
    assert "TimeLimit=00:09:00" in task and "TimeLimit=00:09:00" in merge
    assert "Comment=last" in merge and "Comment=last" not in task
    assert f"ExitCode={Exit.GPU:d}:0" in task  # the build has no CUDA
    assert run.status == Exit.SOME_FAILED and study.statuses() == ["pending"]


def test_what_sbatch_refuses_leaves_nothing_behind(cluster, tmp_path):
    run = Study(tmp_path).submit("--", "--partition=absent")
    assert run.status == Exit.SYSTEM
    assert "invalid partition" in run.stderr.lower() and "nothing was submitted" in run.stderr
    assert not cluster.ask("squeue", "--noheader") and not list(tmp_path.glob("cudaica-slurm-*"))
