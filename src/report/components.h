/* What the library says of a result's components, in the form that the report draws from. */
#ifndef CUDAICA_REPORT_COMPONENTS_H
#define CUDAICA_REPORT_COMPONENTS_H

#include "report/fit.h"
#include "results/results.h"

/* A component's kind is one of label_names. All but the last are hints too. */
extern const char *const kind_titles[LABELS];

/* One of the result's arrays, with a row for each component. The values are null if it has none. */
struct matrix {
    const double *values;
    int64_t rows, columns;
};

struct matrix matrix_named(const struct fit *result, const char *name);

static inline const double *matrix_row(struct matrix matrix, int64_t component) {
    return matrix.values + component * matrix.columns;
}

struct components {
    int64_t count;
    const char *(*hints)[LABELS]; /* a sentence for each hint given, else null */
    struct matrix labels, dipole_positions, dipole_directions, residual_variances;
    struct matrix spectra, variances, excerpts, excerpt_samples;
    struct matrix correlations, reference_channels, strongest_channels;
    double spectrum_step;
};

enum status components_read(struct context *cx, const struct fit *result,
                            struct components *components);

/* The most probable. Only where there are labels. */
int component_kind(const struct components *components, int64_t component);

/* The label of the input's channel of that number, or else the number. */
const char *input_channel_name(struct context *cx, const struct input *input, int64_t number);

#endif
