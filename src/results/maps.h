/* The components' scalp maps, made to invert the unmixing exactly. */
#ifndef CUDAICA_RESULTS_MAPS_H
#define CUDAICA_RESULTS_MAPS_H

#include "results/results.h"

/* For the maps that were read from `path`. Refuses those of another job. */
enum status maps_check_stored(struct context *cx, const char *path, struct results *results);

/* For results without a file of maps. Those with fewer components than channels stay without. */
enum status maps_invert_square(struct context *cx, struct results *results);

/* Works out the maps that are still unknown, from the channels' covariance in a recording, and
 * warns unless they are exact. `is_trained_on` says that training saw that very covariance. */
enum status maps_estimate(struct context *cx, const double *covariance, bool is_trained_on,
                          struct results *results);

#endif
