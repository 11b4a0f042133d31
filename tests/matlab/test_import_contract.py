"""The table of cases, for pop_cudaica_import. One session of Octave runs them all."""

import zlib

import numpy as np
import pytest
import small_eeglab
from support import contract, read_matrix
from support.octave import ROOT, Octave, literal

ATTEMPT = """
function attempt(folder, stem, recording, name, varargin)
  EEG = eeg_emptyset();
  stored = load(fullfile(folder, [recording '.set']));
  for field = fieldnames(stored)', EEG.(field{1}) = stored.(field{1}); end
  try
    said = evalc('EEG = pop_cudaica_import(EEG, fullfile(folder, stem), varargin{:});');
    data = double(EEG.data(:, :));
    used = EEG.icachansind;
    data(used, :) -= EEG.icawinv(:, 1) * EEG.icaweights(1, :) * EEG.icasphere * data(used, :);
    file = fopen([name '.cleaned'], 'w'); fwrite(file, data, 'double'); fclose(file);
  catch failure
    said = [failure.identifier ' ' failure.message];
  end
  file = fopen([name '.said'], 'w'); fputs(file, said); fclose(file);
end
"""


@pytest.fixture(scope="module", params=["stand-in", "eeglab"])
def folders(request, tmp_path_factory):
    session = Octave(tmp_path_factory.mktemp("session"))
    if request.param == "eeglab":
        session.use_eeglab()
    else:
        small_eeglab.install(session)
    folder = contract.build(tmp_path_factory.mktemp("contract"))
    code = ATTEMPT
    for case in contract.CASES:
        start = f"attempt({literal(folder)}, '{case.stem}', '{case.recording}', '{case}"
        code += f"{start}');\n" + f"{start}-forced', 'match', 'channels');\n" * bool(case.refusal)
    session.run(code)
    return folder, session.work


@pytest.mark.parametrize("case", contract.CASES, ids=str)
def test_import(folders, case):
    folder, work = folders
    name = str(case)
    for _ in range(0 if not case.refusal else 1 if case.can_be_forced else 2):
        said = (work / f"{name}.said").read_text()
        assert said.startswith("cudaica:mismatch") and case.refusal in said.replace("3)", "3")
        assert not (work / f"{name}.cleaned").exists()
        name += "-forced"
    if not case.refusal or case.can_be_forced:
        said = (work / f"{name}.said").read_text()
        assert (work / f"{name}.cleaned").exists() and ("estimates" in said) == case.estimates, said
        channels = len(contract.recordings()[case.recording][1])
        cleaned = read_matrix(work / f"{name}.cleaned", channels, np.float64)
        contract.assert_cleaned(folder, case, cleaned)


def test_the_checksum_is_zlibs(tmp_path):
    session = Octave(tmp_path)
    data = np.random.default_rng(0).bytes(70001)
    (session.work / "bytes").write_bytes(data)
    lengths = 4, 5, 9, 16, 1000, len(data)
    session.run(f"""
        addpath({literal(ROOT / "matlab/private")});
        bytes = uint8(read_floats('bytes', 1, 'uint8'))';
        assert(arrayfun(@(n) checksum_of(bytes(1:n)), {list(lengths)}), ...
               {[zlib.crc32(data[:n]) for n in lengths]});""")
