"""What the release stored still opens: checkpoints, batch records, weights and reports."""

import json
import re
import shutil
import signal
import subprocess

import numpy as np
import pytest
from releases import ROOT, as_release, has_command, on_both, read_json
from support import Exit, assert_close, centred, cudaica, known_mixture, read_matrix
from support.amplifiers import signals, write_edf
from support.sets import chanlocs, write_set
from support.studies import LONG, Study, started

NEVER_STOPS = ["--stop", 0]  # before maxsteps, so that the log outgrows its pipe


def interrupt(folder, *arguments, after=r"^pass 5:"):
    with as_release(), started(folder, *arguments) as command:
        command.wait_for(after)
        command.end_with(signal.SIGTERM).failed(Exit.INTERRUPTED)


def take_weights(folder):
    weights = {path.name: np.fromfile(path, np.float32) for path in folder.glob("*.wts")}
    assert weights
    for name in weights:
        (folder / name).unlink()
    return weights


def assert_resumes(folder, *arguments, tolerance=1e-6):
    """To the result that the release would have reached."""
    with as_release():
        cudaica(*arguments, cwd=folder).succeeded()
    ((name, expected),) = take_weights(folder).items()
    arguments += "--CheckpointFile", "state"
    interrupt(folder, *arguments)
    run = cudaica(*arguments, cwd=folder).succeeded()
    assert int(re.search(r"Resuming after pass (\d+)", run.stdout)[1]) >= 5
    assert_close(take_weights(folder)[name], expected, tolerance)
    assert not (folder / "state").exists()


@pytest.mark.parametrize("keys", [{}, {"extended": 0, "momentum": 0.5}, {"pca": 3, "seed": 9}])
def test_a_checkpoint_of_a_script(job, keys):
    (job.folder / "job.sc").write_text(job.script(**LONG, **keys))
    assert_resumes(job.folder, "-f", "job.sc")


def test_a_checkpoint_of_picard(make_job):
    """Gaussian sources have no best rotation, so it takes many passes."""
    job = make_job(np.random.default_rng(1).normal(size=(24, 3000)))
    (job.folder / "job.sc").write_text(job.script(algorithm="picard", maxsteps=150))
    assert_resumes(job.folder, "-f", "job.sc", tolerance=1e-4)


@pytest.mark.parametrize("options", [[], ["--lrate", 1e-3, "--maxsteps", 300]])
def test_a_checkpoint_of_options_alone(job, options):
    keys = [word for key, value in job.keys.items() for word in (f"--{key}", value)]
    assert_resumes(job.folder, *keys, *NEVER_STOPS, *options)


def test_a_checkpoint_of_a_set(tmp_path):
    write_set(tmp_path / "s.set", known_mixture()[0])
    assert_resumes(tmp_path, "s.set", *NEVER_STOPS)


def write_unprepared_set(path):
    """Today it would be filtered, and lose a channel."""
    data = known_mixture(5, seed=3)[0]
    drift = 30 * np.sin(np.arange(2000) / 300 + np.arange(5)[:, None])
    labels = chanlocs(labels=["Fz", "Cz", "Pz", "Oz", "Status"])
    write_set(path, data + drift, store=".fdt", srate=100, chanlocs=labels)


def test_a_checkpoint_of_a_set_that_would_now_be_prepared(tmp_path):
    write_unprepared_set(tmp_path / "s.set")
    assert_resumes(tmp_path, "s.set", *NEVER_STOPS)


def write_bids_run(folder):
    """With sidecars that the releases did not read."""
    write_edf(folder / "sub-1_task-a_eeg.edf", signals(np.round(known_mixture(4, 4000)[0] * 4)), 20)
    (folder / "sub-1_task-a_events.tsv").write_text("onset\tduration\ttrial_type\n1\t0\tgo\n")
    (folder / "sub-1_task-a_eeg.json").write_text('{"PowerLineFrequency": 50}')
    return "sub-1_task-a_eeg.edf"


def test_a_checkpoint_of_an_amplifiers_file(tmp_path):
    if not has_command("apply"):
        pytest.skip("this release reads no EDF")
    assert_resumes(tmp_path, write_bids_run(tmp_path), "-o", "out", *NEVER_STOPS)


@pytest.fixture
def study(tmp_path):
    """Scripts, a set and, if the release reads it, an EDF file."""
    study = Study(tmp_path, "a")
    study.add("b", algorithm="picard", ReportFile="b.json")
    write_unprepared_set(tmp_path / "s.set")
    study.scripts.append("s.set")
    if has_command("apply"):
        study.add("c", algorithm="picard", starts=2)
        study.add("d", algorithm="amica", AmicaFolder="d")
        study.scripts.append(write_bids_run(tmp_path))
    return study


def figures(study):
    columns = "recording", "rank", "passes", "converged", "mir", "seconds", "components"
    return [[row[column] for column in columns] for row in study.rows("out")]


@pytest.mark.parametrize("options", [[], ["--merge"]])
def test_a_finished_batch_is_not_redone(study, options):
    with as_release():
        study.batch("-o", "out").succeeded()
    results, earlier = study.results(), figures(study)
    study.batch("-o", "out", *options).succeeded()
    assert set(study.statuses("out")) == {"done" if options else "skipped"}
    assert (study.results(), figures(study)) == (results, earlier)


@pytest.mark.parametrize("key", ["--finish=on", "--algorithm=picard", "--precision=mixed"])
def test_a_finished_batch_is_redone_for_a_key_that_differs(study, key):
    study.scripts = ["a.sc", "s.set"]
    with as_release():
        study.batch().succeeded()
    study.batch(key).succeeded()
    assert study.statuses() == ["done", "done"]


def test_a_discarded_checkpoint_leaves_today_s_defaults(study):
    study.scripts = ["s.set"]
    with as_release():
        study.batch("--checkpoint", "--ActivationsFile", "/dev/full")
    study.batch("--checkpoint", "--pca", 3).succeeded().noted("starting afresh")
    assert read_json(study.folder / "s.json")["settings"]["algorithm"] == "picard"


@pytest.mark.parametrize("name", ["a.sc", "s.set"])
def test_an_interrupted_batch_goes_on(study, name):
    """The release saves a job whose outputs cannot be written, as it would an interrupted one."""
    study.scripts = [name]
    with as_release():
        study.batch().succeeded()
        expected = take_weights(study.folder)
        stopped = study.batch("--force", "--checkpoint", "--ActivationsFile", "/dev/full")
        assert stopped.status == Exit.SOME_FAILED
    assert "Resuming after pass" in study.batch("--checkpoint").succeeded().stdout
    for result, weights in take_weights(study.folder).items():
        assert_close(weights, expected[result], 1e-6)


@pytest.mark.parametrize("components", [4, 3])
def test_results_are_applied_and_compared(tmp_path, components):
    data = known_mixture()[0]
    with as_release():
        cudaica(write_set(tmp_path / "s.set", data), "--pca", components).succeeded()
    cudaica("apply", "s", "s.set", "--remove", 1, "-o", "clean.fdt", cwd=tmp_path).succeeded()
    unmixing = read_matrix(tmp_path / "s.wts", components) @ read_matrix(tmp_path / "s.sph", 4)
    before, after = (unmixing @ centred(x) for x in (data, read_matrix(tmp_path / "clean.fdt", 4)))
    before[0] = 0
    assert_close(after, before, 1e-4)
    compared = cudaica("compare", "s", "s", "--json", cwd=tmp_path).succeeded()
    assert json.loads(compared.stdout)["matches"] == components


def test_weights_as_a_start(job):
    with as_release():
        job.run(pca=3, WeightsOutFile="start.wts").succeeded()

    def continued():
        job.run(pca=3, WeightsInFile="start.wts", maxsteps=3).succeeded()
        return job.unmixing()

    then, now = on_both(continued)
    assert_close(now, then, 1e-6)


@pytest.mark.parametrize("components", [4, 3])
def test_the_plugin_imports_a_report(tmp_path, components):
    octave = shutil.which("octave-cli") or pytest.skip("Octave is not installed")
    data = known_mixture()[0]
    with as_release():
        cudaica(write_set(tmp_path / "s.set", data, store=".fdt"), "--pca", components).succeeded()
    (tmp_path / "eeg_checkset.m").write_text("function EEG = eeg_checkset(EEG, varargin)\nend\n")
    (tmp_path / "eeglab_options.m").write_text("option_scaleicarms = 1;\n")
    program = f"""
        addpath('{ROOT}/matlab');
        EEG = struct('nbchan', 4, 'pnts', 2000, 'trials', 1, 'chanlocs', [], 'etc', struct());
        [EEG.icaweights, EEG.dipfit] = deal([]);
        EEG.data = fread(fopen('s.fdt'), [4 Inf], '*single');
        EEG = pop_cudaica_import(EEG, 's');
        file = fopen('imported', 'w');
        fwrite(file, [EEG.icaweights * EEG.icasphere; EEG.icawinv'], 'single');
        fclose(file);"""
    subprocess.run([octave, "--norc", "--eval", program], cwd=tmp_path, check=True)
    unmixing, maps = np.split(read_matrix(tmp_path / "imported", 2 * components), 2)
    stored = read_matrix(tmp_path / "s.wts", components) @ read_matrix(tmp_path / "s.sph", 4)
    scales = np.linalg.norm(stored, axis=1) / np.linalg.norm(unmixing, axis=1)
    assert_close(unmixing * scales[:, None], stored, 1e-5)
    assert_close(unmixing @ maps.T, np.eye(components), 1e-5)
