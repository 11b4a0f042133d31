/* The electrodes of the 10-20, 10-10 and 10-05 systems, on a spherical head. */
#ifndef CUDAICA_ELECTRODES_H
#define CUDAICA_ELECTRODES_H

#include "formats/recording.h"

/* Locates the channels that have no location, if the input's labels are mostly of these systems. */
void electrodes_locate(struct input *input);

#endif
