"""What cudaica-slurm would submit. on_slurm.py has the tests that need a Slurm."""

import shlex

import pytest
from support import Exit
from support.studies import Study


def planned(study, *options):
    """The arguments of the array's sbatch and of the summary's, and all that was shown."""
    shown = study.submit("--dry-run", *options).succeeded().stdout
    array, merge = (shlex.split(line) for line in shown.splitlines() if line.startswith("sbatch"))
    assert not list(study.folder.rglob("cudaica-slurm-*")) and not study.results()
    return array, merge, shown


def test_the_default_asks_for_a_gpu_a_warning_and_a_last_job(tmp_path):
    array, merge, shown = planned(Study(tmp_path, "abcdefghijk"))
    assert {"--array=1-2", "--gres=gpu:1", "--signal=B:USR1@120", "--requeue"} <= set(array)
    assert "--dependency=afterany:ARRAY_ID" in merge
    assert not any("gres" in word for word in merge)
    assert "--checkpoint -d gpu" in shown


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (["--tasks", 2, "--at-once=1"], "--array=1-2%1"),
        (["--tasks", 50], "--array=1-3"),
        (["--gpus", "a100:2"], "--gres=gpu:a100:2"),
    ],
)
def test_options_shape_the_array(tmp_path, options, word):
    assert word in planned(Study(tmp_path), *options)[0]


@pytest.mark.parametrize("options", [["--gpus", 0], ["-d", "cpu"], ["-dcpu"], ["--Device=CPU"]])
def test_the_cpu_needs_no_gpu(tmp_path, options):
    array, _, shown = planned(Study(tmp_path), *options)
    assert not any("gres" in word for word in array) and "--checkpoint -d cpu" in shown


def test_site_options_reach_both_jobs_and_override_the_defaults(tmp_path):
    site = ["--comment=a b; $(c)", "-p", "long", "--cpus-per-task=9"]
    array, merge, _ = planned(Study(tmp_path), "--merge-option", "--qos=short", "--", *site)
    assert shlex.join(site) in shlex.join(array) and shlex.join(site) in shlex.join(merge)
    assert array.index("--cpus-per-task=9") > array.index("--cpus-per-task=4")
    assert "--qos=short" in merge and "--qos=short" not in array


def test_a_list_is_read_as_the_batch_reads_it(tmp_path):
    study = Study(tmp_path)
    study.scripts = ["--list", "list.txt"]
    (tmp_path / "list.txt").write_bytes("\ufeffa.sc\r\n\r\n# no\r\nb.sc\r\nc.sc".encode())
    assert "3 recordings in 3 tasks" in planned(study, "--tasks", 9)[2]


@pytest.mark.parametrize(
    ("options", "status", "phrase"),
    [
        (["--tasks", "0"], Exit.SCRIPT, "--tasks must be"),
        (["--requeues", "$(x)"], Exit.SCRIPT, "--requeues must be"),
        (["--gpus", "many"], Exit.SCRIPT, "TYPE:N"),
        (["-d", "1"], Exit.SCRIPT, "Slurm chooses"),
        (["--shard", "1/2"], Exit.SCRIPT, "cannot be used"),
        (["--seed"], Exit.SCRIPT, "needs a value"),
        (["--lrate", "0,1"], Exit.SCRIPT, "comma"),
        (["--partition=gpu"], Exit.SCRIPT, "follow --"),
        (["--", "--array=1-9"], Exit.SCRIPT, "--tasks"),
        (["a.sc"], Exit.OUTPUT, "would both write"),
    ],
)
def test_mistakes_are_caught_before_the_queue(tmp_path, options, status, phrase):
    run = Study(tmp_path).submit("--dry-run", *options)
    assert run.status == status and phrase in run.stderr and "sbatch" not in run.stdout


@pytest.mark.parametrize(
    "site",
    [
        ["--gpus=a100:1"],
        ["--gpus", "2", "--gpu-bind=closest"],
        ["-G2", "--mem-per-gpu", "9G"],
        ["-G", "2"],
        ["--gpus-per-node=v100:1", "--gres-flags=enforce-binding"],
        ["--gres", "gpu:a100:1,lscratch:10"],
        ["--tres-per-task=gres/gpu:1"],
    ],
)
def test_the_sites_request_for_gpus_replaces_ours_and_spares_the_last_job(tmp_path, site):
    study = Study(tmp_path, "a")
    array, merge, _ = planned(study, "--", *site, "-p", "long")
    assert shlex.join(site) in shlex.join(array) and "--gres=gpu:1" not in array
    assert merge[3:6] == ["-p", "long", "--nodes=1"]


@pytest.mark.parametrize("site", [["--cpus-per-gpu=8"], ["--cpus-per-gpu", "8"]])
def test_cores_by_the_gpu_replace_our_cores_by_the_task(tmp_path, site):
    array, merge, _ = planned(Study(tmp_path, "a"), "--", *site)
    assert {"--gres=gpu:1", *site} <= set(array) and "--cpus-per-task=4" not in array
    assert not set(site) & set(merge)


def test_another_generic_resource_does_not_displace_the_gpu(tmp_path):
    array = planned(Study(tmp_path, "a"), "--", "--gres=lscratch:10")[0]
    assert [word for word in array if "gres" in word][-1] == "--gres=gpu:1,lscratch:10"


@pytest.mark.parametrize(
    ("gres", "asked"), [("gpu:a100:2", []), ("scratch:10G", ["--gres=gpu:1,scratch:10G"])]
)
def test_sbatch_gres_is_not_overridden(tmp_path, monkeypatch, gres, asked):
    monkeypatch.setenv("SBATCH_GRES", gres)
    array, _, _ = planned(Study(tmp_path, "a"))
    assert [word for word in array if word.startswith("--gres")] == asked
