function result = read_results(weights_file, sphere_file, mixing_file, report_file)
    % Reads one run's files. The report gives the shape and type that the others must have.
    % The mixing matrix is empty where the run wrote none, or its file was left behind.
    report = read_report(report_file);
    channels = numel(report.channels_used);
    read = @(path, rows, columns) read_matrix(path, rows, columns, report.output_datatype);
    result = struct('report', report, 'weights', read(weights_file, report.components, channels));
    result.sphere = read(sphere_file, channels, channels);
    result.mixing = [];
    if isfield(report.settings, 'MixingFile') && ~isempty(report.settings.MixingFile) && ...
       isfile(mixing_file)
        result.mixing = fit_maps(result, read(mixing_file, channels, report.components), ...
                                 mixing_file);
    end
end

function mixing = fit_maps(result, mixing, path)
    product = result.weights * result.sphere * mixing;
    rounding = 1e-5 * (1 + abs(result.weights) * abs(result.sphere) * abs(mixing));
    if ~all(all(abs(product - eye(size(product))) <= rounding))
        error('cudaica:mismatch', ['The maps in %s do not belong to the weights and sphere: ' ...
                                   'the files are from different runs.'], path);
    end
    % Makes the maps invert the weights exactly, although each was rounded to float32.
    mixing = mixing / product;
end

function report = read_report(path)
    text = native2unicode(read_bytes(path)', 'UTF-8');
    try
        report = jsondecode(text);
    catch failure
        error('cudaica:results', '%s is not a cudaica report: %s', path, failure.message);
    end
    needed = {'schema_version', 'components', 'channels_used', 'channel_labels', 'input', ...
              'kurtosis', 'output_datatype', 'settings', 'rank', 'eigenvalues'};
    if ~isstruct(report) || ~all(isfield(report, needed))
        error('cudaica:results', '%s is not a cudaica report.', path);
    elseif ~isequal(report.schema_version, 1)
        error('cudaica:results', '%s is from a newer cudaica; update the plugin.', path);
    end
end

function matrix = read_matrix(path, rows, columns, datatype)
    classes = struct('float32', 'single', 'float64', 'double');
    widths = struct('float32', 4, 'float64', 8);
    bytes = read_bytes(path);
    expected = rows * columns * widths.(datatype);
    if numel(bytes) ~= expected
        error('cudaica:results', '%s has %d bytes, but %d x %d %s values take %d.', ...
              path, numel(bytes), rows, columns, datatype, expected);
    end
    matrix = reshape(double(typecast(bytes, classes.(datatype))), rows, columns);
    if ~all(isfinite(matrix(:)))
        error('cudaica:results', '%s holds values that are not finite.', path);
    end
end

function bytes = read_bytes(path)
    % Given a missing file, fopen would search MATLAB's path for another of that name.
    if ~isfile(path)
        error('cudaica:results', 'The result file %s is missing.', path);
    end
    [file, reason] = fopen(path, 'r');
    if file < 0
        error('cudaica:results', 'Cannot read %s: %s.', path, reason);
    end
    close_file = onCleanup(@() fclose(file));
    bytes = fread(file, Inf, '*uint8');
end
