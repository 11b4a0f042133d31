/* The public function that describes a result's components. */
#include "api/call.h"
#include "api/data.h"
#include "api/full_rate.h"
#include "api/result.h"
#include "core/describe/description.h"
#include "core/prepare/recipe.h"

#include <cblas.h>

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

static enum status add_part(void *description, struct trainer *trainer, int64_t first_row) {
    return description_add(description, trainer, first_row);
}

static enum status describe_rows(struct context *cx, const cudaica_dataset *dataset,
                                 const struct data *rows, const struct described *described,
                                 struct description *description) {
    const struct dataset *held = dataset->dataset;
    bool holds_all = rows->samples == held->samples;
    struct trainer *trainer;
    TRY(description_begin(cx, described, description));
    if (!holds_all)
        TRY(full_rate_visit(cx, dataset, rows, add_part, description));
    TRY(held->ops->open_trainer(held, cx, &dataset->options, &trainer));
    enum status status = holds_all ? description_add(description, trainer, 0) : STATUS_OK;
    if (status == STATUS_OK)
        status = description_finish(description, trainer);
    trainer->ops->close(trainer);
    return status;
}

static enum status describe(struct call *call, const cudaica_dataset *dataset,
                            const cudaica_data *references, cudaica_result *result) {
    struct context *cx = call->cx;
    double clock = monotonic_seconds();
    if (!dataset || !result || result->dataset != dataset)
        return FAIL(cx, STATUS_DATA, "the result is not of this dataset");
    if (references &&
        (!references->data.values || (references->data.element_bytes != CUDAICA_FLOAT32 &&
                                      references->data.element_bytes != CUDAICA_FLOAT64)))
        return FAIL(cx, STATUS_DATA, "the references must be an array of float32 or float64");
    cx->workers = (int)dataset->options.threads;
    TRY(call_use_blas(call));
    const struct data *rows = &dataset->samples.data;
    struct data undecimated; /* spectra need every sample */
    if (rows->decimation > 1) {
        TRY(recipe_select(cx, rows->recipe, 1, &undecimated));
        rows = &undecimated;
    }
    struct described described = {
        .timeline = {data_recording(rows), rows->stretches, rows->stretch_count, rows->samples,
                     data_recording(rows)->sample_rate},
        .highpass = fmax(0, cudaica_number(result, "options.highpass")),
        .references = references ? &references->data : NULL,
        .components = cudaica_dataset_components(dataset),
        .variance_shares = cudaica_array(result, "variance_shares", NULL, NULL),
        .mixing = cudaica_array(result, "mixing", NULL, NULL),
    };
    struct description description = {0};
    TRY(find_weights(cx, result, &described));
    enum status status = describe_rows(cx, dataset, rows, &described, &description);
    label_model_release(&description.labelling.model);
    TRY(status);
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
    struct context cx = {0};
    struct call call;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, describe(&call, dataset, references, result));
    context_release(&cx);
    return status;
}
