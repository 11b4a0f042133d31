function version = eegplugin_cudaica(fig, try_strings, catch_strings)
    % EEGPLUGIN_CUDAICA  Add cudaica to EEGLAB's Tools menu. EEGLAB calls this as it starts.
    %
    % See also POP_CUDAICA, POP_CUDAICA_IMPORT, CUDAICA.

    version = 'cudaica0.3.0';
    if nargin == 0
        return
    end
    tools = findobj(fig, 'tag', 'tools');
    % EEGLAB's eeglab_new asks for a new dataset, and drops the result on Cancel, unless the
    % history line names one of the functions that it knows to work in place.
    in_place = 'if ~isempty(LASTCOM), LASTCOM = [LASTCOM '' % in place, like pop_runica'']; end;';
    callback = @(name) [try_strings.check_data '[EEG, LASTCOM] = ' name '(EEG);' in_place ...
                        catch_strings.store_and_hist];
    uimenu(tools, 'label', 'Decompose data by ICA (cudaica)', 'separator', 'on', ...
           'userdata', 'startup:off;study:on', 'callback', callback('pop_cudaica'));
    uimenu(tools, 'label', 'Import cudaica results', ...
           'userdata', 'startup:off;study:off', 'callback', callback('pop_cudaica_import'));
end
