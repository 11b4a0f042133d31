"""Runs MATLAB code under Octave, with the plugin on its path, in folders of its own."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from support import DEVICE, SECONDS_BEFORE_CALLING_IT_HUNG, binary

ROOT = Path(__file__).resolve().parents[2]

# near() takes norms because max() would pass over a NaN.
PRELUDE = """1;
function near(actual, expected, tolerance)
  assert(size(actual), size(expected));
  gap = norm(double(actual(:)) - double(expected(:))) / norm(double(expected(:)));
  assert(gap <= tolerance, 'relative difference %g', gap);
end
function refuses(action, identifier, text)
  try
    action();
  catch failure
    assert(! isempty(strfind(failure.message, text)), 'the message was: %s', failure.message);
    assert(failure.identifier, identifier);
    return
  end
  error('no error, where "%s" was expected', text);
end
function matrix = read_floats(path, rows, type)
  file = fopen(path); matrix = fread(file, [rows, Inf], type); fclose(file);
end
"""


def literal(text) -> str:
    return "'" + str(text).replace("'", "''") + "'"


def eeglab_folder() -> Path:
    return Path(os.environ.get("EEGLAB_DIR") or pytest.skip("EEGLAB_DIR is not set")).resolve()


def stand_in(path, before="", after=""):
    """The real program, between two pieces of shell."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(f'#!/bin/sh\n{before}\n{shlex.quote(binary())} "$@" || exit\n{after}\n')
    path.chmod(0o755)
    return path


def record_menus(session):
    """Without a display there are no figures, so the menu items go to the global `items`."""
    (session.work / "findobj.m").write_text("function tag = findobj(~, ~, tag) end")
    (session.work / "uimenu.m").write_text(
        "function uimenu(parent, varargin) global items;"
        "items{end + 1} = struct('parent', parent, varargin{:}); end"
    )


class Octave:
    def __init__(self, folder: Path):
        self.program = shutil.which("octave-cli") or pytest.skip("Octave is not installed")
        self.folder, self.work, self.temporary = folder, folder / "work", folder / "tmp"
        self.work.mkdir()
        self.temporary.mkdir()
        self.plugin = ROOT / "matlab"
        self.setup = ""
        self.scripts = 0
        self.environment = {
            **os.environ,
            "CUDAICA_BINARY": binary(),
            "HOME": str(folder),
            "LC_ALL": "C.UTF-8",
            "TMPDIR": str(self.temporary),
        }
        if DEVICE == "cpu":
            self.environment["CUDA_VISIBLE_DEVICES"] = ""

    def use_eeglab(self):
        """Puts EEGLAB on the path. `eeglab` itself is not started: it would look for updates."""
        folder = eeglab_folder()
        # eeg_checkset calls this script of the DIPFIT plugin.
        (self.work / "dipfitdefs.m").write_text("template_models = struct([]);\n")
        self.setup += f"""
            warning('off', 'Octave:shadowed-function');
            addpath({literal(folder)}, genpath({literal(folder / "functions")}), pwd);
            """

    def start(self, code: str) -> subprocess.Popen:
        self.scripts += 1
        script = self.folder / f"script{self.scripts}.m"
        text = f"{PRELUDE}addpath({literal(self.plugin)});\n{self.setup}\n{code}\ndisp('THE END');"
        script.write_text(text, encoding="utf-8")
        return subprocess.Popen(
            [self.program, "--norc", "--no-history", "--quiet", script],
            cwd=self.work,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,
        )

    def finish(self, process: subprocess.Popen) -> str:
        output = process.communicate(timeout=SECONDS_BEFORE_CALLING_IT_HUNG)[0]
        assert process.returncode == 0 and "THE END" in output, output[-3000:]
        return output

    def run(self, code: str) -> str:
        """Returns what was printed, once the code has passed and left no temporary file."""
        output = self.finish(self.start(code))
        assert list(self.temporary.iterdir()) == []
        return output
