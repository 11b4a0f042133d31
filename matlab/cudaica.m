function [weights, sphere, filenum, report] = cudaica(data, varargin)
    % CUDAICA  Infomax ICA on an NVIDIA GPU, or on the CPU where there is none.
    %
    %   [weights, sphere] = cudaica(data, 'name', value, ...)
    %   [weights, sphere] = cudaica('raw.fdt', chans, frames, 'name', value, ...)
    %   [weights, sphere] = cudaica('recording.set', 'name', value, ...)
    %   [weights, sphere, filenum, report] = cudaica(...)
    %
    % data is channels x samples, or channels x frames x epochs. The components'
    % activations are weights * sphere * data. report is a struct that says how the
    % run went. EEGLAB is not needed.
    %
    % Every key that `cudaica --help` lists is an option; the last of a name wins.
    %   'extended'   0 for logistic Infomax (default, as in runica), 1 for extended
    %   'pca'        components to keep; 'auto' (default) keeps the data's rank,
    %                and -1 keeps one fewer than there are channels
    %   'device'     'auto' (default), 'gpu', 'cpu' or a GPU's number
    %   'verbose'    'on' (default) or 'off'
    % These belong to this function alone:
    %   'weightsin'  weights to start from: a matrix or a file name
    %   'filenum'    N leaves cudaicaN.wts and .sph, as float32, in the current
    %                folder; the output filenum is then N as text
    %   'binary'     the program's path
    %
    % See also POP_CUDAICA, POP_CUDAICA_IMPORT.

    narginchk(1, Inf);
    [data, channels, shape, options] = describe_input(as_char(data), varargin);
    options = check_pairs(options);
    [binary, options] = take_option(options, 'binary', '');
    [start, options] = take_option(options, 'weightsin', []);
    [filenum, options] = take_option(options, 'filenum', []);
    for runica_only = {'interrupt', 'interupt', 'rndreset'}
        [~, options] = take_option(options, runica_only{1}, []);
    end
    if ~isempty(filenum)
        validateattributes(filenum, {'numeric'}, {'scalar', 'integer'}, 'cudaica', 'filenum');
    end
    options = resolve_negative_pca(options, channels);
    binary = find_binary(binary);

    [folder, remove_folder] = private_folder(); %#ok<ASGLU>
    stem = fullfile(folder, 'result');
    % Options ahead of --version are checked, so a slip shows before any data are written.
    run_binary(binary, options, folder, '--version >/dev/null');

    % The older wrappers asked for the logistic rule; the command's other defaults match theirs.
    options = [{'extended', 0, 'doublewrite', 'on', 'WeightsOutFile', [stem '.wts'], ...
                'SphereFile', [stem '.sph'], 'ReportFile', [stem '.json']}, shape, options];
    options = [{'DataFile', as_file(data, fullfile(folder, 'data.fdt'))}, options];
    if ~isempty(start)
        options = [options, {'WeightsInFile', as_file(start, fullfile(folder, 'start.wts'))}];
    end
    run_binary(binary, as_plain_lines(options), folder, '');

    [weights, sphere, report] = read_results(take_option(options, 'WeightsOutFile', ''), ...
                                             take_option(options, 'SphereFile', ''), ...
                                             take_option(options, 'ReportFile', ''));
    if ~isempty(channels) && report.input.channels ~= channels
        error('cudaica:results', 'The results are for %d channels, but the data have %d.', ...
              report.input.channels, channels);
    end
    filenum = int2str(filenum);
    if ~isempty(filenum)
        write_matrix(['cudaica' filenum '.wts'], single(weights));
        write_matrix(['cudaica' filenum '.sph'], single(sphere));
    end
end

function [data, channels, shape, options] = describe_input(data, options)
    channels = [];
    shape = {};
    if ischar(data) && isrow(data)
        if numel(options) >= 2 && isnumeric(options{1})
            channels = options{1};
            shape = {'chans', channels, 'frames', options{2}};
            options(1:2) = [];
        end
    elseif isnumeric(data) && isreal(data) && ~isempty(data) && ndims(data) <= 3
        channels = size(data, 1);
        if channels > numel(data) / channels
            error('cudaica:data', ['The data have %d channels (rows) but only %d samples; ' ...
                                   'are they transposed?'], channels, numel(data) / channels);
        end
        shape = {'chans', channels, 'frames', size(data, 2), 'epochs', size(data, 3), ...
                 'datatype', element_type(data)};
    else
        error('cudaica:data', ['The data must be a file name or a real array of ' ...
                               'channels x samples (x epochs).']);
    end
end

function options = resolve_negative_pca(options, channels)
    [pca, others] = take_option(options, 'pca', 0);
    if isnumeric(pca) && isscalar(pca) && pca < 0 && isscalar(channels) && channels + pca > 0
        options = [others, {'pca', channels + pca}];
    end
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
