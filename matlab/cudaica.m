function [weights, sphere, filenum, report, mixing] = cudaica(data, varargin)
    % CUDAICA  Infomax ICA on an NVIDIA GPU, or on the CPU where there is none.
    %
    %   [weights, sphere] = cudaica(data, 'name', value, ...)
    %   [weights, sphere] = cudaica('raw.fdt', chans, frames, 'name', value, ...)
    %   [weights, sphere] = cudaica('recording.set', 'name', value, ...)
    %   [weights, sphere, filenum, report, mixing] = cudaica(...)
    %
    % data is channels x samples, or channels x frames x epochs. The components'
    % activations are weights * sphere * data, and their maps are the columns of mixing.
    % report is a struct that says how the run went. EEGLAB is not needed.
    %
    % Every key that `cudaica --help` lists is an option; the last of a name wins.
    %   'extended'   0 for logistic Infomax, 1 for extended; 'auto' (default) is logistic,
    %                as in runica, and goes on as extended if sub-Gaussian sources need it
    %   'finish'     'off' gives plain Infomax, which Picard does not check or finish
    %   'pca'        components to keep; 'auto' (default) keeps the data's rank,
    %                and -1 keeps one fewer than there are channels
    %   'lrate'      the initial learning rate: 1e-4 (default), or 'auto' to suit the data
    %   'highpass'   train on samples filtered above this frequency; a matrix needs 'srate'
    %   'reject'     'auto' leaves bursts, dropouts and clipping out of the training
    %   'device'     'auto' (default), 'gpu', 'cpu' or a GPU's number
    %   'precision'  'auto' (default) is 'mixed' on a desktop GPU, and otherwise 'double'
    %   'verbose'    'on' (default) or 'off'
    % These belong to this function alone:
    %   'weightsin'  weights to start from: a matrix or a file name
    %   'filenum'    N leaves cudaicaN.wts and .sph, as float32, in the current
    %                folder; the output filenum is then N as text
    %   'logfile'    a file that gets a copy of the program's log
    %   'binary'     the program's path
    % runica's 'weights' stands for 'weightsin', and its 'ncomps' for 'pca'.
    %
    % See also POP_CUDAICA, POP_CUDAICA_IMPORT.

    narginchk(1, Inf);
    [source, options] = describe_input(as_char(data), varargin);
    options = translate_runica(check_pairs(options));
    [result, filenum] = run_job(source, [{'defaults', 'matlab'}, options]);
    [weights, sphere, report, mixing] = deal(result.weights, result.sphere, result.report, ...
                                             result.mixing);
    if nargout < 5 && isempty(take_option(options, 'MixingFile', ''))
        warn_if_pinv_is_wrong(weights * sphere, mixing);
    end
end

function warn_if_pinv_is_wrong(unmixing, mixing)
    gap = map_error(pinv(unmixing), mixing);
    if gap > 1e-5
        warning('cudaica:maps', ['cudaica: pinv(weights * sphere) does not give these ' ...
                                 'components'' maps: it is off by %.2g%% of a channel''s size, ' ...
                                 'and so is any removal of a component that uses it. Take the ' ...
                                 'maps from cudaica''s fifth output, or call pop_cudaica.'], ...
                100 * gap);
    end
end

function [source, options] = describe_input(data, options)
    source = struct('data', [], 'channels', [], 'keys', {{}}, 'header', []);
    if ischar(data) && isrow(data)
        if numel(options) >= 2 && isnumeric(options{1})
            source.channels = options{1};
            source.keys = {'chans', options{1}, 'frames', options{2}};
            options(1:2) = [];
        end
        source.data = data;
    elseif isnumeric(data) && isreal(data) && ~isempty(data) && ndims(data) <= 3
        channels = size(data, 1);
        if channels > numel(data) / channels
            error('cudaica:data', ['The data have %d channels (rows) but only %d samples; ' ...
                                   'are they transposed?'], channels, numel(data) / channels);
        end
        source = matrix_source(data);
    else
        error('cudaica:data', ['The data must be a file name or a real array of ' ...
                               'channels x samples (x epochs).']);
    end
end
