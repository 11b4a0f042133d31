/* A recording without the channels that the screening dropped. */
#include "core/prepare/steps.h"

#include "base/counts.h"

#include <stdlib.h>

/* Of an array with an entry for each channel, or of null. */
static void *kept_entries(struct context *cx, const struct screening *screening, const void *all,
                          size_t size) {
    char *kept = all ? context_alloc(cx, screening->kept_count, size) : NULL;
    for (int64_t k = 0; kept && k < screening->kept_count; k++)
        memcpy(kept + (size_t)k * size, (const char *)all + (size_t)screening->kept[k] * size,
               size);
    return kept;
}

struct narrowing {
    struct data kept;
    const struct data *all;
    const int64_t *channels;
};

static void copy_kept(const struct narrowing *narrowing, const void *wide, int64_t count,
                      void *values) {
    const int64_t c = narrowing->all->channels, kept = narrowing->kept.channels;
    for (int64_t t = 0; t < count; t++)
        if (narrowing->kept.element_bytes == sizeof(float))
            for (int64_t k = 0; k < kept; k++)
                ((float *)values)[t * kept + k] =
                    ((const float *)wide)[t * c + narrowing->channels[k]];
        else
            for (int64_t k = 0; k < kept; k++)
                ((double *)values)[t * kept + k] =
                    ((const double *)wide)[t * c + narrowing->channels[k]];
}

static cudaica_status read_kept(void *user, int64_t first, int64_t count, void *values) {
    const struct narrowing *narrowing = user;
    const int64_t most = smaller(count, data_piece_samples(narrowing->all));
    void *wide = malloc((size_t)(most * data_sample_bytes(narrowing->all)));
    enum status status = wide ? STATUS_OK : STATUS_SYSTEM;
    for (int64_t done = 0; done < count && status == STATUS_OK; done += most) {
        int64_t held = smaller(most, count - done);
        status = data_read(narrowing->all, first + done, held, wide);
        if (status == STATUS_OK)
            copy_kept(narrowing, wide, held,
                      (char *)values + done * data_sample_bytes(&narrowing->kept));
    }
    free(wide);
    return (cudaica_status)status;
}

enum status recording_keep_channels(struct context *cx, const struct screening *screening,
                                    const struct data **recording) {
    const struct data *all = *recording;
    int64_t count = screening->kept_count;
    if (count == all->channels)
        return STATUS_OK;
    struct narrowing *narrowing = context_alloc(cx, 1, sizeof *narrowing);
    int64_t *numbers = context_alloc(cx, count, sizeof *numbers);
    if (!narrowing || !numbers)
        return FAIL_MEMORY(cx);
    *narrowing = (struct narrowing){*all, all, screening->kept};
    struct data *kept = &narrowing->kept;
    kept->channels = count;
    kept->values = NULL;
    kept->reader = (struct sample_reader){read_kept, narrowing};
    kept->numbers = numbers;
    for (int64_t k = 0; k < count; k++)
        numbers[k] = channel_number(all, screening->kept[k]);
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
