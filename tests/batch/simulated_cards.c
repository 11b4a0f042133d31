/* Linked into cudaica with --wrap: a machine with two cards that compute on the CPU. The first is
 * slow in double, and the second fast. SIMULATED_FAULT may name what is wrong with both. */
#include "core/gpu.h"
#include "core/store.h"

#include <stdlib.h>
#include <string.h>

enum { CARDS = 2 };

enum status find_facts(struct context *cx, int64_t tried,
                       struct gpu_facts *facts) __asm__("__wrap_gpu_find_facts");
enum status open_card(struct context *cx, const struct gpu_facts *facts, int card,
                      const struct options *options, const struct data *shape,
                      struct dataset **dataset) __asm__("__wrap_gpu_dataset_open");
enum status open_store(struct context *cx, const struct gpu_facts *facts, int card,
                       const struct options *options, const struct data *shape,
                       struct store **store) __asm__("__wrap_gpu_store_open");
enum status find_cublas(struct context *cx, int *version) __asm__("__wrap_gpu_cublas_version");
enum status runs_fused(struct context *cx, int card, bool narrow,
                       bool *runs) __asm__("__wrap_gpu_runs_fused");

static bool has_fault(const char *name) {
    const char *faults = getenv("SIMULATED_FAULT");
    return faults && strstr(faults, name);
}

enum status find_cublas(struct context *cx, int *version) {
    *version = 130000;
    return has_fault("no-cublas") ? FAIL(cx, STATUS_GPU, "cannot load cuBLAS") : STATUS_OK;
}

enum status runs_fused(struct context *cx, int card, bool narrow, bool *runs) {
    (void)cx, (void)card;
    *runs = narrow || !has_fault("fused-only-in-float");
    return STATUS_OK;
}

enum status find_facts(struct context *cx, int64_t tried, struct gpu_facts *facts) {
    struct gpu_card *cards = context_alloc(cx, CARDS, sizeof *cards);
    if (!cards)
        return FAIL_MEMORY(cx);
    for (int number = 0; number < CARDS; number++)
        cards[number] =
            (struct gpu_card){.capability = 80,
                              .double_slowdown = number == 0 ? 64 : 2,
                              .free_bytes = 1LL << 34,
                              .total_bytes = 1LL << 34,
                              .state = tried < 0 || tried == number ? CARD_USABLE : CARD_NOT_TRIED};
    *facts = (struct gpu_facts){
        .driver = DRIVER_READY, .architectures = "80", .card_count = CARDS, .cards = cards};
    return STATUS_OK;
}

enum status open_card(struct context *cx, const struct gpu_facts *facts, int card,
                      const struct options *options, const struct data *shape,
                      struct dataset **dataset) {
    (void)facts;
    bool is_fused;
    int version;
    TRY(runs_fused(cx, card, options->precision == PRECISION_MIXED, &is_fused));
    if (!is_fused || options->engine == ENGINE_GRAPH || shape->channels > 384)
        TRY(find_cublas(cx, &version));
    struct options taken = *options;
    if (has_fault("rounds-wide-data") && shape->channels > 128)
        taken.precision = PRECISION_MIXED;
    return cpu_dataset_open(cx, &taken, shape, dataset);
}

enum status open_store(struct context *cx, const struct gpu_facts *facts, int card,
                       const struct options *options, const struct data *shape,
                       struct store **store) {
    (void)facts, (void)card, (void)options;
    return cpu_store_open(cx, shape, store);
}
