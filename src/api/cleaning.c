/* The public functions that serve cleaning. */
#include "core/describe/cleaning.h"

#include "api/call.h"
#include "api/data.h"
#include "api/result.h"
#include "core/describe/label_model.h"

cudaica_status cudaica_check_label_model(void) {
    struct context cx = {0};
    struct call call;
    struct label_model model;
    const char *refusal;
    call_begin(&call, &cx, NULL);
    enum status status = label_model_load(&cx, &model, &refusal);
    label_model_release(&model);
    if (status == STATUS_OK && refusal)
        status = FAIL(&cx, STATUS_SYSTEM, "%s", refusal);
    cudaica_status ended = call_end(&call, status);
    context_release(&cx);
    return ended;
}

static void put_cleaning(cudaica_result *result, const struct cleaning *from) {
    double *removed = result_put_array(result, "removed", NULL, from->components, 1);
    double *shown = result_put_array(result, "shown_channels", NULL, from->shown_count, 1);
    for (int64_t k = 0; removed && k < from->components; k++)
        removed[k] = from->removed[k];
    for (int64_t k = 0; shown && k < from->shown_count; k++)
        shown[k] = (double)from->shown[k];
    result_put_number(result, "blinks", (double)from->blinks);
    result_put_array(result, "blink_shares", from->blink_shares, from->components, 1);
    result_put_number(result, "blink_left", from->blink_left);
    result_put_number(result, "alpha_left", from->alpha_left);
    result_put_array(result, "spectra", from->spectra, 2, from->bins);
    result_put_number(result, "spectra.step", from->bin_hz);
    result_put_array(result, "excerpt", from->excerpt, 2 * from->shown_count, from->points);
    result_put_number(result, "excerpt.from", from->excerpt_seconds);
    result_put_number(result, "excerpt.step", from->point_seconds);
}

static enum status measure(struct call *call, const cudaica_data *data,
                           const cudaica_removal *removal, cudaica_result **figures) {
    struct context *cx = call->cx;
    TRY(data_check(cx, data, true));
    if (!removal || !removal->unmixing || !removal->mixing || !removal->is_removed ||
        removal->components < 1 || removal->components > data->data.channels)
        return FAIL(cx, STATUS_DATA, "the removal is incomplete, or is not of these data");
    struct cleaning cleaning = {removal->components, removal->unmixing, removal->mixing,
                                context_alloc(cx, removal->components, sizeof(bool)),
                                .takes_blinks = removal->takes_blinks != 0};
    if (!cleaning.removed)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < removal->components; k++)
        cleaning.removed[k] = removal->is_removed[k] != 0;
    TRY(call_use_blas(call));
    TRY(cleaning_measure(cx, &data->data, &cleaning));
    *figures = result_new();
    if (*figures) {
        result_put_warnings(*figures, cx);
        put_cleaning(*figures, &cleaning);
    }
    return result_finish(cx, figures);
}

cudaica_status cudaica_measure_cleaning(const cudaica_data *data, const cudaica_options *options,
                                        const cudaica_removal *removal, cudaica_result **figures) {
    struct context cx = {0};
    struct call call;
    *figures = NULL;
    call_begin(&call, &cx, options);
    cudaica_status status = call_end(&call, measure(&call, data, removal, figures));
    context_release(&cx);
    return status;
}
