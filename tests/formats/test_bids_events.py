"""BIDS tables of events."""

import pytest
from support import Exit
from support.amplifiers import LABELS, numbers, show, signals, write_brainvision, write_edf
from support.sets import chanlocs, write_set

VALUES = numbers()
TABLE = "onset\tduration\ttrial_type\n0.5\t0\tleft\n1\t1.5\tBAD_move\n3\tn/a\trecht\u00df\n"
EVENTS = [[50, 0, "left", ""], [100, 150, "BAD_move", "bad"], [300, 0, "recht\u00df", ""]]


@pytest.fixture
def recording(tmp_path):
    folder = tmp_path / "sub-01" / "eeg"
    folder.mkdir(parents=True)
    return write_edf(folder / "sub-01_task-a_eeg.edf", signals(VALUES))


def with_table(recording, text):
    recording.with_name("sub-01_task-a_events.tsv").write_bytes(text.encode())
    return show(recording)


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\t\r\n") + "\t\t\r\n",
        TABLE.replace("trial_type", "Trial Type").replace(".", ",").replace("n/a", "NaN"),
        '"' + TABLE.rstrip().replace("\t", '"\t"').replace("\n", '"\n"') + '"',
        TABLE.replace("trial_type", "value") + "n/a\t0\tlost\n2\t0\tn/a\n",
    ],
)
def test_tables_as_people_save_them(recording, text):
    shown = with_table(recording, text)
    assert (shown["events"], shown.stderr) == (EVENTS, "")


def test_a_table_is_inherited(recording):
    (recording.parents[2] / "task-b_events.tsv").write_text(TABLE)
    assert show(recording)["events"] == []
    (recording.parents[2] / "task-a_events.tsv").write_text(TABLE)
    assert show(recording)["events"] == EVENTS


def test_one_name_with_several_values(recording):
    table = "onset\ttrial_type\tvalue\n1\ta\t1\n2\ta\t2\n3\tb\t7\n3.5\ta\tn/a\n"
    assert [event[2] for event in with_table(recording, table)["events"]] == [
        "a/1",
        "a/2",
        "b",
        "a/na",
    ]


def test_the_files_own_breaks_and_marks_stay(recording):
    markers = ["Stimulus,S  1,51,1,0", "Bad Interval,,101,150,0", "Bad Interval,,11,5,0"]
    header = write_brainvision(
        recording.with_suffix(".vhdr"), VALUES, markers=[*markers, "New Segment,,351,1,0"]
    )
    own = [[10, 5, "Bad Interval/", "bad"], [350, 0, "New Segment/", "boundary"]]
    assert with_table(header, TABLE)["events"] == [own[0], *EVENTS, own[1]]


def test_a_table_is_not_for_what_was_made_from_the_recording(recording):
    with_table(recording, TABLE)
    assert show(recording.rename(recording.with_stem("sub-01_task-a_eeg_cropped")))["events"] == []
    cut = chanlocs(type=["boundary"], latency=[20.5], duration=[100])
    path = write_set(
        recording.with_suffix(".set"), VALUES, chanlocs=chanlocs(labels=LABELS), event=cut
    )
    assert show(path).noted("cut out")["events"] == [[20, 0, "boundary", "boundary"]]


def test_onsets_in_milliseconds_get_a_warning(recording):
    with_table(recording, "onset\n500\n1000\n").warned("2 of the 2", "seconds")


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (TABLE.replace("\t", ","), "tabs"),
        (TABLE.replace("0.5", "0:30"), "'0:30' in row 1"),
        (TABLE.replace("1.5", "1.5 s"), "duration '1.5 s'"),
        ("onset\n" + "1\n" * 1_000_001, "1000000 rows"),
        ("onset" + "\tx" * 1000, "1000 columns"),
    ],
    ids=["commas", "time", "unit", "rows", "columns"],
)
def test_faulty_tables_are_named(recording, text, phrase):
    with_table(recording, text).failed(Exit.DATA, "_events.tsv", phrase)


@pytest.mark.parametrize("name", ["events", "channels", "electrodes"])
def test_an_absurd_table_is_refused_unread(recording, name):
    with recording.with_name(f"sub-01_{name}.tsv").open("wb") as table:
        table.truncate(1 << 36)
    show(recording).failed(Exit.DATA, f"_{name}.tsv", "limit")
