function EEG = attach_decomposition(EEG, weights, sphere, report)
    % Sets the fields that pop_runica sets, and drops what described the earlier components.
    if ~isstruct(EEG.etc)
        EEG.etc = struct();
    end
    if ~isempty(EEG.icaweights)
        for field = {'icaweights', 'icasphere', 'icachansind'}
            older = {};
            if isfield(EEG.etc, ['old' field{1}])
                older = EEG.etc.(['old' field{1}]);
            end
            EEG.etc.(['old' field{1}]) = [{EEG.(field{1})}, older(:)'];
        end
    end
    if isfield(EEG.etc, 'ic_classification')
        EEG.etc = rmfield(EEG.etc, 'ic_classification');
    end
    if isfield(EEG.dipfit, 'model')
        EEG.dipfit = rmfield(EEG.dipfit, 'model');
    end
    EEG.reject.gcompreject = zeros(1, size(weights, 1));

    EEG.icaweights = weights;
    EEG.icasphere = sphere;
    EEG.icawinv = pinv(weights * sphere);
    EEG.icachansind = report.channels_used(:)';
    EEG.icaact = [];
    EEG.etc.cudaica = report;
    EEG = eeg_checkset(EEG);
    EEG.saved = 'no';
end
