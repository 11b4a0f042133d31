/* A product in tiles that stay in registers; a part of product_template.h, which includes it for
 * each instruction set. That names the set in TARGET, its intrinsics in VECTOR, the most vectors in
 * a row of a tile in TILE_VECTORS, and what it defines in NAMED. */
typedef __typeof__(VECTOR(setzero)()) NAMED(vector);
enum { NAMED(LANES) = sizeof(NAMED(vector)) / sizeof(real) };

TARGET static ALWAYS_INLINE void NAMED(multiply_tile)(const struct product *p, bool transposed,
                                                      int rows, int vectors, int64_t row,
                                                      int64_t column) {
    int64_t pitch = p->extent.pitch, left_pitch = left_pitch_of(p), lanes = NAMED(LANES);
    int64_t down = transposed ? 1 : left_pitch, along = transposed ? left_pitch : 1;
    const real *left = (const real *)p->left + row * down;
    const real *right = (const real *)p->right + column;
    real *out = (real *)p->out + row * pitch + column;
    NAMED(vector) sums[TILE_ROWS][TILE_VECTORS], rights[TILE_VECTORS];
    UNROLLED(r, rows) {
        UNROLLED(v, vectors) {
            sums[r][v] = VECTOR(setzero)();
        }
    }
#pragma GCC unroll 4
    for (int64_t k = 0; k < p->inner; k++) {
        UNROLLED(v, vectors) {
            rights[v] = VECTOR(loadu)(right + k * pitch + v * lanes);
        }
        UNROLLED(r, rows) {
            NAMED(vector) factor = VECTOR(set1)(left[r * down + k * along]);
            UNROLLED(v, vectors) {
                sums[r][v] = VECTOR(fmadd)(factor, rights[v], sums[r][v]);
            }
        }
    }
    bool adds = p->adds_to_out;
    UNROLLED(r, rows) {
        UNROLLED(v, vectors) {
            real *place = out + r * pitch + v * lanes;
            if (adds)
                sums[r][v] += VECTOR(loadu)(place);
            VECTOR(storeu)(place, sums[r][v]);
        }
    }
}

/* Fewer than four rows leave the multipliers idle, so eight are split evenly. */
TARGET static ALWAYS_INLINE void NAMED(multiply_band)(const struct product *p, bool transposed,
                                                      int vectors, int64_t column) {
    int64_t row = 0, rows = p->extent.rows;
    for (; rows - row >= TILE_ROWS && rows - row != 8; row += TILE_ROWS) {
        look_ahead(p->ahead);
        NAMED(multiply_tile)(p, transposed, TILE_ROWS, vectors, row, column);
    }
    for (; rows - row >= 4; row += 4)
        NAMED(multiply_tile)(p, transposed, 4, vectors, row, column);
    if (rows - row == 3)
        NAMED(multiply_tile)(p, transposed, 3, vectors, row, column);
    else if (rows - row == 2)
        NAMED(multiply_tile)(p, transposed, 2, vectors, row, column);
    else if (rows - row == 1)
        NAMED(multiply_tile)(p, transposed, 1, vectors, row, column);
}

/* The columns make whole cache lines, so only vectors of a whole line leave any over. */
TARGET static ALWAYS_INLINE void NAMED(multiply_bands)(const struct product *p, bool transposed) {
    int64_t column = 0, columns = p->extent.columns, lanes = NAMED(LANES);
    for (; columns - column >= TILE_VECTORS * lanes; column += TILE_VECTORS * lanes)
        NAMED(multiply_band)(p, transposed, TILE_VECTORS, column);
    if (sizeof(NAMED(vector)) < CACHE_LINE)
        return;
    for (; columns - column >= 2 * lanes; column += 2 * lanes)
        NAMED(multiply_band)(p, transposed, 2, column);
    if (column < columns)
        NAMED(multiply_band)(p, transposed, 1, column);
}

TARGET static void NAMED(multiply)(const struct product *p) {
    if (p->left_transposed)
        NAMED(multiply_bands)(p, true);
    else
        NAMED(multiply_bands)(p, false);
}

#undef TARGET
#undef VECTOR
#undef TILE_VECTORS
#undef NAMED
