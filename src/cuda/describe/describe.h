/* The GPU's operations for describing components; see core/describe/signals.h and network.h. */
#ifndef CUDAICA_CUDA_DESCRIBE_H
#define CUDAICA_CUDA_DESCRIBE_H

#include "core/dataset.h"

enum status gpu_open_signals(struct trainer *self, const struct signal_plan *plan,
                             struct signals **signals);
enum status gpu_run_network(struct trainer *self, const struct network *network,
                            const float *inputs, int64_t count, float *outputs);

#endif
