/* The library leaves its host as it found it. An argument names a locale to run under. Nothing is
 * printed unless a test fails, so test_installed.py can tell that the library is silent. */
#include "host.h"

#include <cblas.h>
#include <dirent.h>
#include <dlfcn.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <pthread.h>
#include <signal.h>

enum { HOST_THREADS = 3, FITS = 1000, STRETCH = 200, KINDS = 4 };

struct host {
    pthread_t thread;
    char half[8];
    int passes, asked, cancels_at;
};

static void *current_cuda_context(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), *context = NULL;
    void *found = driver ? dlsym(driver, "cuCtxGetCurrent") : NULL;
    int (*get)(void **);
    memcpy(&get, &found, sizeof get);
    if (get)
        get(&context);
    return context;
}

static void expect_to_be_at_home(const struct host *host) {
    char half[8];
    snprintf(half, sizeof half, "%.1f", 0.5);
    EXPECT(pthread_equal(pthread_self(), host->thread) && strcmp(half, host->half) == 0);
    EXPECT(!current_cuda_context());
}

static void on_message(void *user, cudaica_message kind, const char *text) {
    (void)kind;
    expect_to_be_at_home(user);
    EXPECT(!strstr(text, "0,"));
}

static void on_progress(void *user, const cudaica_progress *progress) {
    struct host *host = user;
    expect_to_be_at_home(host);
    EXPECT(progress->pass == ++host->passes && progress->most_passes == 5 && progress->figure > 0);
}

static int on_cancel(void *user) {
    struct host *host = user;
    expect_to_be_at_home(host);
    host->asked++;
    return host->passes == host->cancels_at;
}

static bool signals_are_untouched(void) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    bool untouched = sigisemptyset(&blocked);
    for (int k = 0; k < 4; k++) {
        struct sigaction action;
        sigaction((int[]){SIGINT, SIGTERM, SIGPIPE, SIGUSR1}[k], NULL, &action);
        untouched &= action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN;
    }
    return untouched;
}

static void callbacks_run_at_home_and_can_cancel(const char *algorithm) {
    struct host host = {pthread_self(), .cancels_at = -1};
    snprintf(host.half, sizeof host.half, "%.1f", 0.5);
    openblas_set_num_threads(HOST_THREADS);
    int blas_threads = openblas_get_num_threads();
    cudaica_data *data = usual_data();
    cudaica_options *options = OPTIONS("algorithm", algorithm, "threads", "4", "annealstep", "0.5");
    cudaica_result *result;
    EXPECT(cudaica_options_set_number(options, "stop", 0.25) == CUDAICA_OK);
    EXPECT(strcmp(cudaica_options_get(options, "stop"), "0.25") == 0);
    EXPECT(cudaica_options_set(options, "stop", "1.5e-12") == CUDAICA_OK);
    cudaica_on_message(options, on_message, &host);
    cudaica_on_progress(options, on_progress, &host);
    cudaica_on_cancel(options, on_cancel, &host);
    EXPECT(cudaica_fit(data, options, &result) == CUDAICA_OK && host.passes == 5 &&
           host.asked >= 5);
    EXPECT(strchr(cudaica_text(result, "options.annealstep"), '.'));
    cudaica_result_free(result);

    host.passes = 0;
    host.cancels_at = 2;
    EXPECT(cudaica_fit(data, options, &result) == CUDAICA_CANCELLED && !result && host.passes == 2);
    expect_to_be_at_home(&host);
    EXPECT(openblas_get_num_threads() == blas_threads && signals_are_untouched());
    cudaica_options_free(options);
    cudaica_data_free(data);
}

static int count_entries(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    while (folder && readdir(folder))
        count++;
    if (folder)
        closedir(folder);
    return count;
}

struct holdings {
    double heap, gpu_free;
    int files;
};

/* Under a sanitizer the heap is not glibc's, and the sanitizer looks for leaks itself. */
static struct holdings holdings(void) {
    struct holdings held = {0};
    cudaica_result *devices;
    if (strcmp(tested_device(), "cpu") != 0 &&
        cudaica_describe_devices(0, false, &devices) == CUDAICA_OK) {
        held.gpu_free = cudaica_number(devices, "card.0.free_bytes");
        cudaica_result_free(devices);
    }
#if __GLIBC_PREREQ(2, 33)
    held.heap = (double)(mallinfo2().uordblks + mallinfo2().hblkhd);
#endif
    held.files = count_entries("/proc/self/fd");
    return held;
}

/* The last kind of fit is one that fails. */
static void fit_in_turns(const cudaica_data *data, cudaica_options *const *kinds, int fits) {
    for (int fit = 0; fit < fits; fit++) {
        cudaica_result *result;
        int kind = fit % KINDS;
        EXPECT(cudaica_fit(data, kinds[kind], &result) ==
               (kind == KINDS - 1 ? CUDAICA_ERROR_DATA : CUDAICA_OK));
        cudaica_result_free(result);
    }
}

static void a_thousand_fits_leak_nothing(void) {
    const char *engine = strcmp(tested_device(), "cpu") == 0 ? "auto" : "graph";
    cudaica_data *data = cudaica_data_new(by_sample, CUDAICA_FLOAT32, 3, 200, 1, CHANNELS);
    cudaica_options *kinds[KINDS] = {
        OPTIONS("stop", "1e9", "quality", "off", "threads", "1"),
        OPTIONS("algorithm", "picard", "quality", "off", "threads", "1"),
        OPTIONS("engine", engine, "maxmemory", "1", "precision", "mixed", "maxsteps", "1"),
        OPTIONS("threads", "1"), /* fails, once it has a trainer */
    };
    EXPECT(cudaica_options_set_start(kinds[3], (double[]){1, 1, 1, 1, 1, 1, 1, 1, 1}, 3, 3) ==
           CUDAICA_OK);
    fit_in_turns(data, kinds, 100); /* the libraries below make their pools */
    /* The driver's pools grow now and then for longer, but a leak grows in every stretch: by at
     * least 32 bytes, the least allocation, for each fit of its kind. */
    struct holdings before = holdings(), after = before;
    double least_growth = INFINITY;
    for (int stretch = 0; stretch < FITS / STRETCH; stretch++) {
        double heap = after.heap;
        fit_in_turns(data, kinds, STRETCH);
        after = holdings();
        least_growth = fmin(least_growth, after.heap - heap);
    }
    if (least_growth >= 16.0 * STRETCH / KINDS || after.gpu_free != before.gpu_free ||
        after.files != before.files) {
        printf("leaked %.0f bytes, %.0f on the GPU and %d files\n", after.heap - before.heap,
               before.gpu_free - after.gpu_free, after.files - before.files);
        failures++;
    }
    for (int kind = 0; kind < KINDS; kind++)
        cudaica_options_free(kinds[kind]);
    cudaica_data_free(data);
}

int main(int argc, char **argv) {
    if (argc > 1 && !setlocale(LC_ALL, argv[1]))
        return 2;
    make_samples();
    callbacks_run_at_home_and_can_cancel("infomax");
    callbacks_run_at_home_and_can_cancel("picard");
    if (argc == 1)
        a_thousand_fits_leak_nothing();
    return failures > 0;
}
