#include "core/prepare/selection.h"

#include "base/counts.h"

#include <stdlib.h>
#include <string.h>

static cudaica_status read_rows(void *user, int64_t first, int64_t count, void *values) {
    const struct data *rows = user;
    int64_t bytes = data_sample_bytes(rows), step = rows->decimation;
    int64_t most = step > 1 ? 1 + (data_piece_samples(rows) - 1) / step : count;
    char *to = values,
         *spaced = step > 1 ? malloc((size_t)(data_piece_samples(rows) * bytes)) : NULL;
    enum status status = step > 1 && !spaced ? STATUS_SYSTEM : STATUS_OK;
    for (int64_t row = first, held; row < first + count && status == STATUS_OK; row += held) {
        const struct kept_stretch *stretch = data_stretch_at(rows, row);
        held = smaller(most, smaller(first + count, stretch->row + stretch->count) - row);
        status = data_read(rows->source, stretch->origin + (row - stretch->row) * step,
                           (held - 1) * step + 1, spaced ? spaced : to);
        for (int64_t t = 0; spaced && t < held; t++)
            memcpy(to + t * bytes, spaced + t * step * bytes, (size_t)bytes);
        to += held * bytes;
    }
    free(spaced);
    return (cudaica_status)status;
}

void selection_open(const struct data *source, const struct kept_stretch *stretches, int64_t count,
                    int64_t step, struct data *rows) {
    *rows =
        (struct data){.channels = source->channels,
                      .samples = count ? stretches[count - 1].row + stretches[count - 1].count : 0,
                      .element_bytes = source->element_bytes,
                      .reader = {read_rows, rows},
                      .numbers = source->numbers,
                      .sample_rate = source->sample_rate,
                      .errors = source->errors,
                      .error_rows = source->error_rows,
                      .stretches = stretches,
                      .stretch_count = count,
                      .source = source,
                      .decimation = step};
}

int64_t selection_row_of(const struct data *rows, int64_t origin) {
    int64_t low = 0;
    for (int64_t high = rows->stretch_count; high - low > 1;) {
        int64_t middle = (low + high) / 2;
        *(rows->stretches[middle].origin <= origin ? &low : &high) = middle;
    }
    return rows->stretches[low].row + (origin - rows->stretches[low].origin) / rows->decimation;
}
