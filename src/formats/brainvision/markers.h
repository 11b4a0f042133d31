/* BrainVision's file of markers (.vmrk). */
#ifndef CUDAICA_BRAINVISION_MARKERS_H
#define CUDAICA_BRAINVISION_MARKERS_H

#include "formats/recording.h"

#define NEW_SEGMENT "New Segment"
#define TIME_ZERO "Time 0"
#define BAD_INTERVAL "Bad Interval"

/* Gives the input, which has its shape, its events and date. Only warns of a file that is faulty.
 */
void markers_read(struct context *cx, const char *path, struct input *input);

bool marker_is_bad(const char *kind, const char *name);

#endif
