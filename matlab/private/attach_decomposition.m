function EEG = attach_decomposition(EEG, result)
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
    if isfield(result.report, 'labels') && ~isempty(result.report.labels)
        % As the ICLabel plugin leaves them, for pop_icflag and EEGLAB's plots.
        classes = {'Brain', 'Muscle', 'Eye', 'Heart', 'Line Noise', 'Channel Noise', 'Other'};
        EEG.etc.ic_classification.ICLabel.classes = classes;
        EEG.etc.ic_classification.ICLabel.classifications = single(result.report.labels);
        EEG.etc.ic_classification.ICLabel.version = 'default';
    end
    if isfield(EEG.dipfit, 'model')
        EEG.dipfit = rmfield(EEG.dipfit, 'model');
    end
    EEG.reject.gcompreject = zeros(1, size(result.weights, 1));

    scales = map_scales(result);
    EEG.icaweights = scales' .* result.weights;
    EEG.icasphere = result.sphere;
    EEG.icawinv = result.mixing ./ scales;
    EEG.icachansind = result.report.channels_used(:)';
    EEG.icaact = [];
    EEG.etc.cudaica = result.report;
    EEG = eeg_checkset(EEG);
    EEG.saved = 'no';
    warn_if_maps_changed(EEG, result);
end

function scales = map_scales(result)
    % What each map is divided by, and each component's weights multiplied by.
    scales = ones(1, size(result.mixing, 2));
    if scales_to_rms()
        scales = sqrt(mean(result.mixing.^2, 1));
        scales = scales / protective_gain(result, scales);
    end
end

function option_scaleicarms = scales_to_rms()
    option_scaleicarms = true;
    eeglab_options;
end

function gain = protective_gain(result, scales)
    % When it scales components, eeg_checkset puts pinv(weights * sphere) in place of any maps
    % that are within 1e-4 of it on average. Channels of small values can be quite wrong within
    % that margin, so such maps are enlarged until they are well outside it.
    gain = 1;
    inverse = pinv((scales' .* result.weights) * result.sphere);
    if map_error(inverse .* scales, result.mixing) > 5e-6
        distance = mean(mean(abs(inverse - result.mixing ./ scales)));
        gain = 10^max(0, ceil(log10(1e-3 / distance)));
    end
    if gain > 1
        fprintf(['cudaica: note: the maps are scaled to an RMS of %g instead of 1, and the ' ...
                 'activations divided by as much, so that EEGLAB keeps them.\n'], gain);
    end
end

function warn_if_maps_changed(EEG, result)
    scales = vecnorm(EEG.icaweights, 2, 2) ./ vecnorm(result.weights, 2, 2);
    gap = map_error(EEG.icawinv .* scales', result.mixing);
    if ~(gap <= 1e-5)
        warning('cudaica:maps', ['cudaica: this EEGLAB''s eeg_checkset replaced the maps with ' ...
                                 'ones that are off by %.2g%% of a channel''s size, so ' ...
                                 'removing components will distort the data. Decompose each ' ...
                                 'type of sensor by itself, with ''chanind''.'], 100 * gap);
    end
end
