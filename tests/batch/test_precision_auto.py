"""What `precision auto` takes on simulated cards, and what is stored of that choice."""

import json

import pytest
from support import Exit, cudaica
from support.studies import Study, pack, unpack

DESKTOP, DATA_CENTRE = "0", "1"
pytestmark = pytest.mark.usefixtures("simulated_cards")


def without_script(job, device, **keys):
    named = {**job.keys, "doublewrite": "on", **keys}
    options = (f"--{key}={value}" for key, value in named.items())
    return cudaica(*options, cwd=job.folder, device=device)


@pytest.mark.parametrize(
    ("device", "taken", "tolerance"),
    [(DESKTOP, "mixed", 1e-5), (DATA_CENTRE, "double", 1e-7), ("cpu", "double", 1e-7)],
)
def test_a_job_without_a_script_takes_what_suits_and_says_so(job, device, taken, tolerance):
    without_script(job, device, algorithm="picard", precision=taken).succeeded()
    named = job.result_bytes()
    run = without_script(job, device, algorithm="picard", ReportFile="report").succeeded()
    assert job.result_bytes() == named
    assert (run.settings["precision"], float(run.settings["tolerance"])) == (taken, tolerance)
    assert ("Taking mixed precision" in run.stdout) == (taken == "mixed")
    settings = json.loads(job.files()["report"])["settings"]
    assert (settings["precision"], settings["tolerance"]) == (taken, tolerance)


def test_a_given_tolerance_stands(job):
    run = without_script(job, DESKTOP, algorithm="picard", tolerance=1e-4).succeeded()
    assert float(run.settings["tolerance"]) == 1e-4


@pytest.mark.parametrize(("keys", "taken"), [({}, "mixed"), ({"precision": "double"}, "double")])
def test_a_script_takes_it_unless_it_names_another(job, keys, taken):
    run = job.run_text(job.script(maxsteps=2, **keys), device=DESKTOP).succeeded()
    assert run.settings["precision"] == taken


@pytest.mark.parametrize("algorithm", ["infomax", "picard"])
@pytest.mark.parametrize(
    ("first", "second", "taken"),
    [(DESKTOP, DATA_CENTRE, "mixed"), (DATA_CENTRE, DESKTOP, "double")],
)
def test_a_resumed_job_keeps_the_precision_that_it_began_in(job, algorithm, first, second, taken):
    keys = {"algorithm": algorithm, "maxsteps": 50, "CheckpointFile": "state"}
    without_script(job, first, **keys).succeeded()
    whole = job.result_bytes()
    for device in first, second:
        without_script(job, device, **keys, BiasFile="/dev/full").failed(Exit.OUTPUT)  # which saves
    other = {"mixed": "double", "double": "mixed"}[taken]
    without_script(job, second, **keys, precision=other).failed(Exit.DATA, "other settings")
    run = without_script(job, second, **keys).succeeded()
    assert "Resuming" in run.stdout and run.settings["precision"] == taken
    assert job.result_bytes() == whole


def test_picard_resumes_in_double_what_the_release_saved(job):
    keys = {"algorithm": "picard", "CheckpointFile": "state"}
    then = {"precision": "double", "logisticfirst": "off", "maxsteps": 512}
    without_script(job, DESKTOP, **keys, **then, BiasFile="/dev/full").failed(Exit.OUTPUT)
    first_line, header, payload = unpack(job.files()["state"])
    del header["settings"]["release"]  # release 0.1 wrote none
    (job.folder / "state").write_bytes(pack(first_line, header, payload))
    run = without_script(job, DESKTOP, **keys).succeeded()
    assert "Resuming" in run.stdout and run.settings["precision"] == "double"


def test_a_batch_is_redone_for_a_named_precision_and_not_for_another_card(tmp_path):
    study = Study(tmp_path, "a", algorithm="picard")
    study.batch("--precision", "auto", device=DESKTOP).succeeded()
    in_mixed = study.results()
    study.batch("--precision", "auto", device=DATA_CENTRE).succeeded()
    assert (study.statuses(), study.results()) == (["skipped"], in_mixed)
    study.batch("--precision", "double", device=DESKTOP).succeeded()
    assert study.statuses() == ["done"] and study.results() != in_mixed
