#include "core/describe/spline.h"

#include "base/linalg.h"

#include <cblas.h>

enum { LEGENDRE_TERMS = 50, STIFFNESS = 4 };
#define SMOOTHING 1e-5 /* added to the diagonal, so that electrodes may coincide */

struct series {
    double factor[LEGENDRE_TERMS + 1]; /* of P(n) */
    double ratio[LEGENDRE_TERMS + 1];  /* n / (n + 1), for Bonnet's recursion */
};

static struct series make_series(void) {
    struct series series = {0};
    for (int n = 1; n <= LEGENDRE_TERMS; n++) {
        series.factor[n] = (2 * n + 1) / (4 * M_PI * pow(n * (n + 1), STIFFNESS));
        series.ratio[n] = n / (n + 1.0);
    }
    return series;
}

/* The spline's kernel between `at` and each position, and then a 1 for the constant term. */
static void fill_row(const struct series *series, struct position at,
                     const struct position *positions, int64_t count, double *row) {
    for (int64_t i = 0; i < count; i++) {
        double cosine =
            at.right * positions[i].right + at.front * positions[i].front + at.up * positions[i].up;
        double before = 1, legendre = cosine, sum = 0;
        for (int n = 1; n <= LEGENDRE_TERMS; n++) {
            double next = cosine * legendre + series->ratio[n] * (cosine * legendre - before);
            sum += series->factor[n] * legendre;
            before = legendre;
            legendre = next;
        }
        row[i] = sum;
    }
    row[count] = 1;
}

/* The inverse of the equations of a spline through the positions, count + 1 to a side. */
static enum status invert_equations(struct context *cx, const struct series *series,
                                    const struct position *positions, int64_t count,
                                    double **inverse) {
    int64_t side = count + 1;
    double *matrix = *inverse = context_doubles(cx, side * side);
    if (!matrix)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++) {
        fill_row(series, positions[i], positions, count, matrix + i * side);
        matrix[i * side + i] += SMOOTHING;
        matrix[count * side + i] = 1;
    }
    bool singular;
    TRY(linalg_invert(cx, matrix, side, &singular));
    return singular ? FAIL(cx, STATUS_DATA, "no spline fits the electrodes' positions") : STATUS_OK;
}

enum status spline_interpolation(struct context *cx, const struct position *from,
                                 int64_t from_count, const struct position *to, int64_t to_count,
                                 double *weights) {
    const struct series series = make_series();
    int side = (int)from_count + 1;
    double *inverse, *row = context_doubles(cx, side);
    if (!row)
        return FAIL_MEMORY(cx);
    TRY(invert_equations(cx, &series, from, from_count, &inverse));
    for (int64_t i = 0; i < to_count; i++) {
        fill_row(&series, to[i], from, from_count, row);
        cblas_dgemv(CblasRowMajor, CblasTrans, side, (int)from_count, 1, inverse, side, row, 1, 0,
                    weights + i * from_count, 1);
    }
    return STATUS_OK;
}

/* A spline misses the point that it was not given by (inverse x values)[i] / inverse[i][i]. */
enum status spline_from_others(struct context *cx, const struct position *positions, int64_t count,
                               double *weights) {
    const struct series series = make_series();
    double *inverse;
    TRY(invert_equations(cx, &series, positions, count, &inverse));
    for (int64_t i = 0; i < count; i++) {
        const double *row = inverse + i * (count + 1);
        for (int64_t j = 0; j < count; j++)
            weights[i * count + j] = i == j ? 0 : -row[j] / row[i];
    }
    return STATUS_OK;
}
