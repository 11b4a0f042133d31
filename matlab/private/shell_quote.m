function quoted = shell_quote(text)
    quoted = ['''' strrep(text, '''', '''\''''') ''''];
end
