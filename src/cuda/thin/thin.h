/* The part of CUDA's runtime that this project calls, over the driver. Windows takes it because
 * NVIDIA's static runtime links only with Microsoft's compiler. It follows the stubs that nvcc 12.9
 * writes, and configure allows no other release. The two interfaces number their errors alike. */
#ifndef CUDAICA_CUDA_THIN_H
#define CUDAICA_CUDA_THIN_H

#include <cuda.h>
#include <cuda_runtime_api.h>

/* clang-format off */
#define DRIVER_FUNCTIONS(X) \
    X(cuCtxGetCurrent) X(cuCtxGetDevice) X(cuCtxGetStreamPriorityRange) X(cuCtxSetCurrent) \
    X(cuDeviceGet) X(cuDeviceGetAttribute) X(cuDeviceGetCount) X(cuDeviceGetName) \
    X(cuDevicePrimaryCtxRetain) X(cuDeviceTotalMem) X(cuDriverGetVersion) X(cuEventCreate) \
    X(cuEventDestroy) X(cuEventRecord) X(cuEventSynchronize) X(cuFuncGetAttribute) \
    X(cuFuncSetAttribute) X(cuGetErrorString) X(cuGraphDestroy) X(cuGraphExecDestroy) \
    X(cuGraphInstantiateWithFlags) X(cuGraphLaunch) X(cuInit) X(cuKernelGetFunction) \
    X(cuLaunchKernel) X(cuLaunchKernelEx) X(cuLibraryGetKernel) \
    X(cuLibraryLoadData) X(cuMemAlloc) X(cuMemAllocHost) X(cuMemFree) X(cuMemFreeHost) \
    X(cuMemGetInfo) X(cuMemcpy2DAsync) X(cuMemcpyAsync) X(cuMemsetD2D8Async) X(cuMemsetD8Async) \
    X(cuOccupancyMaxActiveBlocksPerMultiprocessor) X(cuOccupancyMaxActiveClusters) \
    X(cuStreamBeginCapture) X(cuStreamCreate) X(cuStreamCreateWithPriority) X(cuStreamDestroy) \
    X(cuStreamEndCapture) X(cuStreamSynchronize) X(cuStreamWaitEvent)
/* clang-format on */

#define DRIVER_MEMBER(name) __typeof__(&(name)) name; /* NOLINT(bugprone-macro-parentheses) */
extern struct thin_driver { DRIVER_FUNCTIONS(DRIVER_MEMBER) } thin_driver;

/* Keeps a failure for cudaGetLastError. */
cudaError_t thin_note(int error);

/* Starts the driver, and gives a thread without a context that of the first card. */
cudaError_t thin_bind_context(void);

#define THIN_TRY(call)                                                                             \
    do {                                                                                           \
        cudaError_t tried = thin_note(call);                                                       \
        if (tried != cudaSuccess)                                                                  \
            return tried;                                                                          \
    } while (0)

#endif
