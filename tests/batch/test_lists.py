"""Lists of recordings, and shares of them."""

import pytest
from support import Exit
from support.studies import Study

NAMES = ["a.sc", "two words.sc", "Müller.sc"]


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path, [name.removesuffix(".sc") for name in NAMES])


@pytest.mark.parametrize(
    "text",
    [
        "a.sc\ntwo words.sc\nMüller.sc\n",
        "a.sc\ntwo words.sc\nMüller.sc",
        "\ufeffa.sc\r\ntwo words.sc\r\nMüller.sc\r\n",
        "a.sc\rtwo words.sc\rMüller.sc\r",
        "\n# pilot.sc\n  a.sc\t\n\n \t\ntwo words.sc \n\ufeffMüller.sc\n\n",
        "\"a.sc\"\r\n'two words.sc'\nMüller.sc\n",
    ],
)
def test_a_list_as_people_save_it_gives_the_same_jobs(study, text):
    (study.folder / "list.txt").write_bytes(text.encode())
    study.cudaica("batch", "--list", "list.txt").succeeded()
    assert [(row["recording"], row["status"]) for row in study.rows()] == [
        (name, "done") for name in NAMES
    ]


@pytest.mark.parametrize(
    ("content", "phrase"),
    [
        ("a.sc\r\n".encode("utf-16"), "UTF-16"),
        ("a.sc\n".encode("utf-16-be"), "UTF-16"),
        (b"{\\rtf1 a.sc}", "rich text"),
        (b"", "no recordings"),
        (b"# a.sc\n\n", "no recordings"),
    ],
)
def test_a_list_that_is_none_is_refused_with_the_cause(study, content, phrase):
    (study.folder / "list.txt").write_bytes(content)
    study.cudaica("batch", "--list", "list.txt").failed(Exit.SCRIPT, phrase)


def test_an_unreadable_list_is_refused(study):
    study.batch("--list", "absent").failed(Exit.SCRIPT, "the list absent", "No such file")
    study.batch("--list", ".").failed(Exit.SCRIPT, "the list .", "directory")
    assert not study.results()


def test_files_and_lists_keep_their_order(study):
    (study.folder / "list.txt").write_text("a.sc\n")
    arguments = [NAMES[2], "--list", "list.txt", "--list", "-", "--dry-run"]
    run = study.cudaica("batch", *arguments, stdin=b"two words.sc\n").succeeded()
    assert run.stdout.splitlines() == [NAMES[2], *NAMES[:2]]
    assert not study.results()


def test_a_dry_run_prints_a_list_that_gives_the_same_names(study):
    names = ["#1.sc", " a.sc ", "'a'", '"a"']
    listed = study.cudaica("batch", "--dry-run", *names).succeeded().warned("#1.sc will fail")
    study.cudaica("batch", "--list", "-", stdin=listed.stdout.encode())
    assert [row["recording"] for row in study.rows()] == names
    study.cudaica("batch", "--dry-run", "a\nb.sc").failed(Exit.SCRIPT, "line break")


def test_a_folder_is_no_job(study):
    (study.folder / "sets").mkdir()
    study.cudaica("batch", "sets", "--dry-run").failed(Exit.SCRIPT, "is a folder", "sets/*.set")
    assert study.cudaica("batch", "a.sc", "sets/").status == Exit.SOME_FAILED
    assert study.statuses() == ["done", "failed"]


def test_shards_divide_the_list_by_position(tmp_path):
    study = Study(tmp_path, "abcde")
    shares = [study.batch("--dry-run", "--shard", f"{i}/3").stdout.split() for i in (1, 2, 3)]
    assert shares == [["a.sc", "d.sc"], ["b.sc", "e.sc"], ["c.sc"]]
    study.batch("--shard", "6/6").succeeded()
    assert not study.results()


def test_merging_reports_what_the_shards_did_and_trains_nothing(tmp_path):
    study = Study(tmp_path, "abcd")
    alone = study.results_alone()
    study.add("ghost", DataFile="ghost.fdt", channels=4, pca=0)
    (tmp_path / "ghost.fdt").write_bytes(bytes(4 * 4 * 2000))
    assert study.batch("--shard", "1/2").status == Exit.SOME_FAILED
    assert not (tmp_path / "cudaica-summary.csv").exists()
    assert study.batch("--merge").status == Exit.SOME_FAILED
    assert study.statuses() == ["done", "pending", "done", "pending", "failed"]
    assert sorted(study.results()) == ["a.sph", "a.wts", "c.sph", "c.wts"]

    study.batch("--shard", "2/2").succeeded()
    assert study.batch("--merge").status == Exit.SOME_FAILED
    merged = study.rows()
    assert study.results() == alone
    study.batch("--force")
    for row, whole in zip(merged, study.rows(), strict=True):
        assert {**row, "seconds": ""} == {**whole, "seconds": ""}


def test_merging_takes_no_result_of_other_settings(tmp_path):
    study = Study(tmp_path)
    study.batch().succeeded()
    study.batch("--merge").succeeded()
    study.batch("--merge", "--seed", 2).failed(Exit.SOME_FAILED, "3 of 3 recordings have no result")
    assert study.statuses() == ["pending"] * 3
