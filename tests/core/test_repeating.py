"""The keys starts, bootstraps and logisticfirst."""

import csv
import json
import re
import signal
import subprocess

import numpy as np
import pytest
from support import Exit, command_line, cudaica, known_mixture

ALGORITHMS = ["infomax", "picard", "amica"]


def reported(job, *options, **keys):
    job.run(*options, ReportFile="r.json", **keys).succeeded()
    return json.loads((job.folder / "r.json").read_text("utf-8"))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_sources_are_stable_and_gaussian_noise_is_not(make_job, algorithm):
    random = np.random.default_rng(1)
    shape = (1, 6000)
    shaped = [random.laplace(size=shape), random.laplace(size=shape), random.uniform(-2, 2, shape)]
    sources = np.vstack([*shaped, random.normal(size=(5, 6000))])
    job = make_job(random.normal(size=(8, 8)) @ sources)
    keys = {"lrate": 0.002, "annealstep": 0.8, "stop": 1e-5, "tolerance": 1e-4}
    stability = np.array(reported(job, algorithm=algorithm, bootstraps=10, **keys)["stability"])
    correlations = np.abs(np.corrcoef(sources[:3], job.unmixing() @ job.data)[:3, 3:])
    found = correlations.argmax(axis=1)
    assert correlations.max(axis=1).min() > 0.95
    assert stability[found].min() > 0.9
    assert np.median(np.delete(stability, found)) < 0.75


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_bootstraps_leave_the_weights_alone_and_follow_the_seed(job, algorithm):
    keys = {"algorithm": algorithm, "maxsteps": 30, "doublewrite": "on"}
    plain = reported(job, **keys)
    weights = job.result_bytes()
    first = reported(job, bootstraps=3, **keys)
    assert job.result_bytes() == weights
    assert (plain["stability"], plain["bootstraps"], plain["starts"]) == (None, None, None)
    assert (first["history"], first["verdict"]) == (plain["history"], plain["verdict"])
    assert reported(job, bootstraps=3, **keys)["stability"] == first["stability"]
    assert reported(job, bootstraps=3, seed=2, **keys)["stability"] != first["stability"]


@pytest.mark.parametrize(
    ("keys", "pieces", "kind"),
    [
        ({}, 20, "blocks"),
        ({"srate": 10}, 50, "blocks"),
        ({"srate": 10, "decimate": 2}, 50, "blocks"),
        ({"frames": 50, "epochs": 40}, 40, "epochs"),
        ({"frames": 50, "epochs": 40, "srate": 50, "exclude": "0-3"}, 37, "epochs"),
        ({"frames": 1, "epochs": 2000}, 20, "blocks"),
        ({"frames": 1000, "epochs": 2}, 20, "blocks"),
        ({"bootstrapblock": 1}, 2000, "blocks"),
    ],
)
def test_what_is_drawn(job, keys, pieces, kind):
    drawn = reported(job, algorithm="picard", bootstraps=2, **keys)["bootstraps"]
    assert drawn == {"fitted": 2, "unconverged": 0, "drawn_from": pieces, "kind": kind}


def test_a_block_too_long_to_draw_is_refused(job):
    job.run(bootstraps=2, bootstrapblock=1500).failed(Exit.SCRIPT, "bootstrapblock 1500")


def test_draws_that_miss_a_channels_only_signal_spoil_nothing(make_job):
    data = known_mixture()[0]
    data[3] = 0
    data[3, :50] = np.tile([9, -9], 25)
    report = reported(make_job(data), algorithm="picard", bootstraps=8, maxsteps=60)
    assert np.isfinite(report["stability"]).all()
    assert any("of 8 bootstraps" in note for note in report["notes"])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_most_likely_start_is_kept(job, algorithm):
    keys = {"algorithm": algorithm, "maxsteps": 3, "lrate": 1e-4}
    report = reported(job, starts=4, **keys)
    likelihoods = report["starts"]["log_likelihoods"]
    assert report["starts"]["best"] == 1 + np.argmax(likelihoods)
    assert report["starts"]["spread"] == np.ptp(likelihoods) > 0
    assert reported(job, starts=2, **keys)["starts"]["log_likelihoods"] == likelihoods[:2]


@pytest.mark.parametrize("extended", [0, 1])
def test_the_likelihood_is_that_of_the_weights_written(job, extended):
    keys = {"algorithm": "picard", "maxsteps": 4, "extended": extended, "doublewrite": "on"}
    report = reported(job, starts=3, **keys)
    unmixing = job.unmixing(np.float64)
    u = unmixing @ (job.data - job.data.mean(axis=1, keepdims=True))
    grid = np.linspace(-40, 40, 8001)

    def density(values, sign):
        if not extended:
            return np.cosh(values / 2) ** -2.0
        return np.exp(-(values**2) / 2) * np.cosh(values) ** -float(sign)

    logs = [
        np.log(density(row, sign) / (density(grid, sign).sum() * 0.01)).mean()
        for row, sign in zip(u, report["signs"], strict=True)
    ]
    expected = (np.linalg.slogdet(unmixing)[1] + sum(logs)) / len(u)
    assert max(report["starts"]["log_likelihoods"]) == pytest.approx(expected, abs=1e-9)


def test_starts_that_find_the_same_optimum_keep_the_usual_one(job):
    job.run(algorithm="picard", logisticfirst="on").succeeded()
    usual = job.result_bytes()
    assert reported(job, algorithm="picard", starts=3)["starts"]["best"] == 1
    assert job.result_bytes() == usual


def test_starts_avoid_picards_trap_on_real32(make_job, real32):
    assert reported(make_job(real32), algorithm="picard", starts=2, tolerance=1e-4)["mir"] > 50.88


def test_only_picard_begins_with_the_logistic_rule(job):
    options = [word for key, value in job.keys.items() for word in (f"--{key}", value)]
    for algorithm, default in [("picard", "on"), ("infomax", "off")]:
        keys = {"algorithm": algorithm, "maxsteps": 5}
        assert job.run(**keys).succeeded().settings["logisticfirst"] == default
        run = cudaica(*options, "--algorithm", algorithm, "--maxsteps", 5, cwd=job.folder)
        assert run.succeeded().settings["logisticfirst"] == default


@pytest.mark.parametrize("keys", [{"extended": 0}, {"extended": -1}, {"WeightsInFile": "start"}])
def test_the_logistic_stage_spares_fixed_signs_and_given_weights(job, keys):
    np.eye(4, dtype=np.float32).tofile(job.folder / "start")
    job.run(algorithm="picard", **keys).succeeded()
    without = job.result_bytes()
    job.run(algorithm="picard", logisticfirst="on", **keys).succeeded()
    assert job.result_bytes() == without


def interrupt(job, after, **keys):
    (job.folder / "job.sc").write_text(job.script(CheckpointFile="state", **keys))
    command = command_line("-f", "job.sc")
    with subprocess.Popen(command, cwd=job.folder, stdout=subprocess.PIPE, text=True) as running:
        assert any(line.startswith(after) for line in running.stdout)
        running.send_signal(signal.SIGTERM)
        running.stdout.read()
    assert running.returncode == Exit.INTERRUPTED


def test_runs_resume_to_the_same_result(job):
    keys = {"starts": 3, "bootstraps": 40, "maxsteps": 60, "stop": 0, "doublewrite": "on"}
    whole = reported(job, **keys)
    weights = job.result_bytes()
    interrupt(job, "run 4:", **keys)
    run = job.run(CheckpointFile="state", ReportFile="r.json", **keys).succeeded()
    done = int(re.search(r"Resuming after run (\d+)", run.stdout)[1])
    assert re.findall(r"^run (\d+):", run.stdout, re.M) == [str(k) for k in range(done + 1, 44)]
    resumed = json.loads((job.folder / "r.json").read_text("utf-8"))
    assert job.result_bytes() == weights
    for field in ("stability", "starts", "history", "warnings"):
        assert resumed[field] == whole[field]


def test_the_page_and_the_summary_show_the_index(job):
    keys = {"algorithm": "picard", "ReportFile": "r.json", "HtmlFile": "r.html"}
    (job.folder / "a.sc").write_text(job.script(bootstraps=3, **keys))
    (job.folder / "b.sc").write_text(job.script(WeightsOutFile="b.wts", SphereFile="b.sph"))
    for status in ("done", "skipped"):
        cudaica("batch", "a.sc", "b.sc", "-o", "study", cwd=job.folder).succeeded()
        (summary,) = (job.folder / "study").glob("*.csv")
        rows = list(csv.DictReader(summary.read_text("utf-8").splitlines()))
        stability = json.loads((job.folder / "r.json").read_text("utf-8"))["stability"]
        assert list(rows[0])[-1] == "stability" and rows[0]["status"] == status
        assert [row["stability"] for row in rows] == [f"{np.median(stability):.3f}", ""]
    page = (job.folder / "r.html").read_text("utf-8")
    assert re.findall(r"stability ([\d.]+) ·", page) == [f"{value:.2f}" for value in stability]
    assert "3 times" in page and "Himberg" in page
