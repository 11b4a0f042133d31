"""The longer runs of algorithm amica."""

import shutil
import signal

from job.test_amica_files import contents
from support import Exit, known_mixture
from support.amica import AMICA, assert_likelihood_is_true, report_of
from support.studies import started


def test_it_reaches_amicas_quality_on_real_eeg(make_job, real32):
    job = make_job(real32)
    assert not job.run(**AMICA).succeeded().warnings
    report = report_of(job)
    assert_likelihood_is_true(job)
    # The original program, with two seeds, gave -3.39748 and -3.39773, and 51.048 and 51.030.
    assert report["log_likelihood"] > -3.39748
    assert report["mir"] > 51.03
    assert report["verdict"] == "sound"


def test_an_interrupted_run_resumes_to_the_same_bytes(make_job):
    """test_resume.c resumes after every pass; this is the way through the file."""
    job = make_job(known_mixture(12, 30000)[0])
    job.keys.update(AMICA, numrej=20, CheckpointFile="state")
    job.run().succeeded()
    whole = contents(job.folder / "model"), job.result_bytes()
    shutil.rmtree(job.folder / "model")
    with started(job.folder, "-f", "job.sc") as command:
        command.wait_for(r"^pass 2:")
        command.end_with(signal.SIGTERM).failed(Exit.INTERRUPTED, "resume from state")
    assert not (job.folder / "model").exists()
    assert "Resuming after pass" in job.run().succeeded().stdout
    assert (contents(job.folder / "model"), job.result_bytes()) == whole
