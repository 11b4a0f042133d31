"""Nothing is replaced by accident, and what people pass on gives nothing away."""

import json
import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import Exit, binary, cudaica, known_mixture, read_matrix
from support.applying import QUICK, SAMPLES, apply, decompose_floats, labelled_set, load_set
from support.sets import read_report

OTHER = known_mixture(6, 3000, seed=2)[0]
ENDS = ["wts", "sph", "winv", "json", "html"]


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run(folder, *arguments, **how):
    return cudaica(*arguments, *QUICK, cwd=folder, **how)


def assert_needs_force(folder, action, *phrases):
    before = contents(folder)
    action().failed(Exit.OUTPUT, "--force", *phrases)
    assert contents(folder) == before
    action("--force").succeeded()
    assert contents(folder) != before
    action().succeeded()


@pytest.fixture
def folder(tmp_path):
    """Has s.set with its results, and other.set with other.fdt."""
    labelled_set(tmp_path / "other.set", OTHER, store=".fdt")
    run(tmp_path, labelled_set(tmp_path / "s.set", store=".fdt").name).succeeded()
    return tmp_path


@pytest.mark.parametrize("output", ["other.set", "other.fdt"])
def test_apply_spares_another_dataset(folder, output):
    assert_needs_force(
        folder, lambda *force: apply(folder, "s", "s.set", "-o", output, *force), output
    )


def test_apply_spares_a_companion_that_was_never_named(folder):
    (folder / "other.set").unlink()
    assert_needs_force(
        folder, lambda *force: apply(folder, "s", "s.set", "-o", "other.set", *force), "other.fdt"
    )


@pytest.mark.parametrize("output", ["clean.set", "clean.vhdr", "clean.fdt"])
def test_apply_replaces_only_what_it_made_from_this_recording(folder, output):
    for components in "1", "2,3", "1-6", "4":
        apply(folder, "s", "s.set", "--remove", components, "-o", output).succeeded()
    run(folder, "other.set").succeeded()
    assert_needs_force(
        folder, lambda *force: apply(folder, "other", "other.set", "-o", output, *force)
    )


def test_a_cleaned_set_that_was_saved_again_is_the_users(folder):
    apply(folder, "s", "s.set", "-o", "clean.set").succeeded()
    pytest.importorskip("scipy.io").savemat(folder / "clean.set", {"notes": "mine"})
    assert_needs_force(
        folder, lambda *force: apply(folder, "s", "s.set", "-o", "clean.set", *force)
    )


@pytest.mark.parametrize("recordings", [["other.set"], ["s.set", "other.set"]])
def test_the_results_of_another_recording_stay(folder, recordings):
    assert_needs_force(
        folder,
        lambda *force: run(folder, *recordings, "-o", "s", *force),
        "another recording, s.set",
    )


def test_even_when_that_recording_has_gone(folder):
    (folder / "s.set").unlink()
    assert_needs_force(
        folder, lambda *force: run(folder, "other.set", "-o", "s", *force), "another recording"
    )


@pytest.mark.parametrize("end", ENDS)
@pytest.mark.parametrize("stem", ["s", "new"])
def test_somebodys_own_file_stays(folder, stem, end):
    (folder / f"{stem}.{end}").write_bytes(np.ones(36, np.float32).tobytes())
    name = (
        f"{stem}.wts" if (stem, end) == ("s", "sph") else f"{stem}.{end}"
    )  # they share a checksum
    assert_needs_force(folder, lambda *force: run(folder, "s.set", "-o", stem, *force), name)


def test_a_recordings_own_results_are_replaced_wherever_it_now_is(folder):
    run(folder, "s.set", "--channels", "-1", "--pca", 3).succeeded()
    labelled_set(folder / "s.set", 2 * SAMPLES)
    run(folder, "s.set").succeeded()
    (folder / "s.set").rename(folder / "moved.set")
    run(folder, "moved.set", "-o", "s").succeeded()


def test_results_without_a_stamp_are_known_by_their_checksum(folder):
    report = read_report(folder / "s.json")
    del report["input"]["stamp"]
    report["input"]["file"] = "gone.set"
    (folder / "s.json").write_text(json.dumps(report))
    run(folder, "other.set", "-o", "s").failed(Exit.OUTPUT, "another recording")
    run(folder, "s.set", "--channels", "-1").succeeded()


def test_named_outputs_are_replaced_as_ever(folder):
    names = [
        f"--{key}=s.{end}"
        for key, end in [("WeightsOutFile", "wts"), ("SphereFile", "sph"), ("HtmlFile", "html")]
    ]
    before = contents(folder)
    run(folder, "--DataFile", "other.set", *names).succeeded()
    assert all(
        contents(folder)[folder / f"s.{end}"] != before[folder / f"s.{end}"]
        for end in ("wts", "html")
    )


def test_force_never_replaces_a_sidecar_or_an_input(folder):
    (folder / "sub-1_eeg.json").write_text("{}")
    run(folder, "s.set", "-o", "sub-1_eeg", "--force").failed(Exit.OUTPUT, "BIDS sidecar")
    apply(folder, "s", "s.set", "-o", "s.fdt", "--force").failed(Exit.OUTPUT, "same file")


def test_a_stale_command_is_refused(folder):
    command = read_report(folder / "s.json")["apply_command"].split()[2:]
    apply(folder, *command).succeeded()
    run(folder, "s.set", "--pca", 4).succeeded()
    apply(folder, *command, "--force").failed(Exit.DATA, "no longer holds", "s.html")


def test_the_command_keeps_runs_of_one_name_apart(tmp_path):
    for session, samples in zip("ab", np.split(SAMPLES, 2, axis=1)):
        (tmp_path / session).mkdir()
        labelled_set(tmp_path / session / "eeg.set", samples)
    run(tmp_path, "a/eeg.set", "b/eeg.set", "-o", "s").succeeded()
    for line in read_report(tmp_path / "s.json")["apply_command"].splitlines():
        apply(tmp_path, *line.split()[2:]).succeeded()
    assert len(list(tmp_path.glob("s_clean/[12]/eeg.set"))) == 2


def test_a_poor_result_needs_force(folder):
    run(folder, "s.set", "--maxsteps", 1).succeeded()
    apply(folder, "s", "s.set", "-o", "o.set").failed(Exit.DATA, "'poor'", "--force")
    apply(folder, "s", "s.set", "-o", "o.set", "--force").succeeded().warned("'poor'")


def test_maps_are_written_with_any_report_and_never_over_a_strangers(tmp_path):
    for components in 6, 4:
        decompose_floats(tmp_path, SAMPLES, "--pca", components)
        assert read_matrix(tmp_path / "s.winv", 6).shape == (6, components)
        assert read_report(tmp_path / "s.json")["settings"]["MixingFile"] == "s.winv"
    (tmp_path / "s.winv").write_text("mine")
    decompose_floats(tmp_path, SAMPLES)
    assert (tmp_path / "s.winv").read_text() == "mine"
    assert read_report(tmp_path / "s.json")["settings"]["MixingFile"] is None


def test_a_script_whose_pinv_is_wrong_gets_its_maps(make_job):
    job = make_job(SAMPLES * np.array([[1, 1, 1, 1e-6, 1e-6, 1e-6]]).T)
    job.run(*QUICK, pca=4).succeeded().warned("take the maps from out.winv")
    maps = read_matrix(job.folder / "out.winv", 6)
    assert np.allclose(job.unmixing() @ maps, np.eye(4), atol=1e-4)
    job.run(*QUICK).succeeded()
    assert read_matrix(job.folder / "out.winv", 6).shape == (6, 6)


def test_compare_finds_the_recording_of_its_reports_and_not_a_namesake(tmp_path):
    for subject, samples in ("s1", SAMPLES), ("s2", OTHER):
        (tmp_path / subject / "ica").mkdir(parents=True)
        labelled_set(tmp_path / subject / "rest.set", samples)
    run(tmp_path / "s1", "rest.set", "-o", "ica/a").succeeded()
    found = cudaica("compare", "../s1/ica/a", "../s1/ica/a", "--json", cwd=tmp_path / "s2")
    mir = read_report(tmp_path / "s1/ica/a.json")["mir"]
    assert json.loads(found.succeeded().stdout)["a"]["mir"] == pytest.approx(mir, abs=1e-4)
    (tmp_path / "s1/rest.set").unlink()
    cudaica("compare", "../s1/ica/a", "../s1/ica/a", cwd=tmp_path / "s2").failed(
        Exit.DATA, "another recording"
    )


@pytest.mark.parametrize(
    ("data", "results", "here", "shown"),
    [
        ("home/zoe/raw", "home/zoe/ica", "home/zoe", "raw/t.set"),
        ("home/zoe/raw", "home/zoe/ica", "scratch", "../raw/t.set"),
        ("home/zoe/my raw", "scratch/ica", "", "~/my raw/t.set"),
        ("scratch/zoe/my raw", "home/zoe/ica", "home/zoe", "../../scratch/$USER/my raw/t.set"),
    ],
)
def test_no_shared_file_has_an_absolute_path_or_the_users_name(
    tmp_path, data, results, here, shown
):
    for name in data, results, here, "scratch":
        (tmp_path / name).mkdir(parents=True, exist_ok=True)
    user = {
        "HOME": str(tmp_path / "home/zoe"),
        "USER": "zoe",
        "CUDAICA_LABEL_MODEL": f"{tmp_path}/no",
    }
    path = labelled_set(tmp_path / data / "t.set", pnts=2999)  # earns a warning with its path
    out = tmp_path / results
    assert str(tmp_path) in run(tmp_path / here, path, "-o", out, env=user).succeeded().stderr
    report = read_report(out / "t.json")
    assert report["input"]["file"] == shown

    page = (out / "t.html").read_text()
    start = out if "in the folder of the results" in page else tmp_path / here
    environment = {**os.environ, **user, "PATH": f"{Path(binary()).parent}:/bin:/usr/bin"}
    subprocess.run(report["apply_command"], shell=True, cwd=start, env=environment, check=True)
    apply(tmp_path, out / "t", path, "-o", out / "typed.set", env=user).succeeded()
    cudaica("compare", out / "t", out / "t", cwd=tmp_path, env=user).succeeded()
    texts = [page, json.dumps(report), *(str(load_set(each)) for each in out.glob("*.set"))]
    assert len(texts) == 4
    for text in texts:
        assert not re.search(rf"{re.escape(tmp_path.name)}|/zoe/", text)


@pytest.mark.parametrize(("source", "written"), [(0o600, 0o600), (0o640, 0o640), (0o444, 0o644)])
def test_outputs_are_as_private_as_the_recording(folder, source, written):
    (folder / "s.fdt").chmod(source)
    shutil.copy(folder / "s.wts", folder / "act")
    run(folder, "s.set", "-o", "new", "--ActivationsFile", "act", umask=0).succeeded()
    apply(folder, "new", "s.set", "-o", "new_clean.set", umask=0).succeeded()
    outputs = [*folder.glob("new*"), folder / "act"]
    assert {stat.S_IMODE(path.stat().st_mode) for path in outputs} == {written} and len(
        outputs
    ) == 8


def test_nor_has_the_page_of_a_study(folder):
    (folder / "broken.set").write_text("no set")
    batch = run(folder, "batch", folder / "s.set", folder / "broken.set", "-o", folder / "ica")
    assert batch.status == Exit.SOME_FAILED
    (page,) = (path.read_text() for path in (folder / "ica").glob("*summary*.html"))
    assert page.count("../broken.set") == 2 and folder.name not in page
