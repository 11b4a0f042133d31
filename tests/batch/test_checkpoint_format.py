"""Which checkpoints are taken, those of earlier releases among them, and which are refused."""

import random
import shutil
from pathlib import Path

import numpy as np
import pytest
from support import Exit, assert_close, cudaica, write_matrix
from support.studies import pack, unpack

# Each NAME-format-1.checkpoint was left by killing this job. Never make one anew: users have them.
KEPT = {
    "infomax": {"momentum": 0.25, "lrate": 0.002, "stop": 0, "maxsteps": 40, "seed": 5},
    "picard": {"algorithm": "picard", "tolerance": 1e-10},
}


def exact_mixture():
    """Whole numbers, so that no library's rounding changes the checksum."""
    draw = random.Random(1).random
    uniform = np.array([[int(41 * draw()) - 20 for _ in range(1500)] for _ in range(3)])
    return np.array([[90, 2, -1], [-70, 1, 3], [40, -3, 1]]) @ (uniform ** [[1], [3], [3]])


def kept_file(name):
    return Path(__file__).with_name(f"{name}-format-1.checkpoint")


@pytest.fixture
def job(make_job):
    job = make_job(exact_mixture())
    job.keys.update(KEPT["infomax"], doublewrite="on", CheckpointFile="state")
    shutil.copyfile(kept_file("infomax"), job.folder / "state")
    return job


def assert_refused(job, *phrases, **keys):
    before = job.files()
    job.run(**keys).failed(Exit.DATA, "CheckpointFile state ", *phrases)
    assert job.files() == before


@pytest.mark.parametrize("name", KEPT)
def test_a_checkpoint_of_format_1_resumes(make_job, name):
    job = make_job(exact_mixture())
    job.keys.update(KEPT[name], doublewrite="on")
    job.run().succeeded()
    whole = job.unmixing(np.float64)
    shutil.copyfile(kept_file(name), job.folder / "state")
    log = job.run(CheckpointFile="state").succeeded().stdout
    assert "Resuming after pass 4," in log and "pass 5:" in log and "pass 4:" not in log
    assert_close(job.unmixing(np.float64), whole, 1e-8)


def test_this_release_writes_the_documented_format(job):
    job.run(SphereFile="/dev/full").failed(Exit.OUTPUT)
    first_line, header, payload = unpack(job.files()["state"])
    assert first_line == b"cudaica checkpoint 1"
    kept = unpack(kept_file("infomax").read_bytes())[1]
    assert header.keys() == kept.keys() and header["settings"] == kept["settings"]
    assert header["parts"] == [*kept["parts"][:-1], ["history", 48 * 40]]
    assert len(payload) == sum(size for _, size in header["parts"])


def test_damage_anywhere_is_refused(job):
    content = job.files()["state"]
    for position in [*range(0, len(content), 97), 19, len(content) - 1]:
        flipped = bytearray(content)
        flipped[position] ^= 4
        for damaged in flipped, content[: max(position, 1)]:
            (job.folder / "state").write_bytes(damaged)
            assert_refused(job, "damaged")
    (job.folder / "state").write_bytes(b"")
    assert_refused(job, "empty")


def test_some_other_file_is_not_overwritten(job):
    (job.folder / "state").write_text("Notes on subject 12\n")
    assert_refused(job, "not a checkpoint")
    job.run(CheckpointFile="data.fdt").failed(Exit.OUTPUT, "same file as DataFile")
    job.run(CheckpointFile="out.wts").failed(Exit.OUTPUT, "same file as WeightsOutFile")
    job.run(CheckpointFile="/dev/null").failed(Exit.DATA, "not a regular file")
    job.run(CheckpointFile="no/state").failed(Exit.OUTPUT, "cannot write CheckpointFile")


@pytest.mark.parametrize(
    ("keys", "phrase"),
    [
        ({"seed": 6}, "seed 5, not 6"),
        ({"seed": "random"}, "seed 5, not random"),
        ({"momentum": None}, "momentum 0.25, not 0"),
        ({"extended": 2}, "extended 1, not 2"),
        ({"precision": "mixed"}, "precision double, not mixed"),
        ({"algorithm": "picard"}, "algorithm infomax, not picard"),
        ({"channels": "1-2"}, "channels all, not 1-2"),
    ],
)
def test_other_settings_are_refused_by_name(job, keys, phrase):
    assert_refused(job, "other settings", phrase, **keys)


def test_other_data_and_other_first_weights_are_refused(job):
    write_matrix(job.folder / "start", np.eye(3))
    assert_refused(job, "another WeightsInFile", WeightsInFile="start")
    job.data[1, 700] += 1
    write_matrix(job.folder / "data.fdt", job.data)
    assert_refused(job, "other data")


def test_settings_without_effect_may_differ(job):
    (job.folder / "data.fdt").rename(job.folder / "moved.fdt")
    keys = {"DataFile": "moved.fdt", "BiasFile": "bias", "checkpointseconds": 5, "tolerance": 1}
    assert "Resuming" in job.run(annealdeg="6e1", **keys).succeeded().stdout


def test_what_a_later_release_wrote_is_refused(job):
    first_line, header, payload = unpack(job.files()["state"])
    (job.folder / "state").write_bytes(pack(b"cudaica checkpoint 2", header, payload))
    assert_refused(job, "later release")
    later = {**header, "settings": {**header["settings"], "novelty": "on"}}
    (job.folder / "state").write_bytes(pack(first_line, later, payload))
    assert_refused(job, "novelty on")


def test_parts_that_do_not_fit_are_refused(job):
    first_line, header, payload = unpack(job.files()["state"])
    *fixed, _ = parts = header["parts"]
    for wrong in [], parts[1:], [*fixed, ["history", -48]], [*fixed, ["history", 48_000]]:
        (job.folder / "state").write_bytes(pack(first_line, {**header, "parts": wrong}, payload))
        assert_refused(job, "another shape")


def test_a_checkpoint_from_other_hardware_resumes_with_a_note(job):
    first_line, header, payload = unpack(job.files()["state"])
    (job.folder / "state").write_bytes(pack(first_line, {**header, "platform": "Model X"}, payload))
    assert "Resuming" in job.run().succeeded().noted("written elsewhere", "Model X").stdout


def test_a_job_without_a_script_resumes_with_the_defaults_that_it_began_with(make_job):
    job = make_job(exact_mixture())

    def run(**keys):
        named = {**job.keys, "CheckpointFile": "state", "stop": 0, **keys}
        return cudaica(*(f"--{key}={value}" for key, value in named.items()), cwd=job.folder)

    run(
        lrate=1e-4,
        maxsteps=512,
        finish="off",
        precision="double",
        logisticfirst="off",
        BiasFile="/dev/full",
    ).failed(Exit.OUTPUT)  # which saves
    first_line, header, payload = unpack(job.files()["state"])
    del header["settings"]["release"]  # release 0.1 wrote none
    (job.folder / "state").write_bytes(pack(first_line, header, payload))
    resumed = run().succeeded()
    assert "Resuming" in resumed.stdout
    assert (resumed.settings["lrate"], resumed.settings["maxsteps"]) == ("0.0001", "512")
