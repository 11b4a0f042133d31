"""float32 or float64, told from a file's size, and shapes at odds with it."""

import numpy as np
import pytest
from support import Exit, assert_close, known_mixture

EVERY_OUTPUT = {"ActivationsFile": "act", "BiasFile": "bias", "maxsteps": 3}
VALUES = {"out.wts": 16, "out.sph": 16, "bias": 4, "act": 8000}


def held(x, value, where=slice(100, 1900)):
    x = x.copy()
    x[:, where] = value
    return x


FLOAT32 = {
    "microvolts": lambda x: x,
    "integers": np.round,
    "volts": lambda x: x * 1e-6,
    "offset": lambda x: x + 1e5,
    "unlike sensors": lambda x: x * [[1e-13], [1], [1e-13], [1]],
    "one unlike sensor": lambda x: x * [[1e-15], [1e3], [1e3], [1e3]],
    "zeros": lambda x: held(x, 0),
    "held values": lambda x: held(x, x[:, :1]),
}
FLOAT64 = {
    "widened": lambda x: x,
    "full precision": lambda x: x / 3,
    "tesla": lambda x: x * 1e-13,
    "integers": np.round,
    "nearly integers": lambda x: np.round(x) * 1e-6 * 1e6,
    "tenths": lambda x: np.round(x, 1),
    "thirds": lambda x: np.round(x) / 3,
    "26 bits": lambda x: np.round(x * 2**20) / 32,
    "offset": lambda x: x / 3 + 1e5,
    "zeros": lambda x: held(x / 3, 0),
    "a constant": lambda x: held(x, 0.1),
}


def outputs(job):
    files = job.files()
    return {name: files[name] for name in VALUES}


def test_doublewrite_widens_every_output_and_changes_nothing_else(job):
    job.run(**EVERY_OUTPUT).succeeded()
    narrow = outputs(job)
    job.run(doublewrite="on", **EVERY_OUTPUT).succeeded()
    for name, wide in outputs(job).items():
        assert len(wide) == 8 * VALUES[name]
        assert np.array_equal(np.frombuffer(wide).astype("f4"), np.frombuffer(narrow[name], "f4"))


def test_float64_data_are_answered_in_float64(job, make_job):
    wide = make_job(job.data, np.float64)
    wide.run(**EVERY_OUTPUT).succeeded()
    job.run(doublewrite="on", **EVERY_OUTPUT).succeeded()
    assert outputs(wide) == outputs(job)


@pytest.mark.parametrize("prepare", FLOAT64.values(), ids=FLOAT64)
def test_float64_of_any_origin_is_recognised(make_job, prepare):
    job = make_job(prepare(known_mixture()[0]), np.float64)
    job.run(maxsteps=0).succeeded()
    assert_close(np.cov(job.matrices(np.float64)[1] @ job.data), 4 * np.eye(4), 1e-9)


@pytest.mark.parametrize("prepare", FLOAT32.values(), ids=FLOAT32)
def test_float32_with_half_declared_is_not_taken_for_float64(make_job, prepare):
    job = make_job(prepare(known_mixture()[0]))
    job.run(frames=1000).failed(Exit.DATA, "32000 bytes", "16000", "half", "4 channels x 2000")
    job.run(chans=2).failed(Exit.DATA, "half", "4 channels x 2000")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_datatype_permits_a_longer_file_but_not_a_shorter(make_job, dtype):
    data, name = known_mixture()[0], dtype.__name__
    longer, exact = make_job(data, dtype), make_job(data[:, :1000], dtype)
    longer.run(datatype=name, frames=1000, maxsteps=3).succeeded()
    exact.run(maxsteps=3).succeeded()
    assert longer.result_bytes() == exact.result_bytes()
    longer.run(datatype=name, frames=2001).failed(Exit.DATA, f"has {8000 * dtype().itemsize} bytes")


@pytest.mark.parametrize(
    ("keys", "phrases"),
    [
        ({"chans": 5}, ["40000", "4 channels x 2000 samples"]),
        ({"chans": 3}, ["24000", "4 channels x 2000 samples"]),
        ({"frames": 1999}, ["31984", "4 channels x 2000 samples"]),
        ({"frames": 2001}, ["32016", "4 channels x 2000 samples"]),
        ({"frames": 250}, ["4000", "frames 250 with epochs 8"]),
        ({"chans": 7, "frames": 1999}, ["55972", "cut short or have a header"]),
    ],
)
def test_a_wrong_shape_is_given_both_sizes_and_the_shape_that_fits(job, keys, phrases):
    job.run(**keys).failed(Exit.DATA, "has 32000 bytes", *phrases)


def test_a_wrong_shape_of_float64_data_is_given_the_shape_that_fits(job, make_job):
    wide = make_job(job.data / 3, np.float64)
    fitting = "as float64 it fits 4 channels x 2000 samples"
    for keys in {"frames": 1999}, {"chans": 3}, {"frames": 2001, "datatype": "float64"}:
        run = wide.run(**keys).failed(Exit.DATA, "has 64000 bytes", fitting)
        assert "as float32 it fits" not in run.stderr
    job.run(datatype="float64").failed(Exit.DATA, "as float32 it fits 4 channels x 2000 samples")


def test_one_of_two_float64_epochs_is_not_taken_for_float32(job, make_job):
    wide = make_job(job.data / 3, np.float64)
    wide.run(frames=1000).failed(Exit.DATA, "has 64000 bytes", "frames 1000 with epochs 2")


def test_the_call_of_the_windows_wrapper(job, make_job):
    """It reduces the data itself, names as many components as channels, and reads float64."""
    wide = make_job(job.data / 3, np.float64)
    wide.run(pca=4, posact="off", lrate=0.001).succeeded()
    weights, sphere = wide.matrices(np.float64)
    assert np.array_equal(sphere, np.eye(4))
    assert_close(np.corrcoef(weights @ wide.data), np.eye(4), 0.05)


@pytest.mark.parametrize("prepare", FLOAT64.values(), ids=FLOAT64)
def test_float64_is_not_taken_for_float32(make_job, prepare):
    job = make_job(prepare(known_mixture()[0]), np.float64)
    job.run(datatype="float32").failed(Exit.DATA, "look like float64", "say 'datatype float64'")
    job.run(frames=4000).failed(Exit.DATA, "look like float64", "4 channels x 2000")


@pytest.mark.parametrize("prepare", FLOAT32.values(), ids=FLOAT32)
def test_float32_is_not_taken_for_float64(make_job, prepare):
    job = make_job(prepare(known_mixture()[0]))
    job.run(maxsteps=0).succeeded()
    job.run(datatype="float64", frames=990).failed(Exit.DATA, "look like float32")


@pytest.mark.parametrize("signal", [slice(0, 200), slice(700, 900), slice(59800, None)])
@pytest.mark.parametrize("filling", [0, 0.1, np.nan])
def test_the_type_is_found_wherever_the_signal_is(make_job, signal, filling):
    data = np.full((4, 60000), float(filling))
    data[:, signal] = known_mixture(4, 200)[0]
    make_job(data).run(frames=30000).failed(Exit.DATA, "look like float32")
    make_job(data, np.float64).run(frames=120000).failed(Exit.DATA, "look like float64")


@pytest.mark.parametrize("prepare", [lambda x: x, lambda x: x / 3, np.round])
@pytest.mark.parametrize("name", ["float32", "float64"])
def test_big_endian_floats_are_named(make_job, prepare, name):
    job = make_job(prepare(known_mixture()[0]), np.dtype(name).newbyteorder(">"))
    for datatype in None, "float32", "float64":
        job.run(datatype=datatype).failed(Exit.DATA, f"big-endian {name}")


@pytest.mark.parametrize("dtype", [np.int16, np.int32, np.uint32])
def test_integers_are_named(make_job, dtype):
    data = 100 * known_mixture()[0]
    job = make_job(data - data.min() if dtype is np.uint32 else data, dtype)
    job.run().failed(Exit.DATA, "integers")


@pytest.mark.parametrize(
    ("prepare", "dtype"),
    [
        (lambda x: x * [[0], [1], [0], [1]], np.float32),
        (lambda x: x * [[1], [0], [1], [0]], np.float32),
        (np.sign, np.float32),
        (lambda x: np.round(x) + 100000.1, np.float64),
    ],
    ids=["even channels", "odd channels", "two values", "one mantissa tail"],
)
def test_unusual_but_sound_files_raise_no_alarm(make_job, prepare, dtype):
    job = make_job(prepare(known_mixture()[0]), dtype)
    assert "look like" not in job.run(pca="auto", maxsteps=0).succeeded().stderr


def test_a_channel_of_nan_is_not_blamed_on_the_type(make_job):
    run = make_job(known_mixture(2)[0] * [[np.nan], [1]]).run().failed(Exit.DATA, "channel 1")
    assert "look like" not in run.stderr


def test_a_named_type_that_fills_the_file_is_obeyed_with_a_warning(job):
    run = job.run(datatype="float64", frames=1000, pca="auto", maxsteps=0)
    run.succeeded().warned("as float64", "look like float32")
