/* Gathers an input's events as a reader meets them. */
#ifndef CUDAICA_EVENTS_H
#define CUDAICA_EVENTS_H

#include "formats/recording.h"

#include <math.h>

/* An event at a sample, which need be neither whole nor inside the recording. Its text tells
 * whether it is a boundary or marks bad samples, as in MNE-Python and EEGLAB. */
struct event event_at(double first, double count, const char *text);

/* The code that a trigger channel's value stands for. EDF's scaling leaves it not quite whole. */
static inline int trigger_code(double value) {
    return fabs(value) < 1e15 ? (int)(llrint(value) & ((1 << TRIGGER_BITS) - 1)) : 0;
}

/* The input must have its length. What lies outside it is cut off. Running out of memory shows in
 * events_finish. */
void events_add(struct context *cx, struct input *input, struct event event);

/* Puts them in order. */
enum status events_finish(struct context *cx, struct input *input);

#endif
