"""An interrupted job goes on to the bytes of a whole run."""

import json
import re
import resource
import signal

import numpy as np
import pytest
from support import Exit, known_mixture
from support.studies import LONG, Study, started

GENTLE = [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1]
EVERY_OUTPUT = {"BiasFile": "bias", "ActivationsFile": "activations", "doublewrite": "on"}


def interrupt(job, number=signal.SIGTERM, after=r"^pass 5:", **keys):
    (job.folder / "job.sc").write_text(job.script(CheckpointFile="state", **keys))
    with started(job.folder, "-f", "job.sc") as command:
        command.wait_for(after)
        return command.end_with(number)


def whole_run(job, **keys):
    """The outputs, which it removes, and the log."""
    run = job.run(**keys).succeeded()
    files = job.files()
    for name in files.keys() - {"data.fdt"}:
        (job.folder / name).unlink()
    return files, run.stdout


def resumed_pass(run):
    return int(re.search(r"Resuming after pass (\d+)", run.stdout)[1])


def passes(log):
    return re.findall(r"^(?:pass \d+|Work): .*", log, re.MULTILINE)


@pytest.mark.parametrize("number", GENTLE)
def test_a_signal_saves_the_last_whole_pass(job, number):
    keys = {**LONG, **EVERY_OUTPUT}
    files, log = whole_run(job, **keys)
    first = interrupt(job, number, **keys).failed(Exit.INTERRUPTED, "resume from state")
    assert job.files().keys() == {"data.fdt", "state"}
    second = job.run(CheckpointFile="state", **keys).succeeded()
    assert resumed_pass(second) == len(passes(first.stdout)) >= 5
    assert passes(first.stdout) + passes(second.stdout) == passes(log)
    assert not any("elsewhere" in warning for warning in second.warnings)
    assert job.files() == files


@pytest.mark.parametrize(
    "keys",
    [
        {"extended": 0},
        {"extended": 3, "momentum": 0.5, "SignFile": "signs"},
        {"extended": -1, "bias": "off"},
        {"pca": 3, "seed": 9},
        {"precision": "mixed"},
        {"maxmemory": 1},
    ],
    ids=str,
)
def test_each_option_resumes_again_and_again(make_job, keys):
    job = make_job(known_mixture(6, 2500)[0])
    keys = {**LONG, **EVERY_OUTPUT, **keys}
    files, _ = whole_run(job, **keys)
    for _ in range(2):
        interrupt(job, after=r"^pass \d+:", **keys).failed(Exit.INTERRUPTED)
    assert resumed_pass(job.run(CheckpointFile="state", **keys).succeeded()) >= 2
    assert job.files() == files


@pytest.mark.parametrize("extended", [0, 1])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_picard_resumes(make_job, extended, number):
    # Gaussian sources leave the loss almost flat, so it takes many iterations.
    job = make_job(np.random.default_rng(1).normal(size=(24, 3000)))
    keys = {"algorithm": "picard", "extended": extended, "maxsteps": 110, **EVERY_OUTPUT}
    files, log = whole_run(job, tolerance=1e-300, **keys)
    assert "after 110 passes" in log
    interrupt(job, number, "^Saved pass 10 ", tolerance=1e-300, checkpointseconds=0, **keys)
    if number == signal.SIGKILL:  # it may have been in the middle of a save
        for unfinished in job.folder.glob(".cudaica-*"):
            unfinished.unlink()
    assert 10 <= resumed_pass(job.run(CheckpointFile="state", tolerance=1e-300, **keys)) < 110
    assert job.files() == files


@pytest.mark.parametrize("after", [1, 2, 30])
def test_periodic_saves_survive_a_kill(job, after):
    files, _ = whole_run(job, **LONG)
    killed = interrupt(job, signal.SIGKILL, f"^Saved pass {after} ", checkpointseconds=0, **LONG)
    assert killed.status == -signal.SIGKILL
    assert resumed_pass(job.run(CheckpointFile="state", **LONG).succeeded()) >= after
    assert job.result_bytes() == files["out.wts"] + files["out.sph"]
    assert not (job.folder / "state").exists()


@pytest.mark.parametrize("after", ["blew up", r"^pass 9:"])
def test_restarts_are_remembered(job, after):
    keys = {"lrate": 0.1, "blocksize": 100, "ReportFile": "report", **LONG}
    files, _ = whole_run(job, **keys)
    interrupt(job, after=after, **keys).failed(Exit.INTERRUPTED, "resume")
    job.run(CheckpointFile="state", **keys).succeeded()
    whole, resumed = json.loads(files["report"]), json.loads(job.files()["report"])
    assert resumed["restarts"] == whole["restarts"] > 0
    assert resumed["history"] == whole["history"]
    assert job.result_bytes() == files["out.wts"] + files["out.sph"]


def test_a_random_seed_is_drawn_once(job):
    seed = interrupt(job, seed="random", **LONG).settings["seed"]
    assert job.run(CheckpointFile="state", seed="random", **LONG).settings["seed"] == seed
    resumed = job.result_bytes()
    job.run(seed=seed, **LONG).succeeded()
    assert job.result_bytes() == resumed


def test_the_cpu_stops_inside_a_pass(make_job):
    # Estimating the signs after every block of two makes a pass last for a long time.
    job = make_job(known_mixture(64, 400_000)[0])
    (job.folder / "job.sc").write_text(job.script(CheckpointFile="state", blocksize=2, lrate=1e-6))
    with started(job.folder, "-f", "job.sc", device="cpu") as command:
        command.wait_for("^Training")
        run = command.end_with(signal.SIGUSR1)
    run.failed(Exit.INTERRUPTED, "before the first pass ended")
    assert job.files().keys() == {"data.fdt"}


def test_without_a_checkpoint_a_signal_just_ends_the_job(job):
    (job.folder / "job.sc").write_text(job.script(**LONG))
    with started(job.folder, "-f", "job.sc") as command:
        command.wait_for("^pass 1:")
        assert command.end_with(signal.SIGTERM).status == -signal.SIGTERM


def test_training_is_kept_when_the_outputs_cannot_be_written(job):
    files, log = whole_run(job)
    job.run(CheckpointFile="state", SphereFile="/dev/full").failed(Exit.OUTPUT, "/dev/full")
    run = job.run(CheckpointFile="state").succeeded()
    assert resumed_pass(run) == len(passes(log)) - 1
    assert "converged" in run.stdout and job.files() == files


def test_a_save_that_fails_does_not_end_the_job(job):
    files, _ = whole_run(job)
    run = job.run_text(
        job.script(CheckpointFile="state", checkpointseconds=0),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (200, 200)),
    )
    assert len(run.succeeded().noted("CheckpointFile state", "goes on").notes) == 1
    assert job.files() == files


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGKILL])
def test_a_batch_skips_resumes_and_starts_its_jobs(tmp_path, number):
    study = Study(tmp_path, checkpointseconds=0, **LONG)
    alone = study.results_alone()
    with started(tmp_path, "batch", *study.scripts, "--checkpoint", "--jobs", 1) as batch:
        batch.wait_for("^b.sc: Saved pass 5 ")
        status = batch.end_with(number).status
    assert status == (-number if number == signal.SIGKILL else Exit.INTERRUPTED)
    run = study.batch("--checkpoint", "--checkpointseconds", 60).succeeded()
    assert re.findall(r"(\w).sc: Resuming", run.stdout) == ["b"]
    assert study.statuses() == ["skipped", "done", "done"]
    assert study.results() == alone
    assert not list(tmp_path.rglob("*.checkpoint"))


def test_force_discards_a_batchs_own_checkpoints(tmp_path):
    study = Study(tmp_path, "a", checkpointseconds=0, **LONG)
    with started(tmp_path, "batch", "a.sc", "--checkpoint") as batch:
        batch.wait_for("Saved pass 1 ")
        batch.end_with(signal.SIGTERM)
    assert list(tmp_path.rglob("*.checkpoint"))
    assert "Resuming" not in study.batch("--checkpoint", "--force").succeeded().stdout


def test_prepared_samples_resume_only_as_they_were_prepared(job):
    keys = {**LONG, "srate": 100, "highpass": 1, "reject": "auto", "lrate": "auto"}
    keys["exclude"] = "2-4"
    files, _ = whole_run(job, **keys)
    interrupt(job, **keys).failed(Exit.INTERRUPTED)
    for key, other in {"srate": 90, "highpass": 2, "exclude": "3-5", "decimate": 2}.items():
        run = job.run(CheckpointFile="state", **{**keys, key: other})
        assert run.status != Exit.OK and f"other settings: {key}" in run.stderr
    assert resumed_pass(job.run(CheckpointFile="state", **keys).succeeded()) >= 5
    assert job.files() == files
