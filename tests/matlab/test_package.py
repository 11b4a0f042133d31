"""The plugin as `make install` and `make plugin-zip` deliver it."""

import os
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from support import binary
from support.octave import ROOT, Octave

DECOMPOSE = "rand('state', 1); assert(size(cudaica(rand(3, 900) .^ 3, 'maxsteps', 3)), [3 3]);"


def make(*arguments):
    build = Path(binary()).parent
    if not (build / "Makefile").exists():
        pytest.skip("CUDAICA is not in a build directory")
    subprocess.run(
        ["make", "-C", build, *arguments], env={**os.environ, "MAKEFLAGS": ""}, check=True
    )
    return build


def plugin_name():
    return "cudaica" + subprocess.check_output([binary(), "--version"], text=True).split()[1]


def functions(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*.m"))


def test_installed_plugin_finds_the_installed_program(tmp_path):
    octave = Octave(tmp_path)
    stage = tmp_path / "stage"
    make("install", f"DESTDIR={stage}")
    (octave.plugin,) = stage.rglob(f"cudaica/{plugin_name()}")
    assert functions(octave.plugin) == functions(ROOT / "matlab")
    assert stage in (octave.plugin / "cudaica").resolve(strict=True).parents
    del octave.environment["CUDAICA_BINARY"]
    octave.run(DECOMPOSE)
    make("uninstall", f"DESTDIR={stage}")
    assert [path for path in stage.rglob("*") if not path.is_dir()] == []


def test_zip_holds_one_folder_named_as_eeglab_expects(tmp_path):
    octave = Octave(tmp_path)
    if not shutil.which("zip"):
        pytest.skip("zip is not installed")
    with zipfile.ZipFile(make("plugin-zip") / f"{plugin_name()}.zip") as archive:
        archive.extractall(tmp_path / "plugins")
    (octave.plugin,) = (tmp_path / "plugins").iterdir()
    assert octave.plugin.name == plugin_name()
    assert functions(octave.plugin) == functions(ROOT / "matlab")
    octave.run(f"assert(eegplugin_cudaica(), '{plugin_name()}'); {DECOMPOSE}")
