function [result, filenum] = run_job(source, options)
    % Has the program decompose a source (see matrix_source), and reads back the weights, sphere,
    % mixing and report.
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
    run_binary(binary, options, folder, ['--version >' null_device], '');

    options = [result_keys(folder), source.keys, options];
    if ~isempty(start)
        options = [options, {'WeightsInFile', as_file(start, fullfile(folder, 'start.wts'))}];
    end
    options = as_plain_lines(options);
    if isempty(source.header)
        input = as_file(source.data, fullfile(folder, 'data.fdt'));
    else
        input = write_set(folder, source.data, source.header);
    end
    run_binary(binary, [{'DataFile', input}, options], folder, '', log_file);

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

function keys = result_keys(folder)
    % They share no stem, so the page offers no shell command for a folder that will be gone.
    file = @(name) fullfile(folder, name);
    keys = {'doublewrite', 'on', 'WeightsOutFile', file('weights'), ...
            'SphereFile', file('sphere'), 'MixingFile', file('maps'), 'ReportFile', file('report')};
end

function options = as_plain_lines(options)
    % MATLAB's command window cannot redraw the bar that 'verbose on' shows on a terminal.
    if any(strcmpi(option_text('verbose', take_option(options, 'verbose', 'on')), {'on', '1'}))
        options = [options, {'verbose', 'matlab'}];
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
end
