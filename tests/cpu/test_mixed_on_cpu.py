"""Mixed precision against double, on the CPU whatever device the other tests use."""

import re

import numpy as np
import pytest
from support import assert_close, centred, known_mixture, read_matrix

ALGORITHMS = pytest.mark.parametrize("algorithm", ["infomax", "picard"])


def run(job, **keys):
    return job.run_text(job.script(doublewrite="on", **keys), device="cpu").succeeded()


@ALGORITHMS
@pytest.mark.parametrize("extended", [0, 1])
def test_mixed_finds_the_components_of_double(make_job, algorithm, extended):
    job = make_job(known_mixture(channels=19, samples=8000, sub_gaussian=3 * extended)[0])
    keys = {"algorithm": algorithm, "extended": extended, "maxsteps": 100}
    run(job, **keys)
    expected = job.unmixing(np.float64)
    run(job, precision="mixed", **keys)
    assert_close(job.unmixing(np.float64), expected, 1e-3)
    assert not np.array_equal(job.unmixing(np.float64), expected)


@ALGORITHMS
def test_nothing_is_rounded_before_sphering(make_job, algorithm):
    """Beside this offset, float32 would keep nothing of the signals."""
    job = make_job(known_mixture(channels=6)[0] + 1e9, np.float64)
    keys = {"algorithm": algorithm, "maxsteps": 3, "ActivationsFile": "act"}
    run(job, **keys)
    weights, sphere = job.matrices(np.float64)
    expected = read_matrix(job.folder / "act", 6, np.float64)
    run(job, precision="mixed", **keys)
    assert np.array_equal(job.matrices(np.float64)[1], sphere)
    assert_close(job.matrices(np.float64)[0], weights, 1e-5)
    assert_close(read_matrix(job.folder / "act", 6, np.float64), expected, 1e-5)
    assert_close(expected, weights @ sphere @ centred(job.data), 1e-5)


def test_mixed_holds_the_samples_in_half_the_memory(make_job):
    job = make_job(known_mixture(channels=8, samples=1_000_000)[0])
    megabytes = [
        float(re.search(r"host (\d+) MB", run(job, maxsteps=0, precision=precision).stdout)[1])
        for precision in ("double", "mixed")
    ]
    assert megabytes[0] - megabytes[1] > 0.8 * 4 * job.data.size / 1e6


@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_a_blow_up_is_noticed_and_training_recovers(make_job, precision):
    job = make_job(known_mixture(channels=5)[0])
    log = run(job, lrate=0.1, blocksize=50, maxsteps=20, precision=precision).stdout
    assert "blew up" in log
    assert np.linalg.cond(job.matrices(np.float64)[0]) < 1e3
