"""Both pages in a real browser. The screenshots stay in pytest's temporary folder."""

import re

import numpy as np
import pytest
from support import cudaica, known_mixture, shared_file
from support.chromium import Browser
from support.sets import chanlocs, decompose, read_report, write_set
from support.sources import simulate, write_simulated

NAME = "it's  <b>a_long_name_with_nowhere_to_break_sub-01_ses-01_task-rest_run-01_eeg"
WIDTHS = [1200, 360]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    maps, sources, _ = simulate(rate=160, seconds=120)
    data = np.r_[maps @ sources, [sources[0] + 0.3 * sources[6]]]
    path = write_simulated(
        tmp_path_factory.mktemp("page") / f"{NAME}.set", data, ["VEOG"], srate=160
    )
    decompose(path, "--algorithm", "picard", "--channels", "-VEOG", maxsteps=200)
    return path.with_suffix(".html")


def show(browser, path, width, scripts=1):
    browser.open(path.as_uri(), width)
    path.with_name(f"{width}.png").write_bytes(browser.screenshot(captureBeyondViewport=True))
    asked = [sent["request"]["url"] for sent in browser.heard("Network.requestWillBeSent")]
    assert len([url for url in asked if not url.startswith("data:")]) == 1
    assert browser.heard("Log.entryAdded") == [], "the browser complained"
    assert browser.value("document.scripts.length") == scripts
    assert browser.value("document.documentElement.scrollWidth") <= width


def test_training_finds_each_kind_and_hints_at_it(page):
    hints = read_report(page.with_suffix(".json"))["hints"]
    kinds = sorted(kind for each in hints for kind in each)
    assert kinds == ["brain", "channel", "eye", "eye", "heart", "line", "muscle"]


@pytest.mark.parametrize("width", WIDTHS)
def test_every_card_shows_its_plots_at_a_readable_size(browser, page, width):
    show(browser, page, width)
    for selector, least_width in [
        (".map use", 100),
        (".curve", 120),
        (".trace", 290),
        (".bars", 290),
    ]:
        boxes = browser.each(f".card {selector}", "e.getBoundingClientRect().toJSON()")
        assert len(boxes) == 23
        assert all(box["width"] >= least_width and box["height"] >= 5 for box in boxes), selector
        assert all(box["left"] >= 0 and box["right"] <= width for box in boxes), selector
    for labels in browser.each(
        ".card figure:not(.dipole)",
        "[...e.querySelectorAll('text')].map(t => t.getBoundingClientRect().toJSON())",
    ):
        assert len(labels) >= 3 and all(label["height"] >= 11 for label in labels)
        assert all(one["right"] < other["left"] for one, other in zip(labels, labels[1:]))


def test_a_hint_leads_to_its_card_and_the_command_copies_whole(browser, page):
    report = read_report(page.with_suffix(".json"))
    browser.open(page.as_uri(), 360)
    browser.value("document.querySelector('.hinted .heart + a').click()")
    (card,) = browser.each(":target", "e.innerText")
    (heart,) = (hints["heart"] for hints in report["hints"] if "heart" in hints)
    assert heart in card and "with VEOG" in card
    browser.value("getSelection().selectAllChildren(document.querySelector('pre'))")
    assert browser.value("getSelection().toString()") == report["apply_command"]
    assert browser.each("h1", "e.textContent") == [f"ICA of {NAME}.set"]


@pytest.mark.parametrize("width", WIDTHS)
def test_ticks_follow_the_labels_and_rewrite_the_commands(browser, tmp_path, label_model, width):
    recording = shared_file("data/eeglab/eeglab_data.set")
    cudaica(recording, "--highpass", 1, "--pca", 12, "-o", tmp_path / "a").succeeded()
    report = read_report(tmp_path / "a.json")
    show(browser, tmp_path / "a.html", width)
    for card, labels, dipole in zip(
        browser.each(".card", "e.innerText"), report["labels"], report["dipoles"], strict=True
    ):
        assert f" {int(100 * max(labels))}%" in card
        assert f"RV {100 * dipole['residual_variance']:.1f}%" in card
    assert min(browser.each(".dipole g circle", "e.getBoundingClientRect().width")) > 4

    def expect(numbers):
        removal = f" --remove {','.join(map(str, numbers))}" if numbers else ""
        command = re.sub(r" --remove \S+", removal, report["apply_command"])
        assert browser.each("pre", "e.textContent") == [command]
        assert f"(EEG, [{' '.join(map(str, numbers))}]);" in browser.value(
            "document.body.innerText"
        )
        assert browser.each("input:checked", "+e.value") == 2 * numbers

    suggested = report["suggested"]
    assert suggested and 12 not in suggested
    expect(suggested)
    browser.value("document.querySelector('#ic12 label').click()")
    expect([*suggested, 12])
    browser.each(".maps input:checked", "e.click()")
    expect([])


def test_several_cards_print_on_a_sheet(browser, page):
    browser.open(page.as_uri(), 1200)
    pdf = browser.printed()
    page.with_name("printed.pdf").write_bytes(pdf)
    assert 4 <= len(re.findall(rb"/Type /Page\b", pdf)) <= 3 + 23 // 3


def test_64_components_take_under_3_mb(tmp_path):
    rng = np.random.default_rng(1)
    sensors = chanlocs(theta=rng.uniform(-180, 180, 64), radius=rng.uniform(0, 0.5, 64))
    data = known_mixture(64, 20_000)[0]
    decompose(write_set(tmp_path / "a.set", data, chanlocs=sensors, srate=1000), maxsteps=0)
    assert (tmp_path / "a.html").stat().st_size < 3e6


@pytest.mark.parametrize("width", WIDTHS)
def test_a_study_puts_what_needs_a_look_first_and_links_to_it(browser, tmp_path, width):
    data = known_mixture(4, 4000)[0]
    for name, samples in [("sound", data), (NAME, data[:, :60]), ("sound too", data)]:
        write_set(tmp_path / f"{name}.set", samples)
    (tmp_path / "broken.set").write_text("not a set")
    names = [f"{name}.set" for name in ("sound", NAME, "sound too", "broken")]
    cudaica("batch", *names, "--algorithm", "picard", cwd=tmp_path)
    show(browser, tmp_path / "cudaica-summary.html", width, scripts=0)
    assert browser.each(".name", "e.textContent") == [names[i] for i in (3, 1, 0, 2)]
    assert "2 need a look" in browser.value("document.body.innerText")
    verdicts = browser.each(".name + td", "e.getBoundingClientRect().right")
    assert max(verdicts + browser.each(".note div", "e.getBoundingClientRect().right")) <= width
    browser.open(browser.each(".name a", "e.href")[0], width)
    assert browser.each("h1", "e.textContent") == [f"ICA of {NAME}.set"]
