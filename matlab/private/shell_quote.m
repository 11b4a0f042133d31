function quoted = shell_quote(text)
    if ~ispc
        quoted = ['''' strrep(text, '''', '''\''''') ''''];
        return
    end
    if any(double(text) < 32)
        error('cudaica:option', 'Windows cannot pass on the line break or tab in "%s".', text);
    end
    % The program's C library halves the backslashes before a quote. A doubled quote keeps cmd
    % inside the quotes. No quoting protects a percent sign, but cmd expands variables only once.
    setenv('CUDAICA_PERCENT', '%');
    text = regexprep([text '"'], '(\\+)"', '$1$1"');
    quoted = ['"' strrep(strrep(text(1:end - 1), '"', '""'), '%', '%CUDAICA_PERCENT%') '"'];
end
