/* From trained weights to the components as they are written. */
#ifndef CUDAICA_ORDERING_H
#define CUDAICA_ORDERING_H

#include "core/dataset.h"
#include "core/decomposition.h"
#include "core/sphering.h"

/* Orients the components if `posact`, sorts them by projected variance and fills in the result's
 * matrices. */
enum status order_components(struct context *cx, struct trainer *trainer,
                             const struct channel_statistics *channels,
                             const struct training_space *space, const struct trained *trained,
                             bool posact, struct decomposition *result);

/* count x components values, from a trainer on the same dataset. */
enum status order_activations(struct trainer *trainer, const double *trained_weights,
                              const struct component *order, int64_t first, int64_t count,
                              double *activations);

#endif
