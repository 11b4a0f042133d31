#include "core/sphering.h"

#include "base/linalg.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Then the residue is alike in all directions, and lies below every signal. */
static bool share_a_step(const struct channel_statistics *channels,
                         const struct principal_axes *axes) {
    double least = INFINITY, most = 0;
    for (int64_t k = 0; channels->errors && k < axes->count; k++) {
        least = fmin(least, channels->errors[axes->channel[k]]);
        most = fmax(most, channels->errors[axes->channel[k]]);
    }
    return most > 0 && most < 1.5 * least;
}

/* Sensors of unlike scale are standardised first, and so is anything else whose covariance could
 * be too ill-conditioned for double precision, or put the residue of large channels ahead of the
 * signals of small ones. */
static bool needs_standardising(const struct channel_statistics *channels, const struct rank *rank,
                                int64_t components) {
    const struct principal_axes *axes = &rank->correlation;
    double least = INFINITY, most = 0;
    for (int64_t k = 0; k < axes->count; k++) {
        least = fmin(least, channels->deviation[axes->channel[k]]);
        most = fmax(most, channels->deviation[axes->channel[k]]);
    }
    double span = most / least;
    double weakest = axes->values[components - 1] / (span * span);
    double residue =
        rank->rank < axes->count && !share_a_step(channels, axes) ? axes->values[rank->rank] : 0;
    return span > 1e4 || axes->values[0] > 1e14 * weakest || residue > weakest;
}

/* The leading axes as a map and its inverse, scaled to a variance of 4 if `sphered`. */
static void map_to_axes(const struct channel_statistics *channels,
                        const struct principal_axes *axes, bool standardised, bool sphered,
                        struct training_space *space) {
    for (int64_t k = 0; k < space->components; k++) {
        double gain = sphered ? 2 / sqrt(axes->values[k]) : 1;
        for (int64_t column = 0; column < axes->count; column++) {
            int64_t i = axes->channel[column];
            double entry = axes->vectors[k * axes->count + column];
            double scale = standardised ? gain / channels->deviation[i] : gain;
            space->project[k * space->channels + i] = entry * scale;
            space->lift[i * space->components + k] = entry / scale;
        }
    }
}

/* Rotates back from the axes to the channels, which makes the sphere the symmetric root. */
static enum status rotate_back(struct context *cx, const struct principal_axes *axes,
                               struct training_space *space) {
    int64_t n = space->channels;
    double *transposed = context_doubles(cx, n * n);
    double *project = context_doubles(cx, n * n), *lift = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n * n; k++)
        transposed[k % n * n + k / n] = axes->vectors[k];
    linalg_share_product(cx, project, transposed, space->project, n, n, n);
    linalg_share_product(cx, lift, space->lift, axes->vectors, n, n, n);
    space->project = project;
    space->lift = lift;
    return STATUS_OK;
}

enum status training_space_find(struct context *cx, const struct channel_statistics *channels,
                                const struct rank *rank, int64_t pca, int64_t sphering,
                                struct training_space *space) {
    int64_t c = channels->count, n = pca ? pca : c;
    *space = (struct training_space){.channels = c, .components = n, .reduced = pca != 0};
    space->project = context_doubles(cx, n * c);
    space->lift = context_doubles(cx, c * n);
    space->start = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_identity(space->start, n);

    bool standardised = space->standardised = needs_standardising(channels, rank, n);
    struct principal_axes axes = rank->correlation;
    if (!standardised)
        TRY(principal_axes_find(cx, channels, false, &axes));
    map_to_axes(channels, &axes, standardised, !pca || sphering == SPHERING_ON, space);
    if (pca) {
        for (int64_t k = 0; k < n && sphering == SPHERING_OFF; k++)
            space->start[k * n + k] = 2 / sqrt(axes.values[k]);
        return STATUS_OK;
    }

    TRY(rotate_back(cx, &axes, space));
    if (sphering == SPHERING_OFF)
        memcpy(space->start, space->project, (size_t)(n * n) * sizeof(double));
    if (sphering != SPHERING_ON) {
        linalg_identity(space->project, n);
        linalg_identity(space->lift, n);
    }
    return STATUS_OK;
}

static enum status check_start(struct context *cx, const struct training_space *space,
                               const struct start *given, bool *all_zero) {
    int64_t n = space->components;
    if (given->rows != n || (given->columns != n && given->columns != space->channels))
        return FAIL(cx, STATUS_DATA,
                    "the starting weights are %" PRId64 " x %" PRId64 ", but there are %" PRId64
                    " components and %" PRId64 " channels",
                    given->rows, given->columns, n, space->channels);
    *all_zero = true;
    for (int64_t k = 0; k < n * given->columns; k++) {
        if (!isfinite(given->values[k]))
            return FAIL(cx, STATUS_DATA, "the starting weights are not finite");
        *all_zero = *all_zero && given->values[k] == 0;
    }
    return STATUS_OK;
}

enum status training_space_start(struct context *cx, const struct training_space *space,
                                 const struct start *given, const double **start) {
    int64_t n = space->components;
    *start = space->start;
    if (!given->values)
        return STATUS_OK;
    bool all_zero, singular;
    TRY(check_start(cx, space, given, &all_zero));
    double *weights = context_doubles(cx, n * n), *inverse = context_doubles(cx, n * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (all_zero) /* binica's way to ask for the identity */
        linalg_identity(weights, n);
    else if (given->columns == n)
        memcpy(weights, given->values, (size_t)(n * n) * sizeof(double));
    else
        linalg_share_product(cx, weights, given->values, space->lift, n, given->columns, n);

    memcpy(inverse, weights, (size_t)(n * n) * sizeof(double));
    TRY(linalg_invert(cx, inverse, n, &singular));
    if (singular)
        return FAIL(cx, STATUS_DATA,
                    "the starting weights are singular, and training cannot "
                    "restore their rank");
    *start = weights;
    return STATUS_OK;
}
