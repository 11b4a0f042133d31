"""`cudaica clean` on a BIDS study: sessions, failures, shards and Slurm."""

import json
import shlex

import pytest
from support import Exit, cudaica
from support.cleaning import clean, set_statuses, simulated_session, write_runs
from support.studies import Study

QUICKLY = ["--remove", "none", "--pca", 8]
SESSIONS = ["sub-01_ses-a", "sub-01_ses-b", "sub-02"]


@pytest.fixture
def study(tmp_path):
    data = simulated_session()[0]
    for folder, name in zip(["sub-01/ses-a", "sub-01/ses-b", "sub-02"], SESSIONS, strict=True):
        runs = [f"my study/{folder}/eeg/{name}_task-{task}_eeg.set" for task in "xy"]
        write_runs(tmp_path, data, runs)
    (tmp_path / "my study/dataset_description.json").write_text('{"Name": "raw"}')
    return tmp_path


def rows(study):
    return {row["recording"]: row for row in Study(study, "").rows("out")}


def cleaned_runs(study):
    return sorted(str(path.relative_to(study / "out")) for path in study.rglob("*clean_eeg.set"))


def test_each_session_is_decomposed_and_one_fails_alone(study):
    (study / "my study/sub-01/ses-b/eeg/sub-01_ses-b_task-y_eeg.set").write_text("damaged")
    assert clean(study, "my study", *QUICKLY).status == Exit.SOME_FAILED
    assert [rows(study)[name]["status"] for name in SESSIONS] == ["done", "failed", "done"]
    assert cleaned_runs(study) == [
        f"{start}_task-{task}_desc-clean_eeg.set"
        for start in ["sub-01/ses-a/eeg/sub-01_ses-a", "sub-02/eeg/sub-02"]
        for task in "xy"
    ]
    report = json.loads((study / "out/sub-02/eeg/sub-02_desc-ica.json").read_text())
    assert len(report["input"]["runs"]) == 2
    description = json.loads((study / "out/dataset_description.json").read_text())
    assert description["DatasetType"] == "derivative"
    assert description["GeneratedBy"][0]["Name"] == "cudaica"

    set_statuses(study / "out/sub-01/ses-a/eeg/sub-01_ses-a_desc-ica_components.tsv", [0])
    clean(study, "my study", *QUICKLY)
    page = (study / "out/cudaica-summary.html").read_text()
    worst_first = sorted(SESSIONS, key=lambda name: page.index(f">{name}<"))
    assert worst_first == ["sub-01_ses-b", "sub-02", "sub-01_ses-a"]


@pytest.mark.parametrize(
    ("labels", "count"),
    [(["02"], 1), (["sub-01"], 2), (["01", "02"], 3), (["01,02"], 3)],
)
def test_participants(study, labels, count):
    run = clean(study, "my study", "--participant_label", *labels, "--dry-run").succeeded()
    assert len(run.stdout.splitlines()) == count


def test_the_arguments_of_a_bids_app(study):
    arguments = ["my study", "out", "participant", "--participant_label", "02", *QUICKLY]
    cudaica("clean", *arguments, cwd=study).succeeded()
    assert list(rows(study)) == ["sub-02"]


def test_the_raw_study_is_no_place_for_the_derivative(study):
    clean(study, "my study", out="my study").failed(Exit.OUTPUT, "another BIDS dataset")
    assert (study / "my study/dataset_description.json").read_text() == '{"Name": "raw"}'
    assert not list(study.rglob(".cudaica*"))


def test_numbers_cannot_serve_several_sessions(study):
    clean(study, "my study", "--remove", 1).failed(Exit.SCRIPT, "numbers its components anew")


def test_shards_of_the_list_that_slurm_gets_and_their_merging(study):
    listed = clean(study, "my study", "--dry-run").succeeded().stdout
    (study / "list.txt").write_text(listed)
    arguments = ["--list", "list.txt", *QUICKLY]
    clean(study, *arguments, "--shard", "1/2", "--checkpoint").succeeded()
    assert clean(study, *arguments, "--merge").status == Exit.SOME_FAILED
    assert [row["status"] for row in rows(study).values()] == ["done", "pending", "done"]
    clean(study, *arguments, "--shard", "2/2").succeeded()
    clean(study, *arguments, "--merge").succeeded()
    assert [row["blink_left"] for row in rows(study).values()] == ["100.0"] * 3
    clean(study, "my study", *QUICKLY).succeeded()
    assert {row["status"] for row in rows(study).values()} == {"skipped"}


def test_cudaica_slurm_submits_it(study):
    arguments = ["clean", "my study", "-o", "out", "--participant_label", "01", "--remove", "eye"]
    shown = Study(study, "").submit(*arguments, "--dry-run").succeeded().stdout
    assert "# 2 recordings in 1 tasks" in shown
    words = shlex.split(shown.split("command=(")[1].split(")\n")[0])
    assert words[1:3] == ["clean", "--list"] and words[4:8] == ["-o", "out", "--remove", "eye"]
