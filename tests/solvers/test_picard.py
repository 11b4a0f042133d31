"""algorithm picard, and the keys that came with it: tolerance, precision and maxmemory.

The optimum is defined by a gradient of zero, so numpy can judge it from the written files alone.
"""

import re

import numpy as np
import pytest
from support import DEVICE, Exit, assert_close, centred, known_mixture, read_matrix, write_matrix
from support.sets import read_report

PICARD = {"algorithm": "picard", "doublewrite": "on", "ReportFile": "r.json"}
INFOMAX = {**PICARD, "algorithm": "infomax", "bias": "off", "lrate": 1e-3, "stop": 1e-9}
MODELS = pytest.mark.parametrize("extended", [0, 1], ids=["logistic", "extended"])
INFOMAX_KEYS = {
    "bias": "on",
    "lrate": 0.01,
    "blocksize": 17,
    "stop": 0.5,
    "annealstep": 0.5,
    "annealdeg": 10,
    "momentum": 0.5,
    "seed": 9,
    "engine": "graph",
}


@pytest.fixture
def mixture(make_job):
    """Makes a job that remembers its `mixing`. The logistic model suits no sub-Gaussian source."""

    def make(extended=1, channels=6, samples=8000, seed=1):
        data, mixing = known_mixture(channels, samples, 2 if extended else 0, seed)
        job = make_job(data)
        job.mixing = mixing
        job.keys.update(PICARD, extended=extended)
        return job

    return make


def report_of(job) -> dict:
    return read_report(job.folder / "r.json")


def activations(job) -> np.ndarray:
    return job.unmixing(np.float64) @ centred(job.data)


def gradient(job) -> float:
    """The largest entry of mean(score(u) u') - I, which is NaN if any is."""
    u, report = activations(job), report_of(job)
    if report["settings"]["extended"]:
        score = u + np.array(report["signs"])[:, None] * np.tanh(u)
    else:
        score = np.tanh(u / 2)
    return np.abs(score @ u.T / u.shape[1] - np.eye(len(u))).max()


def converge(job, **keys) -> dict:
    assert job.run(**keys).succeeded().warnings == []
    report = report_of(job)
    assert (report["converged"], report["stop_reason"]) == (True, "converged")
    assert gradient(job) < report["settings"]["tolerance"]
    return report


def recovered_sources(job) -> np.ndarray:
    """Each component's source, of which it must be a nearly pure copy."""
    gain = np.abs(job.unmixing(np.float64) @ job.mixing)
    assert np.sort(gain / gain.max(axis=1, keepdims=True))[:, -2].max() < 0.06
    sources = gain.argmax(axis=1)
    assert sorted(sources) == list(range(len(gain)))
    return sources


@MODELS
@pytest.mark.parametrize(("precision", "tolerance"), [("double", 1e-7), ("mixed", 1e-5)])
def test_known_sources_come_back_at_the_default_tolerance(mixture, extended, precision, tolerance):
    job = mixture(extended)
    report = converge(job, precision=precision)
    assert report["settings"]["tolerance"] == tolerance
    sub_gaussian = recovered_sources(job) < 2 * extended
    assert report["signs"] == list(np.where(sub_gaussian, -1, 1))


@MODELS
@pytest.mark.parametrize("tolerance", [1e-2, 1e-6, 1e-11])
def test_it_stops_at_the_first_gradient_under_the_tolerance(mixture, extended, tolerance):
    job = mixture(extended)
    *earlier, last = converge(job, tolerance=tolerance)["history"]["gradient"]
    assert last < tolerance <= min(earlier)
    assert abs(gradient(job) - last) < 1e-13


@MODELS
def test_files_scale_order_and_signs_are_those_of_infomax(make_job, extended):
    """Skewed sources give posact something to go by, and their variances are well apart."""
    random = np.random.default_rng(5)
    sources = random.exponential(size=(4, 20000)) * [[1], [-1], [-1], [1]]
    if extended:
        sources[2] = 5 * random.beta(1.5, 1, 20000)
    job = make_job((np.diag([1, 3, 2, 5]) + random.normal(0, 0.3, (4, 4))) @ sources)
    job.keys.update(extended=extended, ActivationsFile="act", BiasFile="bias")
    job.keys.update(SignFile="signs" if extended else None)
    job.run(**INFOMAX, maxsteps=2000).succeeded()
    expected, expected_files = job.matrices(np.float64)[0], job.files()

    converge(job, **PICARD)
    files = job.files()
    assert_close(job.matrices(np.float64)[0], expected, 1e-3)
    assert_close(read_matrix(job.folder / "act", 4, np.float64), activations(job), 1e-10)
    assert files.keys() == expected_files.keys()
    assert files["out.sph"] == expected_files["out.sph"]
    assert files["bias"] == bytes(4 * 8)
    if extended:
        assert files["signs"] == expected_files["signs"] == np.int32([0, 0, 1, 0]).tobytes()


def test_float32_data_are_answered_in_float32(mixture):
    job = mixture()
    converge(job)
    wide = np.frombuffer(job.result_bytes())
    job.run(doublewrite=None, BiasFile="bias").succeeded()
    assert job.result_bytes() == wide.astype(np.float32).tobytes()
    assert job.files()["bias"] == bytes(6 * 4)


def test_keys_of_infomax_earn_a_note_and_change_no_byte(mixture):
    job = mixture()
    assert "Ignored" not in job.run(BiasFile="bias").succeeded().stdout
    expected = job.result_bytes(), job.files()["bias"]
    run = job.run(BiasFile="bias", **INFOMAX_KEYS).succeeded()
    assert f"Ignored, as Picard does not use them: {', '.join(INFOMAX_KEYS)}\n" in run.stdout
    assert run.warnings == [] and not run.settings.keys() & INFOMAX_KEYS.keys()
    assert (job.result_bytes(), job.files()["bias"]) == expected


def test_tolerance_earns_a_note_from_infomax_and_changes_no_byte(job):
    job.run(maxsteps=3).succeeded()
    expected = job.result_bytes()
    run = job.run(maxsteps=3, tolerance=100).succeeded()
    assert "Ignored, as Infomax does not use them: tolerance\n" in run.stdout
    assert job.result_bytes() == expected


@pytest.mark.parametrize("fixed", [1, 2, 3])
def test_negative_extended_fixes_the_signs_whatever_the_sources(mixture, fixed):
    job = mixture()
    run = job.run(extended=-fixed).succeeded()
    report = report_of(job)
    assert report["converged"] and gradient(job) < report["settings"]["tolerance"]
    assert report["signs"].count(-1) == fixed
    assert ["fixed signs cannot" in warning for warning in run.warnings] == [True] * (fixed == 1)
    counts = re.findall(r"sub-Gaussian (\d+)", run.stdout)
    assert set(counts) == {str(fixed)}


@MODELS
@pytest.mark.parametrize(
    "keys", [{"sphering": "off"}, {"sphering": "none"}, {"pca": 6}], ids=["off", "none", "pca"]
)
def test_every_training_space_has_the_same_optimum(mixture, extended, keys):
    job = mixture(extended)
    converge(job)
    expected = job.unmixing(np.float64)
    converge(job, **keys)
    assert np.array_equal(job.matrices(np.float64)[1], np.eye(6))
    assert_close(job.unmixing(np.float64), expected, 1e-5)


@pytest.mark.parametrize("sphering", ["on", "off", "none"])
@pytest.mark.parametrize("pca", [1, 4])
def test_pca_keeps_the_weights_in_the_principal_subspace(mixture, pca, sphering):
    job = mixture()
    assert converge(job, pca=pca, sphering=sphering)["components"] == pca
    unmixing, discarded = job.unmixing(np.float64), np.linalg.eigh(np.cov(job.data))[1][:, :-pca]
    assert unmixing.shape == (pca, 6)
    assert np.abs(unmixing @ discarded).max() < 1e-12


def test_pca_auto_cures_an_average_reference(make_job):
    data = known_mixture(6, 8000)[0]
    job = make_job(data - data.mean(axis=0))
    job.run(**PICARD).failed(Exit.DATA, "rank 5")
    job.run(**PICARD, pca="auto").succeeded()
    assert job.unmixing(np.float64).shape == (5, 6) and gradient(job) < 1e-7


@pytest.mark.parametrize("pca", [0, 4])
def test_starting_at_the_optimum_takes_no_step(mixture, pca):
    job = mixture()
    converge(job, pca=pca, tolerance=1e-9)
    expected = job.unmixing(np.float64)
    assert converge(job, pca=pca, WeightsInFile="out.wts")["passes"] == 0
    assert_close(job.unmixing(np.float64), expected, 1e-12)


def test_starting_elsewhere_leads_to_the_same_optimum(mixture):
    job = mixture()
    first = converge(job)["history"]["gradient"][0]
    expected = job.unmixing(np.float64)
    write_matrix(job.folder / "start", np.random.default_rng(2).normal(size=(6, 6)))
    assert converge(job, WeightsInFile="start")["history"]["gradient"][0] != first
    assert_close(job.unmixing(np.float64), expected, 1e-5)


@pytest.mark.parametrize("maxsteps", [0, 3])
def test_maxsteps_ends_with_a_warning_and_the_weights_reached(mixture, maxsteps):
    job = mixture()
    history = converge(job, logisticfirst="off")["history"]["gradient"]
    run = job.run(maxsteps=maxsteps, logisticfirst="off", HtmlFile="r.html").succeeded()
    run.warned(f"reached maxsteps {maxsteps}", f"gradient is {gradient(job):.3g},", "is 1e-07")
    assert f"reached maxsteps after {maxsteps} passes" in run.stdout
    report = report_of(job)
    assert (report["converged"], report["stop_reason"]) == (False, "maxsteps")
    assert report["history"]["gradient"] == history[:maxsteps]
    assert "Raise maxsteps" in (job.folder / "r.html").read_text()


@MODELS
@pytest.mark.parametrize(("precision", "reached"), [("double", 1e-12), ("mixed", 1e-5)])
def test_an_unreachable_tolerance_is_a_failed_line_search(mixture, extended, precision, reached):
    job = mixture(extended)
    run = job.run(tolerance=1e-30, precision=precision, HtmlFile="r.html").succeeded()
    report, page = report_of(job), (job.folder / "r.html").read_text()
    assert (report["converged"], report["stop_reason"]) == (False, "line search failed")
    told = f"line search failed after {report['passes']} "
    run.warned(told, "tolerance is 1e-30")
    assert told in run.stdout and told in page and report["warnings"] == run.warnings
    assert "Did not converge" in page and "Raise tolerance" in page
    assert "Raise maxsteps" not in page
    assert gradient(job) < reached


@MODELS
@pytest.mark.parametrize("scale", [1e-3, 1e3])
def test_200_channels_need_no_determinant_that_a_double_cannot_hold(make_job, extended, scale):
    """Steps are relative, so weights that carry the data's scale must take the same ones."""
    job = make_job(known_mixture(200, 3000, sub_gaussian=0)[0] * scale)
    job.keys.update(PICARD, extended=extended, maxsteps=6)
    job.run(sphering="on").succeeded()
    expected = job.unmixing(np.float64)
    job.run(sphering="off").succeeded()
    assert_close(job.unmixing(np.float64), expected, 1e-6)
    assert abs(np.linalg.slogdet(job.matrices(np.float64)[0])[1]) > np.log(np.finfo(float).max)
    report = report_of(job)
    assert (report["passes"], report["stop_reason"]) == (6, "maxsteps")
    assert abs(gradient(job) - report["history"]["gradient"][-1]) < 1e-10
    assert np.isfinite(report["mir"])


@pytest.mark.parametrize(("extended", "most"), [(0, 21.5), (1, 30)], ids=["logistic", "extended"])
def test_the_mean_count_of_iterations_does_not_grow(mixture, extended, most):
    """The limits are about a tenth above the means on the CPU, 19.5 and 27."""
    jobs = (mixture(extended, channels=16, seed=seed) for seed in range(1, 11))
    assert np.mean([converge(job)["passes"] for job in jobs]) <= most


def test_log_and_report_tell_the_same_run(mixture):
    job = mixture()
    log = job.run().succeeded().stdout
    report = report_of(job)
    history, settings = report["history"], report["settings"]
    assert report["engine"] == ("openblas" if DEVICE == "cpu" else "cublas")
    engine = "openblas" if DEVICE == "cpu" else "cuda"  # the report keeps its promised name
    assert f"engine {engine}: converged after {report['passes']} passes" in log
    assert re.findall(r"^pass \d+: step (\S+), gradient (\S+),", log, re.MULTILINE) == [
        (f"{step:.3g}", f"{largest:.4e}")
        for step, largest in zip(history["lrate"], history["gradient"])
    ]
    assert {len(figures) for figures in history.values()} == {report["passes"]}
    assert all(0 < step <= 1 for step in history["lrate"])
    assert report["final_change"] == history["change"][-1] and report["restarts"] == 0
    assert abs(report["final_gradient"] - gradient(job)) < 1e-13
    assert (settings["algorithm"], settings["precision"]) == ("picard", "double")
    assert [settings[key] for key in INFOMAX_KEYS] == [None] * len(INFOMAX_KEYS)


@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_page_plots_the_gradient_and_credits_the_solver(mixture, precision):
    job = mixture()
    report = converge(job, HtmlFile="r.html", precision=precision, tolerance=1e-4)
    page = (job.folder / "r.html").read_text()
    for phrase in (
        "<h2>Converged</h2>",
        "Largest entry of the gradient",
        "with the Picard solver (Ablin",
        f"converged after {report['passes']} passes, when the largest entry of the relative "
        "gradient fell below 0.0001.",
        "<th>tolerance</th>",
    ):
        assert phrase in page
    assert ("mixed precision" in page) == (precision == "mixed")
    assert "learning rate" not in page and "<th>lrate</th>" not in page
    points = re.search(r'<polyline[^>]* points="([^"]*)"', page)[1].split()
    heights = [float(point.split(",")[1]) for point in points]
    assert np.corrcoef(heights, np.log(report["history"]["gradient"]))[0, 1] < -0.9999


@pytest.mark.parametrize("keys", [PICARD, {**INFOMAX, "maxsteps": 30}], ids=["picard", "infomax"])
def test_mixed_precision_gives_the_components_of_double(mixture, keys):
    job = mixture()
    job.run(**keys).succeeded()
    expected = job.unmixing(np.float64)
    assert job.run(**keys, precision="mixed").succeeded().settings["precision"] == "mixed"
    assert_close(job.unmixing(np.float64), expected, 1e-3)


@pytest.mark.skipif(DEVICE == "cpu", reason="needs CUDAICA_TEST_DEVICE=gpu")
@pytest.mark.parametrize("precision", ["double", "mixed"])
def test_maxmemory_streams_on_a_gpu_and_changes_no_byte(mixture, precision):
    job = mixture()
    assert "streamed" not in job.run(precision=precision).succeeded().stdout
    expected = job.result_bytes()
    run = job.run(precision=precision, maxmemory="1K").succeeded()
    assert "streamed" in run.stdout
    assert job.result_bytes() == expected


@pytest.mark.parametrize(
    ("count", "spellings"),
    [
        (0, ["0", "0G"]),
        (10**9, ["1000000000", "1e9", "1e9B"]),
        (308, ["0.3K"]),
        (500 * 2**20, ["500M", "500m", "500MB", "500 MiB", "512000k"]),
        (3 * 2**29, ["1.5G", "1.5 gb", "1.5GiB"]),
        (2**41, ["2T"]),
    ],
)
def test_spellings_of_maxmemory(job, count, spellings):
    for spelling in spellings:
        run = job.run(**PICARD, maxmemory=spelling, maxsteps=0).succeeded()
        assert int(run.settings["maxmemory"]) == report_of(job)["settings"]["maxmemory"] == count


@pytest.mark.parametrize(
    ("key", "values", "phrase"),
    [
        ("maxmemory", ["-1G", "G", "1.5", "1P", "1iB", "1GG", "1,5G", "50%", "1e30T"], "500M"),
        ("tolerance", ["-1e-7", "nan", "inf", "small"], "a number from 0"),
        ("algorithm", ["fastica", "1"], "infomax or picard"),
        ("precision", ["single", "32"], "double or mixed"),
    ],
)
def test_other_values_are_refused(job, key, values, phrase):
    for value in values:
        job.run(**{**PICARD, key: value}).failed(Exit.SCRIPT, key, phrase, f"'{value}'")
