function [result, filenum] = run_job(source, options)
    % Has the program decompose a source (see matrix_source), and reads back the weights, sphere,
    % mixing and report. mixing is empty only where an older program decomposed a file.
    [binary, options] = take_option(options, 'binary', '');
    [start, options] = take_option(options, 'weightsin', []);
    [filenum, options] = take_option(options, 'filenum', []);
    [log_file, options] = take_option(options, 'logfile', '');
    if ~isempty(filenum)
        validateattributes(filenum, {'numeric'}, {'scalar', 'integer'}, 'cudaica', 'filenum');
    end
    log_file = option_text('logfile', log_file);
    options = resolve_negative_pca(options, source.channels);
    options = spell_ranges(options);
    binary = find_binary(binary);

    [folder, remove_folder] = private_folder(); %#ok<ASGLU>
    % Options ahead of --version are checked, so a slip shows before any data are written.
    run_binary(binary, options, folder, '--version >/dev/null', '');

    options = [result_keys(binary, fullfile(folder, 'result')), source.keys, options];
    if ~isempty(start)
        options = [options, {'WeightsInFile', as_file(start, fullfile(folder, 'start.wts'))}];
    end
    options = as_plain_lines(options);
    run_source(source, folder, options, ...
               @(input) run_binary(binary, [input, options], folder, '', log_file));

    result = read_outputs(source, options);
    filenum = int2str(filenum);
    if ~isempty(filenum)
        write_matrix(['cudaica' filenum '.wts'], single(result.weights));
        write_matrix(['cudaica' filenum '.sph'], single(result.sphere));
    end
end

function options = resolve_negative_pca(options, channels)
    [pca, others] = take_option(options, 'pca', 0);
    if isnumeric(pca) && isscalar(pca) && pca < 0 && isscalar(channels) && channels + pca > 0
        options = [others, {'pca', channels + pca}];
    end
end

function options = spell_ranges(options)
    % 'exclude' may be a matrix with a row for each range, as pop_select's 'notime' is.
    [ranges, others] = take_option(options, 'exclude', 'none');
    if isempty(ranges)
        options = others;
    elseif isnumeric(ranges)
        validateattributes(ranges, {'numeric'}, {'2d', 'ncols', 2}, 'cudaica', 'exclude');
        texts = arrayfun(@number_text, ranges, 'UniformOutput', false);
        options = [others, {'exclude', strcat(texts(:, 1), '-', texts(:, 2))}];
    end
end

function keys = result_keys(binary, stem)
    keys = {'doublewrite', 'on', 'WeightsOutFile', [stem '.wts'], 'SphereFile', [stem '.sph'], ...
            'ReportFile', [stem '.json']};
    % An older program refuses this key.
    mixing = {'MixingFile', [stem '.winv']};
    if run_shell([program_command(binary, mixing) ' --version >/dev/null 2>&1']) == 0
        keys = [keys, mixing];
    end
end

function options = as_plain_lines(options)
    % MATLAB's command window cannot redraw the bar that 'verbose on' shows on a terminal.
    if any(strcmpi(option_text('verbose', take_option(options, 'verbose', 'on')), {'on', '1'}))
        options = [options, {'verbose', 'matlab'}];
    end
end

function run_source(source, folder, options, run_on)
    % A set brings labels, locations and events along. Its doubles must fit in one MAT-file
    % variable.
    if ~isempty(source.header) && (isa(source.data, 'single') || 8 * numel(source.data) < 2e9)
        try
            run_on({'DataFile', write_set(folder, source.data, source.header)});
            return
        catch failure
            if isempty(regexp(failure.message, 'built without matio', 'once'))
                rethrow(failure);
            end
        end
    end
    rate = {};
    if ~isempty(source.header)
        rate = rate_for_raw_floats(source.header, options(1:2:end));
        disp(['cudaica: note: labels and locations reach the log and the page only if the ' ...
              'program is built with matio, and the data are single or under 2 GB.']);
    end
    run_on([{'DataFile', as_file(source.data, fullfile(folder, 'data.fdt'))}, rate]);
end

function keys = rate_for_raw_floats(header, names)
    % An older program refuses this key, so it goes only with the options that use it.
    keys = {};
    if any(ismember(lower(names), {'highpass', 'reject', 'exclude'}))
        keys = {'srate', header.srate};
    end
    if any(ismember(lower(names), {'highpass', 'reject'})) && ~isempty(header.event)
        warning('cudaica:events', ['cudaica: the dataset''s boundaries and marks cannot reach ' ...
                                   'the program, so ''highpass'' and ''reject'' ignore them.']);
    end
end

function path = as_file(matrix_or_path, path)
    if ischar(matrix_or_path)
        path = matrix_or_path;
    else
        write_matrix(path, matrix_or_path);
    end
end

function result = read_outputs(source, options)
    file = @(key) option_text(key, take_option(options, key, ''));
    result = read_results(file('WeightsOutFile'), file('SphereFile'), file('MixingFile'), ...
                          file('ReportFile'));
    report = result.report;
    channels = take_option(source.keys, 'chans', report.input.channels);
    if report.input.channels ~= channels
        error('cudaica:results', 'The results are for %d channels, but the data have %d.', ...
              report.input.channels, channels);
    end
    if isempty(result.mixing) && ~ischar(source.data)
        result.mixing = maps_from_covariance(result.weights * result.sphere, ...
                                             channel_covariance(source.data, report.channels_used));
    end
end
