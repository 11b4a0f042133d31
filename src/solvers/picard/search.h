/* Picard's iteration, with which AMICA begins too.
 *
 * Where the back end has rough sums, it descends on those until their rounding shows, and then on
 * exact ones. Each kind is a function of the weights alone, so a checkpoint need only say which. */
#ifndef CUDAICA_SOLVERS_PICARD_SEARCH_H
#define CUDAICA_SOLVERS_PICARD_SEARCH_H

#include "base/parallel.h"
#include "solvers/lbfgs.h"
#include "solvers/picard/model.h"

struct picard_search {
    double *weights;  /* those of `here`, on the host */
    double largest;   /* of the entries of its gradient */
    double tolerance; /* a gradient below it is always an exact one; the caller may set it */
    bool chooses_signs;

    struct picard_model model;
    struct picard_point here, trial;
    struct lbfgs lbfgs;
    double rounding; /* of exact sums */
    struct roughness roughness;
    double *gradient, *trial_gradient;
    double *host_factor;
    float *float_factor;
    int *pivots;
    struct algebra *on_host; /* the model's too, unless the device has one */
    struct team team;
};

/* Readies all that a search needs of the trainer. Gives its algebra or null, and what its rough
 * sums offer this training. */
enum status picard_plan(const struct training *training, struct algebra **algebra,
                        struct roughness *roughness);

/* `extended` is as the option. A trainer serves one search at a time. */
enum status picard_start(const struct training *training, int64_t extended, double *signs,
                         struct picard_search *search);

/* Between these, threads share the host's work on wide matrices, for which a GPU would wait. */
void picard_call_helpers(struct picard_search *search);
void picard_dismiss_helpers(struct picard_search *search);

/* For another loss: forgets the steps, and goes back to rough sums. picard_place must follow. */
void picard_start_afresh(struct picard_search *search);

/* Goes to these weights, and finds the gradient there. */
enum status picard_place(struct picard_search *search, const double *weights);

/* Stays, and leaves the progress's rate at 0, if no step lowers the exact loss. */
enum status picard_iterate(struct picard_search *search, struct pass_progress *progress);

/* Leaves rough sums for good, and finds the gradient again if it was rough. */
enum status picard_make_exact(struct picard_search *search);

#endif
