/* The checks that every trained result gets, on the host. They warn, and change no matrix. */
#ifndef CUDAICA_EXAMINATION_H
#define CUDAICA_EXAMINATION_H

#include "core/channels.h"
#include "core/decomposition.h"

/* Also fills in the result's `covariance` and `pseudo_inverse_error`. */
enum status examine_result(struct context *cx, const struct channel_statistics *channels,
                           struct decomposition *result);

/* How wrongly pinv(unmixing) rebuilds the worst channel, relative to that channel's deviation. */
enum status find_pseudo_inverse_error(struct context *cx, const struct channel_statistics *channels,
                                      const struct decomposition *result, double *error);

#endif
