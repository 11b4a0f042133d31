/* The sums behind the measures of quality, made on the host. They serve the CPU back end, and any
 * that cannot sort. Weights are applied to the centred samples. */
#ifndef CUDAICA_CORE_HOST_MEASURES_H
#define CUDAICA_CORE_HOST_MEASURES_H

#include "core/dataset.h"

/* Starts as all zeros but for the first four. */
struct host_measures {
    struct context *cx;
    const struct data *data;
    const double *mean;
    int64_t components;

    int workers, sorters;
    int64_t parts;      /* of the samples; their number depends on the shape alone */
    int64_t group_room; /* how many time courses are held at once */
    double *chunks;     /* a few chunks of samples for each worker */
    uint32_t *group;
    uint32_t *sorted; /* one time course for each sorter */
};

/* Sorting needs whole time courses. This bounds the memory that holds a group of them. */
double host_measures_bytes(int64_t channels, int64_t samples);

/* As in struct trainer_ops. */
enum status host_describe(struct host_measures *host, const struct time_courses *time_courses);
enum status host_score_products(struct host_measures *host, const struct score_rule *rule,
                                double *sums);

#endif
