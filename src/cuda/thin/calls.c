/* Memory, streams, graphs and events: one call of the driver each. Unlike the runtime, the driver
 * refuses null pointers and sizes of zero. */
#include "cuda/thin/thin.h"

#define IN_CONTEXT(call) (thin_bind_context() ?: thin_note(thin_driver.call))

cudaError_t cudaGetDevice(int *card) {
    return IN_CONTEXT(cuCtxGetDevice(card));
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return IN_CONTEXT(cuCtxGetStreamPriorityRange(least, greatest));
}

cudaError_t cudaMemGetInfo(size_t *free_bytes, size_t *total_bytes) {
    return IN_CONTEXT(cuMemGetInfo(free_bytes, total_bytes));
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    *memory = NULL;
    return bytes ? IN_CONTEXT(cuMemAlloc((CUdeviceptr *)memory, bytes)) : cudaSuccess;
}

cudaError_t cudaMallocHost(void **memory, size_t bytes) {
    *memory = NULL;
    return bytes ? IN_CONTEXT(cuMemAllocHost(memory, bytes)) : cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    return memory ? IN_CONTEXT(cuMemFree((CUdeviceptr)memory)) : cudaSuccess;
}

cudaError_t cudaFreeHost(void *memory) {
    return memory ? IN_CONTEXT(cuMemFreeHost(memory)) : cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream) {
    (void)kind; /* addresses tell where memory lies */
    return bytes ? IN_CONTEXT(cuMemcpyAsync((CUdeviceptr)to, (CUdeviceptr)from, bytes, stream))
                 : cudaSuccess;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch,
                              size_t width, size_t height, enum cudaMemcpyKind kind,
                              cudaStream_t stream) {
    (void)kind;
    const CUDA_MEMCPY2D copy = {.srcMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .srcDevice = (CUdeviceptr)from,
                                .srcPitch = from_pitch,
                                .dstMemoryType = CU_MEMORYTYPE_UNIFIED,
                                .dstDevice = (CUdeviceptr)to,
                                .dstPitch = to_pitch,
                                .WidthInBytes = width,
                                .Height = height};
    return width && height ? IN_CONTEXT(cuMemcpy2DAsync(&copy, stream)) : cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *memory, int value, size_t bytes, cudaStream_t stream) {
    return bytes ? IN_CONTEXT(
                       cuMemsetD8Async((CUdeviceptr)memory, (unsigned char)value, bytes, stream))
                 : cudaSuccess;
}

cudaError_t cudaMemset2DAsync(void *memory, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
    return width && height
               ? IN_CONTEXT(cuMemsetD2D8Async((CUdeviceptr)memory, pitch, (unsigned char)value,
                                              width, height, stream))
               : cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return IN_CONTEXT(cuStreamCreate(stream, flags));
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int priority) {
    return IN_CONTEXT(cuStreamCreateWithPriority(stream, flags, priority));
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return IN_CONTEXT(cuStreamDestroy(stream));
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return IN_CONTEXT(cuStreamSynchronize(stream));
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return IN_CONTEXT(cuStreamWaitEvent(stream, event, flags));
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode) {
    return IN_CONTEXT(cuStreamBeginCapture(stream, (CUstreamCaptureMode)mode));
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return IN_CONTEXT(cuStreamEndCapture(stream, graph));
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
    return IN_CONTEXT(cuGraphInstantiateWithFlags(executable, graph, flags));
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
    return IN_CONTEXT(cuGraphLaunch(executable, stream));
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return IN_CONTEXT(cuGraphDestroy(graph));
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
    return IN_CONTEXT(cuGraphExecDestroy(executable));
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return IN_CONTEXT(cuEventCreate(event, flags));
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return IN_CONTEXT(cuEventDestroy(event));
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return IN_CONTEXT(cuEventRecord(event, stream));
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return IN_CONTEXT(cuEventSynchronize(event));
}
