/* The functions of arithmetic.h. The file that includes this one names the type `real` and the
 * table ARITHMETIC. */
#include "base/vectors.h"
#include "cpu/arithmetic.h"
#include "solvers/infomax/rule.h"

#include <math.h>

#define BY_TYPE(for_double, for_float) _Generic((real)0, double : (for_double), float : (for_float))

#include "cpu/product_template.h"

/* Takes exp(2 v). exp gets a loop to itself, as its constants fill the registers. */
static inline real tanh_from_exp(real power) {
    return 1 - 2 / (power + 1);
}

static WIDEST_VECTORS(void, from_doubles, (void *to, const double *from, int64_t count),
                      (to, from, count)) {
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        ((real *)to)[k] = (real)from[k];
}

static WIDEST_VECTORS(void, to_doubles, (double *to, const void *from, int64_t count),
                      (to, from, count)) {
#pragma omp simd
    for (int64_t k = 0; k < count; k++)
        to[k] = ((const real *)from)[k];
}

#define FOR_EACH_ROW(extent, start)                                                                \
    for (int64_t start = 0; (start) < (extent).rows * (extent).pitch; (start) += (extent).pitch)

/* A line of every term at a time: they lie in other cores' caches, and the misses then overlap. */
static WIDEST_VECTORS(void, sum, (const struct summing *summing), (summing)) {
    enum { LINE = CACHE_LINE / sizeof(real) };
    static const real zeros[LINE];
    struct summing s = *summing;
    for (int64_t row = 0; row < s.extent.rows; row++)
        for (int64_t column = 0; column < s.extent.columns; column += LINE) {
            real *out = (real *)s.out + row * s.extent.pitch + column;
            int64_t place = row * s.terms_pitch + s.first + column;
            for (int term = 0; term < s.count; term += s.in_pairs ? 2 : 1) {
                const real *so_far = term > 0 ? out : zeros;
                const real *line = (const real *)s.terms[term] + place;
                const real *partner = s.in_pairs ? (const real *)s.terms[term + 1] + place : zeros;
#pragma omp simd
                for (int i = 0; i < LINE; i++)
                    out[i] = so_far[i] + (line[i] + partner[i]);
            }
        }
}

static WIDEST_VECTORS(void, add_to_doubles, (struct extent extent, double *sums, const void *terms),
                      (extent, sums, terms)) {
    FOR_EACH_ROW(extent, row) {
#pragma omp simd
        for (int64_t i = 0; i < extent.columns; i++)
            sums[row + i] += ((const real *)terms)[row + i];
    }
}

static WIDEST_VECTORS(void, score, (const struct scoring *scoring), (scoring)) {
    struct extent extent = scoring->extent;
    const real *bias = scoring->bias, *signs = scoring->signs;
    real *tanh_sums = scoring->tanh_sums;
    real gain = scoring->extended ? 2 : 1, linear = scoring->extended ? 1 : 0;
    FOR_EACH_ROW(extent, row) {
        real *u = (real *)scoring->projected + row, *z = (real *)scoring->scores + row;
        look_ahead(scoring->ahead);
#pragma omp simd
        for (int64_t i = 0; i < extent.columns; i++) {
            u[i] += bias[i];
            z[i] = vector_exp(gain * u[i]);
        }
#pragma omp simd
        for (int64_t i = 0; i < extent.columns; i++) {
            real y = tanh_from_exp(z[i]);
            tanh_sums[i] += y;
            z[i] = signs[i] * y + linear * u[i];
        }
    }
}

static WIDEST_VECTORS(bool, descend, (const struct descent *descent), (descent)) {
    struct descent d = *descent;
    real *step = d.step;
    int64_t unsound = 0;
    FOR_EACH_ROW(d.extent, row) {
#pragma omp simd reduction(| : unsound)
        for (int64_t k = row; k < row + d.extent.columns; k++) {
            double change =
                d.rate * (d.block * d.weights[k] - step[k]) + d.momentum * d.velocity[k];
            double weight = d.weights[k] + change;
            d.velocity[k] = change;
            d.weights[k] = weight;
            step[k] = (real)weight;
            unsound |= !(fabs(weight) <= MAX_WEIGHT); /* weight_is_sound, without its branch */
        }
    }
    return !unsound;
}

static WIDEST_VECTORS(void, add_powers,
                      (struct extent extent, const void *values, double *squares, double *fourths,
                       struct lookahead *ahead),
                      (extent, values, squares, fourths, ahead)) {
    FOR_EACH_ROW(extent, row) {
        look_ahead(ahead);
#pragma omp simd
        for (int64_t i = 0; i < extent.columns; i++) {
            double value = ((const real *)values)[row + i], square = value * value;
            squares[i] += square;
            fourths[i] += square * square;
        }
    }
}

/* The sums of a few rows are formed in `real`, since widening each value would cost as much again.
 */
static WIDEST_VECTORS(void, find_density_terms, (const struct density_terms *terms), (terms)) {
    enum { SHORT_ROWS = 32 };
    struct density_terms t = *terms;
    int64_t columns = t.extent.columns, pitch = t.extent.pitch;
    real *sizes = t.short_sums, *slope_sums = sizes + pitch, *products = slope_sums + pitch;
    for (int64_t i = 0; i < columns; i++) {
        t.size_sums[i] = t.slope_sums[i] = sizes[i] = slope_sums[i] = 0;
        t.tanh_products[i] = products[i] = 1;
    }
    for (int64_t row = 0; row < t.extent.rows; row++) {
        const real *v = (const real *)t.values + row * pitch;
        real *y = (real *)t.tanhs + row * pitch;
        real *slopes = (real *)t.slopes + row * pitch, *squares = (real *)t.squares + row * pitch;
        look_ahead(t.ahead);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++)
            y[i] = vector_exp(2 * v[i]);
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            real value = v[i], tangent = tanh_from_exp(y[i]), slope = 1 - tangent * tangent;
            y[i] = tangent;
            slopes[i] = slope;
            squares[i] = value * value;
            sizes[i] += BY_TYPE(fabs, fabsf)(value);
            slope_sums[i] += slope;
            products[i] *= 1 + BY_TYPE(fabs, fabsf)(tangent);
        }
        if ((row + 1) % SHORT_ROWS != 0 && row + 1 < t.extent.rows)
            continue;
#pragma omp simd
        for (int64_t i = 0; i < columns; i++) {
            t.size_sums[i] += sizes[i];
            t.slope_sums[i] += slope_sums[i];
            t.tanh_products[i] *= products[i];
            sizes[i] = slope_sums[i] = 0;
            products[i] = 1;
        }
    }
}

const struct arithmetic ARITHMETIC = {
    .bytes = sizeof(real),
    .from_doubles = from_doubles,
    .to_doubles = to_doubles,
    .multiply = multiply,
    .multiply_on_openblas = multiply_on_openblas,
    .sum = sum,
    .add_to_doubles = add_to_doubles,
    .score = score,
    .descend = descend,
    .add_powers = add_powers,
    .find_density_terms = find_density_terms,
};
