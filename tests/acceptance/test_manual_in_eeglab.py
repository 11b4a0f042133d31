"""The first example of doc/eeglab.md, in real EEGLAB, on two subjects."""

import re

import pytest
from support import shared_file
from support.octave import ROOT, Octave

# Stands in for the BIOSIG plugin, which EEGLAB does not come with.
READER = """function EEG = pop_biosig(path)
  assert(system(['"$CUDAICA_BINARY" ' path ' -o s --pca 2 --verbose off && ' ...
                 '"$CUDAICA_BINARY" apply s ' path ' -o s.set']), 0);
  EEG = pop_loadset('s.set');
  [EEG.icaweights, EEG.icasphere, EEG.icawinv, EEG.icachansind] = deal([]);
  EEG.etc = struct();
end
"""


@pytest.mark.parametrize("recording", ["eegmmidb/S001R03.edf", "subjects/S002R03.edf"])
def test_from_an_edf_file_to_cleaned_data(tmp_path, label_model, recording):
    session = Octave(tmp_path)
    session.use_eeglab()
    (session.work / "run1.edf").symlink_to(shared_file(f"data/{recording}"))
    (session.work / "pop_biosig.m").write_text(READER)
    manual = (ROOT / "doc/eeglab.md").read_text("utf-8")
    example = re.search(r"^```matlab\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)[1]
    quicker = example.replace("'HtmlFile'", "'tolerance', 1e-3, 'HtmlFile'")
    session.run(f"""
        warning('off', 'all');
        {quicker}
        [before, after] = deal(pop_loadset('s.set'), pop_loadset('run1_clean.set'));
        front = find(strncmpi({{after.chanlocs.labels}}, 'Fp1', 3));
        fast = @(x) std(x - conv(x, ones(1, 161) / 161, 'same'));
        assert(fast(after.data(front, :)) < 0.7 * fast(before.data(front, :)));
        labels = after.etc.ic_classification.ICLabel;
        assert(labels.classes{{3}}, 'Eye');
        kept = setdiff(1:64, remove);
        assert(labels.classifications, single(after.etc.cudaica.labels(kept, :)));""")
    assert "pop_subcomp(EEG, [" in (session.work / "run1.html").read_text("utf-8")
