"""Many short jobs that keep a batch's threads meeting, which ThreadSanitizer can afford to run."""

import csv
import signal
import subprocess

import pytest
from support import Exit, Job, command_line, cudaica, known_mixture

KINDS = [{}, {"algorithm": "picard"}, {"precision": "mixed"}, {"pca": 3}, {"frames": 1999}]
FILES = {"WeightsOutFile": "wts", "SphereFile": "sph", "ReportFile": "json", "HtmlFile": "html"}


@pytest.fixture
def scripts(tmp_path):
    """Three of each kind, all for the same samples. The last kind fails."""
    job = Job(tmp_path, known_mixture()[0])
    for number, keys in enumerate(KINDS * 3):
        files = {key: f"{number}.{extension}" for key, extension in FILES.items()}
        (tmp_path / f"{number}.sc").write_text(job.script(maxsteps=4, **files, **keys))
    return [f"{number}.sc" for number in range(3 * len(KINDS))]


def statuses(folder):
    with open(folder / "cudaica-summary.csv", newline="") as stream:
        return [row["status"] for row in csv.DictReader(stream)]


def test_jobs_that_finish_fail_and_are_skipped(tmp_path, scripts):
    for outcome in "done", "skipped":
        run = cudaica("batch", *scripts, "--checkpoint", "--checkpointseconds", 0, cwd=tmp_path)
        assert run.status == Exit.SOME_FAILED, run.stderr
        assert statuses(tmp_path) == ([outcome] * 4 + ["failed"]) * 3
    for kind in range(4):
        copies = range(kind, len(scripts), len(KINDS))
        assert len({(tmp_path / f"{number}.wts").read_bytes() for number in copies}) == 1


def test_jobs_that_are_stopped(tmp_path, scripts):
    endless = "--stop", 0, "--maxsteps", 10**9, "--checkpoint"
    command = command_line("batch", *scripts[:: len(KINDS)], *endless)
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as batch:
        assert any("Training" in line for line in batch.stdout)
        batch.send_signal(signal.SIGTERM)
        batch.communicate()
    assert batch.returncode == Exit.INTERRUPTED
    assert "interrupted" in statuses(tmp_path)
