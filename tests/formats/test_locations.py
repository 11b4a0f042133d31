"""Positions from BIDS and from --locations."""

import json

import numpy as np
import pytest
from support import Exit, assert_close
from support.amplifiers import show, signals, write_edf

# Degrees down from the vertex, and clockwise from the nose.
STANDARD = {"Fpz": (90, 0), "T8": (90, 90), "Oz": (90, 180), "T7": (90, -90), "Fz": (45, 0)}
STANDARD |= {"C4": (45, 90), "Pz": (45, 180), "C3": (45, -90), "Fp2": (90, 18), "Cz": (0, 0)}
DOWN, ROUND = np.radians(list(STANDARD.values())).T
POINTS = np.c_[np.sin(DOWN) * np.sin(ROUND), np.sin(DOWN) * np.cos(ROUND), np.cos(DOWN)]
PLACES = np.c_[np.sin(ROUND), np.cos(ROUND)] * DOWN[:, None] / np.pi
NOSE_ON_X = POINTS[:, [1, 0, 2]] * [1, -1, 1]
NUMBERED = [f"E{k}" for k in range(1, 11)]


def lines(form, rows, labels=NUMBERED):
    return "".join(form.format(*row, label=label) for label, row in zip(labels, rows, strict=True))


def table(points, labels=NUMBERED):
    return "name\tx\ty\tz\n" + lines("{label}\t{}\t{}\t{}\n", points, labels)


ANGLES = np.degrees(np.c_[DOWN, np.pi / 2 - ROUND])
ELECTRODE = (
    "<Electrode>\n<Name>{label}</Name><Theta>{}</Theta><Phi>{}</Phi><Radius>1</Radius></Electrode>"
)
FORMS = {
    "sfp": "FidNz 9 0 -4\r\nFidT9 0 8 -4\r\nFidT10 0 -8 -4\r\n"
    + lines("{label}  {} {} {}\r\n", 9 * NOSE_ON_X),
    "elc": "UnitPosition mm\nPositions\n"
    + lines("{} {} {}\n", 90 * POINTS)
    + "Labels\n"
    + "\n".join(NUMBERED),
    "ELC": "# ASA\nPositions\n" + lines("{label} :\t{}\t{}\t{}\n", 90 * POINTS),
    "loc": lines("1\t{}\t{}\t{label}..\n", np.c_[np.degrees(ROUND), DOWN / np.pi]),
    "ced": "Number\tlabels\tX\tY\tZ\t\n" + lines("1\t{label}\t{}\t{}\t{}\t\n", NOSE_ON_X),
    "bvef": "<Electrodes>" + lines(ELECTRODE, ANGLES) + "</Electrodes>",
    "tsv": table(0.09 * POINTS + [0, 0.01, 0.04]),
    "csv": table(POINTS).replace("\t", ","),
    "txt": "Site Theta Phi\n" + lines("{label} {} {}\n", ANGLES),
}


def recording(folder, labels=NUMBERED):
    return write_edf(folder / "sub-01_task-a_eeg.edf", signals(np.zeros((len(labels), 4)), labels))


def located(folder, name, text, labels=NUMBERED):
    (folder / name).write_bytes(text.encode())
    return show(recording(folder, labels), locations=folder / name)


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_map(tmp_path, form):
    shown = located(tmp_path, f"cap.{form}", FORMS[form], NUMBERED[::-1])
    assert_close(shown.each("place"), PLACES[::-1], 1e-6)
    assert shown.stderr == ""


@pytest.mark.parametrize(("system", "points"), [("CapTrak", POINTS), ("EEGLAB", NOSE_ON_X)])
def test_bids_electrodes_in_their_system(tmp_path, system, points):
    (tmp_path / "sub-01_space-a_electrodes.tsv").write_text(
        table(90 * points) + "X\tn/a\tn/a\tn/a\n"
    )
    (tmp_path / "sub-01_space-a_coordsystem.json").write_text(
        json.dumps({"EEGCoordinateSystem": system})
    )
    assert_close(show(recording(tmp_path)).each("place"), PLACES, 1e-6)


def test_standard_labels_show_where_the_nose_is(tmp_path):
    shown = located(tmp_path, "cap.tsv", table(NOSE_ON_X, STANDARD), list(STANDARD))
    assert_close(shown.noted("turned by 90").each("place"), PLACES, 1e-6)


def test_a_cap_with_other_labels_is_taken_in_order(tmp_path):
    labels = [f"A{k}" for k in range(1, 11)] + ["EXG1", "Status"]
    places = (
        located(tmp_path, "cap.tsv", table(POINTS, STANDARD), labels).noted("order").each("place")
    )
    assert_close(places[:10], PLACES, 1e-6)
    assert places[10:] == [None]
    located(tmp_path, "cap.tsv", table(POINTS), labels[:5]).failed(
        Exit.DATA, "cap.tsv", "do not fit"
    )


@pytest.mark.parametrize(
    ("name", "text", "phrase"),
    [
        ("cap.sfp", "E1 1 2 3\r\n\r\nE2 1 2\r\n", "line 3"),
        ("cap.elc", "Positions\n1 2 3\n4 5 6\nLabels\nE1\n", "2 positions but 1 labels"),
        ("cap.bvef", "<html/>", "no electrodes"),
        ("cap.tsv", "name\tx\ty\nE1\t1\t2\n", "'z'"),
        ("cap.sfp", "E1 1 2 3\n" * 20001, "limit"),
    ],
    ids=["sfp", "elc", "bvef", "tsv", "long"],
)
def test_faulty_files_are_named(tmp_path, name, text, phrase):
    located(tmp_path, name, text).failed(Exit.DATA, name, phrase)
