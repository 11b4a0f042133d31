/* What recorders write in place of samples: zeros, a code, the last value, or a limit. */
#include "core/screening.h"

#include "base/parallel.h"
#include "core/phrase.h"

/* Lost samples do harm once they multiply the variance of the others by this, in any direction. */
#define HARMFUL_INFLATION 4

enum {
    CLIPPED_SAMPLES = 3, /* at a limit, in a row */
    PIECE_VALUES = 1 << 18,
    WORKER_ROWS = 4, /* two samples, the repeats, and a gap that keeps cache lines apart */
};

struct search {
    const struct screening *screening;
    int64_t piece_samples;
    double *varies; /* 1, or 0 for a flat channel */
    double *rows;
    bool limits_coincide; /* two channels have an extreme in common */
    bool finds_clipping;
    _Atomic bool searched;
};

static bool is_at_limit(const struct channel_statistics *channels, int64_t i, double value) {
    return (value == channels->least[i] || value == channels->most[i]) &&
           !channel_is_flat(channels, i);
}

static bool is_uniform(const struct principal_axes *varying, const double *sample) {
    for (int64_t k = 1; k < varying->count; k++)
        if (sample[varying->channel[k]] != sample[varying->channel[0]])
            return false;
    return varying->count > 1;
}

/* One event can bring several channels to their extremes, but not to the same value. */
static bool shares_a_limit(const struct channel_statistics *channels, const double *sample) {
    double limit = NAN;
    for (int64_t i = 0; i < channels->count; i++)
        if (is_at_limit(channels, i, sample[i])) {
            if (sample[i] == limit)
                return true;
            limit = sample[i];
        }
    return false;
}

static bool is_clipped(const struct channel_statistics *channels, const double *sample,
                       const double *repeats) {
    for (int64_t i = 0; i < channels->count; i++)
        if (repeats[i] >= CLIPPED_SAMPLES - 1 && is_at_limit(channels, i, sample[i]))
            return true;
    return false;
}

static void mark_within(uint8_t *marks, int64_t from, int64_t to, int64_t first, int64_t end,
                        enum mark mark) {
    for (int64_t t = from > first ? from : first; t <= to && t < end; t++)
        marks[t] |= mark;
}

/* A cheap test that clears most pieces of sound data. A uniform or held sample shows on any two
 * channels, and a stuck run holds two samples that are half its length apart. */
static bool may_have_lost(const struct search *search, int64_t first, int64_t end, double *rows) {
    const struct data *data = search->screening->data;
    const struct principal_axes *varying = &search->screening->rest_rank.correlation;
    int64_t count = data->channels;
    double last = NAN, *sample = rows, *earlier = rows + count;
    for (int64_t t = first; t < end; t++) {
        double one, other;
        fetch_values(data, t, varying->channel[0], 1, &one);
        fetch_values(data, t, varying->channel[varying->count > 1], 1, &other);
        if (one == other || one == last)
            return true;
        last = one;
        if ((t - first) % (STUCK_SAMPLES / 2))
            continue;
        fetch_sample(data, t, sample);
        for (int64_t i = 0; i < count; i++) {
            if (t > first && sample[i] == earlier[i] && search->varies[i])
                return true;
            earlier[i] = sample[i];
        }
    }
    return false;
}

static bool limits_coincide(const struct channel_statistics *channels) {
    for (int64_t i = 0; i < channels->count; i++)
        for (int64_t j = 0; j < i && !channel_is_flat(channels, i); j++)
            if (is_at_limit(channels, j, channels->least[i]) ||
                is_at_limit(channels, j, channels->most[i]))
                return true;
    return false;
}

/* Reads past both ends of its piece, to see the runs that cross them. */
static void search_piece(void *shared, int64_t piece, int worker) {
    struct search *search = shared;
    const struct screening *screening = search->screening;
    const double *least = screening->rest.least, *most = screening->rest.most;
    const double *varies = search->varies;
    int64_t count = screening->rest.count, samples = screening->data->samples;
    int64_t first = piece * search->piece_samples, end = first + search->piece_samples;
    double *rows = search->rows + count * WORKER_ROWS * worker, *repeats = rows + 2 * count;
    int64_t from = first ? first - STUCK_SAMPLES : 0;
    int64_t to = end + STUCK_SAMPLES < samples ? end + STUCK_SAMPLES : samples;
    if (!search->finds_clipping && !search->limits_coincide &&
        !may_have_lost(search, from, to, rows))
        return;
    search->searched = true;
    for (int64_t i = 0; i < 2 * count; i++)
        rows[i] = NAN;
    for (int64_t t = from; t < to; t++) {
        double *sample = rows + t % 2 * count, *last = rows + (t + 1) % 2 * count;
        double same = 0, longest = 0, at_limit = 0;
        fetch_sample(screening->data, t, sample);
#pragma omp simd reduction(+ : same, at_limit) reduction(max : longest)
        for (int64_t i = 0; i < count; i++) {
            double value = sample[i], weight = varies[i], repeated = value == last[i] ? weight : 0;
            double run = repeats[i] = (repeats[i] + 1) * repeated;
            longest = run > longest ? run : longest;
            same += repeated;
            at_limit += ((value == least[i]) | (value == most[i])) ? weight : 0;
        }
        if (is_uniform(&screening->rest_rank.correlation, sample))
            mark_within(screening->marks, t, t, first, end, MARK_UNIFORM);
        if (same == (double)screening->rest_rank.correlation.count)
            mark_within(screening->marks, t - 1, t, first, end, MARK_HELD);
        if (longest >= STUCK_SAMPLES - 1)
            mark_within(screening->marks, t + 1 - STUCK_SAMPLES, t, first, end, MARK_STUCK);
        else if (at_limit > 1 && shares_a_limit(&screening->rest, sample))
            mark_within(screening->marks, t, t, first, end, MARK_STUCK);
        if (search->finds_clipping && at_limit > 0 && is_clipped(&screening->rest, sample, repeats))
            mark_within(screening->marks, t + 1 - CLIPPED_SAMPLES, t, first, end, MARK_CLIPPED);
    }
    for (int64_t t = first; t < end && t < samples; t++)
        screening->marks[t] &= -screening->marks[t]; /* the lowest bit says the most */
}

static enum status mark_lost_samples(const struct screening *screening, bool finds_clipping,
                                     bool *possible) {
    struct context *cx = screening->cx;
    int64_t count = screening->rest.count;
    int workers = parallel_share(cx);
    struct search search = {
        .screening = screening,
        .piece_samples = PIECE_VALUES / count + 16 * (int64_t)STUCK_SAMPLES,
        .varies = context_doubles(cx, count),
        .rows = context_doubles(cx, count * WORKER_ROWS * workers),
        .limits_coincide = limits_coincide(&screening->rest),
        .finds_clipping = finds_clipping,
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++)
        search.varies[i] = !channel_is_flat(&screening->rest, i);
    parallel_for(workers, (screening->data->samples - 1) / search.piece_samples + 1, search_piece,
                 &search);
    *possible = search.searched;
    return STATUS_OK;
}

enum status mark_lost_and_clipped(const struct screening *screening) {
    bool possible;
    return mark_lost_samples(screening, true, &possible);
}

/* Follows whether a series of values are all one. Starts as all zeros. */
struct common_value {
    bool seen, differs;
    double value;
};

static void see_value(struct common_value *common, double value) {
    common->differs |= common->seen && value != common->value;
    common->seen = true;
    common->value = value;
}

static void describe_uniform(const struct screening *screening, int64_t marked,
                             struct phrase *phrase) {
    const struct data *data = screening->data;
    struct common_value common = {0};
    for (int64_t t = 0; t < data->samples; t++)
        if (screening->marks[t] & MARK_UNIFORM) {
            fetch_sample(data, t, screening->chunk);
            see_value(&common, screening->chunk[screening->rest_rank.correlation.channel[0]]);
        }
    if (marked == 1 && common.value != 0) {
        phrase_add(phrase, "every channel has a spike of %g at ", common.value);
        phrase_add_samples(phrase, data, screening->marks, MARK_UNIFORM);
    } else {
        phrase_add_samples(phrase, data, screening->marks, MARK_UNIFORM);
        phrase_add(phrase, " %s ", marked == 1 ? "is" : "are");
        if (common.differs || common.value == 0)
            phrase_add(phrase, "%s", common.differs ? "the same" : "zero");
        else
            phrase_add(phrase, "%g", common.value);
        phrase_add(phrase, " on every channel");
    }
    phrase_add(phrase, ", as when a recorder loses samples or a file is padded");
}

/* Calls a channel stuck where it is zero, at a limit, or the same as in the sample before. */
static enum status describe_stuck(const struct screening *screening, struct phrase *phrase) {
    struct context *cx = screening->cx;
    const struct data *data = screening->data;
    int64_t count = data->channels;
    double *times = context_doubles(cx, count), most_times = 0;
    bool *stuck = context_alloc(cx, count, sizeof *stuck);
    struct common_value *values = context_alloc(cx, count, sizeof *values), common = {0};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    double *sample = screening->chunk, *last = sample + count;
    for (int64_t t = 0; t < data->samples; t++) {
        if (!(screening->marks[t] & MARK_STUCK))
            continue;
        fetch_sample(data, t, sample);
        fetch_sample(data, t ? t - 1 : 1, last);
        for (int64_t i = 0; i < count; i++)
            if (!channel_is_flat(&screening->rest, i) &&
                (sample[i] == 0 || sample[i] == last[i] ||
                 is_at_limit(&screening->rest, i, sample[i]))) {
                most_times = fmax(most_times, ++times[i]);
                see_value(&values[i], sample[i]);
            }
    }
    for (int64_t i = 0; i < count; i++) {
        stuck[i] = times[i] > most_times / 4;
        if (stuck[i])
            see_value(&common, values[i].value);
        common.differs |= stuck[i] && values[i].differs;
    }
    bool one = phrase_add_channels(phrase, data, stuck) == 1;
    phrase_add(phrase, " %s ", one ? "is" : "are");
    if (common.differs || common.value == 0)
        phrase_add(phrase, "%s in ", common.differs ? "stuck" : "zero");
    else
        phrase_add(phrase, "stuck at %g in ", common.value);
    phrase_add_samples(phrase, data, screening->marks, MARK_STUCK);
    phrase_add(phrase, ", as when an amplifier drops out or saturates");
    return STATUS_OK;
}

static enum status describe(const struct screening *screening, enum mark mark, int64_t marked,
                            struct phrase *phrase) {
    if (mark == MARK_STUCK)
        return describe_stuck(screening, phrase);
    if (mark == MARK_UNIFORM) {
        describe_uniform(screening, marked, phrase);
        return STATUS_OK;
    }
    phrase_add(phrase, "no channel changes in ");
    phrase_add_samples(phrase, screening->data, screening->marks, mark);
    phrase_add(phrase, ", as when a recorder repeats the last sample in place of lost ones");
    return STATUS_OK;
}

static enum status judge(struct screening *screening, enum mark mark) {
    const struct data *data = screening->data;
    int64_t marked = 0, run = 0, longest = 0;
    for (int64_t t = 0; t < data->samples; t++) {
        run = screening->marks[t] & mark ? run + 1 : 0;
        marked += run > 0;
        longest = run > longest ? run : longest;
    }
    /* A channel that is stuck most of the time, such as a trigger, is like that by design. */
    if (marked == 0 || (mark != MARK_UNIFORM && marked > screening->rest_samples / 2))
        return STATUS_OK;
    bool harmful;
    TRY(screening_inflates(screening, mark, HARMFUL_INFLATION, 1, &harmful));
    bool beyond_chance = mark == MARK_STUCK ? longest >= NOTED_STUCK_SAMPLES
                                            : longest * data->channels >= STUCK_SAMPLES;
    if (!harmful && !beyond_chance)
        return STATUS_OK;
    struct phrase finding = {0};
    TRY(describe(screening, mark, marked, &finding));
    if (!harmful) {
        context_note(screening->cx, "%s; this adds little to the data's variance", finding.text);
        return STATUS_OK;
    }
    context_warn(screening->cx, "%s; this will distort the components, so %s", finding.text,
                 how_to_leave_out(data, screening->marks, mark).text);
    return screening_set_aside(screening, mark);
}

enum status screen_lost_samples(struct screening *screening) {
    bool possible;
    TRY(mark_lost_samples(screening, false, &possible));
    if (!possible)
        return STATUS_OK;
    const enum mark kinds[] = {MARK_UNIFORM, MARK_HELD, MARK_STUCK};
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds && screening->rest_rank.rank > 0; k++)
        TRY(judge(screening, kinds[k]));
    return STATUS_OK;
}
