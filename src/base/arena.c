#include "base/arena.h"

#include "base/os/process.h"

#include <stdlib.h>
#include <string.h>

struct allocation {
    struct allocation *next;
    max_align_t payload[];
};

void *arena_alloc(struct arena *arena, int64_t count, size_t size) {
    struct allocation *block = NULL;
    if (count >= 0 && (size_t)count <= PTRDIFF_MAX / size)
        block = calloc(1, sizeof *block + (size_t)count * size);
    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    /* A recording's page faults take longer than reading it, and Infomax visits its samples at
     * random, which with small pages always misses the TLB. */
    os_prefer_huge_pages(block->payload, (size_t)count * size);
    block->next = arena->allocations;
    arena->allocations = block;
    return block->payload;
}

void *arena_copy(struct arena *arena, const void *from, int64_t count, size_t size) {
    void *copy = arena_alloc(arena, count, size);
    return copy && count > 0 ? memcpy(copy, from, (size_t)count * size) : copy;
}

void arena_adopt(struct arena *arena, struct arena *other) {
    while (other->allocations) {
        struct allocation *block = other->allocations;
        other->allocations = block->next;
        block->next = arena->allocations;
        arena->allocations = block;
    }
    arena->exhausted |= other->exhausted;
}

void arena_release(struct arena *arena) {
    while (arena->allocations) {
        struct allocation *next = arena->allocations->next;
        free(arena->allocations);
        arena->allocations = next;
    }
}
