"""ReportFile. Its measures are computed anew here, from the data and the written matrices."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from support import JUDGE, Exit, assert_close, centred, cudaica, known_mixture
from support.sets import checksum, read_report

FIELDS = {
    "schema_version": int,
    "program": str,
    "version": str,
    "verdict": str,
    "rank": int,
    "components": int,
    "passes": int,
    "restarts": int,
    "converged": bool,
    "stop_reason": str,
    "finish": dict,
    "final_change": float,
    "final_gradient": float,
    "mir": float,
    "separation": float,
    "warnings": list,
    "notes": list,
    "seed": int,
    "device": str,
    "on_gpu": bool,
    "engine": str,
    "output_datatype": str,
    "output_checksum": str,
    "input": dict,
    "preparation": type(None),
    "trained_samples": int,
    "left_out": list,
    "bad_channels": list,
    "settings": dict,
    "seconds": dict,
    "channels_used": list,
    "channel_labels": type(None),
    "channel_means": list,
    "eigenvalues": list,
    "variance_shares": list,
    "kurtosis": list,
    "signs": list,
    "stability": type(None),
    "bootstraps": type(None),
    "starts": type(None),
    "history": dict,
    "log_likelihood": type(None),
    "log_likelihood_history": type(None),
    "gain_history": type(None),
    "unlikely_samples": type(None),
    "densities": type(None),
    "apply_command": type(None),
    "suggested": list,
    "labels": type(None),
    "labels_reason": str,
    "labels_lack_model": bool,
    "dipoles": type(None),
    "dipoles_reason": str,
    "hints": list,
    "reference_channels": list,
    "spectrum_step": float,
    "component_measures": list,
}


def reported(job, **keys):
    job.run(ReportFile="r.json", doublewrite="on", **keys).succeeded()
    return read_report(job.folder / "r.json")


def entropy(rows):
    count = rows.shape[1]
    m = int(np.sqrt(count))
    ordered = np.sort(rows)
    return sum(np.log2(g[g > 0] * count / m).mean() for g in ordered[:, m:] - ordered[:, :-m])


def mutual_information_removed(job):
    unmixing = job.unmixing(np.float64)
    volume = np.linalg.slogdet(unmixing)[1] / np.log(2)
    return entropy(job.data) - entropy(unmixing @ centred(job.data)) + volume


def test_manual_names_every_field():
    manual = (Path(__file__).parents[2] / "doc" / "files.md").read_text(encoding="utf-8")
    assert [name for name in FIELDS if not re.search(f"`{name}[`.]", manual)] == []


def test_fields_are_those_promised_and_agree_with_the_log(job):
    run = job.run(ReportFile="r.json", seed=7, frames=500, epochs=4).succeeded()
    report = read_report(job.folder / "r.json")
    assert {name: type(value) for name, value in report.items()} == FIELDS
    assert (report["schema_version"], report["program"]) == (1, "cudaica")
    assert f"cudaica {report['version']}," in run.stdout
    summary = "Done on {device}, engine {engine}: {stop_reason} after {passes} passes, seed {seed}"
    assert summary.format(**report) in run.stdout
    places = (2 * np.arange(32) + 1) * 2000 // 64
    assert_close(report["input"].pop("probes"), [np.arange(1, 5) @ abs(job.data[:, places])], 1e-12)
    assert report["input"].pop("stamp").startswith("written by cudaica from recording ")
    assert report["input"] == {
        "runs": [{"file": "data.fdt", "samples": 2000, "checksum": checksum(job.data)}],
        "files": ["data.fdt"],
        "file": "data.fdt",
        "samples_file": "data.fdt",
        "channels": 4,
        "frames": 500,
        "epochs": 4,
        "samples": 2000,
        "sample_rate": None,
        "datatype": "float32",
        "checksum": checksum(job.data),
    }
    settings = {name: value for name, value in report["settings"].items() if value is not None}
    assert settings.pop("MixingFile") == "out.winv"  # written unasked
    assert settings == {name: type(settings[name])(text) for name, text in run.settings.items()}
    assert (settings["blocksize"], settings["lrate"]) == (25, 0.015 / np.log(4))

    changes = [float(text) for text in re.findall(r"^pass .* change (\S+),", run.stdout, re.M)]
    np.testing.assert_allclose(report["history"]["change"], changes, rtol=1e-4, equal_nan=False)
    assert len(report["history"]["lrate"]) == report["passes"]
    assert report["history"]["gradient"] is None
    assert report["final_change"] == report["history"]["change"][-1]
    total = report["seconds"].pop("total")
    assert list(report["seconds"]) == ["start", "read", "sphere", "train", "order", "report"]
    assert total == pytest.approx(sum(report["seconds"].values()))


def test_measures_of_the_components(job):
    report = reported(job)
    unmixing = job.unmixing(np.float64)
    u = unmixing @ centred(job.data)
    shares = (np.linalg.inv(unmixing) ** 2).sum(0) * u.var(1) / job.data.var(1).sum()
    assert (report["rank"], report["components"], report["converged"]) == (4, 4, True)
    assert_close(report["kurtosis"], (u**4).mean(1) / u.var(1) ** 2 - 3, 1e-6)
    assert_close(report["variance_shares"], shares, 1e-9)
    assert_close(report["eigenvalues"], np.linalg.eigvalsh(np.corrcoef(job.data))[::-1], 1e-9)
    assert report["signs"] == np.sign(report["kurtosis"]).tolist()
    assert report["signs"].count(-1) == 1


@pytest.mark.parametrize("bias", ["on", "off"])
@pytest.mark.parametrize("extended", [0, 1, -2])
def test_final_gradient(make_job, extended, bias):
    data, mixing = known_mixture(5, 9000)
    job = make_job(data + 0.05 * mixing[:, :1] * data[0] ** 2 / data[0].std())  # skewed
    report = reported(job, extended=extended, bias=bias, maxsteps=20)
    u = job.unmixing(np.float64) @ centred(job.data)
    gain = 1 if extended else 0.5
    for _ in range(200 if bias == "on" else 0):
        u -= np.tanh(gain * u).mean(1, keepdims=True)
    z = np.c_[report["signs"]] * np.tanh(u) + u if extended else np.tanh(u / 2)
    assert abs(report["final_gradient"] - abs(z @ u.T / 9000 - np.eye(5)).max()) < 2e-5


@pytest.mark.parametrize(
    ("change", "dtype"),
    [
        (lambda data: data, np.float32),
        (lambda data: data * 1e-13, np.float32),
        (lambda data: data * 1e-60, np.float64),
        (lambda data: data + 1e9, np.float64),
    ],
    ids=["plain", "tesla", "below float32", "offset"],
)
def test_mir_in_any_units(make_job, change, dtype):
    job = make_job(change(known_mixture(7, 5003)[0]), dtype)
    report = reported(job, maxsteps=10, datatype=np.dtype(dtype).name)
    assert abs(report["mir"] - mutual_information_removed(job)) < 1e-3


@pytest.mark.parametrize("step", [0.05, 0.3, 1])
def test_mir_of_quantised_samples_is_that_of_the_samples_before(make_job, step):
    data = known_mixture(7, 20_000)[0]
    before = reported(make_job(data), algorithm="picard")["mir"]
    after = reported(make_job(np.round(data / step) * step), algorithm="picard")["mir"]
    assert abs(after - before) < 0.05


def test_mir_of_the_tutorial_recording_in_whole_microvolts(make_job, real32):
    assert (
        50.7
        < reported(make_job(np.round(real32)), algorithm="picard", tolerance=1e-4)["mir"]
        < 50.9
    )


def test_separation_differs_from_mir_by_a_constant_and_needs_no_full_rank(make_job):
    data = known_mixture(6, 9000)[0]
    job = make_job(data)
    rough, fine = reported(job, maxsteps=0), reported(job, algorithm="picard")
    assert fine["mir"] - rough["mir"] > 0.1
    assert abs(fine["separation"] - rough["separation"] - (fine["mir"] - rough["mir"])) < 1e-6
    u = job.unmixing(np.float64) @ centred(job.data)
    gaussian = np.linalg.slogdet(2 * np.pi * np.e * np.cov(u))[1] / np.log(4)
    assert abs(fine["separation"] - (gaussian - entropy(u))) < 1e-3

    referenced = make_job(np.vstack([data, -data.sum(0)]), np.float64)
    reduced = reported(referenced, algorithm="picard", pca="auto")
    assert (reduced["components"], reduced["mir"]) == (6, None)
    assert abs(reduced["separation"] - fine["separation"]) < 1e-3


def test_measures_of_a_recording_too_long_to_sort_at_once(make_job):
    job = make_job(known_mixture(7, 1_300_000)[0])
    report = reported(job, maxsteps=0)
    u = job.unmixing(np.float64) @ centred(job.data)
    assert_close(report["kurtosis"], ((u * u) ** 2).mean(1) / u.var(1) ** 2 - 3, 1e-6)
    assert abs(report["mir"] - mutual_information_removed(job)) < 1e-3


def test_real32_agrees_with_the_judge(make_job, real32):
    job = make_job(real32)
    report = reported(job, maxsteps=15, lrate=1e-4)
    judge = [sys.executable, JUDGE, "score"]
    score = subprocess.check_output(
        [*judge, "data.fdt", "32", "out.wts", "out.sph"], cwd=job.folder
    )
    assert abs(report["mir"] - json.loads(score)["mir"]) < 1e-3


def test_reduced_run_has_no_mir_and_keeps_its_warnings(make_job):
    data = known_mixture()[0]
    job = make_job(np.vstack([data, 0 * data[:1]]))
    run = job.run(ReportFile="r.json", pca="auto", maxsteps=2, unknown="1").succeeded()
    report = read_report(job.folder / "r.json")
    assert (report["rank"], report["components"], report["mir"]) == (4, 4, None)
    assert (report["converged"], report["stop_reason"]) == (False, "maxsteps")
    assert (len(report["kurtosis"]), report["eigenvalues"][4]) == (4, 0)
    assert [w for w in report["warnings"] if w not in run.notes] == run.warnings
    assert len(run.noted("channel 5 is flat").warnings) == 2


def test_pca_of_every_channel_has_a_mir(job):
    assert abs(reported(job, pca=4)["mir"] - mutual_information_removed(job)) < 1e-3


def test_untrained_run_has_no_final_change(job):
    report = reported(job, maxsteps=0)
    assert (report["passes"], report["final_change"]) == (0, None)


def test_thread_count_changes_nothing(make_job):
    allowed = os.sched_getaffinity(0)
    if len(allowed) < 2:
        pytest.skip("needs two processors")
    job, reports = make_job(known_mixture(19, 30011)[0]), []
    for processors in (allowed, {min(allowed)}):
        script = job.script(ReportFile="r.json", maxsteps=2)
        job.run_text(script, preexec_fn=lambda p=processors: os.sched_setaffinity(0, p)).succeeded()
        reports.append({**read_report(job.folder / "r.json"), "seconds": None})
    assert reports[0] == reports[1]


def test_reports_change_no_result(job):
    job.run().succeeded()
    plain = job.result_bytes()
    job.run(ReportFile="r.json", HtmlFile="r.html").succeeded()
    assert job.result_bytes() == plain


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ('a"b\\\n\t<é😀>'.encode(), 'a"b\\\n\t<é😀>'),
        (b"caf\xe9", "caf\ufffd"),
        (b"\xf5\x80\x80\x80a\xed\xa0\x80", "\ufffd" * 4 + "a" + "\ufffd" * 3),
    ],
)
def test_any_file_name_stays_text(job, name, shown):
    (job.folder / "data.fdt").rename(job.folder / os.fsdecode(name))
    job.run("--datafile", os.fsdecode(name), ReportFile="r.json").succeeded()
    assert read_report(job.folder / "r.json")["input"]["file"] == shown


@pytest.mark.parametrize("key", ["ReportFile", "HtmlFile"])
def test_report_that_cannot_be_written_leaves_earlier_results(job, key):
    job.run().succeeded()
    before = job.files()
    job.run(seed=2, **{key: "absent/r"}).failed(Exit.OUTPUT, key)
    job.run(seed=2, **{key: "/dev/full"}).failed(Exit.OUTPUT, key, "No space left")
    assert job.files() == before


def test_failed_run_writes_no_report(make_job):
    job = make_job(np.vstack([known_mixture()[0]] * 2))
    (job.folder / "job.sc").write_text(job.script(ReportFile="r.json", HtmlFile="r.html"))
    cudaica("-f", "job.sc", cwd=job.folder).failed(Exit.DATA, "rank 4")
    assert set(job.files()) == {"data.fdt"}
