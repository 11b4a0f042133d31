/* The option `finish`. Infomax stops once its steps are small, which may be far from the optimum.
 * So Picard goes on from its weights, and what it gains tells whether Infomax had arrived. */
#ifndef CUDAICA_SOLVERS_FINISH_H
#define CUDAICA_SOLVERS_FINISH_H

#include "solvers/training.h"

/* Replaces what was trained if Picard gains more than chance, and otherwise leaves every byte. */
enum status finish_with_picard(const struct training *training);

/* Looks for sub-Gaussian sources after a rule with fixed signs. With `extended auto` it goes on
 * under the extended rule to separate them; otherwise it leaves them in the outcome. */
enum status finish_sub_gaussian_sources(const struct training *training);

/* What happened, in sentences for the log and a methods section; null if Picard did not go on. */
const char *finish_account(struct context *cx, const struct finish *finish);

#endif
