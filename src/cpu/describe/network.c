/* Each layer is one matrix product: the patches that its cells see, times its weights. */
#include "cpu/describe/describe.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "core/describe/network.h"

#include <cblas.h>
#include <string.h>

/* OpenBLAS repacks the weights for each product, which this many rows repay. */
enum { PRODUCT_ROWS = 256, BATCH = 16 };

struct work {
    const struct context *cx;
    const struct network *network;
    const float *inputs;
    float *outputs;
    int64_t count, breadth, scratch_floats;
    float *scratch; /* for each worker: two batches of values, then the patches of one product */
};

static void copy_patch(const struct layer *layer, const float *inputs, int64_t cell, float *patch) {
    const struct layer_axis rows = layer->rows, columns = layer->columns;
    const float *input = inputs + cell / layer_cells(layer) * layer_inputs(layer);
    int64_t place = cell % layer_cells(layer), planes = layer->planes;
    int64_t top = place / axis_outputs(columns) * rows.stride - rows.padding;
    int64_t left = place % axis_outputs(columns) * columns.stride - columns.padding;
    for (int64_t row = top; row < top + rows.kernel; row++)
        for (int64_t column = left; column < left + columns.kernel; column++, patch += planes)
            if (row >= 0 && row < rows.size && column >= 0 && column < columns.size)
                memcpy(patch, input + (row * columns.size + column) * planes,
                       (size_t)planes * sizeof *patch);
            else
                memset(patch, 0, (size_t)planes * sizeof *patch);
}

static void run_layer(const struct layer *layer, const float *weights, float slope,
                      const float *inputs, int64_t count, float *patches, float *outputs) {
    int64_t cells = count * layer_cells(layer), patch = layer_patch(layer), width = layer->outputs;
    const float *bias = weights + patch * width;
    for (int64_t first = 0; first < cells; first += PRODUCT_ROWS) {
        int64_t rows = smaller(PRODUCT_ROWS, cells - first);
        for (int64_t i = 0; i < rows; i++)
            copy_patch(layer, inputs, first + i, patches + i * patch);
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)rows, (int)width, (int)patch, 1,
                    patches, (int)patch, weights, (int)width, 0, outputs, (int)width);
        for (int64_t i = 0; i < rows; i++, outputs += width)
#pragma omp simd
            for (int64_t plane = 0; plane < width; plane++) {
                float value = outputs[plane] + bias[plane], sloped = slope * value;
                outputs[plane] = value > sloped ? value : sloped;
            }
    }
}

static void run_batch(void *shared, int64_t batch, int worker) {
    const struct work *work = shared;
    const struct layer *layers = work->network->layers;
    const float *weights = work->network->weights;
    const float *inputs = work->inputs + batch * BATCH * layer_inputs(&layers[0]);
    float *scratch = work->scratch + worker * work->scratch_floats;
    for (int depth = 0; depth < NETWORK_LAYERS && !context_must_stop(work->cx); depth++) {
        bool is_last = depth == NETWORK_LAYERS - 1;
        float *outputs = is_last ? work->outputs + batch * BATCH * layer_outputs(&layers[depth])
                                 : scratch + depth % 2 * work->breadth * BATCH;
        run_layer(&layers[depth], weights, is_last ? 1 : RECTIFIER_SLOPE, inputs,
                  smaller(BATCH, work->count - batch * BATCH), scratch + work->breadth * 2 * BATCH,
                  outputs);
        weights += layer_weights(&layers[depth]);
        inputs = outputs;
    }
}

enum status cpu_run_network(struct trainer *self, const struct network *network,
                            const float *inputs, int64_t count, float *outputs) {
    struct work work = {self->cx, network, inputs,
                        outputs,  count,   .breadth = network_breadth(network)};
    int64_t batches = 1 + (count - 1) / BATCH, patches = 0;
    int workers = (int)smaller(parallel_share(self->cx), batches);
    for (const struct layer *at = network->layers; at < network->layers + NETWORK_LAYERS; at++)
        patches = larger(patches,
                         smaller(PRODUCT_ROWS, (int64_t)BATCH * layer_cells(at)) * layer_patch(at));
    struct arena arena = {0};
    work.scratch_floats = work.breadth * 2 * BATCH + patches;
    work.scratch = arena_alloc(&arena, workers * work.scratch_floats, sizeof(float));
    if (!work.scratch)
        return FAIL_MEMORY(self->cx);
    parallel_for(workers, batches, run_batch, &work);
    arena_release(&arena);
    return context_check_stop(self->cx);
}
