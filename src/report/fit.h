/* What the command shows of a result of the library's. Arrays and texts are that result's. */
#ifndef CUDAICA_REPORT_FIT_H
#define CUDAICA_REPORT_FIT_H

#include "cudaica.h"

#include <stdbool.h>

enum stage {
    STAGE_START,
    STAGE_READ,
    STAGE_SPHERE,
    STAGE_TRAIN,
    STAGE_ORDER,
    STAGE_WRITE,
    STAGE_COUNT
};
extern const char *const stage_names[STAGE_COUNT];

struct fit {
    const cudaica_result *all;
    int64_t channels, samples, components, rank, passes, restarts;
    bool converged;
    const char *device, *engine, *stop_reason;
    const double *mixing, *signs, *variance_shares, *kurtosis, *eigenvalues;
    double mir;
    double seconds[STAGE_COUNT]; /* measuring and describing count as writing */
};

/* Adds the library's seconds to those in `fit`. */
void fit_read(const cudaica_result *result, struct fit *fit);

/* For people. Reports promise "cublas" for Picard and AMICA on any GPU, though few of their jobs
 * load that library. */
const char *fit_engine_name(const cudaica_result *result);

#define STABLE_INDEX 0.8 /* a component above this is called stable */

/* Only for a result with bootstraps. */
int64_t fit_count_stable(const struct fit *fit);

static inline const double *fit_array(const struct fit *fit, const char *name) {
    return cudaica_array(fit->all, name, NULL, NULL);
}

#endif
