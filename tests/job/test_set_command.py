"""`cudaica recording.set`, and sets in scripts."""

import numpy as np
import pytest
from support import Exit, cudaica, known_mixture, read_matrix
from support.sets import built_for_tests, decompose, read_report, write_set

DATA, MIXING = known_mixture(4, 6000)
EXTENSIONS = [".wts", ".sph", ".winv", ".json", ".html"]


@pytest.fixture
def path(tmp_path):
    return write_set(tmp_path / "s 01.v2.set", DATA, store=".fdt", epochs=3)


def contents(folder):
    return {str(p.relative_to(folder)): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_set_alone_recovers_the_sources_and_leaves_its_input(path):
    before = contents(path.parent)
    run = cudaica(path, stdin=b"not a script\0").succeeded()
    after = contents(path.parent)
    assert set(after) - set(before) == {"s 01.v2" + extension for extension in EXTENSIONS}
    assert all(after[name] == content for name, content in before.items())
    expected = {"pca": "auto", "extended": "1", "algorithm": "picard", "chans": "4"}
    assert expected.items() <= run.settings.items()
    weights, sphere = (read_matrix(path.with_suffix(suffix), 4) for suffix in EXTENSIONS[:2])
    product = abs(weights @ sphere @ MIXING)
    assert sorted(product.argmax(1)) == [0, 1, 2, 3]
    assert (product.max(1) / np.linalg.norm(product, axis=1)).min() > 0.99


@pytest.mark.parametrize(
    ("stem", "written"),
    [
        ("out/a.b", "out/a.b"),
        ("out/", "out/s 01.v2"),
        ("out/.", "out/s 01.v2"),
        ("out", "out/s 01.v2"),
    ],
)
def test_stem_names_the_outputs(path, stem, written):
    (path.parent / "out").mkdir()
    before = set(contents(path.parent))
    cudaica(path, "-o", stem, "--maxsteps", 1, cwd=path.parent).succeeded()
    assert set(contents(path.parent)) - before == {written + suffix for suffix in EXTENSIONS}


def test_options_override_the_stem_and_a_script_gives_settings(path):
    (path.parent / "lab.sc").write_text("maxsteps 2\nWeightsOutFile same.wts\nseed 9\n")
    cudaica("-f", "lab.sc", "--reportfile", "r.json", path, cwd=path.parent).succeeded()
    report = read_report(path.parent / "r.json")
    assert (report["passes"], report["seed"]) == (2, 9)
    assert report["settings"]["WeightsOutFile"] == "s 01.v2.wts"
    assert not path.with_suffix(".json").exists()


@pytest.mark.parametrize(
    "declared",
    [{}, {"chans": 4}, {"frames": 6000}, {"frames": 2000}, {"frames": 2000, "epochs": 3}],
)
def test_set_in_a_script_gives_the_bytes_of_its_raw_samples(path, make_job, declared):
    raw, from_set = make_job(DATA), make_job(DATA)
    raw.run(maxsteps=5).succeeded()
    shape = {"chans": None, "frames": None, **declared}
    from_set.run(maxsteps=5, DataFile=path, **shape).succeeded()
    assert from_set.result_bytes() == raw.result_bytes()
    assert set(from_set.files()) == {"data.fdt", "out.wts", "out.sph"}


@pytest.mark.parametrize(
    "declared", [("--chans", 5), ("--frames", 3000), ("--epochs", 2), ("--datatype", "float64")]
)
def test_declared_shape_must_be_the_sets(path, declared):
    cudaica(path, *declared).failed(Exit.DATA, "chans 4, frames 2000, epochs 3")


@pytest.mark.parametrize("suffix", [".set", ".fdt"])
@pytest.mark.parametrize("key", ["--weightsoutfile", "--reportfile", "--htmlfile"])
def test_no_output_replaces_the_input(path, key, suffix):
    before = contents(path.parent)
    cudaica(path, key, path.with_suffix(suffix)).failed(Exit.OUTPUT, "same file")
    assert contents(path.parent) == before


def test_bids_sidecar_survives_but_an_earlier_report_is_replaced(path):
    path.with_suffix(".json").write_text('{"TaskName": "rest", "SamplingFrequency": 250}')
    before = contents(path.parent)
    cudaica(path).failed(Exit.OUTPUT, "s 01.v2.json", "give -o")
    assert contents(path.parent) == before
    path.with_suffix(".json").unlink()
    assert [decompose(path, maxsteps=steps)["passes"] for steps in (1, 2)] == [1, 2]


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        (["a.xyz"], Exit.SCRIPT, "no .set, .edf, .bdf or .vhdr file"),
        (["-o", "out", "-f", "a.sc"], Exit.SCRIPT, "-o goes with"),
        (["a.set", "-o", ""], Exit.SCRIPT, "empty"),
        (["a.set", "--datafile", "b.fdt"], Exit.SCRIPT, "both a.set and DataFile b.fdt"),
        (["absent.SET"], Exit.DATA, "absent.SET"),
    ],
)
def test_misuse_is_named(tmp_path, arguments, status, phrase):
    cudaica(*arguments, cwd=tmp_path).failed(status, phrase)


def test_build_without_matio_says_what_is_missing(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDAICA", str(built_for_tests("cudaica-without-matio")))
    cudaica("a.set", cwd=tmp_path).failed(Exit.DATA, "without matio", "libmatio-dev")
