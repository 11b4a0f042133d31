/* The file is taken as pairs of 32-bit words, and each word as a float32. In a float32 file both
 * words of a pair are measurements. In a float64 file the high word passes for one, while the low
 * word is the tail of a mantissa: it is blank, or its exponent is senseless. */
#include "formats/element_type.h"

#include "formats/raw_file.h"

#include <string.h>

enum { PIECE_PAIRS = 512, PIECES_PER_SWEEP = 64, ENOUGH_PAIRS = 256 };
enum { FEWEST_WORDS = 32, FEWEST_DISTINCT = 16, MEMORY_BITS = 13 };

/* Biased exponents of a float32. No recording has many values both below 5e-10 and above 8e9. */
enum { SUBNORMAL = 1, TINY = 96, LARGE = 160, NOT_FINITE = 255 };
/* Those of the high word of a float64 from 2^-15 to 2^33, where a converter's steps lie. */
enum { LEAST_STEP = 126, GREATEST_STEP = 131 };

/* The values met lately, by their hash. Zero counts as met. */
struct memory {
    uint64_t slots[1 << MEMORY_BITS];
};

static bool is_new(struct memory *memory, uint64_t value) {
    uint64_t *slot = &memory->slots[value * 0x9E3779B97F4A7C15U >> (64 - MEMORY_BITS)];
    if (value == 0 || *slot == value)
        return false;
    *slot = value;
    return true;
}

/* Counts of the low words, or of the high words, that are not blank. */
struct lane {
    int64_t words, distinct, tiny, large, extreme, steps, integers;
    struct memory memory;
};

struct lanes {
    struct lane low, high;
};

struct evidence {
    int64_t pairs;
    struct memory memory;
    struct lanes as_stored, swapped;
};

/* The low word of a float64 of up to 23 significant bits, or the NaN or infinity that marks a gap.
 */
static bool is_blank(uint32_t word) {
    return word << 2 == 0 || (word & 0x7FBFFFFF) == 0x7F800000;
}

static void count_word(struct lane *lane, uint32_t word) {
    uint32_t exponent = word >> 23 & 0xFF;
    if (is_blank(word))
        return;
    lane->words++;
    lane->distinct += is_new(&lane->memory, word);
    lane->tiny += exponent < TINY;
    lane->large += exponent >= LARGE;
    lane->extreme += exponent <= SUBNORMAL || exponent == NOT_FINITE;
    lane->steps += exponent >= LEAST_STEP && exponent <= GREATEST_STEP;
    lane->integers += word + (1U << 24) < 1U << 25; /* of 24 bits, with either sign */
}

static void count_pair(struct lanes *lanes, uint64_t pair) {
    count_word(&lanes->low, (uint32_t)pair);
    count_word(&lanes->high, (uint32_t)(pair >> 32));
}

static int64_t out_of_scale(const struct lane *lane) {
    return lane->tiny < lane->large ? lane->tiny : lane->large;
}

static bool is_senseless(const struct lane *lane) {
    return lane->words >= FEWEST_WORDS &&
           (2 * lane->extreme > lane->words || 8 * out_of_scale(lane) > lane->words);
}

static bool holds_integers(const struct lane *lane) {
    return lane->words >= FEWEST_WORDS && lane->integers == lane->words;
}

static bool is_sensible(const struct lane *lane) {
    return lane->words >= FEWEST_WORDS && 8 * lane->extreme < lane->words &&
           64 * out_of_scale(lane) < lane->words;
}

static enum element_type float_type(const struct lanes *lanes) {
    const struct lane *low = &lanes->low, *high = &lanes->high;
    if (!is_sensible(high))
        return ELEMENT_UNKNOWN;
    /* Blank low words alone could be float32 with every other channel flat. */
    bool whole_steps = low->words < FEWEST_WORDS && high->steps == high->words;
    if (is_senseless(low) || (whole_steps && high->distinct >= FEWEST_DISTINCT))
        return ELEMENT_FLOAT64;
    bool varied = low->distinct >= FEWEST_DISTINCT && high->distinct >= FEWEST_DISTINCT;
    return varied && is_sensible(low) ? ELEMENT_FLOAT32 : ELEMENT_UNKNOWN;
}

static enum element_type judge(const struct evidence *seen) {
    const struct lanes *stored = &seen->as_stored;
    enum element_type type = float_type(stored);
    if (type != ELEMENT_UNKNOWN || !(is_senseless(&stored->low) || is_senseless(&stored->high)))
        return type;
    type = float_type(&seen->swapped);
    if (type != ELEMENT_UNKNOWN)
        return type == ELEMENT_FLOAT32 ? ELEMENT_BIG_ENDIAN_FLOAT32 : ELEMENT_BIG_ENDIAN_FLOAT64;
    bool integers = holds_integers(&stored->low) && holds_integers(&stored->high);
    return integers ? ELEMENT_INTEGER : ELEMENT_UNKNOWN;
}

/* Repeats are left out, so that zeros and held values do not outvote the signal. */
static enum status count_piece(struct context *cx, const char *path, int64_t first, int64_t end,
                               struct evidence *seen) {
    uint64_t pairs[PIECE_PAIRS];
    int64_t count = end - first < PIECE_PAIRS ? end - first : PIECE_PAIRS;
    TRY(raw_file_read(cx, "DataFile", path, 8 * first, 8 * count, pairs));
    for (int64_t i = 0; i < count; i++)
        if (is_new(&seen->memory, pairs[i])) {
            seen->pairs++;
            count_pair(&seen->as_stored, pairs[i]);
            count_pair(&seen->swapped, __builtin_bswap64(pairs[i]));
        }
    return STATUS_OK;
}

/* One sweep over the file is usually enough. Each further one takes the pieces next to the last. */
enum status element_type_guess(struct context *cx, const char *path, int64_t bytes,
                               enum element_type *type) {
    struct evidence *seen = context_alloc(cx, 1, sizeof *seen);
    if (!seen)
        return FAIL_MEMORY(cx);
    int64_t pairs = bytes / 8, stride = (pairs / PIECE_PAIRS / PIECES_PER_SWEEP + 1) * PIECE_PAIRS;
    for (int64_t start = 0; start < stride && seen->pairs < ENOUGH_PAIRS; start += PIECE_PAIRS) {
        if (start > 0)
            TRY(context_check_stop(cx));
        for (int64_t first = start; first < pairs; first += stride)
            TRY(count_piece(cx, path, first, pairs, seen));
    }
    *type = judge(seen);
    return STATUS_OK;
}

enum status element_type_choose(struct context *cx, const void *values, int64_t bytes,
                                enum element_type *type) {
    struct lanes *lanes = context_alloc(cx, 1, sizeof *lanes);
    if (!lanes)
        return FAIL_MEMORY(cx);
    for (int64_t at = 0; at + 8 <= bytes; at += 8) {
        uint64_t pair;
        memcpy(&pair, (const char *)values + at, sizeof pair);
        count_pair(lanes, pair);
    }
    const struct lane *low = &lanes->low, *high = &lanes->high;
    int64_t wilder = low->tiny + low->large - high->tiny - high->large;
    bool are_alike = 4 * low->words > high->words && 4 * wilder < low->words;
    *type = are_alike ? ELEMENT_FLOAT32 : ELEMENT_FLOAT64;
    return STATUS_OK;
}

const char *element_type_name(enum element_type type) {
    static const char *const names[] = {
        [ELEMENT_UNKNOWN] = "no known type",
        [ELEMENT_FLOAT32] = "float32",
        [ELEMENT_FLOAT64] = "float64",
        [ELEMENT_BIG_ENDIAN_FLOAT32] = "big-endian float32",
        [ELEMENT_BIG_ENDIAN_FLOAT64] = "big-endian float64",
        [ELEMENT_INTEGER] = "integers",
    };
    return names[type];
}
