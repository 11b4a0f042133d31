function result = read_results(weights_file, sphere_file, mixing_file, report_file)
    % Reads one job's files, and refuses a mixture. doc/files.md has the rules. The mixing matrix is
    % empty for fewer components than channels, if the job wrote no maps.
    report = read_report(report_file);
    channels = numel(report.channels_used);
    read = @(path, rows, columns) read_matrix(path, rows, columns, report.output_datatype);
    result = struct('report', report, 'mixing', []);
    [result.weights, weights_bytes] = read(weights_file, report.components, channels);
    [result.sphere, sphere_bytes] = read(sphere_file, channels, channels);
    has_checksum = isfield(report, 'output_checksum');
    % A .winv beside the results of a job that wrote none is some other job's.
    has_maps = isfield(report.settings, 'MixingFile') && ~isempty(report.settings.MixingFile) && ...
               isfile(mixing_file);
    if ~has_maps && report.components == channels
        result.mixing = inverse_of(result.weights * result.sphere);
    end
    if has_checksum
        checksum = sprintf('crc32:%08x', checksum_of([weights_bytes; sphere_bytes]));
        are_its_own = strcmp(report.output_checksum, checksum);
    else
        are_its_own = may_have_variance_shares(result);
    end
    if ~are_its_own
        error('cudaica:mismatch', ['%s and %s are not the weights and sphere of the report %s: ' ...
                                   'the files are from different jobs.'], ...
              weights_file, sphere_file, report_file);
    elseif has_maps
        result.mixing = fit_maps(result, read(mixing_file, channels, report.components), ...
                                 mixing_file);
    end
end

function mixing = inverse_of(unmixing)
    % With the columns brought to one size, so that the channels' units do not matter.
    basis = diag(1 ./ vecnorm(unmixing, 2, 1));
    mixing = basis / (unmixing * basis);
end

function may = may_have_variance_shares(result)
    % The inverse of a sphere that whitens is a root of the covariance, and gives the shares.
    may = isempty(result.mixing) || ~strcmp(result.report.settings.sphering, 'on') || ...
          all(diag(result.sphere) == 1);
    if ~may
        shares = sum(result.weights.^2, 2) .* sum(result.mixing.^2, 1)' / ...
                 norm(result.mixing * result.weights, 'fro')^2;
        may = all(abs(shares - result.report.variance_shares(:)) <= 1e-3);
    end
end

function mixing = fit_maps(result, mixing, path)
    product = result.weights * result.sphere * mixing;
    rounding = 1e-5 * (1 + abs(result.weights) * abs(result.sphere) * abs(mixing));
    if ~all(all(abs(product - eye(size(product))) <= rounding))
        error('cudaica:mismatch', ['The maps in %s do not belong to the weights and sphere: ' ...
                                   'the files are from different jobs.'], path);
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

function [matrix, bytes] = read_matrix(path, rows, columns, datatype)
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
