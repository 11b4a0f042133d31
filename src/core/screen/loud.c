/* Which loud windows do harm. ICA gives a blink, a seizure or any other single source a component,
 * however loud it is. Noise that fills many directions at once takes components from the sources,
 * and so do events that each have a map of their own. */
#include "core/screen/survey.h"

#include <cblas.h>

/* Energies are multiples of a sound sample's. */
enum {
    BURST = 16,        /* in the directions beyond the loudest few */
    LASTING_BURST = 4, /* where such windows together double the variance */
    BURST_EDGE = 3,
    EVENT = 32,      /* in one sample, or in the jump to it */
    FAINT_EVENT = 8, /* may be the smaller kin of a loud one */
    EVENT_EDGE = 2,  /* on average in a window */
    LASTING_SECONDS = 2,
    KIN = 2, /* other events with its map make an event a source */
    MOST_KIN_TRIED = 1024,
    LEAST_ROWS_A_CHANNEL = 6,
    FAR_WINDOWS = 24, /* levels that differ this far to each side of a step are taken to stay */
    MANY_LONE = 6,    /* loud smooth events without kin, beyond which faint ones are like them */
    BATCH = 256,
};
#define SAME_MAP 0.85 /* a cosine */
#define ABRUPT 0.9    /* the jump's energy over the peak's; a blink at 128 Hz has up to 0.75 */
#define HARMLESS 0.05 /* the variance that all lone events together may add, for each channel */

static float broad_energy(const struct survey *survey, int64_t window) {
    int64_t peeled = larger(1, smaller(PEELED_DIRECTIONS, survey->watched / 3));
    return survey->is_taken[window] ? 0 : survey->window_sums[window].left[peeled] / survey->usual;
}

static bool is_joined(const struct survey *survey, int64_t window) {
    return window < survey->windows.count && survey->windows.each[window].continues &&
           !survey->is_taken[window] && !survey->is_taken[window - 1];
}

/* The windows from `first` to `last`, less their quiet ends. */
static struct finding measure(const struct survey *survey, int64_t first, int64_t last) {
    const struct sample_span *spans = survey->windows.each;
    const struct window_sums *sums = survey->window_sums;
    struct finding finding = {FOUND_BURST, spans[first].first + sums[first].from,
                              spans[last].first + sums[last].to + 1, .channel = -1};
    for (int64_t k = first; k <= last; k++)
        finding.energy += (double)sums[k].left[0] * spans[k].count / (double)survey->windows.rows;
    return finding;
}

/* Whether a window holds the first or last few samples of the burst in its neighbour. */
static bool is_fringe(const struct survey *survey, int64_t window, int64_t neighbour) {
    const struct window_sums *sums = survey->window_sums;
    return sums[window].peak > fmaxf(sums[neighbour].peak / 16, FAINT_EVENT * survey->usual_peak);
}

/* Finds the next broad windows in a row from `*first` on, and returns their mean energy, or 0. */
static double next_broad(const struct survey *survey, int64_t *first, int64_t *last) {
    while (*first < survey->windows.count && broad_energy(survey, *first) <= BURST_EDGE)
        ++*first;
    if (*first == survey->windows.count)
        return 0;
    double sum = broad_energy(survey, *last = *first);
    while (is_joined(survey, *last + 1) && broad_energy(survey, *last + 1) > BURST_EDGE)
        sum += broad_energy(survey, ++*last);
    return sum / (double)(*last + 1 - *first);
}

/* A clenched jaw is about 10 times as loud as the rest, and ICA should see it. */
static enum status find_bursts(struct survey *survey) {
    double energy, moderate = 0;
    for (int64_t first = 0, last = 0; (energy = next_broad(survey, &first, &last)) > 0;
         first = last + 1)
        moderate +=
            energy > LASTING_BURST && energy <= BURST ? energy * (double)(last + 1 - first) : 0;
    double limit = moderate > (double)survey->windows.count ? LASTING_BURST : BURST;
    for (int64_t first = 0, last = 0; (energy = next_broad(survey, &first, &last)) > 0;
         first = last + 1) {
        if (energy <= limit)
            continue;
        first -= is_joined(survey, first) && is_fringe(survey, first - 1, first);
        last += is_joined(survey, last + 1) && is_fringe(survey, last + 1, last);
        struct finding burst = measure(survey, first, last);
        burst.directions = smaller(burst.end - burst.first, survey->watched);
        TRY(survey_add(survey, burst));
        memset(survey->is_taken + first, true, (size_t)(last + 1 - first));
    }
    return STATUS_OK;
}

/* Loud windows in a row that fill few directions. */
struct event {
    int64_t first, last, loudest; /* windows */
    int64_t jump_row;
    float peak, jump;
    float whitened[PROBES], plain[PROBES]; /* its map, after and before whitening */
    float shift[PROBES], later[PROBES];    /* the level after it less that before, whitened */
};

/* The jump out of a finding belongs to that. */
static float own_jump(const struct survey *survey, int64_t window) {
    const struct window_sums *sums = &survey->window_sums[window];
    return sums->jump_at == 0 && !is_joined(survey, window) ? 0 : sums->jump;
}

static bool stands_out(const struct survey *survey, int64_t window) {
    /* A jump is the difference of two samples, so it has twice their energy by chance. */
    float most = fmaxf(survey->window_sums[window].peak, own_jump(survey, window) / 2);
    return !survey->is_taken[window] && most > FAINT_EVENT * survey->usual_peak;
}

static bool goes_on(const struct survey *survey, int64_t window) {
    return is_joined(survey, window) &&
           (stands_out(survey, window) ||
            survey->window_sums[window].left[0] > EVENT_EDGE * survey->usual);
}

/* Returns how many there are. `events` may be null. */
static int64_t list_events(const struct survey *survey, struct event *events) {
    int64_t count = 0;
    for (int64_t k = 0; k < survey->windows.count; k++) {
        if (!stands_out(survey, k))
            continue;
        struct event event = {.first = k};
        for (;; k++) {
            const struct window_sums *sums = &survey->window_sums[k];
            if (sums->peak > event.peak || k == event.first)
                event.peak = sums->peak, event.loudest = k;
            if (own_jump(survey, k) >= event.jump) {
                event.jump = own_jump(survey, k);
                event.jump_row = survey->windows.each[k].first + sums->jump_at;
            }
            /* A slow wave is quiet at its crest. */
            if (!goes_on(survey, k + 1) && !(is_joined(survey, k + 1) && goes_on(survey, k + 2)))
                break;
        }
        event.last = k;
        /* A blink just before a far louder event is no part of it. */
        while (fmaxf(survey->window_sums[event.first].peak, own_jump(survey, event.first)) <
               event.peak / 256)
            event.first++;
        if (events)
            events[count] = event;
        count++;
    }
    return count;
}

enum place { BASE, TOP, BEFORE, AFTER, EARLIER, LATER, PLACES };

/* The map is its jump, or else its peak less the mean of that window. */
static struct sample_span span_at(const struct survey *survey, const struct event *event,
                                  enum place place) {
    const struct sample_span *spans = survey->windows.each;
    if (place == BEFORE)
        return spans[event->first - is_joined(survey, event->first)];
    if (place == AFTER)
        return spans[event->last + is_joined(survey, event->last + 1)];
    if (place == EARLIER || place == LATER) {
        int64_t window = place == LATER ? event->last : event->first,
                step = place == LATER ? 1 : -1;
        for (int k = 0; k < FAR_WINDOWS && window + (step > 0) < survey->windows.count &&
                        spans[window + (step > 0)].continues;
             k++)
            window += step;
        return spans[window];
    }
    if (event->jump > event->peak)
        return (struct sample_span){event->jump_row - (place == BASE), 1, false};
    int64_t peak = spans[event->loudest].first + survey->window_sums[event->loudest].peak_at;
    return place == BASE ? spans[event->loudest] : (struct sample_span){peak, 1, false};
}

static float scaled_change(const struct channel_sums *from, const struct channel_sums *to,
                           double scale) {
    return (float)fmax(-FARTHEST_VALUE, fmin((to->mean - from->mean) * scale, FARTHEST_VALUE));
}

/* The sums of each place lie `apart`. */
static void find_map(const struct survey *survey, const struct channel_sums *at, int64_t apart,
                     struct event *event) {
    for (int64_t i = 0; i < survey->channels; i++, at++) {
        float height = scaled_change(at + BASE * apart, at + TOP * apart, survey->scale[i]);
        float shift = scaled_change(at + BEFORE * apart, at + AFTER * apart, survey->scale[i]);
        float later = scaled_change(at + EARLIER * apart, at + LATER * apart, survey->scale[i]);
        event->plain[i % PROBES] += height;
        for (int p = 0; p < PROBES; p++) {
            event->whitened[p] += height * survey->probes[i * PROBES + p];
            event->later[p] += later * survey->probes[i * PROBES + p];
            event->shift[p] += shift * survey->probes[i * PROBES + p];
        }
    }
}

static enum status find_maps(const struct survey *survey, struct event *events, int64_t count) {
    int64_t c = survey->channels, room = smaller(BATCH, count) * c;
    struct channel_sums *sums = context_alloc(survey->cx, PLACES * room, sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(survey->cx);
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t held = smaller(BATCH, count - done);
        for (enum place place = BASE; place < PLACES; place++) {
            struct sample_span spans[BATCH];
            for (int64_t k = 0; k < held; k++)
                spans[k] = span_at(survey, &events[done + k], place);
            TRY(survey->summer->channels(survey->summer, survey->cx, spans, held,
                                         sums + place * room));
        }
        for (int64_t k = 0; k < held; k++)
            find_map(survey, sums + k * c, room, &events[done + k]);
    }
    return STATUS_OK;
}

static double cosine(const float *a, const float *b) {
    double ab = 0, aa = 0, bb = 0;
#pragma omp simd reduction(+ : ab, aa, bb)
    for (int p = 0; p < PROBES; p++) {
        ab += (double)a[p] * b[p];
        aa += (double)a[p] * a[p];
        bb += (double)b[p] * b[p];
    }
    return fabs(ab) / sqrt(aa * bb);
}

/* The channel whose own map it has, or -1. */
static int64_t only_channel(const struct survey *survey, const struct event *event) {
    int64_t channel = -1, top = (int64_t)cblas_isamax(PROBES, event->plain, 1);
    const float *left = survey->window_sums[event->loudest].left;
    double best = SAME_MAP;
    if (left[1] > fmaxf(BURST_EDGE * survey->usual, left[0] / 16) ||
        fabsf(event->plain[top]) < 0.7 * cblas_snrm2(PROBES, event->plain, 1))
        return -1;
    for (int64_t i = top; i < survey->channels; i += PROBES) {
        double likeness = cosine(event->whitened, survey->probes + i * PROBES);
        if (survey->scale[i] && likeness > best)
            best = likeness, channel = i;
    }
    return channel;
}

static bool is_loud(const struct survey *survey, const struct event *event) {
    return fmaxf(event->peak, event->jump / 2) > EVENT * survey->usual_peak;
}

static bool is_abrupt(const struct event *event) {
    return event->jump > ABRUPT * event->peak;
}

/* How far two maps lie apart beyond what a background of this energy explains. */
static double distance(const float *a, const float *b, double background) {
    double blur =
        background / cblas_sdot(PROBES, a, 1, a, 1) + background / cblas_sdot(PROBES, b, 1, b, 1);
    double likeness = cosine(a, b);
    return likeness > SAME_MAP ? 1 - likeness - blur : 1;
}

/* Whitening makes all loud maps somewhat alike, and the background hides faint ones without it, so
 * both must agree. With few channels, maps are more often alike by chance. */
static bool has_kin(const struct survey *survey, const struct event *event,
                    const struct event *events, int64_t count, bool only_smooth) {
    double reach = (1 - SAME_MAP) * fmin(1, pow((double)survey->watched / 32, 1.5));
    int kin = 0;
    for (const struct event *other = events; other < events + count && kin < KIN;
         other += smaller(count / MOST_KIN_TRIED + 1, events + count - other)) {
        if (other == event || (only_smooth && other->jump > other->peak / 2))
            continue;
        double apart = distance(event->whitened, other->whitened, survey->usual);
        if (apart < reach)
            apart = fmax(apart, distance(event->plain, other->plain, (double)survey->watched));
        kin += apart < reach / 8 && is_loud(survey, other) ? KIN : apart < reach;
    }
    return kin >= KIN;
}

/* Gives the kind FINDING_KINDS to a source. */
static struct finding judge(const struct survey *survey, const struct event *event,
                            const struct event *events, int64_t count) {
    struct finding finding = measure(survey, event->first, event->last);
    const float *left = survey->window_sums[event->loudest].left;
    double shift = pow(cblas_snrm2(PROBES, event->shift, 1), 2);
    bool lasts = (double)(finding.end - finding.first) > LASTING_SECONDS * survey->rate &&
                 event->loudest > 0;
    finding.directions = 1;
    /* Windows hide what is slow, such as an amplifier that settles. */
    finding.energy +=
        shift * (double)(finding.end - finding.first) / 4 / (double)survey->windows.rows;
    if (is_abrupt(event)) {
        finding.first = smaller(finding.first, event->jump_row);
        finding.end = larger(finding.end, event->jump_row + 1);
        finding.channel = only_channel(survey, event);
        finding.kind = !lasts && shift > event->jump / 2 ? FOUND_STEP
                       : finding.channel >= 0            ? FOUND_POP
                                                         : FOUND_BURST;
    }
    if (finding.kind == FOUND_STEP) {
        if (event->first == event->last)
            finding.first = event->jump_row, finding.end = event->jump_row + 1;
        /* A filter forgets a step within a second. Without one, the new level stays. */
        int64_t to_an_end = smaller(finding.first, survey->rows->samples - finding.end);
        bool returns = cblas_sdot(PROBES, event->later, 1, event->shift, 1) < shift / 2 ||
                       cosine(event->later, event->shift) < SAME_MAP;
        double stays =
            survey->options->highpass > 0 || returns ? survey->rate / 8 : (double)to_an_end / 2;
        finding.energy += shift * stays / (double)survey->windows.rows;
    }
    /* An electrode may pop many times, so only smooth kin speak for an event on one channel. */
    bool is_one_source =
        finding.channel < 0 &&
        (!is_abrupt(event) || left[1] < fmaxf(BURST_EDGE * survey->usual, left[0] / 100));
    if ((lasts && is_one_source) || has_kin(survey, event, events, count, finding.channel >= 0))
        finding.kind = FINDING_KINDS;
    return finding;
}

/* What is broad has been judged as a burst. A faint event must have one direction and no more. */
static bool is_narrow(const struct survey *survey, const struct event *event) {
    const float *left = survey->window_sums[event->loudest].left;
    if (!is_loud(survey, event))
        return left[1] < EVENT_EDGE * survey->usual;
    return broad_energy(survey, event->loudest) < fmaxf(BURST_EDGE, left[0] / survey->usual / 16);
}

/* An amplifier that settles at the start is no source. */
static bool may_be_rare_source(const struct event *event) {
    return !is_abrupt(event) && event->loudest > 0;
}

static enum status find_lone_events(struct survey *survey) {
    int64_t count = list_events(survey, NULL), smooth = 0;
    struct event *events = context_alloc(survey->cx, count, sizeof *events);
    struct finding *findings = context_alloc(survey->cx, count, sizeof *findings);
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    list_events(survey, events);
    TRY(find_maps(survey, events, count));
    for (int64_t k = 0; k < count; k++) {
        findings[k].kind = FINDING_KINDS;
        if (is_narrow(survey, &events[k]))
            findings[k] = judge(survey, &events[k], events, count);
        smooth += findings[k].kind != FINDING_KINDS && may_be_rare_source(&events[k]) &&
                  is_loud(survey, &events[k]);
    }
    /* One smooth event may have a component, and sources have faint bursts of their own. */
    double energy = 0;
    for (int64_t k = 0; k < count; k++) {
        bool loud = is_loud(survey, &events[k]);
        if (may_be_rare_source(&events[k]) ? smooth <= (loud ? 1 : MANY_LONE)
                                           : findings[k].kind == FOUND_BURST && !loud)
            findings[k].kind = FINDING_KINDS;
        if (findings[k].kind != FINDING_KINDS && (loud || findings[k].kind == FOUND_POP))
            energy += findings[k].energy;
    }
    for (int64_t k = 0; k < count && energy > HARMLESS * (double)survey->watched; k++)
        if (findings[k].kind != FINDING_KINDS)
            TRY(survey_add(survey, findings[k]));
    return STATUS_OK;
}

enum status find_loud_samples(struct survey *survey) {
    /* With fewer samples, any window holds a direction of its own. */
    if (survey->watched < 2 || survey->quiet.rows < LEAST_ROWS_A_CHANNEL * survey->watched + 64)
        return STATUS_OK;
    TRY(find_bursts(survey));
    TRY(find_hiss(survey));
    return find_lone_events(survey);
}
