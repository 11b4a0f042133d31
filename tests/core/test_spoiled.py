"""At the defaults, a spoiled recording gives back its sources, and a sound one loses nothing."""

import json

import numpy as np
import pytest
from support import cudaica
from support.sets import chanlocs, write_set
from support.sources import simulate
from support.spoiling import (
    LABELS,
    add_noise,
    add_pops,
    add_steps,
    add_swings,
    bad_channels,
    report_on,
    share_left_out,
    sources_found,
    warnings_of,
    waxing_mixture,
    write_bdf,
)

QUICK = ("--tolerance", 1e-4)
UNTRAINED = ("--maxsteps", 0)
RATE = 200
MAPS, SOURCES = waxing_mixture(8, RATE)


def mixed():
    return MAPS @ SOURCES


def screened(folder, x, *options, labels=None):
    write_bdf(folder / "a.bdf", x, RATE, labels)
    return report_on(folder, "a.bdf", *options)


def reasons(report):
    return {gap["reason"] for gap in report["left_out"]}


def add_recurring_noise(x, rate, size):
    for second in range(0, 58, 2):
        add_noise(x, rate, (second + 0.5, second + 1.1), size, seed=second)
    return x


FAULTS = {
    "pop": (lambda x, rate: add_pops(x, rate, 15, 500), 0.2),
    "step": (lambda x, rate: add_steps(x, rate, 15, 200), 0.1),
    "burst": (lambda x, rate: add_noise(x, rate, (10, 34), 100), 0.41),
    "burst of movements": (lambda x, rate: add_swings(x, rate, 10, 200), 0.15),
    "burst of faint movements": (lambda x, rate: add_swings(x, rate, 10, 20), 0.08),
    "burst of many faint movements": (lambda x, rate: add_swings(x, rate, 25, 30), 0.25),
    "burst of slow movements": (lambda x, rate: add_swings(x, rate, 10, 40, seconds=0.7), 0.15),
    "burst of faint noise every 2 s": (lambda x, rate: add_recurring_noise(x, rate, 10), 0.5),
    "burst on two channels": (lambda x, rate: add_noise(x, rate, (5, 10), 200, slice(1, 3)), 0.1),
}


@pytest.mark.parametrize(("channels", "rate"), [(6, 100), (12, 500)])
@pytest.mark.parametrize("fault", FAULTS)
def test_every_source_comes_back(tmp_path, fault, channels, rate):
    spoil, most = FAULTS[fault]
    maps, sources = waxing_mixture(channels, rate, seed=channels)
    write_bdf(tmp_path / "a.bdf", spoil(maps @ sources, rate), rate)
    report = report_on(tmp_path, "a.bdf", *QUICK)
    assert sources_found(tmp_path, maps) == channels and report["verdict"] == "sound"
    assert fault.split()[0] in reasons(report) and share_left_out(report) < most


def test_noise_over_most_of_a_recording_is_left_out_with_a_warning(tmp_path):
    report = screened(tmp_path, add_noise(mixed(), RATE, (5, 47), 100), *QUICK)
    assert sources_found(tmp_path, MAPS) == 8
    assert warnings_of(report)[0].startswith("70% of the recording is spoiled")


@pytest.mark.parametrize(
    ("channels", "rate", "seconds", "size"),
    [(16, 250, (10, 34), 10), (16, 128, (33, 60), 7), (12, 500, (41, 53), 10)],
)
def test_faint_noise_that_lasts_is_left_out(tmp_path, channels, rate, seconds, size):
    maps, sources = waxing_mixture(channels, rate, seed=channels)
    write_bdf(tmp_path / "a.bdf", add_noise(maps @ sources, rate, seconds, size), rate)
    report = report_on(tmp_path, "a.bdf", *QUICK)
    assert sources_found(tmp_path, maps) == channels and report["verdict"] == "sound"
    assert share_left_out(report) == pytest.approx((seconds[1] - seconds[0]) / 60, abs=0.04)


def test_faint_noise_that_stays_in_is_warned_of(tmp_path):
    maps, sources = waxing_mixture(16, RATE)
    x = add_noise(maps @ sources, RATE, (10, 34), 10)
    assert "dominate" in warnings_of(screened(tmp_path, x, *UNTRAINED, "--reject", "off"))[0]


@pytest.mark.parametrize("swelling", [slice(None), slice(0, 4), slice(0, 1)])
def test_sources_that_swell_for_a_while_are_no_noise(tmp_path, swelling):
    sources = SOURCES.copy()
    sources[swelling, 10 * RATE : 34 * RATE] *= 1.7
    assert screened(tmp_path, MAPS @ sources, *UNTRAINED)["left_out"] == []


def test_where_all_channels_pop_none_is_blamed_and_the_loss_is_warned_of(tmp_path):
    maps, sources = waxing_mixture(12, 1000, 40, seed=12)
    write_bdf(tmp_path / "a.bdf", add_pops(maps @ sources, 1000, 80, 500), 1000)
    report = report_on(tmp_path, "a.bdf", *UNTRAINED)
    assert report["bad_channels"] == [] and "is spoiled" in warnings_of(report)[0]


@pytest.mark.parametrize(("count", "size"), [(30, 500), (30, 100), (120, 500)])
@pytest.mark.parametrize(("channels", "rate"), [(8, 500), (16, 250)])
def test_a_channel_that_pops_in_every_block_is_named(tmp_path, channels, rate, count, size):
    maps, sources = waxing_mixture(channels, rate)
    write_bdf(tmp_path / "a.bdf", add_pops(maps @ sources, rate, count, size, [3]), rate)
    report = report_on(tmp_path, "a.bdf", *UNTRAINED)
    assert bad_channels(report) == {"F4": ("pops", True)} and share_left_out(report) < 0.01


@pytest.mark.parametrize("channels", [8, 16])
@pytest.mark.parametrize(
    "spoil",
    [lambda x: add_noise(x, RATE, (0, 60), 25, 3), lambda x: add_pops(x, RATE, 400, 300, [3])],
    ids=["hiss", "pops that run together"],
)
def test_a_channel_with_much_of_its_own_is_noisy(tmp_path, channels, spoil):
    x = spoil(np.matmul(*waxing_mixture(channels, RATE)))
    report = screened(tmp_path, x, *UNTRAINED, "--dropchannels", "bad")
    assert bad_channels(report) == {"F4": ("noisy", True)} and report["left_out"] == []


def test_a_channel_that_falls_silent_is_dead(tmp_path):
    x = mixed()
    x[3, 30 * RATE :] = np.random.default_rng(0).normal(scale=0.2, size=30 * RATE)
    assert bad_channels(screened(tmp_path, x, *UNTRAINED)) == {"F4": ("dead", True)}


def test_a_silent_start_does_not_make_a_burst_of_the_rest(tmp_path):
    x = mixed()
    x[:, : 12 * RATE] = np.random.default_rng(0).normal(scale=0.2, size=(8, 12 * RATE))
    assert share_left_out(screened(tmp_path, x, *UNTRAINED)) < 0.01


def seizure(x):
    time = np.arange(x.shape[1]) / RATE
    swell = np.clip(np.minimum(time - 20, 25 - time), 0, 1)
    return x + np.outer([0, 1, 0.6, 0.5, 0, 0, 0.3, 0], 600 * swell * np.sin(10 * np.pi * time))


FIELD = np.array([1, 0.9, 0.4, 0.4, 0.1, 0.1, 0, 0])
SOURCES_THAT_ARE_LOUD = {
    "nothing": lambda x: x,
    "blinks": lambda x: add_swings(x, RATE, 12, 300, FIELD),
    "faint blinks": lambda x: add_swings(x, RATE, 12, 40, FIELD),
    "slow blinks": lambda x: add_swings(x, RATE, 12, 150, FIELD, seconds=1.2),
    "two blinks": lambda x: add_swings(x, RATE, 2, 300, FIELD),
    "two faint blinks": lambda x: add_swings(x, RATE, 2, 100, FIELD),
    "one blink": lambda x: add_swings(x, RATE, 1, 300, FIELD),
    "blinks on one channel": lambda x: add_swings(x, RATE, 12, 300, np.eye(8)[0]),
    "seizure": seizure,
    "sharp responses": lambda x: x + np.outer(FIELD, 300 * (np.arange(x.shape[1]) % 777 < 3)),
}


@pytest.mark.parametrize("name", SOURCES_THAT_ARE_LOUD)
def test_a_single_source_is_kept_however_loud(tmp_path, name):
    x = SOURCES_THAT_ARE_LOUD[name](mixed())
    for reject in "auto", "off":
        report = screened(tmp_path, x, *UNTRAINED, "--reject", reject)
        assert (report["left_out"], report["bad_channels"], warnings_of(report)) == ([], [], [])


@pytest.mark.parametrize("seed", range(8))
def test_saccades_blinks_and_beats_stay_however_still_their_sources_are_between(tmp_path, seed):
    maps, sources, _ = simulate(seed=seed)
    x = add_noise(maps @ sources, 250, (0, 60), 0.5)
    report = report_on(tmp_path, write_bdf(tmp_path / "a.bdf", x, 250), *UNTRAINED)
    assert share_left_out(report) < 0.02 and len(report["channels_used"]) == len(maps)


def with_ninth(row):
    return np.vstack([mixed(), row])


RANDOM, COUNT = np.random.default_rng(1), SOURCES.shape[1]
BROKEN = {
    "dead": np.where(np.arange(COUNT) < 18 * RATE, mixed()[0] - mixed()[3] / 2, 0),
    "flat": (RANDOM.random(COUNT) < 0.002) / 32,
    "clipped": np.clip(RANDOM.normal(scale=30, size=COUNT), -20, 20),
    "unconnected": RANDOM.normal(scale=1000, size=COUNT),
    "pops": add_pops(RANDOM.normal(scale=3, size=(1, COUNT)), RATE, 30, 800)[0],
}


@pytest.mark.parametrize("fault", BROKEN)
def test_a_broken_channel_goes_and_the_seconds_stay(tmp_path, fault):
    order = [0, 1, 2, 8, 3, 4, 5, 6, 7]
    report = screened(tmp_path, with_ninth(BROKEN[fault])[order], *QUICK)
    assert bad_channels(report) == {"F4": (fault, True)} and report["verdict"] == "sound"
    assert report["channels_used"] == [1, 2, 3, 5, 6, 7, 8, 9] and share_left_out(report) < 0.01
    assert sources_found(tmp_path, np.vstack([MAPS, np.zeros(8)])[order]) == 8
    assert any("4 (F4)" in note for note in report["notes"]) and "F4" in report["preparation"]


def test_a_result_without_a_dropped_channel_is_that_of_leaving_it_out_by_hand(tmp_path):
    report = screened(tmp_path, with_ninth(BROKEN["dead"]), *QUICK)
    assert any("dead for 70% of the time, from 18 s" in note for note in report["notes"])
    cudaica("a.bdf", "-o", "hand", "--channels", "1-8", *QUICK, cwd=tmp_path).succeeded()
    by_hand = json.loads((tmp_path / "hand.json").read_text())
    for field in "output_checksum", "input", "channel_labels", "channel_means", "mir":
        assert report[field] == by_hand[field]
    cudaica("apply", "out", "a.bdf", "--remove", 1, "-o", "b.fdt", cwd=tmp_path).succeeded()
    cudaica("compare", "out", "hand", cwd=tmp_path).succeeded()


@pytest.mark.parametrize("options", [("--dropchannels", "off"), ("--pca", 9)])
def test_what_a_job_states_keeps_a_dead_channel_and_it_is_warned_of(tmp_path, options):
    report = screened(tmp_path, with_ninth(BROKEN["dead"]), *UNTRAINED, *options)
    assert bad_channels(report) == {"O1": ("dead", False)} and len(report["channels_used"]) == 9
    assert warnings_of(report)[0].startswith("channel 9 (O1) is dead")


def test_a_nearly_flat_channel_that_stays_costs_no_other_its_rank(tmp_path):
    screened(tmp_path, with_ninth(BROKEN["flat"]), *QUICK, "--dropchannels", "off")
    assert sources_found(tmp_path, np.vstack([MAPS, np.zeros(8)])) == 8


def test_spare_inputs_go_unless_they_are_on_the_head(tmp_path):
    random = np.random.default_rng(2)
    loose = random.normal(scale=40, size=(2, COUNT))
    railing = np.clip(3e4 * random.normal(size=(2, COUNT)).cumsum(axis=1), -2e5, 2e5)
    mastoid = mixed()[0] + random.normal(scale=3, size=COUNT)
    x = np.vstack([mixed(), mastoid, loose, railing, np.full(COUNT, 2e5)])
    labels = LABELS[:8] + [f"EXG{k}" for k in range(1, 7)]
    report = screened(tmp_path, x, *UNTRAINED, labels=labels)
    assert report["channel_labels"] == labels[:9] and report["left_out"] == []


def test_an_amplifier_that_drops_out_costs_seconds_and_no_channels(tmp_path):
    x = mixed()
    x[4:, 10 * RATE : 20 * RATE] = 0
    report = screened(tmp_path, x, *UNTRAINED)
    assert report["bad_channels"] == [] and 0.16 < share_left_out(report) < 0.18


def join(folder, second, *options, step=1 / 32):
    write_bdf(folder / "1.bdf", mixed()[:, : 36 * RATE], RATE)
    write_bdf(folder / "2.bdf", second(mixed()[:, 36 * RATE :]), RATE, step=step)
    return report_on(folder, "1.bdf", "2.bdf", *options)


@pytest.mark.parametrize(
    ("second", "step", "phrase"),
    [
        (lambda x: 1000 * x, 10, "times larger than run 1"),
        (lambda x: x / 10, 1 / 32, "times smaller than run 1"),
        (lambda x: x - x[7], 1 / 32, "another reference than run 1; channel 8 (P4) is flat in"),
        (lambda x: x - x.mean(axis=0), 1 / 32, "another reference than run 1; it is left out"),
    ],
)
def test_a_run_that_does_not_belong_is_named_and_left_out(tmp_path, second, step, phrase):
    report = join(tmp_path, second, *QUICK, step=step)
    (warning,) = warnings_of(report)
    assert warning.startswith("run 2 ") and phrase in warning
    assert reasons(report) == {"odd run"} and sources_found(tmp_path, MAPS) == 8


def test_runs_may_differ_somewhat_in_size_and_in_step(tmp_path):
    for report in (
        join(tmp_path, lambda x: 3 * x, *UNTRAINED),
        join(tmp_path, lambda x: x, *UNTRAINED, step=2),
    ):
        assert (report["left_out"], warnings_of(report), report["rank"]) == ([], [], 8)


def test_a_burst_in_one_run_gives_it_no_other_reference(tmp_path):
    report = join(tmp_path, lambda x: add_noise(x, RATE, (2, 10), 100), *UNTRAINED)
    assert reasons(report) == {"burst"} and warnings_of(report) == []


def test_a_channel_that_is_dead_in_one_run_goes(tmp_path):
    report = join(tmp_path, lambda x: x * (np.arange(8) != 2)[:, None], *UNTRAINED)
    assert bad_channels(report) == {"F3": ("dead", True)}
    assert report["left_out"] == [] and warnings_of(report) == []


def test_a_coarse_file_is_named_as_the_cause_of_a_low_rank(tmp_path):
    maps, sources = waxing_mixture(16, RATE)
    write_bdf(tmp_path / "a.bdf", maps @ sources, RATE, step=6)
    notes = report_on(tmp_path, "a.bdf", *UNTRAINED)["notes"]
    assert any("in steps of 6, which hides" in note for note in notes)


def drift(size):
    slow = np.random.default_rng(3).normal(size=(8, 13))
    time = np.linspace(0, 12, COUNT)
    return 15 * size * np.array([np.interp(time, np.arange(13), row) for row in slow])


def as_set(folder, x, *options, **fields):
    write_set(folder / "a.set", x, srate=RATE, chanlocs=chanlocs(labels=LABELS[:8]), **fields)
    return report_on(folder, "a.set", *options)


def test_a_set_is_filtered_if_it_drifts_and_only_then(tmp_path):
    assert as_set(tmp_path, mixed() + drift(0.4), *QUICK)["settings"]["highpass"] == 1
    assert sources_found(tmp_path, MAPS) == 8
    for epochs in 1, 60:
        report = as_set(tmp_path, mixed(), *UNTRAINED, epochs=epochs)
        assert (
            report["settings"]["highpass"] == "off" and "For training" not in report["preparation"]
        )
    report = as_set(tmp_path, mixed() + drift(0.4), *UNTRAINED, "--highpass", "off")
    assert report["settings"]["highpass"] == "off"


def test_epochs_are_centred_unless_they_drift_strongly(tmp_path):
    mild, strong = (as_set(tmp_path, mixed() + drift(k), *UNTRAINED, epochs=60) for k in (0.4, 4))
    assert "each epoch was centred" in mild["preparation"]
    assert "each epoch was high-pass" in strong["preparation"]


def test_a_set_loses_what_is_marked_and_what_is_found(tmp_path):
    x = add_pops(add_noise(mixed(), RATE, (10, 15), 8), RATE, 5, 800)
    marks = [{"type": "BAD_move", "latency": 10 * RATE + 1, "duration": 5 * RATE}]
    report = as_set(tmp_path, x, *QUICK, event=marks)
    assert reasons(report) == {"marked", "pop"} and sources_found(tmp_path, MAPS) == 8


def test_steps_are_cured_without_a_filter_too(tmp_path):
    report = as_set(tmp_path, add_steps(mixed(), RATE, 3, 300), *QUICK, "--highpass", "off")
    assert reasons(report) == {"step"} and sources_found(tmp_path, MAPS) == 8


def test_raw_floats_stay_as_given_and_their_pops_are_warned_of(make_job):
    job = make_job(add_pops(mixed(), RATE, 15, 500))
    run = job.run(maxsteps=0, srate=RATE).succeeded().warned("dominate the data", "'reject auto'")
    assert f"8 channels x {COUNT} samples" in run.stdout


@pytest.mark.parametrize("unit", [1e-6, 1 / 1400, 1e6])
def test_channels_in_another_unit_are_not_broken(tmp_path, unit):
    x = mixed()
    x[6:] = unit * 10 * np.random.default_rng(4).laplace(size=(2, COUNT))
    assert as_set(tmp_path, x, *UNTRAINED)["bad_channels"] == []
