/* AMICA's rejection of the samples that its model finds unlikely. */
#ifndef CUDAICA_SOLVERS_AMICA_REJECTION_H
#define CUDAICA_SOLVERS_AMICA_REJECTION_H

#include "solvers/amica/model.h"

struct rejection {
    const double *covariance; /* of all the samples */
    bool *rejected;           /* for each sample; null if none may be */

    bool *proposed;
    double *chunk, *identity, *rest, *eigenvalues;
};

enum status rejection_start(const struct trainer *trainer, const double *covariance, bool is_wanted,
                            struct rejection *rejection);

/* Gives the model the count and the covariance of the other samples, and tells its back end. */
enum status rejection_apply(const struct rejection *rejection, struct amica_model *model);

/* Rejects for good the samples that lie so many deviations below the mean log-likelihood, and
 * applies that. If the rest could not be decomposed, it warns and rejects no more. */
enum status rejection_round(struct rejection *rejection, struct amica_model *model,
                            const double *weights, const double *likelihoods, double deviations);

/* Over the samples that are not rejected. */
double rejection_mean(const struct rejection *rejection, const double *values, int64_t samples);

#endif
