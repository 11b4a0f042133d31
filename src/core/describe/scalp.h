/* The components' maps over the scalp electrodes, from which labels and dipoles are found. */
#ifndef CUDAICA_DESCRIBE_SCALP_H
#define CUDAICA_DESCRIBE_SCALP_H

#include "core/data.h"

struct scalp {
    const char *refusal; /* why the data have no such maps; if set, the rest is empty */
    int64_t electrodes, components;
    struct position *positions;
    double *maps;  /* electrodes x components, each with a mean of 0 and a mean square of 1 */
    double *sizes; /* the microvolts that each map was divided by */
};

/* Sets do not say their unit, and some programs write volts into them. Given how much the channels
 * vary, this is what makes microvolts of them. */
static inline double unit_in_microvolts(double deviation) {
    return deviation > 0 && deviation < 2e-3 ? 1e6 : 1;
}

/* The mixing matrix is channels x components. */
enum status scalp_find(struct context *cx, const struct data *data, const double *mixing,
                       int64_t components, struct scalp *scalp);

#endif
