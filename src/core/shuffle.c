#include "core/shuffle.h"

#include <math.h>
#include <string.h>

uint32_t shuffle_side(int64_t samples) {
    return (uint32_t)ceil(sqrt((double)samples));
}

/* Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3", SC 2011. */
void philox4x32_10(const uint32_t counter[4], const uint32_t key[2], uint32_t words[4]) {
    memcpy(words, counter, 4 * sizeof *words);
    for (uint32_t round = 0; round < 10; round++) {
        uint64_t first = (uint64_t)0xD2511F53 * words[0], second = (uint64_t)0xCD9E8D57 * words[2];
        words[0] = (uint32_t)(second >> 32) ^ words[1] ^ (key[0] + round * 0x9E3779B9U);
        words[1] = (uint32_t)second;
        words[2] = (uint32_t)(first >> 32) ^ words[3] ^ (key[1] + round * 0xBB67AE85U);
        words[3] = (uint32_t)first;
    }
}

void shuffle_draw(struct shuffle *shuffle, uint64_t seed, uint64_t subsequence) {
    const uint32_t key[2] = {(uint32_t)seed, (uint32_t)(seed >> 32)};
    for (uint32_t quad = 0; quad < SHUFFLE_ROUNDS / 4 * shuffle->side; quad++) {
        const uint32_t counter[4] = {quad, 0, (uint32_t)subsequence, (uint32_t)(subsequence >> 32)};
        uint32_t words[4];
        philox4x32_10(counter, key, words);
        for (uint32_t i = 0; i < 4; i++)
            shuffle->table[4 * quad + i] = shuffle_entry(words[i], shuffle->side);
    }
}
