function write_matrix(path, matrix)
    if ~isnumeric(matrix) || ~isreal(matrix)
        error('cudaica:option', 'Expected a real matrix or a file name, not a %s.', class(matrix));
    end
    [file, reason] = fopen(path, 'w');
    if file < 0
        error('cudaica:output', 'Cannot write %s: %s.', path, reason);
    end
    close_file = onCleanup(@() fclose(file));
    written = fwrite(file, full(matrix), element_type(matrix));
    % Seeking flushes, so the last buffer is checked too.
    if written ~= numel(matrix) || fseek(file, 0, 'eof') ~= 0
        error('cudaica:output', ['Cannot write all of %s; is the disk full? TMPDIR says ' ...
                                 'where temporary files go.'], path);
    end
end
