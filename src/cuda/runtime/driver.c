#include "cuda/runtime/driver.h"

#include "core/gpu.h"

#include <cuda.h>
#include <dlfcn.h>
#include <link.h>

/* The driver is not linked, as a machine may lack it. Its header renames some functions to their
 * current versions, so each name is expanded before it is quoted. */
#define QUOTED(name) #name
#define DRIVER(function) ((__typeof__(&(function)))find(QUOTED(function)))

static int note_loads(struct dl_phdr_info *info, size_t size, void *loads) {
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

/* Null until the runtime, or the host, has loaded the driver. Looking for it in vain searches the
 * disk, and every callback asks, so we look again only after some library has been loaded. */
static void *find(const char *name) {
    static void *_Atomic driver;
    static _Atomic unsigned long long loads_at_last_look;
    if (!driver) {
        unsigned long long loads = 0;
        dl_iterate_phdr(note_loads, &loads);
        if (loads != loads_at_last_look) {
            void *found = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
            if (found)
                driver = found;
            loads_at_last_look = loads;
        }
    }
    return driver ? dlsym(driver, name) : NULL;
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
