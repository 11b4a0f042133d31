"""Infomax, checked and finished by Picard, and the solver that a job gets."""

import json
import runpy

import numpy as np
import pytest
from support import JUDGE, Exit, cudaica, known_mixture, read_matrix

STOPS_SHORT = {"lrate": 1e-6, "stop": 1e-3}


def reported(job, how="run", **keys):
    files = {"ReportFile": "r.json", "HtmlFile": "r.html", "BiasFile": "b", "SignFile": "k"}
    run = getattr(job, how)(**files, **keys).succeeded()
    run.report = json.loads(job.files()["r.json"])
    run.page = job.files()["r.html"].decode()
    return run


def count_found(job, mixing):
    product = abs(job.unmixing() @ mixing)
    return int(((product / np.linalg.norm(product, axis=1)[:, None]).max(0) > 0.95).sum())


@pytest.fixture
def mixture(make_job):
    data, mixing = known_mixture(8, 6000, sub_gaussian=3)
    job = make_job(data)
    job.mixing = mixing
    return job


@pytest.mark.parametrize("keys", [STOPS_SHORT, {"lrate": 1e-6, "stop": 0, "maxsteps": 100}])
def test_infomax_that_stops_short_is_finished(mixture, keys):
    plain = reported(mixture, finish="off", **keys)
    assert plain.report["finish"] is None and plain.report["verdict"] == "poor"
    assert count_found(mixture, mixture.mixing) < 8 and "Picard" not in plain.page
    run = reported(mixture, **keys)
    finish = run.report["finish"]
    assert count_found(mixture, mixture.mixing) == 8
    assert (run.report["verdict"], run.warnings, finish["kept"]) == ("sound", [], "picard")
    assert finish["gain"] > finish["chance"] == pytest.approx(8**2 / (2 * 6000))
    assert "Picard's result was kept" in run.stdout and "finished with the Picard" in run.page
    assert np.frombuffer(mixture.files()["b"], np.float32).tolist() == [0] * 8
    sub_gaussian = [int(kurtosis < 0) for kurtosis in run.report["kurtosis"]]
    assert np.frombuffer(mixture.files()["k"], np.int32).tolist() == sub_gaussian


def test_infomax_that_has_arrived_keeps_every_byte(job):
    def outputs():
        return job.result_bytes(), job.files()["b"], job.files()["k"]

    reported(job, lrate=1e-3, finish="off")
    plain = outputs()
    run = reported(job, lrate=1e-3)
    finish = run.report["finish"]
    assert outputs() == plain
    assert finish["kept"] == "infomax" and 0 < finish["gain"] < finish["chance"]
    assert "Infomax's result was kept" in run.stdout and "checked with the Picard" in run.page


@pytest.mark.parametrize(
    ("channels", "samples", "lrate", "seed"), [(16, 30_000, 1e-4, 1), (32, 60_000, 3e-4, 2)]
)
def test_a_few_sources_left_mixed_among_many_are_found(
    make_job, tmp_path, channels, samples, lrate, seed
):
    runpy.run_path(str(JUDGE))["make"](str(tmp_path / "syn"), channels, samples, 1)
    job = make_job(read_matrix(tmp_path / "syn.fdt", channels))
    run = reported(job, lrate=lrate, seed=seed, stop=1e-7, precision="mixed")
    finish = run.report["finish"]
    assert finish["chance"] < finish["gain"] < channels**2 / (2 * samples)
    assert finish["kept"] == "picard" and "that it changed" in run.stdout
    assert count_found(job, read_matrix(tmp_path / "syn.mix", channels, np.float64)) == channels


def test_a_gain_that_some_components_of_real_eeg_pay_for_leaves_infomax_s_result(make_job, real32):
    finish = reported(make_job(real32), lrate=3e-4, seed=2, stop=1e-7).report["finish"]
    assert finish["kept"] == "infomax"
    assert finish["chance"] / 2 < finish["gain"] < finish["chance"] == 32**2 / (2 * real32.shape[1])


@pytest.mark.parametrize(
    ("keys", "is_finished"),
    [({"maxsteps": 99}, False), ({"maxsteps": 100}, True), ({"maxsteps": 5, "finish": "on"}, True)],
)
def test_a_partial_run_is_not_finished_unless_it_says_so(job, keys, is_finished):
    assert (reported(job, **STOPS_SHORT, **keys).report["finish"] is not None) == is_finished


@pytest.mark.parametrize("algorithm", ["infomax", "picard"])
def test_a_piped_script_goes_on_under_the_extended_rule_unless_it_names_its_rule(
    mixture, algorithm
):
    keys = {"algorithm": algorithm, "lrate": 1e-3}
    reported(mixture, "pipe", extended=0, **keys).warned("sub-Gaussian", "'extended 1'")
    assert count_found(mixture, mixture.mixing) < 8
    run = reported(mixture, "pipe", **keys).noted("went on under the extended rule")
    assert count_found(mixture, mixture.mixing) == 8 and run.report["verdict"] == "sound"
    assert mixture.files()["k"].split().count(b"-1") == 3 and "extended Infomax" in run.page


def test_peaked_sources_stay_under_the_logistic_rule(make_job):
    job = make_job(known_mixture(6, 4000, sub_gaussian=0)[0])
    job.pipe(extended=0).succeeded()
    logistic = job.result_bytes()
    assert not job.pipe().succeeded().notes and job.result_bytes() == logistic


def test_sub_gaussian_sources_are_named_in_a_partial_run(make_job):
    job = make_job(known_mixture(4, 4000, sub_gaussian=4)[0])
    job.run(extended=0, maxsteps=10).succeeded().warned("sub-Gaussian", "'extended 1'")


def test_hum_among_many_peaked_sources_is_named(make_job):
    random = np.random.default_rng(1)
    sources = random.standard_t(5, (24, 20_000))
    sources[0] = np.sin(1.3 * np.arange(20_000))
    job = make_job(random.normal(size=(24, 24)) @ sources)
    job.run(extended=0, algorithm="picard", tolerance=1e-4).succeeded().warned("sub-Gaussian")


@pytest.mark.parametrize("seed", [1, 3])
def test_a_rate_that_nobody_chose_becomes_auto_after_a_blow_up(make_job, real32, seed):
    run = reported(make_job(real32), seed=seed, stop=1e-4)
    assert (run.report["restarts"], run.report["settings"]["lrate"]) == (1, 5e-4)
    assert run.report["verdict"] == "sound" and run.report["mir"] > 50.8


def test_a_picard_script_has_the_logistic_stage(make_job, real32):
    assert reported(make_job(real32), algorithm="picard", tolerance=1e-4).report["mir"] > 50.87


@pytest.mark.parametrize(
    ("keys", "solver"),
    [
        ({}, "picard"),
        ({"extended": 0, "maxsteps": 9, "tolerance": 1e-3}, "picard"),
        ({"seed": 2, "starts": 2}, "picard"),
        ({"algorithm": "picard", "lrate": 1e-3}, "picard"),
        ({"lrate": "auto"}, "infomax"),
        ({"seed": 1}, "infomax"),
        ({"finish": "off"}, "infomax"),
        ({"BiasFile": "b"}, "infomax"),
        ({"defaults": "matlab"}, "infomax"),
    ],
)
def test_without_a_script_it_is_picard_unless_a_key_needs_infomax(job, keys, solver):
    options = (f"--{key}={value}" for key, value in {**job.keys, **keys}.items())
    assert cudaica(*options, cwd=job.folder).succeeded().settings["algorithm"] == solver


def test_a_script_stays_with_infomax_unless_it_asks_for_auto(job):
    assert job.run().settings["algorithm"] == job.pipe().settings["algorithm"] == "infomax"
    assert job.run(algorithm="auto").settings["algorithm"] == "picard"


@pytest.mark.parametrize("name", ["extnded", "lrtae", "block_size", "pac", "WeightInFile", "Seeds"])
def test_a_misspelled_key_is_an_error(job, name):
    job.run(**{name: 1}).failed(Exit.SCRIPT, f"'{name}'", "did you mean")


@pytest.mark.parametrize("name", ["interrupt", "rndreset", "rejint", "logfile", "ica", "subject"])
def test_another_program_s_key_is_no_misspelling(job, name):
    job.run(**{name: 1}, maxsteps=1).succeeded().warned(f"unknown key '{name}'")
