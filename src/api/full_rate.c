#include "api/full_rate.h"

#include "api/device.h"
#include "core/prepare/recipe.h"

struct part {
    struct context cx;
    struct data rows;
    struct store *store;
    struct dataset *sphered;
    struct trainer *trainer;
};

static enum status open_part(const cudaica_dataset *dataset, const struct data *all, int64_t first,
                             int64_t end, struct part *part) {
    struct context *cx = &part->cx;
    const struct preparation *whole = &dataset->prepared;
    struct options options = dataset->options;
    struct device_choice choice = {.card = (int)options.device};
    struct data shape = *all;
    struct dataset *sphered;
    struct trainer *trainer;
    double *mean = context_doubles(cx, all->channels);
    if (!mean)
        return FAIL_MEMORY(cx);
    options.quality = false;
    shape.samples = end - first;
    if (choice.card != CUDAICA_DEVICE_CPU)
        TRY(gpu_find_facts(cx, choice.card, &choice.facts));
    TRY(device_open_store(cx, &choice, &options, &shape, &part->store));
    TRY(recipe_follow_part(all->recipe, part->store, all, first, end, &part->rows));
    TRY(device_open_dataset(cx, &choice, &options, &part->rows, &sphered));
    part->sphered = sphered;
    TRY(sphered->ops->load(sphered, &part->rows, mean));
    memcpy(mean, whole->channels.mean, (size_t)all->channels * sizeof *mean);
    TRY(sphered->ops->transform(sphered, whole->space.project, whole->space.components));
    part->store->ops->close(part->store);
    part->store = NULL;
    TRY(sphered->ops->open_trainer(sphered, cx, &options, &trainer));
    part->trainer = trainer;
    return STATUS_OK;
}

static void close_part(struct part *part) {
    if (part->trainer)
        part->trainer->ops->close(part->trainer);
    if (part->store)
        part->store->ops->close(part->store);
    if (part->sphered)
        part->sphered->ops->close(part->sphered);
    context_release(&part->cx);
}

enum status full_rate_visit(struct context *cx, const cudaica_dataset *dataset,
                            const struct data *all, part_visitor *visit, void *user) {
    const int64_t parts = (all->samples - 1) / all->recipe->slab_rows + 1;
    for (int64_t k = 0; k < parts; k++) {
        int64_t first = k * (all->samples / parts);
        int64_t end = k + 1 < parts ? first + all->samples / parts : all->samples;
        struct part part = {.cx = {.stop = cx->stop, .workers = cx->workers}};
        enum status status = open_part(dataset, all, first, end, &part);
        if (status == STATUS_OK)
            status = visit(user, part.trainer, first);
        status = context_pass_on(cx, &part.cx, status);
        close_part(&part);
        TRY(status);
    }
    return STATUS_OK;
}
