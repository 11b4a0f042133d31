function source = matrix_source(data)
    % What run_job decomposes:
    %   data      the samples, or a file's name
    %   channels  how many are to be used, where that is known
    %   keys      the program's keys that describe the data
    %   header    the name, rate, channels and events of the dataset that they are from, if any
    source.data = data;
    source.channels = size(data, 1);
    source.keys = {'chans', size(data, 1), 'frames', size(data, 2), 'epochs', size(data, 3), ...
                   'datatype', element_type(data)};
    source.header = [];
end
