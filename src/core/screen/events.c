/* Loud windows that fill few directions. ICA gives a blink, a seizure or any other single source a
 * component, however loud it is. Events that each have a map of their own take components from the
 * sources. */
#include "core/screen/survey.h"

#include <cblas.h>
#include <stdlib.h>

/* Energies are multiples of a sound sample's. */
enum {
    EVENT = 32,     /* in one sample, or in the jump to it */
    EVENT_EDGE = 2, /* on average in a window */
    RAISED = 4,     /* in a window's mean */
    FAR_LOUDER = 256,
    LONGEST_FAINT = 3, /* windows; in more, a movement is lost among the sources' own bursts */
    NEAR_WINDOWS = 3,
    FAR_WINDOWS = 24,
    LASTING_SECONDS = 2,
    KIN = 2,        /* other events with its map make an event a source */
    KIN_APART = 10, /* windows; nearer ones may be the flanks of one slow wave */
    MOST_KIN_TRIED = 1024,
    BATCH = 32,
};
#define SAME_MAP 0.85 /* a cosine */
#define OWN_SHARE 0.4 /* of a plain map's energy, on one channel; a saccade has two such */
#define ABRUPT 0.9    /* the jump's energy over the peak's; a blink at 128 Hz has up to 0.75 */
#define HARMLESS 0.05 /* the variance that lone events may add, for each channel */

/* Where the samples of an event are looked at: the two ends of its map, and the levels about it. */
enum place { BASE, TOP, FAR_BEFORE, EARLIER, BEFORE, DURING, AFTER, LATER, FAR_AFTER, PLACES };

/* A value for each channel, added up into probes. */
struct map {
    float whitened[PROBES], plain[PROBES];
};

struct event {
    int64_t first, last, loudest; /* windows */
    int64_t jump_row;
    int64_t channel; /* that it is abrupt on alone, or -1 */
    float peak, jump;
    float shift;          /* the energy of the level after it less that before */
    bool shift_stays;     /* as far as FAR_WINDOWS */
    float raised[PLACES]; /* the energy of a level that stands out from EARLIER and LATER; or 0 */
    struct map map;
    float blur, plain_blur; /* the share of the map's energy that is background */
};

/* The jump out of a finding belongs to that. */
static float own_jump(const struct survey *survey, int64_t window) {
    const struct window_sums *sums = &survey->window_sums[window];
    return sums->jump_at == 0 && !window_is_joined(survey, window) ? 0 : sums->jump;
}

/* A jump is the difference of two samples, so it has twice their energy by chance. */
static float height_of(const struct survey *survey, int64_t window) {
    return fmaxf(survey->window_sums[window].peak, own_jump(survey, window) / 2);
}

static bool stands_out(const struct survey *survey, int64_t window) {
    return !survey->is_taken[window] && height_of(survey, window) > FAINT * survey->usual_peak;
}

static bool is_loud(const struct survey *survey, const struct event *event) {
    return fmaxf(event->peak, fmaxf(event->jump / 2, event->shift / 4)) >
           EVENT * survey->usual_peak;
}

static bool is_abrupt(const struct event *event) {
    return event->jump > ABRUPT * event->peak;
}

static bool goes_on(const struct survey *survey, const struct event *event, int64_t window) {
    return window_is_joined(survey, window) &&
           ((stands_out(survey, window) && height_of(survey, window) > event->peak / FAR_LOUDER) ||
            survey->window_sums[window].left[0] > EVENT_EDGE * survey->usual);
}

static struct event event_from(const struct survey *survey, int64_t first) {
    struct event event = {.first = first, .loudest = first};
    for (int64_t k = first;; k++) {
        const struct window_sums *sums = &survey->window_sums[event.last = k];
        if (sums->peak > event.peak)
            event.peak = sums->peak, event.loudest = k;
        if (own_jump(survey, k) >= event.jump) {
            event.jump = own_jump(survey, k);
            event.jump_row = survey->windows.each[k].first + sums->jump_at;
        }
        /* A slow wave is quiet at its crest. */
        bool has_more = goes_on(survey, &event, k + 1) ||
                        (window_is_joined(survey, k + 1) && goes_on(survey, &event, k + 2));
        if (!has_more || (!is_loud(survey, &event) && k + 1 - first == LONGEST_FAINT))
            break;
    }
    /* A blink just before a far louder event is no part of it. */
    while (height_of(survey, event.first) < event.peak / FAR_LOUDER)
        event.first++;
    return event;
}

/* Returns how many there are. `events` may be null. */
static int64_t list_events(const struct survey *survey, struct event *events) {
    int64_t count = 0;
    for (int64_t k = 0; k < survey->windows.count; k++) {
        if (!stands_out(survey, k))
            continue;
        struct event event = event_from(survey, k);
        if (events)
            events[count] = event;
        count++;
        k = event.last;
    }
    return count;
}

/* The window of a place beside the event, or the last one before a break or a finding. */
static int64_t window_at(const struct survey *survey, const struct event *event, enum place place) {
    static const int distances[] = {0, 1, NEAR_WINDOWS, FAR_WINDOWS};
    int64_t window = place < DURING ? event->first : event->last;
    for (int k = 0; k < distances[abs((int)place - DURING)]; k++)
        window += place < DURING ? -window_is_joined(survey, window)
                                 : window_is_joined(survey, window + 1);
    return window;
}

/* The map is its jump, or else its peak less the mean of that window. */
static struct sample_span span_at(const struct survey *survey, const struct event *event,
                                  enum place place) {
    const struct sample_span *spans = survey->windows.each, first = spans[event->first];
    int64_t length = span_end(spans[event->last]) - first.first;
    if (place == DURING)
        return (struct sample_span){first.first, (int32_t)smaller(length, LONGEST_SPAN), false};
    if (place > TOP)
        return spans[window_at(survey, event, place)];
    if (event->jump > event->peak)
        return (struct sample_span){event->jump_row - (place == BASE), 1, false};
    int64_t peak = spans[event->loudest].first + survey->window_sums[event->loudest].peak_at;
    return place == BASE ? spans[event->loudest] : (struct sample_span){peak, 1, false};
}

static float squared(const float *probed) {
    return cblas_sdot(PROBES, probed, 1, probed, 1);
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

/* The channel whose own change explains the map, or -1. */
static int64_t only_channel(const struct survey *survey, const struct event *event) {
    const struct map *map = &event->map;
    const float *left = survey->window_sums[event->loudest].left;
    int64_t channel = -1, top = (int64_t)cblas_isamax(PROBES, map->plain, 1);
    double least = (1 - SAME_MAP * SAME_MAP) * squared(map->whitened);
    if (left[1] > fmaxf(BURST_EDGE * survey->usual, left[0] / 16) ||
        map->plain[top] * map->plain[top] < OWN_SHARE * squared(map->plain))
        return -1;
    for (int64_t i = top; i < survey->channels; i += PROBES) {
        struct map rest = *map;
        cblas_saxpy(PROBES, -map->plain[top], survey->probes + i * PROBES, 1, rest.whitened, 1);
        if (survey->scale[i] && squared(rest.whitened) < least)
            least = squared(rest.whitened), channel = i;
    }
    return channel;
}

/* The level at one place less the mean of those at two others. Returns its whitened energy. */
static float rise(const struct survey *survey, const struct channel_sums *sums, enum place place,
                  enum place one, enum place other, struct map *map) {
    int64_t c = survey->channels;
    struct map sum = {0};
    for (int64_t i = 0; i < c; i++) {
        double base = (sums[one * c + i].mean + sums[other * c + i].mean) / 2;
        double change = (sums[place * c + i].mean - base) * survey->scale[i];
        float height = (float)fmax(-FARTHEST_VALUE, fmin(change, FARTHEST_VALUE));
        sum.plain[i % PROBES] += height;
#pragma omp simd
        for (int p = 0; p < PROBES; p++)
            sum.whitened[p] += height * survey->probes[i * PROBES + p];
    }
    *map = sum;
    return squared(sum.whitened);
}

/* Windows hide what is slow, such as the crest of a movement or the tail of a pop. It shows in
 * their means, where those stand out from the drift and no far louder event is near. `sums` are
 * those of each place in turn. */
static void find_map(const struct survey *survey, const struct channel_sums *sums,
                     struct event *event) {
    struct map map = {0}, other;
    bool is_overshadowed = false;
    for (int64_t k = window_at(survey, event, EARLIER); k <= window_at(survey, event, LATER); k++)
        is_overshadowed |= height_of(survey, k) > EVENT * fmaxf(event->peak, event->jump / 2);
    float clearest = rise(survey, sums, TOP, BASE, BASE, &event->map) / RAISED;
    event->channel = is_abrupt(event) ? only_channel(survey, event) : -1;
    float shift = is_overshadowed ? 0 : rise(survey, sums, AFTER, BEFORE, BEFORE, &map);
    if (shift > clearest * RAISED && !is_abrupt(event)) {
        clearest = shift / RAISED;
        event->map = map;
    }
    rise(survey, sums, FAR_AFTER, FAR_BEFORE, FAR_BEFORE, &other);
    cblas_saxpy(PROBES, -1, map.whitened, 1, other.whitened, 1);
    event->shift_stays = squared(other.whitened) < shift / 4;
    event->blur = survey->usual / squared(event->map.whitened);
    event->plain_blur = (float)survey->watched / squared(event->map.plain);
    float drift = rise(survey, sums, LATER, EARLIER, EARLIER, &other);
    event->shift = fminf(shift, 2 * drift);
    for (enum place place = BEFORE; place <= AFTER && !is_overshadowed; place++) {
        float energy = rise(survey, sums, place, EARLIER, LATER, &map);
        if (energy <= RAISED * fmaxf(survey->usual, drift))
            continue;
        event->raised[place] = energy;
        if (energy > clearest) {
            clearest = energy;
            event->map = map;
            event->blur = drift / energy;
            event->plain_blur = squared(other.plain) / squared(map.plain);
        }
    }
}

static enum status find_maps(const struct survey *survey, struct event *events, int64_t count) {
    int64_t each = PLACES * survey->channels;
    struct channel_sums *sums =
        context_alloc(survey->cx, smaller(BATCH, count) * each, sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(survey->cx);
    for (int64_t done = 0; done < count; done += BATCH) {
        int64_t held = smaller(BATCH, count - done);
        struct sample_span spans[BATCH * PLACES];
        for (int64_t k = 0; k < held * PLACES; k++)
            spans[k] = span_at(survey, &events[done + k / PLACES], (enum place)(k % PLACES));
        TRY(survey->summer->channels(survey->summer, survey->cx, spans, held * PLACES, sums));
        for (int64_t k = 0; k < held; k++)
            find_map(survey, sums + k * each, &events[done + k]);
    }
    return STATUS_OK;
}

/* Whitening makes all loud maps somewhat alike, and the background hides faint ones without it, so
 * both must agree. With few channels, maps are more often alike by chance. An electrode may pop
 * many times, so only smooth events that are no mere tails speak for an event on one channel. */
static bool has_kin(const struct survey *survey, const struct event *event,
                    const struct event *events, int64_t count) {
    double reach = (1 - SAME_MAP) * fmin(1, pow((double)survey->watched / 32, 1.5));
    int kin = 0;
    for (int64_t k = 0; k < count && kin < KIN; k += count / MOST_KIN_TRIED + 1) {
        const struct event *other = &events[k];
        if (llabs(other->loudest - event->loudest) < KIN_APART ||
            (event->channel >= 0 &&
             (other->jump > other->peak / 2 || other->peak < event->jump / 8)))
            continue;
        double likeness = cosine(event->map.whitened, other->map.whitened);
        if (!(likeness > SAME_MAP))
            continue;
        /* The background may drown a saccade's plain map. */
        double plainly = cosine(event->map.plain, other->map.plain);
        if (!(plainly > SAME_MAP) && !(is_abrupt(event) && is_abrupt(other)))
            continue;
        double apart = fmax(1 - likeness - event->blur - other->blur,
                            1 - plainly - event->plain_blur - other->plain_blur);
        bool is_clear = other->blur < fmin(reach, 1.0 / EVENT);
        kin += apart < reach / 8 && is_clear ? KIN : apart < reach;
    }
    return kin >= KIN;
}

/* Many directions that are no burst are muscles. What lasts is a source, unless it is loud noise.
 */
static bool is_natural(const struct survey *survey, const struct event *event,
                       struct finding finding) {
    const float *left = survey->window_sums[event->loudest].left;
    double length = (double)range_length(finding.rows);
    if (window_broad_energy(survey, event->loudest) >
        fmaxf(BURST_EDGE, left[0] / survey->usual / 16))
        return true;
    /* An amplifier that settles at the start is no source. */
    return length > LASTING_SECONDS * survey->rate && event->loudest > 0 && finding.channel < 0 &&
           (!is_abrupt(event) || left[1] < fmaxf(BURST_EDGE * survey->usual, left[0] / 100) ||
            finding.energy * (double)survey->windows.rows < BURST * survey->usual * length);
}

/* Adds what the windows hide to its energy and its extent. */
static void add_levels(const struct survey *survey, const struct event *event,
                       struct finding *finding) {
    double rows = (double)survey->windows.rows;
    finding->energy += event->shift * (double)range_length(finding->rows) / 4 / rows;
    /* Sources have faint bursts of their own, but those leave the level alone. */
    if (!is_loud(survey, event) && finding->kind != FOUND_POP)
        finding->energy = 0;
    if (finding->kind == FOUND_STEP) {
        if (event->first == event->last || !is_loud(survey, event))
            finding->rows.first = event->jump_row, finding->rows.end = event->jump_row + 1;
        /* A filter forgets a step within a second. Without one, the new level may stay. */
        bool stays = survey->options->highpass <= 0 && event->shift_stays && is_loud(survey, event);
        int64_t to_an_end = smaller(finding->rows.first, survey->rows->samples - finding->rows.end);
        finding->energy += event->shift * (stays ? (double)to_an_end / 2 : survey->rate / 8) / rows;
    }
    for (enum place place = BEFORE; place <= AFTER && finding->kind != FOUND_STEP; place++) {
        struct sample_span span = span_at(survey, event, place);
        finding->energy += (double)event->raised[place] * span.count / rows;
        if (event->raised[place] > 0 && place != DURING) {
            finding->rows.first = smaller(finding->rows.first, span.first);
            finding->rows.end = larger(finding->rows.end, span_end(span));
        }
    }
}

static struct finding finding_of(const struct survey *survey, const struct event *event) {
    struct finding finding = survey_measure(survey, event->first, event->last);
    if (is_abrupt(event)) {
        finding.rows.first = smaller(finding.rows.first, event->jump_row);
        finding.rows.end = larger(finding.rows.end, event->jump_row + 1);
        finding.channel = event->channel;
        finding.kind = event->shift > event->jump / 2 ? FOUND_STEP
                       : finding.channel >= 0         ? FOUND_POP
                                                      : FOUND_BURST;
    }
    return finding;
}

static int by_energy(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return a->energy != b->energy
               ? (a->energy > b->energy) - (a->energy < b->energy)
               : (a->rows.first > b->rows.first) - (a->rows.first < b->rows.first);
}

enum status find_lone_events(struct survey *survey) {
    int64_t count = list_events(survey, NULL), lone = 0;
    struct event *events = context_alloc(survey->cx, count, sizeof *events);
    struct finding *findings = context_alloc(survey->cx, count, sizeof *findings);
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    list_events(survey, events);
    TRY(find_maps(survey, events, count));
    double harm = 0, rare_source = 0, kept = 0, channels = (double)survey->watched;
    for (const struct event *event = events; event < events + count; event++) {
        struct finding finding = finding_of(survey, event);
        if (is_natural(survey, event, finding))
            continue;
        add_levels(survey, event, &finding);
        if (finding.energy == 0 || has_kin(survey, event, events, count))
            continue;
        findings[lone++] = finding;
        /* A recording that was spliced has many faint steps, and one smooth event may be a blink.
         */
        harm += finding.kind != FOUND_STEP || is_loud(survey, event) ? finding.energy : 0;
        if (!is_abrupt(event) && event->loudest > 0)
            rare_source = fmax(rare_source, finding.energy);
    }
    if (harm - rare_source <= HARMLESS * channels)
        return STATUS_OK;
    qsort(findings, (size_t)lone, sizeof *findings, by_energy);
    for (int64_t k = 0; k < lone; k++)
        if ((kept += findings[k].energy) > HARMLESS * channels || findings[k].channel >= 0)
            TRY(survey_add(survey, findings[k]));
    return STATUS_OK;
}
