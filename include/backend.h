/* A back end holds the samples and does the heavy work on them. It decides nothing. */
#ifndef CUDAICA_BACKEND_H
#define CUDAICA_BACKEND_H

#include "infomax_rule.h"
#include "recording.h"

struct side_sums {
    double positive_squares, negative_squares; /* zero counts as positive */
    double negative_count;
};

struct backend;

/* The held data have `width` values per sample: channels at first, components later. */
struct backend_ops {
    /* Takes the samples as doubles, subtracts each channel's mean and returns it. */
    enum status (*load)(struct backend *self, const struct recording *recording, double *mean);
    /* width x width sums of products. */
    enum status (*scatter)(struct backend *self, double *sums);
    /* Replaces each sample x by matrix * x; the matrix is rows x width, with rows <= width. */
    enum status (*transform)(struct backend *self, const double *matrix, int64_t rows);
    /* Chooses and names the engine; called once, before the passes. */
    enum status (*plan_infomax)(struct backend *self, const struct infomax_plan *plan);
    enum status (*infomax_pass)(struct backend *self, const struct infomax_pass *pass,
                                struct infomax_state *state);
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

/* Opens the device that the job asks for, and checks that a recording of this shape fits. */
enum status backend_open(struct context *cx, const struct job *job, const struct recording *shape,
                         struct backend **backend);

enum status cpu_backend_open(struct context *cx, const struct recording *shape,
                             struct backend **backend);

#endif
