"""AMICA's section of the page, in a real browser."""

import numpy as np
import pytest
from support.amica import AMICA, report_of
from support.chromium import Browser

# How far each curve lies from the middle of its histogram's bars, over the plot's height.
GAPS = """[...document.querySelectorAll('.density svg')].map(plot => {
    const [bars, curve] = [...plot.querySelectorAll('path')].map(
        path => path.getAttribute('d').match(/\\d+/g).map(Number));
    const gaps = [...Array(64).keys()].map(bin => Math.abs(bars[2 + 2 * bin] - curve[4 * bin + 3]));
    return gaps.reduce((sum, gap) => sum + gap) / 64 / plot.viewBox.baseVal.height;
})"""


@pytest.mark.parametrize("width", [1200, 360])
def test_each_density_lies_over_its_histogram(make_job, tmp_path, width):
    random = np.random.default_rng(1)
    sources = random.laplace(size=(6, 20000))
    sources[0], sources[1] = random.exponential(size=20000), np.sin(0.7 * np.arange(20000))
    job = make_job(random.normal(size=(6, 6)) @ sources)
    job.run(**AMICA, HtmlFile="r.html", numrej=1).succeeded()
    report, browser = report_of(job), Browser(tmp_path / "profile")
    try:
        browser.open((job.folder / "r.html").as_uri(), width)
        assert browser.heard("Log.entryAdded") == []
        assert browser.value("document.documentElement.scrollWidth") <= width
        gaps, text = browser.value(GAPS), browser.value("document.body.innerText")
    finally:
        browser.close()
    assert len(gaps) == 6
    # Three terms only roughly fit the two sources that have edges.
    assert sorted(gaps)[-3] < 0.02 and max(gaps) < 0.15
    assert f"log-likelihood is {report['log_likelihood']:.6f}" in text
    assert f"leaves out {report['unlikely_samples']} unlikely samples" in text
    assert "the AMICA model (Palmer" in text
