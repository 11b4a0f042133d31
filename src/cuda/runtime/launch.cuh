/* What the launchers of the kernels share. */
#pragma once

#include "cuda/runtime/limits.h"

/* For `if constexpr` in kernels: 80 while they are compiled for 8.0. */
#ifdef __CUDA_ARCH__
constexpr int COMPILED_CODE = __CUDA_ARCH__ / 10;
#else
constexpr int COMPILED_CODE = 0;
#endif

#define RETURN_IF_FAILED(call)                                                                     \
    if (cudaError_t error = (call); error != cudaSuccess)                                          \
    return error

/* Readies a kernel, if it was compiled for `least_code` or later and the card has the shared
 * memory. */
template <class Kernel>
cudaError_t prepare_kernel(Kernel *kernel, int least_code, int shared_bytes, bool *can_run) {
    card_limits limits;
    cudaFuncAttributes compiled;
    RETURN_IF_FAILED(card_limits_find(&limits));
    RETURN_IF_FAILED(cudaFuncGetAttributes(&compiled, kernel));
    *can_run = limits.code >= least_code &&
               limits.shared_bytes >= shared_bytes + int(compiled.sharedSizeBytes);
    if (!*can_run)
        return cudaSuccess;
    return cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes);
}

/* The same, for a kernel whose thread blocks wait for each other. */
template <class Kernel>
cudaError_t prepare_persistent(Kernel *kernel, int least_code, int shared_bytes, bool *can_run) {
    card_limits limits;
    RETURN_IF_FAILED(card_limits_find(&limits));
    RETURN_IF_FAILED(prepare_kernel(kernel, least_code, shared_bytes, can_run));
    *can_run = *can_run && limits.cooperates;
    return cudaSuccess;
}

/* Of such a kernel. It is cooperative, so CUDA starts all its thread blocks or none, whatever else
 * runs on the card. */
struct persistent_launch {
    dim3 grid;
    unsigned cluster_size; /* 1 for no clusters */
    unsigned threads;
    int shared_bytes;
    cudaStream_t stream;

    template <class Kernel> cudaError_t prepare(Kernel *kernel, bool *can_run) const {
        RETURN_IF_FAILED(prepare_persistent(kernel, 0, shared_bytes, can_run));
        if (!*can_run || cluster_size == 1)
            return cudaSuccess;
        int clusters;
        cudaLaunchAttribute attribute = in_clusters();
        cudaLaunchConfig_t config = with(&attribute, 1);
        RETURN_IF_FAILED(cudaOccupancyMaxActiveClusters(&clusters, kernel, &config));
        *can_run = clusters * cluster_size >= grid.x * grid.y;
        return cudaSuccess;
    }

    template <class Kernel, class... Arguments>
    cudaError_t start(Kernel *kernel, const Arguments &...arguments) const {
        cudaLaunchAttribute attributes[2] = {{}, in_clusters()};
        attributes[0].id = cudaLaunchAttributeCooperative;
        attributes[0].val.cooperative = 1;
        cudaLaunchConfig_t config = with(attributes, cluster_size > 1 ? 2 : 1);
        return cudaLaunchKernelEx(&config, kernel, arguments...);
    }

  private:
    cudaLaunchAttribute in_clusters() const {
        cudaLaunchAttribute attribute = {};
        attribute.id = cudaLaunchAttributeClusterDimension;
        attribute.val.clusterDim = {cluster_size, 1, 1};
        return attribute;
    }

    cudaLaunchConfig_t with(cudaLaunchAttribute *attributes, unsigned count) const {
        return {grid, dim3(threads), size_t(shared_bytes), stream, attributes, count};
    }
};
