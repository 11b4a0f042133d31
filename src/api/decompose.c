#include "api/decompose.h"

#include "api/ensemble.h"
#include "base/linalg.h"
#include "core/examination.h"
#include "core/ordering.h"
#include "core/quality.h"
#include "core/stability/stability.h"
#include "solvers/finish.h"
#include "solvers/solver.h"

static enum status centre(struct context *cx, const struct data *data, struct dataset *dataset,
                          struct channel_statistics *channels) {
    TRY(channels_scan(cx, data, channels));
    TRY(dataset->ops->load(dataset, data, channels->mean));
    TRY(dataset->ops->scatter(dataset, channels->covariance));
    return channels_finish(cx, data, channels);
}

static enum status sphere(struct context *cx, const struct options *options,
                          struct preparation *prepared) {
    const struct channel_statistics *channels = &prepared->channels;
    struct training_space *space = &prepared->space;
    struct dataset *dataset = prepared->dataset;
    int64_t pca;
    TRY(rank_find(cx, channels, &prepared->rank));
    TRY(rank_choose_pca(cx, options->pca, prepared->data, channels, &prepared->rank, &pca));
    TRY(training_space_find(cx, channels, &prepared->rank, pca, options->sphering, space));
    if (options->quality && dataset->can_sort && space->components == channels->count)
        TRY(quality_measure_channels(cx, channels, dataset, &prepared->channels_entropy));
    return dataset->ops->transform(dataset, space->project, space->components);
}

enum status decompose_prepare(struct context *cx, const struct options *options,
                              const struct data *data, struct dataset *dataset,
                              struct preparation *prepared) {
    double began = monotonic_seconds();
    *prepared = (struct preparation){.data = data, .dataset = dataset, .channels_entropy = NAN};
    TRY(centre(cx, data, dataset, &prepared->channels));
    TRY(sphere(cx, options, prepared));
    prepared->seconds = monotonic_seconds() - began;
    return STATUS_OK;
}

static void begin_result(const struct preparation *prepared, struct decomposition *result) {
    result->channels = prepared->data->channels;
    result->samples = prepared->data->samples;
    result->components = prepared->space.components;
    result->device = prepared->dataset->device;
    result->on_gpu = prepared->dataset->on_gpu;
    result->mean = prepared->channels.mean;
    result->rank = prepared->rank.rank;
    result->eigenvalues = prepared->rank.correlation.values;
    result->seconds.sphere = prepared->seconds;
}

static void close_trainer(struct training *training) {
    if (training->trainer)
        training->trainer->ops->close(training->trainer);
    training->trainer = NULL;
}

static enum status open_trainer(const struct dataset *dataset, struct training *training) {
    struct trainer *trainer;
    TRY(dataset->ops->open_trainer(dataset, training->cx, training->options, &trainer));
    training->trainer = trainer;
    return STATUS_OK;
}

/* The runs have trainers of their own, so this one makes room for them meanwhile. */
static enum status train_many(struct training *training, const struct preparation *prepared,
                              struct decomposition *result) {
    int64_t trainer_bytes;
    TRY(training_peak_device_bytes(training, &trainer_bytes));
    close_trainer(training);
    TRY(ensemble_train(training, prepared, trainer_bytes, result));
    return open_trainer(prepared->dataset, training);
}

static enum status judge(const struct training *training, const struct preparation *prepared,
                         struct decomposition *result) {
    double clock = monotonic_seconds();
    struct context *cx = training->cx;
    struct trainer *trainer = training->trainer;
    const struct options *options = training->options;
    TRY(order_components(cx, trainer, &prepared->channels, &prepared->space, training->trained,
                         options->posact != 0, result));
    TRY(examine_result(cx, &prepared->channels, result));
    if (options->bootstraps)
        TRY(stability_measure(trainer, options->bootstraps, result));
    if (options_runs(options) == 1 && trainer->ops->device_bytes)
        result->device_bytes =
            prepared->dataset->device_bytes + trainer->ops->device_bytes(trainer);
    result->seconds.order += lap_seconds(&clock);
    if (options->quality)
        TRY(quality_measure(cx, prepared->data, &prepared->channels, trainer,
                            prepared->channels_entropy, result));
    result->seconds.quality += lap_seconds(&clock);
    return STATUS_OK;
}

static enum status train(struct training *training, const struct preparation *prepared,
                         struct decomposition *result) {
    double clock = monotonic_seconds();
    const struct options *options = training->options;
    const struct solver *solver = solver_of(options);
    TRY(open_trainer(prepared->dataset, training));
    begin_result(prepared, result);
    TRY(training_space_start(training->cx, &prepared->space, &options->start, &training->start));
    TRY(solver->plan(training));
    result->engine = training->trainer->engine;
    if (training->hooks->begin)
        TRY(training->hooks->begin(training->hooks->user, result));
    result->seconds.start += lap_seconds(&clock);

    TRY(options_runs(options) > 1 ? train_many(training, prepared, result)
                                  : solver->train(training));
    TRY(finish_sub_gaussian_sources(training));
    result->seconds.train += lap_seconds(&clock);
    return judge(training, prepared, result);
}

enum status decompose_train(struct context *cx, const struct options *options,
                            const struct preparation *prepared, const struct hooks *hooks,
                            struct decomposition *result) {
    struct trained trained;
    struct training training = {cx, options, hooks, .outcome = &result->training,
                                .trained = &trained};
    enum status status = train(&training, prepared, result);
    close_trainer(&training);
    return status;
}
