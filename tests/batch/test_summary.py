"""The table on the terminal, as CSV and as a page."""

import json
import os
import re
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest
from support.studies import Study

COLUMNS = (
    "recording,rank,passes,converged,mir,warnings,seconds,status,components,device,message,"
    "verdict,stability"
)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name == "href"]

    def handle_data(self, data):
        self.texts.append(data)


def test_the_rows_agree_with_the_jobs_own_reports(tmp_path):
    study = Study(tmp_path, "")
    study.add("plain", ReportFile="plain.json")
    study.add("cut", ReportFile="cut.json", maxsteps=3, typo=1)
    study.add("reduced", ReportFile="reduced.json", pca=3)
    table = study.batch().succeeded().warned("cut.sc: ", "maxsteps").warned("typo").stdout
    assert (tmp_path / "cudaica-summary.csv").read_text().splitlines()[0] == COLUMNS
    for row in study.rows():
        report = json.loads((tmp_path / row["recording"]).with_suffix(".json").read_text())
        for column in "rank", "passes", "converged", "components":
            assert json.loads(row[column]) == report[column]
        assert row["mir"] == ("" if report["mir"] is None else f"{report['mir']:.3f}")
        assert int(row["warnings"]) == len(report["warnings"])
        assert row["message"] == " | ".join(report["warnings"])
        assert row["device"] == report["device"]
        assert float(row["seconds"]) >= 0
        shown = ["done", *(row[name] or "-" for name in COLUMNS.split(",")[1:7]), row["recording"]]
        assert shown in [line.split() for line in table.splitlines()]
    assert [row["warnings"] for row in study.rows()] == ["0", "2", "0"]


def test_a_script_without_a_report_has_its_mir_too(tmp_path):
    study = Study(tmp_path, "a")
    study.cudaica("-f", "a.sc", "--reportfile", "a.json").succeeded()
    study.batch().succeeded()
    assert study.rows()[0]["mir"] == f"{json.loads((tmp_path / 'a.json').read_text())['mir']:.3f}"


@pytest.mark.parametrize(
    ("name", "cell"),
    [
        ('a,"b".sc', 'a,"b".sc'),
        ("two\nlines\x1b[2J.sc", "two\nlines\x1b[2J.sc"),
        ("<script>&amp;.sc", "<script>&amp;.sc"),
        ("=1+1.sc", "'=1+1.sc"),
        ("+a.sc", "'+a.sc"),
        ("-a.sc", "'-a.sc"),
        ("\t@a.sc", "'\t@a.sc"),
        ("%s%n.sc", "%s%n.sc"),
        (os.fsdecode(b"M\xfcller.sc"), "M\ufffdller.sc"),
    ],
)
def test_names_stay_text(tmp_path, name, cell):
    study = Study(tmp_path, "a")
    (tmp_path / "a.sc").rename(tmp_path / name)
    run = study.cudaica("batch", "--", name, f"{name}.absent")
    assert [row["recording"] for row in study.rows()] == [cell, f"{cell}.absent"]
    assert study.statuses() == ["done", "failed"]
    page = Page(tmp_path / "cudaica-summary.html")
    assert cell.removeprefix("'") in page.texts
    assert "script" not in page.tags
    assert "\x1b" not in run.stdout + run.stderr


def test_the_page_links_to_the_reports_wherever_the_study_is_moved(tmp_path):
    study = Study(tmp_path / "old", "a")
    study.add("page", HtmlFile='"javascript:x #1?%41.html"')
    study.add("data", ReportFile="out/deep/data.json")
    study.add("failing", HtmlFile="failing.html", frames=5)
    study.batch("-o", "out/deep/")
    folder = study.folder.rename(tmp_path / "new")
    links = Page(folder / "out/deep/cudaica-summary.html").links
    assert not any(set(link) & set(":#? ") for link in links)
    assert [(folder / "out/deep" / unquote(link)).resolve(strict=True) for link in links] == [
        folder / "javascript:x #1?%41.html",
        folder / "out/deep/data.json",
    ]


def test_the_verdict_counts_warnings_and_not_notes(tmp_path):
    study = Study(tmp_path, "")
    study.add("noted", channels=4, lrate=1e-3, Channels="-9")
    study.add("warned", lrate=1e-3, typo=1)
    study.add("cut", maxsteps=3)
    for state in "done", "skipped":
        log = study.batch().succeeded().stdout
        assert [row["verdict"] for row in study.rows()] == ["sound", "doubtful", "poor"]
        assert f"noted.sc: {state}, sound" in log and f"cut.sc: {state}, poor" in log
        page = (tmp_path / "cudaica-summary.html").read_text()
        assert re.findall('<tbody class="(.*)">', page) == ["bad", "doubtful", ""]
