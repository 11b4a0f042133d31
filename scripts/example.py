"""Usage: example.py FILE.edf

Writes the example of the demo and the downloads: two minutes of simulated EEG, with alpha waves,
blinks, muscle and a heartbeat.
"""

import sys
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

RATE, SECONDS = 250, 120
MICROVOLTS_PER_STEP = 0.05

# Degrees from the top of the head, and from the nose towards the right ear.
ELECTRODES = {
    "Fp1": (90, -18), "Fp2": (90, 18), "F7": (90, -54), "F3": (60, -39), "Fz": (45, 0),
    "F4": (60, 39), "F8": (90, 54), "T7": (90, -90), "C3": (45, -90), "Cz": (0, 0),
    "C4": (45, 90), "T8": (90, 90), "P7": (90, -126), "P3": (60, -141), "Pz": (45, 180),
    "P4": (60, 141), "P8": (90, 126), "O1": (90, -162), "O2": (90, 162),
}  # fmt: skip

generator = np.random.default_rng(1)


def direction(down: float, around: float) -> Floats:
    down, around = np.radians([down, around])
    return np.array([np.sin(down) * np.sin(around), np.sin(down) * np.cos(around), np.cos(down)])


def dipole_map(place: Floats, pointing: Floats) -> Floats:
    offsets = np.array([direction(*angles) for angles in ELECTRODES.values()]) - place
    field: Floats = offsets @ pointing / np.linalg.norm(offsets, axis=1) ** 3
    return field / float(np.abs(field).max())


def noise(peak_hertz: float, width_hertz: float) -> Floats:
    hertz = np.fft.rfftfreq(RATE * SECONDS, 1 / RATE)
    gain = 1 / np.hypot(1, (hertz - peak_hertz) / width_hertz)
    course = np.fft.irfft(gain * np.fft.rfft(generator.normal(size=RATE * SECONDS)))
    return course / float(course.std())


def bursts(peak_hertz: float, width_hertz: float) -> Floats:
    return noise(peak_hertz, width_hertz) * np.exp(0.5 * noise(0, 0.5))


def humps(moments: Floats, width_seconds: float) -> Floats:
    times = np.arange(RATE * SECONDS) / RATE
    course: Floats = np.exp(-(((times[:, None] - moments) / width_seconds) ** 2)).sum(axis=1)
    return course


def blinks() -> Floats:
    moments = np.arange(2, SECONDS - 2, 4) + generator.uniform(-1.5, 1.5, SECONDS // 4 - 1)
    return humps(moments, 0.09)


def heartbeat() -> Floats:
    """The R, S and T waves, 70 times a minute."""
    beats = np.cumsum(generator.normal(60 / 70, 0.02, 2 * SECONDS))
    return humps(beats, 0.015) - 0.2 * humps(beats + 0.03, 0.015) + 0.2 * humps(beats + 0.25, 0.06)


def simulate() -> Floats:
    """Channels x samples, in microvolts. There are as many sources as channels."""
    eyes = sum(dipole_map(0.85 * direction(115, side), direction(30, 0)) for side in (-20, 20))
    jaw = dipole_map(0.93 * direction(100, -80), direction(0, 0))
    heart = dipole_map(3 * direction(175, -60), direction(100, -60))
    sources = [(eyes, 180 * blinks()), (jaw, 4 * bursts(60, 30)), (heart, 20 * heartbeat())]
    for number, angles in enumerate(list(ELECTRODES.values())[2:]):
        if angles == ELECTRODES["T7"]:
            continue  # the jaw muscle lies there
        outwards = direction(*angles)
        pointing = outwards + 0.3 * generator.normal(size=3)
        course = bursts(10, 1) if number >= 10 else bursts(0, 4)
        sources.append((dipole_map(0.55 * outwards, pointing), 7 * course))
    mixed: Floats = np.sum([np.outer(field, course) for field, course in sources], axis=0)
    return mixed + 0.2 * generator.normal(size=mixed.shape)


def write_edf(path: Path, microvolts: Floats) -> None:
    count, most = len(ELECTRODES), 30000
    top = round(most * MICROVOLTS_PER_STEP)
    fields: list[tuple[object, int]] = [
        (0, 8), ("X", 80), ("Simulated", 80), ("01.01.00", 8), ("00.00.00", 8),
        (256 * (count + 1), 8), ("", 44), (SECONDS, 8), (1, 8), (count, 4),
    ]  # fmt: skip
    fields += [(label, 16) for label in ELECTRODES]
    for field in (
        ("", 80), ("uV", 8), (-top, 8), (top, 8), (-most, 8), (most, 8),
        ("", 80), (RATE, 8), ("", 32),
    ):  # fmt: skip
        fields += [field] * count
    header = "".join(str(value).ljust(width) for value, width in fields)
    steps = np.round(microvolts / MICROVOLTS_PER_STEP).astype("<i2")
    path.write_bytes(header.encode() + steps.reshape(count, SECONDS, RATE).swapaxes(0, 1).tobytes())


if __name__ == "__main__":
    write_edf(Path(sys.argv[1]), simulate())
