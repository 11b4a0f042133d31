"""Simulated recordings for MNE, with known sources."""

from unittest import mock

import mne
import numpy as np
import scipy.signal

RATE = 100.0
SIZES = {"eeg": 1e-5, "eog": 1e-4, "mag": 1e-13, "grad": 1e-11, "misc": 1.0}


def recording(types=("eeg",) * 8, samples=6000, seed=0):
    """Returns Raw, marked as high-passed, and its sources. The mixing is well conditioned."""
    random = np.random.default_rng(seed)
    count = len(types)
    sources = random.laplace(size=(count, samples))
    rotations = [np.linalg.qr(random.normal(size=(count, count)))[0] for _ in range(2)]
    mixing = rotations[0] * np.linspace(3, 0.5, count) @ rotations[1]
    sizes = np.array([[SIZES[kind]] for kind in types])
    info = mne.create_info([f"{kind}{k}" for k, kind in enumerate(types)], RATE, list(types))
    with info._unlock():
        info["highpass"] = 1.0
    return mne.io.RawArray(sizes * (mixing @ sources + 0.3), info), sources


def lenient_window(name, length, fftbins=True):
    return scipy.signal.get_window(name, length, bool(fftbins))


def after_maxwell():
    """40 magnetometers, filtered to rank 15, and 4 EEG channels."""
    raw, _ = recording(["mag"] * 40 + ["eeg"] * 4, 8000)
    for k, channel in enumerate(raw.info["chs"][:40]):
        height, turn = 1 - k / 30, k * np.pi * (3 - np.sqrt(5))
        normal = np.array(
            [*np.sqrt(1 - height**2) * np.array([np.cos(turn), np.sin(turn)]), height]
        )
        axes = np.linalg.svd(normal[np.newaxis])[2]
        channel["loc"][:] = np.concatenate([(0.11 + 0.01 * (k % 3)) * normal, *axes[1:], normal])
    raw.info["dev_head_t"] = mne.transforms.Transform("meg", "head")
    # MNE 1.10's filter passes an integer where SciPy 1.17 insists on a bool.
    with mock.patch("mne._ola.get_window", lenient_window, create=True):
        return mne.preprocessing.maxwell_filter(
            raw, origin=(0, 0, 0), int_order=3, ext_order=1, regularize=None, bad_condition="ignore"
        )


def assert_same_by_type(found, expected, tolerance=1e-9):
    """Each sensor type, relative to its own size."""
    for kind in set(expected.get_channel_types()):
        right = expected.get_data(kind)
        assert np.abs(found.get_data(kind) - right).max() <= tolerance * np.abs(right).max(), kind
