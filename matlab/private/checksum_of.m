function crc = checksum_of(bytes)
    % zlib's CRC-32 of at least four bytes. A loop over them all would be slow, so they are cut
    % into strips that advance together, and are joined afterwards.
    table = uint32(0:255);
    for bit = 1:8
        table = bitxor(bitshift(table, -1), uint32(hex2dec('EDB88320')) * bitand(table, 1));
    end
    bytes(1:4) = bitcmp(bytes(1:4));  % stands for the first state, so leading zeros do nothing
    steps = ceil(sqrt(numel(bytes)));
    strips = reshape([zeros(mod(-numel(bytes), steps), 1, 'uint8'); bytes(:)], steps, []);
    % 32 further strips of zeros show what a strip's length does to each bit of a state.
    bits = bitshift(uint32(1), 0:31);
    strips = uint32([zeros(steps, 32, 'uint8'), strips]);
    states = [bits, zeros(1, size(strips, 2) - 32, 'uint32')];
    for step = 1:steps
        low = bitand(bitxor(states, strips(step, :)), 255);
        states = bitxor(bitshift(states, -8), table(low + 1));
    end
    as_bits = @(words) mod(floor(double(words) ./ 2.^(0:31)'), 2);
    advance = as_bits(states(1:32));
    joined = zeros(32, 1);
    for strip = as_bits(states(33:end))
        joined = mod(advance * joined + strip, 2);
    end
    crc = 2.^(0:31) * (1 - joined);
end
