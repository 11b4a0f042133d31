/* The Infomax schedule: annealing, stopping and restarts, for every back end. */
#ifndef CUDAICA_INFOMAX_H
#define CUDAICA_INFOMAX_H

#include "core/backend.h"
#include "core/decomposition.h"
#include "solvers/training.h"

/* What `lrate auto` stands for. */
double infomax_suitable_rate(int64_t channels, int64_t samples);

struct infomax_plan infomax_plan_for(const struct options *options, int64_t components,
                                     int64_t samples);

enum status infomax_state_alloc(struct context *cx, int64_t components,
                                struct infomax_state *state);
void infomax_state_reset(const struct infomax_plan *plan, const double *start,
                         struct infomax_state *state);

/* The back end must have been given the plan. */
enum status infomax_train(const struct training *training, const struct infomax_plan *plan,
                          struct infomax_state *state);

#endif
