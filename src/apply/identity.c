/* A checksum knows the very samples, wherever the file is and whatever its name. A copy that was
 * filtered or cut into epochs is known by its components, which stay nearly uncorrelated there and
 * do not on another head. */
#include "apply/identity.h"

#include "base/linalg.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

/* doc/cleaning.md has the measurements that these lie between. */
#define DEPENDENCE_PER_COMPONENT 0.004
#define MOST_DEPENDENCE 0.17

/* EEG's power is at low frequencies, so neighbouring samples say much the same. */
#define INDEPENDENT_PER_SECOND 10.0
#define USUAL_RATE 250.0 /* in Hz, where the rate is unknown */

#define KURTOSIS_TOLERANCE 1e-3

static enum status find_same_samples(struct context *cx, const struct results *results,
                                     const struct view *view, bool *is_same) {
    uint32_t checksum;
    char text[32];
    TRY(view_checksum(cx, view, &checksum));
    snprintf(text, sizeof text, "crc32:%08" PRIx32, checksum);
    *is_same = false;
    for (int64_t f = 0; f < results->file_count; f++)
        *is_same |= strcmp(results->files[f].checksum, text) == 0;
    return STATUS_OK;
}

/* On the very samples, this ties the weights and sphere to a report without their checksum. */
static enum status check_kurtosis(struct context *cx, const struct results *results,
                                  const struct view *view) {
    double *kurtosis;
    TRY(view_kurtosis(cx, view, results->unmixing, results->components, &kurtosis));
    for (int64_t k = 0; k < results->components; k++)
        if (!(fabs(kurtosis[k] - results->kurtosis[k]) <=
              KURTOSIS_TOLERANCE * (results->kurtosis[k] + 3)))
            return results_fail_mixed(cx, results);
    return STATUS_OK;
}

/* The mutual information that Gaussian components with these correlations would have, in nats for
 * each. It is 0 without correlation, and infinite if some are a mixture of others. */
static enum status measure_dependence(struct context *cx, const struct results *results,
                                      const struct view *view, bool locally, double *dependence) {
    int64_t n = results->components;
    double *covariance, log_variances = 0, log_determinant;
    int *pivots = context_alloc(cx, n, sizeof *pivots);
    TRY(view_covariance(cx, view, results->unmixing, n, locally, &covariance));
    for (int64_t k = 0; k < n; k++)
        log_variances += log(covariance[k * n + k]);
    TRY(linalg_log_determinant(cx, covariance, n, pivots, &log_determinant));
    *dependence =
        isfinite(log_determinant) ? (log_variances - log_determinant) / (double)(2 * n) : INFINITY;
    return STATUS_OK;
}

/* The mean square of the correlation that chance gives two signals of this length. */
static double chance_correlation(const struct input *input) {
    double rate = input->sample_rate > 0 ? input->sample_rate : USUAL_RATE;
    return fmax(1, rate / INDEPENDENT_PER_SECOND) / (double)(input->frames * input->epochs);
}

/* Training may have seen the drift or not, so the better of the two measures counts. */
static enum status measure_fit(struct context *cx, const struct results *results,
                               const struct view *view, double *dependence, double *limit) {
    double overall, local, others = (double)(results->components - 1);
    TRY(measure_dependence(cx, results, view, false, &overall));
    TRY(measure_dependence(cx, results, view, true, &local));
    *dependence = fmin(overall, local);
    double by_chance =
        others / 4 *
        (chance_correlation(&results->input) + chance_correlation(&view->recording->input));
    *limit = fmin(DEPENDENCE_PER_COMPONENT * others, MOST_DEPENDENCE) + by_chance;
    return STATUS_OK;
}

/* Filtering keeps the number of samples, and resampling the seconds. Epochs keep neither. */
static bool could_be_copy(const struct results *results, const struct recording *recording) {
    double rate = recording->input.sample_rate, trained_rate = results->input.sample_rate;
    double stretch = rate > 0 && trained_rate > 0 ? rate / trained_rate : 1;
    bool could = recording->input.epochs > 1 || results->input.epochs > 1;
    for (int64_t f = 0; f < results->file_count; f++)
        could |= fabs((double)results->files[f].samples * stretch - (double)recording->samples) < 1;
    return could;
}

enum status identity_check(struct context *cx, const struct results *results, const char *path,
                           const struct view *view, bool force, bool *is_same) {
    TRY(find_same_samples(cx, results, view, is_same));
    if (*is_same)
        return results->has_checksum ? STATUS_OK : check_kurtosis(cx, results, view);

    double dependence, limit;
    TRY(measure_fit(cx, results, view, &dependence, &limit));
    const char *origin = context_format(cx, "%s%s", results->files[0].path,
                                        results->file_count > 1 ? " and other runs" : "");
    const char *misfit = context_format(
        cx,
        "its components are correlated in %s (dependence %.2g, against a limit of %.2g), as "
        "they are with another subject, session or reference",
        path, dependence, limit);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    bool fits = dependence <= limit;
    if (!fits && !force)
        return FAIL(cx, STATUS_DATA,
                    "%s is the result of another recording, %s: the samples differ, and %s; "
                    "--force applies it anyway",
                    results->stem, origin, misfit);
    if (!force && !could_be_copy(results, view->recording))
        return FAIL(cx, STATUS_DATA,
                    "%s is the result of another recording, %s: %s differs in its samples and its "
                    "length. The components do fit it, so if it is from the same session, add "
                    "--force",
                    results->stem, origin, path);
    if (fits)
        context_note(cx, "%s was trained on other samples, those of %s; its components fit %s too",
                     results->stem, origin, path);
    else
        context_warn(cx, "%s is the result of another recording, %s, and %s", results->stem, origin,
                     misfit);
    return STATUS_OK;
}
