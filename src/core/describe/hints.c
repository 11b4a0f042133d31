/* A figure that could not be measured is NaN, and neither gives a hint nor bars one. */
#include "core/describe/hints.h"

#include <inttypes.h>
#include <string.h>

#define EOG_CORRELATION 0.6
#define ECG_CORRELATION 0.5
#define SLOW_SHARE 0.5
#define BLINK_SLOW_SHARE 0.75
#define EYE_MAP_SHARE 0.5
#define EYE_VARIANCE_SHARE 0.01 /* a frontal electrode's pops look like blinks, but are smaller */
#define HEART_STEADY_SHARE 0.7
#define MUSCLE_FAST_DB 1.0
#define MUSCLE_RIM_SHARE 0.5
#define LINE_SHARE 0.5
#define CHANNEL_RUNNER_UP 0.2
#define RHYTHM_DB 3.0
#define RHYTHM_ERRORS 5.0 /* the spectrum of a short or bursty signal has peaks by chance */
#define BRAIN_FAST_DB (-6.0)
#define BRAIN_RUNNER_UP 0.5
enum { CHANNEL_LEAST_CHANNELS = 16 }; /* with fewer, a source in the brain may reach only one */

const char *const hint_keys[HINT_COUNT] = {"eye", "heart", "muscle", "line", "channel", "brain"};

struct evidence {
    struct context *cx;
    const struct data *data;
    const struct references *references;
    const struct component_measures *own;
};

/* Its label, or else its number. */
static const char *name_of(struct context *cx, const struct data *data, int64_t channel) {
    const char *label = channel_label(data, channel);
    int length = (int)strlen(label);
    while (length > 0 && label[length - 1] == '.') /* some files pad labels with dots */
        length--;
    const char *name = length > 0
                           ? context_format(cx, "%.*s", length, label)
                           : context_format(cx, "channel %" PRId64, channel_number(data, channel));
    return name ? name : "";
}

static const char *strongest_name(const struct evidence *from) {
    return name_of(from->cx, from->data, from->own->map.strongest);
}

static bool has_rhythm(const struct evidence *from) {
    const struct spectral_figures *spectral = &from->own->spectral;
    return spectral->rhythm_db >= fmax(RHYTHM_DB, RHYTHM_ERRORS * spectral->rhythm_error_db);
}

/* Such as "It follows VEOG (r = 0.91)", or null if no channel of the organ reaches `least`. */
static const char *follows(const struct evidence *from, enum organ organ, double least) {
    const double *correlation = from->own->correlation;
    int64_t best = -1;
    for (int64_t r = 0; r < from->references->count; r++)
        if (from->references->organ[r] == organ && fabs(correlation[r]) >= least) {
            least = fabs(correlation[r]);
            best = r;
        }
    if (best < 0)
        return NULL;
    return context_format(from->cx, "It follows %s (r = %.2f)",
                          name_of(from->cx, from->references->data, best), correlation[best]);
}

/* An EOG channel picks up the brain too, so a correlation is not enough. */
static const char *eye_reason(const struct evidence *from) {
    const struct component_measures *own = from->own;
    const char *with_eog = follows(from, ORGAN_EYE, EOG_CORRELATION);
    double slow = own->spectral.slow_share;
    if (!(slow >= SLOW_SHARE) || has_rhythm(from))
        return NULL;
    if (own->map.eye_share >= EYE_MAP_SHARE && (own->map.is_sideways || slow >= BLINK_SLOW_SHARE) &&
        own->map.runner_up > CHANNEL_RUNNER_UP && own->variance_share >= EYE_VARIANCE_SHARE)
        return context_format(
            from->cx,
            "%.0f%% of its map lies by the eyes%s, and %.0f%% of its power is below 5 Hz.%s%s%s",
            100 * own->map.eye_share,
            own->map.is_sideways ? ", with opposite signs left and right as in a sideways glance"
                                 : "",
            100 * slow, with_eog ? " " : "", with_eog ? with_eog : "", with_eog ? "." : "");
    if (with_eog)
        return context_format(from->cx, "%s, and %.0f%% of its power is below 5 Hz.", with_eog,
                              100 * slow);
    return NULL;
}

static const char *heart_reason(const struct evidence *from) {
    const struct pulse *pulse = &from->own->pulse;
    const char *with_ecg = follows(from, ORGAN_HEART, ECG_CORRELATION);
    if (pulse->share >= HEART_STEADY_SHARE)
        return context_format(
            from->cx, "Sharp peaks recur steadily, %.0f a minute, for %.0f%% of the time.%s%s%s",
            pulse->per_minute, 100 * pulse->share, with_ecg ? " " : "", with_ecg ? with_ecg : "",
            with_ecg ? "." : "");
    /* Drift, hum and the brain's rhythms reach an ECG channel too. */
    const struct spectral_figures *spectral = &from->own->spectral;
    if (with_ecg && spectral->slow_share < SLOW_SHARE && !(spectral->line_share >= LINE_SHARE) &&
        !has_rhythm(from))
        return context_format(from->cx, "%s.", with_ecg);
    return NULL;
}

static const char *muscle_reason(const struct evidence *from) {
    const struct spectral_figures *spectral = &from->own->spectral;
    if (!(spectral->fast_db >= MUSCLE_FAST_DB) || has_rhythm(from) ||
        from->own->map.rim_share < MUSCLE_RIM_SHARE)
        return NULL;
    return context_format(
        from->cx,
        "Its power is %.1f dB higher at 25 to 45 Hz than at 5 to 15 Hz, where the "
        "brain's would be lower. It is strongest at %s.",
        spectral->fast_db, strongest_name(from));
}

static const char *line_reason(const struct evidence *from) {
    const struct spectral_figures *spectral = &from->own->spectral;
    if (!(spectral->line_share >= LINE_SHARE))
        return NULL;
    return context_format(from->cx, "%.0f%% of its power is in a narrow peak at %.0f Hz.",
                          100 * spectral->line_share, spectral->line_hz);
}

static const char *channel_reason(const struct evidence *from) {
    const struct map_shape *map = &from->own->map;
    /* An EOG or ECG channel lies apart, and has a component to itself without being bad. */
    if (references_include(from->references, from->data, map->strongest))
        return NULL;
    if (from->data->channels < CHANNEL_LEAST_CHANNELS || !(map->runner_up <= CHANNEL_RUNNER_UP) ||
        has_rhythm(from))
        return NULL;
    return context_format(from->cx,
                          "It is confined to %s, as with a bad contact: no other channel has more "
                          "than %.0f%% of that weight.",
                          strongest_name(from), ceil(100 * map->runner_up));
}

static const char *brain_reason(const struct evidence *from) {
    const struct spectral_figures *spectral = &from->own->spectral;
    if (!(has_rhythm(from) && spectral->fast_db <= BRAIN_FAST_DB &&
          spectral->slow_share <= SLOW_SHARE && from->own->map.runner_up >= BRAIN_RUNNER_UP))
        return NULL;
    return context_format(from->cx,
                          "Its spectrum has a peak of %.1f dB at %.0f Hz, as alpha and mu rhythms "
                          "do, and falls at higher frequencies.",
                          spectral->rhythm_db, spectral->rhythm_hz);
}

struct hints hints_find(struct context *cx, const struct data *data,
                        const struct references *references, const struct component_measures *own) {
    const struct evidence from = {cx, data, references, own};
    struct hints hints = {0};
    const char **reasons = hints.reasons;
    /* A heartbeat's spectrum may look like any other kind's. */
    reasons[HINT_HEART] = heart_reason(&from);
    if (!reasons[HINT_HEART]) {
        reasons[HINT_EYE] = eye_reason(&from);
        reasons[HINT_MUSCLE] = muscle_reason(&from);
    }
    reasons[HINT_LINE] = line_reason(&from);
    if (!reasons[HINT_EYE] && !reasons[HINT_HEART])
        reasons[HINT_CHANNEL] = channel_reason(&from);
    for (int hint = 0; hint < HINT_BRAIN; hint++)
        hints.suggest_artefact |= reasons[hint] != NULL;
    if (!hints.suggest_artefact)
        reasons[HINT_BRAIN] = brain_reason(&from);
    return hints;
}
