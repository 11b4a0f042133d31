"""ICLabel's probabilities, against the plain version in tests/support."""

import importlib.util
from pathlib import Path

import cudaica
import numpy as np
import pytest

mne = pytest.importorskip("mne")
pytest.importorskip("mne_icalabel")

from mne_icalabel.iclabel import iclabel_label_components  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:.*not filtered between 1 and 100 Hz")


@pytest.fixture(scope="module")
def probe():
    specification = importlib.util.spec_from_file_location(
        "probe", Path(__file__).parents[2] / "tests/support/label_probe.py"
    )
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


@pytest.fixture(scope="module", params=["eegmmidb/S001R03.edf", "subjects/S002R03.edf"])
def fitted(request, shared):
    raw = mne.io.read_raw(shared / request.param, preload=True)
    mne.datasets.eegbci.standardize(raw)
    raw.set_montage("biosemi64", on_missing="ignore")
    raw.pick([channel["ch_name"] for channel in raw.info["chs"] if np.isfinite(channel["loc"][0])])
    raw.filter(1, None).set_eeg_reference("average")
    raw.apply_function(lambda values: values - values.mean())  # as the library does
    return raw, cudaica.mne.ICA(20, algorithm="picard", tolerance=1e-3, device="cpu").fit(raw)


def by_probe(probe, raw, ica, places):
    """The maps and activations are taken at no particular scale, as standardise sets one."""
    maps = ica.get_components() * ica.pre_whitener_
    activations = np.linalg.pinv(maps) @ raw.get_data(units="uV")
    right, front, up = places.T
    outward = (
        np.arctan2(np.hypot(right, front), up) / np.pi / np.maximum(np.hypot(right, front), 1e-30)
    )
    standard = probe.standardise(maps, activations[:, :, None])
    return probe.classify(
        probe.weights(), *standard, raw.info["sfreq"], right * outward, front * outward
    )


def test_mne_icalabel_sees_the_components_at_eeglabs_scale(probe, fitted):
    raw, ica = fitted
    places = np.array([channel["loc"][:3] for channel in raw.info["chs"]])
    found = iclabel_label_components(raw, ica, inplace=False, backend="onnx")
    error = np.abs(found - by_probe(probe, raw, ica, places)).max()
    assert error <= 1e-4


@pytest.fixture
def labelled(fitted):
    raw, ica = fitted
    if ica.report_["labels_lack_model"]:
        pytest.skip(ica.report_["labels_reason"])
    return raw, ica


def test_a_fit_has_labels_hints_and_dipoles_in_mnes_order(probe, labelled):
    raw, ica = labelled
    places = np.array([channel["loc"][:3] for channel in raw.info["chs"]])
    centre = mne.bem.fit_sphere_to_headshape(raw.info, ("eeg",), units="m", verbose="error")[1]
    assert np.abs(ica.labels_scores_ - by_probe(probe, raw, ica, places - centre)).max() <= 1e-4
    assert sorted(k for members in ica.labels_.values() for k in members) == list(range(20))
    assert ica.suggested_ == np.flatnonzero(ica.labels_scores_[:, 1:3].max(axis=1) > 0.9).tolist()
    blink = np.abs(
        np.corrcoef(raw.get_data("Fp1"), ica.get_sources(raw).get_data())[0, 1:]
    ).argmax()
    assert blink in ica.labels_["eog"]
    assert {k for k, hints in enumerate(ica.report_["hints"]) if "eye" in hints} <= {
        *ica.labels_["eog"]
    }
    assert ica.report_["dipoles"][blink]["position"][1] > 30  # millimetres to the front


def test_the_commands_labels_reach_read_results(command, shared, labelled, tmp_path):
    path = shared / "eegmmidb/S001R03.edf"
    command(path, "-o", tmp_path / "s", "--pca", 10, "--tolerance", 1e-3)
    ica = cudaica.mne.read_results(tmp_path / "s", mne.io.read_raw(path))
    assert ica.labels_scores_.tolist() == ica.report_["labels"] and 0 in ica.labels_["eog"]
    assert [k + 1 for k in ica.suggested_] == ica.report_["suggested"]
    ica.save(tmp_path / "s-ica.fif")
    assert mne.preprocessing.read_ica(tmp_path / "s-ica.fif").labels_ == ica.labels_


def test_names_stand_in_for_a_montage(shared, labelled):
    raw = mne.io.read_raw(shared / "eegmmidb/S001R03.edf", preload=True).filter(1, None)
    placed = raw.copy()
    mne.datasets.eegbci.standardize(placed)
    placed.set_montage("biosemi64", on_missing="ignore")
    by_name, by_montage = (
        cudaica.mne.ICA(10, tolerance=1e-3, device="cpu").fit(each) for each in (raw, placed)
    )
    assert by_name.suggested_ == by_montage.suggested_ and 0 in by_name.labels_["eog"]


@pytest.mark.filterwarnings("ignore:.*of the alpha rhythm")
def test_what_clean_removed_is_suggested(command, shared, tmp_path):
    path = shared / "eegmmidb/S001R03.edf"
    command("clean", path, "-o", tmp_path, "--pca", 10, "--tolerance", 1e-3, "--remove", "1,2,9")
    ica = cudaica.mne.read_results(tmp_path / "S001R03", mne.io.read_raw(path))
    assert ica.suggested_ == [0, 1, 8]
