"""Writes EDF, BDF and BrainVision files, and shows what the readers make of any recording."""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from support import Run, binary, known_mixture

LABELS = ["Fp1", "Fp2", "Cz", "Oz"]
STEP = 0.25
TYPES = {"INT_16": "<i2", "UINT_16": "<u2", "INT_32": "<i4", "IEEE_FLOAT_32": "<f4"}


def numbers(channels=4, samples=400, seed=1) -> np.ndarray:
    """Whole numbers, as an amplifier stores them."""
    return np.round(known_mixture(channels, samples, seed=seed)[0] / STEP).astype(np.int64)


def signal(label, values, unit="uV", limits=(-512, 511.75, -2048, 2047)) -> dict:
    """By default, microvolts are STEP times the values."""
    return {"label": label, "values": np.asarray(values), "unit": unit, "limits": limits}


def signals(values, labels=LABELS) -> list[dict]:
    return [signal(label, row) for label, row in zip(labels, values, strict=True)]


def write_edf(path, channels, records=4, annotations=None, **fields) -> Path:
    """`annotations` has the bytes of each record. The extension chooses EDF or BDF."""
    width = 3 if path.suffix.lower() == ".bdf" else 2
    blocks = [s["values"].astype("<i4").view("u1").reshape(-1, 4)[:, :width] for s in channels]
    if annotations:
        text = b"".join(record.ljust(60 * width, b"\0") for record in annotations)
        blocks.append(np.frombuffer(text, "u1").reshape(-1, width))
        channels = [*channels, signal(path.suffix[1:].upper() + " Annotations", [], "")]
    count = len(channels)
    head = {"size": 256 * (count + 1), "variant": "", "declared": records, "seconds": 1}
    head = {**head, "signals": count, **fields}
    header = ("\xffBIOSEMI" if width == 3 else "0").ljust(168) + "01.01.2000.00.00"
    header += "{size:<8}{variant:<44}{declared:<8}{seconds:<8}{signals:<4}".format(**head)
    rows = [
        (s["label"], "", s["unit"], *s["limits"], "", s.get("samples", len(block) // records), "")
        for s, block in zip(channels, blocks)
    ]
    for column, room in zip(zip(*rows), (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)):
        header += "".join(str(cell).ljust(room) for cell in column)
    body = np.hstack([block.reshape(records, -1) for block in blocks])
    path.write_bytes(header.encode("latin-1") + body.tobytes())
    return path


def write_brainvision(path, values, labels=LABELS, markers=(), kind="INT_16", **keys) -> Path:
    """`keys` go to [Common Infos], where None leaves one out."""
    keys = {
        "Codepage": "UTF-8",
        "DataFile": path.stem + ".eeg",
        "MarkerFile": path.stem + ".vmrk",
        "DataFormat": "BINARY",
        "DataOrientation": "MULTIPLEXED",
        "NumberOfChannels": len(values),
        "SamplingInterval": 10000,
        **keys,
    }
    header = ["Brain Vision Data Exchange Header File Version 1.0", "; a=b", "[Common Infos]"]
    header += [f"{key}={value}" for key, value in keys.items() if value is not None]
    header += ["[Binary Infos]", f"BinaryFormat={kind}", "[Channel Infos]"]
    header += [f"Ch{i}={label},,{STEP},µV" for i, label in enumerate(labels, 1)]
    marks = ["Brain Vision Data Exchange Marker File, Version 1.0", "[Common Infos]"]
    marks += [f"Codepage={keys['Codepage'] or ''}", "[Marker Infos]"]
    marks += [f"Mk{i}={marker}" for i, marker in enumerate(markers, 1)]
    encoding = "utf-8" if keys["Codepage"] == "UTF-8" else "cp1252"
    path.write_bytes("\r\n".join([*header, ""]).encode(encoding))
    path.with_suffix(".vmrk").write_bytes("\r\n".join([*marks, ""]).encode(encoding))
    ordered = values if keys["DataOrientation"] == "VECTORIZED" else values.T
    path.with_suffix(".eeg").write_bytes(ordered.astype(TYPES[kind]).tobytes())
    return path


def edit(path: Path, old: str, new: str) -> None:
    assert old.encode() in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(old.encode(), new.encode()))


@dataclass
class Shown(Run):
    samples: np.ndarray | None = None

    def __getitem__(self, name):
        return json.loads(self.succeeded().stdout)[name]

    def each(self, field: str) -> list:
        return [channel[field] for channel in self["channels"]]

    def holds(self, expected) -> Shown:
        assert np.array_equal(self.succeeded().samples, expected)
        return self


def show(*paths, channels="all", locations=None) -> Shown:
    program = Path(binary()).parent / "tests" / "formats" / "show-recording"
    if not program.exists():
        pytest.skip("show-recording is not built; 'make check' builds it")
    with tempfile.NamedTemporaryFile() as output:
        command = [program, output.name, channels, *paths]
        env = os.environ | ({"LOCATIONS": str(locations)} if locations else {})
        done = subprocess.run(command, capture_output=True, timeout=60, check=False, env=env)
        shown = Shown(done.returncode, done.stdout.decode(), done.stderr.decode(errors="replace"))
        if shown.status == 0:
            values = np.fromfile(output.name, f"<f{shown['element_bytes']}")
            shown.samples = values.reshape(shown["samples"], -1).T
    return shown
