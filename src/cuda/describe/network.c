#include "cuda/describe/describe.h"

#include "cuda/describe/kernels.h"
#include "cuda/runtime/trainer.h"

enum { BATCH = 256 }; /* ICLabel's images then take 67 MB, and fill an H100 */
#define FLOATS(count) ((size_t)(count) * sizeof(float))

static enum status run_batches(struct gpu_lane *lane, const struct network *network,
                               const float *inputs, int64_t count, float *outputs) {
    const struct layer *layers = network->layers, *last = &layers[NETWORK_LAYERS - 1];
    int64_t room = smaller(BATCH, count) * network_breadth(network);
    float *values;
    TRY(device_alloc(lane, &values, FLOATS(2 * room + network_weights(network))));
    TRY(lane_copy(lane, values + 2 * room, network->weights, FLOATS(network_weights(network))));
    for (int64_t first = 0; first < count; first += BATCH) {
        int batch = (int)smaller(BATCH, count - first);
        const float *weights = values + 2 * room;
        TRY(lane_copy(lane, values, inputs + first * layer_inputs(layers),
                      FLOATS(batch * layer_inputs(layers))));
        for (int depth = 0; depth < NETWORK_LAYERS; depth++) {
            CUDA_TRY(lane->cx, launch_layer(layers[depth], weights,
                                            &layers[depth] == last ? 1 : RECTIFIER_SLOPE,
                                            values + depth % 2 * room, batch,
                                            values + (depth + 1) % 2 * room, lane->stream));
            weights += layer_weights(&layers[depth]);
        }
        TRY(lane_copy(lane, outputs + first * layer_outputs(last),
                      values + NETWORK_LAYERS % 2 * room, FLOATS(batch * layer_outputs(last))));
    }
    return lane_finish(lane);
}

enum status gpu_run_network(struct trainer *self, const struct network *network,
                            const float *inputs, int64_t count, float *outputs) {
    struct gpu_lane *lane = &((struct gpu_trainer *)self)->lane;
    struct device_block *earlier = lane->owned;
    enum status status = run_batches(lane, network, inputs, count, outputs);
    lane_free_since(lane, earlier);
    return status;
}
