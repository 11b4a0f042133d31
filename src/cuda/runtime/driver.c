#include "cuda/runtime/driver.h"

#include "base/os/process.h"
#include "core/gpu.h"

#include <cuda.h>

/* The driver is not linked, as a machine may lack it. Its header renames some functions to their
 * current versions, so each name is expanded before it is quoted. */
#define QUOTED(name) #name
#define DRIVER(function) ((__typeof__(&(function)))find(QUOTED(function)))

/* Null until the runtime, or the host, has loaded the driver. */
static void *find(const char *name) {
    void *driver = os_cuda_driver_if_loaded();
    return driver ? os_find_function(driver, name) : NULL;
}

void *gpu_current_context(void) {
    CUcontext context;
    return DRIVER(cuCtxGetCurrent) && DRIVER(cuCtxGetCurrent)(&context) == CUDA_SUCCESS ? context
                                                                                        : NULL;
}

void gpu_set_current_context(void *context) {
    if (context != gpu_current_context())
        (void)DRIVER(cuCtxSetCurrent)(context);
}

int64_t driver_hold_card(int card) {
    CUdevice device;
    CUcontext context, before = gpu_current_context();
    size_t free_bytes = 0, total_bytes;
    if (DRIVER(cuDeviceGet)(&device, card) != CUDA_SUCCESS ||
        DRIVER(cuDevicePrimaryCtxRetain)(&context, device) != CUDA_SUCCESS)
        return -1;
    gpu_set_current_context(context);
    (void)DRIVER(cuMemGetInfo)(&free_bytes, &total_bytes);
    gpu_set_current_context(before);
    return (int64_t)free_bytes;
}

void driver_release_card(int card) {
    CUdevice device;
    if (DRIVER(cuDeviceGet)(&device, card) == CUDA_SUCCESS)
        (void)DRIVER(cuDevicePrimaryCtxRelease)(device);
}
