/* The choice of a back end. */
#ifndef CUDAICA_API_DEVICE_H
#define CUDAICA_API_DEVICE_H

#include "core/dataset.h"

/* Opens a dataset on the device that the options ask for, if data of this shape fit. */
enum status dataset_open(struct context *cx, const struct options *options,
                         const struct data *shape, struct dataset **dataset);

#endif
