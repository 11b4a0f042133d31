#include "solvers/tanh_model.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

void tanh_model_first_signs(int64_t extended, int64_t components, double *signs) {
    int64_t sub_gaussian = extended > 0 ? 1 : -extended;
    for (int64_t i = 0; i < components; i++)
        signs[i] = i < sub_gaussian ? -1 : 1;
}

struct source_model tanh_model_describe(const struct options *options) {
    return (struct source_model){.extended = options->extended != 0,
                                 .signs_are_fixed = options->extended <= 0};
}

void tanh_model_describe_pass(const struct options *options, const struct pass_progress *progress,
                              char *text, size_t size) {
    size_t used = strlen(text);
    if (options->extended)
        snprintf(text + used, size - used, ", sub-Gaussian %" PRId64, progress->sub_gaussian);
}

const char *tanh_model_cite(struct context *cx, const struct options *options) {
    (void)cx;
    return options->extended
               ? "extended Infomax (Bell & Sejnowski, 1995; Lee, Girolami & Sejnowski, 1999)"
               : "Infomax (Bell & Sejnowski, 1995)";
}
