"""Messages go only where they belong, and standard input is neither lost nor ignored unsaid."""

import os
import shlex
import subprocess

import pytest
from support import Exit, command_line, cudaica
from support.studies import Study


def shell(folder, text, *arguments):
    """CUDAICA in the text stands for the command with these arguments."""
    command = text.replace("CUDAICA", shlex.join(command_line(*arguments)))
    return subprocess.run(
        ["bash", "-c", command], cwd=folder, capture_output=True, text=True, check=False
    )


def as_options(job):
    return [word for key, value in job.keys.items() for word in (f"--{key}", value)]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("closing", [">&-", "<&- 2>&-"])
def test_closed_streams_leave_a_batchs_results_sound(tmp_path, closing):
    study = Study(tmp_path, [f"s{number}" for number in range(60)], samples=200, maxsteps=1, typo=1)
    study.batch().succeeded()
    sound = study.take_results()
    assert shell(tmp_path, f"CUDAICA {closing}", "batch", *study.scripts).returncode == 0
    assert study.results() == sound


@pytest.mark.parametrize("arguments", [["doctor", "--json"], ["--help"], ["--version"]])
@pytest.mark.parametrize("output", [">/dev/full", ">&-"])
def test_a_command_that_only_prints_fails_if_it_cannot(tmp_path, arguments, output):
    done = shell(tmp_path, f"CUDAICA {output}", *arguments)
    assert done.returncode == Exit.OUTPUT and "standard output" in done.stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["batch", "-s", "a.sc", "b.sc"],
        ["batch", "-s", "plain.txt", "b.sc"],
        ["batch", "-s", "a.fdt", "b.sc"],
        ["batch", "-s", "a.signs", "a.sc"],
        ["batch", "-s", "cudaica-summary.csv", "a.sc"],
        ["batch", "-s", "list", "--list", "list"],
        ["-f", "b.sc", "-s", "a.wts"],
        ["-f", "b.sc", "-s", "a.report"],
        ["-f", "b.sc", "-s", "samples"],
        ["-f", "a.sc", "-s", "alias.log"],
        ["-f", "a.sc", "-s", "new.wts"],
        ["doctor", "-s", "a.sph"],
    ],
    ids=" ".join,
)
def test_the_log_is_never_a_recording_a_script_or_a_result(tmp_path, arguments):
    study = Study(tmp_path, "b", maxsteps=1)
    study.add("a", maxsteps=1, typo=1, SignFile="a.signs", ReportFile="a.report")
    study.batch().succeeded()
    (tmp_path / "list").write_text("a.sc\n")
    for link, target in ("plain.txt", "a.sc"), ("samples", "a.fdt"), ("alias.log", "a.fdt"):
        os.link(tmp_path / target, tmp_path / link)
    before = contents(tmp_path)
    study.cudaica(*arguments).failed(Exit.OUTPUT, "the log", "a file of its own")
    assert contents(tmp_path) == before


def test_a_log_takes_run_after_run_and_the_scripts_warnings(job):
    for _ in range(2):
        assert job.run("-s", "notes.txt", maxsteps=1, typo=1).succeeded().stderr == ""
    assert job.files()["notes.txt"].count(b"unknown key 'typo'") == 2


@pytest.mark.parametrize("text", ["{ CUDAICA; cat; } <lab.sc", "cat lab.sc | { CUDAICA; cat; }"])
def test_a_script_that_is_not_read_earns_a_warning_and_stays_unread(job, text):
    script = "# the lab's settings\n\npca 3\n"
    (job.folder / "lab.sc").write_text(script)
    done = shell(job.folder, text, *as_options(job))
    assert "warning: standard input holds a script" in done.stderr
    assert done.stdout.endswith(script) and job.matrices()[0].shape == (4, 4)


@pytest.mark.parametrize("text", ["LOOP <list", "cat list | LOOP"])
def test_a_shell_loops_list_is_no_script(job, text):
    (job.folder / "list").write_text("s01.fdt 32\nseed\nepochs/s03.fdt 64\n")
    loop = 'while read -r line; do CUDAICA >/dev/null; echo "$line"; done'
    done = shell(job.folder, text.replace("LOOP", loop), *as_options(job), "--maxsteps", 1)
    assert done.stdout == (job.folder / "list").read_text()
    assert "standard input" not in done.stderr


@pytest.mark.parametrize("code", ["\x1b[2J", "\x9b2J", "\x07"])
def test_control_characters_do_not_reach_the_terminal(job, code):
    for run in (
        job.run(**{f"key{code}": 1}, lrate=code),
        job.run(DataFile=f"absent{code}"),
        cudaica(f"--{code}"),
        cudaica("batch", f"{code}.sc", "-o", f"ica{code}", cwd=job.folder),
    ):
        assert "?" in run.stderr and code[0] not in run.stdout + run.stderr
