/* What a description adds to a result, by name. Callers read these: new ones may be added, and none
 * may change or go. */
#include "api/result.h"
#include "core/describe/description.h"

#include <inttypes.h>
#include <string.h>

/* The rows are the `columns` doubles at that offset in each of `count` structures. */
static void put_members(cudaica_result *result, const char *name, const void *structures,
                        size_t size, size_t offset, int64_t count, int64_t columns) {
    double *values = result_put_array(result, name, NULL, count, columns);
    for (int64_t k = 0; values && k < count; k++)
        memcpy(values + k * columns, (const char *)structures + (size_t)k * size + offset,
               (size_t)columns * sizeof *values);
}

#define PUT(name, structures, type, member, columns)                                               \
    put_members(result, name, structures, sizeof(type), offsetof(type, member),                    \
                description->of.components, columns)
#define PUT_MEASURE(name, member, columns)                                                         \
    PUT("measures." name, description->measures, struct component_measures, member, columns)

static void put_measures(cudaica_result *result, const struct description *description) {
    PUT_MEASURE("slow_share", spectral.slow_share, 1);
    PUT_MEASURE("fast_db", spectral.fast_db, 1);
    PUT_MEASURE("line_hz", spectral.line_hz, 1);
    PUT_MEASURE("line_share", spectral.line_share, 1);
    PUT_MEASURE("rhythm_hz", spectral.rhythm_hz, 1);
    PUT_MEASURE("rhythm_db", spectral.rhythm_db, 1);
    PUT_MEASURE("rhythm_error_db", spectral.rhythm_error_db, 1);
    PUT_MEASURE("beat_share", pulse.share, 1);
    PUT_MEASURE("beats_per_minute", pulse.per_minute, 1);
    PUT_MEASURE("eye_share", map.eye_share, 1);
    PUT_MEASURE("rim_share", map.rim_share, 1);
    PUT_MEASURE("runner_up", map.runner_up, 1);
    PUT_MEASURE("correlations", correlation, description->references.count);
    PUT_MEASURE("spectrum", spectrum.density, description->spectrum.fourier.bins);
    PUT_MEASURE("variance_over_time", variance_over_time, description->time_course.parts);
    result_put_number(result, "spectrum_step", description->spectrum.step);
}

static void put_excerpts(cudaica_result *result, const struct description *description) {
    int64_t n = description->of.components, points = description->time_course.excerpt_points;
    double *values = result_put_array(result, "excerpts.values", NULL, n, points);
    double *samples = result_put_array(result, "excerpts.samples", NULL, n, 2);
    for (int64_t k = 0; values && samples && k < n; k++) {
        const struct excerpt *excerpt = &description->measures[k].excerpt;
        for (int64_t i = 0; i < points; i++)
            values[k * points + i] = excerpt->points[i];
        samples[2 * k] = (double)excerpt->origin;
        samples[2 * k + 1] = (double)(excerpt->origin + description->time_course.excerpt_length);
    }
}

/* Where there are labels they decide, and the hints only explain. */
static void put_suggestions(cudaica_result *result, const struct description *description) {
    const struct labelling *labelling = &description->labelling;
    int64_t n = description->of.components;
    double *suggested = result_put_array(result, "suggested", NULL, n, 1);
    double *strongest = result_put_array(result, "strongest_channels", NULL, n, 1);
    for (int64_t k = 0; suggested && strongest && k < n; k++) {
        const struct hints *hints = &description->hints[k];
        strongest[k] = (double)channel_number(description->of.timeline.recording,
                                              description->measures[k].map.strongest);
        suggested[k] = labelling->refusal
                           ? hints->suggest_artefact
                           : labels_suggest_removal(labelling->probabilities + k * LABEL_COUNT);
        for (int hint = 0; hint < HINT_COUNT; hint++)
            if (hints->reasons[hint])
                result_put_text(
                    result, context_format(&result->cx, "hints.%" PRId64 ".%s", k, hint_keys[hint]),
                    hints->reasons[hint]);
    }
}

void result_put_description(cudaica_result *result, const struct description *description) {
    const struct references *references = &description->references;
    double *numbers = result_put_array(result, "reference_channels", NULL, references->count, 1);
    for (int r = 0; numbers && r < references->count; r++)
        numbers[r] = (double)channel_number(references->data, r);
    put_measures(result, description);
    put_excerpts(result, description);
    put_suggestions(result, description);
    result_put_text(result, "labels.reason", description->labelling.refusal);
    result_put_number(result, "labels.lack_model", description->labelling.lacks_model);
    if (!description->labelling.refusal)
        result_put_array(result, "labels", description->labelling.probabilities,
                         description->of.components, LABEL_COUNT);
    result_put_text(result, "dipoles.reason", description->scalp.refusal);
    if (!description->scalp.refusal) {
        PUT("dipoles.position", description->dipoles, struct dipole, position, 3);
        PUT("dipoles.direction", description->dipoles, struct dipole, direction, 3);
        PUT("dipoles.residual_variance", description->dipoles, struct dipole, residual_variance, 1);
    }
}
