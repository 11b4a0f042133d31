#include "core/ordering.h"

#include "base/linalg.h"

#include <stdlib.h>
#include <string.h>

static int by_descending_variance(const void *left, const void *right) {
    const struct component *a = left, *b = right;
    if (a->variance != b->variance)
        return a->variance < b->variance ? 1 : -1;
    return a->trained_row < b->trained_row ? -1 : 1;
}

static bool negative_side_is_larger(const struct side_sums *sums, int64_t samples) {
    return sums->negative_squares * ((double)samples - sums->negative_count) >
           sums->positive_squares * sums->negative_count;
}

static enum status find_mixing(struct context *cx, const struct training_space *space,
                               const double *weights, double *mixing) {
    int64_t n = space->components;
    double *inverse = context_doubles(cx, n * n);
    if (!inverse)
        return FAIL_MEMORY(cx);
    bool singular;
    memcpy(inverse, weights, (size_t)(n * n) * sizeof(double));
    TRY(linalg_invert(cx, inverse, n, &singular));
    if (singular)
        return FAIL(cx, STATUS_CONVERGENCE,
                    "training ended on singular weights; lower lrate, or remove extreme samples");
    linalg_share_product(cx, mixing, space->lift, inverse, space->channels, n, n);
    return STATUS_OK;
}

static enum status rank_components(struct context *cx, struct trainer *trainer, int64_t channels,
                                   const double *weights, const double *mixing, bool posact,
                                   struct component *sorted) {
    int64_t n = trainer->width;
    struct side_sums *sums = context_alloc(cx, n, sizeof *sums);
    if (!sums)
        return FAIL_MEMORY(cx);
    TRY(trainer->ops->side_sums(trainer, weights, sums));
    for (int64_t k = 0; k < n; k++) {
        double map = 0, energy = sums[k].positive_squares + sums[k].negative_squares;
        for (int64_t i = 0; i < channels; i++)
            map += mixing[i * n + k] * mixing[i * n + k];
        bool flipped = posact && negative_side_is_larger(&sums[k], trainer->samples);
        sorted[k] =
            (struct component){k, flipped ? -1 : 1, map * energy / (double)(trainer->samples - 1)};
    }
    qsort(sorted, (size_t)n, sizeof *sorted, by_descending_variance);
    return STATUS_OK;
}

enum status order_components(struct context *cx, struct trainer *trainer,
                             const struct channel_statistics *channels,
                             const struct training_space *space, const struct trained *trained,
                             bool posact, struct decomposition *result) {
    int64_t n = space->components, c = space->channels;
    struct component *sorted = context_alloc(cx, n, sizeof *sorted);
    double *mixing = context_doubles(cx, c * n), *reorder = context_doubles(cx, n * n);
    double *weights = context_doubles(cx, n * n);
    result->weights = space->reduced ? context_doubles(cx, n * c) : weights;
    result->sphere = space->reduced ? context_doubles(cx, c * c) : space->project;
    result->unmixing = context_doubles(cx, n * c);
    result->mixing = context_doubles(cx, c * n);
    result->bias = context_doubles(cx, n);
    result->signs = context_doubles(cx, n);
    result->variance_shares = context_doubles(cx, n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);

    TRY(find_mixing(cx, space, trained->weights, mixing));
    TRY(rank_components(cx, trainer, c, trained->weights, mixing, posact, sorted));

    double total_variance = 0;
    for (int64_t i = 0; i < c; i++)
        total_variance += channels->deviation[i] * channels->deviation[i];
    for (int64_t k = 0; k < n; k++) {
        int64_t row = sorted[k].trained_row;
        reorder[k * n + row] = sorted[k].orientation;
        result->bias[k] = trained->bias[row]; /* not negated, as in binica */
        result->signs[k] = trained->signs[row];
        result->variance_shares[k] = sorted[k].variance / total_variance;
        for (int64_t i = 0; i < c; i++)
            result->mixing[i * n + k] = sorted[k].orientation * mixing[i * n + row];
    }
    linalg_share_product(cx, weights, reorder, trained->weights, n, n, n);
    if (space->reduced) {
        linalg_share_product(cx, result->weights, weights, space->project, n, n, c);
        linalg_identity(result->sphere, c);
    }
    linalg_share_product(cx, result->unmixing, weights, space->project, n, n, c);
    result->model = trained->model;
    result->standardised = space->standardised;
    result->trained_weights = trained->weights;
    result->order = sorted;
    return STATUS_OK;
}

enum status order_activations(struct trainer *trainer, const double *trained_weights,
                              const struct component *order, int64_t first, int64_t count,
                              double *activations) {
    int64_t n = trainer->width;
    double unordered[CUDAICA_MAX_CHANNELS];
    TRY(trainer->ops->project(trainer, trained_weights, first, count, activations));
    for (double *sample = activations; sample < activations + count * n; sample += n) {
        memcpy(unordered, sample, (size_t)n * sizeof *sample);
        for (int64_t k = 0; k < n; k++)
            sample[k] = order[k].orientation * unordered[order[k].trained_row];
    }
    return STATUS_OK;
}
