"""Every flavour of OpenBLAS gives the same bytes, though its serial one is not thread-safe.

CUDAICA_TEST_OPENBLAS lists folders that hold a libopenblas.so.0, as PATH would. They must be of
the same version as the one installed.
"""

import os
from pathlib import Path

import pytest
from support import Job, cudaica, known_mixture

FLAVOURS = [Path(path) for path in os.environ.get("CUDAICA_TEST_OPENBLAS", "").split(":") if path]
pytestmark = pytest.mark.skipif(not FLAVOURS, reason="CUDAICA_TEST_OPENBLAS names no folders")

JOBS = {
    "infomax": {"extended": 20, "lrate": 1e-4},
    "mixed": {"extended": 20, "lrate": 1e-4, "precision": "mixed"},
    "picard": {"algorithm": "picard"},
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """A folder of scripts, and their results on the installed flavour."""
    job = Job(tmp_path_factory.mktemp("study"), known_mixture(channels=128, samples=20_000)[0])
    for name, keys in JOBS.items():
        files = {"WeightsOutFile": f"{name}.wts", "SphereFile": f"{name}.sph"}
        script = job.script(maxsteps=2, doublewrite="on", **files, **keys)
        (job.folder / f"{name}.sc").write_text(script)
        cudaica("-f", f"{name}.sc", cwd=job.folder, device="cpu").succeeded()
    return job.folder, take_results(job.folder)


def take_results(folder):
    results = {}
    for path in *folder.glob("*.wts"), *folder.glob("*.sph"):
        results[path.name] = path.read_bytes()
        path.unlink()
    assert len(results) == 2 * len(JOBS)
    return results


@pytest.fixture(params=FLAVOURS, ids=lambda folder: folder.name)
def on_flavour(request):
    assert (request.param / "libopenblas.so.0").exists()
    return {"device": "cpu", "env": {"LD_LIBRARY_PATH": str(request.param), "OMP_NUM_THREADS": "4"}}


def test_single_jobs(study, on_flavour):
    folder, expected = study
    for name in JOBS:
        cudaica("-f", f"{name}.sc", cwd=folder, **on_flavour).succeeded()
    assert take_results(folder) == expected


def test_jobs_of_a_batch(study, on_flavour):
    folder, expected = study
    scripts = [f"{name}.sc" for name in JOBS]
    cudaica("batch", "--force", *scripts, cwd=folder, **on_flavour).succeeded()
    assert take_results(folder) == expected
