#include "linalg.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <string.h>

void linalg_use_one_thread(void) {
    openblas_set_num_threads(1);
}

void linalg_identity(double *matrix, int64_t size) {
    memset(matrix, 0, (size_t)(size * size) * sizeof *matrix);
    for (int64_t i = 0; i < size; i++)
        matrix[i * size + i] = 1;
}

void linalg_multiply(double *product, const double *left, const double *right, int64_t rows,
                     int64_t inner, int64_t columns) {
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)columns, (int)inner, 1,
                left, (int)inner, right, (int)columns, 0, product, (int)columns);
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

/* dgesvx equilibrates first, so that sensors of unlike scale do not pass for a singularity. */
enum status linalg_invert(struct context *cx, double *matrix, int64_t size, bool *singular) {
    int n = (int)size;
    double *factors = context_doubles(cx, size * size), *unit = context_doubles(cx, size * size);
    double *inverse = context_doubles(cx, size * size), *work = context_doubles(cx, 4 * size);
    lapack_int *pivots = context_alloc(cx, size, sizeof *pivots);
    if (cx->exhausted)
        return FAIL_MEMORY(cx);
    linalg_identity(unit, size);
    char equilibration = 'N';
    double conditioning = 0, pivot_growth;
    lapack_int info =
        LAPACKE_dgesvx(LAPACK_COL_MAJOR, 'E', 'N', n, n, matrix, n, factors, n, pivots,
                       &equilibration, work, work + size, unit, n, inverse, n, &conditioning,
                       work + 2 * size, work + 3 * size, &pivot_growth);
    *singular = info > 0;
    memcpy(matrix, inverse, (size_t)(size * size) * sizeof *matrix);
    return *singular ? STATUS_OK : check_lapack(cx, "dgesvx", info);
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
