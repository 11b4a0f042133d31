"""Make the demo's mixture of known sources, or score its decomposition, in this directory."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.float64]

SAMPLES = 40_000
SAMPLING_HZ = 250
RECOVERED_ABOVE = 0.99

SCRIPT = """\
DataFile       mixture.fdt
chans          {channels}
frames         {samples}
WeightsOutFile mixture.wts
SphereFile     mixture.sph
extended       1
lrate          1e-4
stop           1e-7
"""


def known_sources() -> dict[str, Matrix]:
    """Peaked and flat signals, like those of a recording. Only the extended rule finds both."""
    random = np.random.default_rng(1)
    seconds = np.arange(SAMPLES) / SAMPLING_HZ
    blink_onsets = random.random(SAMPLES) < 0.5 / SAMPLING_HZ
    muscle_tone = np.repeat(random.exponential(size=SAMPLES // 100), 100)
    sources = {
        "blinks": np.convolve(blink_onsets, np.hanning(75), mode="same")
        + 0.05 * random.normal(size=SAMPLES),
        "muscle": muscle_tone * random.normal(size=SAMPLES),
        "mains hum": np.sin(2 * np.pi * 50.03 * seconds),
        "drift": 0.37 * seconds % 1,
    }
    for number in range(1, 5):
        sources[f"brain {number}"] = random.laplace(size=SAMPLES)
    return {name: (signal - signal.mean()) / signal.std() for name, signal in sources.items()}


def read_matrix(name: str, rows: int) -> Matrix:
    return np.fromfile(name, dtype=np.float32).astype(np.float64).reshape(-1, rows).T


def make() -> int:
    sources = np.array(list(known_sources().values()))
    channels = len(sources)
    mixing = np.random.default_rng(2).normal(scale=10, size=(channels, channels))
    (mixing @ sources).T.astype(np.float32).tofile("mixture.fdt")
    Path("mixture.sc").write_text(SCRIPT.format(channels=channels, samples=SAMPLES))
    print(f"mixture.fdt: {channels} channels of {SAMPLES} samples; mixture.sc: its script")
    return 0


def score() -> int:
    sources = known_sources()
    count = len(sources)
    channels = read_matrix("mixture.fdt", count)
    components = read_matrix("mixture.wts", count) @ read_matrix("mixture.sph", count) @ channels

    recovered = 0
    print(f"{'source':<12}{'best channel':>14}{'best component':>16}   (correlation)")
    for name, source in sources.items():
        before = np.abs(np.corrcoef(source, channels)[0, 1:])
        after = np.abs(np.corrcoef(source, components)[0, 1:])
        recovered += bool(after.max() > RECOVERED_ABOVE)
        print(f"{name:<12}{before.max():>14.4f}{after.max():>16.4f}   number {after.argmax() + 1}")
    print(f"{recovered} of {count} sources came back with a correlation above {RECOVERED_ABOVE}.")
    return 0 if recovered == count else 1


def main() -> int:
    actions = {"make": make, "score": score}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=actions)
    return actions[parser.parse_args().action]()


if __name__ == "__main__":
    sys.exit(main())
