/* solvers/algebra.h on the host, by strips of rows. */
#include "solvers/algebra.h"
#include "solvers/hessian_block.h"
#include "solvers/strips.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

/* What the strips of an operation share. */
struct work {
    double *result;
    const double *left, *right;
    bool transposed;
    int bits;
    struct weighted_sum weighted;
    struct signed_sum with_signs;
};

static struct strips strips_of(const struct algebra *self) {
    return (struct strips){self->n, self->team};
}

static void run(const struct algebra *self, strip_work *on_strip, struct work work) {
    (void)strips_sum(strips_of(self), on_strip, &work);
}

static double *place(struct algebra *self, double *home, int64_t count) {
    (void)self, (void)count;
    return home;
}

static void copy(struct algebra *self, double *to, const double *from) {
    if (to != from)
        memcpy(to, from, (size_t)(self->n * self->n) * sizeof *to);
}

static void diagonal(struct algebra *self, double *on_host, const double *matrix) {
    for (int64_t i = 0; i < self->n; i++)
        on_host[i] = matrix[i * self->n + i];
}

static double add_strip(const void *shared, struct strip strip) {
    const struct weighted_sum sum = ((const struct work *)shared)->weighted;
    double *result = ((const struct work *)shared)->result;
    const double *second = sum.B ? sum.B : sum.A, b = sum.B ? sum.b : 0;
#pragma omp simd
    for (int64_t k = strip.first; k < strip.first + strip.count; k++)
        result[k] = sum.a * sum.A[k] + b * second[k];
    for (int64_t i = strip.first_row; i < strip.end_row; i++)
        result[i * strip.n + i] += sum.identity;
    return 0;
}

static void add(struct algebra *self, double *result, struct weighted_sum sum) {
    run(self, add_strip, (struct work){result, .weighted = sum});
}

static double add_signed_strip(const void *shared, struct strip strip) {
    const struct signed_sum sum = ((const struct work *)shared)->with_signs;
    int64_t n = strip.n;
    for (int64_t i = strip.first_row; i < strip.end_row; i++) {
        const double *base = sum.products ? sum.products + i * n : sum.variances;
        double *row = ((const struct work *)shared)->result + i * n, sign = sum.signs[i];
#pragma omp simd
        for (int64_t j = 0; j < n; j++)
            row[j] = base[j] + sign * sum.moments[i * n + j];
        row[i] += sum.identity;
    }
    return 0;
}

static void add_signed(struct algebra *self, double *result, struct signed_sum sum) {
    run(self, add_signed_strip, (struct work){result, .with_signs = sum});
}

static double round_strip(const void *shared, struct strip strip) {
    const struct work work = *(const struct work *)shared;
#pragma omp simd
    for (int64_t k = strip.first; k < strip.first + strip.count; k++)
        work.result[k] = rounded_to_bits(work.result[k], work.bits);
    return 0;
}

static void round_matrix(struct algebra *self, double *matrix, int bits) {
    run(self, round_strip, (struct work){matrix, .bits = bits});
}

static double combine_strip(const void *shared, struct strip strip) {
    const struct combination *work = shared;
    double *target = work->target + strip.first;
    if (work->term)
        cblas_daxpy(strip.count, work->share, work->term + strip.first, 1, target, 1);
    return work->probe ? cblas_ddot(strip.count, work->probe + strip.first, 1, target, 1) : 0;
}

static double combine(struct algebra *self, struct combination work) {
    return strips_sum(strips_of(self), combine_strip, &work);
}

static double multiply_strip(const void *shared, struct strip strip) {
    const struct work *work = shared;
    int n = (int)strip.n, rows = (int)(strip.end_row - strip.first_row);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, work->transposed ? CblasTrans : CblasNoTrans, rows, n,
                n, 1, work->left + strip.first, n, work->right, n, 0, work->result + strip.first,
                n);
    return 0;
}

static void multiply(struct algebra *self, double *result, const double *left, const double *right,
                     bool transposed) {
    run(self, multiply_strip, (struct work){result, left, right, .transposed = transposed});
}

static double precondition_strip(const void *shared, struct strip strip) {
    const struct work work = *(const struct work *)shared;
    for (int64_t i = strip.first_row; i < strip.end_row; i++)
        for (int64_t j = 0; j < strip.n; j++)
            work.result[i * strip.n + j] = hessian_solve(work.left, work.right, strip.n, i, j);
    return 0;
}

static void precondition(struct algebra *self, double *result, const double *curvatures,
                         const double *matrix) {
    run(self, precondition_strip, (struct work){result, curvatures, .right = matrix});
}

static double longest_row(const void *matrix, struct strip strip) {
    double square = 0;
    for (int64_t i = strip.first_row; i < strip.end_row; i++) {
        const double *row = (const double *)matrix + i * strip.n;
        square = fmax(square, cblas_ddot((int)strip.n, row, 1, row, 1));
    }
    return sqrt(square);
}

static double largest_in_strip(const void *matrix, struct strip strip) {
    const double *values = (const double *)matrix + strip.first;
    double largest = 0, sum = 0;
#pragma omp simd reduction(max : largest) reduction(+ : sum)
    for (int k = 0; k < strip.count; k++) {
        largest = fabs(values[k]) > largest ? fabs(values[k]) : largest;
        sum += fabs(values[k]);
    }
    return isnan(sum) ? sum : largest;
}

double algebra_largest_on_host(const double *matrix, int64_t n) {
    return strips_largest((struct strips){n, NULL}, largest_in_strip, matrix);
}

static struct matrix_sizes measure(struct algebra *self, const double *matrix) {
    return (struct matrix_sizes){strips_largest(strips_of(self), largest_in_strip, matrix),
                                 strips_largest(strips_of(self), longest_row, matrix)};
}

static const struct algebra_ops ops = {
    .place = place,
    .copy = copy,
    .diagonal = diagonal,
    .add = add,
    .add_signed = add_signed,
    .round = round_matrix,
    .combine = combine,
    .multiply = multiply,
    .precondition = precondition,
    .measure = measure,
};

struct algebra *algebra_on_host(struct context *cx, int64_t n) {
    struct algebra *algebra = context_alloc(cx, 1, sizeof *algebra);
    if (algebra)
        *algebra = (struct algebra){&ops, .n = n};
    return algebra;
}
