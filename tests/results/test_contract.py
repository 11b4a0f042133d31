"""The table of cases, for `cudaica apply` and `cudaica compare`."""

import json

import pytest
from support import Exit, contract, cudaica, read_matrix


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return contract.build(tmp_path_factory.mktemp("contract"))


def outcome(case, run_with):
    """The run that succeeded, if the case allows one."""
    run = run_with()
    if case.refusal:
        run.failed(Exit.DATA, case.refusal)
        run = run_with("--force")
        if not case.can_be_forced:
            run.failed(Exit.DATA, case.refusal)
            return None
    assert any("estimates" in text for text in run.succeeded().warnings) == case.estimates
    return run


@pytest.mark.parametrize("case", contract.CASES, ids=str)
def test_apply(folder, tmp_path, case):
    arguments = case.stem, f"{case.recording}.set", "--remove", 1, "-o", tmp_path / "out.fdt"
    if outcome(case, lambda *force: cudaica("apply", *arguments, *force, cwd=folder)):
        channels = len(contract.recordings()[case.recording][1])
        contract.assert_cleaned(folder, case, read_matrix(tmp_path / "out.fdt", channels))
    else:
        assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("case", contract.CASES, ids=str)
def test_compare(folder, case):
    arguments = case.stem, case.stem, f"{case.recording}.set", "--json"
    if run := outcome(case, lambda *force: cudaica("compare", *arguments, *force, cwd=folder)):
        found = json.loads(run.stdout)
        assert found["matches"] == found["a"]["components"]


def test_compare_puts_the_channels_in_the_recordings_order(folder):
    found = json.loads(
        cudaica("compare", "a", "spelled", "shuffled.set", "--json", cwd=folder).succeeded().stdout
    )
    mir = json.loads((folder / "a.json").read_text())["mir"]
    assert [found["a"]["mir"], found["b"]["mir"]] == pytest.approx([mir, mir], abs=1e-4)
