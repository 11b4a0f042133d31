/* The store of the CUDA back end.
 *
 * It sets aside the memory in which a dataset will hold the sphered samples, and keeps each row
 * where its sphered sample will be. So preparing takes no more memory than training. Only doubles
 * that will be sphered into floats need a place of their own. */
#ifndef CUDAICA_CUDA_SAMPLES_STORE_H
#define CUDAICA_CUDA_SAMPLES_STORE_H

#include "core/store.h"
#include "cuda/samples/upload.h"

/* Samples on the device or, if it has no room for them, pinned on the host. */
struct placed_samples {
    struct device_samples samples;
    bool streams;
};

struct gpu_store {
    struct store base;
    struct placed_samples rows, home;
    struct gpu_lane *lane; /* a slab shares these two with its store */
    struct upload *upload;
    struct device_block *others; /* the lane's memory before this store's */
    void *aside;                 /* for rows that are being moved */
    int64_t spare_bytes;         /* of the device, beside all that the training will take */
};

/* Null unless the data's values are in such a store. */
struct gpu_store *gpu_store_of(const struct data *data);

/* The screening's sums, and the scan, which comes from the same kernel. */
struct summer gpu_summer(const struct gpu_store *store);
enum status gpu_scan(const struct store *self, int64_t first, int64_t end, struct scan *scan);

#endif
