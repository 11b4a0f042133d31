function is_same = has_same_samples(EEG, result)
    % Whether the dataset is one of the runs that were decomposed, or several of them end to end.
    report = result.report;
    samples = EEG.pnts * EEG.trials;
    if isfield(report.input, 'probes')
        is_same = has_runs(EEG, report, samples);
    elseif samples ~= report.input.samples
        is_same = false;
    elseif isfield(report, 'preparation') && ~isempty(report.preparation)
        is_same = has_means(EEG, report, samples);
    else
        expected = report.kurtosis(:) + 3;
        found = fourth_moments(EEG, result.weights * result.sphere, report.channels_used);
        is_same = all(abs(found - expected) <= 1e-3 * expected);
    end
end

function is_same = has_runs(EEG, report, samples)
    lengths = run_lengths(report);
    probes = reshape(report.input.probes, numel(lengths), []);
    before = 0;
    is_same = true;
    while is_same && before < samples
        starts_here = @(k) before + lengths(k) <= samples && ...
            has_probes(EEG, report.channels_used, before, lengths(k), probes(k, :));
        found = find(arrayfun(starts_here, 1:numel(lengths)), 1);
        is_same = ~isempty(found);
        before = before + sum(lengths(found));
    end
end

function agree = has_probes(EEG, channels, before, count, theirs)
    places = before + 1 + floor((1:2:2 * numel(theirs)) * count / (2 * numel(theirs)));
    ours = (1:numel(channels)) * abs(double(EEG.data(channels, places)));
    agree = all(isnan(theirs) | abs(ours - theirs) <= 1e-6 * theirs) && any(theirs > 0);
end

function agree = has_means(EEG, report, samples)
    % Reports before release 0.3 have no probes. Preparing leaves only the means as recorded.
    kept = true(1, samples);
    for gap = reshape(report.left_out, 1, [])
        kept(gap.first_sample:gap.last_sample) = false;
    end
    kept = find(kept);
    sums = 0;
    sizes = 0;
    for first = 1:10000:numel(kept)
        slice = double(EEG.data(report.channels_used, kept(first:min(first + 9999, end))));
        sums = sums + sum(slice, 2);
        sizes = sizes + sum(abs(slice), 2);
    end
    are_telling = any(abs(sums) > 1e-4 * sizes);
    agree = are_telling && all(abs(sums - numel(kept) * report.channel_means(:)) <= 1e-6 * sizes);
end

function ratios = fourth_moments(EEG, unmixing, channels)
    samples = EEG.pnts * EEG.trials;
    % In slices, so that a long recording is never held a second time in double.
    starts = 1:10000:samples;
    slice = @(first) double(EEG.data(channels, first:min(first + 9999, samples)));
    centre = 0;
    for first = starts
        centre = centre + sum(slice(first), 2) / samples;
    end
    second = 0;
    fourth = 0;
    for first = starts
        squares = (unmixing * (slice(first) - centre)).^2;
        second = second + sum(squares, 2);
        fourth = fourth + sum(squares.^2, 2);
    end
    ratios = samples * fourth ./ second.^2;
end
