"""`cudaica doctor`, and the choice of device, on this machine and on simulated cards."""

import itertools
import json

import pytest
from support import DEVICE, Exit, cudaica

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
        assert test["difference_from_cpu"] <= {"double": 1e-9, "mixed": 1e-4}[test["precision"]]
        assert 0 < test["amari_distance"] <= 0.02
    assert all(test["passed"] for test in findings["path_tests"])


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
    tried = {(test["algorithm"], test["precision"]) for test in with_gpu["path_tests"]}
    assert tried == set(itertools.product(("infomax", "picard", "amica"), ("double", "mixed")))


def test_hidden_gpus_are_blamed_on_the_variable(with_gpu, job):
    run = job.run_text(job.script(), device="gpu", env=NO_GPU)
    run.failed(Exit.GPU, "CUDA_VISIBLE_DEVICES is ''")


def test_a_gpu_past_the_last_is_out_of_range(with_gpu, job):
    run = job.run_text(job.script(), device=str(len(with_gpu["gpus"])))
    run.failed(Exit.GPU, "out of range")


def test_without_cublas_it_is_ready_and_names_what_is_lost(simulated_cards):
    run, found = doctor(device="0", env={"SIMULATED_FAULT": "no-cublas fused-only-in-float"})
    run.succeeded()
    ((gpu,), (_, fused)) = found["gpus"], found["self_tests"]
    assert (found["cublas"], found["device"], gpu["precision"]) == (None, "GPU 0", "mixed")
    assert (fused["engine"], fused["precision"], fused["passed"]) == ("fused", "mixed", True)
    lost = {"Picard past 384 components", "AMICA up to 64 components in double precision"}
    assert lost <= set(gpu["needs_cublas"])
    assert {test["precision"] for test in found["path_tests"]} == {"mixed"}
    assert all(0 < test["difference_from_cpu"] <= 1e-4 for test in found["path_tests"])


def test_it_is_not_ready_if_the_usual_job_needs_the_missing_cublas(simulated_cards):
    run = cudaica("doctor", device="1", env={"SIMULATED_FAULT": "no-cublas fused-only-in-float"})
    run.failed(Exit.GPU, "Infomax up to 64 components, in double precision: cannot load cuBLAS")
    assert "  needs cuBLAS for Picard past 384 components\n" in run.stdout


def test_wrong_numbers_on_one_path_are_found(simulated_cards):
    run, found = doctor(device="1", env={"SIMULATED_FAULT": "rounds-wide-data"})
    run.failed(Exit.GPU, "Infomax with 129 to 384 components, in double precision: wrong numbers")
    assert all(test["passed"] for test in found["self_tests"])
    for test in found["path_tests"]:
        is_wrong = test["components"] > 128 and test["precision"] == "double"
        assert test["passed"] == (not is_wrong or test["algorithm"] == "amica")


def test_bench_gives_a_speed_for_each_shape_and_precision(findings):
    run, found = doctor("--bench", device=DEVICE)
    run.succeeded()
    assert findings["speeds"] == [] and len(found["speeds"]) == 6
    for row in found["speeds"]:
        assert (row["device"], row["problem"]) == (found["device"], None)
        assert row["infomax_block_microseconds"] > 0 and row["picard_iteration_milliseconds"] > 0
    cudaica("--bench").failed(Exit.SCRIPT, "goes with 'cudaica doctor'")
