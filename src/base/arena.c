#include "base/arena.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

struct allocation {
    struct allocation *next;
    max_align_t payload[];
};

/* A recording's page faults take longer than reading it, and Infomax visits its samples at random,
 * which with small pages always misses the TLB. This is only advice, and may be refused. */
static void ask_for_huge_pages(char *memory, size_t bytes) {
    const size_t huge_page = 2 << 20, skipped = huge_page - (uintptr_t)memory % huge_page;
    if (bytes >= 4 * huge_page)
        (void)madvise(memory + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

void *arena_alloc(struct arena *arena, int64_t count, size_t size) {
    struct allocation *block = NULL;
    if (count >= 0 && (size_t)count <= PTRDIFF_MAX / size)
        block = calloc(1, sizeof *block + (size_t)count * size);
    if (!block) {
        arena->exhausted = true;
        return NULL;
    }
    ask_for_huge_pages((char *)block->payload, (size_t)count * size);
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
