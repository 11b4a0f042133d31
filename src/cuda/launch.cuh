/* What the launchers of the persistent kernels share. */
#pragma once

#define RETURN_IF_FAILED(call)                                                                     \
    if (cudaError_t error = (call); error != cudaSuccess)                                          \
    return error

/* Readies a kernel, if it was compiled for sm_90 or later and the card has what it takes. */
template <class Kernel>
cudaError_t prepare_persistent(Kernel *kernel, int shared_bytes, bool *can_run) {
    cudaFuncAttributes compiled;
    int card, most_bytes, cooperates;
    RETURN_IF_FAILED(cudaFuncGetAttributes(&compiled, kernel));
    RETURN_IF_FAILED(cudaGetDevice(&card));
    RETURN_IF_FAILED(
        cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, card));
    RETURN_IF_FAILED(cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, card));
    *can_run = compiled.ptxVersion >= 90 && cooperates &&
               most_bytes >= shared_bytes + int(compiled.sharedSizeBytes);
    if (!*can_run)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
}
