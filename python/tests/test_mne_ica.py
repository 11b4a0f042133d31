import pickle
import subprocess
import sys

import cudaica
import numpy as np
import pytest

mne = pytest.importorskip("mne")

from mixtures import least_match  # noqa: E402
from recordings import RATE, after_maxwell, assert_same_by_type, recording  # noqa: E402

MIXED = ["mag"] * 3 + ["grad"] * 4 + ["eeg"] * 4


def picard(n_components=None, **more):
    return cudaica.mne.ICA(n_components, algorithm="picard", device="cpu", **more)


def sources_of(ica, inst):
    return ica.get_sources(inst).get_data()


def assert_apply_changes_nothing(ica, inst):
    assert_same_by_type(ica.apply(inst.copy()), inst)


def spoil(raw, first, end):
    noise = np.random.default_rng(1).normal(size=(len(raw.ch_names), end - first))
    raw[:, first:end] = 1e-2 * noise


@pytest.mark.parametrize("algorithm", ["infomax", "picard", "amica"])
def test_mixed_sensors_are_unmixed_and_cleaned(algorithm):
    raw, sources = recording(MIXED, 12000)
    before = raw.get_data()
    ica = cudaica.mne.ICA(algorithm=algorithm, device="cpu").fit(raw)
    assert isinstance(ica, mne.preprocessing.ICA)
    assert np.array_equal(raw.get_data(), before)
    assert (ica.method, ica.n_components_, ica.report_["verdict"]) == (algorithm, 11, "sound")
    found = sources_of(ica, raw)
    assert least_match(found, sources) > 0.99
    assert_apply_changes_nothing(ica, raw)

    blink = int(np.abs(found @ sources[0]).argmax())
    cleaned = ica.apply(raw.copy(), exclude=[blink]).get_data()
    assert np.abs(np.corrcoef(sources[0], cleaned)[0, 1:]).max() < 0.06


@pytest.mark.parametrize("n_components", [None, 5, np.int64(5), 0.9, 11])
def test_the_pca_is_that_of_mnes_own_fit_and_the_scale_eeglabs(n_components):
    raw, _ = recording(MIXED)
    ours = picard(n_components).fit(raw)
    theirs = mne.preprocessing.ICA(
        n_components, method="infomax", fit_params={"extended": True}, random_state=0
    ).fit(raw)
    assert ours.n_components_ == theirs.n_components_
    for name in ("pre_whitener_", "pca_mean_", "pca_explained_variance_"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-9)
    alignment = np.abs(ours.pca_components_ @ theirs.pca_components_.T)
    assert np.abs(alignment - np.eye(11)).max() < 1e-8
    np.testing.assert_allclose(np.mean(ours.get_components() ** 2, axis=0), 1)
    assert_apply_changes_nothing(ours, raw)


def test_picks_and_bad_channels_are_left_alone():
    raw, _ = recording([*MIXED, "eog", "misc"])
    raw.info["bads"] = ["eeg8"]
    assert picard().fit(raw).ch_names == [name for name in raw.ch_names[:11] if name != "eeg8"]
    ica = picard().fit(raw, picks=["eeg", "eog"])
    assert ica.ch_names == ["eeg7", "eeg9", "eeg10", "eog11"]
    changed = (ica.apply(raw.copy(), exclude=[0]).get_data() != raw.get_data()).any(axis=1)
    assert list(np.array(raw.ch_names)[changed]) == ica.ch_names


@pytest.mark.parametrize("by", ["annotation", "reject"])
def test_bad_stretches_are_left_out(by):
    raw, sources = recording()
    clean = raw.copy()
    spoil(raw, 1000, 1200)
    if by == "annotation":
        raw.set_annotations(mne.Annotations([10, 30], [2, 2], ["BAD_noise", "task"]))
    ica = picard().fit(raw, reject={"eeg": 5e-3} if by == "reject" else None)
    assert (ica.n_samples_, ica.report_["samples"], ica.report_["verdict"]) == (5800, 5800, "sound")
    assert least_match(sources_of(ica, clean), sources) > 0.99


def test_warnings_reach_the_users_line_with_the_recordings_seconds_and_channels():
    raw, _ = recording(["misc"] + ["eeg"] * 8)
    spoil(raw, 1000, 1200)
    raw[4] = 0
    raw.set_annotations(mne.Annotations([10], [2], ["BAD"]))
    with pytest.warns(UserWarning) as caught:
        picard().fit(raw, decim=2, reject_by_annotation=False)
    text = " ".join(str(each.message) for each in caught)
    assert "(10.000 to 1" in text and "channel 5 (eeg4) is flat" in text
    assert {each.filename for each in caught} == {__file__}


def test_start_stop_and_decim_choose_the_samples():
    raw, _ = recording()
    chosen = mne.io.RawArray(raw.get_data()[:, 500:5000:3], raw.info)
    ica = picard().fit(raw, start=5.0, stop=50.0, decim=3)
    assert ica.n_samples_ == 1500
    assert least_match(sources_of(ica, raw), sources_of(picard().fit(chosen), raw)) > 1 - 1e-9


def test_the_librarys_filter_does_not_cross_what_mne_left_out():
    raw, sources = recording(samples=12000)
    clean = raw.copy()
    for jump in (2100, 6000, 9050):
        raw[:, jump:] = raw.get_data()[:, jump:] + np.linspace(-2e-3, 3e-3, 8)[:, np.newaxis]
    raw[:, 9040:9060] = 0.1
    raw.set_annotations(mne.Annotations([20, 60], [2, 0], ["BAD", "EDGE boundary"]))
    ica = picard(highpass=1).fit(raw, start=2.0, decim=2, reject={"eeg": 5e-2})
    assert (ica.report_["verdict"], ica.report_["options.highpass"]) == ("sound", 1)
    assert ica.report_["kurtosis"].max() < 5
    assert least_match(sources_of(ica, clean), sources) > 0.98


def test_epochs():
    raw, sources = recording(MIXED)
    epochs = mne.make_fixed_length_epochs(raw, 2.0, preload=True).drop([3])
    ica = picard().fit(epochs, decim=2)
    assert (ica.current_fit, ica.n_samples_) == ("epochs", 29 * RATE)
    assert least_match(sources_of(ica, raw), sources) > 0.97
    assert_apply_changes_nothing(ica, epochs)
    assert_apply_changes_nothing(ica, epochs.average())


@pytest.mark.parametrize(("how", "rank"), [("direct", 10), ("applied", 10), ("unapplied", 11)])
def test_rank_after_an_average_reference(how, rank):
    raw, _ = recording(MIXED)
    raw.set_eeg_reference(projection=how != "direct")
    if how == "applied":
        raw.apply_proj()
    ica = picard().fit(raw)
    assert (ica.n_components_, ica.report_["verdict"]) == (rank, "sound")
    assert_apply_changes_nothing(ica, raw)


def test_rank_after_projectors():
    raw, _ = recording(MIXED)
    raw.add_proj(mne.compute_proj_raw(raw, n_grad=2, n_mag=1, n_eeg=0)).apply_proj()
    ica = picard().fit(raw)
    assert ica.n_components_ == 8
    assert_apply_changes_nothing(ica, raw)
    with pytest.raises(cudaica.DataError, match="rank 8"):
        picard(9).fit(raw)


@pytest.mark.parametrize(
    ("then", "rank"), [("nothing", 19), ("saved", 19), ("blurred", 19), ("referenced", 18)]
)
def test_rank_after_maxwell_filtering(tmp_path, then, rank):
    raw = after_maxwell()
    if then == "saved":
        raw.save(tmp_path / "sss_raw.fif", fmt="single")
        raw = mne.io.read_raw(tmp_path / "sss_raw.fif", preload=True)
    elif then == "blurred":  # as by movement compensation: only the header still tells the rank
        raw[:40] = raw.get_data("mag") + np.random.default_rng(2).normal(0, 1e-16, (40, 8000))
    elif then == "referenced":
        raw.set_eeg_reference()
    ica = picard(tolerance=1e-3).fit(raw)
    assert ica.n_components_ == rank
    assert_apply_changes_nothing(ica, raw)


@pytest.mark.filterwarnings("ignore:No average EEG reference")
def test_a_noise_covariance_whitens():
    raw, sources = recording(MIXED)
    ica = picard(noise_cov=mne.make_ad_hoc_cov(raw.info)).fit(raw)
    assert least_match(sources_of(ica, raw), sources) > 0.98
    assert_apply_changes_nothing(ica, raw)


def test_a_faint_channel_keeps_the_librarys_sources_and_maps():
    """The library then scales every channel by itself before its PCA."""
    raw, _ = recording()
    raw[3] = 1e-6 * raw.get_data([3])
    with pytest.warns(cudaica.Note, match="pre_whitener_"):
        ica = picard(5).fit(raw)
    x = raw.get_data()
    result = cudaica.fit(x, pca=5, algorithm="picard", device="cpu")
    right = result.transform(x)
    match = np.abs(np.corrcoef(sources_of(ica, raw)[0], right)[0, 1:]).argmax()
    removed = x - ica.apply(raw.copy(), exclude=[0]).get_data()
    error = removed - np.outer(result.mixing[:, match], right[match])
    assert (np.abs(error).max(axis=1) < 1e-5 * x.std(axis=1)).all()
    assert_apply_changes_nothing(ica, raw)


def test_the_report_follows_mnes_order_of_components():
    raw, sources = recording()
    ica = picard().fit(raw)
    # A loud stretch that the fit leaves out makes MNE put the last component first.
    last = ica.get_components()[:, -1:] * ica.pre_whitener_
    raw[:, :200] = raw.get_data()[:, :200] + 100 * last * sources[0, :200]
    ica.fit(raw, start=200)
    assert ica.report_["variance_shares"].argmin() == 0
    u = sources_of(ica, raw)[:, 200:]
    kurtosis = (u**4).mean(axis=1) / u.var(axis=1) ** 2 - 3
    np.testing.assert_allclose(ica.report_["kurtosis"], kurtosis, rtol=1e-6)


def test_a_nan_is_named_and_leaves_no_earlier_result():
    raw, _ = recording()
    ica = picard(0.99).fit(raw)
    raw[2, 99] = np.nan
    with pytest.raises(cudaica.DataError, match=r"channel 3\b.*sample 100"):
        ica.fit(raw)
    assert (ica.current_fit, ica.method, hasattr(ica, "report_")) == ("unfitted", "picard", False)


def test_a_nan_is_left_out_by_reject_auto():
    raw, sources = recording(MIXED)
    whole = sources_of(picard().fit(raw), raw)
    spoilt = raw.copy()
    spoilt[2, 99] = np.nan
    found = sources_of(picard(reject="auto").fit(spoilt), raw)
    assert least_match(found, sources) > 0.98
    assert np.abs(np.diag(np.corrcoef(found, whole), len(found)))[:3].min() > 0.98


@pytest.mark.parametrize("most", [5, 0.9, 8])
def test_n_pca_components_limits_the_components_and_what_apply_keeps(most):
    raw, _ = recording()
    raw.set_eeg_reference()
    ica, theirs = picard(), mne.preprocessing.ICA(method="infomax", random_state=0, max_iter=1)
    ica.n_pca_components = theirs.n_pca_components = most
    assert ica.fit(raw).n_components_ == theirs.fit(raw).n_components_
    assert_same_by_type(ica.apply(raw.copy()), theirs.apply(raw.copy()))
    ica = picard(6)
    ica.n_pca_components = 5
    with pytest.raises(cudaica.OptionError, match="n_pca_components"):
        ica.fit(raw)


@pytest.mark.parametrize("epoched", [False, True])
def test_components_are_compared_with_the_eog_at_the_samples_that_mne_chose(epoched):
    raw, sources = recording()
    eye = mne.io.RawArray(1e-4 * sources[2:3], mne.create_info(["eye"], RATE, "eog"))
    raw.add_channels([eye], force_update_info=True)
    raw.annotations.append(5, 3, "BAD")
    inst = mne.make_fixed_length_epochs(raw, 2.0, preload=True) if epoched else raw
    ica = picard().fit(inst, decim=2, start=None if epoched else 100)
    expected = np.corrcoef(sources[2], sources_of(ica, raw))[0, 1:]
    found = [measures["correlations"][0] for measures in ica.report_["component_measures"]]
    assert np.abs(expected).max() > 0.98 and np.abs(found - expected).max() < 0.05


def test_a_channel_that_the_library_leaves_out_passes_through():
    raw, _ = recording()
    raw[3, 1000:] = 0
    ica = picard(dropchannels="broken", reject="auto").fit(raw)
    assert ica.report_["kept_channels"].tolist() == [0, 1, 2, 4, 5, 6, 7]
    change = np.abs(ica.apply(raw.copy(), exclude=[0]).get_data() - raw.get_data()).max(axis=1)
    assert change[3] < 1e-9 * np.delete(change, 3).min()


def test_the_browser_shows_sources_of_like_size():
    raw, _ = recording()
    ica = picard().fit(raw)
    before = ica.unmixing_matrix_.copy()
    shown = ica.plot_sources(raw, show=False).mne.inst.get_data()
    np.testing.assert_allclose(shown.std(axis=1), 1, rtol=1e-3)
    assert np.array_equal(ica.unmixing_matrix_, before)


def test_a_script_for_mne_keeps_its_arguments():
    raw, _ = recording()
    fit_params = {"ortho": False, "extended": True, "tol": 1e-5, "fastica_it": 5}
    ica = cudaica.mne.ICA(6, method="picard", fit_params=fit_params, max_iter=300).fit(raw)
    names = ("algorithm", "tolerance", "maxsteps", "pca")
    assert [ica.report_[f"options.{name}"] for name in names] == ["picard", 1e-5, 300, 6]
    assert cudaica.mne.ICA(random_state=97).fit(raw).report_["options.seed"] == 97
    for make in (np.random.default_rng, np.random.RandomState):
        seeds = [cudaica.mne.ICA(rng=make(seed)).options["seed"] for seed in (1, 1, 2)]
        assert seeds[0] == seeds[1] != seeds[2]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"method": "fastica"}, "infomax"),
        ({"method": "picard", "fit_params": {"ortho": True}}, "ortho=False"),
        ({"fit_params": {"n_small_angle": 3}}, "no option named 'n_small_angle'"),
        ({"pca": 5}, "n_components"),
        ({"exclude": [0, 1]}, "ica.exclude"),
    ],
)
def test_what_cannot_be_heeded_is_refused_at_once(arguments, words):
    with pytest.raises(cudaica.OptionError, match=words):
        cudaica.mne.ICA(**arguments)


def test_amica_is_saved_under_its_name(tmp_path):
    raw, _ = recording()
    ica = cudaica.mne.ICA(algorithm="amica", mixtures=2, device="cpu").fit(raw)
    assert ica.report_["densities.alpha"].shape == (8, 2)
    ica.save(tmp_path / "s-ica.fif")
    opened = mne.preprocessing.read_ica(tmp_path / "s-ica.fif")
    assert (type(opened), opened.method) == (mne.preprocessing.ICA, "amica")
    assert_same_by_type(opened.apply(raw.copy(), exclude=[0]), ica.apply(raw.copy(), exclude=[0]))


def test_what_is_saved_opens_without_cudaica(tmp_path):
    raw, _ = recording(MIXED)
    raw.save(tmp_path / "s_raw.fif", fmt="double")
    ica = picard(7).fit(raw, reject={"eeg": 1.0})
    ica.exclude = [1, 4]
    ica.save(tmp_path / "s-ica.fif")
    program = """
import sys
sys.modules["cudaica"] = None
import mne
ica = mne.preprocessing.read_ica("s-ica.fif")
assert (ica.method, ica.fit_params["extended"], ica.exclude) == ("picard", True, [1, 4])
ica.apply(mne.io.read_raw("s_raw.fif", preload=True)).save("clean_raw.fif", fmt="double")
"""
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    cleaned = mne.io.read_raw(tmp_path / "clean_raw.fif")
    assert_same_by_type(cleaned, ica.apply(raw.copy()))
    for copy in (ica.copy(), pickle.loads(pickle.dumps(ica))):
        assert_same_by_type(copy.apply(raw.copy()), cleaned)
