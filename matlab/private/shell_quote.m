function quoted = shell_quote(text)
    if ispc
        % A doubled quote keeps cmd inside the quotes. The program's C library halves the
        % backslashes before any quote.
        if any(double(text) < 32)
            error('cudaica:option', 'Windows cannot pass on the line break or tab in "%s".', text);
        end
        quoted = ['"' strrep(regexprep([text '"'], '(\\+)"', '$1$1"'), '"', '""')];
        quoted(end) = [];
    else
        quoted = ['''' strrep(text, '''', '''\''''') ''''];
    end
end
