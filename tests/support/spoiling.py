"""Known mixtures like a recording's, the faults that spoil them, and what comes back."""

from __future__ import annotations

import numpy as np

from support import cudaica, read_matrix
from support.amplifiers import signal, write_edf
from support.sets import read_report

LABELS = [
    "Fp1",
    "Fp2",
    "F3",
    "F4",
    "C3",
    "C4",
    "P3",
    "P4",
    "O1",
    "O2",
    "F7",
    "F8",
    "T7",
    "T8",
    "P7",
    "Cz",
]
STEP = 1 / 32


def waxing_mixture(channels=8, rate=200, seconds=60, seed=0):
    """Maps of about 15 microvolts a channel, and sources that wax and wane."""
    random, count = np.random.default_rng(seed), rate * seconds
    hertz = np.fft.rfftfreq(count, 1 / rate)
    colours = (hertz > 1.5) / np.hypot(1, hertz / random.uniform(6, 25, (channels, 1)))
    sources = np.fft.irfft(np.fft.rfft(random.normal(size=(channels, count))) * colours, count)
    for k in range(channels):
        knots = np.exp(0.55 * random.normal(size=4 * seconds))
        sources[k] *= np.interp(np.arange(count), np.linspace(0, count, len(knots)), knots)
    left, right = (np.linalg.qr(random.normal(size=(channels, channels)))[0] for _ in range(2))
    maps = left * np.geomspace(1, 0.05, channels) @ right
    return maps * 15 / np.sqrt((maps**2).sum(1).mean()), sources / sources.std(1, keepdims=True)


def starts(x, rate, count, random):
    spacing = (x.shape[1] - 2 * rate) // count
    return rate // 2 + spacing * np.arange(count) + random.integers(0, spacing // 2, count)


def add_pops(x, rate, count, size, channels=None, seed=1):
    random = np.random.default_rng(seed)
    for first in starts(x, rate, count, random):
        channel = random.choice(len(x) if channels is None else channels)
        decay = np.exp(-np.arange(rate) / (0.1 * rate))
        x[channel, first : first + rate] += size * random.choice([-1, 1]) * decay
    return x


def add_steps(x, rate, count, size, seed=1):
    random = np.random.default_rng(seed)
    for first in starts(x, rate, count, random):
        x[:, first:] += size * random.normal(size=(len(x), 1))
    return x


def add_swings(x, rate, count, size, field=None, seed=1, seconds=1 / 3):
    """Smooth bumps: blinks if they share a map, and else movements."""
    random = np.random.default_rng(seed)
    bump = size * np.hanning(int(rate * seconds))
    for first in starts(x, rate, count, random):
        own = random.normal(size=len(x)) if field is None else field
        x[:, first : first + len(bump)] += np.outer(own, bump)
    return x


def add_noise(x, rate, seconds, size, channels=slice(None), seed=1):
    part = x[channels, round(seconds[0] * rate) : round(seconds[1] * rate)]
    part += np.random.default_rng(seed).normal(scale=size, size=part.shape)
    return x


def write_bdf(path, x, rate, labels=None, step=STEP):
    top = round(min(8e6, 8e6 / step))
    labels = labels or (LABELS[: len(x)] if len(x) <= 16 else [f"E{i}" for i in range(len(x))])
    limits = (round(-top * step), round(top * step), -top, top)
    whole = np.clip(np.round(x[:, : x.shape[1] // rate * rate] / step), -top, top)
    channels = [signal(label, row, limits=limits) for label, row in zip(labels, whole, strict=True)]
    return write_edf(path, channels, records=x.shape[1] // rate)


def report_on(folder, *arguments):
    cudaica(*arguments, "-o", "out", "--force", cwd=folder).succeeded()
    return read_report(folder / "out.json")


def sources_found(folder, maps):
    """How many sources of unit variance have a component that correlates above 0.95."""
    used = np.array(read_report(folder / "out.json")["channels_used"]) - 1
    sphere = read_matrix(folder / "out.sph", len(used))
    weights = np.fromfile(folder / "out.wts", np.float32).reshape(len(used), -1).T
    gains = np.abs(weights @ sphere @ maps[used])
    return int(((gains / np.linalg.norm(gains, axis=1, keepdims=True)).max(axis=0) > 0.95).sum())


def share_left_out(report):
    return 1 - report["trained_samples"] / report["input"]["samples"]


def bad_channels(report):
    return {one["label"]: (one["reason"], one["left_out"]) for one in report["bad_channels"]}


def warnings_of(report):
    doubts = [text for text in report["warnings"] if text not in report["notes"]]
    return [text for text in doubts if "maxsteps" not in text]
