/* How the samples of an Infomax block, or of a sign estimate, are shared among threads. The parts
 * and their strips depend on the shape alone. */
#ifndef CUDAICA_CPU_DIVISION_H
#define CUDAICA_CPU_DIVISION_H

#include "cpu/cpu.h"

enum { MOST_PARTS = MAX_WORKERS };

struct division {
    int parts;
    int64_t strip_samples; /* a part is worked through in strips that stay in the cache */
    /* One for each part or, with threads to spare, for each of a part's two strips. Adding those
     * two sums first gives the bytes of the part's. */
    int tasks;
};

int64_t most_strip_samples(int64_t components);

struct division divide_samples(int64_t samples, int64_t components);
struct division divide_block(int64_t samples, int64_t components, int workers);

struct sample_range task_samples(const struct division *division, struct sample_range whole,
                                 int64_t task);

/* The strip that a task's worker is likely to take after this one, perhaps of the next whole. A
 * wrong guess only costs time. */
struct sample_range guess_next_strip(const struct division *division, struct sample_range whole,
                                     int64_t task, struct sample_range strip, int workers);

#endif
