"""algorithm amica, judged in numpy from the written parameters and every sample."""

import numpy as np
import pytest
from support import Exit, assert_close, centred, known_mixture
from support.amica import AMICA, Model, amari, assert_likelihood_is_true, report_of

CHANNELS, SAMPLES = 5, 8000
TIME = np.arange(SAMPLES)


def laplacian(samples=SAMPLES):
    return np.random.default_rng(1).laplace(size=(CHANNELS, samples))


@pytest.fixture
def mixed_from(make_job):
    """Makes a job that remembers its `mixing`. `spoil` changes the channels in place."""

    def make(sources, spoil=lambda data: None):
        left, right = np.linalg.qr(np.random.default_rng(2).normal(size=(2, CHANNELS, CHANNELS)))[0]
        mixing = left * np.geomspace(20, 4, CHANNELS) @ right
        data = mixing @ (sources / sources.std(axis=1, keepdims=True))
        spoil(data)
        job = make_job(data)
        job.mixing = mixing
        job.keys.update(AMICA)
        return job

    return make


def distance(job) -> float:
    return amari(job.unmixing(np.float64) @ job.mixing)


def skewed():
    sources = laplacian()
    sources[0] = np.random.default_rng(3).exponential(size=SAMPLES)
    sources[1] = -(np.random.default_rng(4).normal(size=SAMPLES) ** 2)
    return sources


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"precision": "mixed"},
        {"pca": 3},
        {"mixtures": 1},
        {"mixtures": 8, "posact": "off"},
        {"sphering": "off"},
        {"sphering": "none"},
        {"maxsteps": 0},
        {"maxsteps": 5},
        {"numrej": 2},
    ],
    ids=str,
)
def test_the_likelihood_is_that_of_the_written_model(mixed_from, keys):
    job = mixed_from(skewed())
    job.run(**keys).succeeded()
    assert_likelihood_is_true(job, 1e-6 if "precision" in keys else 1e-9)
    assert Model(job).alpha.shape[:2] == (keys.get("pca", CHANNELS), keys.get("mixtures", 3))
    assert report_of(job)["converged"] == ("maxsteps" not in keys)
    if not keys.keys() & {"pca", "maxsteps"}:
        assert distance(job) < 0.015


def test_the_report_uses_this_models_score(mixed_from):
    job = mixed_from(np.random.default_rng(1).logistic(size=(CHANNELS, SAMPLES)))
    job.run(maxsteps=2).succeeded().warned("reached maxsteps 2", "raise maxsteps")
    report = report_of(job)
    assert report["final_gradient"] == pytest.approx(Model(job).gradient(job.data), rel=0.1)
    assert (report["verdict"], report["stop_reason"]) == ("poor", "maxsteps")


def test_the_history_rises_to_the_likelihood(mixed_from):
    job = mixed_from(laplacian())
    run = job.run().succeeded()
    report = report_of(job)
    likelihoods, gains = report["log_likelihood_history"], report["gain_history"]
    assert set(map(len, [likelihoods, gains, *report["history"].values()])) == {report["passes"]}
    assert likelihoods[0] < likelihoods[-1] == pytest.approx(report["log_likelihood"], abs=1e-3)
    assert gains[-1] < report["settings"]["tolerance"] == 1e-5
    assert list(Model(job).read("LL")) == likelihoods
    assert f"Log-likelihood {report['log_likelihood']:.6f}" in run.stdout


def test_histograms_follow_their_components_order_and_sign(mixed_from):
    job = mixed_from(skewed())
    job.run(posact="on").succeeded()
    model = Model(job)
    for k, u in enumerate(model.activations(job.data)):
        density = report_of(job)["densities"][k]
        assert density["mu"] == list(model.mu[k, :, 0])
        counts, edges = np.histogram(u, len(density["histogram"]), density["range"])
        shares = np.array(density["histogram"]) * np.diff(edges)
        assert np.abs(np.cumsum(shares) - np.cumsum(counts) / SAMPLES).max() < 0.02
        assert u.std() == pytest.approx(1)


def test_every_sinusoid_gets_its_best_density(mixed_from):
    """With three terms that has a loss of 1.080. Another optimum, with one edge, has 1.233."""
    sources = laplacian()
    sources[:3] = np.sin(np.array([[0.31], [1.13], [2.47]]) * TIME)
    job = mixed_from(sources)
    job.run().succeeded()
    model, signs = Model(job), np.array(report_of(job)["signs"])
    losses = -model.log_densities(model.activations(job.data)).mean(axis=1)
    assert_close(losses[signs < 0], np.full(3, 1.08), 0.005)
    assert distance(job) < 0.01


def with_rows(**rows):
    sources = laplacian()
    for row, values in enumerate(rows.values()):
        sources[row] = values
    return sources


def flatten(data):
    data[:, :2400] = 0


def quantise(data):
    data[:] = np.round(data / 4) * 4


def saturate(data):
    data[:, :2400] = 200


def spike(data):
    data[2, 100] += 1e5


HARD_CASES = {  # the sources, what spoils the channels, and the Amari distance if there is a truth
    "spiky sources": (with_rows(one=laplacian()[0] + 1e5 * (TIME == 77)), None, 0.015),
    "heavy tails": (np.random.default_rng(1).standard_cauchy((CHANNELS, SAMPLES)), None, 0.005),
    "few levels": (
        with_rows(square=np.sign(laplacian()[0]), hum=np.sin(TIME * np.pi / 2.5)),
        None,
        0.01,
    ),
    "a constant stretch": (laplacian(), flatten, 0.025),
    "quantised": (laplacian(), quantise, 0.025),
    "saturated": (laplacian(), saturate, None),
    "a spike": (laplacian(), spike, None),
    "Gaussian": (np.random.default_rng(1).normal(size=(CHANNELS, SAMPLES)), None, None),
    "few samples": (laplacian(60), None, None),
    "barely enough samples": (laplacian(CHANNELS + 2), None, None),
}


@pytest.mark.parametrize("numrej", [0, 3])
@pytest.mark.parametrize("case", HARD_CASES)
def test_it_survives(mixed_from, case, numrej):
    sources, spoil, most_distance = HARD_CASES[case]
    job = mixed_from(sources, *filter(None, [spoil]))
    run = job.run(numrej=numrej).succeeded()
    assert_likelihood_is_true(job, 1e-8)
    report = report_of(job)
    assert None not in [report["final_gradient"], *report["log_likelihood_history"]]
    if not report["converged"]:
        run.warned(report["stop_reason"])
    if most_distance and not numrej:
        assert distance(job) < most_distance


def test_it_says_when_it_stalls(mixed_from):
    job = mixed_from(laplacian())
    job.run(tolerance=1e-25).succeeded().warned("the line search failed", "raise tolerance")
    report = report_of(job)
    assert (report["converged"], report["stop_reason"]) == (False, "line search failed")
    assert distance(job) < 0.015


def test_rejection_saves_a_recording_with_a_burst(mixed_from):
    def add_burst(data):
        data[:, 3000:3080] += np.random.default_rng(5).normal(scale=1000, size=(CHANNELS, 80))

    job = mixed_from(laplacian(), add_burst)
    job.run(numrej=3).succeeded()
    kept = assert_likelihood_is_true(job)
    assert not kept[3000:3080].any() and kept.mean() > 0.95
    assert distance(job) < 0.02
    activations = job.unmixing(np.float64) @ centred(job.data)
    assert_close((activations[:, kept] ** 2).mean(axis=1), np.ones(CHANNELS), 1e-9)


def test_more_rounds_and_a_lower_threshold_reject_more(mixed_from):
    job, counts = mixed_from(laplacian()), []
    for rounds, threshold in (0, 3), (1, 100), (1, 3), (3, 3), (3, 2):
        job.run(numrej=rounds, rejsig=threshold).succeeded()
        counts.append(report_of(job)["unlikely_samples"])
    assert 0 == counts[0] == counts[1] < counts[2] < counts[3] < counts[4]


def test_rejecting_much_earns_a_warning(job):
    job.run(**AMICA, numrej=3, rejsig=1).succeeded().warned("rejected as unlikely", "raise rejsig")


def test_rejection_never_takes_the_rank_away(make_job):
    data = centred(known_mixture(CHANNELS, SAMPLES)[0])
    data[2] = 1000.0 * (TIME == 50) - 1000.0 * (TIME == 60)
    job = make_job(data)
    job.run(**AMICA, numrej=3).succeeded().warned("rejection was skipped", "remove that channel")
    assert report_of(job)["unlikely_samples"] == 0
    assert_likelihood_is_true(job)


def test_reruns_and_streaming_give_the_same_bytes(mixed_from):
    job, results = mixed_from(skewed()), set()
    for keys in {}, {"seed": 7, "extended": 0}, {"maxmemory": 1}:
        job.run(numrej=1, **keys).succeeded()
        results.add(job.result_bytes() + Model(job).read("LLt").tobytes())
    assert len(results) == 1


def test_signs_are_written_whatever_extended_is(job):
    assert not job.pipe(algorithm="amica", SignFile="signs").succeeded().warnings
    assert sorted((job.folder / "signs").read_text().split()) == ["-1", "1", "1", "1"]


@pytest.mark.parametrize("key, value", [("mixtures", 0), ("mixtures", 9), ("rejsig", 0.5)])
def test_values_out_of_range_are_refused(job, key, value):
    job.run(**AMICA, **{key: value}).failed(Exit.SCRIPT, key)
