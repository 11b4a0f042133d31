"""Under the limits of a login node, a job runs or is refused. It never hangs."""

import os
import resource
import subprocess
from pathlib import Path

import pytest
from support import Exit, Job, binary, command_line, cudaica, known_mixture

MB = 10**6
SECONDS_OF_SPINNING = 20
LOADER_FAILED = 127
MEMORY_LIMITS = pytest.mark.parametrize(
    "kind", [resource.RLIMIT_AS, resource.RLIMIT_DATA], ids=["ulimit -v", "ulimit -d"]
)


@pytest.fixture(autouse=True)
def _without_sanitizers():
    program = Path(binary()).read_bytes()
    if b"__asan_init" in program or b"__tsan_init" in program:
        pytest.skip("a sanitizer cannot start under these limits")


def limited(kind, amount):
    """Arguments for cudaica(). Processor time is limited too, so that a spin fails quickly."""

    def apply():
        resource.setrlimit(kind, (amount, amount))
        resource.setrlimit(resource.RLIMIT_CPU, (SECONDS_OF_SPINNING, SECONDS_OF_SPINNING))

    return {"preexec_fn": apply, "device": "cpu"}


def main_was_not_reached(run):
    """The loader may find no room beside the code for every GPU. OpenBLAS's OpenMP flavour takes
    a buffer before main; recent versions do too, and give up."""
    if run.status == LOADER_FAILED:
        return "error while loading shared libraries" in run.stderr and "map" in run.stderr
    words = "too little memory for OpenBLAS to start", "OpenBLAS error: Memory allocation"
    return run.status == Exit.SYSTEM and not run.stdout and any(w in run.stderr for w in words)


@pytest.fixture
def wide_job(tmp_path):
    """Large enough for several threads, each with a buffer of OpenBLAS's."""
    job = Job(tmp_path, known_mixture(channels=128, samples=9000)[0])
    job.keys.update(maxsteps=1, extended=0, lrate=1e-4)
    return job


@MEMORY_LIMITS
def test_the_version_comes_at_once(kind):
    run = cudaica("--version", **limited(kind, 150_000 * 1024))
    assert main_was_not_reached(run) or run.succeeded().stdout.startswith("cudaica")


@MEMORY_LIMITS
def test_a_job_is_refused_or_gives_the_same_bytes(wide_job, kind):
    script = wide_job.script()
    wide_job.run_text(script, device="cpu").succeeded()
    expected = wide_job.result_bytes()
    for megabytes in 120, 180, 240, 300:
        how = limited(kind, megabytes * MB)
        if main_was_not_reached(cudaica("--version", **how)):
            continue
        run = wide_job.run_text(script, **how)
        if run.status != Exit.OK or megabytes == 120:
            run.failed(Exit.SYSTEM, "ulimit -v or -d")
        assert wide_job.result_bytes() == expected
    for megabytes in 500, 2500:
        wide_job.run_text(script, **limited(kind, megabytes * MB)).succeeded()
        assert wide_job.result_bytes() == expected


@MEMORY_LIMITS
def test_data_past_the_limit_are_refused_unread(wide_job, kind):
    os.truncate(wide_job.folder / "data.fdt", 128 * 4 * 10**6)
    run = wide_job.run_text(wide_job.script(frames=10**6), **limited(kind, 1000 * MB))
    run.failed(Exit.SYSTEM, "MB of host memory", "ulimit -v or -d leaves")


def test_a_batch_with_room_for_one_buffer_takes_turns(wide_job):
    for name in "ab":
        script = wide_job.script(WeightsOutFile=f"{name}.wts", SphereFile=f"{name}.sph")
        (wide_job.folder / f"{name}.sc").write_text(script)
    how = limited(resource.RLIMIT_DATA, 380 * MB)
    cudaica("batch", "a.sc", "b.sc", cwd=wide_job.folder, **how).succeeded()
    assert (wide_job.folder / "a.wts").read_bytes() == (wide_job.folder / "b.wts").read_bytes()


def test_openblas_starts_no_thread_and_every_processor_stays_allowed(tmp_path):
    """ulimit -u counts threads, but does not bind root."""
    asked = {**os.environ, "OPENBLAS_NUM_THREADS": "8", "OMP_NUM_THREADS": "8"}
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(command_line(), env=asked, stdin=subprocess.PIPE, stderr=log) as process,
    ):
        process.stdin.write(b"#\n" * 100_000)  # more than a pipe holds, so main is reading
        process.stdin.flush()
        assert len(os.listdir(f"/proc/{process.pid}/task")) == 1
        assert os.sched_getaffinity(process.pid) == os.sched_getaffinity(0)
