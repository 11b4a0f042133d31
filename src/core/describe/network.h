/* A chain of convolutions, as a back end runs it. Values lie by row, then column, then plane. */
#ifndef CUDAICA_DESCRIBE_NETWORK_H
#define CUDAICA_DESCRIBE_NETWORK_H

#include "base/linkage.h"

#include <stdint.h>

enum { NETWORK_LAYERS = 4 };
#define RECTIFIER_SLOPE 0.2F /* below zero; every layer but the last is rectified */

/* Along the rows, or along the columns. The kernel is not flipped, and the padding is zeros. */
struct layer_axis {
    int size, kernel, stride, padding;
};

/* Its weights are kernel rows x kernel columns x planes x outputs, and then a bias per output. */
struct layer {
    struct layer_axis rows, columns;
    int planes, outputs;
};

struct network {
    struct layer layers[NETWORK_LAYERS];
    const float *weights; /* of each layer in turn */
};

HOST_AND_DEVICE static inline int axis_outputs(struct layer_axis axis) {
    return (axis.size + 2 * axis.padding - axis.kernel) / axis.stride + 1;
}

HOST_AND_DEVICE static inline int layer_cells(const struct layer *layer) {
    return axis_outputs(layer->rows) * axis_outputs(layer->columns);
}

/* The values that one cell of the output sees. */
HOST_AND_DEVICE static inline int layer_patch(const struct layer *layer) {
    return layer->rows.kernel * layer->columns.kernel * layer->planes;
}

HOST_AND_DEVICE static inline int64_t layer_inputs(const struct layer *layer) {
    return (int64_t)layer->rows.size * layer->columns.size * layer->planes;
}

static inline int64_t layer_outputs(const struct layer *layer) {
    return (int64_t)layer_cells(layer) * layer->outputs;
}

static inline int64_t layer_weights(const struct layer *layer) {
    return (layer_patch(layer) + INT64_C(1)) * layer->outputs;
}

static inline int64_t network_weights(const struct network *network) {
    int64_t count = 0;
    for (int depth = 0; depth < NETWORK_LAYERS; depth++)
        count += layer_weights(&network->layers[depth]);
    return count;
}

/* The most values that a layer takes. */
static inline int64_t network_breadth(const struct network *network) {
    int64_t most = 0;
    for (int depth = 0; depth < NETWORK_LAYERS; depth++)
        if (layer_inputs(&network->layers[depth]) > most)
            most = layer_inputs(&network->layers[depth]);
    return most;
}

#endif
