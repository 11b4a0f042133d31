#include "base/os/process.h"

#include <dlfcn.h>
#include <link.h>
#include <linux/futex.h>
#include <locale.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

double os_monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void os_sleep(double seconds) {
    time_t whole = (time_t)seconds;
    nanosleep(&(struct timespec){whole, (long)(1e9 * (seconds - (double)whole))}, NULL);
}

bool os_start_helper(struct os_helper *helper) {
    pthread_t thread;
    if (pthread_create(&thread, NULL, helper->run, helper->argument) != 0)
        return false;
    helper->handle = (uintptr_t)thread;
    return true;
}

void os_join_helper(struct os_helper *helper) {
    pthread_join((pthread_t)helper->handle, NULL);
}

void os_yield(void) {
    sched_yield();
}

void os_sleep_while_set(_Atomic int *flag) {
    syscall(SYS_futex, flag, FUTEX_WAIT_PRIVATE, 1, NULL);
}

void os_wake(_Atomic int *flag) {
    syscall(SYS_futex, flag, FUTEX_WAKE_PRIVATE, 1);
}

bool os_random_bytes(void *bytes, size_t count) {
    return getrandom(bytes, count, 0) == (ssize_t)count;
}

int64_t os_installed_bytes(void) {
    return (int64_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
}

static bool is_limited(int resource) {
    struct rlimit limit;
    return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

bool os_address_space_is_limited(void) {
    return is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA);
}

void os_prefer_huge_pages(void *memory, size_t bytes) {
    const size_t huge_page = 2 << 20, skipped = huge_page - (uintptr_t)memory % huge_page;
    if (bytes >= 4 * huge_page)
        (void)madvise((char *)memory + skipped, (bytes - skipped) / huge_page * huge_page,
                      MADV_HUGEPAGE);
}

static locale_t plain_locale;

static void make_plain_locale(void) {
    plain_locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
}

void *os_use_plain_locale(void) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, make_plain_locale);
    return uselocale(plain_locale);
}

void os_restore_locale(void *earlier) {
    uselocale(earlier);
}

void *os_load_library(const char *name) {
    return dlopen(name, RTLD_LAZY | RTLD_LOCAL);
}

const char *os_library_error(void) {
    return dlerror();
}

void *os_find_function(void *library, const char *name) {
    return dlsym(library ? library : RTLD_DEFAULT, name);
}

/* The loader gives the program itself no name. */
bool os_own_folder(char folder[PATH_MAX]) {
    Dl_info info;
    struct link_map *module;
    if (!dladdr1(&plain_locale, &info, (void **)&module, RTLD_DL_LINKMAP) ||
        !realpath(*module->l_name ? module->l_name : "/proc/self/exe", folder))
        return false;
    *strrchr(folder, '/') = '\0';
    return true;
}

static int note_loads(struct dl_phdr_info *info, size_t size, void *loads) {
    (void)size;
    *(unsigned long long *)loads = info->dlpi_adds;
    return 1;
}

/* Looking in vain searches the disk, so we look again only after some library has been loaded. */
void *os_cuda_driver_if_loaded(void) {
    static void *_Atomic driver;
    static _Atomic unsigned long long loads_at_last_look;
    if (!driver) {
        unsigned long long loads = 0;
        dl_iterate_phdr(note_loads, &loads);
        if (loads != loads_at_last_look) {
            void *found = dlopen(OS_CUDA_DRIVER, RTLD_LAZY | RTLD_NOLOAD);
            if (found)
                driver = found;
            loads_at_last_look = loads;
        }
    }
    return driver;
}
