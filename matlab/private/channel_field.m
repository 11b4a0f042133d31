function texts = channel_field(EEG, field)
    % Each channel's 'labels' or 'type', with '' where the dataset has none.
    texts = repmat({''}, 1, EEG.nbchan);
    if isfield(EEG.chanlocs, field)
        for k = 1:min(EEG.nbchan, numel(EEG.chanlocs))
            texts{k} = strtrim(num2str(EEG.chanlocs(k).(field)));
        end
    end
end
