"""`cudaica clean` on a simulated session."""

import re
import shutil

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, read_matrix
from support.applying import load_set
from support.cleaning import (
    BACK,
    FRONT,
    RATE,
    blink_and_alpha_left,
    clean,
    read_table,
    report_of,
    set_statuses,
    simulated_session,
    write_runs,
)
from support.sets import chanlocs, write_set
from support.studies import Study

DATA, MAPS, SOURCES = simulated_session()
RUNS = ["run1.set", "run2.set"]
NOTHING = ["--remove", "none"]
TABLE = "out/run1-joined_components.tsv"


def cleaned(folder):
    return np.hstack([load_set(folder / f"out/run{r}_clean.set")["data"] for r in (1, 2)])


def matrices(folder):
    n = report_of(folder)["components"]
    c = len(report_of(folder)["channels_used"])
    weights, sphere, maps = (
        read_matrix(folder / f"out/run1-joined.{ending}", rows)
        for ending, rows in [("wts", n), ("sph", c), ("winv", c)]
    )
    return weights @ sphere, maps


def component_of(folder, source):
    """From 0."""
    used = np.array(report_of(folder)["channels_used"]) - 1
    activations = matrices(folder)[0] @ DATA[used]
    return int(np.argmax(abs(np.corrcoef(SOURCES[source], activations)[0, 1:])))


def stamps(folder):
    return {p.name: p.stat().st_mtime_ns for p in (folder / "out").glob("run*")}


def summary(folder):
    return Study(folder, "").rows("out")


@pytest.fixture(scope="module")
def decomposed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("session")
    clean(folder, *write_runs(folder, DATA), *NOTHING, "--dropchannels", "off").succeeded()
    return folder


@pytest.fixture
def session(decomposed, tmp_path):
    """A moved study, which has been cleaned of nothing."""
    return shutil.copytree(decomposed, tmp_path / "moved")


def again(folder, *options):
    return clean(folder, *RUNS, *NOTHING, "--dropchannels", "off", *options)


def test_blinks_that_are_left_make_it_doubtful(decomposed):
    report = report_of(decomposed)
    assert_close(cleaned(decomposed), DATA, 1e-6)
    assert report["cleaning"]["blink_left"] == pytest.approx(1) == report["cleaning"]["alpha_left"]
    assert report["verdict"] == summary(decomposed)[0]["verdict"] == "doubtful"
    blink = component_of(decomposed, 0)
    assert f"number {blink + 1} carries the most" in report["warnings"][-1]
    rows = read_table(decomposed / TABLE)
    assert list(rows[0]) == ["component", "type", "description", "status", "status_description"]
    assert [(row["component"], row["status"]) for row in rows] == [
        (str(k), "good") for k in range(report["components"])
    ]


def test_the_blinks_of_a_set_in_volts_are_measured(decomposed, tmp_path):
    runs = write_runs(tmp_path, 1e-6 * DATA)
    clean(tmp_path, *runs, *NOTHING, "--pca", 8).succeeded().warned("of the blinks")
    assert report_of(tmp_path)["cleaning"]["blinks"] == report_of(decomposed)["cleaning"]["blinks"]


def test_a_bad_channel_with_too_few_neighbours_is_marked(tmp_path):
    data = DATA[[0, 5, 13, 17]] * np.array([[1], [0], [1], [1]])
    labels = chanlocs(labels=["TP9", "AF7", "AF8", "TP10"])
    write_set(tmp_path / "s.set", data, srate=RATE, chanlocs=labels)
    clean(tmp_path, "s.set", *NOTHING).succeeded()
    account = report_of(tmp_path, "out/s")["cleaning"]
    assert (account["marked_bad"], account["interpolated"]) == (["AF7"], [])


def test_a_rerun_changes_nothing(session):
    before = stamps(session)
    again(session).succeeded().warned("of the blinks")
    assert stamps(session) == before and summary(session)[0]["status"] == "skipped"
    (session / "out/run2_clean.set").unlink()
    again(session).succeeded()
    assert stamps(session)["run1-joined.wts"] == before["run1-joined.wts"]
    assert_close(cleaned(session), DATA, 1e-6)


@pytest.mark.parametrize("options", [[], ["--force"], ["--remove", "5"]])
def test_edits_are_applied_without_training_and_kept(session, options):
    blink, trained = component_of(session, 0), stamps(session)["run1-joined.wts"]
    set_statuses(session / TABLE, [blink])
    edited = (session / TABLE).read_bytes()
    run = again(session, *options).succeeded().noted("has been edited")
    assert (session / TABLE).read_bytes() == edited
    assert stamps(session)["run1-joined.wts"] == trained and not run.warnings
    unmixing, maps = matrices(session)
    assert_close(cleaned(session), DATA - np.outer(maps[:, blink], unmixing[blink] @ DATA), 1e-4)
    report = report_of(session)
    assert (report["cleaning"]["removed"], report["verdict"]) == ([blink + 1], "sound")
    left = blink_and_alpha_left([DATA], [cleaned(session)], RATE, FRONT, BACK)
    measured = report["cleaning"]["blink_left"], report["cleaning"]["alpha_left"]
    assert measured == pytest.approx(left, abs=0.03) and left[0] < 0.1
    page = (session / "out/run1-joined.html").read_text()
    assert page.count('id="cleaning"') == 1
    assert set(re.findall(r'component (\d+)" checked', page)) == {str(blink + 1)}
    assert f" --remove {blink + 1}<" in page


def test_lost_alpha_makes_it_doubtful(session):
    set_statuses(session / TABLE, [component_of(session, 0), component_of(session, 6)])
    again(session).succeeded().warned("of the alpha rhythm")
    (row,) = summary(session)
    assert row["verdict"] == "doubtful" and float(row["alpha_left"]) < 50
    assert row["message"].startswith("only ")
    assert row["removed_components"] == "2" and float(row["blink_left"]) < 10


def test_edits_hold_back_a_new_decomposition(session):
    set_statuses(session / TABLE, [0])
    before = stamps(session)
    for options in [], ["--force"]:
        run = again(session, "--pca", 10, *options)
        assert run.status == Exit.SOME_FAILED and "holds your decisions" in run.stderr
    assert stamps(session) == before
    (session / TABLE).unlink()
    again(session, "--pca", 10).succeeded()
    assert len(read_table(session / TABLE)) == 10


def test_another_rule_replaces_a_table_that_was_not_edited(session):
    again(session, "--remove", "2,3").succeeded()
    statuses = [row["status"] for row in read_table(session / TABLE)]
    assert statuses[:4] == ["good", "bad", "bad", "good"]


def test_a_table_as_a_spreadsheet_saves_it(session):
    n = report_of(session)["components"]
    rows = [f'"{"Bad " if k == 1 else "good"}"\t{k}.0\tnote' for k in reversed(range(n))]
    (session / TABLE).write_text("\ufeff" + "\r\n".join(["Status\tComponent\tmine", *rows, ""]))
    again(session).succeeded()
    assert report_of(session)["cleaning"]["removed"] == [2]


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("\tgood\t", "\tremove\t", "write good or bad"),
        ("\n1\t", "\n0\t", "twice, or out of range"),
        ("\n1\t", "\n99\t", "twice, or out of range"),
        ("\tstatus\t", "\tstate\t", "no column 'status'"),
        ("\n0\t.*", "", "rows, but there are"),
    ],
)
def test_a_wrong_table_is_refused_and_nothing_is_lost(session, old, new, phrase):
    (session / TABLE).write_text(re.sub(old, new, (session / TABLE).read_text(), count=1))
    before = stamps(session)
    run = again(session)
    assert run.status == Exit.SOME_FAILED and phrase in run.stderr
    assert stamps(session) == before


def test_average_reference_and_brainvision(session):
    again(session, "--reference", "average").succeeded()
    assert_close(cleaned(session), DATA - DATA.mean(0), 1e-5)
    again(session, "--format", "brainvision").succeeded()
    assert_close(read_matrix(session / "out/run1_clean.eeg", len(DATA)), DATA[:, :3000], 1e-6)


def test_someone_else_s_file_is_not_replaced(session):
    (session / "out/run2_clean.set").write_text("mine")
    assert again(session, "--remove", 1).status == Exit.SOME_FAILED
    assert (session / "out/run2_clean.set").read_text() == "mine"


def test_a_poor_result_cleans_nothing(tmp_path):
    run = clean(tmp_path, *write_runs(tmp_path, DATA), *NOTHING, "--maxsteps", 2)
    assert run.status == Exit.SOME_FAILED and "nothing was cleaned" in run.stderr
    assert not list(tmp_path.rglob("*_clean*")) and summary(tmp_path)[0]["verdict"] == "poor"


def test_without_the_model_it_says_how_to_get_it(tmp_path):
    run = clean(tmp_path, *write_runs(tmp_path, DATA))
    assert run.status == Exit.SOME_FAILED and "scripts/label-model" in run.stderr
    assert not list(tmp_path.rglob("*.wts"))


def test_a_session_from_before_the_model_gets_its_labels(tmp_path, label_model):
    runs, absent = write_runs(tmp_path, DATA), {"CUDAICA_LABEL_MODEL": str(tmp_path / "absent")}
    command = "clean", *runs, "-o", "out"
    cudaica(*command, *NOTHING, cwd=tmp_path, env=absent).succeeded()
    refused = cudaica(*command, cwd=tmp_path, env=absent)
    assert refused.status == Exit.SOME_FAILED and "scripts/label-model" in refused.stderr
    cudaica(*command, cwd=tmp_path).succeeded()
    assert component_of(tmp_path, 0) + 1 in report_of(tmp_path)["cleaning"]["removed"]


def test_labels_choose_in_clean_and_in_apply(tmp_path, label_model):
    data = DATA.copy()
    data[8] = 0
    clean(tmp_path, *write_runs(tmp_path, data)).succeeded()
    report, after = report_of(tmp_path), cleaned(tmp_path)
    labels, blink = np.array(report["labels"]), component_of(tmp_path, 0)
    by_rule = np.flatnonzero(labels[:, 1:3].max(1) > 0.9)
    assert report["cleaning"]["removed"] == sorted({*(by_rule + 1), blink + 1})
    assert "E9" in report["cleaning"]["interpolated"] and after[8].std() > 1

    # No label is ever this sure, so only the blinks themselves can take their component.
    clean(tmp_path, *RUNS, "--remove", "eye:1").succeeded()
    assert report_of(tmp_path)["cleaning"]["removed"] == [blink + 1]
    assert "of the blinks" in read_table(tmp_path / TABLE)[blink]["status_description"]
    clean(tmp_path, *RUNS, "--remove", "heart:1").succeeded().warned("of the blinks")

    arguments = ["out/run1-joined", "run1.set", "--remove", "Eye,brain:50%,2", "-o", "a.set"]
    cudaica("apply", *arguments, cwd=tmp_path).succeeded()
    removed = np.atleast_1d(load_set(tmp_path / "a.set")["etc"]["cudaica_apply"]["removed"])
    wanted = np.flatnonzero((labels[:, 2] > 0.9) | (labels[:, 0] > 0.5)) + 1
    assert list(removed) == sorted({*wanted, 2})


def test_without_positions_a_bad_channel_is_marked(tmp_path, label_model):
    data = DATA.copy()
    data[8] = 0
    labels = chanlocs(labels=[f"X{i}" for i in range(len(data))])
    write_set(tmp_path / "s.set", data, srate=RATE, chanlocs=labels)
    clean(tmp_path, "s.set").succeeded().warned("no component is removed by its label")
    account = report_of(tmp_path, "out/s")["cleaning"]
    assert "X8" in account["marked_bad"] and account["removed"] == account["interpolated"] == []


@pytest.mark.parametrize(
    ("options", "phrase"),
    [
        (["--remove", "eyes"], "no label"),
        (["--remove", "eye:0,8"], "with a point"),
        (["--remove", "eye:80"], "up to 1"),
        (["--reference", "Cz"], "--reference"),
        (["--format", "edf"], "--format"),
        (["--participant_label", "01"], "no EEG of participant 01"),
        (["--HtmlFile", "a.html"], "names its own files"),
        (["notes.txt"], "notes.txt"),
        (["."], "no BIDS study"),
    ],
)
def test_mistakes_are_refused_at_once(tmp_path, options, phrase):
    clean(tmp_path, "run1.set", *options).failed(Exit.SCRIPT, phrase)
    assert not list(tmp_path.iterdir())


def test_the_name_of_a_set_is_no_folder(tmp_path):
    clean(tmp_path, "run1.set", out="clean.set").failed(Exit.SCRIPT, "into a folder")


def test_two_runs_of_one_name_are_refused(tmp_path):
    clean(tmp_path, "a/run.set", "b/run.set").failed(Exit.OUTPUT, "both be written")
