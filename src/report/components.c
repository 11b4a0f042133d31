#include "report/components.h"

#include <inttypes.h>

const struct kind_name kind_names[KINDS] = {
    {"brain", "Brain"},     {"muscle", "Muscle"},       {"eye", "Eye"},     {"heart", "Heart"},
    {"line", "Line noise"}, {"channel", "One channel"}, {"other", "Other"},
};

struct table table_named(const struct fit *result, const char *name) {
    struct table table;
    table.values = cudaica_array(result->all, name, &table.rows, &table.columns);
    return table;
}

enum status components_read(struct context *cx, const struct fit *result,
                            struct components *components) {
    *components = (struct components){
        .count = result->components,
        .hints = context_alloc(cx, result->components, sizeof *components->hints),
        .labels = table_named(result, "labels"),
        .dipole_positions = table_named(result, "dipoles.position"),
        .dipole_directions = table_named(result, "dipoles.direction"),
        .residual_variances = table_named(result, "dipoles.residual_variance"),
        .spectra = table_named(result, "measures.spectrum"),
        .variances = table_named(result, "measures.variance_over_time"),
        .excerpts = table_named(result, "excerpts.values"),
        .excerpt_samples = table_named(result, "excerpts.samples"),
        .correlations = table_named(result, "measures.correlations"),
        .reference_channels = table_named(result, "reference_channels"),
        .strongest_channels = table_named(result, "strongest_channels"),
        .spectrum_step = cudaica_number(result->all, "spectrum_step"),
    };
    for (int64_t k = 0; components->hints && k < components->count; k++)
        for (int kind = 0; kind < KIND_OTHER; kind++)
            components->hints[k][kind] = cudaica_text(
                result->all, context_format(cx, "hints.%" PRId64 ".%s", k, kind_names[kind].key));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

int component_kind(const struct components *components, int64_t component) {
    const double *probabilities = table_row(components->labels, component);
    int best = KIND_OTHER;
    for (int kind = 0; kind < KINDS; kind++)
        best = probabilities[kind] > probabilities[best] ? kind : best;
    return best;
}

const char *input_channel_name(struct context *cx, const struct input *input, int64_t number) {
    if (input->sensors && *input->sensors[number - 1].label)
        return input->sensors[number - 1].label;
    const char *name = context_format(cx, "channel %" PRId64, number);
    return name ? name : "";
}
