"""Samples that dominate a recording or stand for lost ones, and sound data that look like them."""

import os
import re

import numpy as np
import pytest
from support import centred, cudaica, known_mixture, shared_file

ALL = slice(None)


def findings(run):
    return [warning for warning in run.succeeded().warnings if "maxsteps is 0" not in warning]


@pytest.fixture
def screen(make_job):
    return lambda data, dtype=np.float32: make_job(data, dtype).run(maxsteps=0)


def add_noise(data, channels, first, count, size):
    part = data[channels, first : first + count]
    part += np.random.default_rng(first).normal(scale=size, size=part.shape)
    return data


def under_offsets():
    return 3 * np.random.default_rng(0).laplace(size=(16, 3000)) - 200_000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    ("channels", "size", "where"),
    [
        (ALL, 1000, ""),
        (ALL, 80, ""),
        (slice(10, 14), 300, ", above all on channels 11 to 14"),
        (slice(10, 11), 10_000, ", above all on channel 11"),
    ],
)
def test_a_burst_is_located(screen, real32, dtype, channels, size, where):
    (finding,) = findings(screen(add_noise(real32, channels, 4005, 128, size), dtype))
    first, last = map(
        int, re.match(rf"samples (\d+) to (\d+) dominate the data{where};", finding).groups()
    )
    # Noise on a few channels can be faint at its ends by chance.
    slack = 2 if where else 0
    assert 4006 <= first <= 4006 + slack and 4133 - slack <= last <= 4133
    assert "pop_select with 'nopoint'" in finding


def test_a_loud_burst_hides_no_fainter_one(screen, real32):
    for first, size in (1003, 1e5), (9000, 3000), (20_007, 200):
        add_noise(real32, ALL, first, 100, size)
    (finding,) = findings(screen(real32))
    assert finding.startswith("samples 1004 to 1103, 9001 to 9100, 20008 to 20107 dominate")


def test_many_bursts_are_counted_without_the_blinks_beside_them(screen, real32):
    for first in range(500, 30_000, 700):
        add_noise(real32, ALL, first, 20, 500)
    screen(real32).warned("samples 501 to 520, 1201 to 1220,", "35 more places (860 in all)")


@pytest.mark.parametrize(
    ("channels", "samples", "named"),
    [
        (slice(12, 13), slice(4000, 4640), "samples 4001, 4641"),
        (ALL, slice(29_000, None), "sample 29001"),
    ],
)
def test_a_step_is_located(screen, real32, channels, samples, named):
    real32[channels, samples] += np.linspace(5000, -3000, 32)[channels, None]
    (finding,) = findings(screen(real32))
    assert finding.startswith(f"the level jumps in {named};") and "'reject auto'" in finding


def test_cutting_the_named_edge_transient_ends_the_warning(screen, real32):
    real32 += np.linspace(5000, -3000, 32)[:, None] * np.exp(-np.arange(real32.shape[1]) / 50)
    (finding,) = findings(screen(real32))
    assert finding.startswith("samples 1 to ")
    last = int(finding.split()[3])
    assert last < 500 and findings(screen(real32[:, last:])) == []


@pytest.mark.parametrize(
    ("name", "phrases"),
    [
        ("multi3", ["samples 1 to", "(0.000 to", "'nopoint'"]),
        ("multi_epoched", ["(epochs 2 to 3)", "(epoch 5)", "'notrial'"]),
    ],
)
def test_a_set_with_millivolt_artefacts_gets_seconds_or_epochs(job, name, phrases):
    path = shared_file(f"data/sets/bv_export_bv_txt_bin_{name}.set")
    run = job.run(DataFile=path, chans=None, frames=None, pca="auto", maxsteps=0, reject="off")
    if "without matio" in run.stderr:
        pytest.skip("this build reads no sets")
    run.succeeded().warned("dominate", *phrases)


@pytest.mark.parametrize(
    "prepare",
    [
        np.round,
        lambda x: np.round(x / 8),
        lambda x: centred(x[:, :30_464].reshape(-1, 128)).reshape(32, -1),
        lambda x: np.repeat(x[:, :12_000], 2, axis=1),
        lambda x: np.vstack([x, np.arange(x.shape[1]) % 300 == 0]),
        lambda x: add_noise(x, ALL, 4000, 128, 20),
        lambda x: add_noise(x, slice(10, 11), 4000, 128, 300),
    ],
    ids=["1 uV", "8 uV", "epochs", "upsampled", "trigger", "faint burst", "one source"],
)
def test_sound_eeg_gets_no_message(screen, real32, prepare):
    run = screen(prepare(real32))
    assert findings(run) == [] and "sample" not in run.stderr


@pytest.mark.parametrize("channels", [2, 4, 8, 32])
def test_bursty_and_sparse_sources_get_no_warning(screen, channels):
    random, shape = np.random.default_rng(channels), (channels, 12_000)
    envelope = np.repeat(np.exp(random.normal(size=(channels, 750))), 16, axis=1)
    for sources in (
        envelope * random.normal(size=shape),
        random.laplace(size=shape) ** 3,
        random.normal(size=shape) * (random.random(shape) < 0.05),
    ):
        assert findings(screen(known_mixture(channels)[1] @ sources)) == []


@pytest.mark.parametrize(
    ("channels", "samples", "value", "message"),
    [
        (ALL, 100, 0, "sample 101 is zero on every channel"),
        (ALL, slice(100, 150), 0, "samples 101 to 150 are zero on every channel"),
        (ALL, slice(1200, None), 0, "samples 1201 to 3000 are zero on every channel"),
        (ALL, slice(0, None, 1000), 0, "samples 1, 1001, 2001 are zero on every channel"),
        (ALL, slice(100, 103), -32768, "samples 101 to 103 are -32768 on every channel"),
        (ALL, slice(100, 150), np.arange(16)[:, None], "no channel changes in samples 101 to 150"),
        (slice(8, 16), 100, 0, "sample 101 is a spike that dominates the data"),
        (slice(0, 8), slice(5, 9), 32767, "channels 1 to 8 are stuck at 32767 in samples 6 to 9"),
        (3, slice(100, 400), 0, "channel 4 is zero in samples 101 to 400"),
        (3, 100, 0, "sample 101 is a spike that dominates the data"),
    ],
)
def test_lost_samples_are_named_and_nothing_else(screen, channels, samples, value, message):
    data = under_offsets()
    data[channels, samples] = value
    run = screen(data)
    (finding,) = findings(run)
    assert finding.startswith(message) and "'nopoint'" in finding
    assert not any(word in run.stderr for word in ("bridged", "pca", "rank"))


def test_a_lost_sample_in_a_very_short_recording_is_no_bridge(screen):
    data = under_offsets()[:, :50]
    data[:, 20] = 0
    run = screen(data).succeeded().warned("sample 21 is zero on every channel")
    assert "bridged" not in run.stderr


def test_lost_samples_hide_neither_a_burst_nor_a_bridge(make_job):
    data = add_noise(under_offsets(), ALL, 2000, 50, 300)
    data[5], data[:, 100] = data[4], 0
    run = make_job(data).run(pca="auto", maxsteps=0).noted("rank 15: channels 5 and 6 are dup")
    lost, burst = findings(run)
    assert lost.startswith("sample 101 is zero") and burst.startswith("samples 2001 to 2050 dom")


@pytest.mark.parametrize(
    ("channels", "held", "message"),
    [
        (ALL, False, "samples 4001 to 4300 are zero on every channel"),
        (ALL, True, "no channel changes in samples 4001 to 4300"),
        (slice(0, 16), False, "channels 1 to 16 are zero in samples 4001 to 4300"),
    ],
)
def test_harmless_lost_samples_are_a_note(screen, real32, channels, held, message):
    data = centred(real32)
    data[channels, 4000:4300] = data[channels, 4000:4001] if held else 0
    assert findings(screen(data).noted(message)) == []


def test_findings_do_not_depend_on_the_threads(make_job, real32):
    """The stuck run crosses sample 8448, where one thread's piece ends."""
    real32[:8, 8440:8460] = 5000
    job = make_job(add_noise(real32, ALL, 8200, 64, 1000))
    shared = findings(job.run(maxsteps=0).warned("stuck at 5000 in samples 8441 to 8460,"))
    one = min(os.sched_getaffinity(0))
    alone = cudaica(
        "-f", "job.sc", cwd=job.folder, preexec_fn=lambda: os.sched_setaffinity(0, {one})
    )
    assert findings(alone) == shared and len(shared) == 2
