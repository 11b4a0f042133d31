#include "solvers/lbfgs.h"

#include <math.h>

enum { HALVINGS = 10, LAST_RESORT_HALVINGS = 30 };

/* Far from the optimum the Hessian is indefinite, and directions come out many times too long. No
 * row of a step may be longer than this, which saves seven in eight evaluations on real EEG. */
#define LONGEST_ROW 0.5

static int64_t matrix_size(const struct lbfgs *lbfgs) {
    return lbfgs->algebra->n * lbfgs->algebra->n;
}

static size_t memory_bytes(const struct lbfgs *lbfgs) {
    return sizeof *lbfgs->memory + sizeof(double) * 2 * LBFGS_PAIRS * (size_t)matrix_size(lbfgs);
}

enum status lbfgs_start(struct context *cx, struct algebra *algebra, struct lbfgs_memory *memory,
                        struct lbfgs *lbfgs) {
    *lbfgs = (struct lbfgs){algebra, .direction = algebra_matrix(cx, algebra),
                            .factor = algebra_matrix(cx, algebra)};
    lbfgs->memory = memory ? memory : context_alloc(cx, 1, memory_bytes(lbfgs));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    lbfgs->pairs = algebra->ops->place(algebra, lbfgs->memory->pairs, (int64_t)2 * LBFGS_PAIRS);
    return algebra->status;
}

struct state_part lbfgs_state(const struct lbfgs *lbfgs) {
    return (struct state_part){"memory", lbfgs->memory, memory_bytes(lbfgs)};
}

static int64_t slot_at(const struct lbfgs *lbfgs, int64_t age) {
    return (lbfgs->memory->newest + LBFGS_PAIRS - age) % LBFGS_PAIRS;
}

static void copy_pair(const struct lbfgs *lbfgs, int64_t slot, double *to, const double *from) {
    for (int64_t half = 0; half < 2; half++) {
        int64_t first = (half * LBFGS_PAIRS + slot) * matrix_size(lbfgs);
        lbfgs->algebra->ops->copy(lbfgs->algebra, to + first, from + first);
    }
}

void lbfgs_take_up(struct lbfgs *lbfgs) {
    for (int64_t age = 0; age < lbfgs->memory->count; age++)
        copy_pair(lbfgs, slot_at(lbfgs, age), lbfgs->pairs, lbfgs->memory->pairs);
}

void lbfgs_forget(struct lbfgs *lbfgs) {
    lbfgs->memory->count = 0;
}

static double *remembered_step(const struct lbfgs *lbfgs, int64_t slot) {
    return lbfgs->pairs + slot * matrix_size(lbfgs);
}

static double *remembered_change(const struct lbfgs *lbfgs, int64_t slot) {
    return remembered_step(lbfgs, LBFGS_PAIRS + slot);
}

static double combine(const struct lbfgs *lbfgs, struct combination work) {
    return lbfgs->algebra->ops->combine(lbfgs->algebra, work);
}

static void add(const struct lbfgs *lbfgs, double *result, struct weighted_sum sum) {
    lbfgs->algebra->ops->add(lbfgs->algebra, result, sum);
}

double lbfgs_slope(const struct lbfgs *lbfgs, const double *gradient) {
    return combine(lbfgs, (struct combination){lbfgs->direction, .probe = gradient});
}

/* The two-loop recursion. The first loop works in the room of the factor, and each term is added
 * along with the next inner product. */
static void find_direction(struct lbfgs *lbfgs, const struct lbfgs_problem *problem) {
    const struct lbfgs_memory *memory = lbfgs->memory;
    struct combination next = {.target = lbfgs->factor};
    double shares[LBFGS_PAIRS];
    int64_t count = memory->count;
    add(lbfgs, lbfgs->factor, (struct weighted_sum){-1, .A = problem->gradient});
    for (int64_t age = 0; age < count; age++) {
        int64_t slot = slot_at(lbfgs, age);
        next.probe = remembered_step(lbfgs, slot);
        shares[age] = memory->inverse_curvatures[slot] * combine(lbfgs, next);
        next =
            (struct combination){lbfgs->factor, -shares[age], remembered_change(lbfgs, slot), NULL};
    }
    (void)combine(lbfgs, next);
    lbfgs->algebra->ops->precondition(lbfgs->algebra, lbfgs->direction, problem->curvatures,
                                      lbfgs->factor);
    next = (struct combination){.target = lbfgs->direction};
    for (int64_t age = count; age-- > 0;) {
        int64_t slot = slot_at(lbfgs, age);
        next.probe = remembered_change(lbfgs, slot);
        double share = shares[age] - memory->inverse_curvatures[slot] * combine(lbfgs, next);
        next = (struct combination){lbfgs->direction, share, remembered_step(lbfgs, slot), NULL};
    }
    (void)combine(lbfgs, next);
}

/* A rise of NaN counts as a rise. */
static enum status search_line(struct lbfgs *lbfgs, const struct lbfgs_problem *problem,
                               double *length) {
    int halvings = lbfgs->memory->count ? HALVINGS : LAST_RESORT_HALVINGS;
    find_direction(lbfgs, problem);
    struct matrix_sizes sizes = lbfgs->algebra->ops->measure(lbfgs->algebra, lbfgs->direction);
    double first = LONGEST_ROW / fmax(LONGEST_ROW, sizes.longest_row);
    for (int tries = 0;
         tries < halvings && ldexp(first, -tries) * sizes.largest_entry >= problem->least_entry;
         tries++) {
        double rise;
        *length = ldexp(first, -tries);
        TRY(problem->try_step(problem->user, *length, &rise));
        if (rise < 0)
            return STATUS_OK;
    }
    *length = 0;
    return lbfgs->algebra->status;
}

enum status lbfgs_search(struct lbfgs *lbfgs, const struct lbfgs_problem *problem, double *length) {
    TRY(search_line(lbfgs, problem, length));
    if (*length > 0 || lbfgs->memory->count == 0)
        return STATUS_OK;
    lbfgs_forget(lbfgs);
    return search_line(lbfgs, problem, length);
}

void lbfgs_move(struct lbfgs *lbfgs, double length, const double *weights, double *moved) {
    add(lbfgs, lbfgs->factor, (struct weighted_sum){length, lbfgs->direction, .identity = 1});
    lbfgs->algebra->ops->multiply(lbfgs->algebra, moved, lbfgs->factor, weights, false);
}

/* A pair without positive curvature would spoil the next directions. */
void lbfgs_remember(struct lbfgs *lbfgs, double length, const double *before, const double *after) {
    struct lbfgs_memory *memory = lbfgs->memory;
    double curvature = length * (lbfgs_slope(lbfgs, after) - lbfgs_slope(lbfgs, before));
    if (!(curvature > 0))
        return;
    int64_t slot = memory->newest = (memory->newest + 1) % LBFGS_PAIRS;
    memory->count += memory->count < LBFGS_PAIRS;
    memory->inverse_curvatures[slot] = 1 / curvature;
    add(lbfgs, remembered_step(lbfgs, slot), (struct weighted_sum){length, .A = lbfgs->direction});
    add(lbfgs, remembered_change(lbfgs, slot), (struct weighted_sum){1, after, -1, .B = before});
    if (lbfgs->is_saved)
        copy_pair(lbfgs, slot, memory->pairs, lbfgs->pairs);
}

double lbfgs_squared_distance(struct lbfgs *lbfgs, const double *from, const double *to) {
    add(lbfgs, lbfgs->factor, (struct weighted_sum){1, to, -1, .B = from});
    return combine(lbfgs, (struct combination){lbfgs->factor, .probe = lbfgs->factor});
}
