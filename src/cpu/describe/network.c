/* A batch of inputs goes through one layer after another, and the threads share each layer. */
#include "cpu/describe/describe.h"

#include "base/counts.h"
#include "base/vectors.h"
#include "cpu/cpu.h"
#include "cpu/describe/winograd.h"

#include <cblas.h>
#include <string.h>

enum { INPUT_TASKS = MAX_WORKERS, LEAST_BATCH = 6 };
enum { MOST_CELLS = 48, MOST_PATCH_FLOATS = 1 << 15 }; /* of a product, which stays in the cache */

struct work {
    struct winograd of; /* any layer, though only some need the points */
    float slope;
    const float *inputs;
    float *outputs;
    float *scratch; /* for each worker */
    int64_t scratch_floats;
};

WIDEST_VECTORS(void, rectify,
               (const float *sums, int64_t cells, int planes, const float *bias, float slope,
                float *outputs),
               (sums, cells, planes, bias, slope, outputs)) {
    for (int64_t cell = 0; cell < cells; cell++, sums += planes, outputs += planes)
#pragma omp simd
        for (int plane = 0; plane < planes; plane++) {
            float value = sums[plane] + bias[plane], sloped = slope * value;
            outputs[plane] = value > sloped ? value : sloped;
        }
}

static void copy_patch(const struct layer *layer, const float *input, int cell, float *patch) {
    const struct layer_axis rows = layer->rows, columns = layer->columns;
    int64_t top = cell / axis_outputs(columns) * rows.stride - rows.padding, planes = layer->planes;
    int64_t left = cell % axis_outputs(columns) * columns.stride - columns.padding;
    int64_t first = larger(left, 0), end = smaller(left + columns.kernel, columns.size);
    if (top < 0 || top + rows.kernel > rows.size || end - first < columns.kernel)
        memset(patch, 0, (size_t)layer_patch(layer) * sizeof *patch);
    for (int64_t row = larger(top, 0); row < smaller(top + rows.kernel, rows.size); row++)
        memcpy(patch + ((row - top) * columns.kernel + first - left) * planes,
               input + (row * columns.size + first) * planes,
               (size_t)((end - first) * planes) * sizeof *patch);
}

static struct sample_range inputs_of(const struct work *work, int64_t task) {
    return range_part((struct sample_range){0, work->of.count}, task, INPUT_TASKS);
}

/* The patches that the cells see, times the weights. */
static void multiply_patches(const struct work *work, const float *patches, int64_t cells,
                             float *outputs) {
    int patch = layer_patch(work->of.layer), width = work->of.layer->outputs;
    const float *weights = work->of.weights;
    if (width * sizeof(float) % CACHE_LINE == 0)
        arithmetic_in_float.multiply(&(struct product){
            {cells, width, width}, patch, outputs, patches, weights, .left_pitch = patch});
    else if (width == 1)
        cblas_sgemv(CblasRowMajor, CblasNoTrans, (int)cells, patch, 1, patches, patch, weights, 1,
                    0, outputs, 1);
    else
        cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)cells, width, patch, 1, patches,
                    patch, weights, width, 0, outputs, width);
    rectify(outputs, cells, width, weights + (int64_t)patch * width, work->slope, outputs);
}

static int64_t cells_at_once(const struct layer *layer) {
    return larger(1, smaller(MOST_CELLS, MOST_PATCH_FLOATS / layer_patch(layer)));
}

static void convolve_plainly(void *shared, int64_t task, int worker) {
    const struct work *work = shared;
    const struct layer *layer = work->of.layer;
    const struct sample_range own = inputs_of(work, task);
    int64_t cells = layer_cells(layer), end = own.end * cells;
    float *patches = work->scratch + worker * work->scratch_floats;
    for (int64_t first = own.first * cells; first < end; first += cells_at_once(layer)) {
        int64_t count = smaller(cells_at_once(layer), end - first);
        for (int64_t k = first; k < first + count; k++)
            copy_patch(layer, work->inputs + k / cells * layer_inputs(layer), (int)(k % cells),
                       patches + (k - first) * layer_patch(layer));
        multiply_patches(work, patches, count, work->outputs + first * layer->outputs);
    }
}

static void transform_inputs(void *shared, int64_t task, int worker) {
    const struct work *work = shared;
    const struct sample_range own = inputs_of(work, task);
    (void)worker;
    for (int64_t index = own.first; index < own.end; index++)
        winograd_transform(&work->of, work->inputs, index);
}

static void find_band(void *shared, int64_t band, int worker) {
    const struct work *work = shared;
    winograd_band(&work->of, band, work->scratch + worker * work->scratch_floats, work->outputs);
}

/* Each layer takes as many inputs at once as it needs to be quick, and no more: fresh memory costs
 * about as much as the products. */
struct stage {
    const struct layer *layer;
    const float *weights;
    int64_t batch;
    float *inputs; /* room for a batch, but in the first stage */
};

struct chain {
    const struct context *cx;
    struct stage stages[NETWORK_LAYERS];
    const float *inputs;
    struct team team;
    struct work work;
};

static void run_layer(struct team *team, struct work *work) {
    if (winograd_suits(work->of.layer)) {
        team_for(team, INPUT_TASKS, transform_inputs, work);
        team_for(team, work->of.layer->outputs / WINOGRAD_BAND, find_band, work);
    } else {
        team_for(team, INPUT_TASKS, convolve_plainly, work);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each layer */
static void run_up_to(struct chain *chain, int depth, struct sample_range inputs, float *outputs) {
    const struct stage *stage = &chain->stages[depth];
    struct work *work = &chain->work;
    int64_t batches = 1 + (range_length(inputs) - 1) / stage->batch;
    for (int64_t number = 0; number < batches && !context_must_stop(chain->cx); number++) {
        const struct sample_range batch = range_part(inputs, number, batches);
        if (depth > 0)
            run_up_to(chain, depth - 1, batch, stage->inputs);
        work->of =
            (struct winograd){stage->layer, stage->weights, range_length(batch), work->of.points};
        work->slope = depth == NETWORK_LAYERS - 1 ? 1 : RECTIFIER_SLOPE;
        work->inputs =
            depth > 0 ? stage->inputs : chain->inputs + batch.first * layer_inputs(stage->layer);
        work->outputs = outputs + (batch.first - inputs.first) * layer_outputs(stage->layer);
        run_layer(&chain->team, work);
    }
}

static void plan_stages(struct context *cx, const struct network *network, int64_t count,
                        struct chain *chain) {
    const float *weights = network->weights;
    int64_t points = 0, scratch = 0, most = LEAST_BATCH;
    for (int depth = 0; depth < NETWORK_LAYERS; depth++) {
        const struct layer *layer = &network->layers[depth];
        bool suits = winograd_suits(layer);
        most = larger(most, suits ? winograd_least_count(layer) : 0);
        int64_t batch = smaller(most, count);
        chain->stages[depth] = (struct stage){
            layer, weights, depth > 0 ? batch : count,
            depth > 0 ? cpu_alloc(cx, batch * layer_inputs(layer), sizeof(float)) : NULL};
        points = larger(points, suits ? batch * winograd_points(layer) : 0);
        scratch = larger(scratch, suits ? winograd_scratch(layer, batch)
                                        : cells_at_once(layer) * layer_patch(layer));
        weights += layer_weights(layer);
    }
    chain->work.of.points = cpu_alloc(cx, points, sizeof(float));
    chain->work.scratch_floats = scratch;
    chain->work.scratch = cpu_alloc(cx, cx->workers * scratch, sizeof(float));
}

enum status cpu_run_network(struct trainer *self, const struct network *network,
                            const float *inputs, int64_t count, float *outputs) {
    struct context own = {.workers = parallel_share(self->cx)};
    struct chain chain = {self->cx, .inputs = inputs};
    plan_stages(&own, network, count, &chain);
    bool has_memory = !own.arena.exhausted;
    if (has_memory) {
        team_start(&chain.team, own.workers);
        run_up_to(&chain, NETWORK_LAYERS - 1, (struct sample_range){0, count}, outputs);
        team_stop(&chain.team);
    }
    context_release(&own);
    return has_memory ? context_check_stop(self->cx) : FAIL_MEMORY(self->cx);
}
