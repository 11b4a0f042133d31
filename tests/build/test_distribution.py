"""The last commit, as users get it: a clone and a tarball."""

import shutil
import sys
import tarfile

import pytest
from harness import ROOT, configure_in, declared_version, path_without, run

MIXTURE = sys.executable, ROOT / "scripts/mixture.py"
# With these options, and two folders below the source, ccache has the objects of CI's test stage.
AS_IN_CI = "--enable-werror"


def clone_into(directory):
    if not (ROOT / ".git").exists():
        pytest.skip("not a git checkout")
    run("git", "clone", "--quiet", ROOT.as_uri(), directory)
    return directory


def unpack(tarball, directory):
    run("tar", "-xf", tarball, cwd=directory)
    return directory / tarball.name.removesuffix(".tar.gz")


def assert_installation_works(prefix, version, job_directory):
    program = prefix / "bin/cudaica"
    job_directory.mkdir()
    assert run(program, "--version", cwd=job_directory).stdout.split()[:2] == ["cudaica", version]
    run(*MIXTURE, "make", cwd=job_directory)
    run(program, "-f", "mixture.sc", cwd=job_directory)
    assert "8 of 8 sources came back" in run(*MIXTURE, "score", cwd=job_directory).stdout


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    source = clone_into(tmp_path_factory.mktemp("clone") / "cudaica")
    run("autoreconf", "--install", cwd=source)
    return source


@pytest.fixture(scope="module")
def release_build(clone):
    """Configured with the least, which must not keep anything out of the tarball."""
    return configure_in(clone / "build", clone, "--without-cuda", "--without-matio")


@pytest.fixture(scope="module")
def tarball(clone, release_build):
    release_build.make("dist")
    return release_build.directory / f"cudaica-{declared_version(clone)}.tar.gz"


def test_tarball_holds_every_tracked_file(clone, tarball):
    with tarfile.open(tarball) as archive:
        packed = {name.partition("/")[2] for name in archive.getnames()}
    tracked = run("git", "ls-files", "-z", cwd=clone).stdout.split("\0")[:-1]
    assert [name for name in tracked if name not in packed and not name.startswith(".")] == []


def test_distcheck(release_build):
    """One file of tests shows that they run from a tarball; other stages run them all."""
    options = f"DISTCHECK_CONFIGURE_FLAGS=--without-cuda {AS_IN_CI}"
    output = release_build.make("distcheck", options, "TESTS=tests/job/test_outputs.py")
    assert "PASS: tests/job/test_outputs.py" in output
    assert "archives ready for distribution" in output


def test_library_installs_alone_from_its_source_folder_but_makes_no_tarball(tarball, tmp_path):
    source = unpack(tarball, tmp_path)
    options = "--without-cuda", "--disable-command", "CFLAGS=-O0"
    build = configure_in(source, source, f"--prefix={tmp_path}/prefix", *options)
    build.make("install")
    installed = {path.name for path in (tmp_path / "prefix").rglob("*") if path.is_file()}
    libraries = {"libcudaica.a", "libcudaica.so", "libcudaica.so.1"}
    assert installed == {"cudaica.h", "cudaica.pc", *libraries}

    refusal = run("make", "dist", cwd=build.directory, check=False)
    assert refusal.returncode != 0
    assert "configure without --disable-command" in refusal.stdout


def test_tarball_installs_without_git_or_autotools(clone, tarball, toolkit, tmp_path):
    hidden = "git", "aclocal", "autoconf", "autoheader", "automake", "autoreconf"
    environment = {"PATH": path_without(tmp_path / "bin", *hidden)}
    source = unpack(tarball, tmp_path)
    options = (
        f"--prefix={tmp_path}/prefix",
        f"--with-cuda={toolkit.prefix}",
        "--with-cuda-arch=75,90",
    )
    build = configure_in(source / "build/gpu", source, *options, AS_IN_CI, env=environment)
    build.make("install", env=environment)
    shutil.rmtree(source)
    assert_installation_works(tmp_path / "prefix", declared_version(clone), tmp_path / "job")


def test_clone_runs_the_demo_and_installs_without_a_toolkit(no_toolkit, tmp_path):
    source = clone_into(tmp_path / "my clone")
    environment = no_toolkit | {"MATIO_LIBS": "-labsent", "CFLAGS": "-O0"}
    output = run(source / "scripts/demo", cwd=tmp_path, env=environment).stdout
    assert "this build runs on the CPU only" in output
    assert "8 of 8 sources came back" in output
    cleaned = source.resolve() / "build/demo/cleaned"
    assert output.endswith(f"Open {cleaned}/example.html\n")
    assert (cleaned / "example.html").exists() and (cleaned / "example_clean.vhdr").exists()
    has_model = (source / "build/iclabel.f32").exists()
    assert ("Removed components: 1," if has_model else "Run scripts/label-model") in output
    assert run("git", "status", "--porcelain", cwd=source).stdout == ""

    study = tmp_path / "my study"
    study.mkdir()
    run(*MIXTURE, "make", cwd=study)
    (study / "mixture.sc").rename(study / "my $job.sc")
    run(source / "scripts/demo", "my $job.sc", cwd=study, env=environment)
    assert "8 of 8 sources came back" in run(*MIXTURE, "score", cwd=study).stdout

    (study / "mixture.fdt").unlink()
    failed = run(source / "scripts/demo", "my $job.sc", cwd=study, env=environment, check=False)
    assert failed.returncode == 3

    run("make", "install", f"prefix={tmp_path}/prefix", cwd=source / "build", env=environment)
    version = declared_version(source)
    shutil.rmtree(source)
    assert_installation_works(tmp_path / "prefix", version, tmp_path / "job")
