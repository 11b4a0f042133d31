function type = element_type(matrix)
    % How a matrix is stored for the program: only single is narrower than double.
    type = 'float64';
    if isa(matrix, 'single')
        type = 'float32';
    end
end
