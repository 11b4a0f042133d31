"""BIDS tables of channels, and locations from labels."""

import numpy as np
import pytest
from support import Exit, assert_close
from support.amplifiers import LABELS, STEP, numbers, show, signals, write_edf

VALUES = numbers()
TABLE = "name\ttype\tstatus\nFp1\tVEOG\tgood\nFp2\tEEG\tbad\nCz\tEEG\tn/a\nOz\tEEG\tgood\n"


@pytest.fixture
def recording(tmp_path):
    folder = tmp_path / "study" / "sub-01" / "eeg"
    folder.mkdir(parents=True)
    return write_edf(folder / "sub-01_task-rest_run-1_eeg.edf", signals(VALUES))


def write_table(recording, text):
    recording.with_name("sub-01_task-rest_run-1_channels.tsv").write_bytes(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        TABLE,
        "\ufeff" + TABLE.replace("\n", "\r\n") + "\t\t\r\n\r\n",
        TABLE.replace("\n", "\r").upper(),
        TABLE.replace("\t", " \t ").rstrip(),
        '"' + TABLE.rstrip().replace("\t", '"\t"').replace("\n", '"\n"') + '"',
        'status\tnote\tname\ttype\nbad\t"a\t""b""\nc"\tFp2\tEEG\ngood\t\tFp1\tEOG\n',
    ],
)
def test_tables_as_people_save_them(recording, text):
    write_table(recording, text)
    shown = show(recording).holds(VALUES[2:] * STEP).noted("Fp1 (EOG), Fp2 (marked bad)")
    assert not shown.warnings


@pytest.mark.parametrize(
    ("channels", "used"),
    [("EEG", "Cz Oz"), ("all,EOG", "Fp1 Cz Oz"), ("all,fp2,-Oz", "Fp2 Cz"), ("1-3", "Fp1 Fp2 Cz")],
)
def test_channels_overrides_the_table(recording, channels, used):
    write_table(recording, TABLE)
    assert show(recording, channels=channels).each("label") == used.split()


def test_the_nearest_and_most_specific_table_applies(recording):
    def bad(level, name, label):
        (recording.parents[level] / name).write_text(f"name\tstatus\n{label}\tbad\n")
        return set(LABELS) - set(show(recording).each("label"))

    assert bad(3, "task-rest_channels.tsv", "Cz") == set()
    assert bad(2, "task-rest_channels.tsv", "Oz") == {"Oz"}
    assert bad(0, "sub-01_task-rest_run-10_channels.tsv", "Cz") == {"Oz"}
    assert bad(0, "sub-01_task-rest_run-1_channels.tsv", "Fp1") == {"Fp1"}
    assert bad(0, "sub-01_channels.tsv", "Fp2") == {"Fp1"}


def test_faulty_tables_are_named(recording):
    write_table(recording, TABLE.replace("\t", ","))
    show(recording).failed(Exit.DATA, "_channels.tsv", "tabs")
    write_table(recording, TABLE.replace("Fp2", '"Fp2'))
    show(recording).failed(Exit.DATA, "_channels.tsv", "quote")
    write_table(recording, TABLE.replace("Fp2", "F2").replace("n/a", "noisy"))
    show(recording).warned("'F2'").warned("'noisy'")
    write_table(recording, "name\tstatus\n\tbad\n")
    show(recording).warned("names no channels")


def places(tmp_path, labels):
    channels = signals(np.zeros((len(labels), 4)), labels)
    return show(write_edf(tmp_path / "a.edf", channels)).each("place")


def test_landmarks_lie_where_the_system_puts_them(tmp_path):
    sine, cosine = np.sin(np.pi / 10) / 2, np.cos(np.pi / 10) / 2
    expected = {"Cz": (0, 0), "Fz": (0, 0.25), "C4": (0.25, 0), "T7": (-0.5, 0), "Iz": (0, -0.625)}
    expected |= {"Fp1": (-sine, cosine), "O2": (sine, -cosine), "C1h": (-1 / 16, 0)}
    assert_close(places(tmp_path, list(expected)), np.array(list(expected.values())), 1e-7)


def test_labels_as_people_type_them(tmp_path):
    typed = {"FP1": "Fp1", "Fc5.": "FC5", "EEG Cz-Ref": "Cz", "T3": "T7", "t6": "P8"}
    typed |= {"EEG F3-A2": "F3", "O1-LE": "O1", "EEG_Pz": "Pz", "ffc3H": "FFC3h"}
    found = places(tmp_path, list(typed))
    assert all(found) and found == places(tmp_path, list(typed.values()))


@pytest.mark.parametrize(
    "labels",
    [
        [f"{bank}{number}" for bank in "ABCD" for number in range(1, 33)],
        ["Fp1-F7", "F7-T3", "T3-T5", "Fz-Cz"],
        ["E1", "Fp3", "C11", "Tz", "F"],
    ],
)
def test_other_systems_get_no_locations(tmp_path, labels):
    assert not any(places(tmp_path, labels))
