"""Whether stored results belong to a recording. src/results/identity.c gives the reasons."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._call import warn
from .._library import Floats
from ..errors import DataError, Note, ResultWarning
from ._files import Stored

_WINDOW, _MOST_WINDOWS = 128, 1024
_DEAD_SHARE = 1e-3


@dataclass(frozen=True)
class Samples:
    """The results' channels in a recording, in the results' order and the command's unit."""

    values: Floats
    """Channels x samples, with the epochs end to end."""
    names: list[str]
    epochs: int
    rate: float

    def windows(self) -> list[Floats]:
        """Short and finite pieces, spread evenly."""
        frames = self.values.shape[1] // self.epochs
        per_epoch = -(-frames // _WINDOW)
        count = per_epoch * self.epochs
        taken = min(count, _MOST_WINDOWS)
        places = (divmod(k * count // taken, per_epoch) for k in range(taken))
        by_epoch = np.split(self.values, self.epochs, axis=1)
        pieces = (by_epoch[epoch][:, k * _WINDOW : (k + 1) * _WINDOW] for epoch, k in places)
        finite = [piece for piece in pieces if np.isfinite(piece).all()]
        if not finite:
            raise DataError("the recording has no stretch in which the channels are finite")
        return finite


def _run_lengths(report: dict[str, Any]) -> list[int]:
    return [run["samples"] for run in report["input"].get("runs", [report["input"]])]


def _has_probes(run: Floats, stored: list[float | None]) -> bool:
    theirs = np.array(stored, np.float64)
    places = (2 * np.arange(len(theirs)) + 1) * run.shape[1] // (2 * len(theirs))
    ours = np.arange(1, len(run) + 1) @ np.abs(run[:, places])
    agree = np.isnan(theirs) | (np.abs(ours - theirs) <= 1e-6 * theirs)
    return bool(agree.all() and (theirs > 0).any())


def _has_runs(report: dict[str, Any], values: Floats) -> bool:
    """Whether the samples are one of the trained runs, or several of them end to end."""
    runs = list(zip(_run_lengths(report), report["input"]["probes"]))
    while values.size:
        found = [
            n for n, probes in runs if n <= values.shape[1] and _has_probes(values[:, :n], probes)
        ]
        if not found:
            return False
        values = values[:, found[0] :]
    return True


def _has_moments(stored: Stored, values: Floats) -> bool:
    """Reports before release 0.3 have no probes. Preparing leaves only the means as recorded."""
    report = stored.report
    if values.shape[1] != report["input"]["samples"]:
        return False
    if report.get("preparation"):
        kept = np.ones(values.shape[1], bool)
        for gap in report["left_out"]:
            kept[gap["first_sample"] - 1 : gap["last_sample"]] = False
        means, sizes = values.mean(axis=1, where=kept), np.abs(values).mean(axis=1, where=kept)
        are_telling = np.any(np.abs(means) > 1e-4 * sizes)
        return bool(are_telling and np.all(np.abs(means - report["channel_means"]) <= 1e-6 * sizes))
    squares = np.square(stored.unmixing @ (values - values.mean(axis=1, keepdims=True)))
    moments = np.mean(squares**2, axis=1) / np.mean(squares, axis=1) ** 2
    return bool(np.allclose(moments, np.add(report["kurtosis"], 3), rtol=1e-3, atol=0))


def _check_alive(stored: Stored, names: list[str], centred: list[Floats]) -> None:
    variances = np.sum([np.sum(window**2, axis=1) for window in centred], axis=0)
    maps = np.linalg.pinv(stored.unmixing) if stored.mixing is None else stored.mixing
    expected = np.sum(maps**2, axis=1) * stored.unmixing.any(axis=0)
    used = expected > 0
    size, ratio = (
        np.sort(each)[len(each) // 2]
        for each in (variances[used], variances[used] / expected[used])
    )
    for k in np.flatnonzero(used & (variances <= _DEAD_SHARE * np.minimum(size, ratio * expected))):
        raise DataError(
            f"channel {names[k]} is flat in this recording, but the components of {stored.stem} "
            "need it; decompose again without that channel"
        )


def _dependence(covariance: Floats) -> float:
    deviations = np.sqrt(np.diag(covariance))
    if not np.all(deviations > 0):
        return np.inf
    logarithm = np.linalg.slogdet(covariance / np.outer(deviations, deviations))[1]
    return float(-logarithm / (2 * len(covariance)))


def _chance(rate: float | None, samples: int) -> float:
    return max(1, (rate or 250) / 10) / samples


def _fits(stored: Stored, rate: float, windows: list[Floats], centred: list[Floats]) -> bool:
    activations = stored.unmixing @ np.hstack(windows)
    local = np.zeros((len(activations),) * 2)
    for window in (stored.unmixing @ each for each in centred):
        if window.any():
            local += window @ window.T / np.mean(window**2)
    others, trained = len(activations) - 1, stored.report["input"]
    by_chance = _chance(trained["sample_rate"], trained["samples"]) + _chance(
        rate, activations.shape[1]
    )
    dependence = min(_dependence(np.atleast_2d(np.cov(activations))), _dependence(local))
    return dependence <= min(0.004 * others, 0.17) + others / 4 * by_chance


def _could_be_copy(report: dict[str, Any], samples: Samples) -> bool:
    """Filtering keeps the number of samples, and resampling the seconds. Epochs keep neither."""
    stretch = samples.rate / (report["input"]["sample_rate"] or samples.rate)
    lengths, length = stretch * np.array(_run_lengths(report)), samples.values.shape[1]
    return bool(
        max(samples.epochs, report["input"]["epochs"]) > 1
        or np.any(np.abs(lengths - length) < 1)
        or abs(lengths.sum() - length) < len(lengths)
    )


def check_identity(stored: Stored, samples: Samples, force: bool) -> bool:
    """Refuses a dead channel and, unless `force`, another recording.

    Returns whether training saw these very samples, as they are.
    """
    report, values = stored.report, samples.values
    is_same = (
        _has_runs(report, values) if "probes" in report["input"] else _has_moments(stored, values)
    )
    if is_same and values.shape[1] == report["input"]["samples"]:
        return len(_run_lengths(report)) == 1 and not report.get("preparation")
    windows = samples.windows()
    centred = [window - window.mean(axis=1, keepdims=True) for window in windows]
    _check_alive(stored, samples.names, centred)
    if is_same:
        return False

    whose = f"{stored.stem} is the result of another recording, {report['input']['file']}"
    if not _fits(stored, samples.rate, windows, centred):
        misfit = (
            f"{whose}, and does not separate the sources of this one: is that another subject or "
            "session, or has it been re-referenced, interpolated or cleaned?"
        )
        if not force:
            raise DataError(f"{misfit} force=True uses it anyway")
        warn(misfit, ResultWarning)
    elif force or _could_be_copy(report, samples):
        warn(f"{stored.stem} was trained on other samples; its components fit these too", Note)
    else:
        raise DataError(
            f"{whose}: this one differs in its samples and its length. The components do fit it, "
            "so if it is from the same session, give force=True"
        )
    return False
