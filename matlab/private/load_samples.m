function EEG = load_samples(EEG)
    % Only where they are on disk: eeg_checkset also rescales the decomposition that is to be kept.
    if ischar(EEG.data)
        EEG = eeg_checkset(EEG, 'loaddata');
    end
end
