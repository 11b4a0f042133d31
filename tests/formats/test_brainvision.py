"""BrainVision's three files."""

import numpy as np
import pytest
from support import Exit, assert_close
from support.amplifiers import LABELS, STEP, TYPES, edit, numbers, show, write_brainvision

VALUES = numbers()


@pytest.fixture
def header(tmp_path):
    return write_brainvision(tmp_path / "a.vhdr", VALUES, markers=["Stimulus,S  1,11,1,0"])


@pytest.mark.parametrize("orientation", ["MULTIPLEXED", "VECTORIZED"])
@pytest.mark.parametrize("kind", TYPES)
def test_every_type_and_orientation(tmp_path, kind, orientation):
    values = VALUES + (40000 if kind == "UINT_16" else 0)
    path = write_brainvision(tmp_path / "a.vhdr", values, kind=kind, DataOrientation=orientation)
    shown = show(path).holds(values * STEP)
    assert (shown["rate"], shown.each("label"), shown.stderr) == (100, LABELS, "")
    assert shown.each("step") == [0 if "FLOAT" in kind else STEP] * 4


def test_big_endian_integers_after_an_offset(header):
    edit(header, "INT_16", "INT_16\nUseBigEndianOrder=YES\nDataOffset=3")
    header.with_suffix(".eeg").write_bytes(b"abc" + VALUES.T.astype(">i2").tobytes())
    show(header).holds(VALUES * STEP)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Brain Vision", "\ufeffBrainVision"),
        ("Brain Vision Data Exchange", "Other"),
        ("Common Infos", "common infos"),
        ("\r\n", "\r"),
        ("=", " = "),
        (",µV", ""),
        ("0.25,µV", "250,nV"),
        ("=a.", "=C:\\Vision\\Raw Files\\a."),
        ("=a.", "=$b."),
    ],
)
def test_headers_as_vendors_write_them(header, old, new):
    edit(header, old, new)
    shown = show(header).holds(VALUES * STEP)
    assert (shown["events"], shown.stderr) == ([[10, 1, "Stimulus/S  1", ""]], "")


@pytest.mark.parametrize("codepage", ["UTF-8", "ANSI", None])
def test_code_pages(tmp_path, codepage):
    labels, markers = ["Stirn ä", "a\\1b", "€", "Oz"], ["Comment,zurück,1,1,0"]
    path = write_brainvision(tmp_path / "Jörg.vhdr", VALUES, labels, markers, Codepage=codepage)
    shown = show(path).holds(VALUES * STEP)
    assert shown.each("label") == ["Stirn ä", "a,b", "€", "Oz"]
    assert (shown["events"], shown.stderr) == ([[0, 1, "Comment/zurück", ""]], "")


def test_markers(tmp_path):
    markers = [
        "New Segment,,1,1,0",
        "New Segment,,201,1,0,2020",
        "Bad Interval,Userdefined,11,20,0",
    ]
    markers += ["Comment,BAD_blink,391,50,0", "Stimulus,bad word,51,1,0", "Response,R 1,999,1,0"]
    assert show(write_brainvision(tmp_path / "a.vhdr", VALUES, markers=markers))["events"] == [
        [10, 20, "Bad Interval/Userdefined", "bad"],
        [50, 1, "Stimulus/bad word", ""],
        [200, 0, "New Segment/", "boundary"],
        [390, 10, "Comment/BAD_blink", "bad"],
    ]


def test_coordinates_come_before_labels(header):
    header.write_bytes(header.read_bytes() + b"[Coordinates]\nCh1=1,-45,0\nCh2=1,90,90\nCh3=0,0,0")
    assert_close(show(header).each("place"), [[-0.25, 0], [0, 0.5], [0, 0], [0, -0.5]], 1e-7)


def test_renamed_files(header):
    for extension in (".vhdr", ".eeg", ".vmrk"):
        header.with_suffix(extension).rename(header.with_name("b" + extension))
    shown = show(header.with_name("b.vhdr")).holds(VALUES * STEP).noted("a.eeg", "b.eeg")
    assert len(shown["events"]) == 1


def test_a_header_that_names_another_recordings_samples(header):
    copy = write_brainvision(header.with_name("b.vhdr"), -VALUES, DataFile="a.eeg")
    show(copy).holds(VALUES * STEP).warned("a.eeg", "b.eeg")


def test_missing_companions(header):
    header.with_suffix(".vmrk").unlink()
    show(header).holds(VALUES * STEP).warned("a.vmrk", "without events")
    header.with_suffix(".eeg").unlink()
    show(header).failed(Exit.DATA, "a.eeg", "copy it")


@pytest.mark.parametrize("points", [None, 400])
def test_a_truncated_file(tmp_path, points):
    for orientation in ("MULTIPLEXED", "VECTORIZED"):
        path = tmp_path / f"{orientation}.vhdr"
        write_brainvision(path, VALUES, DataOrientation=orientation, DataPoints=points)
        path.with_suffix(".eeg").write_bytes(path.with_suffix(".eeg").read_bytes()[:-3])
    show(tmp_path / "MULTIPLEXED.vhdr").holds(VALUES[:, :-1] * STEP).warned("cut short")
    show(tmp_path / "VECTORIZED.vhdr").failed(Exit.DATA, "cut short")


@pytest.mark.parametrize(
    ("old", "new", "phrase"),
    [
        ("BINARY", "ASCII", "as binary"),
        ("INT_16", "INT_12", "INT_12"),
        ("Channels=4", "Channels=2000000000", "limit"),
        ("Channels=4", "Channels=5", "Ch5"),
        ("Channels=4", "Channels=3", "Ch4"),
        ("Channels=4", "Channels=4\nDataPoints=900000000000", "days"),
        ("Channels=4", "Channels=4\nDataType=FREQUENCYDOMAIN", "DataType"),
        ("=10000", "=0", "SamplingInterval"),
        ("0.25", "0,25", "decimal point"),
    ],
)
def test_what_cannot_be_read_is_named(header, old, new, phrase):
    edit(header, old, new)
    show(header).failed(Exit.DATA, header.stem, phrase)


def test_floats_keep_their_values(tmp_path):
    values = np.random.default_rng(1).normal(size=(4, 100)).astype(np.float32)
    show(write_brainvision(tmp_path / "a.vhdr", values, kind="IEEE_FLOAT_32")).holds(values * STEP)


def test_a_mark_on_one_channel_counts_only_if_that_is_used(tmp_path):
    path = write_brainvision(tmp_path / "a.vhdr", VALUES, markers=["Bad Interval,,11,20,2"])
    assert show(path)["events"] == [[10, 20, "Bad Interval/", "bad"]]
    assert show(path, channels="-Fp2")["events"] == [[10, 20, "Bad Interval/", ""]]
    first = write_brainvision(tmp_path / "b.vhdr", -VALUES, LABELS[::-1])
    assert show(first, path, channels="-Fp2")["events"] == [[410, 20, "Bad Interval/", ""]]
    assert show(first, path, channels="-Cz")["events"] == [[410, 20, "Bad Interval/", "bad"]]


def test_a_marker_file_without_its_first_line(header):
    edit(header.with_suffix(".vmrk"), "Brain Vision Data Exchange Marker File, Version 1.0", "")
    assert show(header)["events"] == [[10, 1, "Stimulus/S  1", ""]]


def test_a_header_that_is_not_brainvisions(header):
    header.write_text("[Settings]\na=b\n")
    show(header).failed(Exit.DATA, "not BrainVision")
