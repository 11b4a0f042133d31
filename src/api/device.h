/* The choice of a back end. */
#ifndef CUDAICA_API_DEVICE_H
#define CUDAICA_API_DEVICE_H

#include "core/dataset.h"
#include "core/gpu.h"

struct device_choice {
    int card; /* or CUDAICA_DEVICE_CPU */
    struct gpu_facts facts;
};

/* The device that the options ask for, if data of this shape fit it and, with `checks_host`, the
 * host. */
enum status device_choose(struct context *cx, const struct options *options,
                          const struct data *shape, bool checks_host, struct device_choice *choice);

/* The same for the smallest of jobs. A card with less room than that counts as unusable. */
enum status device_choose_for_small_job(struct context *cx, const struct options *options,
                                        struct device_choice *choice);
int64_t device_bytes_of_small_job(void);

/* Replaces `precision auto` by the one that suits the device. */
void device_settle_precision(struct context *cx, const struct device_choice *choice,
                             struct options *options);

/* Leaves `store` alone where the caller's array will do. */
enum status device_open_store(struct context *cx, const struct device_choice *choice,
                              const struct options *options, const struct data *shape,
                              struct store **store);
enum status device_open_dataset(struct context *cx, const struct device_choice *choice,
                                const struct options *options, const struct data *shape,
                                struct dataset **dataset);

#endif
