/* The Infomax schedule: annealing, stopping and restarts, for every back end. */
#ifndef CUDAICA_SOLVERS_INFOMAX_INFOMAX_H
#define CUDAICA_SOLVERS_INFOMAX_INFOMAX_H

#include "solvers/infomax/rule.h"
#include "solvers/solver.h"

extern const struct solver infomax_solver;

/* What `lrate auto` stands for. */
double infomax_suitable_rate(int64_t channels, int64_t samples);

/* Whether training begins with the logistic stage once it has blown up. */
bool infomax_restarts_logistic(const struct options *options);

struct infomax_plan infomax_plan_for(const struct training *training);

enum status infomax_state_alloc(struct context *cx, int64_t components,
                                struct infomax_state *state);
void infomax_state_reset(const struct infomax_plan *plan, const double *start,
                         struct infomax_state *state);

enum status infomax_train(const struct training *training);

#endif
