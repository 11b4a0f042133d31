"""The screening on real subjects: as they are, and with faults planted in them."""

import numpy as np
import pytest
from support import shared_file
from support.amplifiers import show
from support.spoiling import (
    add_noise,
    add_pops,
    add_steps,
    bad_channels,
    report_on,
    share_left_out,
    warnings_of,
    write_bdf,
)

RATE = 160
RUNS = {
    "S001": [f"eegmmidb/S001R{run:02}.edf" for run in range(3, 11)],
    "S002": [f"subjects/S002R{run:02}.edf" for run in (3, 4, 7, 8, 11, 12)],
    "S004": [f"subjects/S004R{run:02}.edf" for run in (3, 4, 7, 8, 11, 12)],
    "Subject00": ["subjects/Subject00_1.edf"],
    "Subject03": ["subjects/Subject03_1.edf"],
    "tutorial": ["eeglab/eeglab_data.set"],
}
SUBJECTS = ["S001", "S002", "S004"]


def files(name):
    return [shared_file(f"data/{run}") for run in RUNS[name]]


def planted(folder, subject, spoil, *options):
    shown = show(files(subject)[0])
    x = spoil(shown.succeeded().samples[:, : 120 * RATE].astype(float))
    write_bdf(folder / "a.bdf", x, RATE, shown.each("label")[:64])
    return report_on(folder, "a.bdf", "--maxsteps", 0, *options), shown.each("label")


def covers(report, samples):
    gaps = [(gap["first_sample"] - 1, gap["last_sample"]) for gap in report["left_out"]]
    return np.array([any(first <= t < end for first, end in gaps) for t in samples])


@pytest.mark.parametrize("name", RUNS)
def test_a_sound_recording_raises_no_alarm(tmp_path, name):
    report = report_on(tmp_path, *files(name), "--maxsteps", 0)
    assert warnings_of(report) == [] and share_left_out(report) < 0.03
    found = bad_channels(report)
    assert len(found) <= 2 and not any(is_left_out for _, is_left_out in found.values())
    assert ("Ft8." in found) == (name == "S004")


def test_a_channel_that_is_bad_most_of_the_time_is_found_in_each_run(tmp_path):
    for run in files("S004"):
        assert "Ft8." in bad_channels(report_on(tmp_path, run, "--maxsteps", 0))


@pytest.mark.parametrize("subject", SUBJECTS)
def test_planted_channels_are_found(tmp_path, subject):
    noisy, flat, inverted = {"S001": (9, 42, 50), "S002": (21, 10, 12), "S004": (63, 30, 17)}[
        subject
    ]

    def spoil(x):
        x[flat], x[inverted] = 0, -x[inverted]
        return add_noise(x, RATE, (0, 120), 80, noisy)

    report, labels = planted(tmp_path, subject, spoil, "--dropchannels", "bad")
    found = bad_channels(report)
    wanted = {labels[noisy]: "noisy", labels[flat]: "flat", labels[inverted]: "uncorrelated"}
    assert {label: found.get(label) for label in wanted} == {
        k: (v, True) for k, v in wanted.items()
    }
    assert len(found) <= 6 and len(report["channels_used"]) == 64 - len(found)


@pytest.mark.parametrize("subject", SUBJECTS)
def test_noise_of_25_microvolts_on_one_channel_is_found(tmp_path, subject):
    report, labels = planted(
        tmp_path, subject, lambda x: add_noise(x, RATE, (0, 120), 25, 50), "--dropchannels", "bad"
    )
    assert bad_channels(report)[labels[50]] == ("noisy", True) and len(report["bad_channels"]) <= 6


@pytest.mark.parametrize("subject", SUBJECTS)
@pytest.mark.parametrize(
    "spoil",
    [lambda x: add_pops(x, RATE, 20, 1000), lambda x: add_steps(x, RATE, 30, 300)],
    ids=["pops", "steps"],
)
def test_planted_jumps_are_left_out(tmp_path, subject, spoil):
    report, _ = planted(tmp_path, subject, spoil)
    changes = np.abs(np.diff(spoil(np.zeros((64, 120 * RATE))), axis=1)).max(axis=0)
    jumps = np.flatnonzero(changes > 200) + 1
    assert len(jumps) >= 20 and covers(report, jumps).mean() >= 0.95
    assert share_left_out(report) < 0.12


@pytest.mark.parametrize("subject", SUBJECTS)
def test_a_run_with_another_reference_is_named(tmp_path, subject):
    first, second = files(subject)[:2]
    shown = show(second)
    x = shown.succeeded().samples[:, : 120 * RATE].astype(float)
    write_bdf(tmp_path / "cz.bdf", x - x[10], RATE, shown.each("label")[:64])
    warnings = warnings_of(report_on(tmp_path, first, "cz.bdf", "--maxsteps", 0))
    assert warnings[0].startswith("run 2 has another reference") and "(Cz..)" in warnings[0]
