/* The public function that interpolates electrodes. */
#include "api/call.h"
#include "core/describe/spline.h"

#include <inttypes.h>

static enum status read_positions(struct context *cx, const double *numbers, int64_t count,
                                  struct position **positions) {
    *positions = context_alloc(cx, count, sizeof **positions);
    if (!*positions)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++) {
        (*positions)[i] = position_towards(numbers + 3 * i);
        if (isnan((*positions)[i].up))
            return FAIL(cx, STATUS_DATA, "interpolation needs the position of every electrode");
    }
    return STATUS_OK;
}

static enum status interpolate(struct call *call, const double *from, int64_t from_count,
                               const double *to, int64_t to_count, double *weights) {
    struct position *known, *wanted;
    if (!from || !to || !weights)
        return FAIL(call->cx, STATUS_SYSTEM, "the positions or the weights are null");
    if (from_count < 1 || from_count > CUDAICA_MAX_CHANNELS || to_count < 0)
        return FAIL(call->cx, STATUS_DATA,
                    "cannot interpolate %" PRId64 " electrodes from %" PRId64
                    "; it needs 1 to %d to start from",
                    to_count, from_count, CUDAICA_MAX_CHANNELS);
    TRY(read_positions(call->cx, from, from_count, &known));
    TRY(read_positions(call->cx, to, to_count, &wanted));
    TRY(call_use_blas(call));
    return spline_interpolation(call->cx, known, from_count, wanted, to_count, weights);
}

cudaica_status cudaica_interpolation(const double *from, int64_t from_count, const double *to,
                                     int64_t to_count, double *weights) {
    struct context cx = {0};
    struct call call;
    call_begin(&call, &cx, NULL);
    cudaica_status status =
        call_end(&call, interpolate(&call, from, from_count, to, to_count, weights));
    context_release(&cx);
    return status;
}
