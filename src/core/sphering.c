#include "core/sphering.h"

#include "base/linalg.h"
#include "formats/weights_in.h"

#include <math.h>
#include <string.h>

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
    double residue = rank->rank < axes->count ? axes->values[rank->rank] : 0;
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
    if (cx->exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n * n; k++)
        transposed[k % n * n + k / n] = axes->vectors[k];
    linalg_multiply(project, transposed, space->project, n, n, n);
    linalg_multiply(lift, space->lift, axes->vectors, n, n, n);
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
    if (cx->exhausted)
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

enum status training_space_start_from(struct context *cx, struct training_space *space,
                                      const char *path) {
    int64_t n = space->components, columns;
    double *stored;
    TRY(weights_in_read(cx, path, n, space->channels, &stored, &columns));
    bool all_zero = true, singular;
    for (int64_t k = 0; k < n * columns; k++)
        all_zero = all_zero && stored[k] == 0;

    if (all_zero) /* binica's way to ask for the identity */
        linalg_identity(space->start, n);
    else if (columns == n)
        memcpy(space->start, stored, (size_t)(n * n) * sizeof(double));
    else
        linalg_multiply(space->start, stored, space->lift, n, columns, n);

    memcpy(stored, space->start, (size_t)(n * n) * sizeof(double));
    TRY(linalg_invert(cx, stored, n, &singular));
    if (singular)
        return FAIL(cx, STATUS_DATA,
                    "WeightsInFile %s is singular, and training cannot restore its rank", path);
    return STATUS_OK;
}
