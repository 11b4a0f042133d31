"""Compares a job's labels and dipoles with plain versions in NumPy."""

import numpy as np

from support import label_probe, read_matrix
from support.sets import read_report

AS_GIVEN = ["--highpass", "off", "--reject", "off", "--dropchannels", "off"]


def unmixing_and_maps(stem, channels):
    weights, sphere = (read_matrix(stem.with_suffix(end), channels) for end in (".wts", ".sph"))
    return weights @ sphere, np.linalg.inv(weights @ sphere)


def plain_labels(stem, data, rate, right, front, epochs=1):
    """For the samples that were trained on: channels x samples, in microvolts."""
    unmixing, maps = unmixing_and_maps(stem, len(data))
    means = np.c_[read_report(stem.with_suffix(".json"))["channel_means"]]
    activations = (unmixing @ (data - means)).reshape(len(data), epochs, -1).transpose(0, 2, 1)
    maps, activations = label_probe.standardise(maps, activations)
    return label_probe.classify(label_probe.weights(), maps, activations, rate, right, front)


def directions(right, front):
    """Unit vectors (right, front, up), from positions as seen from above."""
    down, around = np.pi * np.hypot(right, front), np.arctan2(right, front)
    return np.c_[np.sin(down) * np.sin(around), np.sin(down) * np.cos(around), np.cos(down)]
