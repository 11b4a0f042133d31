/* Probes know the very samples, wherever the file is and whatever its name. A copy that was
 * filtered or cut into epochs is known by its components, which stay nearly uncorrelated there and
 * do not on another head. */
#include "results/identity.h"

#include "base/linalg.h"
#include "results/maps.h"
#include "results/matching.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Dependence, measured on the channels that EEGLAB's tutorial recording shares with subject 1 of
 * PhysioNet's motor imagery data:
 *     components   filtered, or another run   the other subject
 *         8            up to 0.016               from 0.053
 *        15            up to 0.038               from 0.13
 *        30            up to 0.088               from 0.26      */
#define DEPENDENCE_PER_COMPONENT 0.004
#define MOST_DEPENDENCE 0.17

/* EEG's power is at low frequencies, so neighbouring samples say much the same. */
#define INDEPENDENT_PER_SECOND 10.0
#define USUAL_RATE 250.0 /* in Hz, where the rate is unknown */

#define PROBE_TOLERANCE 1e-6 /* a few roundings of float32 */
#define KURTOSIS_TOLERANCE 1e-3
#define DEAD_SHARE 1e-3 /* of the usual variance */

static bool probes_agree(const double *ours, const double *theirs) {
    bool any_signal = false;
    for (int k = 0; k < PROBE_COUNT; k++) {
        if (isfinite(theirs[k]) && !(fabs(ours[k] - theirs[k]) <= PROBE_TOLERANCE * theirs[k]))
            return false;
        any_signal |= theirs[k] > 0;
    }
    return any_signal;
}

/* Gives the length of the trained run that starts at sample `first`, or 0 if none does. */
static enum status find_run_at(struct context *cx, const struct results *results,
                               const struct selection *selection, int64_t first, int64_t *length) {
    double probes[PROBE_COUNT];
    uint32_t checksum = 0;
    int64_t summed = 0; /* runs are often of one length, and a checksum reads it all */
    for (const struct trained_run *run = results->runs; run < results->runs + results->run_count;
         run++) {
        *length = run->samples;
        if (*length > selection->recording->samples - first)
            continue;
        if (run->probes)
            TRY(selection_probe(cx, selection, first, *length, probes));
        else if (summed != *length)
            TRY(selection_checksum(cx, selection, first, summed = *length, &checksum));
        if (run->probes ? probes_agree(probes, run->probes)
                        : strcmp(checksum_text(cx, checksum), run->checksum) == 0)
            return STATUS_OK;
    }
    *length = 0;
    return STATUS_OK;
}

/* Whether the recording is one of the trained runs, or several of them end to end. */
static enum status find_same_samples(struct context *cx, const struct results *results,
                                     const struct selection *selection, bool *is_same) {
    int64_t first = 0, length = 1;
    for (; length > 0 && first < selection->recording->samples; first += length)
        TRY(find_run_at(cx, results, selection, first, &length));
    *is_same = length > 0;
    return STATUS_OK;
}

/* On the very samples, this ties the weights and sphere to a report without their checksum. */
static enum status check_kurtosis(struct context *cx, const struct results *results,
                                  const struct survey *survey) {
    for (int64_t k = 0; k < results->components; k++)
        if (!(fabs(survey->kurtosis[k] - results->kurtosis[k]) <=
              KURTOSIS_TOLERANCE * (results->kurtosis[k] + 3)))
            return results_fail_mixed(cx, results);
    return STATUS_OK;
}

static double median_of(double *values, int64_t count) {
    linalg_sort_ascending(values, count);
    return values[count / 2];
}

/* Removing components would invent a signal in such a channel, and spoil the others. It is dead if
 * it is far smaller than most channels, and than its maps lead one to expect. */
static enum status check_alive(struct context *cx, const struct results *results,
                               const struct selection *selection, const double *variances) {
    int64_t n = results->components, c = results->channels, used = 0;
    double *maps = results->maps, *expected = context_doubles(cx, c);
    double *sizes = context_doubles(cx, c), *ratios = context_doubles(cx, c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!maps)
        TRY(linalg_pseudo_invert(cx, results->unmixing, n, c, &maps));
    for (int64_t i = 0; i < c; i++) {
        bool has_weight = cblas_dnrm2((int)n, results->unmixing + i, (int)c) > 0;
        expected[i] = has_weight ? cblas_ddot((int)n, maps + i * n, 1, maps + i * n, 1) : 0;
        if (expected[i] > 0) {
            sizes[used] = variances[i];
            ratios[used++] = variances[i] / expected[i];
        }
    }
    double size = median_of(sizes, used), ratio = median_of(ratios, used);
    for (int64_t i = 0; i < c; i++)
        if (expected[i] > 0 && variances[i] <= DEAD_SHARE * fmin(size, ratio * expected[i]))
            return FAIL(cx, STATUS_DATA,
                        "channel %" PRId64 "%s%s is flat in %s, but the components of %s need it; "
                        "decompose again without that channel",
                        recording_channel_number(selection->recording, selection->indices[i]),
                        *results->labels[i] ? " " : "", results->labels[i], selection->path,
                        results->stem);
    return STATUS_OK;
}

/* The mutual information that Gaussian components with this covariance would have, in nats for
 * each. It is 0 without correlation, and infinite if some are a mixture of others. */
static enum status measure_dependence(struct context *cx, double *covariance, int64_t n,
                                      double *dependence) {
    double log_variances = 0, log_determinant;
    int *pivots = context_alloc(cx, n, sizeof *pivots);
    if (!pivots)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n; k++)
        log_variances += log(covariance[k * n + k]);
    TRY(linalg_log_determinant(cx, covariance, n, pivots, &log_determinant));
    *dependence =
        isfinite(log_determinant) ? (log_variances - log_determinant) / (double)(2 * n) : INFINITY;
    return STATUS_OK;
}

/* The mean square of the correlation that chance gives two signals of this length. */
static double chance_correlation(const struct input *input, int64_t samples) {
    double rate = input->sample_rate > 0 ? input->sample_rate : USUAL_RATE;
    return fmax(1, rate / INDEPENDENT_PER_SECOND) / (double)samples;
}

/* Training may have seen the drift or not, so the better of the two measures counts. */
static enum status find_fit(struct context *cx, const struct results *results,
                            const struct input *input, const struct survey *survey, bool *fits) {
    int n = (int)results->components, c = (int)results->channels;
    double *half = context_doubles(cx, (int64_t)n * c), overall, local;
    double *covariance = context_doubles(cx, (int64_t)n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_multiply(half, results->unmixing, survey->covariance, n, c, c);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, n, n, c, 1, half, c, results->unmixing, c,
                0, covariance, n);
    TRY(measure_dependence(cx, covariance, n, &overall));
    TRY(measure_dependence(cx, survey->local_covariance, n, &local));
    const struct input *trained = &results->input;
    double by_chance = (n - 1) / 4.0 *
                       (chance_correlation(trained, trained->frames * trained->epochs) +
                        chance_correlation(input, survey->samples));
    *fits = fmin(overall, local) <=
            fmin(DEPENDENCE_PER_COMPONENT * (n - 1), MOST_DEPENDENCE) + by_chance;
    return STATUS_OK;
}

/* Filtering keeps the number of samples, and resampling the seconds. Epochs keep neither. */
static bool could_be_copy(const struct results *results, const struct recording *recording) {
    double rate = recording->input.sample_rate, trained_rate = results->input.sample_rate;
    double stretch = rate > 0 && trained_rate > 0 ? rate / trained_rate : 1, total = 0;
    bool could = recording->input.epochs > 1 || results->input.epochs > 1;
    for (int64_t r = 0; r < results->run_count; r++) {
        double length = (double)results->runs[r].samples * stretch;
        could |= fabs(length - (double)recording->samples) < 1;
        total += length;
    }
    return could || fabs(total - (double)recording->samples) < (double)results->run_count;
}

static enum status judge_other_samples(struct context *cx, const struct results *results,
                                       const struct selection *selection,
                                       const struct survey *survey, bool force) {
    const char *path = selection->path;
    bool fits;
    TRY(find_fit(cx, results, &selection->recording->input, survey, &fits));
    const char *origin = context_format(cx, "%s%s", results->runs[0].name,
                                        results->run_count > 1 ? " and other runs" : "");
    const char *misfit = context_format(
        cx,
        "%s is the result of another recording, %s, and does not separate the sources of %s: is "
        "that another subject, session or reference?",
        results->stem, origin, path);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!fits && !force)
        return FAIL(cx, STATUS_DATA, "%s --force uses it anyway", misfit);
    if (!force && !could_be_copy(results, selection->recording))
        return FAIL(cx, STATUS_DATA,
                    "%s is the result of another recording, %s: %s differs in its samples and its "
                    "length. The components do fit it, so if it is from the same session, add "
                    "--force",
                    results->stem, origin, path);
    if (fits)
        context_note(cx, "%s was trained on other samples, those of %s; its components fit %s too",
                     results->stem, origin, path);
    else
        context_warn(cx, "%s", misfit);
    return STATUS_OK;
}

enum status results_bind(struct context *cx, struct results *results, struct selection *selection,
                         bool force) {
    int64_t *indices;
    bool is_same;
    TRY(channels_match(cx, results, selection->path, &selection->recording->input, &indices));
    selection->indices = indices;
    selection->channels = results->channels;
    TRY(find_same_samples(cx, results, selection, &is_same));
    bool is_whole =
        is_same && selection->recording->samples == results->input.frames * results->input.epochs;
    bool is_settled = is_same && results->checksum && results->maps; /* but for a dead channel */
    if (is_whole && is_settled)
        return STATUS_OK;

    bool is_trained_on = is_whole && results->run_count == 1 && !results->was_prepared;
    struct survey survey;
    TRY(selection_survey(cx, selection, is_settled ? NULL : results->unmixing, results->components,
                         is_trained_on, &survey));
    if (is_trained_on && !results->checksum)
        TRY(check_kurtosis(cx, results, &survey));
    if (!is_whole)
        TRY(check_alive(cx, results, selection, survey.local_variances));
    if (!is_same)
        TRY(judge_other_samples(cx, results, selection, &survey, force));
    return results->maps ? STATUS_OK : maps_estimate(cx, survey.covariance, is_trained_on, results);
}
