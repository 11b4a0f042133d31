/* The sample order is Philox's, is a permutation, and favours no place. */
#include "core/shuffle.h"

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SAMPLES = 10007, MOST_SIDE = 101 };

static struct shuffle draw(int64_t samples, uint64_t seed, uint64_t subsequence) {
    static uint32_t table[SHUFFLE_ROUNDS * MOST_SIDE];
    struct shuffle order = {samples, shuffle_side(samples), table};
    shuffle_draw(&order, seed, subsequence);
    return order;
}

/* The known answer that Philox's authors publish for the digits of pi. */
static bool philox_gives_known_answer(void) {
    const uint32_t counter[4] = {0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344};
    const uint32_t key[2] = {0xa4093822, 0x299f31d0};
    const uint32_t expected[4] = {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1};
    uint32_t words[4];
    philox4x32_10(counter, key, words);
    return memcmp(words, expected, sizeof words) == 0;
}

static bool visits_each_sample_once(void) {
    for (int64_t samples = 3; samples <= MOST_SAMPLES; samples += samples < 200 ? 1 : 467) {
        bool seen[MOST_SAMPLES] = {false};
        struct shuffle order = draw(samples, (uint64_t)samples, 0);
        for (int64_t position = 0; position < samples; position++) {
            int64_t sample = shuffle_sample(&order, position);
            if (sample < 0 || sample >= samples || seen[sample])
                return false;
            seen[sample] = true;
        }
    }
    return true;
}

/* Chi-squared, over many passes, of which pair of samples takes two neighbouring positions. */
static bool pairs_are_uniform(void) {
    enum { SAMPLES = 50, PASSES = 50000, CELLS = SAMPLES * (SAMPLES - 1) };
    static int counts[SAMPLES][SAMPLES];
    for (int pass = 0; pass < PASSES; pass++) {
        struct shuffle order = draw(SAMPLES, 1, shuffle_subsequence(0, pass, SHUFFLE_BLOCKS));
        counts[shuffle_sample(&order, 0)][shuffle_sample(&order, 1)]++;
    }
    double expected = (double)PASSES / CELLS, statistic = 0;
    for (int i = 0; i < SAMPLES; i++)
        for (int j = 0; j < SAMPLES; j++)
            statistic += i == j ? 0 : pow(counts[i][j] - expected, 2) / expected;
    return fabs(statistic - CELLS) < 4 * sqrt(2.0 * CELLS);
}

static bool each_input_changes_the_order(void) {
    const uint64_t inputs[][2] = {
        {1, shuffle_subsequence(0, 1, SHUFFLE_BLOCKS)},
        {2, shuffle_subsequence(0, 1, SHUFFLE_BLOCKS)},
        {1 + (1ULL << 32), shuffle_subsequence(0, 1, SHUFFLE_BLOCKS)},
        {1, shuffle_subsequence(1, 1, SHUFFLE_BLOCKS)},
        {1, shuffle_subsequence(0, 2, SHUFFLE_BLOCKS)},
        {1, shuffle_subsequence(0, 1, SHUFFLE_POOL)},
    };
    int64_t firsts[sizeof inputs / sizeof *inputs];
    for (size_t i = 0; i < sizeof inputs / sizeof *inputs; i++) {
        struct shuffle order = draw(MOST_SAMPLES, inputs[i][0], inputs[i][1]);
        firsts[i] = shuffle_sample(&order, 0);
        for (size_t earlier = 0; earlier < i; earlier++)
            if (firsts[earlier] == firsts[i])
                return false;
    }
    return true;
}

#define FAILS(check) (check() ? 0 : (puts("failed: " #check), 1))

int main(void) {
    return FAILS(philox_gives_known_answer) + FAILS(visits_each_sample_once) +
           FAILS(pairs_are_uniform) + FAILS(each_input_changes_the_order);
}
