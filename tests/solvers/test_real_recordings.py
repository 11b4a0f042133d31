"""Whole decompositions of real and realistic recordings, scored by the independent judge."""

import json
import runpy
import shutil
from functools import cache

import numpy as np
import pytest
from support import JUDGE, assert_close, cudaica, read_matrix, shared_file

GPU_ENGINES = ["graph", "fused"]


@cache
def engines_here():
    findings = json.loads(cudaica("doctor", "--json", device=None).succeeded().stdout)
    return {test["engine"] for test in findings["self_tests"] if test["device"] == "GPU 0"}


def require(engine):
    if engine != "cpu" and engine not in engines_here():
        pytest.skip(f"no GPU here runs the {engine} engine")


@pytest.fixture(scope="module")
def judge():
    return runpy.run_path(str(JUDGE))


def decompose(stem, channels, engine, *options):
    """With the defaults of a job without a script."""
    require(engine)
    samples = stem.with_suffix(".fdt").stat().st_size // (4 * channels)
    files = [f"{stem}.fdt", channels, f"{stem}.wts", f"{stem}.sph"]
    keys = ("--DataFile", "--chans", "--WeightsOutFile", "--SphereFile")
    arguments = [word for pair in zip(keys, files) for word in pair]
    arguments += ["--frames", samples, *(["--engine", engine] if engine != "cpu" else [])]
    run = cudaica(*arguments, *options, device="cpu" if engine == "cpu" else "0").succeeded()
    assert engine == "cpu" or f"engine {engine}: " in run.stdout
    return files


@pytest.mark.parametrize("engine", ["cpu", *GPU_ENGINES])
def test_real32_matches_the_published_result(judge, tmp_path, engine):
    shutil.copyfile(shared_file("data/eeglab/eeglab_data.fdt"), tmp_path / "real32.fdt")
    files = decompose(tmp_path / "real32", 32, engine, "--doublewrite", "on")
    assert judge["score"](*files)["mir"] >= 50.73
    published = read_matrix(shared_file("data/reference/real32.binica.sph"), 32, np.float64)
    assert_close(read_matrix(files[3], 32, np.float64), published, 1e-9)


# The CPU takes a minute on each of these; scripts/bench holds it to the same figures.
@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_real64_finds_the_components_that_binica_finds(judge, tmp_path, engine):
    runs = sorted(map(str, shared_file("data/eegmmidb").glob("*.edf")))
    judge["join"](str(tmp_path / "real64"), runs)
    reference = [str(shared_file(f"data/reference/real64.binica.{end}")) for end in ("wts", "sph")]
    score = judge["score"](*decompose(tmp_path / "real64", 64, engine), against=reference)
    assert score["mir"] >= 155.93
    assert score["matched"]["above_0.95"] == 1


@pytest.fixture(scope="module")
def syn64(judge, tmp_path_factory):
    """A function of the engine and the seed: the unmixing times the true mixing, and the signs."""
    folder = tmp_path_factory.mktemp("syn64")

    def separate(engine, seed):
        require(engine)
        if not (folder / "syn64.mix").exists():
            judge["make"](str(folder / "syn64"), 64, 174375, 1)
        options = "--SignFile", folder / "signs", "--seed", seed
        files = decompose(folder / "syn64", 64, engine, *options)
        mixing = read_matrix(folder / "syn64.mix", 64, np.float64)
        return judge["read_unmixing"](*files[2:], 64) @ mixing, np.loadtxt(folder / "signs")

    return separate


@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_syn64_has_its_four_hums_found_and_marked(syn64, engine):
    product, signs = syn64(engine, 1)
    hums = np.abs(product[signs == -1])
    assert sorted(hums.argmax(axis=1)) == [1, 17, 33, 49]
    assert np.all(hums.max(axis=1) > 0.99 * np.linalg.norm(hums, axis=1))


@pytest.mark.parametrize("engine", GPU_ENGINES)
def test_syn64_is_as_near_the_true_mixing_as_binica_gets(judge, syn64, engine):
    distances = [judge["amari"](syn64(engine, seed)[0]) for seed in range(1, 21)]
    assert np.median(distances) <= 0.0097
