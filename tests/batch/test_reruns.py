"""A rerun skips exactly the jobs whose results still stand."""

import json
import os
import shutil

import numpy as np
import pytest
from support import Exit, shared_file, write_matrix
from support.studies import LONG, Study


@pytest.fixture
def study(tmp_path):
    study = Study(tmp_path)
    study.batch().succeeded()
    return study


def flip_a_bit(path, position=100):
    """Keeps the size and the times, as some copying tools would."""
    times, content = path.stat(), bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)
    os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))


def rerun(study, *options):
    study.batch(*options).succeeded()
    return study.statuses()


def test_a_rerun_writes_nothing_and_keeps_the_figures(study):
    first, written = study.rows(), (study.folder / "a.wts").stat()
    assert rerun(study) == ["skipped"] * 3
    assert study.rows() == [{**row, "status": "skipped"} for row in first]
    assert (study.folder / "a.wts").stat().st_ino == written.st_ino


def test_force_redoes_them(study):
    assert rerun(study, "--force") == ["done"] * 3
    assert rerun(study) == ["skipped"] * 3


def test_changed_samples_are_noticed(study):
    flip_a_bit(study.folder / "b.fdt")
    assert rerun(study) == ["skipped", "done", "skipped"]


@pytest.mark.parametrize(
    "keys", [{"seed": 2}, {"posact": "off"}, {"Channels": "1-3"}, {"BiasFile": "b.bias"}]
)
def test_changed_settings_are_noticed(study, keys):
    study.write_script("b", **keys)
    assert rerun(study) == ["skipped", "done", "skipped"]


def test_changes_without_effect_are_not(study):
    os.utime(study.folder / "a.fdt", (0, 0))
    study.write_script("b", seed=1, verbose="off", stop="0.000001")
    study.scripts[2] = str(study.folder / "." / "c.sc")
    assert rerun(study) == ["skipped"] * 3


@pytest.mark.parametrize(
    "damage", [os.remove, lambda path: os.truncate(path, 8), lambda path: flip_a_bit(path, 5)]
)
def test_an_output_that_is_not_whole_is_made_again(study, damage):
    whole = study.results()
    damage(study.folder / "c.sph")
    assert rerun(study) == ["skipped", "skipped", "done"]
    assert study.results() == whole


def test_edited_results_are_made_again_and_kept(tmp_path):
    study = Study(tmp_path, "")
    study.add_set("one.set")
    study.scripts = ["one.set", "--stop", 1]
    assert rerun(study) == ["done"]
    trained = (tmp_path / "one.wts").read_bytes()
    for kept, name in ("one-edited", "one.wts"), ("one-edited2", "one.json"):
        (tmp_path / name).write_text("my own work")
        study.batch().succeeded().noted(f"kept as {kept}.*")
        assert (tmp_path / name.replace("one", kept)).read_text() == "my own work"
        assert len(list(tmp_path.glob(f"{kept}.*"))) == 5
        assert (tmp_path / "one.wts").read_bytes() == trained
    assert rerun(study) == ["skipped"]
    assert rerun(study, "--seed", 2) == ["done"] and not list(tmp_path.glob("*edited3*"))


def test_a_damaged_record_only_repeats_its_job(study):
    (record,) = (study.folder / ".cudaica-batch").glob("a.sc-*")
    os.truncate(record, 50)
    assert rerun(study) == ["done", "skipped", "skipped"]


def test_a_job_that_is_too_large_is_refused_before_its_checksum(tmp_path):
    """That of four terabytes would outlast any test."""
    study = Study(tmp_path, "a")
    study.write_script("a", chans=1024, frames=1 << 30)
    try:
        os.truncate(tmp_path / "a.fdt", 4 << 40)
    except OSError:
        pytest.skip("this file system has no room for a sparse file")
    assert study.batch().status == Exit.SOME_FAILED and "memory" in study.rows()[0]["message"]


def test_changed_starting_weights_are_noticed(study):
    study.write_script("a", WeightsInFile="start")
    for scale, status in (1, "done"), (1, "skipped"), (2, "done"):
        write_matrix(study.folder / "start", scale * np.eye(4))
        assert rerun(study)[0] == status


def test_a_random_seed_counts_as_unchanged(study):
    assert rerun(study, "--seed", "random") == ["done"] * 3
    assert rerun(study, "--seed", "random") == ["skipped"] * 3


def test_a_job_that_failed_is_tried_again(study):
    study.add("late", WeightsOutFile="later/late.wts")
    assert study.batch().status == Exit.SOME_FAILED
    (study.folder / "later").mkdir()
    assert rerun(study) == [*["skipped"] * 3, "done"]


def test_the_samples_beside_a_set_count_as_its_input(tmp_path):
    study = Study(tmp_path, "")
    study.add_set("probe.set")
    samples = min(shared_file("data/sets").glob("*.fdt"))
    for suffix in ".set", ".fdt":
        shutil.copyfile(samples.with_suffix(suffix), tmp_path / f"pair{suffix}")
    study.scripts = ["pair.set"]
    assert rerun(study, "--maxsteps", 2) == ["done"]
    assert rerun(study, "--maxsteps", 2) == ["skipped"]
    flip_a_bit(tmp_path / "pair.fdt")
    assert rerun(study, "--maxsteps", 2) == ["done"]


def test_a_job_that_replaces_its_starting_weights_runs_once(study):
    study.write_script("a", WeightsInFile="./a.wts", maxsteps=3)
    assert rerun(study)[0] == "done"
    trained = study.results()
    assert rerun(study)[0] == "skipped" and study.results() == trained
    write_matrix(study.folder / "a.wts", np.eye(4))
    assert rerun(study)[0] == "done"


def test_a_set_finished_before_maps_and_verdicts_were_written_stays_finished(tmp_path):
    study = Study(tmp_path, "")
    study.add_set("one.set")
    study.scripts = ["one.set", "--stop", 1]
    assert rerun(study) == ["done"]
    (path,) = (tmp_path / ".cudaica-batch").iterdir()
    record = json.loads(path.read_text())
    del record["verdict"], record["outputs"]["MixingFile"]
    path.write_text(json.dumps(record))
    (tmp_path / "one.winv").unlink()
    assert rerun(study, "--merge") == ["done"]
    assert rerun(study) == ["skipped"] and study.rows()[0]["verdict"] == ""
    assert rerun(study, "--MixingFile", "one.winv") == ["done"]


@pytest.mark.parametrize("change", ["key", "data", "damage"])
def test_a_hidden_checkpoint_that_no_longer_fits_is_discarded(tmp_path, change):
    study = Study(tmp_path, "a", **LONG)
    study.write_script("a", **LONG, BiasFile="/dev/full")  # so that the checkpoint is kept
    assert study.batch("--checkpoint").status == Exit.SOME_FAILED
    (checkpoint,) = (tmp_path / ".cudaica-batch").glob("*.checkpoint")
    study.write_script("a", **LONG, seed=2 if change == "key" else 1)
    if change != "key":
        flip_a_bit(tmp_path / "a.fdt" if change == "data" else checkpoint)
    alone = study.results_alone()
    study.batch("--checkpoint").succeeded().noted("a.sc: starting afresh")
    assert study.results() == alone and not checkpoint.exists()
