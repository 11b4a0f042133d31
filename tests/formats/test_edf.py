"""EDF, BDF and their + forms."""

import os

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, shared_file
from support.amplifiers import LABELS, STEP, numbers, show, signal, signals, write_edf

VALUES = numbers()


@pytest.mark.parametrize("name", ["a.edf", "A.EDF", "a.bdf"])
@pytest.mark.parametrize("records", [1, 4, 400])
def test_samples_come_in_microvolts(tmp_path, name, records):
    shown = show(write_edf(tmp_path / name, signals(VALUES), records, seconds=4 / records))
    shown.holds(VALUES * STEP)
    assert (shown["rate"], shown.each("label"), shown.each("step")) == (100, LABELS, [STEP] * 4)
    assert shown.stderr == ""


@pytest.mark.parametrize("records", [2, 1000])
def test_long_files_are_read_in_pieces(tmp_path, records):
    values = np.random.default_rng(1).integers(-(2**23), 2**23, (4, 300_000))
    path = write_edf(tmp_path / "a.bdf", signals(values), records)
    show(path, channels="-2").holds(values[[0, 2, 3]] * STEP)


def test_units_offsets_and_inverted_ranges(tmp_path):
    channels = [
        signal("a", VALUES[0], "mV", ("-0,5", "0,5", -500, 500)),
        signal("b", VALUES[1], "\xb5V", (100, -100, -100, 100)),
        signal("c", VALUES[2], "V", (0, 0.002, -1000, 1000)),
        signal("d", VALUES[3], "", (-1, 1, -1, 1)),
    ]
    expected = VALUES * [[1], [-1], [1], [1]] + [[0], [0], [1000], [0]]
    assert_close(show(write_edf(tmp_path / "a.edf", channels)).samples, expected, 1e-7)


def test_other_signals_are_left_out_with_a_note(tmp_path):
    others = [signal("Slow", VALUES[0, :40]), signal("ECG II", VALUES[0])]
    others += [signal("Trigger", VALUES[1]), signal("Tilt", VALUES[2], "deg")]
    path = write_edf(tmp_path / "a.edf", others + signals(VALUES), annotations=[b""] * 4)
    shown = show(path).holds(VALUES * STEP).noted("Slow (sampled at 10 Hz)", "EDF Annotations")
    assert not shown.noted("ECG II (ECG), Trigger (TRIG), Tilt (MISC)").warnings
    show(path, channels="all,ECG,-Slow").holds(VALUES[[0, 0, 1, 2, 3]] * STEP)
    show(path, channels="Slow,Cz,Oz").failed(Exit.SCRIPT, "Slow", "10 Hz")


def test_annotations_count_from_the_first_record(tmp_path):
    annotations = [
        b"+0.25\x14\x14\0+1.25\x150.5\x14BAD_move\x14Augen \xc3\xb6ffnen\x14",
        b"+1.25\x14\x14\0+0.5\x14early\x14\0+99\x14outside\x14",
        b"+2.25\x14\x14own\x14",
        b"+3.25\x14\x14\0+4\x1560\x14long\x14",
    ]
    path = write_edf(tmp_path / "a.edf", signals(VALUES), annotations=annotations, variant="EDF+C")
    assert show(path)["events"] == [
        [25, 0, "early", ""],
        [100, 50, "BAD_move", "bad"],
        [100, 50, "Augen öffnen", ""],
        [200, 0, "own", ""],
        [375, 25, "long", ""],
    ]


@pytest.mark.parametrize("kind", ["edf", "bdf"])
def test_a_gap_is_a_boundary(tmp_path, kind):
    annotations = [b"+%d\x14\x14" % onset for onset in (0, 1, 60, 61)]
    annotations[3] += b"\0+61.5\x14after\x14\0+1.5\x1559\x14BAD\x14"
    path = tmp_path / f"a.{kind}"
    write_edf(path, signals(VALUES), annotations=annotations, variant=kind.upper() + "+D")
    assert show(path).holds(VALUES * STEP)["events"] == [
        [150, 100, "BAD", "bad"],
        [200, 0, "boundary", "boundary"],
        [350, 0, "after", ""],
    ]


def test_changes_of_status_are_events(tmp_path):
    status = np.full(400, 1 << 20)
    status[:100] += 1 << 16
    status[50:60] += 7
    status[60:70] += 300
    status[300:] += 1 << 16
    channels = [*signals(VALUES), signal("Status", status, "Boolean")]
    shown = show(write_edf(tmp_path / "a.bdf", channels, variant="24BIT")).holds(VALUES * STEP)
    assert shown["events"] == [[50, 0, "7", ""], [60, 0, "300", ""], [300, 0, *["boundary"] * 2]]


@pytest.mark.parametrize(
    ("declared", "phrase"), [(4, "cut short"), (-1, "unfinished"), (0, "unfinished"), (2, "more")]
)
def test_whole_records_are_used_with_a_warning(tmp_path, declared, phrase):
    path = write_edf(tmp_path / "a.edf", signals(VALUES), declared=declared)
    path.write_bytes(path.read_bytes()[:-1])
    show(path).holds(VALUES[:, :300] * STEP).warned("a.edf", phrase, "3 s")


@pytest.mark.parametrize(
    ("length", "phrase"),
    [(0, "empty"), (100, "within its header"), (900, "within its header"), (1300, "no whole")],
)
def test_a_file_without_a_whole_record_is_refused(tmp_path, length, phrase):
    path = write_edf(tmp_path / "a.edf", signals(VALUES))
    path.write_bytes(path.read_bytes()[:length])
    show(path).failed(Exit.DATA, "a.edf", phrase)


@pytest.mark.parametrize(
    ("fields", "phrase"),
    [
        ({"declared": 99999999}, "1157 days"),
        ({"signals": 9999}, "9999 signals"),
        ({"signals": -3}, "number of signals"),
        ({"size": 99999999}, "size"),
        ({"seconds": "nan"}, "duration"),
        ({"seconds": -1}, "duration"),
    ],
)
def test_absurd_headers_are_refused(tmp_path, fields, phrase):
    path = write_edf(tmp_path / "a.edf", signals(VALUES), **fields)
    show(path).failed(Exit.DATA, "a.edf", "damaged", phrase)


def test_absurd_records_are_refused(tmp_path):
    channels = [{**channel, "samples": 99999999} for channel in signals(VALUES)]
    show(write_edf(tmp_path / "a.edf", channels)).failed(Exit.DATA, "no whole record")


def test_a_public_recording():
    path = shared_file("data/eegmmidb/S001R03.edf")
    records = np.fromfile(path, "<i2", offset=66 * 256).reshape(125, -1)[:, : 64 * 160]
    shown = show(path).holds(np.hstack(records.reshape(125, 64, 160)))
    assert shown["events"][:2] == [[0, 672, "T0", ""], [672, 656, "T2", ""]]
    assert all(shown.each("place"))


@pytest.mark.parametrize(
    ("name", "label"), [("a.edf", "Trigger"), ("a.bdf", "Trigger"), ("a.edf", "STI 014")]
)
def test_each_rise_of_a_trigger_is_an_event(tmp_path, name, label):
    codes = np.repeat([0, 3, 0, 7, 200, 7, 0, 1], 50)
    channels = [*signals(VALUES), signal(label, codes, "mV", (-999, 999, -999, 999))]
    found = show(write_edf(tmp_path / name, channels))["events"]
    assert found == [[50, 0, "3", ""], [150, 0, "7", ""], [200, 0, "200", ""], [350, 0, "1", ""]]


def test_a_voltage_called_trigger_gives_no_events(tmp_path):
    path = write_edf(tmp_path / "a.edf", [*signals(VALUES), signal("Trigger", 4 * VALUES[0])])
    assert show(path)["events"] == []


def test_texts_in_other_code_pages_stay_apart(tmp_path):
    annotations = [b"+0\x14\x14\0+1\x14T\xf6ne\x14T\xe4ne\x14\0+4\x14stop\x14", b"", b"", b""]
    found = show(write_edf(tmp_path / "a.edf", signals(VALUES), annotations=annotations))["events"]
    assert [event[2] for event in found] == ["T\\xF6ne", "T\\xE4ne", "stop"]


@pytest.mark.parametrize("units", [[".V"] * 4, ["uV", "uV", "uV", "\xa6V"], ["counts"] * 4])
def test_a_garbled_unit_is_taken_for_microvolts(tmp_path, units):
    channels = [signal(*each) for each in zip(LABELS, VALUES, units, strict=True)]
    show(write_edf(tmp_path / "a.edf", channels)).holds(VALUES * STEP).noted("unit", "microvolts")


def test_another_version_in_the_header(tmp_path):
    path = write_edf(tmp_path / "a.edf", signals(VALUES))
    path.write_bytes(b"1.0" + path.read_bytes()[3:])
    show(path).holds(VALUES * STEP)


def test_what_a_headset_says_of_itself_is_no_eeg(tmp_path):
    others = ["TIME_STAMP_s", "INTERPOLATED", "RAW_CQ", "EQ_AF3", "BATTERY_PERCENT", "BIP12"]
    others += ["Validation", "Sample Index"]
    kept = [*LABELS, "EXG1", "Left mastoid"]
    path = write_edf(tmp_path / "a.edf", signals(numbers(14), others + kept))
    assert show(path).each("label") == kept


def test_a_file_too_large_is_refused_before_its_status_is_scanned(tmp_path):
    """The scan of four terabytes would outlast any test."""
    path = write_edf(tmp_path / "a.bdf", [*signals(VALUES), signal("Status", np.zeros(400))])
    try:
        os.truncate(path, 4 << 40)
    except OSError:
        pytest.skip("this file system has no room for a sparse file")
    cudaica(path).failed(Exit.SYSTEM, "memory")
    for options in ["--shard", "1/1"], ["--merge"], []:
        run = cudaica("batch", path, *options, cwd=tmp_path)
        assert run.status == Exit.SOME_FAILED and "memory" in run.stderr
