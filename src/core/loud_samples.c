/* Which loud samples do harm. ICA gives a blink or any other single source a component, however
 * loud it is. Noise that fills many directions at once takes components from the other sources.
 * doc/trusting.md has the measurements behind the limits. */
#include "core/loudness.h"

#include "core/phrase.h"

#include <inttypes.h>

enum {
    BROAD_DIRECTIONS = 2,   /* a stretch is broad if it fills more than this many at once */
    BROAD_INFLATION = 2,    /* broad stretches do harm at this factor, in enough directions */
    NARROW_INFLATION = 100, /* any stretch does at this factor, in one direction */
    RARE_STRETCHES = 8,     /* what happens more often than this may be a sparse source */
    BROAD_PARTS = 3, /* broad stretches that cover a third are the recording, and no fault in it */
    NARROW_PARTS = 10,     /* and narrow ones that cover a tenth */
    FAINT_LOUDNESS = 16,   /* four times the usual amplitude */
    LEAST_PER_CHANNEL = 8, /* with fewer samples, any stretch holds a direction of its own */
    MOST_ROUNDS = 8,
    NEAR_SAMPLES = 16,
};

static void mark_stretch(const struct screening *screening, const struct stretch *stretch,
                         enum mark mark) {
    for (int64_t t = stretch->first; t < stretch->end; t++)
        if (!(screening->marks[t] & MARK_SET_ASIDE))
            screening->marks[t] |= mark;
}

/* Whether the stretches inflate the variance by `factor` in this many directions. The fringes of a
 * narrow stretch count with it, since a faint tail would hide a large factor. */
static enum status weigh(const struct screening *screening, const struct stretch *stretches,
                         int64_t count, int64_t directions, double factor, bool *harmful) {
    double energy = 0;
    int64_t length = 0;
    for (int64_t k = 0; k < count; k++) {
        energy += stretches[k].energy;
        length += stretches[k].end - stretches[k].first;
    }
    bool broad = directions > 1;
    /* Over several directions, the probes rarely miss two thirds of the energy. */
    *harmful = count > 0 &&
               screening->rest_samples >
                   LEAST_PER_CHANNEL * screening->rest.count + 4 * (int64_t)NEAR_SAMPLES &&
               directions <= screening->rest_rank.rank &&
               length < screening->rest_samples / (broad ? BROAD_PARTS : NARROW_PARTS) &&
               (!broad || 3 * energy > (double)directions * (1 - 1 / factor));
    if (!*harmful)
        return STATUS_OK;
    int64_t samples = screening->data->samples;
    for (int64_t k = 0; k < count; k++) {
        struct stretch wide = stretches[k];
        int64_t fringe = broad ? 0 : NEAR_SAMPLES + (wide.end - wide.first) / 2;
        wide.first = wide.first > fringe ? wide.first - fringe : 0;
        wide.end = wide.end + fringe < samples ? wide.end + fringe : samples;
        mark_stretch(screening, &wide, MARK_SUSPECT);
    }
    TRY(screening_inflates(screening, MARK_SUSPECT, factor, directions, harmful));
    uint8_t *marks = screening->marks;
#pragma omp simd
    for (int64_t t = 0; t < samples; t++)
        marks[t] &= (uint8_t)~MARK_SUSPECT;
    return STATUS_OK;
}

/* Marks only the worst of the stretches that do harm together: the others may be innocent, and
 * get their turn in the next round. */
static enum status mark_harmful(const struct screening *screening, const struct stretch *stretches,
                                int64_t count, bool *harmful) {
    struct stretch *broad = context_alloc(screening->cx, count + 1, sizeof *broad);
    if (!broad)
        return FAIL_MEMORY(screening->cx);
    int64_t broad_count = 0, tenth = screening->rest_rank.rank / 10;
    for (int64_t k = 0; k < count; k++)
        if (stretches[k].directions > BROAD_DIRECTIONS)
            broad[broad_count++] = stretches[k];
    TRY(weigh(screening, broad, broad_count, tenth > 3 ? tenth : 3, BROAD_INFLATION, harmful));
    for (int64_t k = 0; *harmful && k < broad_count && broad[k].energy > broad->energy / 4; k++)
        mark_stretch(screening, &broad[k], MARK_DOMINANT);
    if (*harmful)
        return STATUS_OK;
    int64_t rare = count < RARE_STRETCHES ? count : RARE_STRETCHES;
    TRY(weigh(screening, stretches, rare, 1, NARROW_INFLATION, harmful));
    /* The probes are too rough to say which of them it is. */
    for (int64_t k = 0; *harmful && k < rare; k++) {
        bool alone;
        TRY(weigh(screening, &stretches[k], 1, 1, NARROW_INFLATION, &alone));
        if (alone) {
            mark_stretch(screening, &stretches[k], MARK_DOMINANT);
            return STATUS_OK;
        }
    }
    for (int64_t k = 0; *harmful && k < rare && stretches[k].energy > stretches->energy / 4; k++)
        mark_stretch(screening, &stretches[k], MARK_DOMINANT);
    return STATUS_OK;
}

/* The fringes of a dominant stretch show only once it has been set aside. */
static bool mark_fringes(const struct screening *screening, const struct stretch *stretches,
                         int64_t count) {
    bool found = false;
    for (int64_t k = 0; k < count; k++) {
        struct stretch joined = stretches[k];
        bool is_fringe = false;
        int64_t from = joined.first - NEAR_SAMPLES, to = joined.end + NEAR_SAMPLES;
        for (int64_t t = from > 0 ? from : 0; t < to && t < screening->data->samples; t++)
            if (screening->marks[t] & MARK_DOMINANT) {
                is_fringe = true;
                joined.first = t < joined.first ? t : joined.first;
                joined.end = t > joined.end ? t : joined.end;
            }
        if (is_fringe)
            mark_stretch(screening, &joined, MARK_DOMINANT);
        found |= is_fringe;
    }
    return found;
}

static void close_gaps(const struct screening *screening) {
    for (int64_t t = 0, last = -1; t < screening->data->samples; t++) {
        if (!(screening->marks[t] & MARK_DOMINANT))
            continue;
        while (last >= 0 && t - last <= NEAR_SAMPLES && ++last < t)
            screening->marks[last] |= MARK_DOMINANT;
        last = t;
    }
}

/* While the worst samples set the scale, innocent ones beside them can seem loud too. Against the
 * rest alone they are faint. */
static enum status unmark_faint(const struct screening *screening) {
    const double *loudness;
    TRY(loudness_of_marked(screening, MARK_DOMINANT, &loudness));
    int64_t samples = screening->data->samples;
    double sum = 0, marked = 0;
    for (int64_t t = 0; t < samples; t++) {
        sum += loudness[t];
        marked += loudness[t] > 0;
    }
    double faint = fmin(FAINT_LOUDNESS, sum / fmax(marked, 1) / FAINT_LOUDNESS);
    for (int64_t t = 0; t < samples; t++)
        if (loudness[t] < faint)
            screening->marks[t] &= (uint8_t)~MARK_DOMINANT;
    return STATUS_OK;
}

/* Names the channels too, if few stand out. */
static enum status warn_of_dominant(const struct screening *screening) {
    struct context *cx = screening->cx;
    const struct data *data = screening->data;
    const struct channel_statistics *rest = &screening->rest;
    double *squares = context_doubles(cx, rest->count), most = 0;
    bool *loud = context_alloc(cx, rest->count, sizeof *loud);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t t = 0; t < data->samples; t++) {
        if (!(screening->marks[t] & MARK_DOMINANT))
            continue;
        fetch_sample(data, t, screening->chunk);
        for (int64_t i = 0; i < rest->count; i++) {
            double distance = screening->chunk[i] - rest->mean[i];
            squares[i] += distance ? pow(distance / rest->deviation[i], 2) : 0;
            most = fmax(most, squares[i]);
        }
    }
    int64_t loud_count = 0;
    for (int64_t i = 0; i < rest->count; i++) {
        loud[i] = squares[i] >= most / 16;
        loud_count += loud[i];
    }
    struct phrase finding = {0};
    bool one = phrase_add_samples(&finding, data, screening->marks, MARK_DOMINANT) == 1;
    phrase_add(&finding, " %s the data", one ? "dominates" : "dominate");
    if (loud_count <= rest->count / 2) {
        phrase_add(&finding, ", above all on ");
        phrase_add_channels(&finding, data, loud);
    }
    context_warn(cx, "%s; this will distort the components, so %s", finding.text,
                 how_to_leave_out(data, screening->marks, MARK_DOMINANT).text);
    return STATUS_OK;
}

static double farthest_value(const struct channel_statistics *channels, int64_t i) {
    double above = channels->most[i] - channels->mean[i];
    return above > channels->mean[i] - channels->least[i] ? channels->most[i] : channels->least[i];
}

struct spike {
    int64_t channel, sample; /* -1 if there is none */
    double value, share;
};

/* A spike is one sample with a quarter of its channel's variance, too far out to be chance. */
static struct spike find_spike(const struct screening *screening) {
    const struct channel_statistics *rest = &screening->rest;
    double samples = (double)screening->rest_samples, worst = fmax(15, 0.5 * sqrt(samples));
    struct spike spike = {.channel = -1, .sample = -1};
    for (int64_t i = 0; i < rest->count; i++) {
        if (channel_is_flat(rest, i))
            continue;
        double value = farthest_value(rest, i);
        double reach = fabs(value - rest->mean[i]) / rest->deviation[i];
        if (reach > worst) {
            worst = reach;
            spike = (struct spike){i, -1, value, reach * reach / (samples - 1)};
        }
    }
    for (int64_t t = 0; spike.channel >= 0 && spike.sample < 0; t++) {
        fetch_sample(screening->data, t, screening->chunk);
        if (!(screening->marks[t] & MARK_SET_ASIDE) &&
            screening->chunk[spike.channel] == spike.value)
            spike.sample = t;
    }
    return spike;
}

static void warn_of_spike(const struct screening *screening, struct spike spike) {
    struct phrase what = {0};
    screening->marks[spike.sample] |= MARK_DOMINANT;
    if (spike.value == 0)
        phrase_add(&what, "drops to zero");
    else
        phrase_add(&what, "has a spike of %g", spike.value);
    context_warn(screening->cx,
                 "channel %" PRId64 " %s at sample %" PRId64 ", which holds %.0f%% of its "
                 "variance; this will distort the components, so %s",
                 channel_number(screening->data, spike.channel), what.text,
                 data_origin(screening->data, spike.sample) + 1, 100 * spike.share,
                 how_to_leave_out(screening->data, screening->marks, MARK_DOMINANT).text);
}

/* Goes in rounds, because the worst stretch hides the others. Leaves the stretches that are loud
 * among the rest, unless the rounds ran out. */
static enum status set_harmful_aside(struct screening *screening, struct stretch **harmless,
                                     int64_t *harmless_count) {
    *harmless_count = 0;
    for (int round = 0; round < MOST_ROUNDS && screening->rest_rank.rank > 0; round++) {
        struct stretch *stretches;
        int64_t count;
        bool harmful;
        TRY(loud_stretches_find(screening, &stretches, &count));
        TRY(mark_harmful(screening, stretches, count, &harmful));
        bool fringed = round > 0 && !harmful && mark_fringes(screening, stretches, count);
        if (!harmful && !fringed) {
            *harmless = stretches;
            *harmless_count = count;
            break;
        }
        TRY(screening_set_aside(screening, MARK_DOMINANT));
    }
    return STATUS_OK;
}

enum status mark_all_bursts(struct screening *screening) {
    struct stretch *others = NULL;
    int64_t count, samples = screening->rest_samples;
    TRY(set_harmful_aside(screening, &others, &count));
    if (screening->rest_samples < samples && screening->rest_rank.rank > 0)
        TRY(unmark_faint(screening));
    for (int64_t k = 0; k < count; k++) {
        double mean_energy = others[k].energy * (double)screening->rest_samples /
                             (double)(others[k].end - others[k].first);
        if (others[k].directions > BROAD_DIRECTIONS &&
            mean_energy > FAINT_LOUDNESS * (double)screening->rest_rank.rank)
            mark_stretch(screening, &others[k], MARK_DOMINANT);
    }
    struct spike spike = find_spike(screening);
    if (spike.sample >= 0)
        screening->marks[spike.sample] |= MARK_DOMINANT;
    close_gaps(screening);
    return STATUS_OK;
}

enum status screen_loud_samples(struct screening *screening) {
    struct stretch *harmless;
    int64_t harmless_count, samples = screening->rest_samples;
    struct spike spike = find_spike(screening);
    TRY(set_harmful_aside(screening, &harmless, &harmless_count));
    int64_t dominant = samples - screening->rest_samples;
    if (dominant == 0 ||
        (dominant == 1 && spike.sample >= 0 && screening->marks[spike.sample] & MARK_DOMINANT)) {
        if (spike.sample >= 0)
            warn_of_spike(screening, spike);
        return STATUS_OK;
    }
    if (screening->rest_rank.rank > 0)
        TRY(unmark_faint(screening));
    spike = find_spike(screening);
    if (spike.sample >= 0)
        screening->marks[spike.sample] |= MARK_DOMINANT;
    close_gaps(screening);
    return warn_of_dominant(screening);
}
