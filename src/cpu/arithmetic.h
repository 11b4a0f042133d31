/* The work on each sample, once in double and once in float32. A `void *` points to that type.
 * Matrices are row-major; the arguments of one call share a pitch, unless it names another. */
#ifndef CUDAICA_CPU_ARITHMETIC_H
#define CUDAICA_CPU_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { CACHE_LINE = 64 };

/* Of a tile of a product. Its sums, and a row of the right factor, then fit the registers. */
enum { TILE_ROWS = 6 };

/* `columns` and `pitch` both make whole cache lines; columns past the data's width hold zeros. */
struct extent {
    int64_t rows, columns, pitch;
};

/* Rows of a matrix that other cores hold, and that this one will soon need. */
struct rows_ahead {
    const char *next;
    int64_t count;
    size_t row_bytes, pitch_bytes;
};

static inline void ask_to_write(const char *line) {
#ifdef __x86_64__ /* where the builtin only reads, unless it is built for a later processor */
    __asm__ volatile("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
}

static inline void ask_for_row(struct rows_ahead *rows, bool to_write) {
    if (rows->count == 0)
        return;
    for (size_t byte = 0; byte < rows->row_bytes; byte += CACHE_LINE)
        if (to_write)
            ask_to_write(rows->next + byte);
        else
            __builtin_prefetch(rows->next + byte, 0, 2);
    if (--rows->count > 0)
        rows->next += rows->pitch_bytes;
}

/* Scattered samples that will soon be gathered, and rows. Asked for one at a time, amid
 * arithmetic, they arrive at no cost; asked for all at once, they stall the processor. */
struct lookahead {
    const char *const *samples;
    int64_t count;
    size_t sample_bytes;
    struct rows_ahead to_overwrite;
};

static inline void look_ahead(struct lookahead *ahead) {
    if (ahead)
        ask_for_row(&ahead->to_overwrite, true);
    if (!ahead || ahead->count == 0)
        return;
    /* A miss in the TLB stalls even a prefetch, but those of several samples overlap. */
    enum { PAGES_AT_ONCE = 8 };
    if (ahead->count % PAGES_AT_ONCE == 0)
        for (int k = 1; k <= PAGES_AT_ONCE; k++)
            __builtin_prefetch(ahead->samples[ahead->count - k], 0, 2);
    const char *sample = ahead->samples[--ahead->count];
    for (size_t byte = 0; byte < ahead->sample_bytes; byte += CACHE_LINE)
        __builtin_prefetch(sample + byte, 0, 2);
    __builtin_prefetch(sample + ahead->sample_bytes - 1, 0, 2);
}

/* out = left * right, over `inner` terms. */
struct product {
    struct extent extent; /* of `out` */
    int64_t inner;
    void *out;
    const void *left, *right;
    bool left_transposed, adds_to_out;
    struct lookahead *ahead; /* may be null */
    int64_t left_pitch;      /* or 0 */
};

static inline int64_t left_pitch_of(const struct product *product) {
    return product->left_pitch ? product->left_pitch : product->extent.pitch;
}

/* out = the sum of the matrices `terms`, in their order, from the column `first` on. */
struct summing {
    struct extent extent; /* of `out` */
    void *out;
    void *const *terms;
    int count;
    int64_t first, terms_pitch;
    bool in_pairs; /* each two terms are added first */
};

/* U += bias, Z = signs * tanh(U) + U or, for the logistic rule, Z = tanh(U / 2). */
struct scoring {
    struct extent extent;
    bool extended;
    const void *bias, *signs;
    void *projected, *scores;
    void *tanh_sums; /* a row, added to */
    struct lookahead *ahead;
};

/* D = rate * (block * W - step) + momentum * D, and W += D. */
struct descent {
    struct extent extent;
    double rate, block, momentum;
    double *weights, *velocity;
    void *step; /* is replaced by the new weights */
};

/* Of values v, in at most DENSITY_ROWS rows. The arrays of doubles have an entry per column. */
struct density_terms {
    struct extent extent;
    const void *values;
    void *tanhs, *slopes, *squares;
    double *size_sums, *slope_sums, *tanh_products; /* of |v|, sech^2 v and 1 + |tanh v| */
    void *short_sums;                               /* room for three rows */
    struct lookahead *ahead;
};

enum { DENSITY_ROWS = 192 }; /* a product of as many factors up to 2 must not overflow */

struct arithmetic {
    size_t bytes; /* of an element */
    void (*from_doubles)(void *to, const double *from, int64_t count);
    void (*to_doubles)(double *to, const void *from, int64_t count);

    /* `multiply` takes the faster way for the shape and the processor; OpenBLAS is one of them. */
    void (*multiply)(const struct product *product);
    void (*multiply_on_openblas)(const struct product *product);
    void (*sum)(const struct summing *summing);
    void (*add_to_doubles)(struct extent extent, double *sums, const void *terms);

    void (*score)(const struct scoring *scoring);
    /* Returns whether every weight is still sound. */
    bool (*descend)(const struct descent *descent);
    /* Adds up each column's second and fourth powers. */
    void (*add_powers)(struct extent extent, const void *values, double *squares, double *fourths,
                       struct lookahead *ahead);
    void (*find_density_terms)(const struct density_terms *terms);
};

extern const struct arithmetic arithmetic_in_double, arithmetic_in_float;

#endif
