"""A fit as a guest in the user's process: threads, Ctrl-C, the bar, fork and imports."""

import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cudaica
import numpy as np
import pytest
from mixtures import mixture

PRELUDE = """
import multiprocessing, os, signal, sys, threading, time, warnings
import numpy as np
import cudaica
signal.signal(signal.SIGINT, signal.default_int_handler)
x = np.random.default_rng(0).laplace(size=(6, 8000))
ENDLESS = dict(stop=0, annealstep=1, maxsteps=10**9, device="cpu")
"""

# Like NVIDIA's, this driver fails to start in the child of a process that has started it.
DRIVER = """
#include <unistd.h>
static pid_t owner;
int cuInit(unsigned flags) {
    if (!owner)
        owner = getpid();
    return owner == getpid() ? 0 : 3;
}
"""


def python(program):
    done = subprocess.run(
        [sys.executable, "-c", PRELUDE + program],
        capture_output=True,
        text=True,
        timeout=60,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done


def test_threads_get_the_bytes_of_each_alone():
    def fit(seed):
        return cudaica.fit(mixture(seed=seed)[0], algorithm="picard", device="cpu").unmixing

    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(fit, range(4)))
    assert np.array_equal(together, [fit(seed) for seed in range(4)])


def test_ctrl_c_ends_a_fit_that_shows_its_bar():
    program = """
try:
    cudaica.fit(x, **ENDLESS)
except KeyboardInterrupt:
    print(cudaica.fit(x, device="cpu").report["verdict"])
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", PRELUDE + program], **pipes) as child:
        try:
            bar = child.stderr.read1()
            child.send_signal(signal.SIGINT)
            out, _ = child.communicate(timeout=30)
        finally:
            child.kill()
    assert b" passes" in bar and b"change" in bar
    assert out == b"sound\n"


def test_other_threads_run_during_a_fit_without_a_bar_and_may_catch_the_ctrl_c():
    done = python("""
def interrupt():
    time.sleep(1)
    signal.pthread_kill(threading.get_ident(), signal.SIGINT)
threading.Thread(target=interrupt).start()
try:
    cudaica.fit(x, progress=False, **ENDLESS)
except KeyboardInterrupt:
    print("stopped")
""")
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_a_forked_worker_gives_the_same_bytes():
    python("""
def fit(_):
    return cudaica.fit(x, algorithm="picard", device="cpu").unmixing
first = fit(0)
with multiprocessing.get_context("fork").Pool(2) as pool:
    assert np.array_equal(pool.map(fit, range(2)), [first, first])
""")


def test_a_fork_after_cuda_has_started_is_named(tmp_path):
    if not shutil.which("cc"):
        pytest.skip("no C compiler for the stand-in driver")
    driver = tmp_path / "libcuda.so.1"
    compiler = ["cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", driver, "-xc", "-"]
    subprocess.run(compiler, input=DRIVER, text=True, check=True)
    done = python(f"""
import ctypes
ctypes.CDLL({str(driver)!r}).cuInit(0)
if os.fork() == 0:
    try:
        cudaica.fit(x, device="gpu")
    except cudaica.GpuError as error:
        print(error)
    print(cudaica.doctor(quiet=True)["driver_problem"])
    print(cudaica.fit(x).report["device"])
else:
    os.wait()
""")
    refusal, finding, device = done.stdout.splitlines()
    assert "forked after CUDA had started" in refusal and "spawn" in refusal
    assert (finding, device) == (refusal, "CPU")
    assert f"Note: running on the CPU, because {refusal}" in done.stderr


def test_mne_is_needed_only_by_cudaica_mne():
    done = python("""
assert "mne" not in sys.modules
sys.modules["mne"] = None
try:
    cudaica.mne
except ImportError as error:
    print(error)
""")
    assert "pip install mne" in done.stdout


def test_a_missing_library_is_named(tmp_path):
    environment = {**os.environ, "CUDAICA_LIBRARY": str(tmp_path / "absent.so")}
    line = [sys.executable, "-c", "import cudaica"]
    done = subprocess.run(line, env=environment, capture_output=True, text=True, check=False)
    assert "ImportError: cannot load libcudaica" in done.stderr and "absent.so" in done.stderr
