#include "report/fit.h"

#include <math.h>

#include <string.h>

const char *const stage_names[STAGE_COUNT] = {"start", "read", "sphere", "train", "order", "write"};

void fit_read(const cudaica_result *result, struct fit *fit) {
    fit->all = result;
    fit->channels = (int64_t)cudaica_number(result, "channels");
    fit->samples = (int64_t)cudaica_number(result, "samples");
    fit->components = (int64_t)cudaica_number(result, "components");
    fit->rank = (int64_t)cudaica_number(result, "rank");
    fit->passes = (int64_t)cudaica_number(result, "passes");
    fit->restarts = (int64_t)cudaica_number(result, "restarts");
    fit->converged = cudaica_number(result, "converged") != 0;
    fit->device = cudaica_text(result, "device");
    fit->engine = cudaica_text(result, "engine");
    fit->stop_reason = cudaica_text(result, "stop_reason");
    fit->mixing = fit_array(fit, "mixing");
    fit->signs = fit_array(fit, "signs");
    fit->variance_shares = fit_array(fit, "variance_shares");
    fit->kurtosis = fit_array(fit, "kurtosis");
    fit->eigenvalues = fit_array(fit, "eigenvalues");
    fit->mir = cudaica_number(result, "mir");
    fit->seconds[STAGE_START] += cudaica_number(result, "seconds.start");
    fit->seconds[STAGE_SPHERE] += cudaica_number(result, "seconds.sphere");
    fit->seconds[STAGE_TRAIN] += cudaica_number(result, "seconds.train");
    fit->seconds[STAGE_ORDER] += cudaica_number(result, "seconds.order");
    fit->seconds[STAGE_WRITE] += cudaica_number(result, "seconds.quality");
    fit->seconds[STAGE_WRITE] += fmax(0, cudaica_number(result, "seconds.describe"));
}

const char *fit_engine_name(const cudaica_result *result) {
    const char *engine = cudaica_text(result, "engine");
    return strcmp(engine, "cublas") == 0 ? "cuda" : engine;
}

int64_t fit_count_stable(const struct fit *fit) {
    const double *stability = fit_array(fit, "stability");
    int64_t count = 0;
    for (int64_t k = 0; k < fit->components; k++)
        count += stability[k] > STABLE_INDEX;
    return count;
}
