"""Scripts as people, editors and the MATLAB wrappers write them."""

import re

import pytest
from support import Exit, cudaica

CLEAN = """\
DataFile data.fdt
chans 4
frames 2000
WeightsOutFile out.wts
SphereFile out.sph
lrate 0.001
maxsteps 3
"""


def each_line(pattern):
    return re.sub(r"(?m)^(\w+) (.*)$", pattern, CLEAN)


SAME_AS_CLEAN = {
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "byte-order mark": "\ufeff" + CLEAN,
    "two files with marks, joined": "\ufeff" + CLEAN.replace("lrate", "\ufefflrate"),
    "tabs": each_line(r"\t\1\t\t\2\t"),
    "no-break spaces": each_line("\xa0\\1\xa0 \\2 \xa0"),
    "lines of one space": each_line(r"\1 \2\n "),
    "upper case": each_line(lambda line: f"{line[1].upper()} {line[2]}"),
    "equals": each_line(r"\1 = \2"),
    "tight equals": each_line(r"\1=\2"),
    "comment lines": "# chans 9\n% frames 1\n  ! lrate 5\n" + CLEAN,
    "trailing #": each_line(r"\1 \2  # it's 5 µV, or so"),
    "trailing %": each_line(r"\1 \2\t%note"),
    "trailing !": each_line(r"\1 \2 !"),
    "Latin-1 comment": "# \xb5V\n".encode("latin-1") + CLEAN.encode(),
    "double quotes": each_line(r'\1 "\2" # note'),
    "single quotes": each_line(r"\1 '\2'"),
    "curled quotes": each_line("\\1 \u201c\\2\u201d"),
    "reversed": "\n".join(reversed(CLEAN.splitlines())),
    "other numerals": CLEAN.replace("2000", "2e3").replace(" 4", " +4.0").replace("0.001", ".1E-2"),
}


@pytest.mark.parametrize("text", SAME_AS_CLEAN.values(), ids=SAME_AS_CLEAN)
def test_a_script_reads_like_the_clean_one(job, text):
    run = job.run_text(text).succeeded()
    expected = dict(line.split() for line in CLEAN.splitlines())
    assert {key: run.settings[key] for key in expected} == expected
    assert len(run.warned("reached maxsteps 3").warnings) == 1
    assert sorted(job.files()) == ["data.fdt", "out.sph", "out.wts"]


@pytest.mark.parametrize(
    ("name", "written"),
    [
        ("my  subject 1.wts", "my  subject 1.wts  # note"),
        ("Müller 脳波\xa01.wts", "Müller 脳波\xa01.wts"),
        ("run#2_100%!.wts", "run#2_100%!.wts"),
        ("run #2 .wts ", '"run #2 .wts "'),
        ("o'brien epochs=3.wts", "o'brien epochs=3.wts"),
        ("w" * 250, "w" * 250),
    ],
    ids=["spaces", "UTF-8", "comment signs", "quoted", "key name", "long"],
)
def test_a_path_is_kept_whole(job, name, written):
    job.run(WeightsOutFile=written, maxsteps=1).succeeded()
    assert len(job.files()[name]) == 4 * 4 * 4


def test_paths_are_relative_to_the_working_directory_not_the_script(job, tmp_path):
    (tmp_path / "elsewhere.sc").write_text(CLEAN)
    cudaica("-f", tmp_path / "elsewhere.sc", cwd=job.folder).succeeded()
    assert "out.wts" in job.files()


def test_an_unknown_key_is_a_warning_with_its_line_and_the_nearest_key(job):
    run = job.run_text(CLEAN.replace("\n", "\r\n") + "mymomentums 0.5\n").succeeded()
    run.warned("line 8", "'mymomentums'", "nearest key is momentum")
    assert run.settings["momentum"] == "0"


def test_the_first_of_a_repeated_key_wins_even_under_an_alias(job):
    run = job.run_text(CLEAN + "steps 9\n").succeeded().warned("line 8", "maxsteps", "line 7")
    assert run.settings["maxsteps"] == "3"


@pytest.mark.parametrize(
    "key", ["FrameWindow", "framestep", "EpochWindow", "EPOCHSTEP", "Baseline"]
)
def test_sliding_window_keys_are_refused(job, key):
    job.run_text(CLEAN + f"{key} 1\n").failed(Exit.SCRIPT, "line 8", key, "sliding-window")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stop 0,001", "comma"),
        ("blocksize 1,000", "comma"),
        ("stop 1e-6;", "semicolon"),
        ("stop 1e\u22126", "not ASCII"),
        ("stop 1e-6 bias on", "one key and one value"),
        ("stop 1e-6#note", "'1e-6#note'"),
        ("stop", "no value"),
        ("stop = # later", "no value"),
        ("stop nan", "'nan'"),
        ("stop inf", "'inf'"),
        ("stop 1e999", "'1e999'"),
        ("blocksize 0x10", "'0x10'"),
        ("blocksize 12abc", "'12abc'"),
        ("blocksize 2.5", "whole number"),
        ("bias maybe", "on or off"),
        ("bias none", "on or off"),
        ('BiasFile "b.out', "never closed"),
        ('BiasFile "b" out', "follows the closing quote"),
        ('BiasFile ""', "no value"),
    ],
)
def test_a_bad_value_is_refused_with_its_line_and_cause(job, line, cause):
    job.run_text(CLEAN + line + "\n").failed(Exit.SCRIPT, "job.sc line 8", cause)


@pytest.mark.parametrize("key", ["DataFile", "chans", "frames", "WeightsOutFile", "SphereFile"])
def test_a_missing_key_is_named(job, key):
    job.run(**{key: None}).failed(Exit.SCRIPT, key, "required")


def test_files_that_are_no_scripts_are_named_as_such(job):
    job.run_text(CLEAN.encode("utf-16")).failed(Exit.SCRIPT, "UTF-16", "UTF-8")
    job.run_text("".join(f"{t},1.5\n" for t in range(999))).failed(Exit.SCRIPT, "not an ICA script")
    job.run_text("").failed(Exit.SCRIPT, "job.sc", "empty")
    job.run_text(r"{\rtf1\ansi" + "\n" + CLEAN.replace("\n", "\\\n")).failed(Exit.SCRIPT, "plain")
    cudaica("-f", "data.fdt", cwd=job.folder).failed(Exit.SCRIPT, "data.fdt", "binary")
    cudaica("-f", "absent.sc", cwd=job.folder).failed(Exit.SCRIPT, "absent.sc", "No such file")
    cudaica("-f", job.folder).failed(Exit.SCRIPT, "directory")


def test_a_line_may_reach_its_limit_but_not_pass_it(job):
    job.run_text(CLEAN + "#" * 8192 + "\r\n").succeeded()
    job.run_text(CLEAN + "#" * 8193).failed(Exit.SCRIPT, "line 8", "limit of 8192 bytes")


def test_a_script_may_reach_its_limit_but_not_pass_it(job):
    job.run_text(CLEAN.ljust(2**20, "\n")).succeeded()
    job.run_text(CLEAN.ljust(2**20 + 1, "\n")).failed(Exit.SCRIPT, "limit of 1048576 bytes")


def test_the_script_that_eeglab_writes_runs_from_redirected_input(job):
    text = job.script(
        DataFile=job.folder / "data.fdt",
        **{"sphering": "on", "bias": "on", "extended": 1, "pca": 0, "lrate": "1.0e-4"},
        **{"blocksize": 0, "stop": "1e-07", "maxsteps": 512, "posact": "off"},
        **{"annealstep": 0.98, "annealdeg": 60, "momentum": 0, "verbose": "on"},
    ).replace("\n", "\n \n")
    job.run_text(text).succeeded()
    expected = job.result_bytes()
    (job.folder / "out.wts").unlink()
    with open(job.folder / "job.sc", "rb") as script:
        run = cudaica(cwd=job.folder, stdin=script).succeeded()
    assert run.stderr == ""
    assert job.result_bytes() == expected
