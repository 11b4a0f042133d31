"""The checks on training and its result, and the verdict in the log, the report and the page."""

import json
import re

import numpy as np
import pytest
from support import cudaica, known_mixture, shared_file

CLASSES = {"sound": "good", "doubtful": "doubtful", "poor": "bad"}


def judged(job, verdict, **keys):
    """Without a report the log says the same, and the page and the JSON agree with it."""
    run = job.run(ReportFile="r.json", HtmlFile="r.html", verbose="off", **keys).succeeded()
    run.report = json.loads((job.folder / "r.json").read_text())
    assert run.stdout.endswith(f"(verdict: {verdict})\n"), run.stderr
    assert run.report["verdict"] == verdict
    assert f'class="verdict {CLASSES[verdict]}"' in (job.folder / "r.html").read_text()
    assert run.report["notes"] == run.notes
    assert sorted(run.report["warnings"]) == sorted(run.warnings + run.notes)
    return run


def mixed(sources):
    return np.random.default_rng(0).normal(size=(len(sources),) * 2) @ sources


def test_a_job_without_reports_gets_the_warnings_and_the_verdict(job):
    run = job.run(stop=1e3, lrate=1e-6, finish="off").succeeded().warned("far from", "finish on")
    assert "(verdict: poor)" in run.stdout


def test_notes_leave_a_result_sound(make_job):
    data = known_mixture(6, 4000)[0]
    job = make_job(data - data.mean(0))
    judged(job, "sound", pca="auto", algorithm="picard").noted("average reference")
    script = job.script(pca="auto", algorithm="picard")
    run = job.run_text(script, device=None, env={"CUDA_VISIBLE_DEVICES": ""}).succeeded()
    assert "(verdict: sound)" in run.noted("running on the CPU").stdout


def test_unsphered_data_that_stop_at_once(make_job, real32):
    job = make_job(1000 * real32)
    run = judged(job, "poor", sphering="off", finish="off")
    assert run.warned("far from an optimum", "'finish on'").report["converged"]
    assert judged(job, "sound", sphering="off").report["mir"] > 50.7


@pytest.mark.parametrize(
    ("keys", "cure"),
    [
        ({"lrate": 1e-5, "stop": 0.01, "finish": "off"}, "finish on"),
        ({"lrate": 1e-5, "stop": 0.01, "extended": 0, "finish": "off"}, "finish on"),
        ({"algorithm": "picard", "tolerance": 0.5, "extended": 0}, "lower tolerance"),
    ],
)
def test_a_loose_stop_is_poor_and_its_cure_is_sound(make_job, keys, cure):
    job = make_job(known_mixture(6, 30_000, sub_gaussian=0)[0])
    poor = judged(job, "poor", **keys).warned("far from an optimum", cure)
    sound = judged(job, "sound", **{**keys, "finish": "on", "tolerance": 1e-6})
    promised = float(re.search(r"would remove (\S+) bits", poor.stderr)[1])
    assert sound.report["mir"] - poor.report["mir"] > promised > 0


@pytest.mark.parametrize(
    "keys", [{"lrate": 1e-6, "stop": 1e-3}, {"lrate": 5e-4, "annealstep": 0.3}]
)
def test_a_rate_too_small_to_move_the_weights_is_not_convergence(make_job, real32, keys):
    run = judged(make_job(real32), "poor", finish="off", **keys).warned("far from an optimum")
    assert run.report["converged"] and run.report["mir"] < 50.3


def test_rate_that_restarts_is_named_with_one_that_does_not(make_job, real32):
    job = make_job(real32)
    run = (
        job.run(maxsteps=20, lrate=0.00433)
        .succeeded()
        .warned("lrate 0.00433 was too high", "restarted")
    )
    (advised,) = re.findall(r"use 'lrate (\S+)'", run.stderr)
    assert "restart" not in job.run(maxsteps=20, lrate=advised, verbose="off").succeeded().stderr


def test_tutorial_set_is_sound_at_the_defaults(tmp_path):
    data = shared_file("data/eeglab/eeglab_data.fdt")
    shape = ["--datafile", data, "--chans", 32, "--frames", 30504]
    outputs = ["--weightsoutfile", "w", "--spherefile", "s", "--reportfile", "r.json"]
    assert cudaica(*shape, *outputs, cwd=tmp_path).succeeded().warnings == []
    report = json.loads((tmp_path / "r.json").read_text())
    assert report["verdict"] == "sound"
    assert report["passes"] < 512 and report["mir"] > 50.78


@pytest.mark.parametrize(
    ("channels", "samples", "rate"),
    [(4, 2000, 1e-3), (32, 30_504, 5e-4), (64, 30_000, 3e-4), (4, 159_360, 1e-4)],
)
def test_lrate_auto_suits_the_shape(make_job, channels, samples, rate):
    job = make_job(known_mixture(channels, samples)[0])
    assert float(job.run(lrate="auto", maxsteps=0).succeeded().settings["lrate"]) == rate


def waves():
    t = np.linspace(0, 8, 1000)
    return mixed(np.array([np.sin(2 * np.pi * t), np.sign(np.sin(3 * np.pi * t + 0.3))]))


def hum_among_weak_sources():
    """The logistic rule spreads this hum so thinly that no component is sub-Gaussian."""
    sources = np.random.default_rng(1).standard_t(12, (8, 20_000))
    sources[0] = np.sin(1.3 * np.arange(20_000))
    return mixed(sources)


@pytest.mark.parametrize("data", [waves, hum_among_weak_sources])
@pytest.mark.parametrize("keys", [{"lrate": "auto"}, {"algorithm": "picard"}])
def test_sub_gaussian_sources_need_the_extended_rule(make_job, data, keys):
    job = make_job(data())
    judged(job, "doubtful", extended=0, **keys).warned("sub-Gaussian", "'extended 1'")
    judged(job, "sound", extended=1, **keys)


@pytest.mark.parametrize("samples", [700, 20_000])
def test_gaussian_sources_are_not_taken_for_sub_gaussian(make_job, samples):
    random = np.random.default_rng(2)
    sources = np.vstack([random.laplace(size=(2, samples)), random.normal(size=(6, samples))])
    judged(make_job(mixed(sources)), "sound", extended=0, algorithm="picard")


def test_tutorial_recording_is_sound_under_the_logistic_rule(make_job, real32):
    judged(make_job(real32), "sound", extended=0, algorithm="picard", tolerance=1e-4)


def test_gaussian_sources_do_not_inflate_the_final_gradient(make_job):
    random = np.random.default_rng(0)
    sources = np.vstack([random.laplace(size=(4, 20_000)), random.normal(size=(4, 20_000))])
    job = make_job(mixed(sources))
    run = judged(job, "sound", lrate="auto", maxsteps=2000)
    assert run.report["final_gradient"] < 0.02
