/* The public function that compares two decompositions. */
#include "api/call.h"
#include "api/dataset.h"
#include "api/result.h"
#include "base/counts.h"
#include "core/stability/comparison.h"

static void put_comparison(cudaica_result *result, const struct comparison *comparison) {
    const struct compared *a = &comparison->sides[0], *b = &comparison->sides[1];
    int64_t count = smaller(a->components, b->components);
    double *pairs = result_put_array(result, "pairs", NULL, count, 2);
    double *correlations = result_put_array(result, "correlations", NULL, count, 1);
    for (int64_t k = 0; pairs && correlations && k < a->components; k++) {
        int64_t partner = comparison->partners[k];
        if (partner < 0)
            continue;
        *pairs++ = (double)k;
        *pairs++ = (double)partner;
        *correlations++ = comparison->correlations[k * b->components + partner];
    }
    result_put_array(result, "all_correlations", comparison->correlations, a->components,
                     b->components);
    result_put_number(result, "a.mir", a->quality.mir);
    result_put_number(result, "b.mir", b->quality.mir);
    result_put_number(result, "a.separation", a->quality.separation);
    result_put_number(result, "b.separation", b->quality.separation);
}

static enum status compare(struct call *call, const cudaica_dataset *dataset,
                           struct comparison *comparison, cudaica_result **result) {
    if (!dataset)
        return FAIL(call->cx, STATUS_SYSTEM, "the dataset is null");
    call->cx->workers = (int)dataset->options.threads;
    TRY(call_use_blas(call));
    struct data samples = *dataset->prepared.data;
    TRY(prepare_on_host(call->cx, &samples));
    TRY(comparison_make(call->cx, &samples, &dataset->prepared.channels, comparison));
    *result = result_new();
    if (*result)
        put_comparison(*result, comparison);
    return result_finish(call->cx, result);
}

cudaica_status cudaica_compare(const cudaica_dataset *dataset, const double *a,
                               int64_t a_components, const double *b, int64_t b_components,
                               cudaica_result **result) {
    struct context cx = {0};
    struct call call;
    struct comparison comparison = {
        .sides = {{a, .components = a_components}, {b, .components = b_components}}};
    *result = NULL;
    call_begin(&call, &cx, NULL);
    cudaica_status status = call_end(&call, compare(&call, dataset, &comparison, result));
    context_release(&cx);
    return status;
}
