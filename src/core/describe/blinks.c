#include "core/describe/blinks.h"

#include "base/counts.h"

#include <cblas.h>
#include <string.h>

enum { LEAST_BLINKS = 5, LEAST_MICROVOLTS = 100, LEAST_DEVIATIONS = 3 };
#define SECONDS_APART 0.3

struct peak {
    int64_t row;
    double height; /* 0 for an empty place */
};

/* The deviation is known only at the end, so each segment keeps all its high peaks. */
struct search {
    const struct segments *segments;
    const double *front;
    int64_t apart, places; /* for peaks in a segment */
    double *signals;       /* for each worker */
    double *squares;       /* for each segment */
    struct peak *peaks;
    double *maps; /* a row for each of those */
};

static bool is_peak(const double *signal, int64_t count, int64_t t, int64_t apart) {
    if (!(signal[t] > LEAST_MICROVOLTS) || t == 0 || t == count - 1)
        return false;
    for (int64_t other = larger(0, t - apart); other < smaller(count, t + apart + 1); other++)
        if (other < t ? signal[other] >= signal[t] : signal[other] > signal[t])
            return false;
    return true;
}

static bool search_segment(void *shared, int64_t index, double *rows, int worker) {
    const struct search *search = shared;
    const struct segments *segments = search->segments;
    int64_t c = segments->data->channels, count = segments->each[index].count;
    double *signal = search->signals + worker * segments->longest;
    if (!highpass_doubles(&segments->filter, rows, count, c, c))
        return false;
    cblas_dgemv(CblasRowMajor, CblasNoTrans, (int)count, (int)c, 1, rows, (int)c, search->front, 1,
                0, signal, 1);
    search->squares[index] = cblas_ddot((int)count, signal, 1, signal, 1);
    for (int64_t t = 0, place = index * search->places; t < count; t++)
        if (is_peak(signal, count, t, search->apart)) {
            memcpy(search->maps + place * c, rows + t * c, (size_t)c * sizeof *rows);
            search->peaks[place++] = (struct peak){t, signal[t]};
        }
    return true;
}

static void gather(const struct search *search, struct blinks *blinks) {
    const struct segments *segments = search->segments;
    int64_t c = segments->data->channels, places = segments->count * search->places;
    double squares = 0, samples = 0;
    for (int64_t index = 0; index < segments->count; index++) {
        squares += search->squares[index];
        samples += (double)segments->each[index].count;
    }
    double least = LEAST_DEVIATIONS * sqrt(squares / samples);
    for (int64_t place = 0; place < places; place++)
        if (search->peaks[place].height > least) {
            cblas_daxpy((int)c, 1, search->maps + place * c, 1, blinks->map, 1);
            if (blinks->count++ == 0 || place <= places / 2) {
                blinks->middle_segment = place / search->places;
                blinks->middle_row = search->peaks[place].row;
            }
        }
}

bool blinks_could_have_map(const struct data *data, const double *front, const double *map,
                           int64_t stride) {
    double largest = 0;
    for (int64_t i = 0; i < data->channels; i++)
        largest = fmax(largest, fabs(map[i * stride]) * channel_microvolts(data, i));
    return fabs(cblas_ddot((int)data->channels, front, 1, map, (int)stride)) > largest / 2;
}

enum status blinks_find(struct context *cx, const struct segments *segments, const double *front,
                        struct blinks *blinks) {
    const struct data *data = segments->data;
    struct search search = {segments, front, .apart = (int64_t)(SECONDS_APART * data->sample_rate)};
    search.places = segments->longest / search.apart + 1;
    search.signals = context_doubles(cx, segments->workers * segments->longest);
    search.squares = context_doubles(cx, segments->count);
    search.peaks = context_alloc(cx, segments->count * search.places, sizeof *search.peaks);
    search.maps = context_doubles(cx, segments->count * search.places * data->channels);
    *blinks = (struct blinks){.map = context_doubles(cx, data->channels)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(segments_visit(cx, segments, search_segment, &search));
    gather(&search, blinks);
    if (blinks->count < LEAST_BLINKS || !blinks_could_have_map(data, front, blinks->map, 1))
        blinks->count = 0;
    return STATUS_OK;
}
