"""Writes recordings of the size that labs have.

night64 is an EDF file of real64's runs thirty times over, each time with fresh noise of one step.
The others are BrainVision files at 1000 Hz, and NAME.mix holds their true mixing.
"""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bench.judge import eegmmidb_records, mixing_matrix

MIXTURES = {
    "hour128": (128, 3_600_000),
    "hour256": (256, 3_600_000),
    "wide512": (512, 2_000_000),
    "wide1024": (1024, 2_000_000),
}
NIGHT_SECONDS = 29_760
PIECE = 40_000
EDF_FIELD_WIDTHS = (16, 80, 8, 8, 8, 8, 8, 80, 8, 32)


def night(path: Path, runs: list[Path], seconds: int = NIGHT_SECONDS) -> None:
    """Drops the annotation signal, and each run's last record, which ends in zeros."""
    files = [run.read_bytes() for run in runs]
    records = np.vstack([eegmmidb_records(file)[:-1] for file in files])
    first, at = files[0], 256
    header = first[:184] + f"{256 * 65:<52}{seconds:<8}".encode()
    header += first[244:252] + b"64  "
    for width in EDF_FIELD_WIDTHS:
        header += first[at : at + 64 * width]
        at += 65 * width
    random = np.random.default_rng(0)
    with path.open("wb") as file:
        file.write(header)
        for done in range(0, seconds, len(records)):  # a record is a second
            noise = random.integers(-1, 2, records.shape, dtype=np.int16)
            (records + noise)[: seconds - done].tofile(file)


def mixture(path: Path, channels: int, samples: int) -> None:
    mixing = mixing_matrix(np.random.default_rng(1), channels)
    burstiness = np.geomspace(0.63, 0.2, channels, dtype=np.float32)
    mixes = mixing.T.astype(np.float32)

    def sources(piece: int) -> NDArray[np.float32]:
        random = np.random.default_rng([1, piece])
        swell = random.standard_normal((PIECE // 16, channels), np.float32)
        envelope: NDArray[np.float32] = np.exp(burstiness * swell - burstiness**2)
        return np.repeat(envelope, 16, 0) * random.standard_normal((PIECE, channels), np.float32)

    with path.with_suffix(".eeg").open("wb") as file, ThreadPoolExecutor() as pool:
        for piece in pool.map(sources, range(samples // PIECE)):
            (piece @ mixes).tofile(file)
    mixing.T.astype("<f8").tofile(path.with_suffix(".mix"))
    common = ["[Common Infos]", "Codepage=UTF-8", f"DataFile={path.stem}.eeg"]
    markers = ["Brain Vision Data Exchange Marker File, Version 1.0", *common, "[Marker Infos]"]
    path.with_suffix(".vmrk").write_text("\n".join(markers) + "\n")
    header = [
        "Brain Vision Data Exchange Header File Version 1.0",
        *common,
        f"MarkerFile={path.stem}.vmrk",
        "DataFormat=BINARY",
        "DataOrientation=MULTIPLEXED",
        f"NumberOfChannels={channels}",
        "SamplingInterval=1000",
        "[Binary Infos]",
        "BinaryFormat=IEEE_FLOAT_32",
        "[Channel Infos]",
        *(f"Ch{k}=E{k},,1,uV" for k in range(1, channels + 1)),
    ]
    path.write_text("\n".join(header) + "\n")
