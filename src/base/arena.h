/* Memory that is freed all at once. */
#ifndef CUDAICA_BASE_ARENA_H
#define CUDAICA_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts as all zeros. */
struct arena {
    struct allocation *allocations;
    bool exhausted; /* an allocation failed, so a group of them needs one check */
};

/* Zeroed memory, or null. */
void *arena_alloc(struct arena *arena, int64_t count, size_t size);
void *arena_copy(struct arena *arena, const void *from, int64_t count, size_t size);
/* Takes over all the other's memory. */
void arena_adopt(struct arena *arena, struct arena *other);
void arena_release(struct arena *arena);

#endif
