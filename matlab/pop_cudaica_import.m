function [EEG, com] = pop_cudaica_import(EEG, stem, varargin)
    % POP_CUDAICA_IMPORT  Attach a decomposition that the cudaica command made elsewhere.
    %
    %   EEG = pop_cudaica_import(EEG)          asks for the file
    %   [EEG, com] = pop_cudaica_import(EEG, stem)
    %   [EEG, com] = pop_cudaica_import(EEG, stem, 'match', 'channels')
    %
    % Reads stem.wts, .sph, .winv and .json, which `cudaica recording.set` writes, and sets
    % the same fields as POP_CUDAICA. Channels are matched by label. Without stem.winv, the
    % maps are worked out from the data. The program itself is not needed.
    %
    %   'match'  'samples' (default) refuses results that were not computed from these
    %            very samples. 'channels' asks only for the same channels, to carry a
    %            decomposition over from a filtered or shortened copy.
    %
    % See also POP_CUDAICA, CUDAICA.

    narginchk(1, Inf);
    check_datasets(EEG);
    if ~isscalar(EEG)
        error('cudaica:data', 'Results are attached to one dataset at a time.');
    end
    com = '';
    if nargin == 1
        [name, folder] = uigetfile('*.wts', 'Choose cudaica''s weights -- pop_cudaica_import()');
        if ~ischar(name)
            return
        end
        stem = fullfile(folder, name);
    end
    options = check_pairs(varargin);
    [match, unknown] = take_option(options, 'match', 'samples');
    if ~isempty(unknown)
        error('cudaica:option', 'Unknown option ''%s''; the only one is ''match''.', unknown{1});
    elseif ~ischar(match) || ~any(strcmpi(match, {'samples', 'channels'}))
        error('cudaica:option', '''match'' must be ''samples'' or ''channels''.');
    end
    stem = regexprep(as_char(stem), '\.(wts|sph|winv|json)$', '');

    result = read_results([stem '.wts'], [stem '.sph'], [stem '.winv'], [stem '.json']);
    EEG = load_samples(EEG);
    channels = match_channels(EEG, result.report, stem);
    result.report.channels_used = channels(:);
    unmixing = result.weights * result.sphere;
    if strcmpi(match, 'samples')
        check_samples(EEG, unmixing, result.report, stem);
        if isempty(result.mixing)
            result.mixing = maps_from_covariance(unmixing, channel_covariance(EEG.data, channels));
        end
    else
        result.mixing = carry_maps_over(EEG, result, stem);
    end
    EEG = attach_decomposition(EEG, result);
    com = history_command('pop_cudaica_import', [{stem}, options]);
end

function check_samples(EEG, unmixing, report, stem)
    advice = 'If it is from a filtered or shortened copy, add ''match'', ''channels''.';
    samples = EEG.pnts * EEG.trials;
    if report.input.samples ~= samples
        error('cudaica:mismatch', '%s is for %d samples; this dataset has %d. %s', ...
              stem, report.input.samples, samples, advice);
    end
    if isfield(report, 'preparation') && ~isempty(report.preparation)
        fits = has_means(EEG, report);
    else
        % The components' kurtosis ties data, weights, sphere and report together. It tells two
        % subjects apart and, unlike a checksum, survives a change from double to single.
        expected = report.kurtosis(:) + 3;
        found = fourth_moments(EEG, unmixing, report.channels_used);
        fits = all(abs(found - expected) <= 1e-3 * expected);
    end
    if ~fits
        error('cudaica:mismatch', ['%s was computed from other samples than this dataset''s, ' ...
                                   'or its files are from different runs. %s'], stem, advice);
    end
end

function fits = has_means(EEG, report)
    % Where the samples were prepared, only the means are of the samples as they were recorded.
    kept = true(1, EEG.pnts * EEG.trials);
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
    fits = all(abs(sums - numel(kept) * report.channel_means(:)) <= 1e-6 * sizes);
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
