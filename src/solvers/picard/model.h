/* Picard's loss, relative gradient and Hessian approximation; doc/dev/algorithm.md has the symbols. */
#ifndef CUDAICA_PICARD_MODEL_H
#define CUDAICA_PICARD_MODEL_H

#include "solvers/strips.h"
#include "solvers/training.h"

struct picard_model {
    struct trainer *trainer;
    int64_t n;
    struct strips strips;
    bool extended;
    double *signs;
    double *covariance, *curvatures, *scratch; /* n x n */
    double *variances;                         /* room for the diagonal of E[u u'] */
};

/* The means at one W. They do not depend on the signs, which can change without a new pass. */
struct picard_point {
    double *weights;
    struct density_sums means; /* of v = u, or of v = u / 2 in the logistic model */
    double *products;          /* E[u u'] */
};

enum status picard_model_start(struct context *cx, struct trainer *trainer, bool extended,
                               double *signs, struct picard_model *model);
void picard_point_alloc(struct context *cx, int64_t n, struct picard_point *point);

/* Reads the data once, to fill in the point from its weights. */
enum status picard_evaluate(const struct picard_model *model, struct picard_point *point);

/* The same in two halves, between which the caller can work while a GPU does. */
enum status picard_begin_evaluation(const struct picard_model *model, struct picard_point *point);
enum status picard_end_evaluation(const struct picard_model *model, struct picard_point *point);

/* Returns whether any sign changed. */
bool picard_choose_signs(const struct picard_model *model, const struct picard_point *point);

/* The rise of the loss, without its determinant, from one point to another. */
double picard_density_rise(const struct picard_model *model, const struct picard_point *from,
                           const struct picard_point *to);

void picard_gradient(const struct picard_model *model, const struct picard_point *point,
                     double *gradient);

/* As solvers/hessian.h takes them. They last until the next call. */
const double *picard_curvatures(const struct picard_model *model, const struct picard_point *point);

/* The mean of -ln p in the extended model, summed over the components. */
double picard_extended_loss(const struct picard_model *model, const struct picard_point *point);

/* Of trained weights and signs, as struct solver has it. Infomax's small bias is left out. */
enum status picard_log_likelihood(const struct training *training, double *value);

/* As hessian_warn_if_far, for this model. */
bool picard_warn_if_far(const struct picard_model *model, const struct picard_point *point,
                        const char *cure);

#endif
