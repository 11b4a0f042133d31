#include "api/decompose.h"

#include "base/linalg.h"
#include "core/examination.h"
#include "core/ordering.h"
#include "core/screening.h"
#include "solvers/infomax/infomax.h"
#include "solvers/picard/picard.h"

const char *const stage_names[STAGE_COUNT] = {"start", "read", "sphere", "train", "order", "write"};

void stage_finish(struct decomposition *result, enum stage stage, double *clock) {
    double now = monotonic_seconds();
    result->seconds[stage] += now - *clock;
    *clock = now;
}

static enum status centre(struct context *cx, const struct recording *recording,
                          struct backend *backend, struct channel_statistics *channels) {
    TRY(channels_scan(cx, recording, channels));
    TRY(backend->ops->load(backend, recording, channels->mean));
    TRY(backend->ops->scatter(backend, channels->covariance));
    return channels_finish(cx, recording, channels);
}

static enum status sphere(struct context *cx, const struct job *job,
                          const struct recording *recording, struct backend *backend,
                          const struct channel_statistics *channels, struct training_space *space,
                          struct decomposition *result) {
    struct rank rank;
    struct screening screening;
    int64_t pca;
    TRY(rank_find(cx, channels, &rank));
    TRY(screen_samples(cx, recording, channels, &rank, &screening));
    TRY(rank_choose_pca(cx, job->pca, &screening, channels, &rank, &pca));
    TRY(training_space_find(cx, channels, &rank, pca, job->sphering, space));
    if (job->weights_in_file)
        TRY(training_space_start_from(cx, space, job->weights_in_file));
    result->rank = rank.rank;
    result->eigenvalues = rank.correlation.values;
    result->components = space->components;
    return backend->ops->transform(backend, space->project, space->components);
}

enum status decompose(struct context *cx, const struct job *job, const struct recording *recording,
                      struct backend *backend, struct decomposition *result) {
    double clock = monotonic_seconds();
    linalg_use_one_thread();
    result->channels = recording->channels;
    result->samples = recording->samples;
    result->device = backend->device;
    result->on_gpu = backend->on_gpu;

    struct channel_statistics channels;
    struct training_space space;
    TRY(centre(cx, recording, backend, &channels));
    result->mean = channels.mean;
    TRY(sphere(cx, job, recording, backend, &channels, &space, result));
    stage_finish(result, STAGE_SPHERE, &clock);

    struct infomax_plan plan = infomax_plan_for(job, space.components, recording->samples);
    bool picard = job->algorithm == ALGORITHM_PICARD;
    TRY(picard ? backend->ops->plan_density(backend) : backend->ops->plan_infomax(backend, &plan));
    result->engine = backend->engine;
    if (cx->observer.training)
        cx->observer.training(cx->observer.user, job, result);
    stage_finish(result, STAGE_START, &clock);

    struct infomax_state state;
    TRY(picard ? picard_train(cx, job, backend, space.start, &state, &result->training)
               : infomax_train(cx, job, &plan, backend, space.start, &state, &result->training));
    stage_finish(result, STAGE_TRAIN, &clock);

    TRY(order_components(cx, backend, &channels, &space, &state, job->posact != 0, result));
    TRY(examine_result(cx, job, recording, &channels, result));
    result->device_bytes = backend->device_bytes;
    stage_finish(result, STAGE_ORDER, &clock);
    return STATUS_OK;
}
