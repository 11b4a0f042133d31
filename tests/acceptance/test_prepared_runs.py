"""From an amplifier's files to weights, scored by the independent judge on the clean recording."""

import runpy

import numpy as np
import pytest
from support import JUDGE, cudaica, read_matrix, shared_file
from support.sets import read_report

QUICK = ("--algorithm", "picard", "--precision", "mixed", "--tolerance", "1e-3")


@pytest.fixture(scope="module")
def judge():
    return runpy.run_path(str(JUDGE))


@pytest.fixture(scope="module")
def runs():
    return sorted(shared_file("data/eegmmidb").glob("*.edf"))


@pytest.fixture(scope="module")
def real64(judge, runs, tmp_path_factory):
    stem = tmp_path_factory.mktemp("joined") / "real64"
    judge["join"](stem, runs)
    return stem.with_suffix(".fdt")


def decompose(folder, *arguments):
    cudaica(*arguments, *QUICK, "-o", folder / "out").succeeded()
    return read_report(folder / "out.json")


def score(judge, real64, folder):
    return judge["score"](real64, 64, folder / "out.wts", folder / "out.sph")["mir"]


def test_the_filter_alone(judge, runs, real64, tmp_path):
    assert decompose(tmp_path, *runs, "--reject", "off")["left_out"] == []
    assert score(judge, real64, tmp_path) >= 155.8


def test_a_burst_is_left_out_and_the_blinks_are_not(judge, runs, real64, tmp_path):
    content = bytearray(runs[2].read_bytes())
    records = np.frombuffer(content, "<i2", offset=int(content[184:192])).reshape(125, -1)
    noise = np.random.default_rng(1).normal(scale=1000, size=(10, 64 * 160))
    records[60:70, : 64 * 160] += noise.astype(np.int16)
    (tmp_path / "noisy.edf").write_bytes(content)
    report = decompose(tmp_path, *runs[:2], tmp_path / "noisy.edf", *runs[3:])
    burst, *others = (gap for gap in report["left_out"] if gap["reason"] == "burst")
    # The subject's own electrodes jump or crackle a few times.
    assert sum(gap["to_seconds"] - gap["from_seconds"] for gap in others) < 5
    assert 309 <= burst["from_seconds"] <= 310 and 320 <= burst["to_seconds"] <= 321
    assert report["trained_samples"] > 0.98 * report["input"]["samples"]
    assert score(judge, real64, tmp_path) >= 155.5
    # The heartbeat is about as large as the blinks, so either may come first.
    (blinks,) = (k for k in range(2) if "eye" in report["hints"][k])
    strongest = np.abs(read_matrix(tmp_path / "out.winv", 64)[:, blinks]).argmax()
    assert report["channel_labels"][strongest].lower().startswith("fp")
