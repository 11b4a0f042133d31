import json
import shutil
from contextlib import nullcontext
from pathlib import Path

import cudaica
import numpy as np
import pytest

mne = pytest.importorskip("mne")

from recordings import assert_same_by_type, recording  # noqa: E402

QUICK = ("--algorithm", "picard", "--tolerance", "1e-3")


def read_files(stem):
    """The unmixing and mixing matrices, as files.md describes them, and the report."""
    report = json.loads(stem.with_suffix(".json").read_text())
    count = len(report["channels_used"])
    weights, sphere, mixing = (
        np.fromfile(stem.with_suffix(suffix), report["output_datatype"]).astype(float)
        for suffix in (".wts", ".sph", ".winv")
    )
    unmixing = weights.reshape(count, -1).T @ sphere.reshape(count, -1).T
    return unmixing, mixing.reshape(-1, count).T, report


def assert_same_decomposition(ica, raw, stem):
    """`raw` has the channels in the order of the command's input."""
    unmixing, mixing, report = read_files(stem)
    used = np.array(report["channels_used"]) - 1
    x = raw.get_data(used)
    activations = unmixing @ (1e6 * (x - x.mean(axis=1, keepdims=True)))
    sources = ica.get_sources(raw).get_data()
    sources *= activations.std(axis=1, keepdims=True) / sources.std(axis=1, keepdims=True)
    assert np.abs(sources - activations).max() < 1e-4 * activations.max()
    removed = x - ica.apply(raw.copy(), exclude=[0, 2]).get_data(used)
    error = removed - 1e-6 * mixing[:, [0, 2]] @ activations[[0, 2]]
    assert (np.abs(error).max(axis=1) < 1e-4 * np.abs(x).max(axis=1)).all()
    assert_same_by_type(ica.apply(raw.copy()), raw)


def decompose_floats(command, x, stem, *options):
    x.T.tofile(stem.with_suffix(".fdt"))
    files = {"datafile": ".fdt", "weightsoutfile": ".wts", "spherefile": ".sph"}
    files.update(mixingfile=".winv", reportfile=".json")
    named = [word for key, end in files.items() for word in (f"--{key}", stem.with_suffix(end))]
    command(*named, "--chans", len(x), "--frames", x.shape[1], *QUICK, *options)


@pytest.fixture(scope="module")
def eeglab(shared, command, tmp_path_factory):
    """EEGLAB's sample recording, and the stem of its results."""
    path, stem = shared / "eeglab" / "eeglab_data.set", tmp_path_factory.mktemp("set") / "s01"
    command(path, "-o", stem, "--channels", "-2,-6", "--pca", 12, *QUICK)
    return mne.io.read_raw(path, preload=True), stem


def test_a_sets_results_are_in_volts_and_in_the_commands_order(eeglab, tmp_path):
    raw, stem = eeglab
    ica = cudaica.mne.read_results(stem, raw)
    assert isinstance(ica, cudaica.mne.ICA)
    assert (ica.n_components_, len(ica.ch_names), ica.method) == (12, 30, "picard")
    assert_same_decomposition(ica, raw, stem)
    ica.save(tmp_path / "s01-ica.fif")
    assert_same_decomposition(mne.preprocessing.read_ica(tmp_path / "s01-ica.fif"), raw, stem)


def test_channels_are_matched_by_label(eeglab):
    raw, stem = eeglab
    expected = cudaica.mne.read_results(stem, raw).apply(raw.copy(), exclude=[0])
    other = raw.copy().reorder_channels(raw.ch_names[:1:-1] + raw.ch_names[:1])
    names = list(other.ch_names)
    other.rename_channels(lambda name: f"EEG {name.upper()}.-Ref")
    cleaned = cudaica.mne.read_results(f"{stem}.wts", other).apply(other, exclude=[0])
    assert_same_by_type(cleaned, expected.reorder_channels(names))
    with pytest.raises(cudaica.DataError, match="'Cz', which the recording lacks"):
        cudaica.mne.read_results(stem, raw.copy().drop_channels("Cz"))


def test_filtered_epochs_gain_no_offset(eeglab):
    raw, stem = eeglab
    epochs = mne.make_fixed_length_epochs(raw.copy().filter(1, None), 2.0, preload=True)
    ica = cudaica.mne.read_results(stem, epochs)
    cleaned = ica.apply(epochs.copy(), exclude=[0, 1]).get_data()
    assert np.abs(cleaned.mean(axis=(0, 2)) - epochs.get_data().mean(axis=(0, 2))).max() < 1e-15


@pytest.mark.parametrize(
    ("spoil", "error", "words"),
    [
        (lambda stem: stem.with_suffix(".sph").unlink(), FileNotFoundError, "s01.sph"),
        (lambda stem: stem.with_suffix(".wts").write_bytes(b""), cudaica.DataError, "0 bytes"),
        (lambda stem: stem.with_suffix(".json").write_text("{"), cudaica.DataError, "not a cud"),
        (lambda stem: stem.with_suffix(".json").write_text("{}"), cudaica.DataError, "not a cud"),
        (
            lambda stem: np.ones(360, "f4").tofile(stem.with_suffix(".winv")),
            cudaica.DataError,
            "one run",
        ),
    ],
)
def test_spoilt_files_are_named(eeglab, tmp_path, spoil, error, words):
    raw, stem = eeglab
    copy = shutil.copytree(stem.parent, tmp_path / "copy") / "s01"
    spoil(copy)
    with pytest.raises(error, match=words):
        cudaica.mne.read_results(copy, raw)


@pytest.mark.parametrize("pca", ["auto", 5])
@pytest.mark.parametrize("other", ["eeg", "eog", "mag", "misc"])
def test_any_sensor_types_and_any_reduction(command, tmp_path, other, pca):
    raw, _ = recording(["eeg"] * 5 + [other] * 3)
    raw.set_eeg_reference()
    decompose_floats(command, (1e6 * raw.get_data()).astype("f4"), tmp_path / "s", "--pca", pca)
    assert_same_decomposition(cudaica.mne.read_results(tmp_path / "s", raw), raw, tmp_path / "s")


def test_a_recording_that_does_not_fit_the_results_is_noticed(command, tmp_path):
    raw, _ = recording()
    stem = tmp_path / "s"
    decompose_floats(command, raw.get_data(), stem)
    with pytest.warns(cudaica.Note, match="other samples"):
        in_microvolts = cudaica.mne.read_results(stem, raw)
    in_volts = cudaica.mne.read_results(stem, raw, unit=1)
    assert_same_by_type(in_microvolts.get_sources(raw), in_volts.get_sources(raw))
    with pytest.raises(cudaica.DataError, match="re-referenced"):
        cudaica.mne.read_results(stem, raw.copy().set_eeg_reference(), unit=1)
    with pytest.raises(cudaica.DataError, match="all 8 channels"):
        cudaica.mne.read_results(stem, raw.copy().drop_channels("eeg0"), unit=1)


def test_the_commands_warnings_are_repeated(command, tmp_path):
    raw, _ = recording()
    decompose_floats(command, 1e6 * raw.get_data(), tmp_path / "s", "--maxsteps", 1)
    with pytest.warns(cudaica.ResultWarning, match="maxsteps"):
        assert cudaica.mne.read_results(tmp_path / "s", raw).report_["verdict"] == "poor"


@pytest.mark.parametrize("runs", [["S001R03.edf"], ["S001R03.edf", "S001R04.edf"]])
def test_results_of_edf_files_clean_as_the_command_does(command, shared, tmp_path, runs):
    paths, stem = [shared / "eegmmidb" / run for run in runs], tmp_path / "s01"
    command(*paths, "-o", stem, "--pca", 10, *QUICK)
    raw = mne.io.read_raw(paths[-1], preload=True)
    mne.datasets.eegbci.standardize(raw)
    ica = cudaica.mne.read_results(stem, raw)
    assert_same_decomposition(ica, raw, stem)

    command("apply", stem, paths[-1], "--remove", "1,4", "-o", tmp_path / "clean.fdt", device=None)
    expected = 1e-6 * np.fromfile(tmp_path / "clean.fdt", "f4").reshape(-1, 64).T
    difference = ica.apply(raw, exclude=[0, 3]).get_data() - expected
    assert difference.std(axis=1).max() < 1e-5 * expected.std()


@pytest.mark.parametrize("pca", ["auto", 5])
@pytest.mark.parametrize("other", ["eeg", "mag"])
def test_missing_maps_are_worked_out(command, tmp_path, other, pca):
    raw, _ = recording(["eeg"] * 5 + [other] * 3)
    stem, filtered = tmp_path / "s", raw.copy().filter(10, None)
    decompose_floats(command, (1e6 * raw.get_data()).astype("f4"), stem, "--pca", pca)

    def clean(inst):
        return cudaica.mne.read_results(stem, inst).apply(inst.copy(), exclude=[0, 2])

    expected, expected_filtered = clean(raw), clean(filtered)
    stem.with_suffix(".winv").unlink()
    assert_same_by_type(clean(raw), expected, 1e-4)
    with pytest.warns(cudaica.ResultWarning, match="estimates") if pca == 5 else nullcontext():
        cleaned = clean(filtered)
    if (other, pca) != ("mag", 5):
        assert_same_by_type(cleaned, expected_filtered, 1e-4)


def test_a_projector_that_also_covers_a_channel_left_out(command, tmp_path):
    raw, _ = recording()
    raw.set_eeg_reference(projection=True).apply_proj()
    decompose_floats(command, 1e6 * raw.get_data(), tmp_path / "s", "--channels", "-3")
    ica = cudaica.mne.read_results(tmp_path / "s", raw)
    assert ica.info["projs"] == [] and len(raw.info["projs"]) == 1
    assert_same_decomposition(ica, raw, tmp_path / "s")


def test_results_of_the_first_release():
    """cudaica 0.1.0, which had no .winv, wrote them with pca 7 for recording() in microvolts."""
    raw, _ = recording()
    stem = Path(__file__).with_name("first_release") / "s01"
    ica = cudaica.mne.read_results(stem, raw)
    assert (ica.n_components_, ica.method, ica.n_iter_) == (7, "picard", 20)
    weights = np.fromfile(stem.with_suffix(".wts"), "f4").reshape(8, 7).T.astype(float)
    x = raw.get_data() - raw.get_data().mean(axis=1, keepdims=True)
    removed = raw.get_data() - ica.apply(raw.copy(), exclude=[0]).get_data()
    assert np.abs(removed - np.linalg.pinv(weights)[:, :1] @ weights[:1] @ x).max() < 1e-5 * x.max()
