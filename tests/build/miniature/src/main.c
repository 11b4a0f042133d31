/* Uses CUDA as cudaica does, and prints what the build gave it. */
#include <stdio.h>

#ifdef HAVE_CUDA
#include "kernel.h"

#include <cublas_v2.h>
#include <dlfcn.h>
#include <link.h>

static int print_cublas_path(void) {
    char name[32];
    snprintf(name, sizeof name, "libcublas.so.%d", CUBLAS_VER_MAJOR);
    void *library = dlopen(name, RTLD_LAZY);
    struct link_map *map;
    if (!library || dlinfo(library, RTLD_DI_LINKMAP, &map) != 0)
        return 1;
    printf("cublas %s\n", map->l_name);
    return 0;
}
#endif

int main(void) {
#ifdef PROVOKE_WARNING
    int unused;
#endif
    printf("debug %d\n", CUDAICA_DEBUG);
#ifdef HAVE_CUDA
    launch_clear(NULL);
    return print_cublas_path();
#else
    return 0;
#endif
}
