"""The table of cases, for cudaica.mne.read_results."""

import warnings

import mne
import numpy as np
import pytest
from support import contract
from support.package import import_package


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return contract.build(tmp_path_factory.mktemp("contract"))


@pytest.mark.parametrize("case", contract.CASES, ids=str)
def test_read_results(folder, case):
    cudaica = import_package()
    read = mne.read_epochs_eeglab if case.recording == "epoched" else mne.io.read_raw_eeglab
    inst = read(folder / f"{case.recording}.set", verbose="error").load_data()
    for force in [False] * bool(case.refusal) + [True] * bool(
        case.refusal and not case.can_be_forced
    ):
        with pytest.raises(cudaica.DataError, match=case.refusal):
            cudaica.mne.read_results(folder / case.stem, inst, force=force)
    if not case.refusal or case.can_be_forced:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            ica = cudaica.mne.read_results(folder / case.stem, inst, force=case.can_be_forced)
        assert any("estimates" in str(each.message) for each in caught) == case.estimates
        cleaned = 1e6 * ica.apply(inst, exclude=[0], verbose="error").get_data()
        contract.assert_cleaned(folder, case, np.hstack(cleaned) if cleaned.ndim == 3 else cleaned)
