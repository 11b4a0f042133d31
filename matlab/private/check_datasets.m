function check_datasets(EEG)
    if isempty(EEG) || ~isstruct(EEG) || ~all(isfield(EEG, {'data', 'nbchan', 'chanlocs'}))
        error('cudaica:data', ['Expected an EEGLAB dataset. For a STUDY pass ALLEEG, and for ' ...
                               'a matrix call cudaica.']);
    end
end
