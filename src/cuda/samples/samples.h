/* The operations on all samples. Each goes through them in chunks, wherever and however they are
 * held; that also keeps each launch short on a GPU that drives a display. */
#ifndef CUDAICA_CUDA_SAMPLES_SAMPLES_H
#define CUDAICA_CUDA_SAMPLES_SAMPLES_H

#include "core/dataset.h"
#include "cuda/runtime/lane.h"

/* Starts as all zeros but for the first five. */
struct gpu_samples {
    struct gpu_lane *lane;
    struct device_samples held;
    bool streams;           /* they are pinned on the host */
    bool works_narrow;      /* sums that only order and judge components may be formed in float */
    int64_t sorted_at_once; /* time courses */

    double *offsets; /* the mean, while it is still to be subtracted */

    /* Scratch. All but the first are allocated on first use, as many runs need none. */
    int64_t chunk_samples, columns;
    double *matrix, *vectors;
    double *staged, *product, *parts;
};

enum status gpu_samples_start(struct gpu_samples *samples);

enum status gpu_send_matrix(struct gpu_samples *samples, const double *matrix, int64_t rows);

/* A chunk of doubles: each sample times that many rows of the matrix. */
enum status gpu_fetch(struct gpu_samples *samples, int64_t first, int64_t most, int rows,
                      struct device_samples *chunk);

/* Finds the mean, which is subtracted from then on. */
enum status gpu_centre(struct gpu_samples *samples, double *mean);

/* From now on `to` is held. It may lie where the samples do, if no sample then starts later. */
enum status gpu_transform(struct gpu_samples *samples, const double *matrix,
                          struct device_samples to, bool streams);

/* As in core/dataset.h. */
enum status gpu_scatter(struct gpu_samples *samples, double *sums);
enum status gpu_side_sums(struct gpu_samples *samples, const double *weights,
                          struct side_sums *sums);
enum status gpu_project(struct gpu_samples *samples, const double *weights, int64_t first,
                        int64_t count, double *values);
enum status gpu_describe_time_courses(struct gpu_samples *samples,
                                      const struct time_courses *time_courses);
enum status gpu_score_products(struct gpu_samples *samples, const struct score_rule *rule,
                               double *sums);

#endif
