"""The library's spherical splines, against MNE's."""

import ctypes
from pathlib import Path

import mne
import numpy as np
import pytest
from support import Exit, assert_close, binary


def interpolation(known, wanted):
    library = ctypes.CDLL(str(Path(binary()).parent / "libcudaica.so.1"))
    array = np.ctypeslib.ndpointer(np.float64, flags="C")
    library.cudaica_interpolation.argtypes = [array, ctypes.c_int64, array, ctypes.c_int64, array]
    weights = np.full((len(wanted), len(known)), np.nan)
    return library.cudaica_interpolation(known, len(known), wanted, len(wanted), weights), weights


@pytest.mark.parametrize("cap", ["biosemi16", "biosemi64", "GSN-HydroCel-256"])
def test_interpolation_equals_mne(cap):
    montage = mne.channels.make_standard_montage(cap)
    count = len(montage.ch_names)
    raw = mne.io.RawArray(np.eye(count), mne.create_info(montage.ch_names, 100, "eeg"))
    raw.set_montage(montage)
    bad = np.isin(np.arange(count), [0, 7, 12])
    raw.info["bads"] = list(np.array(raw.ch_names)[bad])
    origin = np.array([0, 0, 0.04])
    positions = np.array([channel["loc"][:3] for channel in raw.info["chs"]]) - origin
    status, weights = interpolation(positions[~bad], positions[bad])
    assert status == Exit.OK
    assert_close(weights, raw.interpolate_bads(origin=origin).get_data()[bad][:, ~bad], 1e-8)


def test_an_electrode_without_a_position_is_refused():
    assert interpolation(np.eye(3), np.zeros((1, 3)))[0] == Exit.DATA
