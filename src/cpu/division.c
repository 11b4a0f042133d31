#include "cpu/division.h"

#include "base/counts.h"

enum {
    LEAST_PART_SAMPLES = 48,    /* with fewer, adding up the shares outweighs making them */
    LEAST_PART_TERMS = 1 << 15, /* of a product; with fewer, the hand-over outweighs the work */
    LEAST_STRIP_SAMPLES = 96,
};

int64_t most_strip_samples(int64_t components) {
    return larger(components, LEAST_STRIP_SAMPLES);
}

static bool is_worth_a_thread(int64_t samples, int64_t n) {
    return samples >= n / 4 && samples * n * n >= LEAST_PART_TERMS;
}

/* A power of two, which most counts of processors divide. */
struct division divide_samples(int64_t samples, int64_t components) {
    int parts = 1;
    for (int64_t half = samples / 2;
         parts < MOST_PARTS && half >= LEAST_PART_SAMPLES && is_worth_a_thread(half, components);
         half /= 2)
        parts *= 2;
    return (struct division){parts, most_strip_samples(components), .tasks = parts};
}

/* Half of a short part still pays on a core that would be idle. */
struct division divide_block(int64_t samples, int64_t components, int workers) {
    struct division division = divide_samples(samples, components);
    int64_t half = samples / division.parts / 2;
    if (division.parts == 1 || division.parts == MOST_PARTS || !is_worth_a_thread(half, components))
        return division;
    division.strip_samples = (half / TILE_ROWS + 1) * TILE_ROWS;
    if (workers >= 2 * division.parts)
        division.tasks *= 2;
    return division;
}

struct sample_range task_samples(const struct division *division, struct sample_range whole,
                                 int64_t task) {
    if (division->tasks == division->parts)
        return range_part(whole, task, division->parts);
    return range_piece(range_part(whole, task / 2, division->parts),
                       task % 2 * division->strip_samples, division->strip_samples);
}

struct sample_range guess_next_strip(const struct division *division, struct sample_range whole,
                                     int64_t task, struct sample_range strip, int workers) {
    struct sample_range next = task_samples(division, whole, task);
    int64_t done = strip.end - next.first;
    if (done == range_length(next)) {
        done = 0;
        task += workers;
        if (task >= division->tasks) {
            whole = (struct sample_range){whole.end, whole.end + range_length(whole)};
            task %= workers;
        }
        next = task_samples(division, whole, task);
    }
    return range_piece(next, done, division->strip_samples);
}
