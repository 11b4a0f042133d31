/* Usage: classify COUNT. Reads that many images, then spectra, then autocorrelations, as floats
 * from the standard input, and prints ICLabel's probabilities. */
#include "base/linalg.h"
#include "core/describe/labels.h"
#include "cpu/describe/describe.h"

#include <stdio.h>
#include <stdlib.h>

static enum status classify(struct context *cx, int64_t count) {
    size_t floats = (size_t)count * (IMAGE_PIXELS + 2 * FEATURE_VALUES);
    float *values = context_alloc(cx, (int64_t)floats, sizeof *values);
    double *probabilities = context_doubles(cx, count * LABEL_COUNT);
    if (cx->arena.exhausted || fread(values, sizeof *values, floats, stdin) != floats)
        return FAIL(cx, STATUS_DATA, "too few features");
    struct label_model model;
    const char *refusal;
    TRY(label_model_load(cx, &model, &refusal));
    if (refusal)
        return FAIL(cx, STATUS_DATA, "%s", refusal);
    const struct label_inputs inputs = {count, values, values + count * IMAGE_PIXELS,
                                        values + count * (IMAGE_PIXELS + FEATURE_VALUES)};
    struct trainer trainer = {&(struct trainer_ops){.run_network = cpu_run_network}, .cx = cx};
    TRY(linalg_enter(cx));
    TRY(labels_classify(&trainer, &model, &inputs, probabilities));
    label_model_release(&model);
    for (int64_t i = 0; i < count * LABEL_COUNT; i++)
        printf("%.9f\n", probabilities[i]);
    return STATUS_OK;
}

int main(int argc, char **argv) {
    struct context cx = {0};
    enum status status = classify(&cx, argc > 1 ? strtol(argv[1], NULL, 10) : 1);
    if (status != STATUS_OK)
        fprintf(stderr, "%s\n", cx.messages.failure);
    context_release(&cx);
    return (int)status;
}
