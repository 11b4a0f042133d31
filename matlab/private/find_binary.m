function binary = find_binary(binary)
    % The program's path. One that the user names must exist: no other stands in for it.
    if ispc
        error('cudaica:binary', ['The cudaica program runs on Linux only. Run it there, and ' ...
                                 'attach its results with pop_cudaica_import.']);
    end
    origin = 'the option ''binary''';
    if isempty(binary)
        binary = getenv('CUDAICA_BINARY');
        origin = 'CUDAICA_BINARY';
    end
    if ~isempty(binary)
        binary = option_text('binary', binary);
        if ~isfile(binary)
            error('cudaica:binary', 'There is no program at %s, named by %s.', binary, origin);
        end
    else
        binary = search_for_binary();
    end
    if binary(1) ~= '/'
        binary = fullfile(pwd, binary);
    end
end

function binary = search_for_binary()
    plugin = fileparts(fileparts(mfilename('fullpath')));
    on_path = cellfun(@(folder) fullfile(folder, 'cudaica'), strsplit(getenv('PATH'), ':'), ...
                      'UniformOutput', false);
    candidates = [{fullfile(plugin, 'cudaica'), expand_home(named_in_icadefs())}, on_path];
    found = find(cellfun(@isfile, candidates), 1);
    if isempty(found)
        error('cudaica:binary', ['The cudaica program is neither in %s nor on PATH. Install ' ...
                                 'it, or give its place with setenv(''CUDAICA_BINARY'', ' ...
                                 '''/path/to/cudaica'').'], plugin);
    end
    binary = candidates{found};
end

function CUDAICABINARY = named_in_icadefs()
    % Users of the older wrappers set this variable in EEGLAB's script.
    CUDAICABINARY = '';
    if exist('icadefs', 'file') == 2
        icadefs;
    end
end
