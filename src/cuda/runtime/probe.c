/* Asks CUDA what there is. src/core/gpu_diagnosis.c draws the conclusions. */
#include "cuda/runtime/trainer.h"

#include "base/allotment.h"

#include <stdio.h>
#include <stdlib.h>

static enum driver_state driver_state_of(cudaError_t error, const struct gpu_facts *facts) {
    /* Without a driver, CUDA claims that the driver is too old, and gives its version as 0. */
    if (facts->driver_version == 0 || error == cudaErrorStubLibrary)
        return DRIVER_MISSING;
    if (error == cudaErrorInsufficientDriver)
        return DRIVER_TOO_OLD;
    if (error == cudaErrorNoDevice || (error == cudaSuccess && facts->card_count == 0))
        return DRIVER_NO_DEVICE;
    return error == cudaSuccess ? DRIVER_READY : DRIVER_FAULTY;
}

static enum card_state card_state_of(cudaError_t error) {
    switch (error) {
    case cudaSuccess:
        return CARD_USABLE;
    case cudaErrorNoKernelImageForDevice:
    case cudaErrorInvalidDeviceFunction:
        return CARD_NO_CODE;
    case cudaErrorUnsupportedPtxVersion:
    case cudaErrorJitCompilerNotFound:
    case cudaErrorJitCompilationDisabled:
        return CARD_PTX_TOO_NEW;
    case cudaErrorDevicesUnavailable:
        return CARD_BUSY;
    case cudaErrorMemoryAllocation:
        return CARD_FULL;
    default:
        return CARD_FAULTY;
    }
}

/* The variable lets a data-centre card test the paths that desktop cards take. */
static cudaError_t find_double_slowdown(int number, int *slowdown) {
    const char *claimed = getenv("CUDAICA_DOUBLE_SLOWDOWN");
    *slowdown = claimed ? (int)strtol(claimed, NULL, 10) : 0;
    if (*slowdown > 0)
        return cudaSuccess;
    return cudaDeviceGetAttribute(slowdown, cudaDevAttrSingleToDoublePrecisionPerfRatio, number);
}

static cudaError_t try_card(int number, struct gpu_card *card) {
    struct cudaDeviceProp properties;
    size_t free_bytes = 0, total_bytes;
    cudaError_t error = cudaGetDeviceProperties(&properties, number);
    if (error != cudaSuccess)
        return error;
    snprintf(card->name, sizeof card->name, "%s", properties.name);
    card->capability = 10 * properties.major + properties.minor;
    card->total_bytes = (int64_t)properties.totalGlobalMem;
    error = find_double_slowdown(number, &card->double_slowdown);
    if (error == cudaSuccess)
        error = cudaSetDevice(number);
    if (error == cudaSuccess)
        error = cudaMemGetInfo(&free_bytes, &total_bytes);
    card->free_bytes = (int64_t)free_bytes;
    return error == cudaSuccess ? probe_kernel_image() : error;
}

enum status gpu_find_facts(struct context *cx, int64_t tried, struct gpu_facts *facts) {
    *facts = (struct gpu_facts){
        .architectures = CUDAICA_CUDA_ARCHS,
        .visible_devices = getenv("CUDA_VISIBLE_DEVICES"),
        .address_space_is_limited = allotted_memory().address_room != UNLIMITED,
        .runtime_version = CUDART_VERSION,
    };
    cudaError_t error = cudaGetDeviceCount(&facts->card_count);
    if (cudaDriverGetVersion(&facts->driver_version) != cudaSuccess)
        facts->driver_version = 0;
    facts->driver = driver_state_of(error, facts);
    facts->error = cudaGetErrorString(error);
    if (facts->driver != DRIVER_READY) {
        facts->card_count = 0;
        return STATUS_OK;
    }
    facts->cards = context_alloc(cx, facts->card_count, sizeof *facts->cards);
    if (!facts->cards)
        return FAIL_MEMORY(cx);
    for (int number = 0; number < facts->card_count; number++) {
        if (tried != EVERY_CARD && tried != number)
            continue;
        error = try_card(number, &facts->cards[number]);
        facts->cards[number].state = card_state_of(error);
        facts->cards[number].error = cudaGetErrorString(error);
        (void)cudaGetLastError(); /* one card's trouble must not be blamed on the next */
    }
    return STATUS_OK;
}

enum status gpu_release_cards(struct context *cx, const struct gpu_facts *facts, int kept) {
    for (int number = 0; number < facts->card_count; number++)
        if (number != kept && facts->cards[number].free_bytes > 0) {
            CUDA_TRY(cx, cudaSetDevice(number));
            CUDA_TRY(cx, cudaDeviceReset());
        }
    return STATUS_OK;
}
