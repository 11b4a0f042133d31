/* The order of samples in a pass, as a pure function of (seed, restart, pass, position).
 *
 * A Feistel network permutes the square side x side that just covers the samples; its round
 * functions are a table of Philox4x32-10 words. Any position can be looked up on its own, so
 * every back end, and every GPU thread, finds the same order without sorting anything. */
#ifndef CUDAICA_SHUFFLE_H
#define CUDAICA_SHUFFLE_H

#include "base/linkage.h"

#include <stdint.h>

enum { SHUFFLE_ROUNDS = 8 };
enum shuffle_purpose { SHUFFLE_BLOCKS, SHUFFLE_POOL };

struct shuffle {
    int64_t samples;
    uint32_t side;
    uint32_t *table; /* SHUFFLE_ROUNDS x side values below side */
};

uint32_t shuffle_side(int64_t samples);

/* Fills the table on the host with the words that cuRAND gives for this seed and subsequence. */
void shuffle_draw(struct shuffle *shuffle, uint64_t seed, uint64_t subsequence);
void philox4x32_10(const uint32_t counter[4], const uint32_t key[2], uint32_t words[4]);

static inline uint64_t shuffle_subsequence(int64_t restart, int64_t pass,
                                           enum shuffle_purpose purpose) {
    return (uint64_t)restart << 33 | (uint64_t)pass << 1 | (uint64_t)purpose;
}

HOST_AND_DEVICE static inline uint32_t shuffle_entry(uint32_t word, uint32_t side) {
    return (uint32_t)((uint64_t)word * side >> 32);
}

/* The sample at a position below `samples`. Walks on while it lands in the square's excess. */
HOST_AND_DEVICE static inline int64_t shuffle_sample(const struct shuffle *shuffle,
                                                     int64_t position) {
    uint32_t side = shuffle->side;
    uint32_t left = (uint32_t)(position / side), right = (uint32_t)(position % side);
    do {
        for (uint32_t round = 0; round < SHUFFLE_ROUNDS; round++) {
            uint32_t sum = left + shuffle->table[round * side + right];
            left = right;
            right = sum < side ? sum : sum - side;
        }
        position = (int64_t)left * side + right;
    } while (position >= shuffle->samples);
    return position;
}

#endif
