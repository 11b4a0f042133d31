#include "solvers/strips.h"

#include "base/counts.h"

#include <math.h>

/* Less than this is done sooner than it is handed over. */
enum { LEAST_ENTRIES = 4096, MOST_STRIPS = 8, ROW_STEP = 8 };

struct round {
    int64_t n;
    int count;
    strip_work *work;
    const void *shared;
    double results[MOST_STRIPS];
};

int strips_count(int64_t n) {
    return (int)larger(1, smaller(MOST_STRIPS, n * n / LEAST_ENTRIES));
}

static int64_t first_row(const struct round *round, int64_t number) {
    return number == round->count ? round->n
                                  : round->n * number / round->count / ROW_STEP * ROW_STEP;
}

static void run_strip(void *shared, int64_t number, int worker) {
    struct round *round = shared;
    int64_t n = round->n, first = first_row(round, number), end = first_row(round, number + 1);
    (void)worker;
    round->results[number] = round->work(
        round->shared, (struct strip){n, first, end, first * n, (int)((end - first) * n)});
}

static struct round run(struct strips strips, strip_work *work, const void *shared) {
    struct round round = {strips.n, strips_count(strips.n), work, shared, {0}};
    if (strips.team)
        team_for(strips.team, round.count, run_strip, &round);
    else
        for (int number = 0; number < round.count; number++)
            run_strip(&round, number, 0);
    return round;
}

double strips_sum(struct strips strips, strip_work *work, const void *shared) {
    struct round round = run(strips, work, shared);
    double sum = 0;
    for (int number = 0; number < round.count; number++)
        sum += round.results[number];
    return sum;
}

double strips_largest(struct strips strips, strip_work *work, const void *shared) {
    struct round round = run(strips, work, shared);
    double largest = round.results[0];
    for (int number = 1; number < round.count; number++)
        if (isnan(round.results[number]) || round.results[number] > largest)
            largest = round.results[number];
    return largest;
}
