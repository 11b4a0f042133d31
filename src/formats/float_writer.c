#include "formats/float_writer.h"

#include "base/counts.h"

#include <math.h>

enum { PIECE_VALUES = 1 << 16 };

enum status floats_write(struct context *cx, const struct recording *recording,
                         size_t element_bytes, struct staged_file *file) {
    int64_t total = recording->channels * recording->samples;
    if (element_bytes == recording->element_bytes)
        return staged_write(cx, file, recording->values, (size_t)total * element_bytes);
    const double *values = recording->values;
    float *piece = context_alloc(cx, PIECE_VALUES, sizeof *piece);
    if (!piece)
        return FAIL_MEMORY(cx);
    for (int64_t first = 0; first < total; first += PIECE_VALUES) {
        int64_t count = smaller(PIECE_VALUES, total - first);
        for (int64_t i = 0; i < count; i++) {
            piece[i] = (float)values[first + i];
            if (isinf(piece[i]) && isfinite(values[first + i]))
                return FAIL(cx, STATUS_DATA, "%s would hold %g, which is too large for float32",
                            file->path, values[first + i]);
        }
        TRY(staged_write(cx, file, piece, (size_t)count * sizeof *piece));
    }
    return STATUS_OK;
}
