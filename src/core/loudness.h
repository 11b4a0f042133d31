/* The stretches of a recording that stand out, measured on whitened data so that the weakest
 * direction counts as much as the strongest. */
#ifndef CUDAICA_LOUDNESS_H
#define CUDAICA_LOUDNESS_H

#include "core/screening.h"

struct stretch {
    int64_t first, end;
    double energy;     /* an estimate; all samples together have 1 in each direction */
    double directions; /* about how many it fills at once: 1 for a blink, and at most 8 */
};

/* Among the samples that have not been set aside, largest energy first. */
enum status loud_stretches_find(const struct screening *screening, struct stretch **stretches,
                                int64_t *count);

/* Each marked sample's energy as a multiple of the rest's mean; 0 for the other samples. */
enum status loudness_of_marked(const struct screening *screening, enum mark mark,
                               const double **loudness);

#endif
