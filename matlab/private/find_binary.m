function binary = find_binary(binary)
    % The program's path. One that the user names must exist: no other stands in for it.
    if ismac
        error('cudaica:binary', ['There is no build of cudaica for the Mac. Run it on Linux or ' ...
                                 'Windows, and attach its results with pop_cudaica_import.']);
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
    binary = absolute_path(binary);
end

function binary = search_for_binary()
    plugin = fileparts(fileparts(mfilename('fullpath')));
    if ispc
        name = 'cudaica.exe';
        bundled = fullfile(plugin, 'windows', name);
    else
        name = 'cudaica';
        bundled = fullfile(plugin, 'linux', name);
        if isfile(bundled)  % not every unzip keeps the right to execute
            run_shell(sprintf('test -x %s || chmod +x %s', shell_quote(bundled), ...
                              shell_quote(bundled)));
        end
    end
    on_path = cellfun(@(folder) fullfile(folder, name), strsplit(getenv('PATH'), pathsep), ...
                      'UniformOutput', false);
    candidates = [{fullfile(plugin, name), bundled, expand_home(named_in_icadefs())}, on_path];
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
