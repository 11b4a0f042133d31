#include "core/scan.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "base/vectors.h"

#include <float.h>
#include <string.h>

enum {
    MOST_PARTS = 64, /* added in order, whatever the number of threads */
    LEAST_PART_VALUES = 1 << 16,
    STRIP_SAMPLES = 16,
    ROW_GAP = 16, /* keeps cache lines apart */
};

enum status scan_open(struct context *cx, int64_t channels, struct scan *scan) {
    *scan =
        (struct scan){channels, .least = context_doubles(cx, channels),
                      .most = context_doubles(cx, channels), .mean = context_doubles(cx, channels)};
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

void scan_add(struct scan *scan, const struct scan *more) {
    bool is_first = scan->samples == 0;
    scan->samples += more->samples;
    scan->bits |= more->bits;
    scan->has_non_finite |= more->has_non_finite;
    double share = (double)more->samples / (double)scan->samples;
    for (int64_t i = 0; i < scan->channels; i++) {
        scan->least[i] = is_first ? more->least[i] : fmin(scan->least[i], more->least[i]);
        scan->most[i] = is_first ? more->most[i] : fmax(scan->most[i], more->most[i]);
        scan->mean[i] =
            is_first ? more->mean[i] : scan->mean[i] + share * (more->mean[i] - scan->mean[i]);
    }
}

struct scanning {
    const struct data *data;
    int64_t first, count, part_count;
    double *zeros, *strips;
    struct scan parts[MOST_PARTS];
};

static inline uint64_t bits_of(double value) {
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Sums the differences from the part's first sample, which is kept after the strip. */
static WIDEST_VECTORS(void, scan_part, (void *shared, int64_t part, int worker),
                      (shared, part, worker)) {
    struct scanning *work = shared;
    struct scan *scan = &work->parts[part];
    const int64_t c = scan->channels, first = work->first + work->count * part / work->part_count;
    const int64_t end = work->first + work->count * (part + 1) / work->part_count;
    double *strip = work->strips + (c + ROW_GAP) * (STRIP_SAMPLES + 1) * worker;
    double *level = strip + STRIP_SAMPLES * c, poison = 0;
    double *least = scan->least, *most = scan->most, *sums = scan->mean;
    uint64_t bits = 0;
    fetch_centred(work->data, work->zeros, first, 1, level);
    for (int64_t i = 0; i < c; i++)
        least[i] = most[i] = level[i];
    for (int64_t t = first; t < end; t += STRIP_SAMPLES) {
        int64_t held = smaller(STRIP_SAMPLES, end - t) * c;
        fetch_centred(work->data, work->zeros, t, held / c, strip);
        for (const double *sample = strip; sample < strip + held; sample += c) {
#pragma omp simd
            for (int64_t i = 0; i < c; i++) {
                least[i] = sample[i] < least[i] ? sample[i] : least[i];
                most[i] = sample[i] > most[i] ? sample[i] : most[i];
                sums[i] += sample[i] - level[i];
            }
        }
#pragma omp simd reduction(+ : poison) reduction(| : bits)
        for (int64_t k = 0; k < held; k++) {
            poison += 0 * strip[k]; /* NaN, unless it is finite */
            bits |= bits_of(strip[k]);
        }
    }
    for (int64_t i = 0; i < c; i++)
        sums[i] = level[i] + sums[i] / (double)(end - first);
    scan->samples = end - first;
    scan->bits = bits;
    scan->has_non_finite = isnan(poison);
}

enum status scan_on_host(struct context *cx, const struct data *data, int64_t first, int64_t end,
                         struct scan *scan) {
    const int64_t c = data->channels, row = c + ROW_GAP, count = end - first;
    const int64_t parts = smaller(MOST_PARTS, 1 + count * c / LEAST_PART_VALUES);
    const int workers = (int)smaller(parallel_share(cx), parts);
    struct arena scratch = {0};
    double *rows = arena_alloc(
        &scratch, row * (1 + 3 * parts + (int64_t)(STRIP_SAMPLES + 1) * workers), sizeof *rows);
    if (!rows)
        return FAIL_MEMORY(cx);
    struct scanning work = {data,  first, count,
                            parts, rows,  .strips = rows + row * (1 + 3 * parts)};
    for (int64_t part = 0; part < parts; part++) {
        double *own = rows + row * (1 + 3 * part);
        work.parts[part] = (struct scan){c, .least = own, .most = own + row, .mean = own + 2 * row};
    }
    parallel_for(workers, parts, scan_part, &work);
    for (int64_t part = 0; part < parts; part++)
        scan_add(scan, &work.parts[part]);
    arena_release(&scratch);
    return STATUS_OK;
}

/* A few roundings of the value itself, and those of one sum over the channels. MATLAB wrappers
 * widen float32 data, which keep their rounding. */
double scan_rounding(const struct scan *scan) {
    const uint64_t beyond_float32 = ((uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG)) - 1;
    double epsilon = scan->bits & beyond_float32 ? DBL_EPSILON : FLT_EPSILON;
    return epsilon * sqrt((16 + 2 * (double)scan->channels) / 12);
}
