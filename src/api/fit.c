/* The public functions that decompose. */
#include "api/callbacks.h"
#include "api/data.h"
#include "api/decompose.h"
#include "api/device.h"
#include "api/result.h"
#include "core/ordering.h"

#include <inttypes.h>
#include <stdlib.h>

/* The one trainer that gives activations, opened on first use. */
struct activation_reader {
    pthread_mutex_t lock;
    struct context cx;
    struct trainer *trainer;
};

struct cudaica_dataset {
    struct context cx; /* holds the samples, and the warnings about them */
    struct options options;
    struct data data;
    struct dataset *dataset;
    struct preparation prepared;
    double seconds_to_start;
    struct activation_reader *reader;
};

static enum status open_dataset(struct call *call, const cudaica_data *data,
                                cudaica_dataset *opened) {
    struct context *cx = call->cx;
    double clock = monotonic_seconds();
    struct device_choice choice;
    TRY(data_check(cx, data, true));
    TRY(data_copy(cx, &data->data, &opened->data));
    TRY(options_resolve(cx, &call->values, &opened->data));
    opened->options = call->values;
    opened->reader = context_alloc(cx, 1, sizeof *opened->reader);
    if (!opened->reader)
        return FAIL_MEMORY(cx);
    pthread_mutex_init(&opened->reader->lock, NULL);
    TRY(call_use_blas(call));
    TRY(device_choose(cx, &opened->options, &opened->data, !call->options->was_checked, &choice));
    opened->options.device = choice.card;
    struct dataset *dataset;
    TRY(device_open_dataset(cx, &choice, &opened->options, &opened->data, &dataset));
    opened->dataset = dataset;
    opened->seconds_to_start = lap_seconds(&clock);
    TRY(context_check_stop(cx));
    return decompose_prepare(cx, &opened->options, &opened->data, dataset, &opened->prepared);
}

cudaica_status cudaica_dataset_open(const cudaica_data *data, const cudaica_options *options,
                                    cudaica_dataset **dataset) {
    *dataset = calloc(1, sizeof **dataset);
    if (!*dataset)
        return call_refuse(STATUS_SYSTEM, "out of host memory");
    struct call call;
    call_begin(&call, &(*dataset)->cx, options);
    cudaica_status status = call_end(&call, open_dataset(&call, data, *dataset));
    if (status != CUDAICA_OK) {
        cudaica_dataset_close(*dataset);
        *dataset = NULL;
    }
    return status;
}

int64_t cudaica_dataset_components(const cudaica_dataset *dataset) {
    return dataset ? dataset->prepared.space.components : 0;
}

void cudaica_dataset_close(cudaica_dataset *dataset) {
    if (!dataset)
        return;
    struct call call;
    struct activation_reader *reader = dataset->reader;
    call_begin(&call, &dataset->cx, NULL);
    if (reader && reader->trainer)
        reader->trainer->ops->close(reader->trainer);
    if (dataset->dataset)
        dataset->dataset->ops->close(dataset->dataset);
    (void)call_end(&call, STATUS_OK);
    if (reader) {
        pthread_mutex_destroy(&reader->lock);
        context_release(&reader->cx);
    }
    context_release(&dataset->cx);
    free(dataset);
}

static void take_settled_options(const struct options *settled, struct options *options) {
    options->pca = settled->pca;
    options->sphering = settled->sphering;
    options->precision = settled->precision;
    options->device = settled->device;
    options->maxmemory = settled->maxmemory;
}

static enum status train(struct call *call, const cudaica_dataset *dataset,
                         cudaica_result **result) {
    struct context *cx = call->cx;
    if (!dataset)
        return FAIL(cx, STATUS_SYSTEM, "the dataset is null");
    struct decomposition decomposition = {.seconds.start = dataset->seconds_to_start};
    const struct hooks hooks = callbacks_as_hooks(call);
    take_settled_options(&dataset->options, &call->values);
    TRY(options_resolve(cx, &call->values, &dataset->data));
    TRY(call_use_blas(call));
    TRY(decompose_train(cx, &call->values, &dataset->prepared, &hooks, &decomposition));
    *result = result_new();
    if (*result) {
        (*result)->dataset = dataset;
        result_put_warnings(*result, &dataset->cx);
        result_put_warnings(*result, cx);
        result_put_decomposition(*result, &decomposition, &call->values);
    }
    return result_finish(cx, result);
}

cudaica_status cudaica_train(const cudaica_dataset *dataset, const cudaica_options *options,
                             cudaica_result **result) {
    struct context cx = {0};
    struct call call;
    *result = NULL;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, train(&call, dataset, result));
    context_release(&cx);
    return status;
}

cudaica_status cudaica_fit(const cudaica_data *data, const cudaica_options *options,
                           cudaica_result **result) {
    cudaica_dataset *dataset;
    *result = NULL;
    cudaica_status status = cudaica_dataset_open(data, options, &dataset);
    if (status == CUDAICA_OK)
        status = cudaica_train(dataset, options, result);
    if (*result)
        (*result)->dataset = NULL;
    cudaica_dataset_close(dataset);
    return status;
}

static enum status read_activations(const cudaica_dataset *dataset, const cudaica_result *result,
                                    int64_t first, int64_t count, double *activations) {
    struct activation_reader *reader = dataset->reader;
    struct trainer *trainer = reader->trainer;
    if (!trainer)
        TRY(dataset->dataset->ops->open_trainer(dataset->dataset, &reader->cx, &dataset->options,
                                                &trainer));
    reader->trainer = trainer;
    return order_activations(trainer, result->trained_weights, result->order, first, count,
                             activations);
}

cudaica_status cudaica_activations(const cudaica_dataset *dataset, const cudaica_result *result,
                                   int64_t first, int64_t count, double *activations) {
    if (!dataset || !result || result->dataset != dataset ||
        cudaica_number(result, "components") != (double)cudaica_dataset_components(dataset))
        return call_refuse(STATUS_DATA, "the result is not of this dataset");
    if (first < 0 || count < 0 || count > dataset->data.samples - first)
        return call_refuse(STATUS_DATA, "the dataset has only %" PRId64 " samples",
                           dataset->data.samples);
    /* The seat at OpenBLAS comes first, or two callers could each wait for what the other holds. */
    struct context cx = {0};
    struct call call;
    call_begin(&call, &cx, NULL);
    enum status status = call_use_blas(&call);
    if (status == STATUS_OK) {
        pthread_mutex_lock(&dataset->reader->lock);
        status = read_activations(dataset, result, first, count, activations);
        if (status != STATUS_OK)
            context_set_failure(&cx, "%s", dataset->reader->cx.messages.failure);
        pthread_mutex_unlock(&dataset->reader->lock);
    }
    return call_end(&call, status);
}
