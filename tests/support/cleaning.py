"""Simulated sessions for `cudaica clean`, and an independent measure of what it leaves."""

import csv
import json

import numpy as np
import pytest

from support import cudaica
from support.sources import simulate, write_simulated

RATE, SECONDS = 100, 60
FRONT, BACK = [13, 22], [17, 18]  # of the simulated cap
QUICK = ["--tolerance", "1e-3"]


def simulated_session():
    """Channels x samples in microvolts, with sensor noise; the maps; the sources."""
    maps, sources, _ = simulate(RATE, SECONDS, mains=37)
    maps[:, 0] *= 1.5
    noise = np.random.default_rng(0).normal(scale=0.2, size=(len(maps), sources.shape[1]))
    return maps @ sources + noise, maps, sources


def write_runs(folder, data, names=("run1.set", "run2.set")):
    for name, part in zip(names, np.split(data, len(names), axis=1), strict=True):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write_simulated(folder / name, part, srate=RATE)
    return list(names)


def clean(folder, *arguments, out="out"):
    return cudaica("clean", *arguments, "-o", out, *QUICK, cwd=folder)


def read_table(path):
    with path.open(newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def set_statuses(path, bad):
    """As a user would in an editor. `bad` counts from 0, as the table does."""
    lines = [line.split("\t") for line in path.read_text().splitlines()]
    for cells in lines[1:]:
        cells[3] = "bad" if int(cells[0]) in bad else "good"
    path.write_text("".join("\t".join(cells) + "\n" for cells in lines))


def report_of(folder, stem="out/run1-joined"):
    return json.loads((folder / f"{stem}.json").read_text())


def blink_and_alpha_left(before, after, rate, front, back):
    """Of lists of runs in microvolts."""
    signal = pytest.importorskip("scipy.signal")
    sections = signal.butter(4, 1, "highpass", fs=rate, output="sos")
    eyes = [
        np.concatenate([signal.sosfiltfilt(sections, run[front].mean(0)) for run in runs])
        for runs in (before, after)
    ]
    peaks = signal.find_peaks(eyes[0], max(100, 3 * eyes[0].std()), distance=0.3 * rate)[0]
    alpha = []
    for runs in before, after:
        hz, power = signal.welch(np.hstack(runs)[back], rate, nperseg=round(2 * rate))
        alpha.append(power[:, (hz >= 8) & (hz <= 12)].sum())
    return abs(eyes[1][peaks].mean() / eyes[0][peaks].mean()), alpha[1] / alpha[0]
