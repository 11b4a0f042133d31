/* The public function that describes a result's components. */
#include "api/call.h"
#include "api/data.h"
#include "api/dataset.h"
#include "api/result.h"
#include "core/describe/description.h"

#include <cblas.h>
#include <stdlib.h>

static enum status find_weights(struct context *cx, const cudaica_result *result,
                                struct described *described) {
    int64_t n = described->components, channels = described->timeline.recording->channels;
    double *weights = context_doubles(cx, n * n), *deviations = context_doubles(cx, n);
    if (!weights || !deviations)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < n; k++) {
        const struct component *component = &result->order[k];
        deviations[k] =
            sqrt(component->variance) / cblas_dnrm2((int)channels, described->mixing + k, (int)n);
        cblas_daxpy((int)n, component->orientation / deviations[k],
                    result->trained_weights + component->trained_row * n, 1, weights + k * n, 1);
    }
    described->weights = weights;
    described->deviations = deviations;
    return STATUS_OK;
}

static enum status describe_on(struct context *cx, const struct dataset *held,
                               const struct options *options, const struct described *described,
                               struct description *description) {
    struct trainer *trainer;
    TRY(description_begin(cx, described, description));
    TRY(held->ops->open_trainer(held, cx, options, &trainer));
    enum status status = description_add(description, trainer, 0);
    if (status == STATUS_OK)
        status = description_finish(description, trainer);
    trainer->ops->close(trainer);
    return status;
}

/* Spectra need every sample, so decimated ones are prepared and sphered again. */
static enum status hold_at_full_rate(struct context *cx, const cudaica_dataset *dataset,
                                     struct prepared_samples *samples, struct dataset **held) {
    struct options options = dataset->options;
    options.decimate = 1;
    options.precision = PRECISION_MIXED;
    double *mean = context_doubles(cx, dataset->data.channels);
    if (!mean)
        return FAIL_MEMORY(cx);
    TRY(prepare_samples(cx, &options, &dataset->data, samples));
    TRY(cpu_dataset_open(cx, &options, &samples->data, held));
    TRY((*held)->ops->load(*held, &samples->data, mean));
    return (*held)->ops->transform(*held, dataset->prepared.space.project,
                                   dataset->prepared.space.components);
}

static enum status describe(struct call *call, struct context *quiet,
                            const cudaica_dataset *dataset, const cudaica_data *references,
                            cudaica_result *result) {
    struct context *cx = call->cx;
    double clock = monotonic_seconds();
    if (!dataset || !result || result->dataset != dataset)
        return FAIL(cx, STATUS_DATA, "the result is not of this dataset");
    if (references &&
        (!references->data.values || (references->data.element_bytes != CUDAICA_FLOAT32 &&
                                      references->data.element_bytes != CUDAICA_FLOAT64)))
        return FAIL(cx, STATUS_DATA, "the references must be an array of float32 or float64");
    cx->workers = quiet->workers = (int)dataset->options.threads;
    TRY(call_use_blas(call));
    struct prepared_samples samples = dataset->samples;
    struct dataset *held = dataset->dataset;
    if ((samples.data.decimation > 1 || (held->on_gpu && !getenv("CUDAICA_DESCRIBE_ON_GPU"))) &&
        hold_at_full_rate(quiet, dataset, &samples, &held) != STATUS_OK)
        return FAIL(cx, STATUS_SYSTEM, "%s", quiet->messages.failure);
    const struct data *rows = &samples.data;
    struct described described = {
        .timeline = {data_recording(rows), rows->stretches, rows->stretch_count, rows->samples,
                     data_recording(rows)->sample_rate},
        .highpass = fmax(0, cudaica_number(result, "options.highpass")),
        .references = references ? &references->data : NULL,
        .components = cudaica_dataset_components(dataset),
        .variance_shares = cudaica_array(result, "variance_shares", NULL, NULL),
        .mixing = cudaica_array(result, "mixing", NULL, NULL),
    };
    struct description description;
    TRY(find_weights(cx, result, &described));
    TRY(describe_on(cx, held, &dataset->options, &described, &description));
    if (description.labelling.refusal)
        context_log(cx, "The components have no labels%s: %s",
                    description.scalp.refusal ? " or dipoles" : "", description.labelling.refusal);
    result_put_description(result, &description);
    result_put_number(result, "seconds.describe", lap_seconds(&clock));
    return result->cx.arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

cudaica_status cudaica_describe_components(const cudaica_dataset *dataset,
                                           const cudaica_options *options,
                                           const cudaica_data *references, cudaica_result *result) {
    struct context cx = {0}, quiet = {0};
    struct call call;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, describe(&call, &quiet, dataset, references, result));
    context_release(&quiet);
    context_release(&cx);
    return status;
}
