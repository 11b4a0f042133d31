"""`cudaica apply` on raw floats: the arithmetic, the list, and what it refuses."""

import json
import os
import resource
import shutil

import numpy as np
import pytest
from support import Exit, assert_close, known_mixture, read_matrix, write_matrix
from support.applying import SAMPLES, apply, contents, decompose_floats, without
from support.sets import built_for_tests


@pytest.fixture(scope="module")
def decomposed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("decomposed")
    decompose_floats(folder, SAMPLES, "--mixingfile", "s.winv")
    decompose_floats(folder, known_mixture(6, 3000, seed=2)[0], "--mixingfile", "t.winv", stem="t")
    return folder


@pytest.fixture
def folder(decomposed, tmp_path):
    """Has s.fdt and t.fdt, of two heads, each with its results."""
    return shutil.copytree(decomposed, tmp_path / "work")


def cleaned(folder, *arguments, channels=6, dtype=np.float32):
    apply(folder, *arguments, "-o", "out.fdt").succeeded()
    return read_matrix(folder / "out.fdt", channels, dtype)


def assert_refused(folder, arguments, status, *phrases):
    before = contents(folder)
    apply(folder, *arguments.split()).failed(status, *phrases)
    assert contents(folder) == before


def edit_report(folder, edit):
    report = json.loads((folder / "s.json").read_text())
    edit(report)
    (folder / "s.json").write_text(json.dumps(report))


def as_in_first_release(report):
    del report["output_checksum"], report["channel_means"], report["settings"]["MixingFile"]
    del report["input"]["probes"], report["input"]["stamp"]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_removing_nothing_returns_the_bytes(tmp_path, dtype):
    decompose_floats(tmp_path, SAMPLES / 3, dtype=dtype)
    apply(tmp_path, "s", "s.fdt", "-o", "out.fdt").succeeded()
    assert (tmp_path / "out.fdt").read_bytes() == (tmp_path / "s.fdt").read_bytes()


@pytest.mark.parametrize(
    "typed",
    [
        ["1,2,4"],
        ["4 1 2"],
        ["1-2", "4"],
        ["IC1, ic2;IC 4,"],
        ["[1:2 4 4]"],
        ["1 \u2013 2,04"],
        ["1,", "2", "--remove", "IC4-IC4"],
    ],
)
def test_the_list_as_people_type_it(folder, typed):
    assert_close(
        cleaned(folder, "s", "s.fdt", "--remove", *typed), without(folder, [1, 2, 4]), 1e-6
    )


@pytest.mark.parametrize("typed", ["0", "7", "5-7", "1,99999999999999999999999"])
def test_a_number_out_of_range(folder, typed):
    assert_refused(folder, f"s s.fdt --remove {typed} -o o.fdt", Exit.SCRIPT, "from 1 to 6")


@pytest.mark.parametrize("typed", ["3-1", "1.5", "-2", "1-", "ear", "1-2-3", "IC"])
def test_a_list_that_is_none(folder, typed):
    assert_refused(folder, f"s s.fdt --remove {typed} -o o.fdt", Exit.SCRIPT, f"'{typed}'")


@pytest.mark.parametrize("stem", ["s.wts", "s.sph", "s.winv", "s.json", "s.html", "s.", "./s"])
def test_the_stem_may_have_an_extension(folder, stem):
    assert_close(cleaned(folder, stem, "s.fdt", "--remove", 2), without(folder, [2]), 1e-6)


def test_what_no_component_holds_stays(tmp_path):
    decompose_floats(tmp_path, SAMPLES, "--channels", "-2", "--pca", 3, "--mixingfile", "s.winv")
    result, used = cleaned(tmp_path, "s", "s.fdt", "--remove", 1), [0, 2, 3, 4, 5]
    assert np.array_equal(result[1], SAMPLES[1])
    assert_close(result[used], without(tmp_path, [1], SAMPLES[used]), 1e-6)
    assert np.linalg.matrix_rank(result[used], tol=1e-2) == 4


@pytest.mark.parametrize("small", [1, 1e-9])
@pytest.mark.parametrize("components", [4, 6])
def test_results_without_maps_get_the_true_ones(tmp_path, small, components):
    sizes = np.array([[1, 1, 1, small, small, small]]).T
    decompose_floats(tmp_path, SAMPLES * sizes, "--pca", components, "--mixingfile", "s.winv")
    expected = without(tmp_path, [1], SAMPLES * sizes) / sizes
    edit_report(tmp_path, as_in_first_release)
    (tmp_path / "s.winv").write_bytes(b"left by another job")
    assert_close(cleaned(tmp_path, "s", "s.fdt", "--remove", 1) / sizes, expected, 1e-5)

    write_matrix(tmp_path / "copy.fdt", 2 * SAMPLES * sizes)
    run = apply(tmp_path, "s", "copy.fdt", "--remove", 1, "-o", "twice.fdt").succeeded()
    assert any("estimates" in text for text in run.warnings) == (components < 6)
    assert_close(read_matrix(tmp_path / "twice.fdt", 6) / sizes, 2 * expected, 1e-5)


def test_another_head_is_refused_unless_forced(folder):
    phrases = ("another recording, s.fdt", "the sources of t.fdt", "--force")
    assert_refused(folder, "s t.fdt -o out.fdt", Exit.DATA, *phrases)
    run = apply(folder, "s", "t.fdt", "--force", "--remove", 3, "-o", "out.fdt").succeeded()
    run.warned("another recording")
    expected = without(folder, [3], read_matrix(folder / "t.fdt", 6))
    assert_close(read_matrix(folder / "out.fdt", 6), expected, 1e-6)


def test_a_run_of_another_length_needs_force(folder):
    write_matrix(folder / "part.fdt", SAMPLES[:, :2000])
    assert_refused(folder, "s part.fdt -o out.fdt", Exit.DATA, "do fit", "--force")
    assert apply(folder, "s", "part.fdt", "--force", "-o", "out.fdt").succeeded().warnings == []


def test_a_moved_recording_is_known(folder):
    (folder / "s.fdt").rename(folder / "moved.fdt")
    assert apply(folder, "s", "moved.fdt", "-o", "out.fdt").succeeded().stderr == ""


def test_a_copy_with_drift_and_a_gap_is_known(folder):
    copy = SAMPLES + np.outer(np.arange(6), np.linspace(0, 40, 3000))
    copy[2, 100] = np.nan
    write_matrix(folder / "copy.fdt", copy)
    run = apply(folder, "s", "copy.fdt", "--remove", 1, "-o", "out.fdt").succeeded()
    run.noted("other samples").warned("at 1 samples", "not finite")
    assert np.isnan(read_matrix(folder / "out.fdt", 6)).any(axis=0).nonzero()[0].tolist() == [100]


@pytest.mark.parametrize("old", [False, True])
@pytest.mark.parametrize("recording", ["s.fdt", "copy.fdt --force"])
@pytest.mark.parametrize("swapped", [["wts"], ["sph"], ["wts", "sph", "winv"]])
def test_files_of_different_jobs(folder, swapped, recording, old):
    write_matrix(folder / "copy.fdt", 2 * SAMPLES)
    if old:
        edit_report(folder, as_in_first_release)
    for extension in swapped:
        shutil.copy(folder / f"t.{extension}", folder / f"s.{extension}")
    assert_refused(folder, f"s {recording} -o out.fdt", Exit.DATA, "different jobs")


def test_maps_of_another_job(folder):
    shutil.copy(folder / "t.winv", folder / "s.winv")
    assert_refused(folder, "s s.fdt -o out.fdt", Exit.DATA, "s.winv", "different jobs")


@pytest.mark.parametrize(
    ("field", "value", "phrase"),
    [
        ("program", None, "not one of cudaica's"),
        ("schema_version", 2, "newer"),
        ("components", 7, "'components'"),
        ("channels_used", [1, 2, 3, 4, 5, 9], "'channels_used'"),
        ("input", [], "'input'"),
    ],
)
def test_a_damaged_report(folder, field, value, phrase):
    edit_report(folder, lambda report: report.update({field: value}))
    assert_refused(folder, "s s.fdt -o out.fdt", Exit.DATA, "s.json", phrase)


@pytest.mark.parametrize("link", [os.link, os.symlink])
@pytest.mark.parametrize("name", ["s.fdt", "s.wts", "s.sph", "s.winv", "s.json"])
def test_no_input_is_replaced(folder, name, link):
    link(folder / name, folder / "out.fdt")
    assert_refused(folder, "s s.fdt -o out.fdt", Exit.OUTPUT, name, "would overwrite")


def test_a_failed_write_keeps_the_earlier_file(folder):
    (folder / "out.fdt").write_text("earlier")
    before = contents(folder)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))

    run = apply(folder, "s", "s.fdt", "-o", "out.fdt", "--force", preexec_fn=limit)
    run.failed(Exit.OUTPUT, "too large")
    assert contents(folder) == before


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        ("s s.fdt", "-o is missing"),
        ("s -o out.fdt", "the recording is missing"),
        ("s s.fdt t.fdt -o out.fdt", "one recording"),
        ("s s.fdt -o out.edf", "must end in .set"),
        ("s s.fdt -o out.fdt --pca 3", "--pca"),
        ("s s.fdt -o out.fdt --jobs 3", "--jobs"),
    ],
)
def test_wrong_arguments(folder, arguments, phrase):
    assert_refused(folder, arguments, Exit.SCRIPT, phrase)


def test_without_matio_only_floats_are_written(folder, monkeypatch):
    monkeypatch.setenv("CUDAICA", str(built_for_tests("cudaica-without-matio")))
    assert_refused(folder, "s s.fdt -o out.set", Exit.OUTPUT, "out.set", "without matio")
    assert_close(cleaned(folder, "s", "s.fdt", "--remove", 1), without(folder, [1]), 1e-6)
