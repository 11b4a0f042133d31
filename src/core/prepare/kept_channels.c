/* A recording without the channels that the screening dropped. */
#include "core/prepare/steps.h"

/* Of an array with an entry for each channel, or of null. */
static void *kept_entries(struct context *cx, const struct screening *screening, const void *all,
                          size_t size) {
    char *kept = all ? context_alloc(cx, screening->kept_count, size) : NULL;
    for (int64_t k = 0; kept && k < screening->kept_count; k++)
        memcpy(kept + (size_t)k * size, (const char *)all + (size_t)screening->kept[k] * size,
               size);
    return kept;
}

enum status recording_keep_channels(struct context *cx, const struct screening *screening,
                                    const struct data **recording) {
    const struct data *all = *recording;
    int64_t count = screening->kept_count;
    if (count == all->channels)
        return STATUS_OK;
    struct data *kept = arena_copy(&cx->arena, all, 1, sizeof *all);
    int64_t *numbers = context_alloc(cx, count, sizeof *numbers);
    char *values = context_alloc(cx, count * all->samples, all->element_bytes);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    kept->channels = kept->sample_stride = count;
    kept->channel_stride = 1;
    kept->values = values;
    kept->numbers = numbers;
    for (int64_t k = 0; k < count; k++)
        numbers[k] = channel_number(all, screening->kept[k]);
    for (int64_t t = 0; t < all->samples; t++) {
        double sample[CUDAICA_MAX_CHANNELS];
        fetch_packed(all, t, 1, sample);
        for (int64_t k = 0; k < count; k++, values += all->element_bytes)
            memcpy(values, (char *)sample + (size_t)screening->kept[k] * all->element_bytes,
                   all->element_bytes);
    }
    double *errors = all->errors ? context_doubles(cx, all->error_rows * count) : NULL;
    for (int64_t k = 0; errors && k < all->error_rows * count; k++)
        errors[k] = all->errors[k / count * all->channels + screening->kept[k % count]];
    kept->errors = errors;
    kept->labels = kept_entries(cx, screening, all->labels, sizeof *all->labels);
    kept->types = kept_entries(cx, screening, all->types, sizeof *all->types);
    kept->positions = kept_entries(cx, screening, all->positions, sizeof *all->positions);
    kept->microvolts = kept_entries(cx, screening, all->microvolts, sizeof *all->microvolts);
    *recording = kept;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
