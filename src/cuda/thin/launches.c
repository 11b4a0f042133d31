/* Kernels. Before main, nvcc's stubs register each file's code and the name behind each stub. Both
 * are loaded when they are first used. */
#include "cuda/thin/thin.h"

#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

struct module {
    const void *fatbin;
    CUlibrary library;
};

struct kernel {
    struct kernel *next;
    const void *stub;
    const char *name;
    struct module *module;
    _Atomic(CUkernel) handle;
};

/* What the stubs call. */
struct module *register_module(const void *const *wrapper) __asm__("__cudaRegisterFatBinary");
void register_kernel(struct module *module, const void *stub, const char *unused,
                     const char *name) __asm__("__cudaRegisterFunction");
void register_variable(void) __asm__("__cudaRegisterVar");
void end_registration(void) __asm__("__cudaRegisterFatBinaryEnd");
void unregister_module(void) __asm__("__cudaUnregisterFatBinary");
unsigned push_shape(dim3 grid, dim3 block, size_t shared,
                    cudaStream_t stream) __asm__("__cudaPushCallConfiguration");
cudaError_t pop_shape(dim3 *grid, dim3 *block, size_t *shared,
                      cudaStream_t *stream) __asm__("__cudaPopCallConfiguration");

cudaError_t get_handle(const void **handle, const void *stub) __asm__("__cudaGetKernel");
cudaError_t launch_handle(const void *handle, dim3 grid, dim3 block, void **arguments,
                          size_t shared, cudaStream_t stream) __asm__("__cudaLaunchKernel");

static struct kernel **bucket_of(const void *stub) {
    static struct kernel *buckets[256];
    return &buckets[(uintptr_t)stub / 16 % 256];
}

/* The wrapper's second word points at the code. */
struct module *register_module(const void *const *wrapper) {
    struct module *module = malloc(sizeof *module);
    if (module)
        *module = (struct module){.fatbin = wrapper[1]};
    return module;
}

void register_kernel(struct module *module, const void *stub, const char *unused,
                     const char *name) {
    struct kernel *kernel = module ? malloc(sizeof *kernel) : NULL;
    (void)unused;
    if (kernel) {
        *kernel = (struct kernel){*bucket_of(stub), stub, name, module, NULL};
        *bucket_of(stub) = kernel;
    }
}

/* The host names no variable on the device, and code stays loaded. */
void register_variable(void) {}
void end_registration(void) {}
void unregister_module(void) {}

static CUresult load_kernel(struct kernel *kernel) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    struct module *module = kernel->module;
    CUkernel handle = NULL;
    CUresult error = CUDA_SUCCESS;
    pthread_mutex_lock(&lock);
    if (!module->library)
        error = thin_driver.cuLibraryLoadData(&module->library, module->fatbin, NULL, NULL, 0, NULL,
                                              NULL, 0);
    if (error == CUDA_SUCCESS)
        error = thin_driver.cuLibraryGetKernel(&handle, module->library, kernel->name);
    if (error == CUDA_SUCCESS)
        kernel->handle = handle;
    pthread_mutex_unlock(&lock);
    return error;
}

static cudaError_t find_function(const void *stub, CUfunction *function) {
    struct kernel *kernel = *bucket_of(stub);
    while (kernel && kernel->stub != stub)
        kernel = kernel->next;
    if (!kernel)
        return thin_note(cudaErrorInvalidDeviceFunction);
    THIN_TRY(thin_bind_context());
    if (!kernel->handle)
        THIN_TRY(load_kernel(kernel));
    return thin_note(thin_driver.cuKernelGetFunction(function, kernel->handle));
}

/* What stands between <<< and >>>, on its way to the stub. */
static _Thread_local cudaLaunchConfig_t pushed;

unsigned push_shape(dim3 grid, dim3 block, size_t shared, cudaStream_t stream) {
    pushed = (cudaLaunchConfig_t){grid, block, shared, stream, NULL, 0};
    return 0;
}

cudaError_t pop_shape(dim3 *grid, dim3 *block, size_t *shared, cudaStream_t *stream) {
    *grid = pushed.gridDim;
    *block = pushed.blockDim;
    *shared = pushed.dynamicSmemBytes;
    *stream = pushed.stream;
    return cudaSuccess;
}

cudaError_t cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments,
                             size_t shared, cudaStream_t stream) {
    CUfunction function = NULL;
    THIN_TRY(find_function(stub, &function));
    return thin_note(thin_driver.cuLaunchKernel(function, grid.x, grid.y, grid.z, block.x, block.y,
                                                block.z, (unsigned)shared, stream, arguments,
                                                NULL));
}

/* A kernel's stub serves as its handle. */
cudaError_t get_handle(const void **handle, const void *stub) {
    *handle = stub;
    return cudaSuccess;
}

cudaError_t launch_handle(const void *handle, dim3 grid, dim3 block, void **arguments,
                          size_t shared, cudaStream_t stream) {
    return cudaLaunchKernel(handle, grid, block, arguments, shared, stream);
}

_Static_assert(sizeof(CUlaunchAttribute) == sizeof(cudaLaunchAttribute) &&
                   (int)CU_LAUNCH_ATTRIBUTE_COOPERATIVE == (int)cudaLaunchAttributeCooperative &&
                   (int)CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION ==
                       (int)cudaLaunchAttributeClusterDimension,
               "attributes pass as they are");

static CUlaunchConfig for_driver(const cudaLaunchConfig_t *config) {
    dim3 grid = config->gridDim, block = config->blockDim;
    return (CUlaunchConfig){grid.x,
                            grid.y,
                            grid.z,
                            block.x,
                            block.y,
                            block.z,
                            (unsigned)config->dynamicSmemBytes,
                            config->stream,
                            (CUlaunchAttribute *)config->attrs,
                            config->numAttrs};
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub,
                                void **arguments) {
    CUfunction function = NULL;
    const CUlaunchConfig converted = for_driver(config);
    THIN_TRY(find_function(stub, &function));
    return thin_note(thin_driver.cuLaunchKernelEx(&converted, function, arguments, NULL));
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *stub,
                                           const cudaLaunchConfig_t *config) {
    CUfunction function = NULL;
    const CUlaunchConfig converted = for_driver(config);
    THIN_TRY(find_function(stub, &function));
    return thin_note(thin_driver.cuOccupancyMaxActiveClusters(clusters, function, &converted));
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *stub,
                                                          int threads, size_t shared) {
    CUfunction function = NULL;
    THIN_TRY(find_function(stub, &function));
    return thin_note(
        thin_driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared));
}

/* C++ callers come here, with no flags. */
cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub,
                                                                   int threads, size_t shared,
                                                                   unsigned flags) {
    return flags ? thin_note(cudaErrorNotSupported)
                 : cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, stub, threads, shared);
}

cudaError_t cudaFuncSetAttribute(const void *stub, enum cudaFuncAttribute attribute, int value) {
    CUfunction function = NULL;
    THIN_TRY(find_function(stub, &function));
    return thin_note(
        thin_driver.cuFuncSetAttribute(function, (CUfunction_attribute)attribute, value));
}

/* Fills only the static shared memory, the most threads and the version of the PTX. */
cudaError_t cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub) {
    CUfunction function = NULL;
    int shared, threads, version;
    THIN_TRY(find_function(stub, &function));
    THIN_TRY(
        thin_driver.cuFuncGetAttribute(&shared, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function));
    THIN_TRY(thin_driver.cuFuncGetAttribute(&threads, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK,
                                            function));
    THIN_TRY(thin_driver.cuFuncGetAttribute(&version, CU_FUNC_ATTRIBUTE_PTX_VERSION, function));
    *attributes = (struct cudaFuncAttributes){
        .sharedSizeBytes = (size_t)shared, .maxThreadsPerBlock = threads, .ptxVersion = version};
    return cudaSuccess;
}
