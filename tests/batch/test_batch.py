"""What a batch runs, where, and what it refuses."""

import json
import os
import pty
import re
import signal
import subprocess
from pathlib import Path

import pytest
from support import DEVICE, Exit, binary, command_line, cudaica, known_mixture
from support.sets import chanlocs, write_set
from support.studies import Study, started

CORES = len(os.sched_getaffinity(0))


def test_each_result_has_the_bytes_of_its_job_run_alone(tmp_path):
    study = Study(tmp_path, "ab")
    study.add("seeded", seed=7)
    study.add("logistic", channels=5, samples=3001, extended=0, momentum=0.3)
    study.add("reduced", channels=9, samples=5000, pca=6, doublewrite="on")
    for name in ("dense", "denser"):
        study.add(name, channels=124 + len(name), samples=3000, maxsteps=2)
    for number in range(7):
        study.add(f"wide{number}", channels=17 + number, samples=7000, maxsteps=15, seed=number)
    alone = study.results_alone()
    assert len(set(alone.values())) > len(study.scripts)
    study.batch().succeeded()
    assert study.results() == alone


@pytest.mark.skipif(DEVICE == "cpu", reason="needs CUDAICA_TEST_DEVICE=gpu")
def test_jobs_that_end_do_not_disturb_those_that_record_graphs(tmp_path):
    study = Study(tmp_path, "")
    for number in range(60):
        study.add(f"job{number}", samples=7000, maxsteps=1 + number % 7, engine="graph")
    study.batch().succeeded()
    assert study.statuses() == ["done"] * 60


def test_options_override_every_script(tmp_path):
    study = Study(tmp_path, seed=3, maxsteps=100)
    alone = study.results_alone("--seed", 5, "--maxsteps", 4)
    study.batch("--SEED", 5, "--maxsteps=4").succeeded()
    assert study.results() == alone
    assert [row["passes"] for row in study.rows()] == ["4"] * 3


def test_sets_go_beside_their_input_or_into_the_folder(tmp_path):
    study = Study(tmp_path, "")
    study.add_set("raw/one.set")
    study.add_set("raw/two.SET")
    study.cudaica("raw/one.set", "-o", "alone", "--maxsteps", 5).succeeded()
    alone = study.take_results()
    for folder, options in ("raw", []), ("new/ica", ["-o", "new/ica"]):
        study.cudaica("batch", "raw/one.set", "raw/two.SET", "--maxsteps", 5, *options).succeeded()
        assert study.take_results() == {
            f"{folder}/{name}.{kind}": alone[f"alone.{kind}"]
            for name in ("one", "two")
            for kind in ("wts", "sph")
        }
        assert json.loads((tmp_path / folder / "two.json").read_text())["passes"] == 5
    assert study.statuses("new/ica") == ["done", "done"]


def test_bad_recordings_fail_alone(tmp_path):
    study = Study(tmp_path, "ab")
    alone = study.results_alone()
    study.add("short")
    os.truncate(tmp_path / "short.fdt", 1000)
    study.add("nan")
    with open(tmp_path / "nan.fdt", "r+b") as data:
        data.write(b"\xff" * 4)
    study.add("comma", lrate="0,001")
    study.add("nowhere", WeightsOutFile="no/such.wts")
    study.scripts = [*study.scripts[1:], "absent.sc", "absent.set", "a.sc"]
    run = study.batch()
    assert run.status == Exit.SOME_FAILED
    assert study.results() == alone
    assert study.statuses() == ["done", *["failed"] * 6, "done"]
    causes = ["1000 bytes", "NaN", "comma", "no/such.wts", "No such file", "absent.set"]
    for row, cause in zip(study.rows()[1:], causes):
        assert cause in row["message"]
        assert f"{row['recording']}: {row['message']}" in run.messages("error")
    assert run.messages("error")[-1] == "6 of 8 recordings failed"


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"WeightsOutFile": "a.wts"}, "a.sc and z.sc would both write a.wts"),
        ({"BiasFile": "./sub/../b.sph"}, "b.sc and z.sc would both write"),
        ({"ActivationsFile": "a.fdt"}, "z.sc would overwrite a.fdt, which a.sc reads"),
        ({"BiasFile": "b.sc"}, "z.sc would overwrite b.sc"),
        ({"WeightsInFile": "a.wts"}, "a.sc would overwrite a.wts, which z.sc reads"),
        ({"ReportFile": "cudaica-summary.csv"}, "the summary and z.sc"),
    ],
)
@pytest.mark.parametrize("options", [[], ["--shard", "1/4"], ["--dry-run"]])
def test_clashing_jobs_are_refused_before_any_starts(tmp_path, keys, phrase, options):
    study = Study(tmp_path)
    study.add("z", **keys)
    (tmp_path / "sub").mkdir()
    study.batch(*options).failed(Exit.OUTPUT, phrase, "nothing was started")
    assert not study.results()


def test_so_is_one_that_clashes_through_a_link(tmp_path):
    study = Study(tmp_path)
    study.add("z", SphereFile="link")
    (tmp_path / "link").symlink_to("c.sph")
    study.batch().failed(Exit.OUTPUT, "c.sc and z.sc would both write link", "nothing was started")
    assert not study.results()


def test_sets_of_one_name_cannot_share_a_folder(tmp_path):
    run = Study(tmp_path, "").cudaica("batch", "s1/eeg.set", "s2/eeg.set", "-o", "ica")
    run.failed(Exit.OUTPUT, "s1/eeg.set and s2/eeg.set would both write ica/eeg.wts")


def test_jobs_may_share_inputs_and_the_null_device(tmp_path):
    study = Study(tmp_path, DataFile="a.fdt", BiasFile="/dev/null")
    study.batch().succeeded()
    assert study.statuses() == ["done"] * 3


def test_one_job_at_a_time_runs_them_in_order(tmp_path):
    run = Study(tmp_path).batch("--jobs", 1).succeeded()
    events = re.findall(r"(\w)\.sc: (Training|done)", run.stdout)
    assert events == [(name, event) for name in "abc" for event in ("Training", "done")]


@pytest.mark.skipif(CORES < 2, reason="there is one core")
def test_jobs_run_together_and_stop_together(tmp_path):
    study = Study(tmp_path, stop=0, maxsteps=1e9)
    with started(tmp_path, "batch", *study.scripts, "--jobs", 2) as batch:
        batch.wait_for("^a.sc: Training")
        batch.wait_for("^b.sc: Training")
        batch.end_with(signal.SIGTERM).failed(Exit.INTERRUPTED, "3 of 3 recordings unfinished")
    assert study.statuses() == ["interrupted", "interrupted", "pending"]
    assert not study.results()


def test_the_cpu_allotment_is_respected(tmp_path):
    study = Study(tmp_path)
    alone = {"preexec_fn": lambda: os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])}
    for how in alone, {"env": {"SLURM_CPUS_PER_TASK": "1"}}, {"env": {"SLURM_CPUS_ON_NODE": "1"}}:
        assert "up to 1 at a time" in study.batch(device="cpu", **how).succeeded().stdout


def test_jobs_take_turns_when_the_memory_allotted_holds_one(tmp_path, monkeypatch):
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1")
    study = Study(tmp_path, stop=0, maxsteps=1e9)
    with started(tmp_path, "batch", *study.scripts) as batch:
        batch.wait_for("Training")
        batch.end_with(signal.SIGTERM).failed(Exit.INTERRUPTED)
    assert sorted(study.statuses()) == ["interrupted", "pending", "pending"]
    study.batch("--maxsteps", 5).succeeded()
    assert study.statuses() == ["done"] * 3


def test_without_a_gpu_the_default_takes_the_cpu_and_a_demand_fails(tmp_path):
    study = Study(tmp_path)
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    study.batch(device="gpu", env=hidden).failed(Exit.GPU)
    assert not study.results()
    study.add("demanding", device="gpu")
    run = study.batch(device=None, env=hidden)
    assert sum("running on the CPU" in note for note in run.notes) == 1
    assert study.statuses() == ["done", "done", "done", "failed"]
    assert [row["device"] for row in study.rows()] == ["CPU", "CPU", "CPU", ""]


def test_a_terminal_gets_a_bar_and_a_log_does_not(tmp_path):
    study = Study(tmp_path, "a")
    assert "\r" not in study.batch().succeeded().stdout
    leader, follower = pty.openpty()
    endless = command_line("batch", "a.sc", "--stop", 0, "--maxsteps", 1e9)
    with subprocess.Popen(endless, cwd=tmp_path, stdout=follower) as process:
        os.close(follower)
        shown = b""
        try:
            while b"passes" not in shown:
                shown += os.read(leader, 4096)
        finally:
            process.kill()
            os.close(leader)
    assert re.search(rb"\r\[\.{20}\] 0 of 1, 1 running, \d+ passes", shown)


@pytest.mark.parametrize(
    ("arguments", "phrase"),
    [
        (["batch"], "no recordings"),
        (["batch", "a.sc", "--jobs", "0"], "--jobs must be"),
        (["batch", "a.sc", "--jobs", "2x"], "--jobs must be"),
        (["batch", "a.sc", "--shard", "0/2"], "I from 1 to N"),
        (["batch", "a.sc", "--shard", "3/2"], "I from 1 to N"),
        (["batch", "a.sc", "--shard", "1"], "I from 1 to N"),
        (["batch", "a.sc", "--merge", "--force"], "--merge"),
        (["batch", "a.sc", "-o", ""], "-o"),
        (["batch", "-f", "a.sc"], "without -f"),
        (["-f", "a.sc", "--merge"], "--merge goes with 'cudaica batch'"),
    ],
)
def test_bad_options_are_refused(tmp_path, arguments, phrase):
    study = Study(tmp_path, "a")
    study.cudaica(*arguments).failed(Exit.SCRIPT, phrase)
    assert not study.results()


def test_a_folder_that_cannot_be_made_is_refused(tmp_path):
    study = Study(tmp_path, "a")
    study.batch("-o", "a.fdt").failed(Exit.OUTPUT, "cannot make the folder a.fdt")
    assert not study.results()


@pytest.mark.parametrize(("device", "later"), [("auto", "done"), ("gpu", "pending")])
def test_a_dead_card_fails_only_its_own_job(tmp_path, monkeypatch, device, later):
    program = Path(binary()).parent / "tests/batch/cudaica-on-dying-card"
    if not program.exists():
        pytest.skip("make check builds the program with a simulated card")
    monkeypatch.setenv("CUDAICA", str(program))
    study = Study(tmp_path, maxsteps=2)
    run = study.batch("--jobs", 1, device=device).warned("GPU 0 no longer answers")
    assert run.status == Exit.SOME_FAILED
    assert study.statuses() == ["failed", later, later]


def test_a_job_on_the_cpu_does_not_keep_looking_for_a_gpu_driver(tmp_path):
    """The batch asks between blocks whether to stop, and each look searches the disk."""
    traced = {"LD_DEBUG": "libs"}
    looks = []
    for name, passes in ("short", 2), ("long", 20):
        study = Study(tmp_path, "")
        study.add(name, maxsteps=passes)
        run = study.cudaica("batch", f"{name}.sc", device="cpu", env=traced).succeeded()
        assert "find library=libc.so" in run.stderr
        looks.append(run.stderr.count("find library=libcuda.so"))
    assert looks[0] == looks[1]


@pytest.mark.parametrize("name", ["AUX", "MEG"])
def test_a_channel_to_leave_out_may_be_absent_but_not_misnamed(tmp_path, name):
    labels = chanlocs(labels=["Fz", "Cz", "Pz", "Oz", "VAUX", "AUX1"], type=["EEG"] * 6)
    write_set(tmp_path / "s.set", known_mixture(6)[0], chanlocs=labels)
    run = cudaica("batch", "s.set", f"--channels=-{name}", cwd=tmp_path)
    assert run.status == (Exit.SOME_FAILED if name == "AUX" else Exit.OK)
    assert ("matches no channel" in run.stderr) == (name == "AUX")
