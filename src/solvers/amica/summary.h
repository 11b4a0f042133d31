/* What AMICA leaves besides its weights. */
#ifndef CUDAICA_SOLVERS_AMICA_SUMMARY_H
#define CUDAICA_SOLVERS_AMICA_SUMMARY_H

#include "solvers/amica/rejection.h"
#include "solvers/solver.h"

/* Fills in what was trained. It keeps `likelihoods`, with NaN for the rejected samples. */
enum status amica_summarise(const struct training *training, const struct amica_model *model,
                            const struct amica_point *point, const struct rejection *rejection,
                            double *likelihoods);

/* The densities, ordered and oriented like the components, and the likelihoods. */
enum status amica_log_likelihood(const struct training *training, double *value);
void amica_publish(const struct decomposition *result, const struct publisher *to);

#endif
