"""A script keeps its results, to within rounding, given the steps of NEWS.md."""

import numpy as np
import pytest
from releases import is_release, on_both, read_json
from support import assert_close, cudaica, known_mixture, write_matrix

MATRICES = {
    "WeightsOutFile": "out.wts",
    "SphereFile": "out.sph",
    "ActivationsFile": "out.act",
    "BiasFile": "out.bias",
}
CASES = {
    "the default rate, which blows up": {"lrate": 0.015 / np.log(6)},
    "logistic": {"extended": 0, "lrate": 1e-3},
    "extended": {"extended": 3, "lrate": 1e-3, "momentum": 0.3, "seed": 7, "blocksize": 31},
    "fixed signs": {"extended": -1, "lrate": 1e-3, "bias": "off", "posact": "off"},
    "restarts": {"extended": 1, "lrate": 0.1, "blocksize": 400},
    "pca": {"pca": 4, "lrate": 1e-3},
    "unsphered": {"sphering": "off", "lrate": 1e-5, "maxsteps": 20},
    "some channels": {"channels": "1-3,5", "lrate": 1e-3},
    "starting weights": {"WeightsInFile": "start.wts", "lrate": 1e-3},
    "mixed": {"precision": "mixed", "extended": 1, "lrate": 1e-3},
    "picard": {"algorithm": "picard"},
    "picard, pca": {"algorithm": "picard", "extended": 1, "pca": 4},
    "picard, mixed": {"algorithm": "picard", "extended": 1, "precision": "mixed"},
}


def upgrade_steps(how):
    return {"finish": "off", "logisticfirst": "off", **({"extended": 0} if how == "pipe" else {})}


def outputs_of(job, how, keys):
    """The bytes of each output, and the report. Removes them."""
    keys = keys if is_release() else {**upgrade_steps(how), **keys}
    getattr(job, how)(**MATRICES, SignFile="out.signs", ReportFile="out.json", **keys).succeeded()
    report = read_json(job.folder / "out.json")
    (job.folder / "out.json").unlink()
    files = {path.name: path.read_bytes() for path in job.folder.glob("out.*")}
    for name in files:
        (job.folder / name).unlink()
    return files, report


def assert_same_results(job, how, keys, dtype):
    (then, old_report), (now, report) = on_both(lambda: outputs_of(job, how, keys))
    assert {name: len(now[name]) for name in then} == {name: len(then[name]) for name in then}
    assert now.get("out.signs") == then.get("out.signs")
    tolerance = 1e-4 if "precision" in keys else 1e-6 if dtype == np.float32 else 1e-9
    for name in MATRICES.values():
        assert_close(np.frombuffer(now[name], dtype), np.frombuffer(then[name], dtype), tolerance)
    old_report["settings"].pop("MixingFile", None)  # the maps now come with every report
    assert old_report["settings"].items() <= report["settings"].items()


@pytest.mark.parametrize("how", ["run", "pipe"], ids=["-f", "standard input"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("keys", CASES.values(), ids=CASES)
def test_a_known_mixture(make_job, how, dtype, keys):
    job = make_job(known_mixture(channels=6, samples=4000)[0], dtype)
    write_matrix(job.folder / "start.wts", np.eye(6) + 0.1 * np.eye(6, k=1))
    assert_same_results(job, how, keys, dtype)


def test_infomax_that_has_arrived_needs_no_step(job):
    then, now = on_both(lambda: job.run(lrate=1e-3).succeeded() and job.unmixing())
    assert_close(now, then, 1e-6)


def test_a_job_without_a_script(job):
    def unmixing():
        steps = [] if is_release() else ["--algorithm=infomax", "--finish=off"]
        keys = {**job.keys, "lrate": 1e-4, "maxsteps": 512}
        cudaica(*(f"--{k}={v}" for k, v in keys.items()), *steps, cwd=job.folder).succeeded()
        return job.unmixing()

    then, now = on_both(unmixing)
    assert_close(now, then, 1e-6)


def test_doubles_from_singles(job):
    assert_same_results(job, "run", {"doublewrite": "on"}, np.float64)


def test_an_average_reference(make_job):
    data = known_mixture(channels=6, samples=4000)[0]
    assert_same_results(make_job(data - data.mean(axis=0)), "run", {"pca": "auto"}, np.float32)


@pytest.mark.parametrize("algorithm", ["infomax", "picard"])
def test_a_real_recording(make_job, real32, algorithm):
    keys = {"algorithm": algorithm, "extended": 1, "lrate": 1e-3, "maxsteps": 20}
    assert_same_results(make_job(real32), "pipe", keys, np.float32)
