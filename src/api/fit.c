/* The public functions that decompose. */
#include "api/callbacks.h"
#include "api/data.h"
#include "api/dataset.h"
#include "api/device.h"
#include "api/result.h"
#include "base/counts.h"
#include "core/activations.h"
#include "core/ordering.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

/* The one trainer that gives activations, opened on first use. */
struct activation_reader {
    pthread_mutex_t lock;
    struct context cx;
    struct trainer *trainer;
};

/* The device is chosen, and its memory set aside, for the most samples that may be left. */
static enum status open_store(const struct call *call, cudaica_dataset *opened,
                              struct device_choice *choice) {
    struct context *cx = call->cx;
    struct options options = call->values;
    struct data shape;
    TRY(prepare_estimate_shape(cx, &options, &opened->data, &shape));
    TRY(options_resolve(cx, &options, &shape));
    TRY(device_choose(cx, &options, &shape, !call->options->was_checked, choice));
    device_settle_precision(cx, choice, &opened->options);
    options.precision = opened->options.precision;
    return device_open_store(cx, choice, &options, &shape, &opened->samples.store);
}

static enum status open_dataset(struct call *call, const cudaica_data *data,
                                cudaica_dataset *opened) {
    struct context *cx = call->cx;
    double clock = monotonic_seconds();
    struct device_choice choice;
    TRY(data_check(cx, data, true));
    TRY(data_copy(cx, &data->data, &opened->data));
    opened->options = call->values;
    opened->options.exclude = context_format(cx, "%s", call->values.exclude);
    opened->reader = context_alloc(cx, 1, sizeof *opened->reader);
    if (!opened->reader)
        return FAIL_MEMORY(cx);
    pthread_mutex_init(&opened->reader->lock, NULL);
    if (!opened->options.exclude)
        return FAIL_MEMORY(cx);
    TRY(call_use_blas(call));
    TRY(open_store(call, opened, &choice));
    TRY(prepare_samples(cx, &opened->options, &opened->data, &opened->samples));
    const struct data *samples = &opened->samples.data;
    opened->options.highpass = opened->samples.highpass;
    TRY(options_resolve(cx, &opened->options, samples));
    opened->options.takes_any_card |= opened->options.device < 0;
    opened->options.device = choice.card;
    struct dataset *dataset;
    TRY(device_open_dataset(cx, &choice, &opened->options, samples, &dataset));
    opened->dataset = dataset;
    opened->seconds_to_start = lap_seconds(&clock) - opened->samples.seconds;
    TRY(context_check_stop(cx));
    TRY(decompose_prepare(cx, &opened->options, samples, dataset, &opened->prepared));
    prepare_release(&opened->samples);
    opened->prepared.seconds = opened->samples.seconds + lap_seconds(&clock);
    return STATUS_OK;
}

cudaica_status cudaica_dataset_open(const cudaica_data *data, const cudaica_options *options,
                                    cudaica_dataset **dataset) {
    *dataset = calloc(1, sizeof **dataset);
    if (!*dataset)
        return call_refuse(STATUS_SYSTEM, "%s", out_of_memory_text());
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

const int64_t *cudaica_dataset_channels(const cudaica_dataset *dataset, int64_t *count) {
    *count = dataset ? dataset->samples.screening.kept_count : 0;
    return dataset ? dataset->samples.screening.kept : NULL;
}

void cudaica_dataset_close(cudaica_dataset *dataset) {
    if (!dataset)
        return;
    struct call call;
    struct activation_reader *reader = dataset->reader;
    call_begin(&call, &dataset->cx, NULL);
    if (reader && reader->trainer)
        reader->trainer->ops->close(reader->trainer);
    prepare_release(&dataset->samples);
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
    options->highpass = settled->highpass;
    options->reject = settled->reject;
    options->dropchannels = settled->dropchannels;
    options->exclude = settled->exclude;
    options->decimate = settled->decimate;
    options->pca = settled->pca;
    options->sphering = settled->sphering;
    options->precision = settled->precision;
    options->device = settled->device;
    options->takes_any_card = settled->takes_any_card;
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
    call->samples = &dataset->samples;
    TRY(options_resolve(cx, &call->values, &dataset->samples.data));
    TRY(call_use_blas(call));
    TRY(decompose_train(cx, &call->values, &dataset->prepared, &hooks, &decomposition));
    options_take_outcome(&call->values, &decomposition.training);
    *result = result_new();
    if (*result) {
        (*result)->dataset = dataset;
        result_put_warnings(*result, &dataset->cx);
        result_put_warnings(*result, cx);
        result_put_decomposition(*result, &decomposition, &call->values);
        result_put_prepared(*result, &dataset->samples);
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

/* The device holds the prepared samples, so the caller's own are unmixed on the host. */
static enum status unmix_recording(struct context *cx, const struct data *recording,
                                   const cudaica_result *result, int64_t first, int64_t count,
                                   double *activations) {
    enum { CHUNK_SAMPLES = 256 };
    int64_t n, c;
    const double *unmixing = cudaica_array(result, "unmixing", &n, &c);
    const double *means = cudaica_array(result, "means", NULL, NULL);
    double *centred = context_doubles(cx, CHUNK_SAMPLES * c);
    if (!centred)
        return FAIL_MEMORY(cx);
    for (int64_t done = 0; done < count; done += CHUNK_SAMPLES) {
        int64_t held = smaller(CHUNK_SAMPLES, count - done);
        TRY(data_check_reading(cx, fetch_centred(recording, means, first + done, held, centred)));
        unmix_samples(unmixing, n, c, centred, held, activations + done * n);
    }
    return STATUS_OK;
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
    if (status == STATUS_OK && dataset->samples.data.source) {
        status =
            unmix_recording(&cx, dataset->samples.data.source, result, first, count, activations);
    } else if (status == STATUS_OK) {
        pthread_mutex_lock(&dataset->reader->lock);
        status = read_activations(dataset, result, first, count, activations);
        if (status != STATUS_OK)
            context_set_failure(&cx, "%s", dataset->reader->cx.messages.failure);
        pthread_mutex_unlock(&dataset->reader->lock);
    }
    cudaica_status ended = call_end(&call, status);
    context_release(&cx);
    return ended;
}
