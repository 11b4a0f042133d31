"""Labels against the plain version of ICLabel, and dipoles against MNE's."""

import mne
import numpy as np
import pytest
from support import assert_close, cudaica, shared_file
from support.labelling import AS_GIVEN, directions, plain_labels, unmixing_and_maps
from support.sets import chanlocs, decompose, read_report, write_set
from support.sources import FRONT, RIGHT, simulate, write_simulated


@pytest.mark.parametrize(
    ("rate", "seconds", "epochs"),
    [
        (100, 20, 1),
        (127, 31, 1),
        (250, 4, 1),
        (511.7, 20, 1),
        (1000, 13, 1),
        (100, 40, 16),
        (256, 30, 40),
        (1000, 14, 2),
    ],
)
def test_probabilities_are_those_of_the_plain_version(tmp_path, label_model, rate, seconds, epochs):
    maps, sources, _ = simulate(rate, seconds, mains=50 if rate > 100 else 40)
    data = (maps @ sources).astype(np.float32).astype(float)
    path = write_simulated(tmp_path / "a.set", data, srate=rate, epochs=epochs)
    labels = decompose(path, *AS_GIVEN, maxsteps=30)["labels"]
    assert_close(labels, plain_labels(path, data, rate, RIGHT, FRONT, epochs), 1e-4)


@pytest.mark.parametrize("epochs", [1, 10])
def test_labels_leave_out_what_training_did_but_use_every_sample(tmp_path, label_model, epochs):
    maps, sources, _ = simulate(200, 30, mains=60)
    data = (maps @ sources).astype(np.float32).astype(float)
    path = write_simulated(tmp_path / "a.set", data, srate=200, epochs=epochs)
    labels = decompose(path, *AS_GIVEN, "--exclude", "6-9", "--decimate", 2)["labels"]
    kept = np.delete(data, range(1200, 1800), axis=1)
    assert_close(labels, plain_labels(path, kept, 200, RIGHT, FRONT, max(1, epochs - 1)), 1e-4)


@pytest.fixture
def real_job(tmp_path, label_model):
    """Two minutes of a real subject, on a spherical cap."""
    raw = mne.io.read_raw_edf(shared_file("data/eegmmidb/S001R03.edf"), preload=True)
    mne.datasets.eegbci.standardize(raw)
    places = mne.channels.make_standard_montage("easycap-M1").get_positions()["ch_pos"]
    raw.pick([name for name in raw.ch_names if name in places]).filter(1, None)
    x, y, z = np.array([places[name] for name in raw.ch_names]).T
    radius, theta = np.arctan2(np.hypot(x, y), z) / np.pi, np.arctan2(x, y)
    data = raw.get_data(units="uV").astype(np.float32).astype(float)
    sensors = chanlocs(labels=raw.ch_names, theta=np.degrees(theta), radius=radius)
    path = write_set(tmp_path / "a.set", data, chanlocs=sensors, srate=160)
    cudaica(path, *AS_GIVEN, "--maxsteps", 60).succeeded()
    return path, data, radius * np.sin(theta), radius * np.cos(theta)


def test_a_real_recording_gets_the_plain_labels_and_mnes_dipoles(real_job):
    path, data, right, front = real_job
    report = read_report(path.with_suffix(".json"))
    assert_close(report["labels"], plain_labels(path, data, 160, right, front), 1e-4)

    chosen = range(0, len(data), 4)
    maps = unmixing_and_maps(path, len(data))[1][:, chosen]
    info = mne.create_info(len(data), 160, "eeg")
    places = dict(zip(info.ch_names, 0.085 * directions(right, front)))
    info.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"))
    evoked = mne.EvokedArray(1e-6 * maps, info).set_eeg_reference(projection=True)
    shells = {"relative_radii": np.array([71, 72, 79, 85]) / 85, "sigmas": (0.33, 1, 0.0042, 0.33)}
    head = mne.make_sphere_model((0, 0, 0), 0.085, **shells)
    theirs = mne.fit_dipole(evoked, mne.make_ad_hoc_cov(info), head, min_dist=0)[0]
    ours = [report["dipoles"][k] for k in chosen]
    points = 100 - theirs.gof - [100 * dipole["residual_variance"] for dipole in ours]
    assert np.median(abs(points)) < 0.5 and points.min() > -0.05
    # MNE's search stops short at the surface of the brain.
    positions = np.array([dipole["position"] for dipole in ours])
    within = np.linalg.norm(positions, axis=1) < 65
    assert np.median(np.linalg.norm(positions - 1000 * theirs.pos, axis=1)[within]) < 0.5


def test_a_long_decimated_job_is_described_in_slabs_as_if_whole(tmp_path, label_model):
    """Its 37 million values are more than one slab holds. Repeats give any part one covariance."""
    maps, sources, _ = simulate(seconds=61)
    data = np.tile(np.r_[maps @ sources, sources[:1]][:, :-1].astype(np.float32), 105)
    path = write_simulated(tmp_path / "a.set", data, ["VEOG"], store=".fdt")
    whole, in_slabs = (
        decompose(path, *AS_GIVEN, "--pca", 8, "--decimate", step, maxsteps=0) for step in (1, 5)
    )
    assert_close(in_slabs["labels"], np.array(whole["labels"]), 0.02)
    for name in ("spectrum", "variance_over_time", "correlations", "beat_share"):
        actual, expected = ([m[name] for m in r["component_measures"]] for r in (in_slabs, whole))
        assert_close(actual, np.array(expected), 1e-3)
