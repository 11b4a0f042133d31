function name = channel_name(EEG, number)
    % Such as '4 (Fz)', or '4' where there is no label.
    labels = channel_field(EEG, 'labels');
    name = sprintf('%d', number);
    if ~isempty(labels{number})
        name = sprintf('%d (%s)', number, labels{number});
    end
end
