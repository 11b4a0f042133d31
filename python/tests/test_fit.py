import json
import pickle
import tracemalloc
import warnings

import cudaica
import numpy as np
import pytest
from mixtures import least_match, mixture

QUICK = {"algorithm": "picard", "device": "cpu"}


def command_line(folder, x, options):
    """Writes x as the command reads it."""
    x.T.tofile(folder / "x.fdt")
    keys = {"datafile": folder / "x.fdt", "chans": len(x), "frames": x.shape[1], **options}
    keys.update(weightsoutfile=folder / "x.wts", spherefile=folder / "x.sph", doublewrite="on")
    keys.update(mixingfile=folder / "x.winv", reportfile=folder / "x.json")
    return [word for key, value in keys.items() for word in (f"--{key}", value)]


def test_fit_recovers_the_sources():
    x, mixing = mixture()
    result = cudaica.fit(x + 5, **QUICK)
    activations = result.transform(x + 5)
    assert least_match(activations, np.linalg.solve(mixing, x)) > 0.995
    assert np.abs(activations.mean(axis=1)).max() < 1e-10
    assert np.abs(result.mixing @ activations + result.means[:, None] - (x + 5)).max() < 1e-10
    assert result.report["verdict"] == "sound"
    assert result.report["options.algorithm"] == "picard"
    assert result.report["history.gradient"].shape == (result.report["passes"],)
    assert result.stability is None
    assert "6 components" in repr(pickle.loads(pickle.dumps(result)))


@pytest.mark.parametrize("element", [np.float32, np.float64])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"algorithm": "picard", "pca": 4},
        {"algorithm": "amica", "mixtures": 2},
        {"seed": 7, "lrate": 1e-3 / 3, "extended": 0, "precision": "mixed"},
    ],
    ids=str,
)
def test_the_command_gives_the_same_bytes(command, tmp_path, element, options):
    x = mixture()[0].astype(element)
    command(*command_line(tmp_path, x, options))
    result = cudaica.fit(x, device="cpu", **options)
    for suffix, matrix in (
        ("wts", result.weights),
        ("sph", result.sphere),
        ("winv", result.mixing),
    ):
        assert (tmp_path / f"x.{suffix}").read_bytes() == matrix.T.tobytes()
    report = json.loads((tmp_path / "x.json").read_text())
    for name in ("verdict", "passes", "rank", "separation", "warnings", "notes"):
        assert result.report[name] == report[name]


def test_the_command_prepares_the_same_samples(command, tmp_path):
    x = mixture(samples=30_000)[0] + np.linspace(0, 50, 30_000)
    x[:, 9000:9100] = np.random.default_rng(1).normal(0, 500, (6, 100))
    options = {"algorithm": "picard", "highpass": 0.5, "reject": "auto", "decimate": 2}
    command(*command_line(tmp_path, x, {**options, "srate": 100, "exclude": "1-2.5,200-210"}))
    result = cudaica.fit(
        x, sample_rate=100, exclude=[(1, 2.5), (200, 210)], device="cpu", **options
    )
    assert (tmp_path / "x.wts").read_bytes() == result.weights.T.tobytes()
    assert result.report["left_out"].shape == (3, 3)
    with pytest.raises(cudaica.OptionError, match="sample rate"):
        cudaica.fit(x, highpass=1)


def misaligned(x):
    records = np.zeros(x.shape, [("flag", "u1"), ("value", "f8")])
    records["value"] = x
    return records["value"]


@pytest.mark.parametrize(
    "arrange",
    [
        np.asfortranarray,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        lambda x: x[::-1, ::-1].copy()[::-1, ::-1],
        lambda x: x.astype(">f8"),
        lambda x: x.astype(np.int16),
        lambda x: x.astype(np.int64),
        lambda x: x.astype(np.float16),
        lambda x: x.astype(np.longdouble),
        lambda x: x.tolist(),
        np.ma.masked_invalid,
        misaligned,
    ],
)
def test_any_real_array_gives_the_same_result(arrange):
    x = np.round(30 * mixture()[0])
    expected = cudaica.fit(x, **QUICK).unmixing
    assert np.array_equal(cudaica.fit(arrange(x), **QUICK).unmixing, expected)


@pytest.mark.parametrize("element", ["float32", "float64"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_floats_are_neither_copied_nor_written(tmp_path, element, order):
    np.save(tmp_path / "x.npy", np.array(mixture(samples=100_000)[0], element, order=order))
    x = np.load(tmp_path / "x.npy", mmap_mode="r")
    cudaica.fit(x[:, :5000], **QUICK)
    tracemalloc.start()
    cudaica.fit(x, **QUICK)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 10


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda x: x[0], "channels x samples"),
        (lambda x: x.reshape(2, 3, -1), "channels x samples"),
        (lambda x: x.T, "swapped"),
        (lambda x: x[:, :0], "0 samples"),
        (lambda x: x * 1j, "real numbers"),
        (lambda x: "s01.set", "real numbers"),
        (lambda x: np.ma.masked_greater(x, 3), "masked"),
        (np.zeros_like, "flat"),
    ],
)
def test_unusable_data_are_refused(spoil, words):
    with pytest.raises(cudaica.DataError, match=words):
        cudaica.fit(spoil(mixture()[0]), **QUICK)


@pytest.mark.parametrize(
    ("options", "error", "words"),
    [
        ({"algoritm": "picard"}, cudaica.OptionError, "did you mean 'algorithm'"),
        ({"algorithm": "fastica"}, cudaica.OptionError, "infomax"),
        ({"pca": 2.5}, cudaica.OptionError, "pca"),
        ({"pca": 7}, cudaica.OptionError, "more than the 6 channels"),
        ({"lrate": float("nan")}, cudaica.OptionError, "lrate"),
        ({"device": 99}, cudaica.GpuError, "GPU|CUDA"),
        ({"epochs": 7}, cudaica.DataError, "divides"),
        ({"start": np.ones((6, 6))}, cudaica.DataError, "singular"),
        ({"start": np.ones(6)}, cudaica.DataError, "components x channels"),
    ],
)
def test_wrong_options_are_refused(options, error, words):
    with pytest.raises(error, match=words):
        cudaica.fit(mixture()[0], **options)


def test_an_error_has_the_commands_words(command, tmp_path):
    x = mixture()[0]
    x[2, 99] = np.nan
    with pytest.raises(cudaica.DataError) as raised:
        cudaica.fit(x, **QUICK)
    assert str(raised.value) in command(*command_line(tmp_path, x, {}), status=3).stderr


def test_warnings_and_notes_have_the_commands_words_and_the_callers_line(command, tmp_path):
    x = mixture()[0]
    x -= x.mean(axis=0)
    with pytest.warns(UserWarning) as caught:
        result = cudaica.fit(x, maxsteps=2, device="cpu")
    kinds = {cudaica.Note: "note", cudaica.ResultWarning: "warning"}
    lines = [f"cudaica: {kinds[each.category]}: {each.message}" for each in caught]
    assert lines == command(*command_line(tmp_path, x, {"maxsteps": 2})).stderr.splitlines()
    assert {each.category for each in caught} == set(kinds)
    assert {each.filename for each in caught} == {__file__}
    assert result.report["verdict"] == "poor"


def test_a_warning_can_be_made_an_error():
    x = mixture(samples=300)[0]
    with warnings.catch_warnings(), pytest.raises(cudaica.ResultWarning, match="few"):
        warnings.simplefilter("error")
        cudaica.fit(x, stop=0, annealstep=1, maxsteps=10**9, device="cpu")


def test_every_option_takes_its_listed_default():
    x = mixture()[0]
    defaults = {name: option.default for name, option in cudaica.options().items()}
    assert {"algorithm", "pca", "threads"} <= set(defaults) and defaults["precision"] == "auto"
    defaults["algorithm"] = "picard"  # or naming Infomax's own options would choose it
    assert np.array_equal(cudaica.fit(x, **defaults).unmixing, cudaica.fit(x).unmixing)


def test_options_take_python_values():
    result = cudaica.fit(mixture()[0], pca=np.int64(4), posact=True, quality=np.False_, seed=None)
    assert (result.report["components"], result.report["options.posact"]) == (4, "on")
    assert "mir" not in result.report


def test_one_component_keeps_its_matrices():
    x = mixture()[0]
    result = cudaica.fit(x, pca=1, **QUICK)
    assert (result.unmixing.shape, result.mixing.shape) == ((1, 6), (6, 1))
    with pytest.raises(cudaica.DataError, match="6 channels"):
        result.transform(x.T)


@pytest.mark.parametrize("pca", ["auto", 4])
def test_training_goes_on_from_earlier_weights(pca):
    x = mixture()[0]
    first = cudaica.fit(x, pca=pca, **QUICK)
    again = cudaica.fit(x, pca=pca, start=first.weights, **QUICK)
    assert np.abs(again.unmixing - first.unmixing).max() < 1e-5
    assert again.report["passes"] < first.report["passes"] / 2


def test_doctor_agrees_with_the_command(command, capsys):
    findings = cudaica.doctor("cpu")
    expected = json.loads(command("doctor", "--json").stdout)
    assert findings.keys() == expected.keys()
    assert findings["self_tests"] == [pytest.approx(test) for test in expected["self_tests"]]
    assert (findings["ok"], findings["device"]) == (True, "CPU")
    assert capsys.readouterr().out.splitlines()[-2:] == command("doctor").stdout.splitlines()[-2:]


def test_doctor_names_a_missing_gpu(capsys):
    findings = cudaica.doctor(99, quiet=True)
    assert not findings["ok"] and findings["problem"] and findings["device"] is None
    assert capsys.readouterr().out == ""


def test_an_empty_list_excludes_nothing():
    x = np.random.default_rng(0).laplace(size=(3, 2000))
    assert (
        cudaica.fit(x, exclude=[], algorithm="picard", device="cpu").report["options.exclude"]
        == "none"
    )
