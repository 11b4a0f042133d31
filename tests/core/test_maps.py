"""MixingFile, and the warning where the pseudo-inverse of the weights is not the maps."""

import json

import numpy as np
import pytest
from support import assert_close, centred, known_mixture, read_matrix

QUICK = {"pca": "auto", "algorithm": "picard", "tolerance": 1e-3}


def referenced(data, group):
    data[group] -= data[group].mean(0)
    return data


def eyes_in_volts():
    data = referenced(known_mixture(8, 4000)[0], slice(2, None))
    data[:2] *= 1e-6
    return data


def meg_beside_eeg():
    data = referenced(known_mixture(8, 4000)[0], slice(4, None))
    return data * np.c_[[1e-14] * 4 + [1e-6] * 4]


def tesla_beside_microvolts_at_full_rank():
    return known_mixture(8, 4000)[0] * np.c_[[1e-15] * 4 + [10] * 4]


def like_channels():
    return referenced(known_mixture(8, 4000)[0], slice(None))


def unlike_channels_at_full_rank():
    return known_mixture(8, 4000)[0] * np.c_[[1e-6] * 2 + [1] * 6]


def worst_rebuilt(job, maps):
    x = centred(job.data)
    return np.max((maps @ (job.unmixing() @ x) - x).std(1) / x.std(1))


@pytest.mark.parametrize(
    ("data", "pinv_is_right"),
    [
        (eyes_in_volts, False),
        (meg_beside_eeg, False),
        (tesla_beside_microvolts_at_full_rank, False),
        (like_channels, True),
        (unlike_channels_at_full_rank, True),
    ],
)
def test_maps_rebuild_every_channel_and_a_wrong_pinv_is_warned_of(make_job, data, pinv_is_right):
    job = make_job(data())
    run = job.run(MixingFile="out.winv", **QUICK).succeeded()
    assert worst_rebuilt(job, read_matrix(job.folder / "out.winv", 8)) < 1e-5
    assert run.warnings == []
    assert any("pinv" in note for note in run.notes) != pinv_is_right

    warnings = job.run(**QUICK).succeeded().warnings
    assert ["out.winv" in warning for warning in warnings] == [True] * (not pinv_is_right)
    pinv = np.linalg.pinv(job.unmixing(), 8 * np.finfo(float).eps)
    assert (worst_rebuilt(job, pinv) < 1e-5) == pinv_is_right


def test_maps_follow_posact_the_order_and_the_element_type(job):
    keys = {"MixingFile": "out.winv", "ReportFile": "r.json", "doublewrite": "on", "posact": "on"}
    job.run(maxsteps=5, **keys).succeeded()
    maps = read_matrix(job.folder / "out.winv", 4, np.float64)
    assert_close(job.unmixing(np.float64) @ maps, np.eye(4), 1e-12)
    means = json.loads((job.folder / "r.json").read_text())["channel_means"]
    assert_close(means, job.data.mean(1), 1e-12)
