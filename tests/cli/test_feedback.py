"""The log: settings, passes, restarts, the summary, and where they go."""

import contextlib
import os
import pty
import re
import signal
import subprocess

import numpy as np
import pytest
from support import Exit, assert_close, command_line, known_mixture

PASS_LINE = r"^pass (\d+): lrate (\S+), change (\S+), angle ([\d.]+)"


def passes(text):
    """Columns of the pass's number, learning rate, change and angle."""
    return np.array(re.findall(PASS_LINE, text, re.MULTILINE), float).reshape(-1, 4).T


@pytest.mark.parametrize("verbose", ["on", "matlab"])
def test_a_log_has_one_plain_line_per_pass_and_a_summary(job, verbose):
    run = job.run(verbose=verbose, maxsteps=7).succeeded()
    assert list(passes(run.stdout)[0]) == [1, 2, 3, 4, 5, 6, 7]
    assert "\r" not in run.stdout and "\033" not in run.stdout
    assert re.search(r"Done on .+, engine \w+: reached maxsteps after 7 passes, seed 1", run.stdout)
    for stage in "read", "sphere", "train", "order", "write", "total":
        assert re.search(rf"Seconds:.* {stage} \d+\.\d+", run.stdout)


def test_verbose_off_leaves_one_line_and_the_warnings(job):
    run = job.run(verbose="off", maxsteps=3).succeeded().warned("reached maxsteps")
    assert re.fullmatch(r"Done on .*\n", run.stdout)


def test_reaching_maxsteps_is_a_success_that_gives_the_change_reached(job):
    run = job.run(maxsteps=4).succeeded()
    reached = re.search(r"last change was (\S+),", run.stderr)[1]
    assert float(reached) == pytest.approx(passes(run.stdout)[2][-1], rel=0.01)


def test_training_stops_at_the_first_change_below_stop_but_not_before_pass_3(job):
    run = job.run(stop=1e-4).succeeded()
    changes = passes(run.stdout)[2]
    assert changes[-1] < 1e-4 <= changes[:-1].min()
    assert f"converged after {len(changes)} passes" in run.stdout and run.stderr == ""
    assert "converged after 3 passes" in job.run(stop=1e9).succeeded().stdout


def test_the_rate_falls_by_annealstep_after_each_turn_beyond_annealdeg(job):
    run = job.run(lrate=0.001, annealstep=0.8, annealdeg=80, stop=0, maxsteps=40).succeeded()
    _, rates, _, angles = passes(run.stdout)
    turned = angles[:-1] > 80
    assert rates[0] == 0.001 and 2 < turned.sum() < 36
    assert_close(rates[1:] / rates[:-1], np.where(turned, 0.8, 1), 1e-3)


def test_a_blow_up_restarts_at_a_lower_rate_and_still_finds_the_sources(make_job):
    data, mixing = known_mixture()
    job = make_job(data)
    run = job.run(lrate=0.1).succeeded()
    rates = np.array(re.findall(r"restarting with lrate (\S+)", run.stdout), float)
    assert_close(rates, 0.1 * 0.9 ** np.arange(1, len(rates) + 1), 1e-5)
    assert f", {len(rates)} restarts" in run.stdout
    gains = np.abs(job.unmixing() @ mixing)
    assert (gains.max(axis=0) / np.linalg.norm(gains, axis=0) > 0.98).all()


def test_exhausted_restarts_fail_and_leave_earlier_results(make_job):
    job = make_job(known_mixture()[0] * 1e6)
    job.run(maxsteps=1).succeeded()
    before = job.files()
    job.run(sphering="none", lrate=1e-5).failed(Exit.CONVERGENCE, "blew up", "'sphering on'")
    assert job.files() == before


def on_a_terminal(job, *options):
    """The exit status, and all that the terminal received."""
    ours, theirs = pty.openpty()
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    shown = b""
    with subprocess.Popen(command_line(*options), cwd=job.folder, **streams) as process:
        os.close(theirs)
        with contextlib.suppress(OSError):  # how a terminal says that its other end has closed
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return process.returncode, shown.decode()


def test_a_terminal_gets_a_bar_with_an_estimate_that_is_erased_before_other_text(job):
    (job.folder / "job.sc").write_text(job.script(maxsteps=5))
    status, shown = on_a_terminal(job, "-f", "job.sc")
    assert status == Exit.OK
    assert re.search(r"\r\[[#.]{20}\] pass 1, change \S+, about \d+ s left", shown)
    assert "\r\033[Kcudaica: warning: reached maxsteps" in shown
    assert passes(shown).size == 0


def test_verbose_matlab_prints_lines_on_a_terminal_too(job):
    (job.folder / "job.sc").write_text(job.script(maxsteps=5, verbose="matlab"))
    status, shown = on_a_terminal(job, "-f", "job.sc")
    assert status == Exit.OK and "\033" not in shown
    assert list(passes(shown)[0]) == [1, 2, 3, 4, 5]


def test_with_no_arguments_on_a_terminal_it_points_to_the_help_and_does_not_wait(job):
    status, shown = on_a_terminal(job)
    assert status == Exit.SCRIPT and "--help" in shown


def test_s_appends_both_streams_to_the_log(job):
    (job.folder / "log").write_text("earlier\n")
    good, bad = job.run("-s", "log", maxsteps=2), job.run("-s", "log", chans=5)
    assert (good.status, bad.status) == (Exit.OK, Exit.DATA)
    assert good.stdout + good.stderr + bad.stdout + bad.stderr == ""
    in_order = r"earlier\n.*pass 2:.*warning: reached maxsteps.*Done on.*error: DataFile"
    assert re.match(in_order, job.files()["log"].decode(), re.DOTALL)


def test_an_unwritable_log_is_refused(job):
    job.run("-s", "absent/log").failed(Exit.OUTPUT, "absent/log")


def test_s_survives_a_hang_up(job):
    """Once more than a pipe holds is written, the command has taken -s and begun to read."""
    command = command_line("-s", "log")
    with subprocess.Popen(command, cwd=job.folder, stdin=subprocess.PIPE) as process:
        process.stdin.write(b"\n" * 500_000)
        process.stdin.flush()
        process.send_signal(signal.SIGHUP)
        process.communicate(job.script(maxsteps=2).encode())
    assert process.returncode == Exit.OK
    assert "out.wts" in job.files()


def test_a_log_that_nobody_reads_does_not_end_the_job(job):
    (job.folder / "job.sc").write_text(job.script(maxsteps=2))
    reader, writer = os.pipe()
    os.close(reader)
    status = subprocess.call(command_line("-f", "job.sc"), cwd=job.folder, stdout=writer)
    os.close(writer)
    assert status == Exit.OK and "out.wts" in job.files()
