"""Picard on recordings that are long enough for rough sums: float32 on the CPU, float16 on a GPU.

Whatever those do on the way, the end must be judged in double. numpy does so from the files.
"""

import numpy as np
import pytest
from support import DEVICE, assert_close, known_mixture, write_matrix
from test_picard import PICARD, converge, gradient, report_of

CHANNELS, SAMPLES = 16, 2**17


@pytest.fixture
def long_job(make_job, monkeypatch):
    monkeypatch.setenv("CUDAICA_DOUBLE_SLOWDOWN", "64")  # then a GPU takes them at this size too

    def make(change=lambda data: data):
        job = make_job(change(known_mixture(CHANNELS, SAMPLES, 2)[0]))
        job.keys.update(PICARD, extended=1, precision="double")
        return job

    return make


@pytest.mark.parametrize("tolerance", [1e-3, 1e-7, 1e-11])
def test_the_last_gradient_is_an_exact_one(long_job, tolerance):
    job = long_job()
    *earlier, last = converge(job, tolerance=tolerance)["history"]["gradient"]
    assert last < tolerance <= min(earlier)
    assert abs(gradient(job) - last) < 1e-13


def test_the_optimum_and_the_way_are_those_of_exact_sums(long_job):
    """Unsphered samples are never summed roughly, and the steps do not depend on the sphere."""
    job = long_job()
    exact = converge(job, sphering="off")["history"]["gradient"]
    expected = job.unmixing(np.float64)
    rough = converge(job)["history"]["gradient"]
    assert_close(job.unmixing(np.float64), expected, 1e-6)
    assert 1e-11 < np.abs(np.divide(rough[:3], exact[:3]) - 1).max() < 1e-3
    assert len(rough) <= len(exact) + 5


def test_maxsteps_tells_the_exact_gradient(long_job):
    job = long_job()
    job.run(maxsteps=3).succeeded().warned("reached maxsteps 3", f"is {gradient(job):.3g},")
    assert report_of(job)["stop_reason"] == "maxsteps"


def test_a_spike_that_dwarfs_a_channel(long_job):
    def add_spike(data):
        data[3, 1000] = 2.0**22
        return data

    job = long_job(add_spike)
    job.run(logisticfirst="on").succeeded()
    assert report_of(job)["converged"] and gradient(job) < 1e-7


def test_first_weights_beyond_the_range_of_float16(long_job):
    job = long_job()
    write_matrix(job.folder / "start", 1e4 * np.eye(CHANNELS))
    converge(job, WeightsInFile="start")


@pytest.mark.skipif(DEVICE == "cpu", reason="needs CUDAICA_TEST_DEVICE=gpu")
def test_streaming_changes_no_byte(long_job):
    job = long_job()
    job.run().succeeded()
    expected = job.result_bytes()
    assert "streamed" in job.run(maxmemory="1K").succeeded().stdout
    assert job.result_bytes() == expected
