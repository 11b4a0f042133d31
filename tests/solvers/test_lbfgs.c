/* The optimiser's algebra on matrices of one strip and of several: what the mathematics promises,
 * and the same bytes from any number of threads. */
#include "api/mixture.h"
#include "base/linalg.h"
#include "base/parallel.h"
#include "solvers/lbfgs.h"

#include <math.h>
#include <stdio.h>

enum { STEPS = 10 }; /* more than it remembers */

struct trial {
    struct lbfgs lbfgs;
    int64_t n;
    double *curvatures, *gradient, *next, *step, *expected, *moved;
};

static enum status accept_step(void *user, double length, double *rise) {
    (void)user, (void)length;
    *rise = -1;
    return STATUS_OK;
}

static enum status search(struct trial *trial, const double *gradient, double *length) {
    const struct lbfgs_problem problem = {gradient, trial->curvatures, 0, accept_step, NULL};
    return lbfgs_search(&trial->lbfgs, &problem, length);
}

static enum status expect(struct context *cx, const struct trial *trial, const double *actual,
                          const char *what) {
    double difference = relative_difference(trial->expected, actual, trial->n * trial->n);
    return difference < 1e-11 ? STATUS_OK
                              : FAIL(cx, STATUS_SYSTEM, "%s is off by %.1e", what, difference);
}

/* Without a memory, the approximation turns the direction back into the negated gradient. */
static enum status check_first_direction(struct context *cx, struct trial *trial) {
    int64_t n = trial->n;
    const double *direction = trial->lbfgs.direction;
    double length;
    TRY(search(trial, trial->gradient, &length));
    for (int64_t i = 0; i < n; i++)
        for (int64_t j = 0; j < n; j++) {
            double a = trial->curvatures[i * n + j], b = trial->curvatures[j * n + i];
            double least = (a + b - hypot(a - b, 2)) / 2,
                   shift = i == j ? 0 : fmax(0, 0.01 - least);
            trial->expected[i * n + j] = -(a + shift) * direction[i * n + j] - direction[j * n + i];
        }
    return expect(cx, trial, trial->gradient, "the first direction");
}

/* On a quadratic loss. Afterwards the change of the gradient must lead back along the step. */
static enum status check_step(struct context *cx, struct trial *trial) {
    int64_t n = trial->n;
    double length, unused;
    TRY(search(trial, trial->gradient, &length));
    for (int64_t k = 0; k < n * n; k++) {
        trial->step[k] = length * trial->lbfgs.direction[k];
        trial->next[k] = trial->gradient[k] + (double)(1 + k % 5) * trial->step[k];
    }
    lbfgs_move(&trial->lbfgs, length, trial->curvatures, trial->moved);
    linalg_multiply(trial->expected, trial->step, trial->curvatures, n, n, n);
    for (int64_t k = 0; k < n * n; k++)
        trial->expected[k] += trial->curvatures[k];
    TRY(expect(cx, trial, trial->moved, "the move"));

    lbfgs_remember(&trial->lbfgs, length, trial->gradient, trial->next);
    for (int64_t k = 0; k < n * n; k++) {
        double change = trial->next[k] - trial->gradient[k];
        trial->gradient[k] = trial->next[k];
        trial->next[k] = change;
        trial->expected[k] = -trial->step[k];
    }
    TRY(search(trial, trial->next, &unused));
    return expect(cx, trial, trial->lbfgs.direction, "the secant");
}

static enum status run(struct context *cx, int64_t n, struct team *team, struct trial *trial) {
    trial->n = n;
    double **matrices[] = {&trial->curvatures, &trial->gradient, &trial->next,
                           &trial->step,       &trial->expected, &trial->moved};
    for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++)
        *matrices[k] = context_doubles(cx, n * n);
    struct algebra *algebra = algebra_on_host(cx, n);
    if (!algebra)
        return FAIL_MEMORY(cx);
    algebra->team = team;
    TRY(lbfgs_start(cx, algebra, NULL, &trial->lbfgs));
    for (int64_t k = 0; k < n * n; k++) {
        trial->curvatures[k] = 2 + 1.9 * sin((double)(k * k)); /* some blocks are indefinite */
        trial->gradient[k] = cos((double)(k * k)) / (double)n;
    }
    TRY(check_first_direction(cx, trial));
    for (int step = 0; step < STEPS; step++)
        TRY(check_step(cx, trial));
    return STATUS_OK;
}

static enum status compare(struct context *cx, int64_t n, struct team *team) {
    struct trial alone, together;
    TRY(run(cx, n, NULL, &alone));
    TRY(run(cx, n, team, &together));
    if (!(relative_difference(alone.moved, together.moved, n * n) == 0))
        return FAIL(cx, STATUS_SYSTEM, "threads change the result");
    return STATUS_OK;
}

int main(void) {
    const int64_t widths[] = {5, 64, 91, 130, 203};
    struct context cx = {0};
    struct team team;
    int failures = linalg_enter(&cx) != STATUS_OK;
    team_start(&team, 3);
    for (size_t k = 0; k < sizeof widths / sizeof *widths; k++) {
        bool failed = compare(&cx, widths[k], &team) != STATUS_OK;
        printf("%d components: %s\n", (int)widths[k], failed ? cx.messages.failure : "holds");
        failures += failed;
        context_release(&cx);
    }
    team_stop(&team);
    return failures > 0;
}
