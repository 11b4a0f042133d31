#include "api/device.h"

#include "core/gpu.h"
#include "core/host_memory.h"

static enum status open_cpu(struct context *cx, const struct options *options,
                            const struct data *shape, struct dataset **dataset) {
    TRY(check_host_memory(cx, options, shape,
                          options->precision == PRECISION_MIXED ? sizeof(float) : sizeof(double)));
    return cpu_dataset_open(cx, options, shape, dataset);
}

enum status dataset_open(struct context *cx, const struct options *options,
                         const struct data *shape, struct dataset **dataset) {
    if (options->device == DEVICE_CPU)
        return open_cpu(cx, options, shape, dataset);

    struct gpu_facts facts;
    int card;
    TRY(check_host_memory(cx, options, shape, 0));
    TRY(gpu_find_facts(cx, options->device >= 0 ? options->device : EVERY_CARD, &facts));
    TRY(gpu_choose_card(cx, &facts, options_device_wanted(options), gpu_least_bytes(options, shape),
                        &card));
    if (card == DEVICE_CPU) {
        context_note(cx, "running on the CPU, because %s", cx->messages.failure);
        return open_cpu(cx, options, shape, dataset);
    }
    TRY(gpu_release_cards(cx, &facts, card));
    return gpu_dataset_open(cx, &facts, card, options, shape, dataset);
}
