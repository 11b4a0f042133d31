/* Brings samples to the device. Each of several threads reads a piece into pinned memory of its
 * own, from which a kernel takes it while the thread reads the next. The driver's own copy from
 * ordinary memory is several times slower, and serves one job of a process at a time. */
#ifndef CUDAICA_CUDA_SAMPLES_UPLOAD_H
#define CUDAICA_CUDA_SAMPLES_UPLOAD_H

#include "base/parallel.h"
#include "core/data.h"
#include "cuda/runtime/lane.h"

enum { SLOTS_PER_READER = 2 };

/* Starts as all zeros. */
struct upload {
    struct gpu_lane *lane;
    int readers;
    char *slots[SLOTS_PER_READER]; /* apart, each is small enough for runtime/spares.h to keep */
    int64_t slot_bytes;
    cudaEvent_t emptied[MAX_WORKERS][SLOTS_PER_READER];
};

/* For data of about this shape. upload_stop must follow, even after a failure. */
enum status upload_start(struct gpu_lane *lane, const struct data *shape, struct upload *upload);

/* Reads all of `from`, and queues its copy. */
enum status upload_samples(const struct upload *upload, const struct data *from,
                           struct device_samples to);
void upload_stop(struct upload *upload);

#endif
