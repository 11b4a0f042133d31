"""Whatever a program written against the release could use is still there."""

import json
import re
import subprocess

import numpy as np
import pytest
from releases import ROOT, fields, has_command, on_both, read_json, release_folder
from support import Exit, cudaica, known_mixture
from support.sets import chanlocs, write_set
from support.studies import SUBMITTER, Study


def flags_in(text):
    return set(re.findall(r"(?<![\w-])(--[a-z][a-z-]+|-[a-z])\b", text))


def test_flags():
    then, now = on_both(lambda: flags_in(cudaica("--help").succeeded().stdout))
    assert {"-f", "--shard"} <= then <= now
    for flag in then:
        assert "unknown option" not in cudaica("batch", flag).stderr


def test_flags_of_the_slurm_submitter():
    programs = release_folder() / "src/batch/cudaica-slurm", SUBMITTER
    then, now = (flags_in(subprocess.check_output([p, "--help"], text=True)) for p in programs)
    assert "--tasks" in then and then <= now


def test_matlab_functions():
    then, now = ({path.name for path in top.glob("matlab/*.m")} for top in (release_folder(), ROOT))
    assert "pop_cudaica.m" in then and then <= now


def table_rows(path, opening):
    return re.split(opening, path.read_text())[1:] if path.exists() else []


def test_functions_of_the_library():
    then, now = (
        set(re.findall(r"\bcudaica_\w+(?=\()", path.read_text()))
        if "cudaica_fit" in path.read_text()
        else set()
        for path in (release_folder() / "include/cudaica.h", ROOT / "include/cudaica.h")
    )
    assert then <= now and "cudaica_fit" in now


def test_keys_aliases_and_their_words(tmp_path):
    """The release's tables have the aliases and the words."""
    source = release_folder() / "src"
    rows = [row for path in source.glob("job/key*.c") for row in table_rows(path, r"\n    \{\{")]
    library = {
        row.split('"')[0]: row for row in table_rows(source / "api/option_table.c", r'\n    \{"')
    }
    assert len(rows) > 30
    options = []
    for row in rows:
        names = re.findall(r'"(\w+)"', row.partition("}")[0])
        own = library.get(names[0], "")
        values = re.findall(r'\{"(\w+)", \w+\}', row + own) + re.findall(r'fallback = "(.+?)"', row)
        values += re.findall(r'\},\s+"([\w.-]+)",', own)
        values = values or ["1-2" if names[0] == "exclude" else "2"]
        options += [f"--{name}={values[0]}" for name in names]
        options += [f"--{names[0]}={value}" for value in values]

    def accepted():
        return {each for each in options if cudaica(each, "--version", device=None).status == 0}

    then, now = on_both(accepted)
    assert then == set(options) == now
    assert cudaica("--chans=many", "--version").status == Exit.SCRIPT


@pytest.mark.parametrize("algorithm", ["infomax", "picard", "amica"])
def test_report_fields(tmp_path, algorithm):
    if algorithm == "amica" and not has_command("apply"):
        pytest.skip("this release has no AMICA")
    labels = chanlocs(labels="ABCD", theta=[0, 90, 180, 270], radius=[0.4] * 4)
    path = write_set(tmp_path / "s.set", known_mixture()[0], chanlocs=labels)

    def report():
        cudaica(path.name, "--algorithm", algorithm, "--maxsteps", 2, cwd=tmp_path).succeeded()
        return read_json(tmp_path / "s.json")

    then, now = on_both(report)
    assert fields(then) - fields(now) == set()
    assert then["input"].items() <= now["input"].items()


def test_doctor_fields():
    then, now = on_both(lambda: json.loads(cudaica("doctor", "--json").succeeded().stdout))
    assert fields(then) - fields(now) == set()


def test_summary_columns(tmp_path):
    study = Study(tmp_path, "ab", lrate=1e-3)
    study.add("bad", frames=1999)

    def rows():
        assert study.batch("--force").status == Exit.SOME_FAILED
        return study.rows()

    for then, now in zip(*on_both(rows), strict=True):
        assert list(now)[: len(then)] == list(then)
        for column in "recording", "rank", "passes", "converged", "status", "components", "device":
            assert now[column] == then[column]


@pytest.mark.parametrize(
    ("status", "keys"),
    [
        (Exit.OK, {"maxsteps": 1, "unheard-of": 1}),
        (Exit.SCRIPT, {"lrate": "0,001"}),
        (Exit.SCRIPT, {"chans": None}),
        (Exit.DATA, {"frames": 1999}),
        (Exit.DATA, {"DataFile": "absent.fdt"}),
        (Exit.GPU, {"device": "gpu"}),
        (Exit.CONVERGENCE, {"WeightsInFile": "huge.wts", "extended": 0}),
        (Exit.OUTPUT, {"SphereFile": "absent/out.sph"}),
    ],
)
def test_exit_statuses(job, status, keys):
    """SOME_FAILED is met above, and INTERRUPTED in test_stored_files.py."""
    (1e30 * np.eye(4, dtype=np.float32)).tofile(job.folder / "huge.wts")
    how = {"device": None, "env": {"CUDA_VISIBLE_DEVICES": ""}}
    assert on_both(lambda: job.run_text(job.script(**keys), **how).status) == (status, status)


def test_the_status_for_too_little_memory(job):
    frames = 10**9
    with open(job.folder / "data.fdt", "r+b") as sparse:
        sparse.truncate(4 * 1024 * frames)
    statuses = on_both(lambda: job.run(chans=1024, frames=frames).status)
    (job.folder / "data.fdt").unlink()
    assert statuses == (Exit.SYSTEM, Exit.SYSTEM)
