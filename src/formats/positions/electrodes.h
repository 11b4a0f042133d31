/* The electrodes of the 10-20, 10-10 and 10-05 systems, on a spherical head. */
#ifndef CUDAICA_ELECTRODES_H
#define CUDAICA_ELECTRODES_H

#include "formats/recording.h"

/* The unit vector to the right, the front and the top. False if the label names no electrode. */
bool electrode_direction(const char *label, double direction[3]);

bool sensor_may_be_on_scalp(const struct sensor *sensor);

/* Whether the input's labels are mostly of these systems. Among BioSemi's A1 to D32, C3 is not. */
bool electrodes_are_standard(const struct input *input);

#endif
