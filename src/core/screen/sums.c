/* The screening's sums on the host. */
#include "core/screen/sums.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "base/vectors.h"

#include <cblas.h>
#include <string.h>

enum {
    TASK_VALUES = 1 << 17,
    STRIP_SAMPLES = 32,
    TOGETHER = 4,      /* samples that share one reading of the probes */
    PRODUCT_PARTS = 4, /* added in order, whatever the number of threads */
    ROOM_GAP = 16,     /* keeps the workers' cache lines apart */
};

/* One request, shared among threads. */
struct request {
    const struct data *data;
    const struct sample_span *spans;
    int64_t count, task_spans;
    double *zeros, *room;
    int64_t room_each;
    void (*sum)(const struct request *request, int64_t span, double *room);
    void *sums;
    const struct yardstick *yardstick;
    float quiet;
    uint8_t *marks;
    int box;
};

static void run_task(void *shared, int64_t task, int worker) {
    const struct request *request = shared;
    int64_t first = task * request->task_spans;
    for (int64_t k = first; k < smaller(first + request->task_spans, request->count); k++)
        request->sum(request, k, request->room + worker * request->room_each);
}

/* Gives each worker room for so many doubles. */
static enum status run_request(struct context *cx, struct request *request, int64_t room) {
    if (request->count == 0)
        return STATUS_OK;
    struct arena scratch = {0};
    int64_t c = request->data->channels;
    if (!request->task_spans)
        request->task_spans = TASK_VALUES / (c * request->spans[request->count / 2].count) + 1;
    int64_t tasks = (request->count - 1) / request->task_spans + 1;
    int workers = (int)smaller(parallel_share(cx), tasks);
    request->room_each = room + ROOM_GAP;
    request->zeros = arena_alloc(&scratch, c + workers * request->room_each, sizeof(double));
    if (!request->zeros)
        return FAIL_MEMORY(cx);
    request->room = request->zeros + c;
    parallel_for(workers, tasks, run_task, request);
    arena_release(&scratch);
    return context_check_stop(cx);
}

static inline void add_row(double *sum, const double *row, int64_t c) {
#pragma omp simd
    for (int64_t i = 0; i < c; i++)
        sum[i] += row[i];
}

/* ---- Channels ---- */

enum { LEAST, MOST, LEVEL, SUM, SQUARES, REPEATS, FINITE, BEFORE, CHANNEL_ROWS };

/* Sums the differences from the first finite value, so that offsets cost no digits. */
static WIDEST_VECTORS(void, sum_channels_of,
                      (const struct request *request, int64_t k, double *room),
                      (request, k, room)) {
    const struct sample_span span = request->spans[k];
    const int64_t c = request->data->channels;
    double *least = room + LEAST * c, *most = room + MOST * c, *level = room + LEVEL * c;
    double *sum = room + SUM * c, *squares = room + SQUARES * c, *repeats = room + REPEATS * c;
    double *finite = room + FINITE * c, *before = room + BEFORE * c,
           *strip = room + CHANNEL_ROWS * c;
    memset(room, 0, (size_t)(CHANNEL_ROWS * c) * sizeof *room);
    for (int64_t i = 0; i < c; i++)
        least[i] = INFINITY, most[i] = -INFINITY, before[i] = NAN;
    for (int64_t done = 0; done < span.count; done += STRIP_SAMPLES) {
        int64_t held = smaller(STRIP_SAMPLES, span.count - done);
        fetch_centred(request->data, request->zeros, span.first + done, held, strip);
        for (const double *sample = strip; sample < strip + held * c; sample += c)
#pragma omp simd
            for (int64_t i = 0; i < c; i++) {
                double value = sample[i] + 0 * sample[i]; /* an infinity becomes NaN */
                double from = finite[i] == 0 ? value : level[i], difference = value - from;
                double counted = value == value ? difference : 0;
                level[i] = from;
                sum[i] += counted;
                squares[i] += counted * counted;
                finite[i] += value == value ? 1 : 0;
                repeats[i] += value == before[i] ? 1 : 0;
                least[i] = value < least[i] ? value : least[i];
                most[i] = value > most[i] ? value : most[i];
                before[i] = value;
            }
    }
    struct channel_sums *sums = (struct channel_sums *)request->sums + k * c;
    for (int64_t i = 0; i < c; i++) {
        double count = finite[i] ? finite[i] : 1, mean = sum[i] / count;
        sums[i] = (struct channel_sums){least[i],
                                        most[i],
                                        finite[i] ? level[i] + mean : 0,
                                        squares[i] / count - mean * mean,
                                        (int32_t)repeats[i],
                                        span.count - (int32_t)finite[i]};
    }
}

static enum status sum_channels(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count,
                                struct channel_sums *sums) {
    struct request request = {summer->samples, spans, count, .sum = sum_channels_of, .sums = sums};
    return run_request(cx, &request, (CHANNEL_ROWS + STRIP_SAMPLES) * request.data->channels);
}

/* ---- Windows ---- */

/* In what follows, row 0 is the sample before the window, and its own begin at row 1. */

static bool is_uniform(const double *scale, const double *sample, int64_t c) {
    int64_t seen = 0, first = 0;
    for (int64_t i = 0; i < c; i++) {
        if (scale[i] && !seen++)
            first = i;
        else if (scale[i] && sample[i] != sample[first])
            return false;
    }
    return seen > 1;
}

/* Returns the channel that is stuck, or -1. */
static WIDEST_VECTORS(int32_t, mark_samples,
                      (const struct yardstick *yardstick, int64_t c, struct sample_span span,
                       const double *rows, uint8_t *marks),
                      (yardstick, c, span, rows, marks)) {
    const double *scale = yardstick->scale, *least = yardstick->least, *most = yardstick->most;
    for (int64_t t = 0; marks && t < span.count; t++) {
        const double *before = rows + t * c, *sample = before + c;
        int64_t seen = 0;
#pragma omp simd reduction(| : seen)
        for (int64_t i = 0; i < c; i++) {
            double value = sample[i];
            int64_t limit = ((value == least[i]) | (value == most[i])) ? MARK_AT_LIMIT : 0;
            int64_t repeat = value == before[i] ? MARK_REPEATS | limit : MARK_HELD;
            int64_t mark = value - value == 0 ? repeat : MARK_NOT_FINITE | MARK_HELD;
            seen |= scale[i] != 0 ? mark : 0;
        }
        seen ^= MARK_HELD; /* so far it meant that some channel moved */
        if (t == 0 && !span.continues)
            seen &= MARK_NOT_FINITE;
        marks[span.first + t] = (uint8_t)(seen | (is_uniform(scale, sample, c) ? MARK_UNIFORM : 0));
    }
    for (int64_t i = 0; i < c; i++) {
        int64_t t = 1;
        while (t < span.count && rows[(t + 1) * c + i] == rows[c + i])
            t++;
        if (scale[i] && t == span.count)
            return (int32_t)i;
    }
    return -1;
}

/* A channel with a value that is not finite has no mean, and so counts as 0 throughout. */
static WIDEST_VECTORS(void, scale_rows,
                      (const double *scale, int64_t c, int64_t count, const double *rows,
                       double *mean, float *scaled),
                      (scale, c, count, rows, mean, scaled)) {
    memset(mean, 0, (size_t)c * sizeof *mean);
    for (int64_t t = 1; t <= count; t++)
        add_row(mean, rows + t * c, c);
    const double share = 1 / (double)count;
    for (int64_t t = 0; t <= count; t++)
#pragma omp simd
        for (int64_t i = 0; i < c; i++) {
            double centre = share * mean[i] + 0 * mean[i]; /* an infinity becomes NaN */
            float value = (float)((rows[t * c + i] - centre) * scale[i]);
            float farthest = copysignf(FARTHEST_VALUE, value);
            float cut = isgreater(fabsf(value), FARTHEST_VALUE) ? farthest : 0;
            scaled[t * c + i] = islessequal(fabsf(value), FARTHEST_VALUE) ? value : cut;
        }
}

/* OpenBLAS takes a lock for each product on most processors, and these are many and small. */
static WIDEST_VECTORS(void, apply_probes,
                      (const float *probes, int64_t c, const float *scaled, int64_t count,
                       float (*y)[PROBES]),
                      (probes, c, scaled, count, y)) {
    enum { LANES = 8, VECTORS = 2 };
    typedef float lanes __attribute__((vector_size(LANES * sizeof(float)), aligned(4)));
    for (int64_t first = 0; first < count; first += TOGETHER)
        for (int p = 0; p < PROBES; p += VECTORS * LANES) {
            lanes sums[TOGETHER][VECTORS] = {0};
            for (int64_t i = 0; i < c; i++) {
                const lanes *weights = (const lanes *)(probes + i * PROBES + p);
#pragma GCC unroll 4
                for (int k = 0; k < TOGETHER; k++) {
                    float value = scaled[smaller(first + k, count - 1) * c + i];
                    sums[k][0] += value * weights[0];
                    sums[k][1] += value * weights[1];
                }
            }
            for (int k = 0; k < TOGETHER; k++)
                memcpy(y[first + k] + p, sums[k], sizeof sums[k]);
        }
}

static inline float dot(const float *a, const float *b) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int p = 0; p < PROBES; p++)
        sum += a[p] * b[p];
    return sum;
}

/* Returns the sample with the most. */
static inline int32_t find_energies(float (*y)[PROBES], int count, float *energies, float *mean) {
    int32_t most = 0;
    *mean = 0;
    for (int32_t t = 0; t < count; t++) {
        energies[t] = dot(y[t + 1], y[t + 1]);
        *mean += energies[t] / (float)count;
        most = energies[t] > energies[most] ? t : most;
    }
    return most;
}

static WIDEST_VECTORS(void, measure_window,
                      (float (*y)[PROBES], int count, float quiet, struct window_sums *sums),
                      (y, count, quiet, sums)) {
    float energies[LONGEST_WINDOW] = {0}, step[PROBES];
    int32_t top = sums->peak_at = find_energies(y, count, energies, sums->left);
    sums->peak = energies[top];
    sums->from = sums->to = top;
    for (int32_t t = 0; t < count; t++) {
        if (energies[t] >= sums->peak / 16) {
            sums->from = t < sums->from ? t : sums->from;
            sums->to = t > sums->to ? t : sums->to;
        }
        for (int p = 0; p < PROBES; p++)
            step[p] = y[t + 1][p] - y[t][p];
        float jump = dot(step, step);
        sums->jump_at = jump > sums->jump ? t : sums->jump_at;
        sums->jump = jump > sums->jump ? jump : sums->jump;
    }
    for (int peeled = 1; peeled <= PEELED_DIRECTIONS; peeled++) {
        sums->left[peeled] = sums->left[peeled - 1];
        if (sums->left[0] <= quiet || energies[top] == 0)
            continue;
        for (int p = 0; p < PROBES; p++)
            step[p] = y[top + 1][p] / sqrtf(energies[top]);
        for (int t = 1; t <= count; t++) {
            float along = dot(y[t], step);
            for (int p = 0; p < PROBES; p++)
                y[t][p] -= along * step[p];
        }
        top = find_energies(y, count, energies, &sums->left[peeled]);
    }
}

static void sum_window_of(const struct request *request, int64_t k, double *room) {
    const struct sample_span span = request->spans[k];
    const int64_t c = request->data->channels;
    double *mean = room, *rows = room + c;
    float(*y)[PROBES] = (void *)(rows + (span.count + 1) * c);
    float *scaled = y[span.count + TOGETHER];
    fetch_centred(request->data, request->zeros, span.first - span.continues,
                  span.count + span.continues, rows + (span.continues ? 0 : c));
    if (!span.continues)
        memcpy(rows, rows + c, (size_t)c * sizeof *rows);
    struct window_sums *sums = (struct window_sums *)request->sums + k;
    *sums = (struct window_sums){
        .stuck = mark_samples(request->yardstick, c, span, rows, request->marks)};
    scale_rows(request->yardstick->scale, c, span.count, rows, mean, scaled);
    apply_probes(request->yardstick->probes, c, scaled, span.count + 1, y);
    measure_window(y, span.count, request->quiet, sums);
}

static enum status sum_windows(const struct summer *summer, struct context *cx,
                               const struct sample_span *spans, int64_t count,
                               const struct yardstick *yardstick, float quiet,
                               struct window_sums *sums, uint8_t *marks) {
    struct request request = {summer->samples,      spans,        count,
                              .sum = sum_window_of, .sums = sums, .yardstick = yardstick,
                              .quiet = quiet};
    int64_t longest = 0;
    request.marks = marks;
    for (int64_t k = 0; k < count; k++)
        longest = larger(longest, spans[k].count);
    return run_request(cx, &request, (longest + TOGETHER) * (2 * request.data->channels + PROBES));
}

/* ---- Products ---- */

/* Adds to the upper triangle of its part. */
static WIDEST_VECTORS(void, sum_products_of,
                      (const struct request *request, int64_t k, double *room),
                      (request, k, room)) {
    const struct sample_span span = request->spans[k];
    const int64_t c = request->data->channels, box = request->box, boxes = span.count / box;
    double *mean = room, *rows = room + c;
    fetch_centred(request->data, request->zeros, span.first, boxes * box, rows);
    memset(mean, 0, (size_t)c * sizeof *mean);
    for (int64_t t = 0; t < boxes; t++) {
        double *sum = memmove(rows + t * c, rows + t * box * c, (size_t)c * sizeof *rows);
        for (int64_t next = t * box + 1; next < (t + 1) * box; next++)
            add_row(sum, rows + next * c, c);
        add_row(mean, sum, c);
    }
    for (int64_t t = 0; t < boxes; t++)
#pragma omp simd
        for (int64_t i = 0; i < c; i++) {
            double value = (rows[t * c + i] - mean[i] / (double)boxes) / (double)box;
            rows[t * c + i] = value - value == 0 ? value : 0;
        }
    cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)c, (int)boxes, 1, rows, (int)c, 1,
                (double *)request->sums + k / request->task_spans * c * c, (int)c);
}

static enum status sum_products(const struct summer *summer, struct context *cx,
                                const struct sample_span *spans, int64_t count, int box,
                                double *products) {
    const struct data *data = summer->samples;
    int64_t c = data->channels, longest = 0, values = 0;
    for (int64_t k = 0; k < count; k++) {
        longest = larger(longest, spans[k].count);
        values += spans[k].count * c;
    }
    int64_t parts = smaller(PRODUCT_PARTS, values / TASK_VALUES + 1);
    struct arena scratch = {0};
    double *sums = arena_alloc(&scratch, parts * c * c, sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(cx);
    struct request request = {
        data, spans, count, count / parts + 1, .sum = sum_products_of, .sums = sums, .box = box};
    enum status status = run_request(cx, &request, (1 + longest) * c);
    for (int64_t i = 0; i < c; i++)
        for (int64_t j = i; j < c; j++) {
            double sum = 0;
            for (int64_t part = 0; part < parts; part++)
                sum += sums[(part * c + i) * c + j];
            products[i * c + j] = products[j * c + i] = sum;
        }
    arena_release(&scratch);
    return status;
}

struct summer host_summer(const struct data *data) {
    return (struct summer){sum_channels, sum_windows, sum_products, data};
}
