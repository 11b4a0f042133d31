function events = breaks_and_marks(members)
    % The events that 'highpass' and 'reject' act on, for the datasets' samples joined end to end.
    events = struct('type', {}, 'latency', {}, 'duration', {});
    before = 0;
    for k = 1:numel(members)
        EEG = members{k};
        epoch_starts = before + 1 + EEG.pnts * (0:EEG.trials - 1);
        events = [events, own_events(EEG, before), ...
                  alike('BAD', epoch_starts(rejected_epochs(EEG)), EEG.pnts)]; %#ok<AGROW>
        % Joined datasets lose their epochs, whose edges become boundaries.
        if numel(members) > 1
            edges = epoch_starts(epoch_starts > 1) - 0.5;
            events = [events, alike('boundary', edges, 0)]; %#ok<AGROW>
        end
        before = before + EEG.pnts * EEG.trials;
    end
end

function events = alike(type, latencies, duration)
    events = struct('type', type, 'latency', num2cell(reshape(latencies, 1, [])), ...
                    'duration', duration);
end

function events = own_events(EEG, before)
    events = alike('', [], 0);
    if ~isfield(EEG, 'event') || ~all(isfield(EEG.event, {'type', 'latency'}))
        return
    end
    samples = EEG.pnts * EEG.trials;
    for event = reshape(EEG.event(cellfun(@matters, {EEG.event.type})), 1, [])
        duration = 0;
        if isfield(event, 'duration') && isscalar(event.duration) && event.duration > 0
            duration = min(double(event.duration), samples + 1 - double(event.latency));
        end
        events = [events, alike(event.type, before + double(event.latency), duration)]; %#ok<AGROW>
    end
end

function yes = matters(type)
    numeric_boundary = -99;
    yes = isequal(type, numeric_boundary) || ...
          (ischar(type) && ~isempty(regexpi(type, '^bad|boundary$', 'once')));
end

function rejected = rejected_epochs(EEG)
    % Each of EEGLAB's methods has its own flag for each epoch.
    rejected = false(1, EEG.trials);
    if EEG.trials == 1 || ~isfield(EEG, 'reject') || ~isstruct(EEG.reject)
        return
    end
    methods = {'manual', 'thresh', 'const', 'jp', 'kurt', 'freq', 'global'};
    for name = [strcat('rej', methods), strcat('icarej', methods)]
        if isfield(EEG.reject, name{1}) && numel(EEG.reject.(name{1})) == EEG.trials
            rejected = rejected | reshape(EEG.reject.(name{1}), 1, []) > 0;
        end
    end
end
