"""Each component keeps its own stability index, however MNE sorts them."""

import cudaica
import numpy as np
import pytest

mne = pytest.importorskip("mne")

from recordings import recording  # noqa: E402
from test_mne_results import decompose_floats  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore::cudaica.ResultWarning")


@pytest.fixture(scope="module")
def half_gaussian():
    """Raw whose three weakest sources are Gaussian, and the three strongest, which are not."""
    raw, sources = recording(["eeg"] * 6)
    random = np.random.default_rng(3)
    sources[3:] = 0.2 * random.normal(size=sources[3:].shape)
    mixing = 1e-5 * np.linalg.qr(random.normal(size=(6, 6)))[0]
    raw[:, :] = mixing @ sources
    return raw, sources[:3], mixing


def assert_stable_are_the_true(ica, raw, true):
    found = ica.get_sources(raw).get_data()[:, 200:]
    is_true = np.abs(np.corrcoef(found, true[:, 200:])[:6, 6:]).max(axis=1) > 0.95
    assert is_true.sum() == 3
    assert ica.stability_[is_true].min() > max(0.9, ica.stability_[~is_true].max())
    return is_true


def test_a_fit_gives_stability_in_mnes_order(half_gaussian):
    raw, true, mixing = half_gaussian
    raw = raw.copy()
    # A loud stretch that the fit leaves out makes MNE put a Gaussian component first.
    raw[:, :200] = 300 * mixing[:, 5:] * true[0, :200]
    ica = cudaica.mne.ICA(algorithm="picard", bootstraps=8, device="cpu").fit(raw, start=200)
    assert not assert_stable_are_the_true(ica, raw, true)[0]
    assert not hasattr(cudaica.mne.ICA(algorithm="picard").fit(raw, start=200), "stability_")


def test_the_command_gives_the_same_stability(half_gaussian, command, tmp_path):
    raw, true, _ = half_gaussian
    x = 1e6 * raw.get_data()
    decompose_floats(command, x, tmp_path / "s", "--bootstraps", 8)
    ica = cudaica.mne.read_results(tmp_path / "s", raw)
    assert_stable_are_the_true(ica, raw, true)
    result = cudaica.fit(x, algorithm="picard", tolerance=1e-3, bootstraps=8, device="cpu")
    assert np.array_equal(result.stability, ica.stability_)
