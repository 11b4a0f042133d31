/* Linked into cudaica with --wrap: a machine whose one card dies under its first job. */
#include "core/gpu.h"

static _Atomic bool is_dead;

enum status find_facts(struct context *cx, int64_t tried,
                       struct gpu_facts *facts) __asm__("__wrap_gpu_find_facts");
enum status open_card(struct context *cx) __asm__("__wrap_gpu_store_open");

enum status find_facts(struct context *cx, int64_t tried, struct gpu_facts *facts) {
    (void)tried;
    struct gpu_card *card = context_alloc(cx, 1, sizeof *card);
    if (!card)
        return FAIL_MEMORY(cx);
    *card = (struct gpu_card){.capability = 90,
                              .free_bytes = 1LL << 34,
                              .total_bytes = 1LL << 34,
                              .state = is_dead ? CARD_FAULTY : CARD_USABLE,
                              .error = "illegal address"};
    *facts = (struct gpu_facts){
        .driver = DRIVER_READY, .architectures = "90", .card_count = 1, .cards = card};
    return STATUS_OK;
}

enum status open_card(struct context *cx) {
    is_dead = true;
    return FAIL(cx, STATUS_GPU, "illegal address");
}
