"""Whatever happens while results are replaced, those of two runs never lie together."""

import os
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support import Exit, command_line, cudaica

RENAMES = 6  # three earlier files go, and three new ones come


@pytest.fixture(scope="module")
def upset(tmp_path_factory):
    """Makes the environment for upset_rename.c."""
    compiler = shutil.which("cc") or pytest.skip("there is no C compiler")
    library = tmp_path_factory.mktemp("upset") / "upset_rename.so"
    source = Path(__file__).with_name("upset_rename.c")
    subprocess.run([compiler, "-shared", "-fPIC", "-pthread", "-o", library, source], check=True)
    sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    return lambda at, ending=0, more=0: {
        "LD_PRELOAD": str(library),
        "ASAN_OPTIONS": sanitizer,
        "UPSET_AT": str(at),
        "UPSET_SIGNAL": str(int(ending)),
        "UPSET_MORE": str(more),
    }


@pytest.fixture
def runs(job):
    """The files of an earlier run, which are in the folder, and those of the job as it is now."""
    job.keys |= {"MixingFile": "out.winv", "maxsteps": 2}
    job.run().succeeded()
    new = job.files()
    job.run(pca=3).succeeded()
    return job.files(), new


def visible(job):
    return {name: content for name, content in job.files().items() if name[0] != "."}


def assert_unmixed(job, runs):
    left = visible(job)
    assert any(left.items() <= run.items() for run in runs)
    assert "out.wts" not in left or left in runs


@pytest.mark.parametrize("at", range(1, RENAMES + 1))
def test_a_failing_rename_leaves_the_earlier_results(job, runs, upset, at):
    job.run_text(job.script(), env=upset(at)).failed(Exit.OUTPUT, "Input/output error")
    assert job.files() == runs[0]


def test_results_that_cannot_be_put_back_are_kept_and_named(job, runs, upset):
    job.run_text(job.script(), env=upset(RENAMES, more=9)).failed(Exit.OUTPUT, ".cudaica-*-old-*")
    assert_unmixed(job, runs)
    assert set(runs[0].values()) == set(job.files().values())


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGUSR1, signal.SIGALRM])
@pytest.mark.parametrize("at", [2, RENAMES])
def test_a_signal_on_another_thread_waits_for_the_last_rename(job, runs, upset, at, ending):
    assert job.run_text(job.script(), env=upset(at, ending)).status == -ending
    assert job.files() == runs[1]


def test_so_does_one_that_ends_a_batch(job, runs, upset):
    (job.folder / "job.sc").write_text(job.script())
    environment = {**os.environ, **upset(2, signal.SIGUSR2)}
    status = subprocess.call(command_line("batch", "job.sc"), cwd=job.folder, env=environment)
    assert status == -signal.SIGUSR2 and job.files() == runs[1]


@pytest.mark.parametrize("at", range(1, RENAMES + 1))
def test_kill_9_leaves_no_mixture_and_loses_nothing(job, runs, upset, at):
    assert job.run_text(job.script(), env=upset(at, signal.SIGKILL)).status == -signal.SIGKILL
    assert_unmixed(job, runs)
    assert set(runs[0].values()) <= set(job.files().values())
    job.run().succeeded()
    assert visible(job) == runs[1]


def test_two_runs_take_turns(job, runs, upset):
    (job.folder / "job.sc").write_text(job.script())
    environment = {**os.environ, **upset(RENAMES, signal.SIGSTOP)}
    first = subprocess.Popen(command_line("-f", "job.sc"), cwd=job.folder, env=environment)
    assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
    second = subprocess.Popen(command_line("-f", "job.sc", "--pca", 3), cwd=job.folder)
    try:
        with pytest.raises(subprocess.TimeoutExpired):
            second.wait(0.5)
    finally:
        first.send_signal(signal.SIGCONT)
    assert (first.wait(), second.wait()) == (0, 0)
    assert job.files() == runs[0]


def test_a_record_never_vouches_for_another_batchs_weights(job, runs, upset):
    """The first batch is held at the end of its renames, while other results take their place."""
    (job.folder / "job.sc").write_text(job.script())
    environment = {**os.environ, **upset(0), "STOP_AFTER_RENAMING": "out.wts"}
    first = subprocess.Popen(command_line("batch", "job.sc"), cwd=job.folder, env=environment)
    assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
    for name, content in runs[0].items():
        (job.folder / "other").write_bytes(content)
        (job.folder / "other").replace(job.folder / name)
    first.send_signal(signal.SIGCONT)
    assert first.wait() == 0
    cudaica("batch", "job.sc", cwd=job.folder).succeeded()
    assert runs[1].items() <= job.files().items()
