function is_trained_on = check_identity(EEG, result, match, stem)
    % Refuses a dead channel, and any recording that 'match' does not allow. Tells whether training
    % saw these very samples as they are. src/results/identity.c gives the reasons.
    report = result.report;
    is_same = has_same_samples(EEG, result);
    is_whole = is_same && EEG.pnts * EEG.trials == report.input.samples;
    is_trained_on = is_whole && isscalar(run_lengths(report)) && ...
                    ~(isfield(report, 'preparation') && ~isempty(report.preparation));
    if is_whole
        return
    end
    unmixing = result.weights * result.sphere;
    survey = survey_windows(EEG, report.channels_used, unmixing);
    check_alive(EEG, result, survey.variances, stem);
    if is_same
        return
    end

    whose = sprintf('%s is the result of another recording, %s', stem, report.input.file);
    is_forced = strcmpi(match, 'channels');
    if ~components_fit(survey, report.input, EEG.srate)
        misfit = [whose ', and does not separate the sources of this dataset: is that another ' ...
                  'subject, session or reference?'];
        if ~is_forced
            error('cudaica:mismatch', '%s ''match'', ''channels'' attaches it anyway.', misfit);
        end
        warning('cudaica:mismatch', 'cudaica: %s', misfit);
    elseif strcmpi(match, 'samples')
        error('cudaica:mismatch', '%s was computed from other samples than this dataset''s.', stem);
    elseif is_forced || could_be_copy(EEG, report)
        fprintf('cudaica: note: %s was trained on other samples, but fits these too.\n', stem);
    else
        error('cudaica:mismatch', ['%s: this dataset differs in its samples and its length. ' ...
                                   'The components do fit it, so if it is from the same ' ...
                                   'session, add ''match'', ''channels''.'], whose);
    end
end

function survey = survey_windows(EEG, channels, unmixing)
    % Sums over short and finite windows, spread evenly.
    window = 128;
    per_epoch = ceil(EEG.pnts / window);
    count = per_epoch * EEG.trials;
    taken = min(count, 1024);
    survey = struct('variances', 0, 'local', 0);
    activations = cell(1, taken);
    for k = 1:taken
        place = floor((k - 1) * count / taken);
        frames = mod(place, per_epoch) * window + 1;
        frames = frames:min(frames + window - 1, EEG.pnts);
        values = double(EEG.data(channels, frames, floor(place / per_epoch) + 1));
        if all(isfinite(values(:)))
            activations{k} = unmixing * values;
            survey.variances = survey.variances + sum((values - mean(values, 2)).^2, 2);
            centred = activations{k} - mean(activations{k}, 2);
            survey.local = survey.local + centred * centred' / max(mean(centred(:).^2), realmin);
        end
    end
    survey.activations = [activations{:}];
    if isempty(survey.activations)
        error('cudaica:data', 'The data have no stretch in which the channels are finite.');
    end
end

function check_alive(EEG, result, variances, stem)
    unmixing = result.weights * result.sphere;
    maps = result.mixing;
    if isempty(maps)
        maps = pinv(unmixing);
    end
    expected = sum(maps.^2, 2) .* any(unmixing, 1)';
    used = expected > 0;
    usual = min(upper_median(variances(used)), ...
                upper_median(variances(used) ./ expected(used)) * expected);
    dead = find(used & variances <= 1e-3 * usual, 1);
    if ~isempty(dead)
        error('cudaica:mismatch', ['Channel %s is flat in this dataset, but the components of ' ...
                                   '%s need it. Decompose again without that channel.'], ...
              channel_name(EEG, result.report.channels_used(dead)), stem);
    end
end

function middle = upper_median(values)
    values = sort(values);
    middle = values(floor(numel(values) / 2) + 1);
end

function fits = components_fit(survey, trained, rate)
    others = size(survey.activations, 1) - 1;
    by_chance = chance_correlation(trained.sample_rate, trained.samples) + ...
                chance_correlation(rate, size(survey.activations, 2));
    least = min(dependence(cov(survey.activations')), dependence(survey.local));
    fits = least <= min(0.004 * others, 0.17) + others / 4 * by_chance;
end

function nats = dependence(covariance)
    [root, is_singular] = chol(covariance);
    nats = Inf;
    if ~is_singular
        nats = mean(log(diag(covariance)) / 2 - log(diag(root)));
    end
end

function square = chance_correlation(rate, samples)
    if isempty(rate)
        rate = 250;
    end
    square = max(1, rate / 10) / samples;
end

function could = could_be_copy(EEG, report)
    % Filtering keeps the number of samples, and resampling the seconds. Epochs keep neither.
    lengths = run_lengths(report);
    if ~isempty(report.input.sample_rate)
        lengths = lengths * EEG.srate / report.input.sample_rate;
    end
    could = max(EEG.trials, report.input.epochs) > 1 || any(abs(lengths - EEG.pnts) < 1) || ...
            abs(sum(lengths) - EEG.pnts) < numel(lengths);
end
