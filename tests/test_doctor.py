"""`cudaica doctor`, and the choice of device, on whatever this machine has."""

import json

import pytest
from support import Exit, cudaica

NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def doctor(*options, device=None, env=None):
    run = cudaica("doctor", "--json", *options, device=device, env=env)
    return run, json.loads(run.stdout)


@pytest.fixture(scope="module")
def findings():
    run, found = doctor()
    run.succeeded()
    return found


@pytest.fixture
def with_gpu(findings):
    return findings if findings["gpus"] else pytest.skip(findings["driver_problem"])


def test_every_self_test_passes_within_its_limits(findings):
    assert findings["ok"] is True and findings["problem"] is None
    assert findings["self_tests"][0]["device"] == "CPU"
    for test in findings["self_tests"]:
        assert test["passed"] is True
        assert test["difference_from_cpu"] <= 1e-9
        assert 0 < test["amari_distance"] <= 0.02


def test_it_names_the_build_as_version_does(findings):
    version = cudaica("--version").succeeded().stdout
    assert version.startswith(f"cudaica {findings['version']}\n")
    assert (findings["architectures"] or "built without CUDA") in version
    assert (findings["runtime"] is None) == (findings["architectures"] == "")


def test_the_text_ends_with_the_verdict():
    run = cudaica("doctor", device="cpu").succeeded()
    assert "Self-test on CPU, engine openblas: passed" in run.stdout
    assert run.stdout.endswith("Verdict: ready; jobs will run on CPU\n")


def test_without_a_gpu_the_cpu_will_do_unless_a_gpu_is_demanded():
    run, found = doctor(env=NO_GPU)
    run.succeeded()
    assert (found["device"], found["gpus"]) == ("CPU", [])
    run, demanded = doctor(device="gpu", env=NO_GPU)
    run.failed(Exit.GPU, found["driver_problem"])
    assert (demanded["ok"], demanded["device"]) == (False, None)


def test_without_a_gpu_a_job_takes_the_cpu_and_says_why(job):
    run = job.run_text(job.script(maxsteps=3), device=None, env=NO_GPU).succeeded()
    run.noted("running on the CPU, because")
    assert "Done on CPU" in run.stdout


@pytest.mark.parametrize("demand", [("-d", "gpu"), ("-d", "0"), ("--engine", "graph")])
def test_a_job_that_demands_a_gpu_never_falls_back(job, demand):
    before = job.files()
    job.run_text(job.script(), *demand, device=None, env=NO_GPU).failed(Exit.GPU)
    assert job.files() == before


def test_a_gpu_is_described_and_tested(with_gpu):
    assert with_gpu["device"].startswith("GPU")
    assert with_gpu["cublas"] and with_gpu["driver"]
    assert 0 < with_gpu["gpus"][0]["free_bytes"] <= with_gpu["gpus"][0]["total_bytes"]
    assert "graph" in [test["engine"] for test in with_gpu["self_tests"]]


def test_hidden_gpus_are_blamed_on_the_variable(with_gpu, job):
    run = job.run_text(job.script(), device="gpu", env=NO_GPU)
    run.failed(Exit.GPU, "CUDA_VISIBLE_DEVICES is ''")


def test_a_gpu_past_the_last_is_out_of_range(with_gpu, job):
    run = job.run_text(job.script(), device=str(len(with_gpu["gpus"])))
    run.failed(Exit.GPU, "out of range")
