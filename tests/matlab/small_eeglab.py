"""What the plugin and its tests need of EEGLAB, for machines that do not have it.

Each test that uses these also runs with the real EEGLAB, where EEGLAB_DIR is set.
"""

FUNCTIONS = {
    "eeglab_options": "option_scaleicarms = 1; option_storedisk = 0;",
    "eeg_emptyset": """function EEG = eeg_emptyset()
        EEG = struct('setname', '', 'filename', '', 'subject', '', 'session', []);
        for field = {'etc', 'dipfit', 'reject', 'chaninfo', 'icaweights', 'icawinv'}
          EEG.(field{1}) = [];
        end
      end""",
    # Maps within 1e-4 of the pseudo-inverse, on average, are rescaled and replaced by it.
    "eeg_checkset": """function EEG = eeg_checkset(EEG)
        inverse = @(EEG) pinv(EEG.icaweights * EEG.icasphere);
        if ! isempty(EEG.icawinv) && mean(abs(inverse(EEG) - EEG.icawinv)(:)) < 1e-4
          EEG.icaweights .*= sqrt(meansq(EEG.icawinv))';
          EEG.icawinv = inverse(EEG);
        end
      end""",
    # The data are rebuilt from the components that stay.
    "pop_subcomp": """function EEG = pop_subcomp(EEG, gone)
        EEG.icawinv(:, gone) = [];
        EEG.icaweights(gone, :) = [];
        used = EEG.icachansind;
        EEG.data(used, :) = EEG.icawinv * (EEG.icaweights * EEG.icasphere * EEG.data(used, :));
      end""",
    "pop_saveset": """function pop_saveset(EEG, ~, name, varargin)
        save('-v6', name, '-struct', 'EEG');
      end""",
    "pop_loadset": "function EEG = pop_loadset(name) EEG = eeg_checkset(load(name)); end",
}


def install(session):
    folder = session.folder / "eeglab"
    folder.mkdir()
    for name, code in FUNCTIONS.items():
        (folder / f"{name}.m").write_text(code + "\n")
    session.setup += "addpath('../eeglab');"
