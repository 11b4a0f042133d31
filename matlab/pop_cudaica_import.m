function [EEG, com] = pop_cudaica_import(EEG, stem, varargin)
    % POP_CUDAICA_IMPORT  Attach a decomposition that the cudaica command made elsewhere.
    %
    %   EEG = pop_cudaica_import(EEG)          asks for the file
    %   [EEG, com] = pop_cudaica_import(EEG, stem)
    %   [EEG, com] = pop_cudaica_import(EEG, stem, 'match', 'channels')
    %
    % Reads stem.wts, .sph, .winv and .json, which `cudaica recording.set` writes, and sets
    % the same fields as POP_CUDAICA. Channels are matched by label. The program itself
    % is not needed.
    %
    %   'match'  'recording' (default) takes the recording that was decomposed, one of its
    %            runs, or a filtered or epoched copy, as `cudaica apply` does. 'samples' takes
    %            no copy. 'channels' takes any dataset with the channels, such as a shortened one.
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
    [match, unknown] = take_option(options, 'match', 'recording');
    if ~isempty(unknown)
        error('cudaica:option', 'Unknown option ''%s''; the only one is ''match''.', unknown{1});
    elseif ~ischar(match) || ~any(strcmpi(match, {'recording', 'samples', 'channels'}))
        error('cudaica:option', '''match'' must be ''recording'', ''samples'' or ''channels''.');
    end
    stem = regexprep(as_char(stem), '\.(wts|sph|winv|json|html)$', '');

    result = read_results([stem '.wts'], [stem '.sph'], [stem '.winv'], [stem '.json']);
    EEG = load_samples(EEG);
    channels = match_channels(EEG, result.report, stem);
    result.report.channels_used = channels(:);
    is_trained_on = check_identity(EEG, result, match, stem);
    if result.report.components < numel(channels)
        covariance = channel_covariance(EEG.data, channels);
        if isempty(result.mixing)
            result.mixing = estimate_maps(result.weights * result.sphere, covariance, ...
                                          is_trained_on, stem);
        end
        if ~is_trained_on
            warn_if_outside_subspace(EEG, result, covariance, stem);
        end
    end
    EEG = attach_decomposition(EEG, result);
    com = history_command('pop_cudaica_import', [{stem}, options]);
end
