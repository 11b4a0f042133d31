#include "report/components.h"

#include <inttypes.h>

const char *const kind_titles[LABELS] = {"Brain",      "Muscle",      "Eye",  "Heart",
                                         "Line noise", "One channel", "Other"};

struct matrix matrix_named(const struct fit *result, const char *name) {
    struct matrix matrix;
    matrix.values = cudaica_array(result->all, name, &matrix.rows, &matrix.columns);
    return matrix;
}

enum status components_read(struct context *cx, const struct fit *result,
                            struct components *components) {
    *components = (struct components){
        .count = result->components,
        .hints = context_alloc(cx, result->components, sizeof *components->hints),
        .labels = matrix_named(result, "labels"),
        .dipole_positions = matrix_named(result, "dipoles.position"),
        .dipole_directions = matrix_named(result, "dipoles.direction"),
        .residual_variances = matrix_named(result, "dipoles.residual_variance"),
        .spectra = matrix_named(result, "measures.spectrum"),
        .variances = matrix_named(result, "measures.variance_over_time"),
        .excerpts = matrix_named(result, "excerpts.values"),
        .excerpt_samples = matrix_named(result, "excerpts.samples"),
        .correlations = matrix_named(result, "measures.correlations"),
        .reference_channels = matrix_named(result, "reference_channels"),
        .strongest_channels = matrix_named(result, "strongest_channels"),
        .spectrum_step = cudaica_number(result->all, "spectrum_step"),
    };
    for (int64_t k = 0; components->hints && k < components->count; k++)
        for (int kind = 0; kind < LABEL_OF_OTHERS; kind++)
            components->hints[k][kind] = cudaica_text(
                result->all, context_format(cx, "hints.%" PRId64 ".%s", k, label_names[kind]));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

int component_kind(const struct components *components, int64_t component) {
    const double *probabilities = matrix_row(components->labels, component);
    int best = LABEL_OF_OTHERS;
    for (int kind = 0; kind < LABELS; kind++)
        best = probabilities[kind] > probabilities[best] ? kind : best;
    return best;
}

const char *input_channel_name(struct context *cx, const struct input *input, int64_t number) {
    if (input->sensors && *input->sensors[number - 1].label)
        return input->sensors[number - 1].label;
    const char *name = context_format(cx, "channel %" PRId64, number);
    return name ? name : "";
}
