#include "core/describe/cleaning.h"

#include "base/counts.h"
#include "core/activations.h"
#include "core/describe/blinks.h"
#include "core/describe/scalp.h"

#include <cblas.h>
#include <inttypes.h>

enum { END_OF_FRONT = 2, FIRST_BACK = 5 };
enum { MOST_POINTS = 1000, EXCERPT_SECONDS = 10, HIGHEST_HZ = 70 };
enum { ALPHA_FROM_HZ = 8, ALPHA_TO_HZ = 12 };

/* In degrees: down from the vertex, and round from the nose to the right. */
static const double site_angles[SITES][2] = {{90, -18}, {90, 18},   {90, -90}, {0, 0},
                                             {90, 90},  {90, -162}, {90, 180}, {90, 162}};
#define FARTHEST_FROM_SITE 35.0

/* The channel that stands for a site, or -1. */
static int64_t channel_at(const struct data *data, int site) {
    double down = site_angles[site][0] * M_PI / 180, round = site_angles[site][1] * M_PI / 180;
    double best = cos(FARTHEST_FROM_SITE * M_PI / 180);
    int64_t nearest = -1;
    for (int64_t i = 0; i < data->channels; i++) {
        const struct position *at = channel_position(data, i);
        double cosine =
            at ? sin(down) * (sin(round) * at->right + cos(round) * at->front) + cos(down) * at->up
               : -1;
        if (cosine > best) {
            best = cosine;
            nearest = i;
        }
    }
    return nearest;
}

/* Marks the shown channels at the back of the head, and weighs those at the front. */
static void choose_channels(const struct data *data, struct cleaning *cleaning, double *front,
                            bool is_back[SITES]) {
    int front_count = 0;
    for (int site = 0; site < SITES; site++) {
        int64_t channel = channel_at(data, site);
        if (channel < 0 ||
            (cleaning->shown_count && channel == cleaning->shown[cleaning->shown_count - 1]))
            continue;
        if (site < END_OF_FRONT) {
            front[channel] = channel_microvolts(data, channel);
            front_count++;
        }
        is_back[cleaning->shown_count] = site >= FIRST_BACK;
        cleaning->shown[cleaning->shown_count++] = channel;
    }
    if (front_count)
        cblas_dscal((int)data->channels, 1.0 / front_count, front, 1);
    int64_t spread = cleaning->shown_count ? 0 : smaller(SITES, data->channels);
    for (int64_t k = 0; k < spread; k++)
        cleaning->shown[cleaning->shown_count++] = k * data->channels / spread;
}

/* A component that alone leaves too much must go, provided that it lies over the eyes. */
static void share_out_blinks(const struct data *data, const double *front,
                             const struct blinks *blinks, struct cleaning *cleaning) {
    int c = (int)data->channels, n = (int)cleaning->components;
    double height = cblas_ddot(c, front, 1, blinks->map, 1), left = 1;
    double *shares = cleaning->blink_shares;
    for (int64_t k = 0; k < n; k++) {
        shares[k] = cblas_ddot(c, front, 1, cleaning->mixing + k, n) / height *
                    cblas_ddot(c, cleaning->unmixing + k * c, 1, blinks->map, 1);
        left -= cleaning->removed[k] ? shares[k] : 0;
    }
    while (cleaning->takes_blinks && left > MOST_BLINK_LEFT) {
        int64_t best = -1;
        for (int64_t k = 0; k < n; k++)
            if (!cleaning->removed[k] && shares[k] > (best < 0 ? MOST_BLINK_LEFT : shares[best]) &&
                blinks_could_have_map(data, front, cleaning->mixing + k, n))
                best = k;
        if (best < 0)
            break;
        cleaning->removed[best] = true;
        left -= shares[best];
    }
    cleaning->blink_left = fabs(left);
}

/* The signals are the shown channels before, and then after. */
struct comparison {
    const struct segments *segments;
    struct cleaning *cleaning;
    int signals, window;
    double *projection; /* signals x channels */
    double *waves;      /* each bin's tapered cosine and sine, x window */
    double *scratch;    /* for each worker: the signals of a segment, and a window's coefficients */
    int64_t scratch_values;
    double *powers;            /* segments x bins x signals */
    int64_t shown, shown_from; /* the excerpt's segment, and its first sample there */
};

static void plan_projection(const struct data *data, struct comparison *work) {
    const struct cleaning *cleaning = work->cleaning;
    int64_t c = data->channels, n = cleaning->components;
    for (int64_t s = 0; s < cleaning->shown_count; s++) {
        int64_t channel = cleaning->shown[s];
        double *before = work->projection + s * c, *after = before + cleaning->shown_count * c;
        double unit = before[channel] = after[channel] = channel_microvolts(data, channel);
        for (int64_t k = 0; k < n; k++)
            if (cleaning->removed[k])
                cblas_daxpy((int)c, -unit * cleaning->mixing[channel * n + k],
                            cleaning->unmixing + k * c, 1, after, 1);
    }
}

/* Under a Hann taper, scaled so that squared coefficients are densities. */
static void plan_waves(double rate, struct comparison *work) {
    int64_t length = work->window;
    double scale = sqrt(2 / (rate * 0.375 * (double)length));
    for (int64_t t = 0; t < length; t++) {
        double turn = 2 * M_PI * (double)t / (double)length, taper = scale * (1 - cos(turn)) / 2;
        for (int64_t bin = 0; bin < work->cleaning->bins; bin++) {
            work->waves[2 * bin * length + t] = taper * cos((double)(bin + 1) * turn);
            work->waves[(2 * bin + 1) * length + t] = taper * sin((double)(bin + 1) * turn);
        }
    }
}

static int64_t excerpt_step(double rate) {
    return (int64_t)ceil(EXCERPT_SECONDS * rate / MOST_POINTS);
}

static bool compare_segment(void *shared, int64_t index, double *rows, int worker) {
    const struct comparison *work = shared;
    const struct data *data = work->segments->data;
    struct cleaning *cleaning = work->cleaning;
    int64_t count = work->segments->each[index].count, m = work->signals, bins = cleaning->bins;
    double *coefficients = work->scratch + worker * work->scratch_values;
    double *signals = coefficients + 2 * bins * m, *powers = work->powers + index * bins * m;
    unmix_samples(work->projection, m, data->channels, rows, count, signals);
    if (!highpass_doubles(&work->segments->filter, signals, count, m, m))
        return false;
    for (int64_t first = 0; bins > 0 && first + work->window <= count; first += work->window) {
        cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)(2 * bins), (int)m,
                    work->window, 1, work->waves, work->window, signals + first * m, (int)m, 0,
                    coefficients, (int)m);
        for (int64_t k = 0; k < 2 * bins * m; k++)
            powers[k / (2 * m) * m + k % m] += coefficients[k] * coefficients[k];
    }
    int64_t step = excerpt_step(data->sample_rate);
    for (int64_t k = 0; index == work->shown && k < m * cleaning->points; k++)
        cleaning->excerpt[k] =
            signals[(work->shown_from + k % cleaning->points * step) * m + k / cleaning->points];
    return true;
}

/* Around the middle blink, if there is one. */
static void place_excerpt(const struct blinks *blinks, struct comparison *work) {
    const struct segments *segments = work->segments;
    struct cleaning *cleaning = work->cleaning;
    double rate = segments->data->sample_rate;
    work->shown = blinks->count ? blinks->middle_segment : segments->count / 2;
    const struct segment *segment = &segments->each[work->shown];
    int64_t length = smaller(segment->count, (int64_t)(EXCERPT_SECONDS * rate));
    int64_t centred = blinks->count ? blinks->middle_row - length / 2 : 0;
    work->shown_from = larger(0, smaller(centred, segment->count - length));
    cleaning->points = length / excerpt_step(rate);
    cleaning->point_seconds = (double)excerpt_step(rate) / rate;
    cleaning->excerpt_seconds = (double)(segment->first + work->shown_from) / rate;
}

static void sum_spectra(const struct comparison *work, const bool is_back[SITES]) {
    struct cleaning *cleaning = work->cleaning;
    int64_t m = work->signals, shown = cleaning->shown_count, bins = cleaning->bins, windows = 0;
    double alpha[2] = {0};
    for (int64_t index = 0; index < work->segments->count; index++)
        windows += work->segments->each[index].count / work->window;
    for (int64_t k = 0; k < work->segments->count * bins * m; k++) {
        int64_t bin = k / m % bins, side = k % m / shown,
                hz = lround((double)(bin + 1) * cleaning->bin_hz);
        cleaning->spectra[side * bins + bin] += work->powers[k] / (double)(windows * shown);
        if (is_back[k % shown] && hz >= ALPHA_FROM_HZ && hz <= ALPHA_TO_HZ)
            alpha[side] += work->powers[k];
    }
    cleaning->alpha_left = alpha[0] > 0 ? alpha[1] / alpha[0] : NAN;
}

static enum status compare(struct context *cx, const struct segments *segments,
                           const struct blinks *blinks, const bool is_back[SITES],
                           struct cleaning *cleaning) {
    const struct data *data = segments->data;
    int64_t m = 2 * cleaning->shown_count;
    int64_t window = larger(1, smaller(lround(data->sample_rate), segments->longest));
    struct comparison work = {segments, cleaning, .signals = (int)m, .window = (int)window};
    cleaning->bin_hz = data->sample_rate / (double)window;
    cleaning->bins = smaller((window - 1) / 2, (int64_t)(HIGHEST_HZ / cleaning->bin_hz));
    place_excerpt(blinks, &work);
    work.projection = context_doubles(cx, m * data->channels);
    work.waves = context_doubles(cx, 2 * cleaning->bins * window);
    work.scratch_values = (2 * cleaning->bins + segments->longest) * m;
    work.scratch = context_doubles(cx, segments->workers * work.scratch_values);
    work.powers = context_doubles(cx, segments->count * cleaning->bins * m);
    cleaning->spectra = context_doubles(cx, 2 * cleaning->bins);
    cleaning->excerpt = context_doubles(cx, m * cleaning->points);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    plan_projection(data, &work);
    plan_waves(data->sample_rate, &work);
    TRY(segments_visit(cx, segments, compare_segment, &work));
    sum_spectra(&work, is_back);
    return STATUS_OK;
}

static void warn_of_figures(struct context *cx, const struct cleaning *cleaning) {
    int64_t worst = 0;
    for (int64_t k = 0; k < cleaning->components; k++)
        if (cleaning->removed[worst] ||
            (!cleaning->removed[k] && cleaning->blink_shares[k] > cleaning->blink_shares[worst]))
            worst = k;
    if (cleaning->blink_left > MOST_BLINK_LEFT)
        context_warn(cx,
                     "%.0f%% of the blinks' height is left after cleaning; of the components that "
                     "are kept, number %" PRId64 " carries the most",
                     100 * cleaning->blink_left, worst + 1);
    if (cleaning->alpha_left < LEAST_ALPHA_LEFT)
        context_warn(cx,
                     "only %.0f%% of the alpha rhythm at the back of the head is left after "
                     "cleaning, so a removed component may be the brain's",
                     100 * cleaning->alpha_left);
}

/* By how much the channels vary in the middle segment. */
static enum status settle_unit(struct context *cx, const struct segments *segments,
                               struct data *data) {
    const struct segment *middle = &segments->each[segments->count / 2];
    int64_t c = data->channels, count = smaller(middle->count, (int64_t)data->sample_rate);
    double *microvolts = context_doubles(cx, c), *first = context_doubles(cx, c), squares = 0;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(data_check_reading(cx, fetch_centred(data, microvolts, middle->first, 1, first)));
    TRY(data_check_reading(cx, fetch_centred(data, first, middle->first, count, segments->rows)));
    for (int64_t k = 0; k < count * c; k++)
        squares += pow(segments->rows[k] * channel_microvolts(data, k % c), 2);
    double unit = unit_in_microvolts(sqrt(squares / (double)(count * c)));
    for (int64_t i = 0; i < c; i++)
        microvolts[i] = unit * channel_microvolts(data, i);
    data->microvolts = microvolts;
    return STATUS_OK;
}

enum status cleaning_measure(struct context *cx, const struct data *given,
                             struct cleaning *cleaning) {
    struct data own = *given, *data = &own;
    struct segments segments;
    struct blinks blinks;
    bool is_back[SITES] = {0};
    double *front = context_doubles(cx, data->channels);
    cleaning->blink_shares = context_doubles(cx, cleaning->components);
    cleaning->blink_left = cleaning->alpha_left = NAN;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(segments_plan(cx, data, &segments));
    if (segments.count == 0)
        return STATUS_OK;
    TRY(settle_unit(cx, &segments, data));
    choose_channels(data, cleaning, front, is_back);
    TRY(blinks_find(cx, &segments, front, &blinks));
    cleaning->blinks = blinks.count;
    if (blinks.count)
        share_out_blinks(data, front, &blinks, cleaning);
    TRY(compare(cx, &segments, &blinks, is_back, cleaning));
    warn_of_figures(cx, cleaning);
    return STATUS_OK;
}
