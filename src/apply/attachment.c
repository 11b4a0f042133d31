#include "apply/attachment.h"

#include "base/linalg.h"

#include <cblas.h>
#include <math.h>

/* eeg_checkset puts pinv(weights * sphere) in place of maps that are within 1e-4 of it on average.
 * Channels of small values can be quite wrong within that margin. */
#define SAFE_DISTANCE 1e-3
#define HARMLESS_ERROR 5e-6 /* of a channel's own size */

struct matrices {
    int64_t n, c;
    double *weights, *sphere, *maps;
    double *sizes; /* the RMS of each map, before it was scaled */
};

static void scale_component(const struct matrices *ica, int64_t k, double map_gain) {
    cblas_dscal((int)ica->c, map_gain, ica->maps + k, (int)ica->n);
    cblas_dscal((int)ica->c, 1 / map_gain, ica->weights + k * ica->c, 1);
}

/* What the maps must be multiplied by for EEGLAB to keep them; 1 if pinv is as good. Errors are
 * measured at the components' first scale, where their variances are alike. */
static enum status find_protective_gain(struct context *cx, const struct matrices *ica,
                                        double *gain) {
    int64_t n = ica->n, c = ica->c;
    double *unmixing = context_doubles(cx, n * c), *inverse, distance = 0;
    bool is_harmless = true;
    if (!unmixing)
        return FAIL_MEMORY(cx);
    linalg_multiply(unmixing, ica->weights, ica->sphere, n, c, c);
    TRY(linalg_pseudo_invert(cx, unmixing, n, c, &inverse));
    for (int64_t i = 0; i < c; i++) {
        double error = 0, size = 0;
        for (int64_t k = 0; k < n; k++) {
            double difference = inverse[i * n + k] - ica->maps[i * n + k];
            distance += fabs(difference) / (double)(n * c);
            error = hypot(error, difference * ica->sizes[k]);
            size = hypot(size, ica->maps[i * n + k] * ica->sizes[k]);
        }
        is_harmless &= size == 0 || error <= HARMLESS_ERROR * size;
    }
    *gain = is_harmless ? 1 : pow(10, fmax(0, ceil(log10(SAFE_DISTANCE / distance))));
    return STATUS_OK;
}

/* To maps with an RMS of 1, as eeg_checkset does. */
static enum status scale_for_eeglab(struct context *cx, const struct matrices *ica) {
    double gain;
    for (int64_t k = 0; k < ica->n; k++) {
        ica->sizes[k] = cblas_dnrm2((int)ica->c, ica->maps + k, (int)ica->n) / sqrt((double)ica->c);
        scale_component(ica, k, 1 / ica->sizes[k]);
    }
    TRY(find_protective_gain(cx, ica, &gain));
    for (int64_t k = 0; k < ica->n; k++)
        scale_component(ica, k, gain);
    if (gain > 1)
        context_note(cx,
                     "the maps are scaled to an RMS of %g instead of 1, and the activations "
                     "divided by as much, so that EEGLAB keeps them",
                     gain);
    return STATUS_OK;
}

/* As pop_reref does: the maps take the new reference, and the weights are their pseudo-inverse. */
static enum status follow_reference(struct context *cx, const struct cleaning *cleaning,
                                    const int64_t *place, const struct matrices *ica) {
    const struct repair *repair = &cleaning->repair;
    int64_t n = ica->n, c = ica->c;
    double *inverse;
    for (int64_t k = 0; k < n; k++) {
        double average = 0;
        for (int64_t i = 0; i < c; i++)
            average += repair->average[i] * ica->maps[place[i] * n + k];
        for (int64_t i = 0; i < c; i++) {
            ica->maps[place[i] * n + k] -=
                repair->is_referenced[cleaning->indices[i]] ? average : 0;
            ica->weights[k * c + place[i]] = ica->maps[place[i] * n + k];
        }
    }
    TRY(linalg_pseudo_invert(cx, ica->weights, n, c, &inverse));
    for (int64_t k = 0; k < n; k++)
        cblas_dcopy((int)c, inverse + k, (int)n, ica->weights + k * c, 1);
    linalg_identity(ica->sphere, c);
    return STATUS_OK;
}

enum status attachment_make(struct context *cx, const struct results *results,
                            const struct component_choice *choice, const struct cleaning *cleaning,
                            const int64_t *places, struct set_decomposition *attached) {
    int64_t n = choice->kept_count, c = results->channels;
    const int64_t *indices = cleaning->indices;
    *attached = (struct set_decomposition){0};
    if (n == 0)
        return STATUS_OK;
    struct matrices ica = {n,
                           c,
                           context_doubles(cx, n * c),
                           context_doubles(cx, c * c),
                           context_doubles(cx, c * n),
                           context_doubles(cx, n)};
    int64_t *place = context_alloc(cx, c, sizeof *place);
    int64_t *ascending = context_alloc(cx, c, sizeof *ascending);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);

    /* Much of EEGLAB takes icachansind to be ascending. */
    for (int64_t i = 0; i < c; i++) {
        for (int64_t j = 0; j < c; j++)
            place[i] += indices[j] < indices[i];
        ascending[place[i]] = places[indices[i]];
    }
    for (int64_t i = 0; i < c; i++) {
        for (int64_t j = 0; j < c; j++)
            ica.sphere[place[i] * c + place[j]] = results->sphere[i * c + j];
        for (int64_t k = 0; k < n; k++) {
            ica.weights[k * c + place[i]] = results->weights[choice->kept[k] * c + i];
            ica.maps[place[i] * n + k] = results->maps[i * results->components + choice->kept[k]];
        }
    }
    *attached = (struct set_decomposition){n, c, ica.weights, ica.sphere, ica.maps, ascending};
    if (cleaning->repair.average)
        TRY(follow_reference(cx, cleaning, place, &ica));
    return scale_for_eeglab(cx, &ica);
}
