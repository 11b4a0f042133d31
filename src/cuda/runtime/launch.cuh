/* What the launchers of the kernels for sm_90 and later share. */
#pragma once

#define RETURN_IF_FAILED(call)                                                                     \
    if (cudaError_t error = (call); error != cudaSuccess)                                          \
    return error

/* Readies a kernel, if it was compiled for sm_90 or later and the card has the shared memory. */
template <class Kernel> cudaError_t prepare_sm90(Kernel *kernel, int shared_bytes, bool *can_run) {
    cudaFuncAttributes compiled;
    int card, most_bytes;
    RETURN_IF_FAILED(cudaFuncGetAttributes(&compiled, kernel));
    RETURN_IF_FAILED(cudaGetDevice(&card));
    RETURN_IF_FAILED(
        cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, card));
    *can_run =
        compiled.ptxVersion >= 90 && most_bytes >= shared_bytes + int(compiled.sharedSizeBytes);
    if (!*can_run)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
}

/* The same, for a kernel whose thread blocks wait for each other. */
template <class Kernel>
cudaError_t prepare_persistent(Kernel *kernel, int shared_bytes, bool *can_run) {
    int card, cooperates;
    RETURN_IF_FAILED(cudaGetDevice(&card));
    RETURN_IF_FAILED(cudaDeviceGetAttribute(&cooperates, cudaDevAttrCooperativeLaunch, card));
    RETURN_IF_FAILED(prepare_sm90(kernel, shared_bytes, can_run));
    *can_run = *can_run && cooperates;
    return cudaSuccess;
}
