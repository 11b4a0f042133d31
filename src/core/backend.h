/* A back end holds the samples and does the heavy work on them. It decides nothing. */
#ifndef CUDAICA_BACKEND_H
#define CUDAICA_BACKEND_H

#include "base/allotment.h"
#include "core/data.h"
#include "core/options.h"

struct side_sums {
    double positive_squares, negative_squares; /* zero counts as positive */
    double negative_count;
};

/* Sums over all samples, of v = weights * sample. The slope is that of tanh: sech^2 v. */
struct density_sums {
    double *tanh_by_value;   /* width x width: tanh(v_i) v_j */
    double *slope_by_square; /* width x width: sech^2(v_i) v_j^2 */
    double *log_cosh, *slope;
};

struct backend;
struct infomax_plan;
struct infomax_pass;
struct infomax_state;

/* The held data have `width` values per sample: channels at first, components later. In mixed
 * precision they are float32, but only from the first transform on. */
struct backend_ops {
    /* Holds the samples less each channel's mean, which it returns. The recording must last until
     * the first transform. */
    enum status (*load)(struct backend *self, const struct data *data, double *mean);
    /* width x width sums of products. */
    enum status (*scatter)(struct backend *self, double *sums);
    /* Replaces each sample x by matrix * x; the matrix is rows x width, with rows <= width. */
    enum status (*transform)(struct backend *self, const double *matrix, int64_t rows);
    /* Chooses and names the engine; called once, before the passes. */
    enum status (*plan_infomax)(struct backend *self, const struct infomax_plan *plan);
    enum status (*infomax_pass)(struct backend *self, const struct infomax_pass *pass,
                                struct infomax_state *state);
    /* The same two steps for Picard. */
    enum status (*plan_density)(struct backend *self);
    enum status (*density)(struct backend *self, const double *weights, struct density_sums *sums);
    enum status (*side_sums)(struct backend *self, struct side_sums *sums);
    /* count x width values. */
    enum status (*read)(struct backend *self, int64_t first, int64_t count, double *values);
    void (*close)(struct backend *self);
};

/* The first member of each back end's own structure. Its strings outlive `close`. */
struct backend {
    const struct backend_ops *ops;
    struct context *cx;
    const char *device, *engine;
    bool on_gpu;
    int64_t samples, width;
    int64_t device_bytes;
};

/* Opens the device that the job asks for, and checks that a recording of this shape fits. From
 * then until `close`, the calling thread is within linalg_enter. */
enum status backend_open(struct context *cx, const struct options *options,
                         const struct data *shape, struct backend **backend);

/* An estimate of a job's peak. The back end's own copy of the samples takes `copy_element_bytes` of
 * host memory for each value. */
double host_bytes_needed(const struct options *options, const struct data *shape,
                         size_t copy_element_bytes);

/* Refuses a job that the host could not hold. */
enum status check_host_memory(struct context *cx, const struct options *options,
                              const struct data *shape, size_t copy_element_bytes);

/* Refuses a need past an enforced limit, and warns of one past what is free. */
enum status check_allotment(struct context *cx, double needed_bytes,
                            const struct memory_allotment *memory);

enum status cpu_backend_open(struct context *cx, const struct options *options,
                             const struct data *shape, struct backend **backend);

#endif
