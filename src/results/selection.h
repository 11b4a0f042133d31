/* Some channels of a recording, and what a bounded look at their samples tells. */
#ifndef CUDAICA_RESULTS_SELECTION_H
#define CUDAICA_RESULTS_SELECTION_H

#include "formats/pieces.h"

struct selection {
    const struct recording *recording;
    struct pieces *pieces;  /* open on that recording */
    const char *path;       /* for messages */
    const int64_t *indices; /* among the recording's channels; null for all of them */
    int64_t channels;
};

enum { PROBE_COUNT = 32 };

/* Fills `rows` with `count` samples. `stored` has room for them in all the recording's channels. */
enum status selection_read(struct context *cx, const struct selection *selection, int64_t first,
                           int64_t count, void *stored, double *rows);

/* A signature of a run, which outlasts the rounding of other programs' readers as no checksum does.
 * doc/files.md defines it. */
enum status selection_probe(struct context *cx, const struct selection *selection, int64_t first,
                            int64_t count, double probes[PROBE_COUNT]);

/* As a report has it: the CRC-32 of these channels alone, in this order. It reads every sample. */
enum status selection_checksum(struct context *cx, const struct selection *selection, int64_t first,
                               int64_t count, uint32_t *checksum);

/* Sums over short windows, of which those that are not finite are left out. */
struct survey {
    int64_t samples;
    double *covariance; /* of the channels */
    double *kurtosis;   /* of the components */

    /* Here each window is centred by itself, so that drift does not matter. */
    double *local_variances;  /* of the channels, to within a factor */
    double *local_covariance; /* of the components; windows count alike, so bursts do not matter */
};

/* Unless `whole`, a long recording gives only some windows, spread evenly. Without `unmixing` it
 * finds only the local variances. */
enum status selection_survey(struct context *cx, const struct selection *selection,
                             const double *unmixing, int64_t components, bool whole,
                             struct survey *survey);

#endif
