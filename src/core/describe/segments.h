/* Unbroken parts of a recording, outside what is marked, each short enough for one thread to hold.
 */
#ifndef CUDAICA_DESCRIBE_SEGMENTS_H
#define CUDAICA_DESCRIBE_SEGMENTS_H

#include "base/highpass.h"
#include "core/data.h"

struct segment {
    int64_t first, count;
};

struct segments {
    const struct data *data;
    struct segment *each;
    int64_t count, longest;
    struct highpass filter; /* at 1 Hz, for the visitors */
    int workers;
    double *rows; /* room for a segment for each worker */
};

/* They cover a usual recording, and are spread evenly over a long one. There are none if the sample
 * rate is unknown, or too low to show a blink. */
enum status segments_plan(struct context *cx, const struct data *data, struct segments *segments);

/* Gets the segment's samples, which it may change. Returns false for lack of memory. */
typedef bool segment_visitor(void *shared, int64_t index, double *rows, int worker);

enum status segments_visit(struct context *cx, const struct segments *segments,
                           segment_visitor *visitor, void *shared);

#endif
