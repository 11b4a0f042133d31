#include "apply/samples.h"

#include "base/counts.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>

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
