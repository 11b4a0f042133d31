#include "base/os/process.h"

#include "base/allotment.h"
#include "base/counts.h"
#include "base/os/windows/win32.h"

#include <locale.h>
#include <math.h>
#include <psapi.h>

double os_monotonic_seconds(void) {
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

void os_sleep(double seconds) {
    Sleep((DWORD)ceil(1000 * seconds));
}

static void CALLBACK run_helper(PTP_CALLBACK_INSTANCE instance, void *context, PTP_WORK work) {
    const struct os_helper *helper = context;
    (void)instance, (void)work;
    helper->run(helper->argument);
}

/* On a thread of the system's pool. A new thread is slow to start, since every DLL is told of it.
 */
bool os_start_helper(struct os_helper *helper) {
    TP_CALLBACK_ENVIRON environment;
    InitializeThreadpoolEnvironment(&environment);
    SetThreadpoolCallbackRunsLong(&environment);
    PTP_WORK work = CreateThreadpoolWork(run_helper, helper, &environment);
    helper->handle = (uintptr_t)work;
    if (work)
        SubmitThreadpoolWork(work);
    return work != NULL;
}

void os_join_helper(struct os_helper *helper) {
    PTP_WORK work = (PTP_WORK)helper->handle; /* NOLINT(performance-no-int-to-ptr) */
    WaitForThreadpoolWorkCallbacks(work, TRUE);
    CloseThreadpoolWork(work);
}

void os_yield(void) {
    SwitchToThread();
}

/* A semaphore is an object of the kernel, and under wine each use waits for a server. */
void os_sleep_while_set(_Atomic int *flag) {
    WaitOnAddress((void *)flag, &(int){1}, sizeof *flag, INFINITE);
}

void os_wake(_Atomic int *flag) {
    WakeByAddressSingle((void *)flag);
}

bool os_random_bytes(void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++) {
        unsigned drawn;
        if (rand_s(&drawn) != 0)
            return false;
        ((unsigned char *)bytes)[i] = (unsigned char)drawn;
    }
    return true;
}

static MEMORYSTATUSEX memory_status(void) {
    MEMORYSTATUSEX status = {.dwLength = sizeof status};
    GlobalMemoryStatusEx(&status);
    return status;
}

static PROCESS_MEMORY_COUNTERS own_memory(void) {
    PROCESS_MEMORY_COUNTERS counters = {0};
    K32GetProcessMemoryInfo(GetCurrentProcess(), &counters, sizeof counters);
    return counters;
}

int64_t os_installed_bytes(void) {
    return (int64_t)memory_status().ullTotalPhys;
}

/* Containers and schedulers confine a process by a job object. */
static int64_t job_limit(void) {
    JOBOBJECT_EXTENDED_LIMIT_INFORMATION job = {0};
    QueryInformationJobObject(NULL, JobObjectExtendedLimitInformation, &job, sizeof job, NULL);
    DWORD limits = job.BasicLimitInformation.LimitFlags;
    return smaller(limits & JOB_OBJECT_LIMIT_JOB_MEMORY ? (int64_t)job.JobMemoryLimit : UNLIMITED,
                   limits & JOB_OBJECT_LIMIT_PROCESS_MEMORY ? (int64_t)job.ProcessMemoryLimit
                                                            : UNLIMITED);
}

/* Windows promises no memory that it could not page out, so that counts as well as what is free. */
struct memory_allotment allotted_memory(void) {
    MEMORYSTATUSEX status = memory_status();
    int64_t limit = job_limit();
    int64_t free_bytes = smaller((int64_t)status.ullAvailPhys, (int64_t)status.ullAvailPageFile);
    return (struct memory_allotment){
        .group_limit = limit,
        .address_room = UNLIMITED,
        .free_bytes = smaller(free_bytes, larger(0, limit - (int64_t)own_memory().PagefileUsage)),
    };
}

int64_t allotted_bytes(void) {
    return allotted_memory().free_bytes;
}

/* The mask is empty for a process that spans several groups of 64 processors. */
int allotted_cores(void) {
    DWORD_PTR allowed = 0, present;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    return allowed ? __builtin_popcountll(allowed)
                   : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

int64_t peak_host_bytes(void) {
    return (int64_t)own_memory().PeakWorkingSetSize;
}

bool os_address_space_is_limited(void) {
    return false;
}

/* Windows gives large pages only to users with a special right. */
void os_prefer_huge_pages(void *memory, size_t bytes) {
    (void)memory, (void)bytes;
}

struct earlier_locale {
    int threading;
    wchar_t name[];
};

/* Null if the locale is plain already, as the command's always is. */
void *os_use_plain_locale(void) {
    const wchar_t *name = _wsetlocale(LC_ALL, NULL);
    if (!name || wcscmp(name, L"C") == 0)
        return NULL;
    struct earlier_locale *earlier = malloc(sizeof *earlier + (wcslen(name) + 1) * sizeof *name);
    if (earlier) {
        wcscpy(earlier->name, name);
        earlier->threading = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
        _wsetlocale(LC_ALL, L"C");
    }
    return earlier;
}

void os_restore_locale(void *earlier) {
    struct earlier_locale *locale = earlier;
    if (locale) {
        _wsetlocale(LC_ALL, locale->name);
        _configthreadlocale(locale->threading);
    }
    free(locale);
}

bool os_own_folder(char folder[PATH_MAX]) {
    static const wchar_t in_this_module;
    HMODULE module;
    wchar_t wide[PATH_MAX];
    if (!GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS |
                                GET_MODULE_HANDLE_EX_FLAG_UNCHANGED_REFCOUNT,
                            &in_this_module, &module) ||
        !GetModuleFileNameW(module, wide, PATH_MAX) || !win32_plain_path(wide, folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

static _Thread_local char library_error[MAX_PATH];
static _Atomic uint64_t next_look_for_driver;

/* The libraries that it needs are looked for beside it. */
static void *load_from(const char *folder, int length, const char *below, const char *name) {
    char path[PATH_MAX];
    wchar_t wide[PATH_MAX];
    if (length == 0 ||
        snprintf(path, sizeof path, "%.*s%s/%s", length, folder, below, name) >= PATH_MAX ||
        !win32_path(path, wide))
        return NULL;
    return LoadLibraryExW(wide, NULL, LOAD_WITH_ALTERED_SEARCH_PATH);
}

/* From the system, this folder, NVIDIA's Python package or PATH. Windows's own search would take in
 * the current folder, which holds other people's data. */
void *os_load_library(const char *name) {
    char own[PATH_MAX] = "";
    void *library = LoadLibraryExA(name, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
    if (!library && os_own_folder(own))
        library = load_from(own, (int)strlen(own), "", name);
    if (!library)
        library = load_from(own, (int)strlen(own), "/../nvidia/cublas/bin", name);
    for (const char *list = getenv("PATH"); !library && list && *list;) {
        int length = (int)strcspn(list, ";");
        library = load_from(list, length, "", name);
        list += length + (list[length] == ';');
    }
    next_look_for_driver = 0;
    snprintf(library_error, sizeof library_error,
             library ? "%s lacks a function" : "%s was not found", name);
    return library;
}

const char *os_library_error(void) {
    return library_error;
}

void *os_find_function(void *library, const char *name) {
    return (void *)GetProcAddress(library ? library : GetModuleHandleW(NULL), name);
}

/* Looking in vain may search the disk, so we look only now and then, and after loading anything. */
void *os_cuda_driver_if_loaded(void) {
    enum { MILLISECONDS_BETWEEN_LOOKS = 200 };
    static void *_Atomic driver;
    if (!driver && GetTickCount64() >= next_look_for_driver) {
        next_look_for_driver = GetTickCount64() + MILLISECONDS_BETWEEN_LOOKS;
        void *found = GetModuleHandleA(OS_CUDA_DRIVER);
        if (found)
            driver = found;
    }
    return driver;
}
