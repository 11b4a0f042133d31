/* The devices on which the runs of an ensemble train, and how many train at once. */
#ifndef CUDAICA_API_CARDS_H
#define CUDAICA_API_CARDS_H

#include "api/decompose.h"
#include "base/parallel.h"
#include "core/gpu.h"

#include <pthread.h>

/* The first is the preparation's own dataset. Each other is a copy on another card. */
struct card_copy {
    pthread_mutex_t lock;
    int card;
    bool was_tried;
    struct dataset *dataset; /* null if it cannot be used, and the context's failure says why */
    struct context cx;
};

struct cards {
    const struct options *options;
    const struct preparation *prepared;
    struct gpu_card first_card;
    int count;
    struct card_copy *each;
    int trainers; /* at once, over all cards */
};

/* Bytes on a GPU. */
struct footprint {
    int64_t dataset;
    int64_t trainer_alone, trainer_among_others;
};

/* Starts no other card yet. */
enum status cards_plan(struct context *cx, const struct options *options,
                       const struct preparation *prepared, struct footprint footprint,
                       struct cards *cards);

/* The dataset for the trainer of this number, or null. Any thread may ask. */
const struct dataset *cards_dataset(struct cards *cards, int trainer);

/* Logs which cards were left out. */
void cards_close(struct context *cx, struct cards *cards);

/* So many as keep the card's memory under twice that of one run, and within `room`. */
int cards_trainers_per_card(struct footprint footprint, int64_t room);

/* Why another card cannot take some of the runs, or null if it can. */
const char *cards_objection(const struct gpu_card *first, const struct gpu_card *other,
                            int64_t needed_bytes);

#endif
