/* The public functions that need the shape of the data, and not their values. */
#include "api/call.h"
#include "api/data.h"
#include "api/device.h"
#include "api/result.h"
#include "core/host_memory.h"
#include "core/prepare/prepare.h"
#include "solvers/solver.h"

static enum status resolve(struct call *call, const cudaica_data *data, cudaica_result **resolved) {
    struct options *options = &call->values;
    const struct options asked = *options;
    struct data shape;
    if (data) {
        TRY(data_check(call->cx, data, false));
        TRY(prepare_estimate_shape(call->cx, options, &data->data, &shape));
    }
    TRY(options_resolve(call->cx, options, data ? &shape : NULL));
    if (options->reject != REJECT_OFF && solver_heeds(solver_of(options), "lrate")) {
        /* These follow the number of samples that are left, which is not known yet. */
        options->blocksize = asked.blocksize;
        options->lrate = asked.lrate == LRATE_AUTO ? LRATE_AUTO : options->lrate;
    }
    *resolved = result_new();
    if (*resolved)
        result_put_options(*resolved, options);
    if (*resolved && data) {
        result_put_number(*resolved, "host_bytes",
                          host_bytes_needed(options, &shape, SAMPLES_ON_GPU));
        result_put_number(*resolved, "host_bytes_on_cpu",
                          host_bytes_needed(options, &shape, SAMPLES_ON_CPU));
        result_put_number(*resolved, "gpu_bytes", (double)gpu_bytes_needed(options, &shape));
    }
    return result_finish(call->cx, resolved);
}

cudaica_status cudaica_resolve(const cudaica_data *data, const cudaica_options *options,
                               cudaica_result **resolved) {
    struct context cx = {0};
    struct call call;
    *resolved = NULL;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, resolve(&call, data, resolved));
    context_release(&cx);
    return status;
}

static enum status check(struct call *call, const cudaica_data *data, cudaica_options *options) {
    struct device_choice choice;
    struct data shape;
    if (!options)
        return FAIL(call->cx, STATUS_SYSTEM, "the options are null");
    TRY(data_check(call->cx, data, false));
    TRY(prepare_estimate_shape(call->cx, &call->values, &data->data, &shape));
    TRY(options_resolve(call->cx, &call->values, &shape));
    TRY(device_choose(call->cx, &call->values, &shape, true, &choice));
    options->values.takes_any_card |= options->values.device < 0;
    options->values.device = choice.card;
    options->was_checked = true;
    return STATUS_OK;
}

cudaica_status cudaica_check(const cudaica_data *data, cudaica_options *options) {
    struct context cx = {0};
    struct call call;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, check(&call, data, options));
    context_release(&cx);
    return status;
}
