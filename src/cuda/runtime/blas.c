#include "cuda/runtime/blas.h"

#include "base/os/process.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

#define CUBLAS_TRY(cublas, function, ...)                                                          \
    TRY(cublas_status(cublas, (cublas)->function(__VA_ARGS__), #function))

static enum status cublas_status(const struct cublas *cublas, cublasStatus_t status,
                                 const char *call) {
    if (status == CUBLAS_STATUS_SUCCESS)
        return STATUS_OK;
    return FAIL(cublas->cx, STATUS_GPU, "cuBLAS failed in %s: %s; 'cudaica doctor' tests it", call,
                cublas->status_string(status));
}

static enum status load(struct context *cx, struct cublas *cublas) {
    const struct {
        const char *name;
        void *pointer;
    } functions[] = {
        {"cublasCreate_v2", &cublas->create},
        {"cublasDestroy_v2", &cublas->destroy},
        {"cublasSetStream_v2", &cublas->set_stream},
        {"cublasSetWorkspace_v2", &cublas->set_workspace},
        {"cublasGetProperty", &cublas->get_property},
        {"cublasGetStatusString", &cublas->status_string},
        {"cublasDgemm_v2", &cublas->dgemm},
        {"cublasSgemm_v2", &cublas->sgemm},
        {"cublasDgemmStridedBatched", &cublas->dgemm_batch},
        {"cublasSgemmStridedBatched", &cublas->sgemm_batch},
    };
    char name[32];
    snprintf(name, sizeof name, OS_CUBLAS_OF_VERSION, CUBLAS_VER_MAJOR);
    cublas->cx = cx;
    void *library = os_load_library(name);
    for (size_t i = 0; i < sizeof functions / sizeof *functions; i++) {
        void *function = library ? os_find_function(library, functions[i].name) : NULL;
        if (!function)
            return FAIL(cx, STATUS_GPU,
                        "cannot load cuBLAS (%s); load the CUDA %d module, or add its library "
                        "folder to " OS_LIBRARY_PATH "%s",
                        os_library_error(), CUBLAS_VER_MAJOR,
                        CUBLAS_VER_MAJOR == 12 ? "; in Python, install the extra cudaica[cublas]"
                                               : "");
        memcpy(functions[i].pointer, &function, sizeof function);
    }
    return STATUS_OK;
}

enum status gpu_cublas_version(struct context *cx, int *version) {
    struct cublas cublas = {0};
    int major, minor, patch;
    TRY(load(cx, &cublas));
    CUBLAS_TRY(&cublas, get_property, MAJOR_VERSION, &major);
    CUBLAS_TRY(&cublas, get_property, MINOR_VERSION, &minor);
    CUBLAS_TRY(&cublas, get_property, PATCH_LEVEL, &patch);
    *version = 10000 * major + 100 * minor + patch;
    return STATUS_OK;
}

enum status cublas_start(struct gpu_trainer *gpu, struct cublas *cublas, cudaStream_t stream,
                         bool narrow) {
    void *workspace;
    cublas->narrow = narrow;
    cublas->stream = stream;
    TRY(load(gpu->base.cx, cublas));
    TRY(device_alloc(&gpu->lane, &workspace, CUBLAS_WORKSPACE_BYTES));
    CUBLAS_TRY(cublas, create, &cublas->handle);
    CUBLAS_TRY(cublas, set_stream, cublas->handle, stream); /* resets the workspace */
    CUBLAS_TRY(cublas, set_workspace, cublas->handle, workspace, CUBLAS_WORKSPACE_BYTES);
    return STATUS_OK;
}

/* Destroying a handle synchronises the whole device, which ruins any graph that another job of the
 * process is capturing. */
static pthread_mutex_t capturing = PTHREAD_MUTEX_INITIALIZER;

void cublas_begin_capture(void) {
    pthread_mutex_lock(&capturing);
}

void cublas_end_capture(void) {
    pthread_mutex_unlock(&capturing);
}

void cublas_stop(struct cublas *cublas) {
    if (!cublas->handle)
        return;
    pthread_mutex_lock(&capturing);
    (void)cublas->destroy(cublas->handle);
    pthread_mutex_unlock(&capturing);
}

/* cuBLAS is column-major, so both of these ask it for the transposed product. */
enum status cublas_multiply(const struct cublas *cublas, void *product, struct device_matrix left,
                            struct device_matrix right, bool transposed, int rows, int inner,
                            int columns) {
    cublasOperation_t turn = transposed ? CUBLAS_OP_T : CUBLAS_OP_N;
    if (cublas->narrow)
        CUBLAS_TRY(cublas, sgemm, cublas->handle, turn, CUBLAS_OP_N, columns, rows, inner,
                   &(float){1}, right.values, right.pitch, left.values, left.pitch, &(float){0},
                   product, columns);
    else
        CUBLAS_TRY(cublas, dgemm, cublas->handle, turn, CUBLAS_OP_N, columns, rows, inner,
                   &(double){1}, right.values, right.pitch, left.values, left.pitch, &(double){0},
                   product, columns);
    return STATUS_OK;
}

enum status cublas_sum_outer(const struct cublas *cublas, void *sums, const void *left,
                             const void *right, int size, int rows, int parts, bool adds) {
    int64_t factor = (int64_t)rows * size, product = (int64_t)size * size;
    if (cublas->narrow)
        CUBLAS_TRY(cublas, sgemm_batch, cublas->handle, CUBLAS_OP_N, CUBLAS_OP_T, size, size, rows,
                   &(float){1}, right, size, factor, left, size, factor, &(float){adds}, sums, size,
                   product, parts);
    else
        CUBLAS_TRY(cublas, dgemm_batch, cublas->handle, CUBLAS_OP_N, CUBLAS_OP_T, size, size, rows,
                   &(double){1}, right, size, factor, left, size, factor, &(double){adds}, sums,
                   size, product, parts);
    return STATUS_OK;
}
