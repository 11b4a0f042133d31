/* cuBLAS, loaded when first needed. Linked in, its 600 MB would cost every run 0.2 s, and a
 * machine without it could not even start the program. */
#ifndef CUDAICA_BLAS_H
#define CUDAICA_BLAS_H

#include "cuda/runtime/trainer.h"

#include <cublas_v2.h>

/* Starts as all zeros. */
struct cublas {
    struct context *cx;
    bool narrow; /* every matrix is of floats */
    cudaStream_t stream;
    cublasHandle_t handle;
    __typeof__(cublasCreate_v2) *create;
    __typeof__(cublasDestroy_v2) *destroy;
    __typeof__(cublasSetStream_v2) *set_stream;
    __typeof__(cublasSetWorkspace_v2) *set_workspace;
    __typeof__(cublasGetProperty) *get_property;
    __typeof__(cublasGetStatusString) *status_string;
    __typeof__(cublasDgemm_v2) *dgemm;
    __typeof__(cublasSgemm_v2) *sgemm;
    __typeof__(cublasDgemmStridedBatched) *dgemm_batch;
    __typeof__(cublasSgemmStridedBatched) *sgemm_batch;
};

/* Gives the job its own handle and workspace, for one stream. */
enum status cublas_start(struct gpu_trainer *gpu, struct cublas *cublas, cudaStream_t stream,
                         bool narrow);
void cublas_stop(struct cublas *cublas);

/* Between these, every other job's cublas_stop waits. */
void cublas_begin_capture(void);
void cublas_end_capture(void);

/* product (rows x columns, dense) = left * right, or left * right' if `transposed`. */
enum status cublas_multiply(const struct cublas *cublas, void *product, struct device_matrix left,
                            struct device_matrix right, bool transposed, int rows, int inner,
                            int columns);

/* For each of `parts` pairs of dense `rows` x `size` matrices, stores left' * right, or adds it. */
enum status cublas_sum_outer(const struct cublas *cublas, void *sums, const void *left,
                             const void *right, int size, int rows, int parts, bool adds);

#endif
