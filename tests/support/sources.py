"""A simulated recording with one source of each kind that the page hints at."""

import numpy as np

from support.sets import chanlocs, write_set

# Eyes look towards +front. A radius of 0.5 is the level of the ears.
THETA = np.r_[0, np.arange(6) * 60, 30 + np.arange(6) * 60, 18 + np.arange(10) * 36]
RADIUS = np.r_[0, [0.18] * 6, [0.33] * 6, [0.5] * 10]
RIGHT, FRONT = RADIUS * np.sin(np.radians(THETA)), RADIUS * np.cos(np.radians(THETA))


def patch(right, front, width):
    return np.exp(-((RIGHT - right) ** 2 + (FRONT - front) ** 2) / (2 * width**2))


def simulate(rate=250, seconds=60, mains=50, pulse=70, seed=1):
    """Maps (channels x sources), sources, and the kind of each: None for plain background."""
    rng = np.random.default_rng(seed)
    count = round(rate * seconds)
    time, hz = np.arange(count) / rate, np.fft.rfftfreq(count, 1 / rate)

    def noise(amplitudes):
        return np.fft.irfft(np.fft.rfft(rng.normal(size=count)) * amplitudes, count)

    def swelling():
        slow = noise(hz < 0.5)
        return np.exp(0.6 * slow / slow.std())

    def humps(times, width):
        return sum(np.exp(-(((time - at) / width) ** 2) / 2) for at in times)

    pink = 1 / np.sqrt(1 + hz**1.5)
    beats = np.cumsum(rng.normal(60 / pulse, 0.02, 3 * seconds))
    beats = beats[beats < seconds]
    gaze = np.repeat(rng.laplace(size=seconds), 1 + count // seconds)[:count]
    blinks = humps(rng.uniform(0, seconds, seconds // 4), 0.07)
    heart = humps(beats, 0.012) - 0.2 * humps(beats + 0.03, 0.012) + 0.2 * humps(beats + 0.25, 0.04)
    alpha = noise(pink * (1 + 5 * np.exp(-((hz - 10) ** 2)))) * swelling()
    rows = [
        ("eye", 40 * patch(0, 0.55, 0.2), blinks),
        ("eye", 20 * (patch(0.4, 0.35, 0.15) - patch(-0.4, 0.35, 0.15)), gaze),
        ("heart", 8 * (RIGHT + 0.5 * FRONT), heart),
        ("muscle", 6 * patch(0.5, -0.1, 0.15), noise(hz / np.hypot(hz, 30)) * swelling()),
        ("line", rng.uniform(1, 4, len(THETA)), np.sin(2 * np.pi * mains * time)),
        ("channel", 15 * (np.arange(len(THETA)) == 3), noise(pink) * swelling() ** 2),
        ("brain", 15 * patch(0.1, -0.35, 0.2), alpha),
    ]
    for place in np.setdiff1d(np.arange(len(THETA)), [3, 9, 13, 14, 15, 19, 21]):
        field = 5 * patch(0.7 * RIGHT[place], 0.7 * FRONT[place], 0.16)
        rows.append((None, field, noise(pink) * swelling()))
    kinds, maps, sources = zip(*rows)
    sources = np.array(sources) - np.mean(sources, axis=1, keepdims=True)
    return np.array(maps).T, sources / sources.std(axis=1, keepdims=True), list(kinds)


def write_simulated(path, data, extra_labels=(), **fields):
    """Rows of `data` beyond the cap's are channels with these labels and no location."""
    nowhere = [np.nan] * len(extra_labels)
    sensors = chanlocs(
        labels=[*(f"E{i + 1}" for i in range(len(THETA))), *extra_labels],
        theta=[*THETA.astype(float), *nowhere],
        radius=[*RADIUS, *nowhere],
    )
    return write_set(path, data, chanlocs=sensors, **fields)
