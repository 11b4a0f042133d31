#include "core/rank.h"

#include "base/counts.h"
#include "base/linalg.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

/* Residue has correlation eigenvalues this far below the largest, and lies beyond such a gap. Under
 * strong hum, signals are as small, but they follow one another closely. */
#define GHOST_RATIO 1e-7
#define GHOST_GAP 1e-2
/* The most that an average reference leaves of the channels' sum, as a share of their variance. */
#define REFERENCE_RESIDUE 1e-4
enum { SAMPLES_PER_WEIGHT = 10 };

enum status principal_axes_find(struct context *cx, const struct channel_statistics *channels,
                                bool standardised, struct principal_axes *axes) {
    int64_t all = channels->count, count = 0;
    axes->channel = context_alloc(cx, all, sizeof *axes->channel);
    axes->vectors = context_doubles(cx, all * all);
    axes->values = context_doubles(cx, all);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < all; i++)
        if (!channel_is_flat(channels, i))
            axes->channel[count++] = i;
    if (count == 0)
        return FAIL(cx, STATUS_DATA, "every channel is flat");
    axes->count = count;
    for (int64_t k = 0; k < count * count; k++) {
        int64_t i = axes->channel[k / count], j = axes->channel[k % count];
        axes->vectors[k] = channels->covariance[i * all + j];
        if (standardised)
            axes->vectors[k] /= channels->deviation[i] * channels->deviation[j];
    }
    return linalg_eigen(cx, axes->vectors, axes->values, count);
}

/* The most that rounding can put along an axis of the correlation matrix. The first term is the
 * rounding of stored values, which grows with their offsets. The second is float32 arithmetic
 * across channels, as in re-referencing; it holds for float64 files too, which were mostly
 * widened from float32. The third is the steps of a file of integers. */
static double rounding_floor(const struct channel_statistics *channels,
                             const struct principal_axes *axes, const double *axis) {
    double count = (double)axes->count, mean_square = 0, quantisation = 0;
    for (int64_t k = 0; k < axes->count; k++) {
        double offset = channels->mean[axes->channel[k]] / channels->deviation[axes->channel[k]];
        mean_square += axis[k] * axis[k] * (1 + offset * offset);
        if (channels->errors)
            quantisation += pow(axis[k] * channels->errors[axes->channel[k]] /
                                    channels->deviation[axes->channel[k]],
                                2);
    }
    return mean_square * channels->rounding * channels->rounding +
           4 * count * count * FLT_EPSILON * FLT_EPSILON / 12 + quantisation;
}

/* An average reference also removes the common offset or hum that set the size of its rounding,
 * so its residue can lie far above the floor. It shows as an axis that is the channels' sum. */
static bool is_reference_residue(const struct channel_statistics *channels,
                                 const struct principal_axes *axes, int64_t axis) {
    double along_sum = 0, sum_length = 0;
    for (int64_t k = 0; k < axes->count; k++) {
        double deviation = channels->deviation[axes->channel[k]];
        along_sum += axes->vectors[axis * axes->count + k] * deviation;
        sum_length += deviation * deviation;
    }
    return along_sum * along_sum > sum_length / 2 &&
           channels_share_in_sum(channels) < fmin(REFERENCE_RESIDUE, 4 * axes->values[axis]);
}

enum status rank_find(struct context *cx, const struct channel_statistics *channels,
                      struct rank *rank) {
    struct principal_axes *axes = &rank->correlation;
    TRY(principal_axes_find(cx, channels, true, axes));
    rank->rank = 1; /* a channel that is not flat stands above its rounding */
    for (int64_t k = 1; k < axes->count; k++)
        rank->rank +=
            axes->values[k] > rounding_floor(channels, axes, axes->vectors + k * axes->count);
    if (rank->rank > 1 && is_reference_residue(channels, axes, rank->rank - 1))
        rank->rank--;
    return STATUS_OK;
}

/* How many of the leading axes lie above any residue. The first few may be hum. */
static int64_t count_signals(const struct rank *rank) {
    const double *values = rank->correlation.values;
    for (int64_t k = rank->rank < 4 ? 1 : larger(3, rank->rank / 8); k < rank->rank; k++) {
        double usual_ratio = pow(values[k - 1] / values[0], 1 / (double)larger(k - 1, 1));
        if (values[k] < GHOST_RATIO * values[0] &&
            values[k] < GHOST_GAP * usual_ratio * values[k - 1])
            return k;
    }
    return rank->rank;
}

static enum status warn_of_ghosts(struct context *cx, const struct data *data,
                                  const struct channel_statistics *channels,
                                  const struct rank *rank, int64_t components) {
    const struct rank sound = {count_signals(rank), rank->correlation};
    if (sound.rank >= components || rank->rank < components)
        return STATUS_OK;
    struct phrase cause = {0};
    TRY(rank_explain(cx, data, channels, &sound, &cause));
    context_warn(cx,
                 "the channels are nearly rank-deficient, as if %s; components beyond %" PRId64
                 " would be ghosts made of rounding, and 'pca %" PRId64 "' avoids them",
                 cause.text, sound.rank, sound.rank);
    return STATUS_OK;
}

static void warn_of_few_samples(struct context *cx, int64_t samples, int64_t components) {
    if (samples < SAMPLES_PER_WEIGHT * components * components)
        context_warn(cx,
                     "%" PRId64 " samples are few for %" PRId64 " components (%.1f per squared "
                     "component, where %d is the least advised); use more data or a smaller pca",
                     samples, components, (double)samples / (double)(components * components),
                     SAMPLES_PER_WEIGHT);
}

/* The rank is low only because of the samples that were warned of, so `pca` is no cure. */
static enum status report_swamped(struct context *cx, int64_t pca, int64_t all, int64_t found) {
    struct phrase finding = {0};
    phrase_add(&finding,
               "the samples named in the warning swamp the others, so that the %" PRId64
               " channels seem to have rank %" PRId64,
               all, found);
    if (pca == 0 || pca > found)
        return FAIL(cx, STATUS_DATA, "%s; leave those samples out", finding.text);
    if (pca == PCA_AUTO)
        context_warn(cx, "%s, and only that many components are kept", finding.text);
    return STATUS_OK;
}

static enum status report_deficient(struct context *cx, int64_t pca, const struct data *data,
                                    const struct channel_statistics *channels,
                                    const struct rank *rank) {
    int64_t all = channels->count, found = rank->rank;
    bool has_flat = rank->correlation.count < all;
    struct phrase cause = {0};
    TRY(rank_explain(cx, data, channels, rank, &cause));
    if (pca == 0)
        return FAIL(cx, STATUS_DATA,
                    "the %" PRId64 " channels have rank %" PRId64 ": %s; set 'pca %" PRId64
                    "' or 'pca auto' to decompose that many dimensions",
                    all, found, cause.text, found);
    if (pca > found)
        return FAIL(cx, STATUS_DATA,
                    "pca %" PRId64 " asks for more components than the data's rank %" PRId64
                    ": %s; set 'pca %" PRId64 "' or 'pca auto'",
                    pca, found, cause.text, found);
    if (pca == PCA_AUTO || has_flat)
        context_say(cx, rank_is_lost_to_offsets(channels, rank) ? MESSAGE_WARNING : MESSAGE_NOTE,
                    "the %" PRId64 " channels have rank %" PRId64 ": %s; keeping %" PRId64
                    " components%s",
                    all, found, cause.text, pca == PCA_AUTO ? found : pca,
                    has_flat ? ", with zero weights on flat channels" : "");
    return STATUS_OK;
}

enum status rank_choose_pca(struct context *cx, int64_t pca, const struct data *data,
                            const struct channel_statistics *channels, struct rank *rank,
                            int64_t *kept) {
    /* Samples that were warned of make every other direction seem weak, so look past them. */
    struct channel_statistics sound = *channels;
    struct rank sound_rank = *rank;
    if (data->unspoiled) {
        sound = *data->unspoiled;
        sound.rounding = channels->rounding;
        sound.errors = channels->errors;
        TRY(rank_find(cx, &sound, &sound_rank));
    }
    if (pca == PCA_AUTO && sound_rank.rank == rank->rank)
        rank->rank = sound_rank.rank = count_signals(&sound_rank);
    int64_t all = channels->count, found = rank->rank;
    *kept = pca != PCA_AUTO ? pca : found < all ? found : 0;
    if (sound_rank.rank > found)
        TRY(report_swamped(cx, pca, all, found));
    else if (found < all && sound_rank.rank == found)
        TRY(report_deficient(cx, pca, data, &sound, &sound_rank));
    else if (found < all)
        TRY(report_deficient(cx, pca, data, channels, rank));
    TRY(warn_of_ghosts(cx, data, &sound, &sound_rank, *kept ? *kept : all));
    warn_of_few_samples(cx, data->samples, *kept ? *kept : all);
    return STATUS_OK;
}
