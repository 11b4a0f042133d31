#include "cuda/runtime/spares.h"

#include <cuda_runtime_api.h>
#include <pthread.h>
#include <string.h>

enum { MOST_BLOCKS = 256, MOST_BLOCK_BYTES = 128 << 20, MOST_BYTES = 512 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct memory_block kept[MOST_BLOCKS]; /* oldest first */
static int kept_count, open_lanes;
static size_t kept_bytes;

/* The outcome of the work is settled by now, so there is nobody to tell of a failure. */
static void release(struct memory_block block) {
    (void)(block.pinned ? cudaFreeHost(block.memory) : cudaFree(block.memory));
}

static struct memory_block remove_kept(int place) {
    struct memory_block block = kept[place];
    memmove(kept + place, kept + place + 1, (size_t)(--kept_count - place) * sizeof *kept);
    kept_bytes -= block.bytes;
    return block;
}

void spares_enter(void) {
    pthread_mutex_lock(&lock);
    open_lanes++;
    pthread_mutex_unlock(&lock);
}

void spares_leave(void) {
    pthread_mutex_lock(&lock);
    if (--open_lanes == 0)
        while (kept_count > 0)
            release(remove_kept(kept_count - 1));
    pthread_mutex_unlock(&lock);
}

static bool is_of_kind(int place, const struct memory_block *wanted) {
    return kept[place].card == wanted->card && kept[place].pinned == wanted->pinned;
}

bool spares_take(struct memory_block *wanted) {
    struct memory_block unwanted[MOST_BLOCKS];
    int count = 0;
    pthread_mutex_lock(&lock);
    for (int place = kept_count - 1; place >= 0 && !wanted->memory; place--)
        if (is_of_kind(place, wanted) && kept[place].bytes == wanted->bytes)
            *wanted = remove_kept(place);
    size_t freed = 0;
    for (int place = 0; !wanted->memory && place < kept_count && freed < wanted->bytes;)
        if (is_of_kind(place, wanted)) {
            unwanted[count] = remove_kept(place);
            freed += unwanted[count++].bytes;
        } else {
            place++;
        }
    pthread_mutex_unlock(&lock);
    while (count > 0)
        release(unwanted[--count]);
    return wanted->memory;
}

void spares_give(struct memory_block block, bool is_idle) {
    if (!block.memory)
        return;
    pthread_mutex_lock(&lock);
    bool keeps = is_idle && kept_count < MOST_BLOCKS && block.bytes <= MOST_BLOCK_BYTES &&
                 kept_bytes + block.bytes <= MOST_BYTES;
    if (keeps) {
        kept[kept_count++] = block;
        kept_bytes += block.bytes;
    }
    pthread_mutex_unlock(&lock);
    if (!keeps)
        release(block);
}
