/* Memory that a lane has finished with, kept for the next while any lane is open.
 * Freeing it would wait for every kernel on the card, and allocating it would hold up launches.
 * Any thread may call these. */
#ifndef CUDAICA_CUDA_RUNTIME_SPARES_H
#define CUDAICA_CUDA_RUNTIME_SPARES_H

#include <stdbool.h>
#include <stddef.h>

struct memory_block {
    void *memory;
    size_t bytes;
    int card;
    bool pinned; /* on the host */
};

/* Around the life of each lane. The last to leave frees what was kept. */
void spares_enter(void);
void spares_leave(void);

/* Fills in the memory, if some of that very kind and size is kept. Otherwise it frees as much as is
 * wanted, so that keeping never raises the peak. */
bool spares_take(struct memory_block *wanted);

/* Keeps or frees it. It is kept only if `is_idle`, that is, if no work on it is still queued. */
void spares_give(struct memory_block block, bool is_idle);

#endif
