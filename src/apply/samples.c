#include "apply/samples.h"

#include "base/counts.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <zlib.h>

enum { WINDOW = 128 }; /* samples: at most a second at the usual rates */

/* A window of samples, or of their activations, with a row for each sample. */
struct window {
    const struct view *view;
    const double *unmixing; /* null for the samples themselves */
    int64_t columns, first, count;
    double *samples, *rows;
};

static void gather(const struct view *view, int64_t first, int64_t count, double *rows) {
    const struct recording *recording = view->recording;
    for (int64_t t = 0; t < count; t++)
        for (int64_t i = 0; i < view->channels; i++) {
            int64_t at = (first + t) * recording->channels + view->indices[i];
            rows[t * view->channels + i] = recording->element_bytes == sizeof(float)
                                               ? ((const float *)recording->values)[at]
                                               : ((const double *)recording->values)[at];
        }
}

static struct window window_start(struct context *cx, const struct view *view,
                                  const double *unmixing, int64_t components) {
    struct window window = {view, unmixing, .columns = unmixing ? components : view->channels};
    window.samples = context_doubles(cx, WINDOW * view->channels);
    window.rows = unmixing ? context_doubles(cx, WINDOW * components) : window.samples;
    return window;
}

/* No window spans two epochs. Returns false after the last, and is then ready to start again. */
static bool window_advance(struct window *window) {
    const struct recording *recording = window->view->recording;
    int64_t frames = recording->input.frames;
    int c = (int)window->view->channels, n = (int)window->columns;
    window->first += window->count;
    if (window->first == recording->samples) {
        window->first = window->count = 0;
        return false;
    }
    window->count = smaller(WINDOW, frames - window->first % frames);
    gather(window->view, window->first, window->count, window->samples);
    if (window->unmixing)
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)window->count, n, c, 1,
                    window->samples, c, window->unmixing, c, 0, window->rows, n);
    return true;
}

static double window_power(const struct window *window) {
    return cblas_ddot((int)(window->count * window->columns), window->rows, 1, window->rows, 1);
}

static void window_add_rows(const struct window *window, double *sums) {
    for (int64_t t = 0; t < window->count; t++)
        for (int64_t k = 0; k < window->columns; k++)
            sums[k] += window->rows[t * window->columns + k];
}

static void window_centre(struct window *window, const double *means) {
    for (int64_t t = 0; t < window->count; t++)
        for (int64_t k = 0; k < window->columns; k++)
            window->rows[t * window->columns + k] -= means[k];
}

static void find_own_means(const struct window *window, double *means) {
    for (int64_t k = 0; k < window->columns; k++)
        means[k] = 0;
    window_add_rows(window, means);
    cblas_dscal((int)window->columns, 1 / (double)window->count, means, 1);
}

static void find_overall_means(struct window *window, double *means) {
    int64_t count = 0;
    while (window_advance(window))
        if (isfinite(window_power(window))) {
            window_add_rows(window, means);
            count += window->count;
        }
    cblas_dscal((int)window->columns, 1 / (double)larger(count, 1), means, 1);
}

enum status view_checksum(struct context *cx, const struct view *view, uint32_t *checksum) {
    struct window window = window_start(cx, view, NULL, 0);
    float *narrowed = context_alloc(cx, WINDOW * view->channels, sizeof *narrowed);
    size_t size = view->recording->element_bytes;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (*checksum = 0; window_advance(&window);) {
        int64_t values = window.count * view->channels;
        for (int64_t i = 0; size == sizeof(float) && i < values; i++)
            narrowed[i] = (float)window.rows[i];
        const void *bytes = size == sizeof(float) ? (void *)narrowed : window.rows;
        *checksum = (uint32_t)crc32_z(*checksum, bytes, (size_t)values * size);
    }
    return STATUS_OK;
}

enum status view_covariance(struct context *cx, const struct view *view, const double *unmixing,
                            int64_t components, bool locally, double **covariance) {
    struct window window = window_start(cx, view, unmixing, components);
    int n = (int)window.columns;
    double *means = context_doubles(cx, n), *sums = context_doubles(cx, (int64_t)n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!locally)
        find_overall_means(&window, means);
    while (window_advance(&window)) {
        if (locally)
            find_own_means(&window, means);
        window_centre(&window, means);
        double power = window_power(&window);
        if (isnormal(power))
            cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, n, n, (int)window.count,
                        locally ? (double)window.count / power : 1, window.rows, n, window.rows, n,
                        1, sums, n);
    }
    *covariance = sums;
    return STATUS_OK;
}

enum status view_kurtosis(struct context *cx, const struct view *view, const double *unmixing,
                          int64_t components, double **kurtosis) {
    struct window window = window_start(cx, view, unmixing, components);
    double *means = context_doubles(cx, components), *second = context_doubles(cx, components);
    double *fourth = *kurtosis = context_doubles(cx, components);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    find_overall_means(&window, means);
    while (window_advance(&window)) {
        window_centre(&window, means);
        for (int64_t t = 0; t < window.count; t++)
            for (int64_t k = 0; k < components; k++) {
                double value = window.rows[t * components + k], square = value * value;
                second[k] += square;
                fourth[k] += square * square;
            }
    }
    for (int64_t k = 0; k < components; k++)
        fourth[k] = (double)view->recording->samples * fourth[k] / (second[k] * second[k]) - 3;
    return STATUS_OK;
}

/* Returns how many of the samples are not finite. */
static int64_t scatter(const struct window *window) {
    const struct view *view = window->view;
    struct recording *recording = view->recording;
    int64_t spoilt = 0;
    for (int64_t t = 0; t < window->count; t++) {
        const double *sample = window->samples + t * view->channels;
        for (int64_t i = 0; i < view->channels; i++) {
            int64_t at = (window->first + t) * recording->channels + view->indices[i];
            if (recording->element_bytes == sizeof(float))
                ((float *)recording->values)[at] = (float)sample[i];
            else
                ((double *)recording->values)[at] = sample[i];
        }
        spoilt += !isfinite(sample[0]);
    }
    return spoilt;
}

enum status view_subtract(struct context *cx, const struct view *view, const double *unmixing,
                          const double *maps, int64_t components) {
    struct window window = window_start(cx, view, unmixing, components);
    int c = (int)view->channels, n = (int)components;
    int64_t spoilt = 0;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    while (window_advance(&window)) {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)window.count, c, n, -1,
                    window.rows, n, maps, c, 1, window.samples, c);
        spoilt += scatter(&window);
    }
    if (spoilt)
        context_warn(cx,
                     "at %" PRId64 " samples a channel is not finite, so the components are "
                     "unknown there, and so are all the channels that they are removed from",
                     spoilt);
    return STATUS_OK;
}
