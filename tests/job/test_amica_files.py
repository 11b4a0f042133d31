"""AmicaFolder, alone and in a batch."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import Exit, assert_close, cudaica
from support.amica import AMICA, Model, report_of

FILES = frozenset(
    ["W", "S", "mean", "gm", "c", "alpha", "mu", "sbeta", "rho", "comp_list", "LL", "LLt", "nd"]
)


def contents(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("name", ["model", "model/", "./model//"])
def test_the_folder_is_made_or_reused(job, name):
    keys = {**AMICA, "AmicaFolder": name, "doublewrite": "off"}
    job.run(**keys).succeeded()
    first = contents(job.folder / "model")
    assert first.keys() == FILES
    assert first["gm"] == np.ones(1).tobytes()
    assert first["comp_list"] == np.arange(1, 5, dtype=np.int32).tobytes()
    (job.folder / "model/nd").write_text("from another program")
    (job.folder / "model/notes").write_text("mine")
    job.run(**keys).succeeded()
    assert contents(job.folder / "model") == {**first, "notes": b"mine"}


@pytest.mark.parametrize("name", ["nowhere/model", "data.fdt"])
def test_a_folder_that_cannot_be_is_refused_before_training(job, name):
    before = job.files()
    run = job.run(**{**AMICA, "AmicaFolder": name}).failed(Exit.OUTPUT, "AmicaFolder", name)
    assert "pass 1" not in run.stdout
    assert job.files() == before


@pytest.mark.parametrize("name", ["W", "S"])
def test_it_overwrites_no_input(job, name):
    (job.folder / "data.fdt").rename(job.folder / name)
    before = job.files()
    job.run(**{**AMICA, "AmicaFolder": "."}, DataFile=name).failed(Exit.OUTPUT, "overwrite")
    assert job.files() == before


def test_samples_that_were_left_out_keep_their_places(job):
    job.run(**AMICA, srate=100, exclude="0-1,5-7.5").succeeded()
    model, time = Model(job), np.arange(2000)
    is_left_out = (time < 100) | ((time >= 500) & (time < 750))
    expected = np.where(is_left_out, 0, model.sample_likelihoods(job.data))
    assert_close(model.read("LLt")[1::2], expected, 1e-6)
    job.run(**AMICA, decimate=2).succeeded()
    assert len(Model(job).read("LLt")) == 0


def test_other_solvers_write_no_folder_and_no_densities(job):
    job.run(**{**AMICA, "algorithm": "picard"}).succeeded().noted("AmicaFolder", "algorithm amica")
    assert not (job.folder / "model").exists()
    report = report_of(job)
    assert report["densities"] is report["log_likelihood"] is report["settings"]["mixtures"] is None


def test_a_batch_skips_a_job_until_its_folder_goes(job):
    (job.folder / "job.sc").write_text(job.script(**AMICA))
    states = []
    for removes in False, True, False:
        cudaica("batch", "job.sc", cwd=job.folder).succeeded()
        states += re.findall("done|skipped", (job.folder / "cudaica-summary.csv").read_text())
        assert contents(job.folder / "model").keys() == FILES
        if removes:
            shutil.rmtree(job.folder / "model")
    assert states == ["done", "skipped", "done"]


def test_two_jobs_cannot_share_a_folder(job):
    for name in "ab":
        keys = {"WeightsOutFile": f"{name}.wts", "SphereFile": f"{name}.sph", "ReportFile": None}
        (job.folder / f"{name}.sc").write_text(job.script(**{**AMICA, **keys}))
    cudaica("batch", "a.sc", "b.sc", cwd=job.folder).failed(Exit.OUTPUT, "both write model")


@pytest.mark.parametrize("keys", [{}, {"pca": 3, "numrej": 1, "mixtures": 2}], ids=str)
def test_amicas_own_loader_opens_the_folder(job, keys):
    loader = os.environ.get("AMICA_DIR") or pytest.skip("AMICA_DIR names no copy of sccn/amica")
    octave = shutil.which("octave-cli") or pytest.skip("Octave is not installed")
    job.run(**AMICA, **keys).succeeded()
    program = (
        "m = loadmodout15('model'); f = fopen('loaded', 'w');"
        "fwrite(f, [m.LL(end); m.Lt(:); vec(m.A * m.W * m.S(1:m.num_pcs, :));"
        "vec(m.svar)], 'double'); fclose(f);"
    )
    subprocess.run([octave, "-p", loader, "--eval", program], cwd=job.folder, check=True)
    model, report = Model(job), report_of(job)
    last, likelihoods, projector, variances = np.split(
        np.fromfile(job.folder / "loaded"), np.cumsum([1, 2000, 16])
    )
    assert last == report["log_likelihood_history"][-1]
    assert_close(likelihoods, model.read("LLt")[::2], 0)
    unmixing = job.unmixing(np.float64)
    assert_close(projector.reshape(4, 4).T, np.linalg.pinv(unmixing) @ unmixing, 1e-9)
    expected = np.array(report["variance_shares"]) * job.data.var(axis=1).sum()
    assert_close(variances, expected, 0.15)
