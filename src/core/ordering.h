/* From trained weights to the components as they are written. */
#ifndef CUDAICA_ORDERING_H
#define CUDAICA_ORDERING_H

#include "core/backend.h"
#include "core/decomposition.h"
#include "core/sphering.h"

/* Orients the components if `posact`, sorts them by projected variance and fills in the result's
 * matrices. The back end goes from holding the training data to holding the final activations. */
enum status order_components(struct context *cx, struct backend *backend,
                             const struct channel_statistics *channels,
                             const struct training_space *space, const struct trained *trained,
                             bool posact, struct decomposition *result);

#endif
