#include "solvers/lbfgs.h"

#include "base/linalg.h"
#include "solvers/hessian.h"

#include <cblas.h>
#include <math.h>

enum { MEMORY = 7, HALVINGS = 10, LAST_RESORT_HALVINGS = 30 };

/* Far from the optimum the Hessian is indefinite, and directions come out many times too long. No
 * row of a step may be longer than this, which saves seven in eight evaluations on real EEG. */
#define LONGEST_ROW 0.5

/* Checkpoints hold this as it is. */
struct lbfgs_memory {
    int64_t count, newest;
    double inverse_curvatures[MEMORY]; /* 1 / <step, change> */
    double pairs[];                    /* MEMORY steps, then their changes of the gradient */
};

static int matrix_size(const struct lbfgs *lbfgs) {
    return (int)(lbfgs->n * lbfgs->n);
}

static size_t memory_bytes(const struct lbfgs *lbfgs) {
    return sizeof *lbfgs->memory + sizeof(double) * 2 * MEMORY * (size_t)matrix_size(lbfgs);
}

enum status lbfgs_start(struct context *cx, int64_t n, struct lbfgs *lbfgs) {
    lbfgs->n = n;
    lbfgs->memory = context_alloc(cx, 1, memory_bytes(lbfgs));
    lbfgs->direction = context_doubles(cx, n * n);
    lbfgs->factor = context_doubles(cx, n * n);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

struct state_part lbfgs_state(const struct lbfgs *lbfgs) {
    return (struct state_part){"memory", lbfgs->memory, memory_bytes(lbfgs)};
}

void lbfgs_forget(struct lbfgs *lbfgs) {
    lbfgs->memory->count = 0;
}

static double *remembered_step(const struct lbfgs *lbfgs, int64_t slot) {
    return lbfgs->memory->pairs + slot * matrix_size(lbfgs);
}

static double *remembered_change(const struct lbfgs *lbfgs, int64_t slot) {
    return remembered_step(lbfgs, MEMORY + slot);
}

double lbfgs_slope(const struct lbfgs *lbfgs, const double *gradient) {
    return cblas_ddot(matrix_size(lbfgs), gradient, 1, lbfgs->direction, 1);
}

/* The two-loop recursion. */
static void find_direction(struct lbfgs *lbfgs, const struct lbfgs_problem *problem) {
    const struct lbfgs_memory *memory = lbfgs->memory;
    double *direction = lbfgs->direction, shares[MEMORY];
    int size = matrix_size(lbfgs);
    for (int k = 0; k < size; k++)
        direction[k] = -problem->gradient[k];
    for (int64_t age = 0; age < memory->count; age++) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        shares[age] = memory->inverse_curvatures[slot] *
                      cblas_ddot(size, remembered_step(lbfgs, slot), 1, direction, 1);
        cblas_daxpy(size, -shares[age], remembered_change(lbfgs, slot), 1, direction, 1);
    }
    hessian_solve(problem->curvatures, lbfgs->n, direction);
    for (int64_t age = memory->count; age-- > 0;) {
        int64_t slot = (memory->newest + MEMORY - age) % MEMORY;
        double share = memory->inverse_curvatures[slot] *
                       cblas_ddot(size, remembered_change(lbfgs, slot), 1, direction, 1);
        cblas_daxpy(size, shares[age] - share, remembered_step(lbfgs, slot), 1, direction, 1);
    }
}

static double first_length(const struct lbfgs *lbfgs) {
    int n = (int)lbfgs->n;
    double longest = LONGEST_ROW;
    for (int64_t i = 0; i < n; i++)
        longest = fmax(longest, cblas_dnrm2(n, lbfgs->direction + i * n, 1));
    return LONGEST_ROW / longest;
}

/* A rise of NaN counts as a rise. */
static enum status search_line(struct lbfgs *lbfgs, const struct lbfgs_problem *problem,
                               double *length) {
    int halvings = lbfgs->memory->count ? HALVINGS : LAST_RESORT_HALVINGS;
    find_direction(lbfgs, problem);
    double first = first_length(lbfgs), largest = largest_entry(lbfgs->direction, lbfgs->n);
    for (int tries = 0; tries < halvings && ldexp(first, -tries) * largest >= problem->least_entry;
         tries++) {
        double rise;
        *length = ldexp(first, -tries);
        TRY(problem->try_step(problem->user, *length, &rise));
        if (rise < 0)
            return STATUS_OK;
    }
    *length = 0;
    return STATUS_OK;
}

enum status lbfgs_search(struct lbfgs *lbfgs, const struct lbfgs_problem *problem, double *length) {
    TRY(search_line(lbfgs, problem, length));
    if (*length > 0 || lbfgs->memory->count == 0)
        return STATUS_OK;
    lbfgs_forget(lbfgs);
    return search_line(lbfgs, problem, length);
}

void lbfgs_move(struct lbfgs *lbfgs, double length, const double *weights, double *moved) {
    int64_t n = lbfgs->n;
    linalg_identity(lbfgs->factor, n);
    cblas_daxpy(matrix_size(lbfgs), length, lbfgs->direction, 1, lbfgs->factor, 1);
    linalg_multiply(moved, lbfgs->factor, weights, n, n, n);
}

/* A pair without positive curvature would spoil the next directions. */
void lbfgs_remember(struct lbfgs *lbfgs, double length, const double *before, const double *after) {
    struct lbfgs_memory *memory = lbfgs->memory;
    double curvature = length * (lbfgs_slope(lbfgs, after) - lbfgs_slope(lbfgs, before));
    if (!(curvature > 0))
        return;
    memory->newest = (memory->newest + 1) % MEMORY;
    memory->count += memory->count < MEMORY;
    memory->inverse_curvatures[memory->newest] = 1 / curvature;
    for (int k = 0; k < matrix_size(lbfgs); k++) {
        remembered_step(lbfgs, memory->newest)[k] = length * lbfgs->direction[k];
        remembered_change(lbfgs, memory->newest)[k] = after[k] - before[k];
    }
}

double largest_entry(const double *matrix, int64_t n) {
    double largest = 0;
    for (int64_t k = 0; k < n * n; k++)
        if (isnan(matrix[k]) || fabs(matrix[k]) > largest)
            largest = fabs(matrix[k]);
    return largest;
}

double squared_distance(const double *from, const double *to, int64_t n) {
    double sum = 0;
    for (int64_t k = 0; k < n * n; k++)
        sum += (to[k] - from[k]) * (to[k] - from[k]);
    return sum;
}
