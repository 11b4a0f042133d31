/* The measures that only the reports need; doc/files.md defines them. A back end that can sort
 * makes their sums from the samples that it holds, and otherwise the host does. */
#ifndef CUDAICA_QUALITY_H
#define CUDAICA_QUALITY_H

#include "core/channels.h"
#include "core/dataset.h"
#include "core/decomposition.h"

/* The sum of the channels' entropies, from a dataset that can sort and is not yet transformed. */
enum status quality_measure_channels(struct context *cx,
                                     const struct channel_statistics *statistics,
                                     struct dataset *dataset, double *entropy);

/* Fills in the result's `quality`. The trainer may be null, and the entropy NaN. */
enum status quality_measure(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels, struct trainer *trainer,
                            double channels_entropy, struct decomposition *result);

#endif
