"""What only Windows asks of cudaica.exe and of the plugin, under wine."""

import json
import os
import pty
import re
import shutil
import signal
import subprocess
import tempfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from downloads import AWKWARD
from support import Exit, Run, assert_close, command_line, cudaica, known_mixture, shared_file
from support.octave import Octave, literal
from support.studies import Study
from support.wine import as_on_windows, wine

pytestmark = pytest.mark.usefixtures("windows")

QUICK = "--maxsteps", 2
ENDLESS = {"algorithm": "infomax", "maxsteps": 10**6, "stop": 0, "annealstep": 1, "seed": 1}


@pytest.fixture
def recording(windows_folder):
    return windows_folder / "example.edf"


@pytest.fixture
def share(tmp_path):
    r"""A folder that is also \\server\NAME."""
    link = Path(os.environ["WINEPREFIX"], "dosdevices/unc/server", tmp_path.name)
    link.parent.mkdir(parents=True, exist_ok=True)
    link.symlink_to(tmp_path)
    yield rf"\\server\{tmp_path.name}"
    link.unlink()


@pytest.mark.parametrize("on_share", [False, True])
@pytest.mark.parametrize("depth", [1, 16])
def test_sets_under_paths_of_any_script_and_length(tmp_path, share, on_share, depth):
    below = Path(*[AWKWARD] * depth)
    (tmp_path / below).mkdir(parents=True)
    for kind in "set", "fdt":
        shutil.copy(shared_file(f"data/eeglab/eeglab_data.{kind}"), tmp_path / below)
    folder = "\\".join([share if on_share else as_on_windows(tmp_path), *below.parts])
    cudaica(rf"{folder}\eeglab_data.set", *QUICK).succeeded()
    stem = rf"{folder}\eeglab_data"
    cudaica(
        "apply", stem, f"{stem}.set", "--remove", 1, "--force", "-o", rf"{folder}\чисто.set"
    ).succeeded()
    cudaica(rf"{folder}\чисто.set", *QUICK).succeeded()
    assert (tmp_path / below / "чисто.wts").is_file()
    assert [path for path in (tmp_path / below).iterdir() if path.name[0] == "."] == []


def test_wildcards_in_folders_and_names(tmp_path, recording):
    for name in "sub-1/eeg/a.edf", "sub-2 [b]/eeg/B.EDF", "sub-2 [b]/eeg/c.edfx", "other/eeg/d.edf":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(recording, tmp_path / name)
    cudaica("batch", r"sub-*\eeg\*.edf", "-o", r"new\ica", *QUICK, cwd=tmp_path).succeeded()
    assert {path.stem for path in (tmp_path / "new/ica").glob("*.wts")} == {"a", "B"}
    cudaica("none*.edf", cwd=tmp_path).failed(Exit.DATA, "none*.edf")


def test_one_file_under_two_names_is_not_overwritten(job):
    before = job.files()
    job.run(WeightsOutFile=r".\DATA.FDT").failed(Exit.OUTPUT, "DataFile")
    job.run(SphereFile="OUT.WTS").failed(Exit.OUTPUT, "WeightsOutFile")
    assert job.files() == before
    os.link(job.folder / "data.fdt", job.folder / "twin")
    job.run(WeightsOutFile="twin").failed(Exit.OUTPUT, "DataFile")


def test_a_script_of_cudaica_wins_wrapper(make_job):
    data, mixing = known_mixture(sub_gaussian=0)
    job = make_job(data, np.float64)
    job.keys |= {
        key: as_on_windows(job.folder / job.keys[key]) for key in job.keys if "File" in key
    }
    keys = {"pca": 4, "lrate": 0.001, "annealstep": 0.9, "extended": 0, "stop": "1e-07"}
    (job.folder / "cudaica.sc").write_text("".join(sorted(job.script(**keys).splitlines(True))))
    cudaica("-f", as_on_windows(job.folder / "cudaica.sc"), device=None).succeeded()
    found = np.abs(job.unmixing(np.float64) @ mixing)
    assert_close(
        np.sort(found / found.max(axis=1, keepdims=True))[:, :-1] + 1, np.ones((4, 3)), 0.15
    )


def compiled(name, factory):
    compiler = os.environ.get("CUDAICA_MINGW") or pytest.skip("CUDAICA_MINGW names no compiler")
    program = factory.mktemp(name) / f"{name}.exe"
    subprocess.run([compiler, Path(__file__).with_name(f"{name}.c"), "-o", program], check=True)
    return program


@pytest.fixture(scope="module")
def system(tmp_path_factory):
    return compiled("system", tmp_path_factory)


@pytest.fixture
def cmd(system, windows_folder):
    """Runs a line in cmd, with cudaica on its PATH. `how` is as system.c takes it."""

    def run(line, folder, *how):
        environment = os.environ | {"WINEPATH": as_on_windows(windows_folder), "LINE": line}
        done = subprocess.run(
            [wine(), system, *how], cwd=folder, env=environment, capture_output=True, check=False
        )
        return Run(done.returncode, done.stdout.decode(), done.stderr.decode())

    return run


@pytest.fixture(scope="module")
def held(tmp_path_factory):
    """Within `with held(path)`, another Windows program has the file open."""
    program = compiled("hold", tmp_path_factory)

    @contextmanager
    def hold(path):
        pipes = dict.fromkeys(("stdin", "stdout"), subprocess.PIPE)
        with subprocess.Popen([wine(), program, as_on_windows(path)], **pipes) as holder:
            assert holder.stdout.readline().strip() == b"held"
            yield

    return hold


@pytest.mark.parametrize("name", ["out.wts", "out.sph"])
def test_a_result_that_is_opened_during_training_keeps_all_the_earlier_ones(job, held, name):
    job.run(maxsteps=2).succeeded()
    earlier = job.files()
    (job.folder / "job.sc").write_text(job.script(**ENDLESS | {"maxsteps": 3000, "pca": 3}))
    pipes = dict.fromkeys(("stdout", "stderr"), subprocess.PIPE)
    run = subprocess.Popen(command_line("-f", "job.sc"), cwd=job.folder, **pipes)
    assert any(line.startswith(b"pass ") for line in run.stdout)
    with held(job.folder / name):  # meanwhile the run waits, with its pipe full
        errors = run.communicate(timeout=60)[1]
    assert run.returncode == Exit.OUTPUT and b"Another program has it open" in errors
    assert job.files() == earlier


def test_a_run_waits_for_its_turn_at_the_results(job, held):
    job.run(maxsteps=2).succeeded()
    earlier = (job.folder / "out.wts").read_bytes()
    (job.folder / "job.sc").write_text(job.script(maxsteps=2, pca=3))
    with held(job.folder / f".cudaica-lock-{zlib.crc32(b'out.wts'):08x}"):
        run = subprocess.Popen(command_line("-f", "job.sc"), cwd=job.folder, stdout=subprocess.PIPE)
        assert any(line.startswith(b"pass 2") for line in run.stdout)
        with pytest.raises(subprocess.TimeoutExpired):
            run.wait(2)
        assert (job.folder / "out.wts").read_bytes() == earlier
    run.communicate(timeout=60)
    assert run.returncode == Exit.OK and (job.folder / "out.wts").read_bytes() != earlier
    assert set(job.files()) == {"data.fdt", "out.wts", "out.sph"}


def interrupt(job, **keys):
    """Presses Ctrl-C during training, and returns the exit status."""
    (job.folder / "job.sc").write_text(job.script(**ENDLESS, **keys))
    with subprocess.Popen(
        command_line("-f", "job.sc"), cwd=job.folder, stdout=subprocess.PIPE
    ) as run:
        assert any(line.startswith(b"step ") or line.startswith(b"pass ") for line in run.stdout)
        run.send_signal(signal.SIGINT)
        run.communicate(timeout=60)
    return run.returncode


def test_ctrl_c_saves_a_checkpoint_or_leaves_nothing(job):
    assert interrupt(job) not in (Exit.OK, Exit.INTERRUPTED)
    assert set(job.files()) == {"data.fdt"}
    assert interrupt(job, CheckpointFile="saved") == Exit.INTERRUPTED
    assert set(job.files()) == {"data.fdt", "saved"}


def test_a_console_shows_the_bar(job):
    (job.folder / "job.sc").write_text(job.script(**ENDLESS | {"maxsteps": 300}))
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(command_line("-f", "job.sc"), cwd=job.folder, **streams) as run:
        os.close(theirs)
        shown = b""
        while b"Done" not in shown:
            shown += os.read(ours, 4096)
        assert run.wait(60) == Exit.OK
    os.close(ours)
    assert re.search(rb"\[[#.]{20}\]", shown)


def test_a_script_that_cmd_redirects_is_not_overwritten(job, cmd):
    script = job.script(BiasFile="job.sc")
    (job.folder / "job.sc").write_text(script)
    cmd("cudaica -d cpu <job.sc", job.folder).failed(Exit.OUTPUT, "the script")
    assert (job.folder / "job.sc").read_text() == script


def test_a_piped_script_that_is_not_read_earns_a_warning(job, cmd):
    options = " ".join(f"--{key} {value}" for key, value in job.keys.items())
    run = cmd(f"cudaica -d cpu {options}", job.folder, "piped", "pca 3\n")
    run.succeeded().warned("standard input holds a script")


def test_a_batch_without_streams_keeps_its_messages_out_of_its_results(tmp_path, cmd):
    study = Study(tmp_path, "abcdefgh", samples=200, maxsteps=1, typo=1)
    sound = study.results_alone()
    cmd("cudaica -d cpu batch *.sc", tmp_path, "closed").succeeded()
    assert study.results() == sound


def test_the_pages_command_runs_in_cmd(tmp_path, recording, cmd):
    shutil.copy(recording, tmp_path / "a&b $c %OS%.edf")
    cudaica("a&b $c %OS%.edf", "-o", "my result", cwd=tmp_path).succeeded()
    report = json.loads((tmp_path / "my result.json").read_text())
    cmd(report["apply_command"] + " --force", tmp_path).succeeded()
    assert (tmp_path / "my result_clean.set").is_file()


@pytest.mark.parametrize(
    ("data", "shown"),
    [("Users/Zoe B/raw", "~/raw/t.edf"), ("data/zoe/raw", "../data/$USER/raw/t.edf")],
)
def test_results_do_not_name_the_user(tmp_path, recording, cmd, data, shown):
    for name in "Users/Zoe B", data, "ica":
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    path = as_on_windows(Path(shutil.copy(recording, tmp_path / data / "t.edf")))
    as_zoe = f"set USERNAME=zoe&& set USERPROFILE={as_on_windows(tmp_path / 'Users/Zoe B')}&& "
    cmd(f'{as_zoe}cudaica -d cpu "{path}" -o t', tmp_path / "ica").succeeded()
    text = (tmp_path / "ica/t.json").read_text()
    assert json.loads(text)["input"]["file"] == shown and "zoe" not in text.lower()
    (tmp_path / "page.bat").write_text(json.loads(text)["apply_command"] + " --force\n")
    cmd(rf"{as_zoe}..\page.bat", tmp_path / "ica").succeeded()
    assert (tmp_path / "ica/t_clean.set").is_file()


def pretend(octave, **bodies):
    """Hides Octave's own functions of those names from the plugin."""
    folder = octave.folder / "pretence"
    folder.mkdir()
    for name, body in bodies.items():
        (folder / f"{name}.m").write_text(f"function answer = {name}(varargin)\n{body}\nend\n")
    octave.setup += f"warning('off', 'Octave:shadowed-function'); addpath({literal(folder)});"


def test_the_plugins_commands_run_in_cmd(plugin_folder, tmp_path, system):
    """One percent sign is in the plugin's folder. wine's cmd, unlike Windows's, would pair two."""
    octave = Octave(tmp_path)
    octave.plugin = plugin_folder
    del octave.environment["CUDAICA_BINARY"]
    octave.temporary = tmp_path / "a&b ^(é)"
    octave.temporary.mkdir()
    octave.environment["TMPDIR"] = str(octave.temporary)
    run = f"env TMPDIR={tempfile.gettempdir()} {wine()} {system}"  # wine's server is found there
    pretend(
        octave,
        ispc="answer = startsWith(dbstack()(2).file, getenv('PLUGIN'));",
        system=f"setenv('LINE', varargin{{1}}); answer = builtin('system', '{run}');",
    )
    octave.environment["PLUGIN"] = str(plugin_folder)
    octave.run(r"""
        rand('state', 1); x = rand(3, 900) .^ 3;
        weights = cudaica(x, 'maxsteps', 3, 'logfile', 'a b&c.log');
        assert(size(weights), [3 3]);
        assert(! isempty(strfind(fileread('a b&c.log'), 'Done on')));
        refuses(@() cudaica(x, 'algorithm', 'a "b" & c\'), 'cudaica:option', 'a "b" & c\');
        """)


def test_the_plugin_says_that_there_is_no_build_for_the_mac(tmp_path):
    octave = Octave(tmp_path)
    pretend(octave, ismac="answer = true;")
    octave.run(
        "refuses(@() cudaica(rand(3, 900)), 'cudaica:binary', 'no build of cudaica for the Mac');"
    )
