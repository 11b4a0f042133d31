"""A set's events and marks, its BIDS table, and sets that are joined."""

import numpy as np
import pytest
from support import Exit, known_mixture
from support.amplifiers import LABELS, show
from support.sets import EMPTY, chanlocs, write_set

DATA = known_mixture()[0]
CHANLOCS = chanlocs(labels=LABELS)
VARIANTS = [("v6", False), ("v7", True), ("v7.3", False), ("v7.3", True)]


@pytest.mark.parametrize(("version", "whole"), VARIANTS)
def test_events(tmp_path, version, whole):
    events = chanlocs(
        type=["boundary", 7, "BAD_jump", -99, "lost"],
        latency=[100.5, 1, 501, 900.5, EMPTY],
        duration=[5000, EMPTY, 40, np.nan, 0],
    )
    path = write_set(tmp_path / "a.set", DATA, version=version, whole=whole, event=events)
    assert show(path)["events"] == [
        [0, 0, "7", ""],
        [100, 0, "boundary", "boundary"],
        [500, 40, "BAD_jump", "bad"],
        [900, 0, "boundary", "boundary"],
    ]


@pytest.mark.parametrize(("version", "whole"), VARIANTS)
def test_rejected_epochs(tmp_path, version, whole):
    reject = {"rejmanual": np.eye(4)[1], "rejjp": EMPTY, "rejthresh": np.array([0, 1, 0, 1.0])}
    path = tmp_path / "a.set"
    write_set(path, DATA, version=version, whole=whole, epochs=4, reject=reject)
    assert show(path)["events"] == [[first, 500, "rejected epoch", "bad"] for first in (500, 1500)]


def test_what_a_table_marks_is_left_out_of_a_set(tmp_path):
    path = write_set(tmp_path / "a.set", DATA, chanlocs=CHANLOCS)
    table = tmp_path / "a_channels.tsv"
    table.write_text("name\ttype\tstatus\nFp1\tEOG\tgood\nFp2\tEEG\tbad\n")
    assert not show(path).holds(DATA[2:]).noted("Fp1 (EOG), Fp2 (marked bad)").warnings
    show(path, channels="1-4").holds(DATA)
    table.write_text("name,type\n")
    show(path).failed(Exit.DATA, "a_channels.tsv", "tabs")


@pytest.mark.parametrize(
    ("label", "kind", "is_used"),
    [
        ("Status", "", False),
        ("STI 014", "", False),
        ("Trigger", "EEG", False),
        ("VEOG", "", False),
        ("X1", "stim", False),
        ("VEOG", "EEG", True),
        ("X1", "scalp", True),
    ],
)
def test_channels_are_typed_as_in_edf(tmp_path, label, kind, is_used):
    sensors = chanlocs(labels=[*LABELS[:3], label], type=["", "", "", kind])
    show(write_set(tmp_path / "a.set", DATA, chanlocs=sensors)).holds(DATA[: 3 + is_used])


def test_sets_are_joined(tmp_path):
    first = write_set(tmp_path / "a.set", DATA, chanlocs=CHANLOCS, epochs=4, store=".fdt")
    second = tmp_path / "b.set"
    write_set(second, DATA[::-1] / 3, chanlocs=CHANLOCS[::-1], epochs=4, store="float64")
    assert show(first, second).holds(np.hstack([DATA, DATA / 3]))["epochs"] == 8
    write_set(second, DATA, chanlocs=CHANLOCS)
    show(first, second).failed(Exit.DATA, "epochs of 500 samples")
    write_set(second, DATA, epochs=4)
    show(first, second).failed(Exit.DATA, "b.set has no labels")
