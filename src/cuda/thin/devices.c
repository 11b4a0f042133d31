/* Loading the driver, errors, and the choice of a card. */
#include "cuda/thin/thin.h"

#include "base/os/process.h"

#include <pthread.h>

enum { MOST_CARDS = 64 };

struct thin_driver thin_driver;
static int driver_state = cudaErrorInsufficientDriver, driver_version;
static _Thread_local cudaError_t last_error;

/* The header renames some functions to their current versions, so names are expanded first. */
#define QUOTED(name) #name
#define FIND(name) lacking += !(thin_driver.name = os_find_function(library, QUOTED(name)));

static void load_driver(void) {
    void *library = os_load_library(OS_CUDA_DRIVER);
    int lacking = 0;
    if (!library)
        return;
    DRIVER_FUNCTIONS(FIND)
    if (thin_driver.cuDriverGetVersion)
        thin_driver.cuDriverGetVersion(&driver_version);
    if (!lacking && driver_version / 1000 >= CUDART_VERSION / 1000)
        driver_state = (int)thin_driver.cuInit(0);
}

static int start_driver(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_driver);
    return driver_state;
}

cudaError_t thin_note(int error) {
    if (error)
        last_error = (cudaError_t)error;
    return (cudaError_t)error;
}

cudaError_t cudaGetLastError(void) {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    const char *text = NULL;
    if (error == cudaErrorInsufficientDriver)
        return "the driver is missing or too old";
    if (thin_driver.cuGetErrorString)
        thin_driver.cuGetErrorString((CUresult)error, &text);
    return text ? text : "unknown error";
}

cudaError_t cudaDriverGetVersion(int *version) {
    start_driver();
    *version = driver_version;
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 0;
    THIN_TRY(start_driver());
    return thin_note(thin_driver.cuDeviceGetCount(count));
}

cudaError_t cudaDeviceGetAttribute(int *value, enum cudaDeviceAttr attribute, int card) {
    CUdevice device;
    THIN_TRY(start_driver());
    THIN_TRY(thin_driver.cuDeviceGet(&device, card));
    return thin_note(
        thin_driver.cuDeviceGetAttribute(value, (CUdevice_attribute)attribute, device));
}

/* Fills only the name, the compute capability and the memory. */
cudaError_t cudaGetDeviceProperties(struct cudaDeviceProp *properties, int card) {
    CUdevice device;
    *properties = (struct cudaDeviceProp){0};
    THIN_TRY(cudaDeviceGetAttribute(&properties->major, cudaDevAttrComputeCapabilityMajor, card));
    THIN_TRY(cudaDeviceGetAttribute(&properties->minor, cudaDevAttrComputeCapabilityMinor, card));
    THIN_TRY(thin_driver.cuDeviceGet(&device, card));
    THIN_TRY(thin_driver.cuDeviceGetName(properties->name, sizeof properties->name, device));
    return thin_note(thin_driver.cuDeviceTotalMem(&properties->totalGlobalMem, device));
}

/* A card's primary context is kept for the life of the process. */
cudaError_t cudaSetDevice(int card) {
    static CUcontext contexts[MOST_CARDS];
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    CUdevice device;
    THIN_TRY(start_driver());
    THIN_TRY(card < MOST_CARDS ? thin_driver.cuDeviceGet(&device, card)
                               : CUDA_ERROR_INVALID_DEVICE);
    pthread_mutex_lock(&lock);
    CUresult error = contexts[card] ? CUDA_SUCCESS
                                    : thin_driver.cuDevicePrimaryCtxRetain(&contexts[card], device);
    pthread_mutex_unlock(&lock);
    THIN_TRY(error);
    return thin_note(thin_driver.cuCtxSetCurrent(contexts[card]));
}

cudaError_t thin_bind_context(void) {
    CUcontext context;
    THIN_TRY(start_driver());
    THIN_TRY(thin_driver.cuCtxGetCurrent(&context));
    return context ? cudaSuccess : cudaSetDevice(0);
}
