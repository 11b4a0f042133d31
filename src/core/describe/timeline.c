#include "core/describe/timeline.h"

#include "base/counts.h"

#include <string.h>

int64_t timeline_row(const struct timeline *timeline, int64_t sample) {
    const struct kept_stretch *low = timeline->stretches, *high = low + timeline->stretch_count - 1;
    while (low < high) {
        const struct kept_stretch *middle = low + (high - low) / 2;
        if (middle->origin + middle->count > sample)
            high = middle;
        else
            low = middle + 1;
    }
    return low->row + smaller(larger(sample - low->origin, 0), low->count);
}

struct sample_ranges timeline_stretches(struct context *cx, const struct timeline *timeline,
                                        int64_t longest) {
    int64_t count = 0;
    struct sample_range *each =
        context_alloc(cx, timeline->stretch_count + timeline->rows / longest, sizeof *each);
    for (int64_t i = 0; each && i < timeline->stretch_count; i++) {
        const struct kept_stretch *stretch = &timeline->stretches[i];
        int64_t parts = 1 + (stretch->count - 1) / longest;
        for (int64_t part = 0; part < parts; part++)
            each[count++] =
                (struct sample_range){stretch->row + stretch->count * part / parts,
                                      stretch->row + stretch->count * (part + 1) / parts};
    }
    return (struct sample_ranges){each, count};
}

struct windows windows_over(struct context *cx, struct sample_ranges ranges, int length,
                            bool in_pairs) {
    int64_t count = 0, rows = ranges.count ? ranges.each[ranges.count - 1].end : 0;
    int64_t *starts = context_alloc(cx, 2 * rows / length, sizeof *starts);
    for (int64_t i = 0; starts && i < ranges.count; i++) {
        int64_t covered = ranges.each[i].end - ranges.each[i].first;
        covered -= in_pairs ? covered % length : 0;
        for (int64_t j = 0; (j * length + 1) / 2 + length <= covered; j++)
            starts[count++] = ranges.each[i].first + (j * length + 1) / 2;
    }
    return (struct windows){starts, count, length};
}

struct fourier_plan fourier_plan_for(struct context *cx, struct windows windows,
                                     struct fourier_shape shape, double *taper_squares) {
    int64_t half = folded_length(windows.length);
    float *cosines = context_alloc(cx, half * shape.bins, sizeof *cosines);
    float *sines = context_alloc(cx, half * shape.bins, sizeof *sines);
    *taper_squares = 0;
    for (int64_t t = 0; cosines && sines && t < half; t++) {
        double from_middle = (windows.length - 1) / 2.0 - (double)t;
        double hann = 0.5 + 0.5 * cos(2 * M_PI * from_middle / shape.taper_period);
        double taper = shape.pedestal + (1 - shape.pedestal) * hann;
        double share = from_middle > 0 ? 1 : 0.5; /* folding doubles the middle sample */
        *taper_squares += 2 * share * taper * taper;
        for (int bin = 0; bin < shape.bins; bin++) {
            double angle = 2 * M_PI * from_middle * (shape.first_bin + bin) / shape.period;
            cosines[t * shape.bins + bin] = (float)(share * taper * cos(angle));
            sines[t * shape.bins + bin] = (float)(share * taper * sin(angle));
        }
    }
    return (struct fourier_plan){windows, shape.bins, cosines, sines};
}

struct lag_plan lag_plan_for(struct context *cx, struct windows windows, int lags) {
    int log_size = 1;
    while (INT64_C(1) << log_size < (int64_t)windows.length + lags)
        log_size++;
    float *twiddles = context_alloc(cx, INT64_C(2) << log_size, sizeof *twiddles);
    for (int64_t half = 1; twiddles && half < INT64_C(1) << log_size; half *= 2)
        for (int64_t j = 0; j < half; j++) {
            twiddles[2 * (half + j)] = (float)cos(M_PI * (double)j / (double)half);
            twiddles[2 * (half + j) + 1] = (float)-sin(M_PI * (double)j / (double)half);
        }
    return (struct lag_plan){windows, lags, log_size, twiddles};
}

static void clip_windows(struct context *cx, struct windows *windows, int64_t first, int64_t rows) {
    int64_t count = 0, *starts = context_alloc(cx, windows->count, sizeof *starts);
    for (int64_t w = 0; starts && w < windows->count; w++)
        if (windows->starts[w] >= first && windows->starts[w] + windows->length <= first + rows)
            starts[count++] = windows->starts[w] - first;
    *windows = (struct windows){starts, count, windows->length};
}

/* Those outside become empty, and keep their places. */
static void clip_ranges(struct context *cx, struct sample_ranges *ranges, int64_t first,
                        int64_t rows) {
    struct sample_range *each = context_alloc(cx, ranges->count, sizeof *each);
    for (int64_t i = 0; each && i < ranges->count; i++)
        each[i] = (struct sample_range){smaller(larger(ranges->each[i].first - first, 0), rows),
                                        smaller(larger(ranges->each[i].end - first, 0), rows)};
    ranges->each = each;
}

struct signal_plan signal_plan_part(struct context *cx, const struct signal_plan *whole,
                                    int64_t all_rows, int64_t first, int64_t rows) {
    struct signal_plan part = *whole;
    if (rows == all_rows)
        return part;
    clip_ranges(cx, &part.ranges, first, rows);
    clip_ranges(cx, &part.beat_ranges, first, rows);
    clip_windows(cx, &part.mean_spectrum.windows, first, rows);
    clip_windows(cx, &part.median_spectrum.windows, first, rows);
    clip_windows(cx, &part.lagged.windows, first, rows);
    float *references = context_alloc(cx, whole->reference_count * rows, sizeof *references);
    for (int r = 0; references && r < whole->reference_count; r++)
        memcpy(references + r * rows, whole->references + r * all_rows + first,
               (size_t)rows * sizeof *references);
    part.references = references;
    return part;
}
