/* Time, memory, threads and loaded libraries: what the library too may ask of the system. */
#ifndef CUDAICA_OS_PROCESS_H
#define CUDAICA_OS_PROCESS_H

#include <limits.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef _WIN32
#define OS_CUDA_DRIVER "nvcuda.dll"
#define OS_CUBLAS_OF_VERSION "cublas64_%d.dll"
#define OS_LIBRARY_PATH "PATH"
#define OS_HOME_VARIABLE "USERPROFILE"
#define OS_USER_VARIABLE "USERNAME"
#define OS_SHELL_IS_CMD true
#else
#define OS_CUDA_DRIVER "libcuda.so.1"
#define OS_CUBLAS_OF_VERSION "libcublas.so.%d"
#define OS_LIBRARY_PATH "LD_LIBRARY_PATH"
#define OS_HOME_VARIABLE "HOME"
#define OS_USER_VARIABLE "USER"
#define OS_SHELL_IS_CMD false
#endif

double os_monotonic_seconds(void);
void os_sleep(double seconds);

/* Another thread's share in work that the caller can also finish alone. */
struct os_helper {
    void *(*run)(void *argument);
    void *argument;
    uintptr_t handle;
};

bool os_start_helper(struct os_helper *helper);

/* Waits for it to return. One that has not begun yet may be called off. */
void os_join_helper(struct os_helper *helper);

/* Lets another thread have this processor. */
void os_yield(void);

/* Sleeps until os_wake is called for the flag, or not at all if it is clear. It may return early.
 */
void os_sleep_while_set(_Atomic int *flag);
void os_wake(_Atomic int *flag);

/* Sets errno on failure. */
bool os_random_bytes(void *bytes, size_t count);

int64_t os_installed_bytes(void);

/* Whether ulimit -v or -d is set. It takes no memory itself. */
bool os_address_space_is_limited(void);

/* Only advice, which may be refused. */
void os_prefer_huge_pages(void *memory, size_t bytes);

/* Makes this thread read and write numbers with a decimal point. Returns what to restore. */
void *os_use_plain_locale(void);
void os_restore_locale(void *earlier);

/* Null on failure, which os_library_error describes. A library stays loaded. */
void *os_load_library(const char *name);
const char *os_library_error(void);

/* With a null library, looks in all that the process has loaded. */
void *os_find_function(void *library, const char *name);

/* The folder of the program or shared library that holds this code, without a final separator. */
bool os_own_folder(char folder[PATH_MAX]);

/* Null until somebody has loaded it. Cheap enough to ask again and again. */
void *os_cuda_driver_if_loaded(void);

#endif
