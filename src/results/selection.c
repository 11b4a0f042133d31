#include "results/selection.h"

#include "base/counts.h"

#include <cblas.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

enum { WINDOW = 128 /* samples: at most a second at the usual rates */, MOST_WINDOWS = 1024 };

static void *room_for(struct context *cx, const struct selection *selection, int64_t samples) {
    const struct recording *recording = selection->recording;
    return context_alloc(cx, samples * recording->channels, recording->element_bytes);
}

enum status selection_read(struct context *cx, const struct selection *selection, int64_t first,
                           int64_t count, void *stored, double *rows) {
    const struct recording *recording = selection->recording;
    if (!pieces_read(selection->pieces, first, count, stored))
        return pieces_check(cx, selection->pieces);
    for (int64_t t = 0; t < count; t++)
        for (int64_t i = 0; i < selection->channels; i++) {
            int64_t at = t * recording->channels + (selection->indices ? selection->indices[i] : i);
            *rows++ = recording->element_bytes == sizeof(float) ? ((const float *)stored)[at]
                                                                : ((const double *)stored)[at];
        }
    return STATUS_OK;
}

enum status selection_probe(struct context *cx, const struct selection *selection, int64_t first,
                            int64_t count, double probes[PROBE_COUNT]) {
    void *stored = room_for(cx, selection, 1);
    double *sample = context_doubles(cx, selection->channels);
    if (!stored || !sample)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < PROBE_COUNT; k++) {
        int64_t place = first + (2 * k + 1) * count / PROBE_COUNT / 2;
        TRY(selection_read(cx, selection, place, 1, stored, sample));
        probes[k] = 0;
        for (int64_t i = 0; i < selection->channels; i++)
            probes[k] += (double)(i + 1) * fabs(sample[i]);
    }
    return STATUS_OK;
}

enum status selection_checksum(struct context *cx, const struct selection *selection, int64_t first,
                               int64_t count, uint32_t *checksum) {
    int64_t length = pieces_length(selection->pieces), c = selection->channels;
    size_t size = selection->recording->element_bytes;
    float *stored = room_for(cx, selection, length);
    double *rows = context_doubles(cx, length * c);
    if (!stored || !rows)
        return FAIL_MEMORY(cx);
    *checksum = 0;
    for (int64_t done = 0; done < count; done += length) {
        int64_t samples = smaller(length, count - done);
        TRY(selection_read(cx, selection, first + done, samples, stored, rows));
        for (int64_t i = 0; size == sizeof(float) && i < samples * c; i++)
            stored[i] = (float)rows[i];
        const void *bytes = size == sizeof(float) ? (void *)stored : rows;
        *checksum = (uint32_t)crc32_z(*checksum, bytes, (size_t)(samples * c) * size);
    }
    return STATUS_OK;
}

struct sums {
    int c, n;
    const double *unmixing;
    double *rows, *activations; /* of one window */
    double *origin;             /* the first window's means, which keep offsets out of the sums */
    double *means, *totals;
    double *powers; /* for each component, the sums of its first to fourth powers */
};

static void find_means(const double *rows, int count, int columns, double *means) {
    memset(means, 0, (size_t)columns * sizeof *means);
    for (int64_t t = 0; t < count; t++)
        cblas_daxpy(columns, 1.0 / count, rows + t * columns, 1, means, 1);
}

static void subtract_means(double *rows, int count, int columns, const double *means) {
    for (int64_t t = 0; t < count; t++)
        cblas_daxpy(columns, -1, means, 1, rows + t * columns, 1);
}

static void add_products(const double *rows, int count, int columns, double weight, double *sums) {
    cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, columns, columns, count, weight, rows,
                columns, rows, columns, 1, sums, columns);
}

static void add_components(const struct sums *sums, int count, struct survey *survey) {
    int c = sums->c, n = sums->n;
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, count, n, c, 1, sums->rows, c,
                sums->unmixing, c, 0, sums->activations, n);
    for (int at = 0; at < count * n; at++) {
        double power = 1;
        for (int p = 0; p < 4; p++)
            sums->powers[at % n * 4 + p] += power *= sums->activations[at];
    }
    find_means(sums->activations, count, n, sums->means);
    subtract_means(sums->activations, count, n, sums->means);
    double power = cblas_ddot(count * n, sums->activations, 1, sums->activations, 1);
    if (isnormal(power))
        add_products(sums->activations, count, n, count / power, survey->local_covariance);
}

static void add_window(const struct sums *sums, int count, struct survey *survey) {
    int c = sums->c;
    if (!isfinite(cblas_ddot(count * c, sums->rows, 1, sums->rows, 1)))
        return;
    if (survey->samples == 0)
        find_means(sums->rows, count, c, sums->origin);
    survey->samples += count;
    subtract_means(sums->rows, count, c, sums->origin);
    if (sums->unmixing) {
        add_products(sums->rows, count, c, 1, survey->covariance);
        add_components(sums, count, survey);
    }
    find_means(sums->rows, count, c, sums->means);
    cblas_daxpy(c, count, sums->means, 1, sums->totals, 1);
    subtract_means(sums->rows, count, c, sums->means);
    for (const double *row = sums->rows; row < sums->rows + (int64_t)count * c; row += c)
        for (int i = 0; i < c; i++)
            survey->local_variances[i] += row[i] * row[i];
}

static void centre_sums(const struct sums *sums, struct survey *survey) {
    double share = 1 / (double)larger(survey->samples, 1);
    cblas_dger(CblasRowMajor, sums->c, sums->c, -share, sums->totals, 1, sums->totals, 1,
               survey->covariance, sums->c);
    cblas_dscal(sums->c * sums->c, share, survey->covariance, 1);
    cblas_dscal(4 * sums->n, share, sums->powers, 1);
    for (int64_t k = 0; k < sums->n; k++) {
        const double *raw = sums->powers + 4 * k;
        double mean = raw[0], second = raw[1] - mean * mean;
        double fourth = raw[3] - mean * (4 * raw[2] - mean * (6 * raw[1] - 3 * mean * mean));
        survey->kurtosis[k] = fourth / (second * second) - 3;
    }
}

enum status selection_survey(struct context *cx, const struct selection *selection,
                             const double *unmixing, int64_t components, bool whole,
                             struct survey *survey) {
    const struct input *input = &selection->recording->input;
    int64_t c = selection->channels, n = components;
    void *stored = room_for(cx, selection, WINDOW);
    const struct sums sums = {(int)c,
                              (int)n,
                              unmixing,
                              .rows = context_doubles(cx, WINDOW * c),
                              .activations = context_doubles(cx, WINDOW * n),
                              .origin = context_doubles(cx, c),
                              .means = context_doubles(cx, c),
                              .totals = context_doubles(cx, c),
                              .powers = context_doubles(cx, 4 * n)};
    *survey = (struct survey){.covariance = context_doubles(cx, c * c),
                              .kurtosis = context_doubles(cx, n),
                              .local_variances = context_doubles(cx, c),
                              .local_covariance = context_doubles(cx, n * n)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);

    int64_t per_epoch = (input->frames + WINDOW - 1) / WINDOW, all = per_epoch * input->epochs;
    int64_t taken = whole ? all : smaller(all, MOST_WINDOWS);
    for (int64_t k = 0; k < taken; k++) {
        int64_t window = whole ? k : k * all / taken, offset = window % per_epoch * WINDOW;
        int64_t count = smaller(WINDOW, input->frames - offset);
        TRY(selection_read(cx, selection, window / per_epoch * input->frames + offset, count,
                           stored, sums.rows));
        add_window(&sums, (int)count, survey);
    }
    if (survey->samples == 0)
        return FAIL(cx, STATUS_DATA,
                    "%s has no stretch in which the decomposed channels are finite",
                    selection->path);
    if (unmixing)
        centre_sums(&sums, survey);
    return STATUS_OK;
}
