"""The components' measures and hints, and the command that the page offers."""

import functools
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import (
    assert_close,
    centred,
    cudaica,
    known_mixture,
    read_matrix,
    write_matrix,
)
from support.sets import chanlocs, decompose, read_report, write_set
from support.sources import simulate, write_simulated
from support.tutorial import run_tutorial_from_binica
from test_html import Page

OUTPUTS = {"weightsout": "wts", "sphere": "sph", "report": "json", "html": "html"}


def unmixing_of(path, channels):
    weights, sphere = (read_matrix(path.with_suffix(end), channels) for end in (".wts", ".sph"))
    return weights.astype(float) @ sphere


def with_true_weights(path, maps, *options):
    """The report, and the component of each source."""
    write_matrix(path.with_name("start"), np.linalg.inv(maps))
    start = ["--weightsinfile", path.with_name("start"), "--sphering", "none"]
    report = decompose(path, *options, *start, maxsteps=0)
    found = abs(unmixing_of(path, len(maps)) @ maps).argmax(axis=0)
    assert len(set(found)) == len(found)
    return report, found


def kinds_hinted(report, found):
    return [" ".join(report["hints"][k]) or None for k in found]


@pytest.mark.parametrize(
    ("rate", "mains", "pulse", "epochs"),
    [(250, 50, 70, 1), (128, 60, 48, 1), (511.7, 60, 110, 1), (200, 50, 75, 15)],
)
def test_each_kind_of_source_gets_its_hint_and_no_other(tmp_path, rate, mains, pulse, epochs):
    maps, sources, kinds = simulate(rate, mains=mains, pulse=pulse, seed=pulse)
    path = write_simulated(tmp_path / "a.set", maps @ sources, srate=rate, epochs=epochs)
    report, found = with_true_weights(path, maps)
    assert kinds_hinted(report, found) == kinds
    blink, glance, heart, _, line, channel, alpha = (report["hints"][k] for k in found[:7])
    assert "sideways" in glance["eye"] and "sideways" not in blink["eye"]
    assert abs(int(re.search(r"(\d+) a minute", heart["heart"])[1]) - pulse) <= 2
    assert f"at {mains} Hz" in line["line"]
    assert "confined to E4," in channel["channel"] and "at 10 Hz" in alpha["brain"]
    removed = ",".join(str(k + 1) for k in sorted(found[:6]))
    assert f" --remove {removed} -o " in report["apply_command"]
    text = Page(path.with_suffix(".html")).text
    assert report["apply_command"] in text
    assert all(reason in text for hints in report["hints"] for reason in hints.values())


@pytest.mark.parametrize("seconds", [4, 15, 60])
def test_background_activity_gets_no_hint_by_chance(tmp_path, seconds):
    maps, _, _ = simulate(seconds=4)
    maps[:, :7] = maps[:, 7:14] + np.random.default_rng(1).normal(size=(23, 7))
    plain = [simulate(seconds=seconds, seed=seed)[1][7:] for seed in (1, 2)]
    path = write_simulated(tmp_path / "a.set", maps @ np.concatenate(plain)[:23])
    assert with_true_weights(path, maps, "--highpass", 2)[0]["hints"] == [{}] * 23


@pytest.mark.parametrize(("label", "is_bad"), [("X1", True), ("EOG2", False)])
def test_an_eog_channel_with_its_own_component_is_not_called_bad(tmp_path, label, is_bad):
    maps, sources, _ = simulate(seconds=20)
    sensors = chanlocs(labels=[label if i == 3 else f"E{i}" for i in range(len(maps))])
    path = write_set(tmp_path / "a.set", maps @ sources, chanlocs=sensors)
    report, found = with_true_weights(path, maps, "--channels", f"1-{len(maps)}")
    assert ("channel" in report["hints"][found[5]]) == is_bad


def welch(pieces, window, rate):
    taper = np.hanning(window + 1)[:-1]
    starts = range(0, pieces[0].shape[1] - window + 1, window // 2)
    frames = np.array([piece[:, at : at + window] for piece in pieces for at in starts])
    density = 2 * np.mean(abs(np.fft.rfft(frames * taper)) ** 2, axis=0) / (rate * taper @ taper)
    density[:, [0, -1]] /= 2
    return density


def measured(report, name):
    return np.array([measures[name] for measures in report["component_measures"]], float)


@pytest.mark.parametrize(("epochs", "window"), [(1, 200), (40, 150)])
def test_spectrum_and_variance_are_those_of_the_activations(tmp_path, epochs, window):
    data = known_mixture(18, 6000)[0] + 1000
    path = write_set(tmp_path / "a.set", data, srate=200, epochs=epochs, store="float64")
    report = decompose(path, maxsteps=1)
    weights, sphere = (read_matrix(path.with_suffix(e), 18, np.float64) for e in (".wts", ".sph"))
    activations = weights @ sphere @ centred(data)
    activations /= activations.std(axis=1, keepdims=True)
    assert report["spectrum_step"] == 200 / window
    expected = welch(np.split(activations, epochs, axis=1), window, 200)
    assert_close(measured(report, "spectrum"), expected, 1e-5)
    variance = np.mean(activations.reshape(18, 150, -1) ** 2, axis=2)
    assert_close(measured(report, "variance_over_time"), variance, 1e-5)


@pytest.mark.parametrize("store", ["float32", ".fdt", ".dat"])
def test_channels_left_out_are_still_compared(tmp_path, store):
    """Without locations or a steady pulse, only the correlations can give these hints."""
    maps, sources, _ = simulate(seconds=30)
    rng = np.random.default_rng(2)
    sources[2] = np.convolve(rng.random(sources.shape[1]) < 0.004, np.hanning(9), "same")
    sources[2] /= sources[2].std()
    others = [-sources[0], sources[2], 0 * sources[0]] + np.c_[[0.3, 0.3, 0]] * rng.normal(
        size=7500
    )
    labels = [*(f"E{i}" for i in range(len(maps))), "<vEOG>", "X1", "hEOG"]
    sensors = chanlocs(labels=labels, type=["EEG"] * len(maps) + ["", "ecg", ""])
    data = np.r_[maps @ sources, others]
    path = write_set(tmp_path / "a.set", data, chanlocs=sensors, store=store)
    report, found = with_true_weights(path, maps, "--channels", "EEG", "--highpass", "off")
    assert report["reference_channels"] == [24, 25, 26]
    expected = np.corrcoef(unmixing_of(path, len(maps)) @ data[:-3], others[:2])[:-2, -2:]
    assert_close(measured(report, "correlations")[:, :2], expected, 1e-3)
    assert np.isnan(measured(report, "correlations")[:, 2]).all(), "a flat channel has none"
    assert kinds_hinted(report, found)[:3] == ["eye", None, "heart"]
    text = Page(path.with_suffix(".html")).text
    assert "It follows <vEOG> (r = " in text and "It follows X1" in text and "nan" not in text


def test_drift_jumps_and_stretches_left_out_do_not_reach_the_measures(tmp_path):
    maps, sources, kinds = simulate()
    data = np.r_[maps @ sources, 40 * sources[:1]]
    rng, time = np.random.default_rng(3), np.arange(data.shape[1]) / 250
    data += 300 * rng.normal(size=(len(data), 1)) * np.sin(0.2 * time)
    data += 2000 * rng.normal(size=(len(data), 1)) * (time >= 40)
    burst = (time >= 15) & (time < 17)
    data[:, burst] += 1000 * rng.normal(size=(len(data), burst.sum()))
    events = [{"type": "boundary", "latency": 40 * 250 + 0.5}]
    path = write_simulated(tmp_path / "a.set", data, ["VEOG"], event=events)
    options = ["--channels", "-VEOG", "--highpass", 0.5, "--exclude", "12-24"]
    report, found = with_true_weights(path, maps, *options)
    assert kinds_hinted(report, found) == kinds
    assert abs(measured(report, "correlations")[found[0], 0]) > 0.99
    variance = measured(report, "variance_over_time")
    assert_close(np.delete(variance, range(30, 60), axis=1).mean(axis=1), np.ones(23), 1e-4)
    assert np.isnan(variance[:, 30:60]).all()

    page = Page(path.with_suffix(".html"))
    assert page.text.count(report["preparation"]) == 2, "in the methods and the settings"
    (whole,) = (tag["d"] for tag in page.all("path") if tag.get("class") == "out")
    assert whole == "M240 0H480V200H240z", "from a fifth to two fifths of 1200"
    shown = re.findall(r'"shown" d="M(\d+) 0H(\d+)', path.with_suffix(".html").read_text("utf-8"))
    assert len(shown) == 23 and all(int(end) <= 240 or int(at) >= 480 for at, end in shown)


def test_the_measures_do_not_depend_on_the_threads(tmp_path):
    maps, sources, _ = simulate(seconds=20)
    path = write_simulated(tmp_path / "a.set", maps @ sources, epochs=4)
    reports = []
    for cores in ({min(os.sched_getaffinity(0))}, os.sched_getaffinity(0)):
        confine = functools.partial(os.sched_setaffinity, 0, cores)
        cudaica(path, "--highpass", 1, "--maxsteps", 0, preexec_fn=confine).succeeded()
        reports.append(read_report(path.with_suffix(".json"))["component_measures"])
    assert reports[0] == reports[1]


def test_the_tutorials_blink_is_an_eye_and_its_alpha_is_brain(tmp_path):
    run_tutorial_from_binica(tmp_path, maxsteps=0)
    report = read_report(tmp_path / "r.json")
    blink = report["hints"][np.argmax(report["kurtosis"])]
    assert list(blink) == ["eye"] and "sideways" not in blink["eye"]
    assert list(report["hints"][np.argmax(measured(report, "rhythm_db"))]) == ["brain"]
    assert {kind for hints in report["hints"] for kind in hints} == {"eye", "brain"}
    assert report["component_measures"][np.argmax(measured(report, "line_share"))]["line_hz"] == 60


def test_the_time_course_is_the_activation_at_the_seconds_shown(tmp_path):
    data = known_mixture(3, 3000)[0]
    path = write_set(tmp_path / "a.set", data, srate=100)
    decompose(path)
    stretches = (unmixing_of(path, 3) @ centred(data)).reshape(3, 5, 600)
    cards = path.with_suffix(".html").read_text("utf-8").split("<article")[1:]
    for card, candidates in zip(cards, stretches):
        points, second = re.search(r'"trace" d="M([^"]*)".*?<text[^>]*>(\d+)<', card).groups()
        down = np.array(points.split(), float)[1::2]
        assert np.corrcoef(down, candidates[int(second) // 6])[0, 1] < -0.999
    assert len(cards) == 3


def test_without_a_rate_the_page_says_how_to_give_one(job):
    job.run(HtmlFile="r.html", ReportFile="r.json").succeeded()
    page, report = Page(job.folder / "r.html"), read_report(job.folder / "r.json")
    assert "--srate" in page.text and "Hz" not in page.text
    assert len(page.all("article")) == 4 and report["hints"] == [{}] * 4
    assert measured(report, "spectrum").shape == (4, 129)
    assert np.isnan(measured(report, "slow_share")).all()
    job.run("--srate", 250, HtmlFile="r.html", ReportFile="r.json").succeeded()
    assert "--srate" not in Page(job.folder / "r.html").text
    assert (measured(read_report(job.folder / "r.json"), "slow_share") > 0).all()


@pytest.mark.parametrize(
    ("rate", "frames", "epochs"), [(1e-3, 500, 1), (1e12, 500, 1), (250, 5, 100), (250, 30, 1)]
)
def test_odd_rates_and_lengths_give_a_page_and_no_hint(tmp_path, rate, frames, epochs):
    data = known_mixture(3, frames * epochs)[0]
    report = decompose(write_set(tmp_path / "a.set", data, srate=rate, epochs=epochs))
    assert report["hints"] == [{}] * 3
    assert not re.search(r"\b(nan|inf)\b", (tmp_path / "a.html").read_text("utf-8"))


def test_the_page_does_not_grow_with_the_recording(tmp_path):
    sizes = []
    for samples in (10_000, 100_000):
        decompose(write_set(tmp_path / "a.set", known_mixture(8, samples)[0]), maxsteps=0)
        sizes.append((tmp_path / "a.html").stat().st_size)
    assert sizes[1] < 1.05 * sizes[0] and sizes[1] < 3e6 * 8 / 64


@pytest.mark.skipif(not shutil.which("bash"), reason="bash is not installed")
@pytest.mark.parametrize(
    "name",
    [
        "plain",
        "two  blanks",
        "it's $(touch x) `y` \\ !z",
        "-dash",
        "~=*<b>&é",
        "a\nb'\\",
        "\udcff1",
    ],
)
def test_a_shell_gets_the_names_back_from_the_page(tmp_path, name):
    write_set(tmp_path / f"{name}.set", known_mixture()[0])
    outputs = [f"--{key}file={name}.{end}" for key, end in OUTPUTS.items()]
    cudaica(f"--datafile={name}.set", *outputs, "--maxsteps", 0, cwd=tmp_path).succeeded()
    line = re.search("cudaica apply .*", Page(tmp_path / f"{name}.html").text)[0]
    script = "cudaica() { printf '%s\\0' \"$@\"; }; " + line
    words = subprocess.check_output(["bash", "-c", script.encode()], cwd=tmp_path).split(b"\0")
    stem = f"./{name}" if name.startswith("-") else name
    result = read_report(tmp_path / f"{name}.json")["output_checksum"].removeprefix("crc32:")
    expected = ["apply", stem, f"{stem}.set", "--result", result, "-o", f"{stem}_clean.set", ""]
    assert list(map(os.fsdecode, words)) == expected


def test_the_pages_command_cleans_each_run(tmp_path):
    maps, sources, _ = simulate(seconds=40)
    for name, run in zip(("a 1", "a 2"), np.split(maps @ sources, 2, axis=1)):
        write_simulated(tmp_path / f"{name}.set", run + 500 * int(name[-1]))
    joined = [tmp_path / "a 2.set", "-o", tmp_path / "a 1"]
    report, found = with_true_weights(tmp_path / "a 1.set", maps, *joined)
    assert kinds_hinted(report, found)[3:7] == ["muscle", "line", "channel", "brain"]
    cudaica(*shlex.split(report["apply_command"])[1:], "--force", cwd=tmp_path).succeeded()
    assert sorted(path.name for path in (tmp_path / "a 1_clean").iterdir()) == [
        "a 1.set",
        "a 2.set",
    ]


def test_manual_names_every_measure(job):
    job.run(ReportFile="r.json", maxsteps=0).succeeded()
    manual = (Path(__file__).parents[2] / "doc/dev/describing.md").read_text("utf-8")
    names = read_report(job.folder / "r.json")["component_measures"][0]
    assert [name for name in names if f"`{name}`" not in manual] == []
