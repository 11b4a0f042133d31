/* Picard's loss, relative gradient and Hessian approximation; doc/dev/algorithm.md has the symbols.
 * Matrices are in the algebra's memory, and rows of n values on the host. */
#ifndef CUDAICA_PICARD_MODEL_H
#define CUDAICA_PICARD_MODEL_H

#include "solvers/algebra.h"
#include "solvers/training.h"

struct picard_model {
    struct trainer *trainer;
    int64_t n;
    struct algebra *algebra;
    bool extended;
    double *signs;
    double *covariance, *curvatures, *scratch;
    double *host_covariance, *host_curvatures, *host_scratch; /* their homes */
};

/* The means at one W. They do not depend on the signs, which can change without a new pass. */
struct picard_point {
    double *weights;
    struct density_sums means;       /* of v = u, or of v = u / 2 in the logistic model */
    double *products;                /* E[u u'] */
    double *variances, *tanh_by_own; /* the diagonals of that and of the means' tanh_by_value */
};

enum status picard_model_start(struct trainer *trainer, struct algebra *algebra, bool extended,
                               double *signs, struct picard_model *model);

/* `weights` is the home of its own. */
enum status picard_point_start(const struct picard_model *model, double *weights,
                               struct picard_point *point);

/* These read the data once, to fill in the point from its weights. Between them the caller can work
 * while a GPU does. */
enum status picard_begin_evaluation(const struct picard_model *model, struct picard_point *point,
                                    bool is_rough);
enum status picard_end_evaluation(const struct picard_model *model, struct picard_point *point);

/* A model on the host, and its exact evaluation at these weights. */
enum status picard_evaluate_once(struct trainer *trainer, bool extended, double *signs,
                                 double *weights, struct picard_model *model,
                                 struct picard_point *point);

/* Returns whether any sign changed. */
bool picard_choose_signs(const struct picard_model *model, const struct picard_point *point);

/* The rise of the loss, without its determinant, from one point to another. */
double picard_density_rise(const struct picard_model *model, const struct picard_point *from,
                           const struct picard_point *to);

void picard_gradient(const struct picard_model *model, const struct picard_point *point,
                     double *gradient);

/* As solvers/hessian.h takes them. They last until the next call. */
const double *picard_curvatures(const struct picard_model *model, const struct picard_point *point);

/* The mean of -ln p, summed over the components. */
double picard_loss(const struct picard_model *model, const struct picard_point *point);

/* Of trained weights and signs, in nats per sample. Infomax's small bias is left out. */
struct picard_fit {
    double log_likelihood;
    double *losses;           /* each component's mean of -ln p */
    const double *covariance; /* of the samples that the weights apply to */
};

enum status picard_measure_fit(const struct training *training, struct picard_fit *fit);

/* For each component, as struct solver has it. */
enum status picard_log_likelihood(const struct training *training, double *value);

/* As hessian_warn_if_far, for this model. */
bool picard_warn_if_far(const struct picard_model *model, const struct picard_point *point,
                        const char *cure);

#endif
