#include "api/device.h"

#include "core/host_memory.h"
#include "core/prepare/prepare.h"
#include "core/store.h"

static enum status choose_card(struct context *cx, const struct options *options,
                               const struct data *shape, struct device_choice *choice) {
    TRY(gpu_find_facts(cx, options->device >= 0 ? options->device : BEST_CARD, &choice->facts));
    TRY(gpu_choose_card(cx, &choice->facts, options_device_wanted(options),
                        gpu_least_bytes(options, shape), &choice->card));
    if (choice->card == CUDAICA_DEVICE_CPU)
        context_note(cx, "running on the CPU, because %s", cx->messages.failure);
    return STATUS_OK;
}

enum status device_choose(struct context *cx, const struct options *options,
                          const struct data *shape, bool checks_host,
                          struct device_choice *choice) {
    choice->card = CUDAICA_DEVICE_CPU;
    if (options->device != CUDAICA_DEVICE_CPU)
        TRY(choose_card(cx, options, shape, choice));
    if (!checks_host)
        return STATUS_OK;
    return check_host_memory(cx, options, shape,
                             choice->card == CUDAICA_DEVICE_CPU ? SAMPLES_ON_CPU : SAMPLES_ON_GPU);
}

static const struct data small_shape = {.channels = 32, .samples = 30000};
static const struct options small_options = {.workload.block = 100};

enum status device_choose_for_small_job(struct context *cx, const struct options *options,
                                        struct device_choice *choice) {
    struct options small = small_options;
    small.device = options->device;
    small.engine = options->engine;
    return device_choose(cx, &small, &small_shape, false, choice);
}

int64_t device_bytes_of_small_job(void) {
    return gpu_least_bytes(&small_options, &small_shape);
}

void device_settle_precision(struct context *cx, const struct device_choice *choice,
                             struct options *options) {
    if (options->precision != PRECISION_AUTO)
        return;
    options->precision = PRECISION_DOUBLE;
    if (choice->card == CUDAICA_DEVICE_CPU)
        return;
    options->precision = gpu_suitable_precision(&choice->facts.cards[choice->card]);
    if (options->precision == PRECISION_MIXED)
        context_log(cx, "Taking mixed precision, because this GPU is slow in double");
}

enum status device_open_store(struct context *cx, const struct device_choice *choice,
                              const struct options *options, const struct data *shape,
                              struct store **store) {
    if (choice->card != CUDAICA_DEVICE_CPU)
        return gpu_store_open(cx, &choice->facts, choice->card, options, shape, store);
    return prepare_needs_store(shape) ? cpu_store_open(cx, shape, store) : STATUS_OK;
}

enum status device_open_dataset(struct context *cx, const struct device_choice *choice,
                                const struct options *options, const struct data *shape,
                                struct dataset **dataset) {
    if (choice->card == CUDAICA_DEVICE_CPU)
        return cpu_dataset_open(cx, options, shape, dataset);
    return gpu_dataset_open(cx, &choice->facts, choice->card, options, shape, dataset);
}
