"""What surrounds training: sphering, PCA, orientation, order and the optional outputs.

With the whole recording as one block the order of samples drops out, so that numpy can give every
output from the definitions in doc/dev/algorithm.md.
"""

import numpy as np
import pytest
from support import Exit, assert_close, centred, cudaica, known_mixture, read_matrix, write_matrix

PASSES = 2
ONE_BLOCK = {"blocksize": 2000, "maxsteps": PASSES, "lrate": 2e-5, "doublewrite": "on"}
UNTRAINED = {"maxsteps": 0, "posact": "off", "doublewrite": "on"}


@pytest.fixture
def skewed(make_job):
    """Six channels whose components lean either way, and that training has to reorder."""
    random = np.random.default_rng(3)
    sources = random.exponential(size=(6, 2000)) * [[1], [-1], [1], [-1], [-1], [1]]
    return make_job((np.diag([1, 2, 0.7, 1.6, 1.3, 1]) + random.normal(0, 0.1, (6, 6))) @ sources)


def sphere_of(data):
    values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(data)))
    return 2 * vectors / np.sqrt(values) @ vectors.T


def principal_rows(data, count):
    rows = np.linalg.eigh(np.cov(data))[1].T[::-1][:count]
    return rows * np.sign(rows[np.arange(count), np.abs(rows).argmax(axis=1)])[:, None]


def train(data, weights, signs, extended, learns_bias, momentum):
    count, samples = data.shape
    bias, velocity, rate = np.zeros(count), 0, ONE_BLOCK["lrate"]
    for _ in range(PASSES):
        u = weights @ data + bias[:, None]
        y = np.tanh(u if extended else u / 2)
        score = signs[:, None] * y + u if extended else y
        velocity = rate * (samples * np.eye(count) - score @ u.T) @ weights + momentum * velocity
        weights = weights + velocity
        bias = bias - learns_bias * rate * (2 if extended else 1) * y.sum(axis=1)
    return weights, bias


def expected_outputs(
    data, sphering="on", pca=0, posact="on", extended=-2, bias="on", momentum=0, start=None
):
    x, identity = centred(data), np.eye(len(data))
    reduce = principal_rows(x, pca) if pca else identity
    root, count = sphere_of(reduce @ x), len(reduce)
    project = root @ reduce if sphering == "on" else reduce
    if start is None:
        start = root if sphering == "off" else np.eye(count)
    signs = np.where(np.arange(count) < -extended, -1, 1)
    trained, biases = train(project @ x, start, signs, extended, bias == "on", momentum)
    for row, y in enumerate(trained @ project @ x):
        if posact == "on" and np.mean(y[y < 0] ** 2) > np.mean(y[y >= 0] ** 2):
            trained[row] *= -1
    weights, sphere = (trained @ project, identity) if pca else (trained, project)
    activations = weights @ sphere @ x
    maps = np.linalg.pinv(weights @ sphere)
    order = np.argsort(-(maps**2).sum(axis=0) * (activations**2).sum(axis=1))
    return weights[order], sphere, activations[order], biases[order], signs[order]


def check_outputs(job, start=None, **keys):
    files = {"ActivationsFile": "act", "BiasFile": "bias", "SignFile": "signs"}
    job.run(**{**ONE_BLOCK, "extended": -2, **files, **keys}).succeeded()
    keys.pop("WeightsInFile", None)
    weights, sphere, activations, bias, signs = expected_outputs(job.data, start=start, **keys)
    assert_close(job.matrices(np.float64)[0], weights, 1e-10)
    assert_close(job.matrices(np.float64)[1], sphere, 1e-10)
    assert_close(read_matrix(job.folder / "act", len(bias), np.float64), activations, 1e-10)
    assert_close(np.fromfile(job.folder / "bias"), bias, 1e-10)
    if keys.get("extended") != 0:
        assert list(np.fromfile(job.folder / "signs", np.int32)) == list(signs < 0)


@pytest.mark.parametrize("pca", [0, 1, 4, 6])
@pytest.mark.parametrize("sphering", ["on", "off", "none"])
def test_every_output_follows_the_definitions(skewed, sphering, pca):
    check_outputs(skewed, sphering=sphering, pca=pca)


@pytest.mark.parametrize(
    "keys",
    [{"posact": "off"}, {"bias": "off"}, {"momentum": 0.5}, {"extended": 0}, {"extended": -9}],
    ids=str,
)
def test_each_switch_has_its_defined_effect(skewed, keys):
    check_outputs(skewed, **keys)


def test_the_fixture_needs_flipping_and_reordering(skewed):
    oriented, *_, signs = expected_outputs(skewed.data)
    flipped = (oriented * expected_outputs(skewed.data, posact="off")[0]).sum(axis=1) < 0
    assert 0 < flipped.sum() < 6
    assert list(signs) != sorted(signs)


def test_the_sphere_ignores_offsets(job, make_job):
    shifted = make_job(job.data + np.array([[1e4], [-3e3], [0], [500]]), np.float64)
    shifted.run(**UNTRAINED).succeeded().warned("untrained")
    assert_close(shifted.matrices(np.float64)[1], sphere_of(job.data), 1e-10)


def test_pca_auto_changes_nothing_at_full_rank(job):
    job.run(pca=0, maxsteps=3).succeeded()
    expected = job.result_bytes()
    assert len(job.run(pca="auto", maxsteps=3).succeeded().warnings) == 1
    assert job.result_bytes() == expected


@pytest.mark.parametrize("pca", [0, 3])
def test_sensors_of_unlike_scale_are_standardised_first(make_job, pca):
    job = make_job(known_mixture()[0] * [[1], [1e-13], [1], [1e-11]])
    job.run(pca=pca, **UNTRAINED).succeeded()
    deviations = job.data.std(axis=1, ddof=1)
    x = job.data / deviations[:, None]
    reduce = principal_rows(x, pca) if pca else np.eye(4)
    expected, actual = sphere_of(reduce @ x) @ reduce, job.unmixing(np.float64) * deviations
    assert_close(actual[np.argsort(actual[:, 0])], expected[np.argsort(expected[:, 0])], 1e-10)


def test_long_activations_are_whole_and_in_order(make_job):
    job = make_job(known_mixture(channels=5, samples=120_001)[0])
    job.run(maxsteps=1, extended=0, ActivationsFile="act").succeeded()
    assert_close(read_matrix(job.folder / "act", 5), job.unmixing() @ centred(job.data), 1e-5)


def test_sign_files_mark_the_sub_gaussian_components_in_each_dialect(make_job):
    data, mixing = known_mixture(channels=5, samples=4000, sub_gaussian=2)
    job, keys = make_job(data), {"SignFile": "signs", "extended": 1, "lrate": 1e-3, "maxsteps": 40}

    def sub_gaussian():
        sources = np.abs(job.unmixing() @ mixing).argmax(axis=1)
        assert sorted(sources) == [0, 1, 2, 3, 4]
        return sources < 2

    def as_text():
        return "".join("-1\n" if flag else "1\n" for flag in sub_gaussian()).encode()

    job.run(**keys).succeeded()
    assert job.files()["signs"] == sub_gaussian().astype(np.int32).tobytes()
    job.pipe(**keys).succeeded()
    assert job.files()["signs"] == as_text()
    (job.folder / "signs").unlink()
    options = (f"--{key}={value}" for key, value in {**job.keys, **keys}.items())
    cudaica(*options, cwd=job.folder).succeeded()
    assert job.files()["signs"] == as_text()


def test_the_logistic_rule_writes_no_signs_and_says_so(job):
    job.pipe(SignFile="signs", maxsteps=1).succeeded().warned("SignFile", "extended 0")
    assert "signs" not in job.files()


def some_weights(count):
    near_identity = np.eye(count) + np.random.default_rng(4).normal(0, 0.1, (count, count))
    return near_identity.astype(np.float32).astype(np.float64)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("sphering", "pca"), [("on", 0), ("off", 0), ("on", 3), ("on", 6)])
def test_square_starting_weights_are_in_the_training_space(skewed, sphering, pca, dtype):
    start = some_weights(pca or 6)
    write_matrix(skewed.folder / "start", start, dtype)
    check_outputs(skewed, start, WeightsInFile="start", sphering=sphering, pca=pca)


def test_starting_weights_of_zeros_mean_the_identity(skewed):
    write_matrix(skewed.folder / "start", np.zeros((6, 6)))
    check_outputs(skewed, np.eye(6), WeightsInFile="start")


@pytest.mark.parametrize("doublewrite", ["off", "on"])
@pytest.mark.parametrize("pca", [0, 3, 4])
def test_written_weights_can_be_read_back_from_the_file_they_replace(skewed, pca, doublewrite):
    """With pca 3, 3 x 6 values of float32 are as long as 3 x 3 of float64."""
    keys, dtype = {"pca": pca, "doublewrite": doublewrite}, "f8" if doublewrite == "on" else "f4"
    skewed.run(maxsteps=5, **keys).succeeded()
    trained = skewed.unmixing(dtype)
    skewed.run(maxsteps=0, WeightsInFile="out.wts", **keys).succeeded()
    assert_close(skewed.unmixing(dtype), trained, 1e-6)


@pytest.mark.parametrize(
    ("matrix", "phrases"),
    [
        (np.eye(3), ["has 36 bytes", "4 x 4", "64", "128"]),
        (np.ones((4, 4)), ["singular"]),
        (np.where(np.arange(16).reshape(4, 4) == 6, np.nan, 1), ["not finite", "row 2, column 3"]),
        (np.zeros((0, 0)), ["empty"]),
    ],
    ids=["size", "singular", "NaN", "empty"],
)
def test_unusable_starting_weights_are_refused(job, matrix, phrases):
    write_matrix(job.folder / "start", matrix)
    job.run(WeightsInFile="start").failed(Exit.DATA, "WeightsInFile start", *phrases)


def test_missing_starting_weights_are_refused(job):
    job.run(WeightsInFile="absent").failed(Exit.DATA, "WeightsInFile absent", "No such file")
