"""What scripts/release makes, unpacked outside the checkout and used on real EEG."""

import hashlib
import json
import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import pytest
from downloads import download
from support import assert_close, cudaica, read_matrix, shared_file
from support.octave import ROOT, Octave

MEGABYTES = {
    "linux-x86_64.tar.gz": 50,
    "windows-x86_64.zip": 50,
    "eeglab.zip": 90,
    "manylinux_2_28_x86_64.whl": 50,
    "win_amd64.whl": 50,
}
ON_LINUX = {"CUDA", "GCC", "HDF5", "ICLabel", "Jansson", "NOTICE", "OpenBLAS", "matio", "zlib"}
ON_WINDOWS = ON_LINUX | {"mingw-w64", "vcruntime"}


def output_of(*command, **how):
    return subprocess.check_output(command, text=True, **how)


def test_five_small_downloads_and_their_checksums():
    paths = [download(ending) for ending in MEGABYTES]
    lines = {f"{hashlib.sha256(path.read_bytes()).hexdigest()}  {path.name}" for path in paths}
    assert set(paths[0].with_name("SHA256SUMS").read_text().splitlines()) == lines
    for path, most in zip(paths, MEGABYTES.values()):
        assert path.stat().st_size < most * 1e6


def test_the_conda_recipe_has_the_same_version(linux_folder):
    version = linux_folder.name.removeprefix("cudaica-")
    assert f"\n  version: {version}\n" in (ROOT / "packaging/conda/recipe.yaml").read_text()


def test_each_has_the_manual_the_example_and_its_licences(
    linux_folder, windows_folder, plugin_folder
):
    for folder, licences in (
        (linux_folder, ON_LINUX),
        (windows_folder, ON_WINDOWS),
        (plugin_folder, ON_WINDOWS),
    ):
        assert {path.name for path in (folder / "licenses").iterdir()} == licences
        assert all(any((folder / "licenses" / name).iterdir()) for name in licences - {"NOTICE"})
        assert (folder / "doc/installing.md").is_file() and (folder / "example.edf").is_file()


def test_the_windows_wheel_has_the_programs_of_the_zip(windows_folder):
    with zipfile.ZipFile(download("win_amd64.whl")) as wheel:
        for path in *windows_folder.glob("*.dll"), windows_folder / "cudaica.exe":
            assert wheel.read(f"cudaica/{path.name}") == path.read_bytes()
        assert {"cudaica/iclabel.f32", "cudaica/example.edf"} <= set(wheel.namelist())


@pytest.mark.parametrize("name", ["cudaica", "libcudaica.so.1"])
def test_linux_needs_only_glibc_2_28(linux_folder, sysroot, name):
    loader = sysroot / "lib64/ld-2.28.so", "--inhibit-cache", "--library-path", sysroot / "lib64"
    listed = output_of(*loader, "--list", linux_folder / name, env={})
    folders = {Path(path).parent for path in re.findall(r"=> (.+) \(0x", listed)}
    assert "not found" not in listed
    assert {sysroot / "lib64"} <= folders <= {sysroot / "lib64", linux_folder}


def test_windows_needs_only_windows(windows_folder):
    programs = [*windows_folder.glob("*.dll"), windows_folder / "cudaica.exe"]
    needed = set(re.findall(r"DLL Name: (.+)", output_of("objdump", "-p", *programs).lower()))
    others = needed - {path.name for path in programs}
    assert {name for name in others if not name.startswith("api-ms-win-")} <= {
        "advapi32.dll",
        "kernel32.dll",
        "shlwapi.dll",
    }


def test_the_dll_exports_the_interface_alone(windows_folder):
    table = output_of("objdump", "-p", windows_folder / "cudaica.dll").split("[Ordinal/Name")[1]
    exported = set(re.findall(r"^\t\[.* (\w+)$", table.split("\n\n")[0], re.MULTILINE))
    declared = set(re.findall(r"\b(cudaica_\w+)\(", (ROOT / "include/cudaica.h").read_text()))
    assert {"cudaica_fit"} <= exported <= declared


@pytest.mark.usefixtures("each_system")
def test_the_example_is_sound_and_its_blink_is_labelled(linux_folder, tmp_path):
    cudaica("doctor").succeeded()
    run = cudaica(linux_folder / "example.edf", "-o", "example", cwd=tmp_path).succeeded()
    assert "verdict: sound" in run.stdout
    eye = np.array(json.loads((tmp_path / "example.json").read_text())["labels"])[:, 2]
    assert eye.max() > 0.9


@pytest.mark.usefixtures("each_system")
def test_decomposes_and_applies_real_eeg(tmp_path, real32):
    recording = shared_file("data/eeglab/eeglab_data.set")
    cudaica(recording, "--channels", "1-32", "-o", "s", cwd=tmp_path).succeeded()
    cudaica("apply", "s", recording, "--remove", 1, "-o", "c.set", cwd=tmp_path).succeeded()
    weights, sphere = (read_matrix(tmp_path / f"s.{kind}", 32) for kind in ("wts", "sph"))
    change = weights @ sphere @ (real32 - read_matrix(tmp_path / "c.fdt", 32))
    assert_close(np.diff(change[0]), np.diff(weights[0] @ sphere @ real32), 1e-3)
    assert np.abs(change[1:]).max() < 1e-3 * np.abs(change[0]).max()


@pytest.mark.usefixtures("each_system")
def test_cleans_real_eeg(tmp_path):
    cudaica(
        "clean", shared_file("data/eegmmidb/S001R03.edf"), "-o", "out", cwd=tmp_path
    ).succeeded()
    assert (tmp_path / "out/S001R03_clean.set").is_file()
    (report,) = (tmp_path / "out").glob("*.json")
    assert np.array(json.loads(report.read_text())["labels"])[:, 2].max() > 0.9


def test_both_systems_give_the_same_weights(
    on_old_glibc, under_wine, monkeypatch, make_job, real32
):
    job, unmixings = make_job(real32), []
    for command in on_old_glibc, under_wine:
        monkeypatch.setenv("CUDAICA", str(command))
        job.run(algorithm="picard", extended=1, maxsteps=20, doublewrite="on").succeeded()
        unmixings.append(job.unmixing(np.float64))
    assert_close(*unmixings, 1e-9)


def test_the_plugin_finds_its_own_program_and_model(plugin_folder, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDAICA", "unused")
    octave = Octave(tmp_path)
    octave.plugin = plugin_folder
    del octave.environment["CUDAICA_BINARY"]
    octave.run("rand('state', 1); assert(size(cudaica(rand(3, 900) .^ 3, 'maxsteps', 3)), [3 3]);")
    command = plugin_folder / "linux/cudaica", plugin_folder / "example.edf", "-d", "cpu", "-o", "e"
    output_of(*command, cwd=tmp_path, env={})
    assert json.loads((tmp_path / "e.json").read_text())["labels"]
