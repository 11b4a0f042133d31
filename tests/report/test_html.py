"""HtmlFile."""

import base64
import hashlib
import os
import re
import struct
import zlib
from html.parser import HTMLParser
from urllib.parse import unquote_to_bytes

import numpy as np
import pytest
from support import known_mixture
from support.sets import EMPTY, chanlocs, decompose, read_report, write_set
from support.tutorial import run_tutorial_from_binica

PLACES = {"front": (0, 1), "right": (1, 0), "back": (0, -1), "left": (-1, 0), "vertex": (0, 0)}
THETA, RADIUS = [0, 90, 180, -90, 0], [0.4, 0.4, 0.4, 0.4, 0]


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.pieces, self.open = [], [], []
        self.feed(path.read_bytes().decode())
        assert self.open == []
        self.text = "".join(self.pieces)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))
        if tag not in ("meta", "br", "input"):
            self.open.append(tag)

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        if "body" in self.open:
            self.pieces.append(data)

    def all(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]

    def maps(self):
        return [decode_map(image["href"]) for image in self.all("image")]


def decode_map(url):
    """The picture as values from -1 to 1, top row first."""
    png, chunks = unquote_to_bytes(url.removeprefix("data:image/png,")), {}
    assert png[:8] == b"\x89PNG\r\n\x1a\n"
    at = 8
    while at < len(png):
        end = at + 8 + int.from_bytes(png[at : at + 4], "big")
        assert zlib.crc32(png[at + 4 : end]) == int.from_bytes(png[end : end + 4], "big")
        chunks[png[at + 4 : at + 8]], at = png[at + 8 : end], end + 4
    width, height = struct.unpack(">II", chunks[b"IHDR"][:8])
    palette = np.frombuffer(chunks[b"PLTE"], np.uint8).reshape(-1, 3)
    assert palette[0].argmax() == 2 and palette[-1].argmax() == 0, "blue is low and red is high"
    rows = np.frombuffer(zlib.decompress(chunks[b"IDAT"]), np.uint8).reshape(height, 1 + width)
    return rows[:, 1:] / (len(palette) // 2) - 1


def peak(picture):
    """(right, front) of the strongest values within the rim, which is at 1."""
    right, front = np.meshgrid(np.linspace(-1, 1, len(picture)), np.linspace(1, -1, len(picture)))
    strongest = (np.hypot(right, front) < 1) & (abs(picture) > 0.8)
    return right[strongest].mean(), front[strongest].mean()


def test_verdict_comes_first_and_the_figures_are_the_reports(job):
    job.run(HtmlFile="r.html", ReportFile="r.json", seed=7).succeeded()
    page, report = Page(job.folder / "r.html"), read_report(job.folder / "r.json")
    assert page.text.split("\n")[1:4] == ["ICA of data.fdt", "", "Converged"]
    for phrase in (
        f"{report['mir']:.2f} bits per sample",
        "(4 channels, 2000 samples) were decomposed into 4 independent components by extended",
        f"random seed 7); training converged after {report['passes']} passes",
        "There are no scalp maps",
        report["input"]["checksum"],
    ):
        assert phrase in page.text
    plotted = report["history"]["change"], report["eigenvalues"]
    assert len(page.all("polyline")) == 2
    for line, values in zip(page.all("polyline"), plotted):
        x, y = np.array([point.split(",") for point in line["points"].split()], float).T
        assert (np.diff(x) > 0).all()
        assert np.corrcoef(y, np.log(values))[0, 1] < -0.9999


@pytest.mark.parametrize(
    ("keys", "phrases"),
    [
        ({"maxsteps": 1}, ["Did not converge", "was stopped after 1 pass,", "reached maxsteps 1"]),
        ({"maxsteps": 0, "stop": 0}, ["Did not converge", "untrained"]),
        ({"colour": "red"}, ["Converged, with 1 warning", "unknown key 'colour'"]),
        ({"pca": 3, "extended": 0}, ["analysis to 3 dimensions and", "components by Infomax"]),
    ],
)
def test_page_tells_what_happened(job, keys, phrases):
    job.run(HtmlFile="r.html", **keys).succeeded()
    page = Page(job.folder / "r.html")
    assert [phrase for phrase in phrases if phrase not in page.text] == []
    assert not any("nan" in str(attributes) for _, attributes in page.tags)


def sensors_in_x_y_z(turns):
    """Seen from above, +Y is a quarter turn to the left of +X."""
    angle, polar = np.radians(90 * turns - np.array(THETA)), np.pi * np.array(RADIUS)
    x, y, z = 85 * np.array(
        [np.cos(angle) * np.sin(polar), np.sin(angle) * np.sin(polar), np.cos(polar)]
    )
    return chanlocs(X=x, Y=y, Z=z, theta=[EMPTY] * 5)


@pytest.mark.parametrize(
    "fields",
    [
        {"chanlocs": chanlocs(theta=THETA, radius=RADIUS)},
        {"chanlocs": chanlocs(theta=THETA, radius=RADIUS), "version": "v7.3", "whole": True},
        *(
            {"chanlocs": sensors_in_x_y_z(turns), "chaninfo": {"nosedir": axis}}
            for turns, axis in enumerate(["+X", "+Y", "-X", "-Y"])
        ),
    ],
)
def test_nose_is_up_and_the_right_ear_on_the_right(tmp_path, fields):
    """Each component is one channel, after a first channel that is left out."""
    data = np.random.default_rng(1).laplace(size=(6, 2000)) * np.c_[[1, 50, 40, 30, 20, 10]]
    sensors = [fields["chanlocs"][2], *fields["chanlocs"]]
    path = write_set(tmp_path / "a.set", data, **{**fields, "chanlocs": sensors})
    decompose(path, "--channels", "-1", "--sphering", "none", maxsteps=0)
    pictures = Page(path.with_suffix(".html")).maps()
    assert len(pictures) == 5
    for picture, place in zip(pictures, PLACES.values()):
        middle = len(picture) // 2
        at = {(r, f): picture[middle - 16 * f, middle + 16 * r] for r, f in PLACES.values()}
        assert at.pop(place) > 0.6
        assert max(map(abs, at.values())) < 0.15


def test_blink_of_real32_is_frontal(tmp_path):
    run_tutorial_from_binica(tmp_path, maxsteps=1)
    blink = np.argmax(read_report(tmp_path / "r.json")["kurtosis"])
    right, front = peak(Page(tmp_path / "r.html").maps()[blink])
    assert abs(right) < 0.3 and front > 0.75


@pytest.mark.parametrize(
    ("theta", "radius", "count"),
    [
        ([EMPTY] * 4, [EMPTY] * 4, 0),
        ([0] * 4, [0] * 4, 0),
        ([30, 30, 210, 210], [0.1, 0.4, 0.2, 0.3], 0),
        ([0, 120, 240, np.nan], [0.4] * 4, 4),
        ([0, 120, 240, 240], [0.4] * 4, 4),
    ],
    ids=["none", "one place", "a line", "one unknown", "two in one place"],
)
def test_maps_need_locations_that_span_a_surface(tmp_path, theta, radius, count):
    sensors = chanlocs(theta=theta, radius=radius)
    decompose(write_set(tmp_path / "a.set", known_mixture()[0], chanlocs=sensors))
    assert len(Page(tmp_path / "a.html").maps()) == count


def test_names_stay_text_and_the_page_loads_nothing(tmp_path):
    labels = ["<b>Cz</b>", "a&amp;\"b'", b"caf\xe9", "x\ud800", "</table><u>"]
    shown = [*labels[:2], "caf\ufffd", "x\ufffd", labels[4]]
    sensors = chanlocs(labels=labels, theta=THETA, radius=RADIUS)
    path = tmp_path / os.fsdecode(b"<i>&lt;\xff.set")
    write_set(path, known_mixture(5)[0], chanlocs=sensors)
    (tmp_path / "a.sc").write_text("<em> 1\n")
    assert decompose(path, "-f", tmp_path / "a.sc")["channel_labels"] == shown
    page = Page(path.with_suffix(".html"))
    for text in [*shown, "ICA of <i>&lt;\ufffd.set", "unknown key '<em>'"]:
        assert text in page.text
    assert {tag for tag, _ in page.tags}.isdisjoint({"i", "u", "em", "link"})
    (script,) = re.findall(
        rb"<script>(.*?)</script>", path.with_suffix(".html").read_bytes(), re.DOTALL
    )
    digest = base64.b64encode(hashlib.sha256(script).digest()).decode()
    assert page.all("meta")[-1]["content"].endswith(f"; script-src 'sha256-{digest}'")
    links = [tag[name] for _, tag in page.tags for name in ("href", "src") if name in tag]
    targets = {f"#{tag['id']}" for _, tag in page.tags if "id" in tag}
    assert len([link for link in links if link.startswith("data:")]) == 5
    assert all(link.startswith("data:") or link in targets for link in links)
