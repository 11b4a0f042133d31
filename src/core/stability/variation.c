#include "core/stability/variation.h"

#include "base/counts.h"
#include "core/shuffle.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>

/* Neighbouring samples of EEG are alike, so drawing them singly would flatter every component. */
#define PIECE_SECONDS 4
enum {
    PIECE_SAMPLES = 1024, /* without a sample rate: 4 s at 256 Hz */
    LEAST_PIECES = 20,    /* with fewer, the draws hardly differ */
    LEAST_EPOCH_SAMPLES = 32,
};

enum purpose { FOR_DRAW = 1, FOR_ROTATION, FOR_SEED }; /* 0 is the shuffle's */

/* Epochs may have lost samples, or all of them, in the preparation. */
static void cut_at_epochs(const struct data *data, int64_t frames, struct pieces *pieces) {
    for (int64_t t = 0; t < data->samples; t++)
        if (t == 0 || data_origin(data, t) / frames != data_origin(data, t - 1) / frames)
            pieces->starts[pieces->count++] = t;
}

static int64_t count_blocks(const struct data *data, int64_t length) {
    double rate = data_recording(data)->sample_rate;
    double span = (double)data->samples * (double)larger(1, data->decimation);
    if (length > 0)
        return smaller((int64_t)(span / (double)length), data->samples);
    double usual = rate > 0 ? fmax(PIECE_SECONDS * rate, 1) : PIECE_SAMPLES;
    return smaller(larger(LEAST_PIECES, (int64_t)(span / usual)), data->samples / 2);
}

enum status variation_cut(struct context *cx, const struct data *data, int64_t length,
                          struct pieces *pieces) {
    const struct data *recording = data_recording(data);
    int64_t frames = recording->samples / larger(1, recording->epochs);
    bool by_epochs =
        length == 0 && recording->epochs >= LEAST_PIECES && frames >= LEAST_EPOCH_SAMPLES;
    int64_t most = by_epochs ? recording->samples / frames + 1 : count_blocks(data, length);
    if (length > 0 && most < 2)
        return FAIL(cx, STATUS_SCRIPT,
                    "bootstrapblock %" PRId64 " leaves fewer than two blocks to draw from", length);
    *pieces = (struct pieces){0, context_alloc(cx, most + 1, sizeof(int64_t)), by_epochs};
    if (!pieces->starts)
        return FAIL_MEMORY(cx);
    if (by_epochs)
        cut_at_epochs(data, frames, pieces);
    for (int64_t k = 0; k < most && !by_epochs; k++)
        pieces->starts[pieces->count++] =
            k * (data->samples / most) + smaller(k, data->samples % most);
    pieces->starts[pieces->count] = data->samples;
    return STATUS_OK;
}

/* Two numbers in (0, 1). */
static void uniform_pair(struct run_identity run, enum purpose purpose, int64_t position,
                         double pair[2]) {
    const uint32_t key[2] = {(uint32_t)run.seed, (uint32_t)(run.seed >> 32)};
    const uint32_t counter[4] = {(uint32_t)position, 2 * purpose + run.is_bootstrap,
                                 (uint32_t)run.number, (uint32_t)(position >> 32)};
    uint32_t words[4];
    philox4x32_10(counter, key, words);
    for (int k = 0; k < 2; k++)
        pair[k] = ldexp((double)((uint64_t)words[k] << 20 | words[k + 2] >> 12) + 0.5, -52);
}

void variation_draw(struct run_identity run, struct pieces pieces, int64_t *drawn) {
    int64_t samples = pieces.starts[pieces.count];
    for (int64_t filled = 0, turn = 0; filled < samples; turn++) {
        double pair[2];
        uniform_pair(run, FOR_DRAW, turn, pair);
        int64_t piece = smaller((int64_t)(pair[0] * (double)pieces.count), pieces.count - 1);
        for (int64_t t = pieces.starts[piece]; t < pieces.starts[piece + 1] && filled < samples;
             t++)
            drawn[filled++] = t;
    }
}

/* Rows of normal numbers, made orthonormal by Gram and Schmidt. */
void variation_rotation(struct run_identity run, int64_t size, double *rotation) {
    int n = (int)size;
    for (int64_t k = 0; k < size * size; k++) {
        double pair[2];
        uniform_pair(run, FOR_ROTATION, k, pair);
        rotation[k] = sqrt(-2 * log(pair[0])) * cos(2 * M_PI * pair[1]);
    }
    for (double *row = rotation; row < rotation + size * size; row += n) {
        for (const double *earlier = rotation; earlier < row; earlier += n)
            cblas_daxpy(n, -cblas_ddot(n, earlier, 1, row, 1), earlier, 1, row, 1);
        cblas_dscal(n, 1 / cblas_dnrm2(n, row, 1), row, 1);
    }
}

int64_t variation_seed(struct run_identity run) {
    double pair[2];
    uniform_pair(run, FOR_SEED, 0, pair);
    return (int64_t)ldexp(pair[0], 52);
}
