"""--with-cuda-arch: its spellings, its defaults and its refusals."""

import re

import pytest
from harness import ROOT, run

# What nvcc --list-gpu-code prints, in its own order.
LISTED = {
    "12.9": "50 52 53 60 61 62 70 72 75 80 86 87 89 90 100 101 103 120 121",
    "13.0": "75 80 86 87 88 89 90 100 110 103 120 121",
    "14.0": "80 90 100 130 131",
}

IMITATION_DRIVER = """
static const int archs[] = {ARCHS};
int cuInit(unsigned flags) { return INIT_STATUS; }
int cuDeviceGetCount(int *count) { *count = sizeof archs / sizeof *archs; return 0; }
int cuDeviceGet(int *device, int index) { *device = index; return 0; }
int cuDeviceGetAttribute(int *value, int attribute, int device) {
    enum { MAJOR = 75, MINOR = 76 };
    *value = attribute == MAJOR ? archs[device] / 10 : archs[device] % 10;
    return attribute != MAJOR && attribute != MINOR;
}
"""
CUDA_ERROR_NO_DEVICE = 100


def resolve(wanted, version, machine="x86_64-linux-gnu"):
    listed = "\n".join(f"sm_{arch}" for arch in LISTED[version].split())
    return run(ROOT / "build-aux/cuda-archs", wanted, version, listed, machine, check=False)


def test_jetsons_get_code_of_their_own():
    on_arm = resolve("all-major", "12.9", "aarch64-linux-gnu")
    assert on_arm.stdout == "50 60 70 72 80 87 90 100 101 120\n"


def imitation_driver(directory, archs, init_status=0):
    """An environment whose libcuda reports these GPUs."""
    (directory / "driver.c").write_text(IMITATION_DRIVER)
    definitions = f"-DARCHS={archs}", f"-DINIT_STATUS={init_status}"
    run("gcc", "-shared", "-fPIC", *definitions, "driver.c", "-o", "libcuda.so.1", cwd=directory)
    return {"LD_LIBRARY_PATH": directory}


@pytest.mark.parametrize(
    ("wanted", "version", "archs"),
    [
        ("61", "12.9", "61"),
        ("6.1", "12.9", "61"),
        ("sm_61", "12.9", "61"),
        ("SM_61", "12.9", "61"),
        ("compute_61", "12.9", "61"),
        ("75,86 90", "13.0", "75 86 90"),
        ("12.0; 9.0, sm_100,90", "13.0", "90 100 120"),
        ("all", "13.0", "75 80 86 87 88 89 90 100 103 110 120 121"),
        ("all-major", "13.0", "75 80 90 100 110 120"),
        ("all-major", "12.9", "50 60 70 80 90 100 120"),
        ("all-major,89", "13.0", "75 80 89 90 100 110 120"),
        ("all-major", "14.0", "80 90 100 130"),
        ("13.1", "14.0", "131"),
    ],
)
def test_spellings(wanted, version, archs):
    result = resolve(wanted, version)
    assert (result.returncode, result.stdout) == (0, archs + "\n")


@pytest.mark.parametrize(
    ("wanted", "version", "cure"),
    [
        ("61", "13.0", "needs CUDA 12 or older"),
        ("90,6.1", "13.0", "needs CUDA 12 or older"),
        ("75", "14.0", "needs CUDA 13 or older"),
        ("21", "13.0", "too old for cudaica"),
        ("35", "12.9", "too old for cudaica"),
        ("130", "13.0", "needs a newer CUDA, or --with-cuda-arch=121"),
        ("85", "13.0", "knows: 75 80 86"),
        ("pascal", "13.0", "'pascal' is not a GPU architecture"),
        ("90a", "13.0", "'90a' is not a GPU architecture"),
        ("9", "13.0", "'9' is not a GPU architecture"),
        ("*", "13.0", "'*' is not a GPU architecture"),
        (" , ", "13.0", "names no architecture"),
    ],
)
def test_refusals(wanted, version, cure):
    result = resolve(wanted, version)
    assert result.returncode == 1
    assert cure in result.stdout


@pytest.mark.parametrize("which", ["toolkit", "cuda12"])
def test_default_is_what_nvcc_calls_all_major(configure, which, request):
    toolkit = request.getfixturevalue(which)
    steps = run(toolkit.nvcc, "-arch=all-major", "--dryrun", "-c", "absent.cu").stdout
    expected = sorted(map(int, re.findall(r"ptxas -arch=sm_(\d+)", steps)))
    assert len(expected) >= 5
    assert configure(f"--with-cuda={toolkit.prefix}").archs == expected


def test_list_embeds_code_for_each_and_ptx_for_the_newest(configure, toolkit):
    build = configure("--with-cuda-arch=9.0,sm_75 86", "NVCCFLAGS=--verbose")
    assert build.archs == [75, 86, 90]
    assert re.search(r"machine code +75 86 90\n +PTX for newer GPUs +90\n", build.summary)
    images = set(re.findall(r"kind=(elf|ptx),sm=(\d+)", build.make()))
    assert images == {("elf", "75"), ("elf", "86"), ("elf", "90"), ("ptx", "90")}


def test_pascal_under_cuda_13_names_the_cure(configure, toolkit):
    if toolkit.major != 13:
        pytest.skip("the nvcc on PATH is not CUDA 13")
    error = configure("--with-cuda-arch=61").error
    assert "cannot build for architecture 61. It needs CUDA 12 or older" in error


def test_native_takes_every_visible_gpu(configure, toolkit, tmp_path):
    driver = imitation_driver(tmp_path, "90,86,90")
    assert configure("--with-cuda-arch=native", env=driver).archs == [86, 90]


def test_native_with_a_driver_and_no_gpu_is_an_error(configure, toolkit, tmp_path):
    driver = imitation_driver(tmp_path, "90", CUDA_ERROR_NO_DEVICE)
    assert "no GPU is visible" in configure("--with-cuda-arch=native", env=driver).error


def test_native_on_a_login_node_is_an_error(configure, toolkit):
    error = configure("--with-cuda-arch=native", env={"CUDA_VISIBLE_DEVICES": ""}).error
    assert "no GPU is visible" in error
    assert "--with-cuda-arch=90" in error
