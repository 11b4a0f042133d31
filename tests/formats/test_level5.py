"""MAT-files of level 5: the ways in which writers store a value, and lengths that lie."""

import functools
import struct

import numpy as np
import pytest
from support import Exit, known_mixture
from support.applying import apply, decompose_set, labelled_set, load_set
from support.sets import (
    CHAR,
    INT8,
    INT32,
    MATRIX,
    STRUCT,
    UINT8,
    UINT16,
    UINT32,
    Stored,
    assert_refused,
    checksum,
    decompose,
    element,
    matrix,
    need_matio,
    write_set,
)

INT16, DOUBLE, UTF8 = 3, 9, 16
CELL, OBJECT, SPARSE, DOUBLE_CLASS, SINGLE_CLASS, UINT8_CLASS = 1, 3, 5, 6, 7, 9
LOGICAL, COMPLEX = 0x200, 0x800
WHOLE_NUMBERS = np.round(100 * known_mixture(3, 2000, seed=1)[0])
both_versions = pytest.mark.parametrize("version", ["v6", "v7"])


def doubles(*values):
    return element(DOUBLE, np.array(values, "<f8").tobytes())


def words(*values):
    return element(INT32, np.array(values, "<i4").tobytes())


def small(kind, payload):
    return struct.pack("<HH4s", kind, len(payload), payload)


def in_cell(value):
    return Stored(CELL, (1, 1), matrix(value))


@both_versions
@pytest.mark.parametrize(("array_class", "dtype"), [(DOUBLE_CLASS, "f8"), (SINGLE_CLASS, "f4")])
def test_whole_numbers_may_be_stored_narrow(tmp_path, version, array_class, dtype):
    narrow = element(INT16, WHOLE_NUMBERS.astype("<i2").tobytes(order="F"))
    path = write_set(
        tmp_path / "s.set",
        WHOLE_NUMBERS,
        version=version,
        data=Stored(array_class, WHOLE_NUMBERS.shape, narrow),
        srate=Stored(DOUBLE_CLASS, (1, 1), small(UINT8, bytes([200]))),
    )
    found = decompose(path)["input"]
    assert (found["checksum"], found["sample_rate"]) == (checksum(WHOLE_NUMBERS, dtype), 200)


def test_big_endian_set_is_read(tmp_path):
    def big(kind, payload):
        return struct.pack(">II", kind, len(payload)) + payload + bytes(-len(payload) % 8)

    need_matio()
    content = b"MATLAB 5.0 MAT-file".ljust(124) + b"\1\0MI"
    for name, value in {"nbchan": 3, "pnts": 2000, "trials": 1, "data": WHOLE_NUMBERS}.items():
        array = np.atleast_2d(value).astype(">f8")
        parts = (
            big(UINT32, struct.pack(">II", DOUBLE_CLASS, 0)),
            big(INT32, struct.pack(">ii", *array.shape)),
            struct.pack(">HH4s", 4, INT8, name.encode())
            if len(name) == 4
            else big(INT8, name.encode()),
            big(DOUBLE, array.tobytes(order="F")),
        )
        content += big(MATRIX, b"".join(parts))
    (tmp_path / "s.set").write_bytes(content)
    assert decompose(tmp_path / "s.set")["input"]["checksum"] == checksum(WHOLE_NUMBERS, "f8")


@both_versions
@pytest.mark.parametrize("whole", [False, True])
def test_every_kind_of_array_is_copied(tmp_path, version, whole):
    places = words(0, 2) + words(0, 1, 2)
    kinds = {
        "waves": Stored(DOUBLE_CLASS | COMPLEX, (1, 2), small(UINT8, b"\1\2") + doubles(0.5, -4)),
        "sparse": Stored(SPARSE, (3, 2), places + small(INT8, b"\7\xff")),
        "mask": Stored(SPARSE | LOGICAL, (3, 2), places + small(DOUBLE, b"\1\1")),
        "flags": Stored(UINT8_CLASS | LOGICAL, (1, 3), small(UINT8, b"\1\0\1")),
        "cells": Stored(CELL, (1, 3), matrix("a") + element(MATRIX, b"") + matrix(3)),
        "place": Stored(CHAR, (1, 4), element(UTF8, "K\u00f6ln".encode())),
        "blank": Stored(CHAR, (1, 1), element(UINT16, b"")),
        "table": Stored(OBJECT, (1, 1), element(INT8, b"inline")),
    }
    decompose_set(tmp_path, version=version, whole=whole, own=kinds)
    apply(tmp_path, "s", "s.set", "-o", "o.set").succeeded().warned("'own'", "MATLAB objects")
    own = load_set(tmp_path / "o.set")["own"]
    assert own["waves"].tolist() == [1 + 0.5j, 2 - 4j]
    assert own["sparse"].toarray().tolist() == [[7, 0], [0, 0], [0, -1]]
    assert own["mask"].toarray().tolist() == [[1, 0], [0, 0], [0, 1]]
    assert own["flags"].tolist() == [1, 0, 1]
    assert (own["cells"][0], own["cells"][1].size, own["cells"][2]) == ("a", 0, 3)
    assert own["place"] == "K\u00f6ln"
    assert own["blank"].size == own["table"].size == 0


NAMES = words(8) + element(INT8, b"latency\0")
LIES = {
    "too few numbers": Stored(DOUBLE_CLASS, (1, 100), doubles(1)),
    "too many numbers": Stored(DOUBLE_CLASS, (1, 1), doubles(1, 2, 3)),
    "text for numbers": Stored(DOUBLE_CLASS, (1, 1), small(UTF8, b"a")),
    "no such type": Stored(DOUBLE_CLASS, (1, 1), element(8, bytes(8))),
    "no such class": Stored(99, (1, 1), doubles(1)),
    "short imaginary part": Stored(DOUBLE_CLASS | COMPLEX, (1, 2), doubles(1, 2) + doubles(1)),
    "longer than its array": Stored(CHAR, (1, 400), struct.pack("<II", UTF8, 400)),
    "long small element": Stored(CHAR, (1, 8), struct.pack("<HH12x", UTF8, 8)),
    "half a character": Stored(CHAR, (1, 1), small(UINT16, b"a")),
    "negative dimension": Stored(CHAR, (0, -1), b""),
    "no dimensions": Stored(DOUBLE_CLASS, (), doubles(1)),
    "endless dimensions": Stored(DOUBLE_CLASS, (1,) * 5000, doubles(1)),
    "overflowing count": Stored(CELL, (65536,) * 4, b""),
    "missing cells": Stored(CELL, (1, 2**31 - 1), matrix(1)),
    "missing members": Stored(STRUCT, (1, 2**31 - 1), NAMES + matrix(1)),
    "a member that is no array": Stored(STRUCT, (1, 1), NAMES + doubles(1)),
    "sparse without values": Stored(SPARSE, (2, 2), words(0) + words(0, 1, 1)),
    "endless nesting": functools.reduce(lambda inner, _: in_cell(inner), range(100), 1),
}


@both_versions
@pytest.mark.parametrize("lie", LIES)
def test_array_that_lies_is_refused(tmp_path, version, lie):
    path = write_set(tmp_path / "s.set", WHOLE_NUMBERS, version=version, etc={"T0": LIES[lie]})
    assert_refused(path, "damaged")


@pytest.mark.parametrize("lie", ["too few numbers", "missing members"])
def test_lie_in_a_field_that_is_only_copied_writes_nothing(tmp_path, lie):
    decompose_set(tmp_path)
    labelled_set(tmp_path / "r.set", own=LIES[lie])
    apply(tmp_path, "s", "r.set", "-o", "o.set").failed(Exit.DATA, "r.set", "damaged")
    assert not (tmp_path / "o.set").exists()


def test_copy_that_stopped_before_the_last_fields_is_refused(tmp_path):
    """A file that was given its full size first ends in zeros."""
    path = write_set(tmp_path / "s.set", WHOLE_NUMBERS)
    path.write_bytes(path.read_bytes() + bytes(400))
    assert_refused(path, "cut short")
