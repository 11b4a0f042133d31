"""scripts/test must count truthfully, scripts/install-deps install only what is missing,
and the demo's score must notice a wrong result."""

import os
import shutil
import sys

import numpy as np
import pytest
from harness import ROOT, path_without, run, write_program

PYTEST_FILES = {
    "test_mixed.py": "def test_cpu(): assert 1 + 1 == 2\ndef test_gpu(): pytest.skip('no GPU')",
    "test_all_skip.py": "def test_gpu(): pytest.skip('no GPU')",
    "test_module_skips.py": "pytest.skip('no data', allow_module_level=True)",
    "test_wrong.py": "def test_sum(): assert 1 + 1 == 3",
    "test_empty.py": "",
}
PROGRAMS = {"good": "exit 0", "gpu": "echo 'no GPU here'; exit 77", "crash": "kill -SEGV $$"}


@pytest.fixture(scope="module")
def run_suite(miniature, tmp_path_factory):
    """Run scripts/test on the named tests, in a project whose path holds a space."""
    source = tmp_path_factory.mktemp("suite") / "my project"
    shutil.copytree(miniature, source)
    for name, text in PYTEST_FILES.items():
        (source / "tests" / name).write_text(f"import pytest\n{text}\n")
    for name, text in PROGRAMS.items():
        write_program(source / "tests" / name, text)

    def run_tests(*names):
        listed = " ".join(f"tests/{name}" for name in names)
        (source / "tests/local.am").write_text(f"TESTS += {listed}\n")
        return run(source / "scripts/test", "--without-cuda", cwd="/", check=False)

    return run_tests


def test_skips_are_never_counted_as_passes(run_suite):
    result = run_suite("good", "gpu", "test_mixed.py", "test_all_skip.py", "test_module_skips.py")
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("\n2 passed, 0 failed, 4 skipped\n")
    assert "SKIP: tests/test_all_skip.py" in result.stdout
    assert "SKIP: tests/test_module_skips.py" in result.stdout
    assert "SKIPPED gpu: no GPU here" in result.stdout


def test_failures_are_shown_and_counted(run_suite):
    result = run_suite("good", "crash", "test_wrong.py", "test_empty.py")
    assert result.returncode != 0
    assert result.stdout.endswith("\n1 passed, 3 failed, 0 skipped\n")
    assert "assert (1 + 1) == 3" in result.stdout


def test_a_suite_that_only_skips_fails(run_suite):
    result = run_suite("gpu")
    assert result.returncode != 0
    assert "no test ran" in result.stdout


def test_installer_asks_apt_for_what_is_missing(tmp_path):
    path = path_without(tmp_path / "bin", "automake", "apt-get", "sudo")
    environment = {"PATH": path, "PYTHON": sys.executable}
    refusal = run(ROOT / "scripts/install-deps", env=environment, check=False)
    assert refusal.returncode == 1
    assert refusal.stdout.endswith(": automake\n")

    write_program(tmp_path / "bin/apt-get", 'echo "apt-get $*"')
    write_program(tmp_path / "bin/sudo", 'exec "$@"')
    lines = run(ROOT / "scripts/install-deps", env=environment).stdout.splitlines()
    assert lines[0] == "Installing with apt-get: automake"
    assert lines[-1].startswith("apt-get install")
    assert lines[-1].endswith("--no-install-recommends automake")

    environment["PATH"] = f"{path}:{os.environ['PATH']}"
    assert run(ROOT / "scripts/install-deps", env=environment).stdout == ""


@pytest.mark.parametrize("diagonal", [1, np.nan])
def test_demo_score_rejects_weights_that_unmix_nothing(tmp_path, diagonal):
    mixture = sys.executable, ROOT / "scripts/mixture.py"
    run(*mixture, "make", cwd=tmp_path)
    for name in "mixture.wts", "mixture.sph":
        np.diag(np.full(8, diagonal, dtype=np.float32)).tofile(tmp_path / name)
    result = run(*mixture, "score", cwd=tmp_path, check=False)
    assert result.returncode == 1
    assert "0 of 8 sources came back" in result.stdout
