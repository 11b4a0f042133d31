function options = translate_runica(options)
    % Puts the options that only runica has into cudaica's terms.
    for ignored = {'interrupt', 'interupt', 'rndreset'}
        [~, options] = take_option(options, ignored{1}, []);
    end
    for name = {'specgram', 'spec'}
        if any(strcmpi(options(1:2:end), name{1}))
            error('cudaica:option', ['cudaica decomposes real samples only. For runica''s ' ...
                                     '''%s'', call runica.'], name{1});
        end
    end
    options = rename_option(rename_option(options, 'weights', 'weightsin'), 'weight', 'weightsin');
    % To runica, 0 asks for the default.
    [start, others] = take_option(options, 'weightsin', []);
    if isequal(start, 0)
        options = others;
    end
    [count, options] = take_option(options, 'ncomps', 0);
    if ~isequal(count, 0)
        validateattributes(count, {'numeric'}, {'scalar', 'integer', 'positive'}, ...
                           'cudaica', 'ncomps');
        pca = take_option(options, 'pca', count);
        if ~isequal(pca, count) && ~strcmpi(pca, 'auto')
            error('cudaica:option', '''ncomps'' and ''pca'' disagree; give one of them.');
        end
        options = [options, {'pca', count}];
    end
end
