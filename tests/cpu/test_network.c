/* ICLabel's branches with random weights against plain loops, in each set of vectors, and any
 * number of threads to the same bytes. */
#include "base/linalg.h"
#include "base/vectors.h"
#include "core/describe/label_model.h"
#include "cpu/describe/describe.h"

#include <stdio.h>

enum { COUNT = 67, EVERY = 33 }; /* enough for two batches of each layer, and a few to compare */
#define MOST_DIFFERENCE 5e-6

static float *random_floats(struct context *cx, int64_t count, float size, uint32_t state) {
    float *values = context_alloc(cx, count, sizeof *values);
    for (int64_t i = 0; values && i < count; i++) {
        state = state * 1664525 + 1013904223;
        values[i] = size * ((float)(state >> 8) / (1 << 23) - 1);
    }
    return values;
}

static void convolve(const struct layer *layer, const float *weights, const double *input, int cell,
                     double *sums) {
    const struct layer_axis rows = layer->rows, columns = layer->columns;
    for (int k = 0; k < layer_patch(layer); k++, weights += layer->outputs) {
        int tap = k / layer->planes, across = axis_outputs(columns);
        int row = cell / across * rows.stride - rows.padding + tap / columns.kernel;
        int column = cell % across * columns.stride - columns.padding + tap % columns.kernel;
        if (row < 0 || row >= rows.size || column < 0 || column >= columns.size)
            continue;
        double value = input[(row * columns.size + column) * layer->planes + k % layer->planes];
        for (int plane = 0; plane < layer->outputs; plane++)
            sums[plane] += value * weights[plane];
    }
    for (int plane = 0; plane < layer->outputs; plane++)
        sums[plane] += weights[plane];
}

static const double *run_plainly(struct context *cx, const struct network *network,
                                 const float *input) {
    const float *weights = network->weights;
    double *values = context_doubles(cx, layer_inputs(network->layers));
    for (int64_t i = 0; i < layer_inputs(network->layers); i++)
        values[i] = input[i];
    for (int depth = 0; depth < NETWORK_LAYERS; depth++) {
        const struct layer *layer = &network->layers[depth];
        double *next = context_doubles(cx, layer_outputs(layer));
        for (int cell = 0; cell < layer_cells(layer); cell++)
            convolve(layer, weights, values, cell, next + (int64_t)cell * layer->outputs);
        for (int64_t i = 0; depth < NETWORK_LAYERS - 1 && i < layer_outputs(layer); i++)
            next[i] = fmax(next[i], RECTIFIER_SLOPE * next[i]);
        weights += layer_weights(layer);
        values = next;
    }
    return values;
}

static enum status compare(struct context *cx, const struct network *network, const float *inputs,
                           const float *outputs) {
    for (int64_t index = 0; index < COUNT; index += EVERY) {
        const double *expected =
            run_plainly(cx, network, inputs + index * layer_inputs(network->layers));
        double errors = 0, squares = 0;
        for (int label = 0; label < LABEL_COUNT; label++) {
            errors += pow(outputs[index * LABEL_COUNT + label] - expected[label], 2);
            squares += pow(expected[label], 2);
        }
        if (!(sqrt(errors / squares) < MOST_DIFFERENCE))
            return FAIL(cx, STATUS_DATA, "input %d is off by %g in vector set %d", (int)index,
                        sqrt(errors / squares), vector_set);
    }
    return STATUS_OK;
}

static enum status check(struct context *cx, struct network network, float size) {
    struct trainer trainer = {.cx = cx};
    float alone[COUNT * LABEL_COUNT], shared[COUNT * LABEL_COUNT];
    const float *inputs = random_floats(cx, COUNT * layer_inputs(network.layers), 1, 4);
    network.weights = random_floats(cx, network_weights(&network), size, 5);
    cx->workers = 1;
    TRY(cpu_run_network(&trainer, &network, inputs, COUNT, alone));
    cx->workers = 5;
    TRY(cpu_run_network(&trainer, &network, inputs, COUNT, shared));
    for (int i = 0; i < COUNT * LABEL_COUNT; i++)
        if (alone[i] != shared[i])
            return FAIL(cx, STATUS_DATA, "the threads change the result");
    return compare(cx, &network, inputs, alone);
}

static enum status check_all(struct context *cx) {
    const struct label_model model = label_model_shape();
    for (int set = (int)vector_set; set >= VECTORS_BASELINE; set--) {
        vector_set = (enum vector_set)set;
        TRY(check(cx, model.image, 0.05F));
        TRY(check(cx, model.spectrum, 0.2F));
    }
    return STATUS_OK;
}

int main(void) {
    struct context cx = {0};
    enum status status = linalg_enter(&cx);
    if (status == STATUS_OK) {
        status = check_all(&cx);
        linalg_leave();
    }
    if (status != STATUS_OK)
        printf("%s\n", cx.messages.failure);
    context_release(&cx);
    return status != STATUS_OK;
}
