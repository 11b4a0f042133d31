"""`cudaica compare`."""

import itertools
import json

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, known_mixture, write_matrix


@pytest.fixture
def job(make_job):
    job = make_job(known_mixture(channels=6)[0])
    job.run(algorithm="picard", ReportFile="out.json", doublewrite="on").succeeded()
    return job


def store(job, stem, weights, dtype=np.float32):
    write_matrix(job.folder / f"{stem}.wts", weights, dtype)
    write_matrix(job.folder / f"{stem}.sph", np.eye(weights.shape[1]), dtype)


def compare(job, *arguments):
    return cudaica("compare", *arguments, cwd=job.folder)


def compared(job, *arguments):
    return json.loads(compare(job, *arguments, "--json").succeeded().stdout)


def test_order_scale_and_sign_make_no_difference(job):
    order, scales = [2, 0, 5, 1, 4, 3], np.array([1, -2, 1e3, 1, -1e-3, 1])
    store(job, "other", scales[:, None] * job.unmixing(np.float64)[order])
    found = compared(job, "other.wts", "out")
    assert [(pair["a"], pair["b"]) for pair in found["pairs"]] == [
        (k + 1, partner + 1) for k, partner in enumerate(order)
    ]
    assert_close([pair["correlation"] for pair in found["pairs"]], np.sign(scales), 1e-6)
    mir = json.loads((job.folder / "out.json").read_text("utf-8"))["mir"]
    assert_close([found["a"]["mir"], found["b"]["mir"]], [mir, mir], 1e-5)
    table = compare(job, "other.wts", "out").succeeded().stdout
    assert table.count(f"MIR {mir:.3f}") == 2 and "6 of 6 pairs" in table


@pytest.mark.parametrize("rows", [(6, 6), (3, 6), (6, 4)])
def test_pairs_have_the_largest_sum_of_correlations(job, rows):
    random = np.random.default_rng(2)
    a, b = (random.normal(size=(n, 6)) @ job.unmixing(np.float64) for n in rows)
    store(job, "a", a, np.float64)
    store(job, "b", b, np.float64)
    shape = ("--DataFile", "data.fdt", "--chans", 6, "--frames", 2000)
    found = compared(job, "a", "b.wts,b.sph", *shape)
    correlations = np.corrcoef(a @ job.data, b @ job.data)[: len(a), len(a) :]
    ours = [correlations[pair["a"] - 1, pair["b"] - 1] for pair in found["pairs"]]
    assert_close([pair["correlation"] for pair in found["pairs"]], ours, 1e-9)
    sizes = np.abs(correlations if len(a) <= len(b) else correlations.T)
    choices = itertools.permutations(range(6), len(sizes))
    best = max(sizes[range(len(sizes)), choice].sum() for choice in choices)
    assert np.abs(ours).sum() == pytest.approx(best)
    assert [found[side]["mir"] is None for side in "ab"] == [n < 6 for n in rows]


def test_the_reports_give_the_channels_and_find_the_recording_from_elsewhere(job):
    for stem, channels in [("a", "2-5"), ("b", "2-5"), ("c", "1-4")]:
        files = {"WeightsOutFile": f"{stem}.wts", "SphereFile": f"{stem}.sph"}
        job.run(algorithm="picard", channels=channels, ReportFile=f"{stem}.json", **files)
    run = cudaica("compare", job.folder / "a", job.folder / "b.json", cwd=job.folder.parent)
    assert "4 of 4 pairs" in run.succeeded().stdout
    compare(job, "a", "c").failed(Exit.DATA, "c.wts is of other channels")


def test_bad_input_is_refused_with_its_cause(job):
    compare(job, "out").failed(Exit.SCRIPT, "two results")
    compare(job, "out", "absent").failed(Exit.DATA, "absent.wts")
    store(job, "small", np.eye(5))
    compare(job, "out", "small").failed(Exit.DATA, "small.sph", "6 channels")
    compare(job, "small", "small").failed(Exit.SCRIPT, "names the recording")
    store(job, "flat", np.diag([1, 1, 0, 1, 1, 1]))
    compare(job, "out", "flat").failed(Exit.DATA, "component 3 of the second")
    store(job, "lost", np.full((6, 6), np.nan))
    compare(job, "lost", "out").failed(Exit.DATA, "lost.wts", "not finite")
