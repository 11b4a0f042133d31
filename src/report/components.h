/* What the library says of a result's components, in the form that the report draws from. */
#ifndef CUDAICA_REPORT_COMPONENTS_H
#define CUDAICA_REPORT_COMPONENTS_H

#include "formats/recording.h"
#include "report/fit.h"

/* What a component may be. The labels' probabilities are in this order, and all but the last are
 * hints too. */
enum { KIND_BRAIN, KIND_MUSCLE, KIND_EYE, KIND_HEART, KIND_LINE, KIND_CHANNEL, KIND_OTHER, KINDS };

extern const struct kind_name {
    const char *key; /* users' programs read these */
    const char *title;
} kind_names[KINDS];

/* One of the result's arrays, with a row for each component. The values are null if it has none. */
struct table {
    const double *values;
    int64_t rows, columns;
};

struct table table_named(const struct fit *result, const char *name);

static inline const double *table_row(struct table table, int64_t component) {
    return table.values + component * table.columns;
}

struct components {
    int64_t count;
    const char *(*hints)[KINDS]; /* a sentence for each hint given, else null */
    struct table labels, dipole_positions, dipole_directions, residual_variances;
    struct table spectra, variances, excerpts, excerpt_samples;
    struct table correlations, reference_channels, strongest_channels;
    double spectrum_step;
};

enum status components_read(struct context *cx, const struct fit *result,
                            struct components *components);

/* The most probable. Only where there are labels. */
int component_kind(const struct components *components, int64_t component);

/* The label of the input's channel of that number, or else the number. */
const char *input_channel_name(struct context *cx, const struct input *input, int64_t number);

#endif
