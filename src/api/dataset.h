/* The handle that holds sphered samples. */
#ifndef CUDAICA_API_DATASET_H
#define CUDAICA_API_DATASET_H

#include "api/decompose.h"
#include "core/prepare/prepare.h"

struct cudaica_dataset {
    struct context cx; /* holds the samples, and the warnings about them */
    struct options options;
    struct data data;
    struct prepared_samples samples;
    struct dataset *dataset;
    struct preparation prepared;
    double seconds_to_start;
    struct activation_reader *reader;
};

#endif
