#include "base/linalg.h"

#include "base/blas_seats.h"
#include "base/counts.h"
#include "base/parallel.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static _Thread_local int depth;
static _Thread_local struct blas_thread_settings hosts_settings;

enum status linalg_enter(struct context *cx) {
    if (blas_seat_count() == 0)
        return FAIL(cx, STATUS_SYSTEM,
                    "ulimit -v or -d leaves less than the %.0f MB that OpenBLAS needs for its "
                    "work; raise the limit, or on a cluster run on a compute node",
                    (double)BLAS_BUFFER_BYTES / 1e6);
    if (depth++ == 0) {
        hosts_settings = blas_prepare_thread();
        blas_seat_take();
    }
    return STATUS_OK;
}

void linalg_leave(void) {
    if (--depth == 0) {
        blas_seat_give_back();
        blas_restore_thread(hosts_settings);
    }
}

void linalg_identity(double *matrix, int64_t size) {
    memset(matrix, 0, (size_t)(size * size) * sizeof *matrix);
    for (int64_t i = 0; i < size; i++)
        matrix[i * size + i] = 1;
}

void linalg_mirror_upper(double *matrix, int64_t size) {
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < i; j++)
            matrix[i * size + j] = matrix[j * size + i];
}

void linalg_multiply(double *product, const double *left, const double *right, int64_t rows,
                     int64_t inner, int64_t columns) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns, (int)inner, 1,
                left, (int)inner, right, (int)columns, 0, product, (int)columns);
}

enum { STRIP_ROWS = 64, LEAST_SHARED_PRODUCTS = 1 << 25 };

struct shared_product {
    double *product;
    const double *left, *right;
    int64_t rows, inner, columns;
};

static void multiply_strip(void *shared, int64_t strip, int worker) {
    const struct shared_product *work = shared;
    int64_t first = strip * STRIP_ROWS;
    (void)worker;
    linalg_multiply(work->product + first * work->columns, work->left + first * work->inner,
                    work->right, smaller(STRIP_ROWS, work->rows - first), work->inner,
                    work->columns);
}

void linalg_share_product(const struct context *cx, double *product, const double *left,
                          const double *right, int64_t rows, int64_t inner, int64_t columns) {
    if (rows * inner * columns < LEAST_SHARED_PRODUCTS)
        linalg_multiply(product, left, right, rows, inner, columns);
    else
        parallel_for(parallel_share(cx), (rows - 1) / STRIP_ROWS + 1, multiply_strip,
                     &(struct shared_product){product, left, right, rows, inner, columns});
}

static enum status check_lapack(struct context *cx, const char *routine, lapack_int info) {
    if (info == LAPACK_WORK_MEMORY_ERROR)
        return FAIL_MEMORY(cx);
    if (info != 0)
        return FAIL(cx, STATUS_SYSTEM, "LAPACK's %s failed with status %d", routine, (int)info);
    return STATUS_OK;
}

enum status linalg_eigen(struct context *cx, double *matrix, double *values, int64_t size) {
    int n = (int)size;
    /* Column-major eigenvectors are rows to us. */
    TRY(check_lapack(cx, "dsyevd",
                     LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', n, matrix, n, values)));
    for (int64_t low = 0, high = size - 1; low < high; low++, high--) {
        cblas_dswap(n, matrix + low * size, 1, matrix + high * size, 1);
        cblas_dswap(1, values + low, 1, values + high, 1);
    }
    for (double *vector = matrix; vector < matrix + size * size; vector += size)
        if (vector[cblas_idamax(n, vector, 1)] < 0)
            cblas_dscal(n, -1, vector, 1);
    return STATUS_OK;
}

/* matrix[i][j] *= by_row[i] * by_column[j] */
static void scale(double *matrix, int64_t size, const double *by_row, const double *by_column) {
    for (int64_t i = 0; i < size; i++)
        for (int64_t j = 0; j < size; j++)
            matrix[i * size + j] *= by_row[i] * by_column[j];
}

/* Equilibrates first, so that sensors of unlike scale do not pass for a singularity. LAPACK's rows
 * are our columns. */
enum status linalg_invert(struct context *cx, double *matrix, int64_t size, bool *singular) {
    int n = (int)size;
    double *by_row = context_doubles(cx, size), *by_column = context_doubles(cx, size);
    lapack_int *pivots = context_alloc(cx, size, sizeof *pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    double unused[3], conditioning;
    *singular = true;
    lapack_int info = LAPACKE_dgeequb(LAPACK_COL_MAJOR, n, n, matrix, n, by_column, by_row,
                                      &unused[0], &unused[1], &unused[2]);
    if (info != 0)
        return info > 0 ? STATUS_OK : check_lapack(cx, "dgeequb", info);
    scale(matrix, size, by_row, by_column);
    double norm = LAPACKE_dlange(LAPACK_COL_MAJOR, '1', n, n, matrix, n);
    info = LAPACKE_dgetrf(LAPACK_COL_MAJOR, n, n, matrix, n, pivots);
    if (info != 0)
        return info > 0 ? STATUS_OK : check_lapack(cx, "dgetrf", info);
    TRY(check_lapack(cx, "dgecon",
                     LAPACKE_dgecon(LAPACK_COL_MAJOR, '1', n, matrix, n, norm, &conditioning)));
    *singular = !(conditioning > DBL_EPSILON / 2);
    TRY(check_lapack(cx, "dgetri", LAPACKE_dgetri(LAPACK_COL_MAJOR, n, matrix, n, pivots)));
    /* NOLINTNEXTLINE(readability-suspicious-call-argument): an inverse swaps rows and columns */
    scale(matrix, size, by_column, by_row);
    return STATUS_OK;
}

/* To LAPACK the matrix is its transpose, whose pseudo-inverse by columns is ours by rows. */
enum status linalg_pseudo_invert(struct context *cx, const double *matrix, int64_t rows,
                                 int64_t columns, double **inverse) {
    int n = (int)rows, c = (int)columns, rank;
    double *copy = arena_copy(&cx->arena, matrix, rows * columns, sizeof *copy);
    double *solution = *inverse = context_doubles(cx, columns * columns);
    double *singular_values = context_doubles(cx, rows);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_identity(solution, c);
    TRY(check_lapack(cx, "dgelsd",
                     LAPACKE_dgelsd(LAPACK_COL_MAJOR, c, n, c, copy, c, solution, c,
                                    singular_values, c * DBL_EPSILON, &rank)));
    for (int64_t i = 1; i < columns; i++)
        memmove(solution + i * rows, solution + i * columns, (size_t)rows * sizeof *solution);
    return STATUS_OK;
}

enum status linalg_log_determinant(struct context *cx, double *matrix, int64_t size, int *pivots,
                                   double *logarithm) {
    int n = (int)size;
    lapack_int info = LAPACKE_dgetrf_work(LAPACK_COL_MAJOR, n, n, matrix, n, pivots);
    *logarithm = 0;
    for (int64_t i = 0; i < size; i++)
        *logarithm += log(fabs(matrix[i * size + i]));
    return info > 0 ? STATUS_OK : check_lapack(cx, "dgetrf", info);
}

enum status linalg_rough_log_determinant(struct context *cx, const double *matrix, int64_t size,
                                         float *room, int *pivots, double *logarithm) {
    int n = (int)size;
#pragma omp simd
    for (int64_t k = 0; k < size * size; k++)
        room[k] = (float)matrix[k];
    lapack_int info = LAPACKE_sgetrf_work(LAPACK_COL_MAJOR, n, n, room, n, pivots);
    *logarithm = 0;
    for (int64_t i = 0; i < size; i++)
        *logarithm += log(fabs((double)room[i * size + i]));
    return info > 0 ? STATUS_OK : check_lapack(cx, "sgetrf", info);
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void linalg_sort_ascending(double *values, int64_t count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
}
