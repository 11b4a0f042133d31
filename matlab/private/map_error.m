function gap = map_error(maps, true_maps)
    % The largest error in any channel, relative to that channel's own size. The components
    % must be scaled as the program leaves them, with variances that are alike.
    sizes = vecnorm(true_maps, 2, 2);
    sizes(sizes == 0) = max(sizes);  % a flat channel
    gap = norm(vecnorm(maps - true_maps, 2, 2) ./ sizes, Inf);
end
