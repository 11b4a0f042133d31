/* The optimiser of Picard and AMICA: L-BFGS around the approximation in hessian.h, with a
 * backtracking line search. Steps are relative: W becomes (I + step) W. Every matrix is in the
 * algebra's memory. */
#ifndef CUDAICA_SOLVERS_LBFGS_H
#define CUDAICA_SOLVERS_LBFGS_H

#include "solvers/algebra.h"
#include "solvers/training.h"

enum { LBFGS_PAIRS = 7 };

/* Checkpoints hold this as it is. */
struct lbfgs_memory {
    int32_t count;
    int32_t is_rough; /* Picard's: the gradients still come from rough sums */
    int64_t newest;
    double inverse_curvatures[LBFGS_PAIRS]; /* 1 / <step, change> */
    double pairs[];                         /* the steps, then their changes of the gradient */
};

struct lbfgs {
    struct algebra *algebra;
    struct lbfgs_memory *memory; /* on the host */
    bool is_saved;               /* so the pairs there must keep up with the algebra's */
    double *pairs, *direction;
    double *factor; /* I + step, after lbfgs_move; the caller may overwrite it */
};

/* A loss, as seen from the present weights. */
struct lbfgs_problem {
    const double *gradient, *curvatures;
    double least_entry; /* a step with none this large is not tried */
    /* Evaluates the loss `length` along the direction, and tells how far it rose. */
    enum status (*try_step)(void *user, double length, double *rise);
    void *user;
};

/* With `memory` it shares another's, which may be in another algebra. The two must not take turns
 * without forgetting. */
enum status lbfgs_start(struct context *cx, struct algebra *algebra, struct lbfgs_memory *memory,
                        struct lbfgs *lbfgs);

/* All that it hands from one iteration to the next. After overwriting that, call lbfgs_take_up. */
struct state_part lbfgs_state(const struct lbfgs *lbfgs);
void lbfgs_take_up(struct lbfgs *lbfgs);

/* For when the loss has become another function. */
void lbfgs_forget(struct lbfgs *lbfgs);

/* Ends on the first step that lowers the loss, or leaves `*length` at 0 if none does. */
enum status lbfgs_search(struct lbfgs *lbfgs, const struct lbfgs_problem *problem, double *length);

void lbfgs_move(struct lbfgs *lbfgs, double length, const double *weights, double *moved);

/* Of the loss along the direction, where it has this gradient. */
double lbfgs_slope(const struct lbfgs *lbfgs, const double *gradient);

/* Learns from a step that was taken, and from the gradients at its two ends. */
void lbfgs_remember(struct lbfgs *lbfgs, double length, const double *before, const double *after);

/* Overwrites the factor. */
double lbfgs_squared_distance(struct lbfgs *lbfgs, const double *from, const double *to);

#endif
