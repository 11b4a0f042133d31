/* The files that a job left under one stem. */
#ifndef CUDAICA_APPLY_RESULTS_H
#define CUDAICA_APPLY_RESULTS_H

#include "formats/recording.h"
#include "formats/result_files.h"

/* A file that the weights were trained on. */
struct trained_file {
    const char *path;
    const char *checksum; /* of the channels used */
    int64_t samples;
};

/* Matrices are row-major, and have their channels in the report's order. */
struct results {
    const char *stem; /* without an extension */
    int64_t components, channels;
    double *weights, *sphere, *unmixing; /* the last is the product of the first two */
    double *maps;                        /* null if the job left none */
    int64_t *numbers;                    /* of the channels in the input, from 1 */
    const char **labels;                 /* each empty if unknown */
    double *kurtosis;                    /* of each component */
    double *variance_shares;
    bool has_checksum;   /* of the weights and sphere, which reports of release 0.1 lack */
    bool sphere_whitens; /* and so tells the covariance that was trained on */
    struct input input;  /* the shape and rate of what was decomposed */
    bool input_is_wide;
    struct trained_file *files;
    int64_t file_count;
    struct paths sources; /* those files and their companions */
};

/* Refuses files that are not from one job. `stem` may be the name of any of them. */
enum status results_load(struct context *cx, const char *stem, struct results *results);

enum status results_fail_mixed(struct context *cx, const struct results *results);

#endif
