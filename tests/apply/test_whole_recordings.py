"""Folders, BrainVision, bad marks and long recordings. tests/acceptance asks MNE-Python too."""

import numpy as np
import pytest
from support import Exit, assert_close, cudaica
from support.amplifiers import STEP, numbers, show, signal, signals, write_edf
from support.applying import LABELS, apply, contents, load_set, without
from support.sets import need_matio

VALUES = numbers(6, 8000)
RUNS = ["run-1.edf", "run-2.edf"]


@pytest.fixture
def joined(tmp_path):
    for name, part in zip(RUNS, np.hsplit(VALUES, 2), strict=True):
        write_edf(tmp_path / name, signals(part, LABELS), 40)
    cudaica(*RUNS, "-o", "s", cwd=tmp_path).succeeded()
    return tmp_path


@pytest.mark.parametrize("runs", [[], RUNS])
def test_every_run_is_cleaned_into_a_new_folder(joined, runs):
    apply(joined, "s", *runs, "--remove", 1, 3, "-o", "a/b/", "--format", "brainvision").succeeded()
    cleaned = show(joined / "a/b/run-1.vhdr", joined / "a/b/run-2.vhdr")
    assert_close(cleaned.samples, without(joined, [1, 3], VALUES * STEP), 1e-5)
    assert (cleaned.each("label"), cleaned["rate"], cleaned.stderr) == (LABELS, 100, "")
    assert "removed numbers 1, 3 of 6" in (joined / "a/b/run-1.vhdr").read_text()


def test_no_run_is_written_unless_all_can_be(joined):
    (joined / "out").mkdir()
    (joined / "out/run-2.vmrk").write_text("mine")
    apply(joined, "s", "-o", "out", "--format", "vhdr").failed(Exit.OUTPUT, "run-2.vmrk")
    assert contents(joined / "out") == {"run-2.vmrk": b"mine"}
    for options in ["--force"], []:
        apply(joined, "s", "-o", "out", "--format", "vhdr", *options).succeeded()


@pytest.mark.parametrize(
    ("arguments", "status", "phrase"),
    [
        ([*RUNS, "-o", "o.vhdr"], Exit.SCRIPT, "folder"),
        ([RUNS[0], RUNS[0], "-o", "out", "--format", "fdt"], Exit.OUTPUT, "both"),
        ([RUNS[0], "-o", "o.edf"], Exit.SCRIPT, ".vhdr"),
        ([RUNS[0], "-o", "out", "--format", "fif"], Exit.SCRIPT, "'fif'"),
        ([RUNS[0], "-o", "o.vhdr", "--format", "set"], Exit.SCRIPT, "--format"),
    ],
)
def test_what_cannot_be_meant_is_refused(joined, arguments, status, phrase):
    before = contents(joined)
    apply(joined, "s", *arguments).failed(status, phrase)
    assert contents(joined) == before


@pytest.mark.parametrize("output", ["o.vhdr", "o.set"])
def test_a_bad_channel_stays_marked(tmp_path, output):
    if output == "o.set":
        need_matio()
    path = write_edf(tmp_path / "a.edf", signals(VALUES, LABELS), 80)
    (tmp_path / "a_channels.tsv").write_text("name\tstatus\tnote\nFp2\tbad\tloose\n")
    cudaica(path, "-o", tmp_path / "s").succeeded()
    apply(tmp_path, "s", path, "--remove", 1, "-o", output).succeeded().noted("not cleaned", "Fp2")
    assert "Fp2\tEEG\tµV\tloose\tbad\tn/a\n" in (tmp_path / "o_channels.tsv").read_text()
    assert "Fp2" not in show(tmp_path / output).each("label")
    if output == "o.set":
        assert load_set(tmp_path / output)["chanlocs"][1]["status"] == "bad"
        apply(tmp_path, "s", path, "-o", "o.vhdr").succeeded()


@pytest.mark.parametrize("output", ["o.vhdr", "o.set"])
def test_pieces_of_a_long_recording_keep_their_places(joined, output):
    if output == "o.set":
        need_matio()
    values, seconds = np.tile(VALUES, 25)[:, :199_900], np.arange(199_900) / 100
    wave = 1000 * np.sin(2 * np.pi * seconds * 7 / 1999)
    channels = [signal("Slow", np.round(wave[::10])), *signals(values, LABELS)]
    write_edf(joined / "long.edf", channels, 1999)
    apply(joined, "s", "long.edf", "--remove", 2, "-o", output, "--force").succeeded().noted(
        "resampled"
    )
    written = show(joined / output, channels="1-7").samples
    assert_close(written[0], wave * STEP, 2e-3)
    assert_close(written[1:], without(joined, [2], values * STEP), 1e-5)
