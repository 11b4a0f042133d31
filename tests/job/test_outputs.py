"""Outputs appear whole and only on success, and never replace an input or each other."""

import os
import resource
import signal
import stat
import subprocess
import time

import pytest
from support import Exit, command_line, cudaica


@pytest.fixture
def finished(job):
    """A job whose earlier results are in its folder."""
    job.keys |= {"ActivationsFile": "act", "maxsteps": 2}
    job.run(seed=9).succeeded()
    return job


def assert_refused_before_training(job, phrases, *options, **keys):
    before = job.files()
    run = job.run(*options, **keys).failed(Exit.OUTPUT, *phrases)
    assert "pass 1" not in run.stdout
    assert job.files() == before


def test_a_run_leaves_the_files_asked_for_and_no_others(job):
    job.run(ActivationsFile="act", BiasFile="bias", SignFile="signs", maxsteps=1).succeeded()
    sizes = {name: len(content) for name, content in job.files().items()}
    expected = {"out.wts": 64, "out.sph": 64, "act": 32000, "bias": 16, "signs": 16}
    assert sizes == {"data.fdt": 32000, **expected}


@pytest.mark.parametrize(
    "key", ["WeightsOutFile", "SphereFile", "ActivationsFile", "BiasFile", "SignFile"]
)
def test_no_output_may_be_unwritable_or_the_data_file(finished, key):
    assert_refused_before_training(finished, [key, "absent/x", "No such"], **{key: "absent/x"})
    assert_refused_before_training(finished, [key, "DataFile"], **{key: "./data.fdt"})


@pytest.mark.parametrize("path", [".", "new/", "data.fdt/x", "x" * 300], ids=lambda path: path[:10])
def test_an_output_that_cannot_be_a_file_is_refused(finished, path):
    assert_refused_before_training(finished, ["cannot write SphereFile"], SphereFile=path)


@pytest.mark.parametrize("protected", ["out.sph", "."])
def test_a_write_protected_file_or_folder_is_refused(finished, protected):
    (finished.folder / protected).chmod(0o500)
    if os.access(finished.folder / protected, os.W_OK):
        pytest.skip("permissions do not bind this user")
    assert_refused_before_training(finished, ["Permission denied"])


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_to_the_data_file_is_the_data_file(finished, link):
    link(finished.folder / "data.fdt", finished.folder / "alias")
    assert_refused_before_training(finished, ["alias", "DataFile"], SphereFile="alias")


def test_outputs_may_not_share_a_file(finished):
    (finished.folder / "here").symlink_to(".")
    (finished.folder / "ahead").symlink_to("new")
    for weights, sphere in ("out.wts", "out.wts"), ("new", "here/./new"), ("new", "ahead"):
        phrases = ["SphereFile", "same file as WeightsOutFile"]
        assert_refused_before_training(finished, phrases, WeightsOutFile=weights, SphereFile=sphere)


def test_an_output_may_not_replace_the_script_the_log_or_the_starting_weights(finished):
    assert_refused_before_training(finished, ["the script"], BiasFile="job.sc")
    with open(finished.folder / "job.sc", "rb") as script:
        cudaica(cwd=finished.folder, stdin=script).failed(Exit.OUTPUT, "the script")
    assert_refused_before_training(finished, ["WeightsInFile"], WeightsInFile="out.sph")
    assert finished.run("-s", "log", BiasFile="log").status == Exit.OUTPUT
    assert b"same file as the log" in finished.files()["log"]


def test_an_output_is_written_through_a_link_whether_or_not_its_target_exists(job):
    for folder in "links", "scratch":
        (job.folder / folder).mkdir()
    (job.folder / "out.wts").symlink_to(job.folder / "links/weights")
    (job.folder / "links/weights").symlink_to("../scratch/weights")
    results = set()
    for seed in 1, 2:
        job.run(maxsteps=1, seed=seed).succeeded()
        assert (job.folder / "out.wts").is_symlink() and (job.folder / "links/weights").is_symlink()
        results.add((job.folder / "scratch/weights").read_bytes())
    assert len(results) == 2


def test_a_new_output_follows_the_umask_and_a_replaced_one_keeps_its_mode(finished):
    (finished.folder / "out.wts").chmod(0o664)
    finished.run_text(finished.script(BiasFile="bias"), umask=0o027).succeeded()
    modes = [stat.S_IMODE((finished.folder / name).stat().st_mode) for name in ("out.wts", "bias")]
    assert modes == [0o664, 0o640]


def test_an_output_may_be_a_named_pipe(finished):
    os.mkfifo(finished.folder / "pipe")
    reader = os.open(finished.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    finished.run(seed=9, SphereFile="pipe").succeeded()
    assert os.read(reader, 1000) == finished.files()["out.sph"]
    os.close(reader)


@pytest.mark.parametrize("room", [0, 31_999])
def test_running_out_of_room_leaves_earlier_results(finished, room):
    before = finished.files()
    run = finished.run_text(
        finished.script(BiasFile="bias"),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    run.failed(Exit.OUTPUT, "cannot write ActivationsFile", "too large")
    assert finished.files() == before


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
def test_a_full_disk_under_the_last_output_holds_back_all_the_others(finished):
    before = finished.files()
    finished.run(WeightsOutFile="/dev/full").failed(Exit.OUTPUT, "WeightsOutFile", "No space")
    assert finished.files() == before


def has_a_writer(pipe):
    try:
        return os.read(pipe, 1) != b""
    except BlockingIOError:
        return True


def has_nameless_files(folder):
    try:
        os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
    except OSError:
        return False
    return True


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_being_killed_while_writing_leaves_earlier_results(finished, ending):
    """The activations are written first. One pipe then tells that, and a second holds the job."""
    before = finished.files()
    for name in "tells", "holds":
        os.mkfifo(finished.folder / name)
    (finished.folder / "job.sc").write_text(finished.script(BiasFile="tells", SignFile="holds"))
    process = subprocess.Popen(command_line("-f", "job.sc"), cwd=finished.folder)
    told = os.open(finished.folder / "tells", os.O_RDONLY | os.O_NONBLOCK)
    while process.poll() is None and not has_a_writer(told):
        time.sleep(0.01)
    process.send_signal(ending)
    assert process.wait() == -ending
    os.close(told)
    after = finished.files()
    if not has_nameless_files(finished.folder):
        after = {name: content for name, content in after.items() if ".cudaica-" not in name}
    assert after == before
