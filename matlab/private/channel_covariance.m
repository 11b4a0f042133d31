function covariance = channel_covariance(data, channels)
    % In slices, so that a long recording is never held a second time in double. Samples that
    % are not finite, as EEGLAB allows, are left out.
    samples = size(data, 2) * size(data, 3);
    origin = [];
    [count, sums, products] = deal(0);
    for first = 1:10000:samples
        slice = double(data(channels, first:min(first + 9999, samples)));
        slice = slice(:, all(isfinite(slice), 1));
        if isempty(slice)
            continue
        elseif isempty(origin)
            origin = slice(:, 1);  % keeps large offsets out of the sums
        end
        slice = slice - origin;
        count = count + size(slice, 2);
        sums = sums + sum(slice, 2);
        products = products + slice * slice';
    end
    if count < 2
        error('cudaica:data', 'The data have no finite samples in the decomposed channels.');
    end
    covariance = (products - sums * sums' / count) / (count - 1);
end
