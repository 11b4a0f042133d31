"""highpass, reject, exclude and decimate, against samples that were prepared by hand."""

import os
import re

import numpy as np
import pytest
from support import Exit, assert_close, centred, cudaica, known_mixture, read_matrix, shared_file
from support.sets import read_report, write_set

RATE = 100
QUICK = {"srate": RATE, "maxsteps": 2, "ReportFile": "out.json"}


def mixture(channels=8, samples=6000):
    return known_mixture(channels, samples)[0]


def report_of(job, **keys):
    job.run(**{**QUICK, **keys}).succeeded()
    return read_report(job.folder / "out.json")


def gaps(report):
    return [(g["first_sample"] - 1, g["last_sample"], g["reason"]) for g in report["left_out"]]


def filtered(data, cutoff=1.0):
    """The filter's response, applied by FFT to the mirrored samples."""
    mirrored = np.hstack([data, data[:, -2:0:-1]])
    warped = np.tan(np.pi * np.fft.rfftfreq(mirrored.shape[1])) ** 8
    gain = warped / (warped + np.tan(np.pi * cutoff / RATE) ** 8)
    return np.fft.irfft(np.fft.rfft(mirrored) * gain)[:, : data.shape[1]]


def assert_spheres(sphere, samples):
    assert_close(np.cov(sphere @ samples), 4 * np.eye(len(samples)), 1e-3)


def drifting(data):
    walks = np.random.default_rng(2).normal(scale=5, size=data.shape).cumsum(axis=1)
    return data + walks + 1000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_each_epoch_is_filtered_by_itself(make_job, dtype):
    data = drifting(mixture(channels=35))
    data[:, 2000:4000] += 1e4
    job = make_job(data, dtype)
    report_of(job, highpass=1, epochs=3, frames=2000, maxsteps=0)
    assert_spheres(job.matrices(dtype)[1], np.hstack([*map(filtered, np.hsplit(job.data, 3))]))


def test_what_is_excluded_does_not_ring_and_decimation_follows_the_filter(make_job):
    data = drifting(mixture())
    data[:, 1000:2000] = 1e6
    data[3, 1500] = np.nan
    job = make_job(data)
    report_of(job, highpass=2, exclude="10-20", decimate=2)
    parts = [filtered(part, 2)[:, ::2] for part in (job.data[:, :1000], job.data[:, 2000:])]
    assert_spheres(job.matrices()[1], np.hstack(parts))


def test_exclude_and_decimate_equal_cutting_by_hand(make_job):
    data = mixture()
    kept = np.r_[0:1000:3, 2001:3000:3, 3126:6000:3]
    job, cut = make_job(data), make_job(data[:, kept])
    report = report_of(job, exclude="30-31.25,10-20", decimate=3, lrate="auto")
    by_hand = report_of(cut, lrate="auto")
    assert job.result_bytes() == cut.result_bytes()
    assert gaps(report) == [(1000, 2000, "excluded"), (3000, 3125, "excluded")]
    assert (report["trained_samples"], report["input"]["samples"]) == (len(kept), 6000)
    assert report["settings"]["blocksize"] == by_hand["settings"]["blocksize"]


@pytest.mark.parametrize(
    ("typed", "usual"),
    [
        ("10-20, 30.5 - 40", "10-20,30.5-40"),
        ("[10\u201320 s; 30s to 40s]", "10-20,30-40"),
        ("0:10-0:20 50-", "10-20,50-end"),
        ("OFF", "none"),
    ],
)
def test_exclude_as_people_type_it(make_job, typed, usual):
    assert report_of(make_job(mixture()), exclude=typed)["settings"]["exclude"] == usual


@pytest.mark.parametrize(
    ("keys", "status", "phrase"),
    [
        ({"highpass": 50}, Exit.SCRIPT, "below 50 Hz"),
        ({"highpass": 1, "srate": None}, Exit.SCRIPT, "'srate HZ'"),
        ({"exclude": "1-2", "srate": None}, Exit.SCRIPT, "'srate HZ'"),
        ({"exclude": "10-25"}, Exit.SCRIPT, "ends at 20 s"),
        ({"exclude": "5-3"}, Exit.SCRIPT, "must end after it begins"),
        ({"exclude": "1,5-2,5"}, Exit.SCRIPT, "a point for decimals"),
        ({"exclude": "0-end"}, Exit.DATA, "only 0 of the 2000 samples"),
        ({"decimate": 1000}, Exit.DATA, "only 2 of the 2000 samples"),
    ],
)
def test_bad_values(job, keys, status, phrase):
    job.run(**{**QUICK, **keys}).failed(status, phrase)


def test_activations_are_of_every_unfiltered_sample(make_job):
    job = make_job(drifting(mixture()))
    report = report_of(job, highpass=1, exclude="10-20", decimate=2, ActivationsFile="out.act")
    means = np.delete(job.data, np.s_[1000:2000], axis=1).mean(axis=1)
    assert_close(report["channel_means"], means, 1e-12)
    expected = job.unmixing() @ (job.data - means[:, None])
    assert_close(read_matrix(job.folder / "out.act", 8), expected, 1e-5)


def faulty():
    data = mixture(16, 12000) + 500
    data[:, 1000:1200] += np.random.default_rng(3).normal(scale=1000, size=(16, 200))
    data[:, 3000:3050] = 0
    data[:, 4001:4030] = data[:, 4000:4001]
    data[2, 5000:5200] = data[2, 5000]
    data[5, 7000:7010] = 30_000
    data[7, 9000:9003] = np.nan
    return data


@pytest.mark.parametrize("highpass", ["off", 1])
def test_auto_finds_each_kind_of_fault(make_job, highpass):
    report = report_of(make_job(faulty()), reject="auto", highpass=highpass, lrate="auto")
    (first, end, reason), *others = gaps(report)
    assert reason == "burst" and 900 <= first <= 1000 and 1200 <= end <= 1300
    assert others == [
        (3000, 3050, "dropout"),
        (4000, 4030, "dropout"),
        (5000, 5200, "dropout"),
        (6995, 7015, "clipping"),
        (9000, 9003, "dropout"),
    ]
    assert [text for text in report["warnings"] if "maxsteps" not in text] == []
    assert "dropouts: 30-30.5 s, 40-40.3 s" in report["preparation"]
    assert report["settings"]["blocksize"] == int(np.sqrt(report["trained_samples"] / 3))


def test_no_result_depends_on_the_number_of_threads(make_job):
    job = make_job(faulty())
    report_of(job, reject="auto", highpass=1)
    on_all, one = job.result_bytes(), {min(os.sched_getaffinity(0))}
    script = job.script(**QUICK, reject="auto", highpass=1)
    job.run_text(script, preexec_fn=lambda: os.sched_setaffinity(0, one)).succeeded()
    assert job.result_bytes() == on_all


def test_a_trigger_is_no_dropout(make_job):
    data = mixture()
    data[0] = np.arange(6000) % 500 < 20
    data[:, 3000:3050] = 0
    assert gaps(report_of(make_job(data), reject="auto")) == [(3000, 3050, "dropout")]


def test_auto_keeps_the_blinks_of_a_clean_recording(make_job, real32):
    run = make_job(real32).run(srate=128, reject="auto", maxsteps=0).succeeded()
    assert "Training used 30504 of the 30504 samples" in run.stdout
    assert "drift" not in run.stderr


def test_a_warning_speaks_of_the_recording_and_its_cure_works(make_job):
    data = mixture(16)
    data[:, 4000:4100] += np.random.default_rng(3).normal(scale=1000, size=(16, 100))
    job = make_job(data)
    run = job.run(**QUICK, exclude="0-10").warned("samples 4001 to 4100 (40.000 to 40.990 s)")
    cure = re.search("'exclude (.*?)'", run.stderr)[1]
    assert cure == "0-10,40-41"
    assert "dominate" not in job.run(**QUICK, exclude=cure).succeeded().stderr


def test_mild_drift_gets_a_line_of_the_log_and_no_warning(make_job, real32):
    job = make_job(real32)
    run = job.run(maxsteps=0, srate=128).succeeded()
    assert "'highpass 1' usually" in run.stdout and "drift" not in run.stderr
    assert "drift a little" not in job.run(maxsteps=0, srate=128, highpass=1).succeeded().stdout
    assert "drift a little" not in make_job(mixture(samples=12000)).run(maxsteps=0).stdout


def test_drift_is_warned_of_until_it_is_filtered(make_job):
    job = make_job(drifting(mixture(samples=12000)))
    job.run(**QUICK).warned("drift", "'highpass 1'")
    job.run(maxsteps=0).warned("drift", "'highpass 1' and 'srate HZ'")
    assert "drift" not in job.run(**QUICK, highpass=1).succeeded().stderr


def test_the_rank_still_allows_for_offsets_that_were_filtered_out(make_job):
    data = mixture()
    data[3] = (data[2] + data[4]) / 2
    assert report_of(make_job(data + 30_000), highpass=1, pca="auto")["rank"] == 7


def test_a_set_gives_its_rate_boundaries_and_marks(tmp_path):
    data = mixture()
    data[:, 3000:] += 1000
    events = [
        {"type": "BAD_move", "latency": 1001, "duration": 500},
        {"type": "boundary", "latency": 3000.5, "duration": 70},
    ]
    write_set(tmp_path / "a.set", data, srate=RATE, event=events)
    arguments = (tmp_path / "a.set", "--maxsteps", 0, "--highpass", 1)
    cudaica(*arguments, "--reject", "off").warned(
        "8.33% of the samples are marked", "'reject marked'"
    )
    cudaica(*arguments, "--srate", 250).failed(Exit.SCRIPT, "sampled at 100 Hz")
    cudaica(*arguments, "--reject", "marked").succeeded()
    report = read_report(tmp_path / "a.json")
    assert gaps(report) == [(1000, 1500, "marked")]
    parts = [filtered(data[:, a:b]) for a, b in ((0, 1000), (1500, 3000), (3000, 6000))]
    assert_spheres(read_matrix(tmp_path / "a.sph", 8), np.hstack(parts))
    assert report["preparation"] in (tmp_path / "a.html").read_text("utf-8")


def test_each_run_is_centred_without_a_filter(tmp_path):
    runs = np.hsplit(mixture(), 2)
    for name, run in zip("ab", (runs[0], runs[1] + 300)):
        write_set(tmp_path / f"{name}.set", run, srate=RATE)
    cudaica("a.set", "b.set", "-o", "both", "--maxsteps", 0, cwd=tmp_path).succeeded()
    assert_spheres(read_matrix(tmp_path / "both.sph", 8), np.hstack([*map(centred, runs)]))


def test_an_amplifiers_file_is_prepared_unless_told_and_a_batch_tells_the_two_apart(tmp_path):
    def batch(*options):
        run = shared_file("data/eegmmidb/S001R03.edf")
        quick = ("--channels", "1-8", "--maxsteps", 1)
        cudaica("batch", run, "-o", "out/", *quick, *options, cwd=tmp_path).succeeded()
        return read_report(tmp_path / "out/S001R03.json")

    usual = batch()
    assert (usual["settings"]["highpass"], usual["settings"]["reject"]) == (1, "auto")
    assert gaps(usual)[-1] == (19920, 20000, "dropout")
    assert batch("--highpass", 1, "--reject", "auto") == usual  # not run again
    assert batch("--highpass", "off", "--reject", "off")["preparation"] is None


def test_the_rank_allows_for_a_files_step(tmp_path):
    """Channel 2 is interpolated, and rounded to the file's whole microvolts."""
    content = bytearray(shared_file("data/eegmmidb/S001R03.edf").read_bytes())
    records = np.frombuffer(content, "<i2", offset=int(content[184:192])).reshape(125, -1)
    records[:, 160:320] = np.round(0.37 * records[:, :160] + 0.63 * records[:, 320:480])
    (tmp_path / "a.edf").write_bytes(content)
    run = cudaica(tmp_path / "a.edf", "--channels", "1-8", "--maxsteps", 0).noted("have rank 7")
    assert "pinv" not in run.stderr
