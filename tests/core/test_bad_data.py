"""Data that cannot be decomposed, or not well, and the stated limits."""

import os

import numpy as np
import pytest
from support import Exit, known_mixture


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("value", "name", "channel", "sample"),
    [(np.nan, "a NaN", 3, 1235), (np.inf, "an infinity", 1, 1), (-np.inf, "an infinity", 4, 2000)],
)
def test_a_value_that_is_not_finite_is_located(make_job, dtype, value, name, channel, sample):
    data = known_mixture()[0]
    data[channel - 1, sample - 1] = value
    job = make_job(data, dtype)
    job.run(pca="auto").failed(Exit.DATA, f"{name} at channel {channel}, sample {sample} ")
    assert list(job.files()) == ["data.fdt"]


def test_a_run_of_nans_is_given_whole(make_job):
    data = known_mixture(channels=8)[0]
    data[:4, 100:200] = np.nan
    make_job(data).run().failed(Exit.DATA, "channels 1 to 4 in samples 101 to 200", "'nopoint'")
    data[:4] = np.nan
    make_job(data).run().failed(Exit.DATA, "samples 1 to 2000", "the key 'channels'")


def test_a_data_file_must_be_a_file_with_something_in_it(job):
    (job.folder / "empty").touch()
    os.mkfifo(job.folder / "pipe")
    causes = {"empty": "is empty", ".": "a directory", "absent": "No such", "pipe": "not a regular"}
    for path, cause in causes.items():
        job.run(DataFile=path).failed(Exit.DATA, f"DataFile {path}", cause)


@pytest.mark.parametrize("samples", [1, 5, 8])
def test_no_more_samples_than_channels_is_an_error(make_job, samples):
    job = make_job(known_mixture(8, samples)[0])
    job.run(pca="auto").failed(Exit.DATA, f"{samples} samples", "8 channels")


def test_chans_and_frames_swapped_is_an_error(job):
    job.run(chans=2000, frames=4).failed(Exit.DATA, "swapped")


def test_fewer_than_10_samples_per_squared_component_is_a_warning(make_job):
    few, enough = make_job(known_mixture(8, 639)[0]), make_job(known_mixture(8, 640)[0])
    few.run().succeeded().warned("639 samples are few for 8 components")
    assert np.linalg.matrix_rank(few.unmixing()) == 8
    assert few.run(pca=7).succeeded().warnings == []
    assert enough.run().succeeded().warnings == []


def test_the_smallest_recording_runs(make_job):
    job = make_job(known_mixture(2, 3)[0])
    job.run(maxsteps=5).succeeded().warned("3 samples are few")
    assert np.linalg.matrix_rank(job.unmixing()) == 2


@pytest.mark.parametrize("height", [1e4, -1e9, 3e38])
def test_a_spike_is_located(make_job, height):
    data = known_mixture()[0]
    data[2, 777] = height
    job = make_job(data)
    # The sums cut off what float32 could not square, and then tell only the window.
    place = "sample 778 is a spike" if height < 1e30 else "samples 769 to 784 dominate"
    job.run(lrate=1e-4, maxsteps=20, doublewrite="on").succeeded().warned(place, "on channel 3;")
    assert job.unmixing(np.float64).shape == (4, 4)


def test_a_spike_on_every_channel_is_located_before_the_rank_is_refused(make_job):
    data = known_mixture()[0]
    data[:, 777] = 1e12
    run = make_job(data).run().failed(Exit.DATA, "rank 1", "swamp").warned("sample 778 is a spike")
    assert "pca" not in run.stderr and "bridged" not in run.stderr


def test_real_blinks_are_not_spikes(make_job, real32):
    assert make_job(real32).run(maxsteps=0).succeeded().warnings == [
        "maxsteps is 0, so the weights are untrained"
    ]


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_values_whose_squares_do_not_fit_are_refused(make_job, scale):
    job = make_job(known_mixture()[0] * scale, np.float64)
    job.run().failed(Exit.DATA, "channel 1", "too extreme")


def test_a_sphere_that_overflows_float32_is_never_written(make_job):
    job = make_job(known_mixture()[0] * 1e-41)
    job.run(maxsteps=1).failed(Exit.DATA, "SphereFile", "not finite in float32")
    assert list(job.files()) == ["data.fdt"]


def test_the_limit_on_samples_counts_every_epoch(job):
    job.run(frames=10**12, epochs=10**12).failed(Exit.SCRIPT, "frames x epochs", "limit")
    job.run(chans=4096, frames=10**6, epochs=10**6).failed(Exit.DATA, str(4 * 4096 * 10**12))


def test_data_larger_than_memory_are_refused_unread(job):
    frames = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") // (4 * 4096) * 2
    try:
        os.truncate(job.folder / "data.fdt", 4 * 4096 * frames)
    except OSError as error:
        pytest.skip(f"no sparse file of twice the memory's size: {error}")
    run = job.run(chans=4096, frames=frames)
    (job.folder / "data.fdt").unlink()
    run.failed(Exit.SYSTEM, "GB of host memory")


def test_data_past_the_allotment_are_warned_of(make_job):
    job = make_job(known_mixture(channels=8, samples=100_000)[0])
    script = job.script(maxsteps=1)
    run = job.run_text(script, env={"SLURM_MEM_PER_NODE": "2"}).succeeded()
    run.warned("2 MB are free or allotted", "--mem")
    assert not any("allotted" in text for text in job.run(maxsteps=1).succeeded().warnings)
