function path = write_set(folder, data, header)
    % Writes as much of an EEGLAB set as the program reads. Its page takes the file's name.
    name = regexp(regexprep(header.setname, '[/\x00-\x1f]', '_'), '^.{0,60}', 'match', 'once');
    path = fullfile(folder, [name '.set']);
    [header.nbchan, header.pnts, header.trials] = size(data);
    if isa(data, 'single')
        header.data = 'data.fdt';
        write_matrix(fullfile(folder, header.data), data);
        version = '-v7';
    else
        % An .fdt file cannot hold doubles. Version 6 spares the time of compressing them.
        header.data = data;
        version = '-v6';
    end
    try
        save(path, version, '-struct', 'header');
    catch failure
        error('cudaica:output', 'Cannot write %s: %s TMPDIR says where temporary files go.', ...
              path, failure.message);
    end
end
