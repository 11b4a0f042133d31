#include "api/cards.h"

#include "base/counts.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_PER_CARD = 16,
    LEAST_CONTEXT_BYTES = 128 << 20, /* what CUDA itself takes of a card for one run */
    HEADROOM_BYTES = 256 << 20,      /* for kernels, graphs and cuBLAS */
};

int cards_trainers_per_card(struct footprint footprint, int64_t room) {
    int64_t under_twice = LEAST_CONTEXT_BYTES + footprint.dataset + 2 * footprint.trainer_alone - 1;
    int64_t count = smaller(under_twice, room) / larger(1, footprint.trainer_among_others);
    return (int)larger(1, smaller(count, MOST_PER_CARD));
}

const char *cards_objection(const struct gpu_card *first, const struct gpu_card *other,
                            int64_t needed_bytes) {
    if (other->state != CARD_USABLE)
        return other->error;
    if (strcmp(first->name, other->name) != 0)
        return "it is of another model, which would round differently";
    return other->free_bytes < needed_bytes ? "too little of its memory is free" : NULL;
}

/* The variable lets a machine with one card test the copies: that card then stands for so many. */
static int count_cards(const struct options *options, const struct gpu_facts *facts) {
    const char *claimed = getenv("CUDAICA_CARD_COPIES");
    int64_t count = claimed ? strtol(claimed, NULL, 10) : facts->card_count;
    return options->takes_any_card ? (int)larger(1, smaller(count, MAX_WORKERS)) : 1;
}

enum status cards_plan(struct context *cx, const struct options *options,
                       const struct preparation *prepared, struct footprint footprint,
                       struct cards *cards) {
    struct gpu_facts facts = {.card_count = 1};
    int64_t trainers = parallel_share(cx);
    *cards = (struct cards){options, prepared, .count = 1};
    if (prepared->dataset->on_gpu) {
        TRY(gpu_find_facts(cx, options->device, &facts));
        TRY(gpu_check_driver(cx, &facts));
        cards->first_card = facts.cards[options->device];
        cards->count = count_cards(options, &facts);
        int64_t room = cards->first_card.free_bytes - HEADROOM_BYTES;
        if (options->maxmemory)
            room = smaller(room, options->maxmemory - footprint.dataset);
        trainers = smaller(larger(trainers, cards->count),
                           (int64_t)cards->count * cards_trainers_per_card(footprint, room));
    }
    cards->trainers = (int)smaller(trainers, options_runs(options));
    cards->each = context_alloc(cx, cards->count, sizeof *cards->each);
    if (!cards->each)
        return FAIL_MEMORY(cx);
    for (int k = 0; k < cards->count; k++) {
        pthread_mutex_init(&cards->each[k].lock, NULL);
        cards->each[k].card = (int)((options->device + k) % facts.card_count);
    }
    cards->each[0].was_tried = true;
    cards->each[0].dataset = prepared->dataset;
    return STATUS_OK;
}

static enum status open_copy(const struct cards *cards, struct card_copy *held) {
    struct context *cx = &held->cx;
    const struct data *data = cards->prepared->data;
    struct gpu_facts facts;
    TRY(gpu_find_facts(cx, held->card, &facts));
    TRY(gpu_check_driver(cx, &facts));
    const char *objection = cards_objection(&cards->first_card, &facts.cards[held->card],
                                            gpu_bytes_needed(cards->options, data));
    if (objection)
        return FAIL(cx, STATUS_GPU, "%s", objection);
    struct dataset *copy;
    const struct dataset *first = cards->prepared->dataset;
    TRY(first->ops->copy(first, cx, &facts, held->card, cards->options, &copy));
    held->dataset = copy;
    return STATUS_OK;
}

/* Starting a card takes as long as several runs, so the first card does not wait for it. */
const struct dataset *cards_dataset(struct cards *cards, int trainer) {
    struct card_copy *held = &cards->each[trainer % cards->count];
    pthread_mutex_lock(&held->lock);
    if (!held->was_tried)
        (void)open_copy(cards, held);
    held->was_tried = true;
    pthread_mutex_unlock(&held->lock);
    return held->dataset;
}

void cards_close(struct context *cx, struct cards *cards) {
    for (int k = 0; k < cards->count; k++) {
        struct card_copy *held = &cards->each[k];
        if (k > 0 && held->dataset) {
            context_log(cx, "%s took some of the runs", held->dataset->device);
            held->dataset->ops->close(held->dataset);
        } else if (k > 0 && held->was_tried) {
            context_log(cx, "GPU %d took no runs: %s", held->card, held->cx.messages.failure);
        }
        context_release(&held->cx);
        pthread_mutex_destroy(&held->lock);
    }
}
