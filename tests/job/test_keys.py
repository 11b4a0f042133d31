"""Each key's names, default and range, in scripts and as options."""

import math
import re

import pytest
from support import DEVICE, Exit, cudaica

SCRIPT_DEFAULTS = {
    "epochs": "1",
    "sphering": "on",
    "bias": "on",
    "pca": "0",
    "blocksize": "25",  # the square root of 2000 / 3, rounded down
    "stop": "1e-06",
    "maxsteps": "512",
    "annealdeg": "60",
    "momentum": "0",
    "posact": "on",
    "verbose": "on",
    "seed": "1",
    "doublewrite": "off",
}


def assert_settings(run, expected):
    settings = run.succeeded().settings
    assert {key: settings[key] for key in expected} == expected


def as_options(keys):
    return [text for key, value in keys.items() for text in (f"--{key}", value)]


def test_defaults_with_f(job):
    run = job.run()
    assert_settings(run, {**SCRIPT_DEFAULTS, "extended": "1", "annealstep": "0.98"})
    assert float(run.settings["lrate"]) == pytest.approx(0.015 / math.log(4), rel=1e-15)


def test_defaults_on_standard_input(job):
    run = job.pipe()
    assert_settings(run, {**SCRIPT_DEFAULTS, "extended": "0", "annealstep": "0.9"})
    assert float(run.settings["lrate"]) == pytest.approx(0.015 / math.log(4), rel=1e-15)


def test_defaults_without_a_script_which_leaves_standard_input_unread(job):
    run = cudaica(*as_options(job.keys), "--bias=on", cwd=job.folder, stdin=b"seed 5\n")
    own = {"extended": "1", "pca": "auto", "lrate": "0.001", "stop": "1e-07", "posact": "off"}
    assert_settings(run, {**SCRIPT_DEFAULTS, **own, "annealstep": "0.98", "maxsteps": "2048"})


def test_zero_selects_the_default_and_lrate_counts_channels_before_pca(job):
    run = job.run(lrate=0, blocksize=0, annealstep=0, pca=2, maxsteps=1)
    assert_settings(run, {"blocksize": "25", "annealstep": "0.98"})
    assert float(run.settings["lrate"]) == pytest.approx(0.015 / math.log(4), rel=1e-15)


ALIASES = {
    "chans": ("4", "chan"),
    "frames": ("1000", "datalength", "frame"),
    "epochs": ("2", "epoch"),
    "sphering": ("off", "sphere", "sphereing"),
    "extended": ("3", "extend"),
    "blocksize": ("31", "block"),
    "stop": ("0.125", "nochange", "stopping"),
    "maxsteps": ("2", "steps", "maxstep"),
    "annealstep": ("0.5", "anneal"),
    "annealdeg": ("45", "degrees"),
    "seed": ("7", "rngseed"),
    "doublewrite": ("on", "precision64"),
}


@pytest.mark.parametrize("which", [1, -1])
@pytest.mark.parametrize("as_option", [False, True])
def test_aliases(job, which, as_option):
    keys = {names[which]: names[0] for names in ALIASES.values()}
    del job.keys["chans"], job.keys["frames"]
    run = job.run(*as_options(keys)) if as_option else job.run(**keys)
    assert_settings(run, {key: names[0] for key, names in ALIASES.items()})


@pytest.mark.parametrize(
    ("on", "off"), [("ON", "Off"), ("1", "0"), ("2", "-1"), ("yes", "no"), ("true", "FALSE")]
)
def test_spellings_of_a_switch(job, on, off):
    run = job.run(doublewrite=on, sphering=on, bias=off, posact=off, maxsteps=1)
    assert_settings(run, {"doublewrite": "on", "sphering": "on", "bias": "off", "posact": "off"})


def test_words_for_numbers(job):
    assert_settings(job.pipe(extended="on", pca="off", maxsteps=1), {"extended": "1", "pca": "0"})
    assert_settings(job.run(extended="OFF", maxsteps=1), {"extended": "0"})


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("chans", [1, 4097]),
        ("frames", [0, 10**12 + 1]),
        ("epochs", [0, -1]),
        ("pca", [-1, 5]),
        ("lrate", [9e-7, 0.11, -0.001]),
        ("blocksize", [1, -2, 2001]),
        ("stop", [-1e-9]),
        ("maxsteps", [-1, 2**32]),
        ("annealstep", [-0.1, 1.01]),
        ("annealdeg", [-1, 181]),
        ("momentum", [-0.1, 1.01]),
        ("seed", [-1, 2**53]),
        ("extended", [2**32, 0.5]),
        ("datatype", ["int16", 1]),
        ("engine", ["fast"]),
    ],
)
def test_values_out_of_range_are_refused(job, key, values):
    for value in values:
        job.run(**{key: value}).failed(Exit.SCRIPT, key, str(value))


def test_the_ends_of_each_range_are_legal(job):
    low = {"lrate": "1e-06", "blocksize": "2", "stop": "0", "annealdeg": "0", "seed": "0"}
    high = {"lrate": "0.1", "blocksize": "2000", "annealstep": "1", "annealdeg": "180"}
    high |= {"momentum": "1", "seed": str(2**53 - 1)}
    assert_settings(job.run(maxsteps=1, **low), low)
    assert_settings(job.run(maxsteps=0, **high), high)


def test_savestep_has_no_effect(job):
    job.run(maxsteps=3).succeeded()
    expected = job.files()
    assert len(job.run(maxsteps=3, savestep=1).succeeded().warnings) == 1
    assert job.files() == expected


def test_epochs_multiply_frames(job):
    job.run(maxsteps=3).succeeded()
    expected = job.result_bytes()
    job.run(maxsteps=3, frames=250, epochs=8).succeeded()
    assert job.result_bytes() == expected


@pytest.mark.parametrize("form", ["run", "pipe"])
def test_options_override_the_script_without_a_warning(job, form):
    options = "--MaxSteps", 9, "--weightsoutfile=Other.WTS", "--extended", -2, "--steps", 2
    run = getattr(job, form)(*options, maxsteps=5, extended=1)
    assert_settings(run, {"maxsteps": "2", "extended": "-2"})
    assert len(run.warned("reached maxsteps 2").warnings) == 1
    assert sorted(job.files()) == ["Other.WTS", "data.fdt", "out.sph"]


@pytest.mark.parametrize(
    ("options", "phrases"),
    [
        (["--lrat", "0.01"], ["--lrat", "nearest is --lrate"]),
        (["--colour=red"], ["unknown option --colour"]),
        (["-x"], ["unknown option -x"]),
        (["--lrate"], ["--lrate needs a value"]),
        (["--lrate", "0,01"], ["lrate", "comma"]),
        (["--biasfile", ""], ["BiasFile has no value"]),
        (["-d", "tpu"], ["device", "gpu", "cpu"]),
        (["-d", "cpu", "--engine", "graph"], ["engine", "cpu"]),
    ],
)
def test_bad_options_are_refused(job, options, phrases):
    job.run(*options).failed(Exit.SCRIPT, *phrases)
    assert list(job.files()) == ["data.fdt"]


def test_the_log_names_the_device_that_ran(job):
    on_cpu = "Done on CPU" in job.run(maxsteps=1).succeeded().stdout
    assert on_cpu == (DEVICE == "cpu")


def test_with_no_gpu_the_default_is_the_cpu_and_says_so(job):
    hidden = {"env": {"CUDA_VISIBLE_DEVICES": ""}, "device": None}
    for options in ["-d", "gpu"], ["-d", "0"], ["--engine", "graph"]:
        job.run_text(job.script(), *options, **hidden).failed(Exit.GPU)
    assert list(job.files()) == ["data.fdt"]
    run = job.run_text(job.script(maxsteps=1), **hidden).succeeded()
    assert "Done on CPU" in run.noted("running on the CPU, because").stdout


def test_version():
    assert re.match(r"cudaica \d+\.\d+", cudaica("--version").succeeded().stdout)


def keys_in_help():
    text = cudaica("--help").succeeded().stdout
    return re.findall(r"^  (\w+) ", text.split("\nKeys")[1], re.MULTILINE)


def test_help_lists_the_keys():
    assert cudaica("-h").succeeded().stdout == cudaica("--help").stdout
    assert {*SCRIPT_DEFAULTS, *ALIASES, "DataFile", "SignFile"} <= set(keys_in_help())
