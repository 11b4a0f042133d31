"""Writes EEGLAB sets. Level 5 is written here, apart from the code under test."""

from __future__ import annotations

import functools
import json
import struct
import subprocess
import zlib
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from support import Exit, binary, cudaica, write_matrix

# The class of an array and the type of its data element, as the MAT-file format numbers them.
CODES = {"float64": (6, 9), "float32": (7, 7), "int16": (10, 3), "int64": (14, 12)}
INT8, UINT8, UINT16, INT32, UINT32, MATRIX, COMPRESSED = 1, 2, 4, 5, 6, 14, 15
STRUCT, CHAR, NAME_BYTES = 2, 4, 32
EMPTY = np.zeros((0, 0))


def element(kind: int, payload: bytes) -> bytes:
    return struct.pack("<II", kind, len(payload)) + payload + bytes(-len(payload) % 8)


class Stored(NamedTuple):
    """An array given by its bytes, which need not agree with its shape."""

    flags: int
    shape: tuple
    body: bytes


def matrix(value, name="") -> bytes:
    """A str is text, and bytes are 8-bit text; a dict is a struct, and a list a struct array."""
    if isinstance(value, Stored):
        array_class, shape, body = value
    elif isinstance(value, (str, bytes)):
        text = value if isinstance(value, bytes) else value.encode("utf-16-le", "surrogatepass")
        kind, length = (UINT8, len(text)) if isinstance(value, bytes) else (UINT16, len(text) // 2)
        array_class, shape, body = CHAR, (min(length, 1), length), element(kind, text)
    elif isinstance(value, (dict, list)):
        items = [value] if isinstance(value, dict) else value
        array_class, shape = STRUCT, (1, len(items))
        body = struct.pack("<HHi", INT32, 4, NAME_BYTES)
        body += element(INT8, b"".join(key.encode().ljust(NAME_BYTES, b"\0") for key in items[0]))
        body += b"".join(matrix(item[key]) for item in items for key in items[0])
    else:
        array = np.atleast_2d(
            value if isinstance(value, (np.ndarray, np.generic)) else float(value)
        )
        (array_class, kind), shape = CODES[array.dtype.name], array.shape
        body = element(kind, array.tobytes(order="F"))
    flags = element(UINT32, struct.pack("<II", array_class, 0))
    dimensions = element(INT32, np.array(shape, "<i4").tobytes())
    return element(MATRIX, flags + dimensions + element(INT8, name.encode()) + body)


def built_for_tests(name: str) -> Path:
    path = Path(binary()).parent / "tests" / "formats" / name
    return path if path.exists() else pytest.skip(f"{name} is not built; 'make check' builds it")


def write_mat(path: Path, variables: dict, version="v6") -> Path:
    parts = [matrix(value, name) for name, value in variables.items()]
    if version == "v7":
        parts = [struct.pack("<II", COMPRESSED, len(z)) + z for z in map(zlib.compress, parts)]
    path.write_bytes(b"MATLAB 5.0 MAT-file".ljust(116) + bytes(8) + b"\0\1IM" + b"".join(parts))
    if version == "v7.3":
        level5 = path.rename(path.with_suffix(".level5"))
        subprocess.run([built_for_tests("save-as-v73"), level5, path], check=True)
        level5.unlink()
    return path


@functools.cache
def has_matio() -> bool:
    return "without matio" not in cudaica("--datafile", "none.set", *NOWHERE).stderr


NOWHERE = ("--weightsoutfile", "/dev/null", "--spherefile", "/dev/null")


def need_matio() -> None:
    if not has_matio():
        pytest.skip("cudaica is built without matio")


def write_set(path, samples, *, version="v6", whole=False, store="float32", epochs=1, **fields):
    """`store` is an element type, or a companion's extension. A field of None is left out."""
    need_matio()
    channels, count = samples.shape
    if store.startswith("."):
        write_matrix(path.with_suffix(store), samples.T if store == ".dat" else samples)
        data = path.with_suffix(store).name
    else:
        shape = (channels, count // epochs, epochs) if epochs > 1 else samples.shape
        data = samples.astype(store).reshape(shape, order="F")
    defaults = {"nbchan": channels, "trials": epochs, "pnts": count // epochs, "srate": 250}
    fields = {"setname": "test", **defaults, "data": data, "chanlocs": EMPTY, **fields}
    fields = {name: value for name, value in fields.items() if value is not None}
    return write_mat(path, {"EEG": fields} if whole else fields, version)


def chanlocs(**columns) -> list[dict]:
    """From one sequence per field, such as labels and theta."""
    return [dict(zip(columns, row)) for row in zip(*columns.values())]


def read_report(path) -> dict:
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(Path(path).read_bytes().decode(), parse_constant=refuse)


def checksum(samples, dtype=np.float32) -> str:
    return f"crc32:{zlib.crc32(samples.T.astype(dtype).tobytes()):08x}"


def decompose(path: Path, *options, maxsteps=3) -> dict:
    """Runs a set, with its outputs beside it, and returns the report."""
    cudaica(path, "--maxsteps", maxsteps, *options).succeeded()
    return read_report(path.with_suffix(".json"))


def assert_refused(path, *phrases):
    before = set(path.parent.iterdir())
    run = cudaica(path, "--maxsteps", 1).failed(Exit.DATA, path.name, *phrases)
    assert len(run.stderr.splitlines()) == 1 + len(run.warnings), "a library printed something"
    assert set(path.parent.iterdir()) == before
