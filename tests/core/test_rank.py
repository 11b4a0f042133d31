"""The effective rank of recordings after what labs do to them, mostly in float32."""

import re

import numpy as np
import pytest
from support import Exit, assert_close, centred, known_mixture, read_matrix, shared_file

AVERAGE = "average reference"
COMBINATIONS = "combinations of others"


def eeg_like(channels, samples=2000):
    """About 20 microvolts, with most of the variance in a few directions."""
    random = np.random.default_rng(channels)
    axes = np.linalg.qr(random.normal(size=(channels, channels)))[0]
    data = axes / np.arange(1, channels + 1) @ random.laplace(size=(channels, samples))
    return data * 20 / data.std()


def offsets(channels, size):
    return np.random.default_rng(5).normal(scale=size, size=(channels, 1))


def average_referenced(data):
    """Adds the channels one by one in float32, the least accurate way in use."""
    data = data.astype(np.float32)
    return data - np.cumsum(data, axis=0, dtype=np.float32)[-1] / np.float32(len(data))


def interpolated(data, bad):
    data = data.astype(np.float32)
    good = np.delete(data, bad, axis=0)
    shares = np.random.default_rng(6).dirichlet(np.ones(len(good)), len(bad))
    data[bad] = shares.astype(np.float32) @ good
    return data


def assert_rank(job, rank, *causes):
    """`pca auto` must keep `rank` dimensions, whiten them, and lose nothing of any channel."""
    run = job.run(pca="auto", maxsteps=0, doublewrite="on").succeeded()
    assert f"(rank {rank})" in run.stdout
    assert not any("ghost" in warning for warning in run.warnings)
    if rank < len(job.data):
        run.noted(f"have rank {rank}:", *causes)
    assert not any("rank" in warning for warning in run.warnings)
    varying = centred(job.data[job.data.std(axis=1) > 1e-6 * np.abs(job.data.mean(axis=1))])
    components = job.unmixing(np.float64) @ centred(job.data)
    assert_close(np.atleast_2d(np.cov(components)), 4 * np.eye(rank), 1e-6)
    explained = varying @ components.T @ components / (4 * (varying.shape[1] - 1))
    assert ((varying - explained).std(axis=1) < 0.01 * varying.std(axis=1)).all()
    return run


def test_real_eeg_after_an_average_reference(make_job, real32):
    job = make_job(average_referenced(real32))
    job.run().failed(Exit.DATA, "32 channels have rank 31", AVERAGE, "'pca 31'", "'pca auto'")
    job.run(pca=32).failed(Exit.DATA, "pca 32", "rank 31", AVERAGE)
    assert list(job.files()) == ["data.fdt"]
    job.run(pca="auto", maxsteps=2, extended=0).succeeded().noted("rank 31", AVERAGE)
    weights, sphere = job.matrices()
    assert weights.shape == (31, 32) and np.array_equal(sphere, np.eye(32))
    expected = job.result_bytes()
    assert "rank" not in job.run(pca=31, maxsteps=2, extended=0).succeeded().stderr
    assert job.result_bytes() == expected


def test_a_reduced_recording_gives_back_its_sources(make_job):
    data, mixing = known_mixture(channels=4, samples=4000)
    spread = np.random.default_rng(7).normal(size=(9, 4))
    job = make_job(spread @ data)
    job.run(pca="auto", lrate=0.001).succeeded().noted("rank 4", COMBINATIONS)
    gains = np.abs(job.unmixing() @ spread @ mixing)
    assert (gains.max(axis=0) / np.linalg.norm(gains, axis=0) > 0.99).all()


@pytest.mark.parametrize("channels", [32, 64, 128, 256])
@pytest.mark.parametrize(
    "prepare",
    [
        average_referenced,
        lambda x: average_referenced(x + offsets(len(x), 3e4)),
        lambda x: average_referenced(x + 1e4),
        lambda x: average_referenced(x + 3000 * np.sin(np.arange(x.shape[1]))),
        lambda x: centred(average_referenced(x + offsets(len(x), 3e4)).astype(float)),
    ],
    ids=["plain", "offsets", "common offset", "common hum", "offsets removed afterwards"],
)
def test_an_average_reference_costs_one_dimension(make_job, channels, prepare):
    assert_rank(make_job(prepare(eeg_like(channels))), channels - 1, AVERAGE)


@pytest.mark.parametrize("channels", [32, 256])
def test_dropping_a_channel_after_an_average_reference_leaves_full_rank(make_job, channels):
    assert_rank(make_job(average_referenced(eeg_like(channels))[1:]), channels - 1)


def test_an_average_reference_survives_export_as_integers(make_job, real32):
    assert_rank(make_job(np.round(average_referenced(real32) * 10)), 31, AVERAGE)


@pytest.mark.parametrize("channels", [4, 64, 256])
def test_large_offsets_cost_no_rank(make_job, channels):
    assert_rank(make_job(eeg_like(channels) + offsets(channels, 1e5)), channels)


def test_offsets_that_swamp_the_signals_are_named(make_job, real32):
    job = make_job(real32 + 2e7)
    job.run().failed(Exit.DATA, "offsets are so large")
    job.run(pca="auto", maxsteps=0).succeeded().warned("offsets are so large")


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e4])
def test_interpolated_channels_stored_or_widened(make_job, offset, dtype):
    data = interpolated(eeg_like(64) + offsets(64, offset), [3, 17, 40])
    assert_rank(make_job(data, dtype), 61, COMBINATIONS)


@pytest.mark.parametrize("removed", [1, 5, 20])
def test_removed_components(make_job, real32, removed):
    weights, sphere = (
        read_matrix(shared_file(f"data/reference/real32.binica.{kind}"), 32, np.float64)
        for kind in ("wts", "sph")
    )
    x, unmixing = real32.astype(np.float32), (weights @ sphere).astype(np.float32)
    maps = np.linalg.inv(weights @ sphere).astype(np.float32)
    kept = maps[:, removed:] @ (unmixing[removed:] @ x)
    subtracted = x - maps[:, :removed] @ (unmixing[:removed] @ x)
    for data in kept, subtracted:
        assert_rank(make_job(data), 32 - removed, "removing components")


@pytest.mark.parametrize("copy", [lambda x: x, lambda x: -0.3 * x + 100], ids=["same", "scaled"])
def test_a_duplicated_channel_is_named_with_its_pair(make_job, copy):
    data = known_mixture()[0]
    data[3] = copy(data[1])
    job = make_job(data)
    job.run().failed(Exit.DATA, "rank 3", "channels 2 and 4 are duplicated")
    assert_rank(job, 3, "channels 2 and 4")


@pytest.mark.parametrize(
    "flat", [0, -1234.56, 1000 + 6e-5 * (np.arange(2000) % 3)], ids=["zero", "constant", "last bit"]
)
def test_a_flat_channel_is_named_and_gets_zero_weights(make_job, flat):
    data = eeg_like(64)
    data[6] = flat
    job = make_job(data)
    job.run().failed(Exit.DATA, "rank 63", "channel 7 is flat")
    job.run(pca=64).failed(Exit.DATA, "rank 63", "channel 7 is flat")
    assert_rank(job, 63, "channel 7 is flat", "zero weights")
    job.run(pca=10, maxsteps=1).succeeded().noted("channel 7 is flat")
    assert list(np.flatnonzero(~job.unmixing().any(axis=0))) == [6]


def test_rank_comes_from_all_samples(make_job):
    data = known_mixture(samples=20_000)[0]
    data[0, :15_000], data[1, :15_000] = 0, data[2, :15_000]
    assert_rank(make_job(data), 4)


def test_a_recording_of_flat_channels_is_refused(make_job):
    make_job(np.ones((4, 2000))).run(pca="auto").failed(Exit.DATA, "every channel is flat")


def test_several_causes_are_all_named(make_job):
    data = eeg_like(32)
    data[9] = data[8]
    data = np.vstack([average_referenced(interpolated(data, [20])), np.zeros((2, 2000))])
    causes = "channels 33, 34 are flat", "channels 9 and 10", AVERAGE, COMBINATIONS
    assert_rank(make_job(data), 29, *causes)


SCALP = np.setdiff1d(range(32), [1, 5])


def referenced(data, reference, rows=SCALP):
    data[rows] -= reference
    return data


def with_old_reference(data):
    data = np.vstack([data, np.zeros(data.shape[1])])
    return data - data.mean(axis=0)


def by_sensor_type(data):
    return np.vstack([average_referenced(data[:20]), 1e-9 * average_referenced(data[20:])])


def projected(data):
    patterns = np.linalg.qr(np.random.default_rng(11).normal(size=(30, 2)))[0]
    return referenced(data, patterns @ patterns.T @ data[SCALP])


def from_neighbours(data):
    data[11] = [0.3, 0.3, 0.25, 0.15] @ data[[6, 7, 15, 16]]
    return data


CLAIMS = [AVERAGE, COMBINATIONS, "bridged", "flat", "mirror", "bipolar", "offsets"]
REPAIRS = {
    "average without EOG": (
        lambda x: referenced(x, x[SCALP].mean(axis=0)),
        31,
        f"all channels but 2, 6 sum to zero, as after an {AVERAGE}",
    ),
    "old reference added back": (
        with_old_reference,
        32,
        f"they sum to zero, as after an {AVERAGE}",
    ),
    "average by sensor type": (
        by_sensor_type,
        30,
        f"channels 1 to 20 sum to zero, as after an {AVERAGE}, and channels 21 to 32 sum to zero",
    ),
    "one channel kept": (lambda x: referenced(x, x[13].copy()), 31, "channel 14 is flat"),
    "linked pair kept": (
        lambda x: referenced(x, x[[10, 14]].mean(axis=0)),
        31,
        "channels 11 and 15 mirror each other",
    ),
    "three channels kept": (
        lambda x: referenced(x, x[[10, 13, 14]].mean(axis=0)),
        31,
        "channels 11, 14, 15 sum to zero, as after a reference to their mean",
    ),
    "weighted, as REST": (
        lambda x: referenced(x, np.linspace(0, 1 / 15, 30) @ x[SCALP]),
        31,
        COMBINATIONS,
    ),
    "bipolar added": (
        lambda x: np.vstack([x, x[2] - x[4]]),
        32,
        "one of channels 3, 5, 33 is a sum or difference of the others, as with bipolar",
    ),
    "interpolated": (
        from_neighbours,
        31,
        f"among channels 7, 8, 12, 16, 17 some are {COMBINATIONS} (above all channel 12)",
    ),
    "SSP": (projected, 30, f"among all channels but 2, 6 some are {COMBINATIONS}"),
}


@pytest.mark.parametrize("name", REPAIRS)
def test_a_reference_or_repair_gets_its_own_cause_and_no_other(make_job, real32, name):
    prepare, rank, cause = REPAIRS[name]
    run = assert_rank(make_job(prepare(real32[:, :12_000])), rank, cause)
    (note,) = (note for note in run.notes if "have rank" in note)
    assert [claim for claim in CLAIMS if claim in note] == [c for c in CLAIMS if c in cause]


@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: np.delete(x - x[13], 13, axis=0),
        lambda x: np.delete(x - x[[10, 14]].mean(axis=0), [10, 14], axis=0),
        lambda x: x - x.sum(axis=0) / 33,
        lambda x: x - np.median(x, axis=0),
        lambda x: np.diff(x, axis=0),
    ],
    ids=["one dropped", "linked dropped", "old reference counted", "median", "bipolar chain"],
)
def test_a_reference_that_costs_no_rank_gets_no_message(make_job, real32, prepare):
    data = prepare(real32[:, :12_000])
    assert "rank" not in assert_rank(make_job(data), len(data)).stderr


def test_meg_in_tesla_beside_eeg_in_volts(make_job):
    data = eeg_like(96) * np.repeat([1e-14, 1e-12, 1e-6], 32)[:, None]
    assert_rank(make_job(data), 96)
    data[64:] = average_referenced(data[64:])
    assert_rank(make_job(data), 95, AVERAGE)


def test_the_residue_of_large_channels_does_not_displace_a_small_one(make_job):
    data = eeg_like(16)
    data[:15] = average_referenced(data[:15] + 1e5)
    data[15] = np.random.default_rng(8).laplace(scale=0.004, size=2000)
    assert_rank(make_job(data), 15, AVERAGE)


@pytest.mark.parametrize("factor", [1e-6, 1e-15, 1e6])
def test_a_common_factor_does_not_change_the_activations(make_job, real32, factor):
    results = []
    for job in make_job(real32), make_job(real32 * factor):
        run = job.run(maxsteps=3, lrate=1e-4, extended=-1, ActivationsFile="act").succeeded()
        assert "(rank 32)" in run.stdout
        results.append(read_matrix(job.folder / "act", 32))
    assert_close(*results, 1e-5)


def ill_conditioned(channels, condition):
    random = np.random.default_rng(9)
    axes = np.linalg.qr(random.normal(size=(channels, channels)))[0]
    mixing = axes * np.geomspace(1, 1 / condition, channels)
    return mixing @ random.laplace(size=(channels, 4000)), mixing


@pytest.mark.parametrize("channels", [4, 32, 256])
def test_ill_conditioned_data_keep_their_rank(make_job, channels):
    assert_rank(make_job(ill_conditioned(channels, 1e3)[0]), channels)
    assert "ghost" not in make_job(ill_conditioned(channels, 1e5)[0]).run(maxsteps=0).stderr


@pytest.mark.parametrize("size", [5e3, 5e4])
def test_strong_hum_leaves_no_ghosts(make_job, size):
    data = eeg_like(16)
    data += size * (1 + offsets(16, 0.01)) * np.sin(np.arange(data.shape[1]))
    assert_rank(make_job(data, np.float64), 16)


@pytest.mark.parametrize("bad", [[3], [3, 17, 20]])
def test_interpolation_under_offsets_that_were_filtered_out_later(make_job, bad):
    job = make_job(centred(interpolated(eeg_like(32) + offsets(32, 2e4), bad).astype(float)))
    assert_rank(job, 32 - len(bad), COMBINATIONS)
    advice = re.search(r"'pca (\d+)'", job.run(maxsteps=0).stderr)[1]
    assert int(advice) == 32 - len(bad)


def test_ill_conditioned_data_give_back_their_sources(make_job):
    data, mixing = ill_conditioned(6, 1e5)
    job = make_job(data)
    job.run(lrate=0.001, doublewrite="on").succeeded()
    gains = np.abs(job.unmixing(np.float64) @ mixing)
    assert (gains.max(axis=0) / np.linalg.norm(gains, axis=0) > 0.99).all()


def test_a_nearly_bridged_pair_runs_and_is_named(make_job, real32):
    real32[5] = real32[4] + np.random.default_rng(10).normal(scale=0.003, size=real32.shape[1])
    run = make_job(real32).run(maxsteps=0).succeeded()
    run.warned("ghosts", "channels 5 and 6", "'pca 31'")
