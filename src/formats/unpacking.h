/* Turns a range of one run's stored numbers into floats. */
#ifndef CUDAICA_UNPACKING_H
#define CUDAICA_UNPACKING_H

#include "formats/recording.h"

enum { ABSENT_CHANNEL = -1 }; /* as an offset; such a channel reads as zeros */

/* Longer records are read channel by channel. */
enum { LONGEST_RECORD_BYTES = 4 << 20 };

struct unpacking {
    struct packing packing; /* of the channels wanted */
    int64_t channels;
    size_t element_bytes; /* of what is written */
    bool keeps_doubles;   /* else the values are rounded to float32, even where written wider */
    void *memory;         /* the records, where they are not read from the file */
    int descriptor;

    /* From unpacking_prepare. */
    double *gains, *biases;
    bool lacks_channels, is_scaled;
    bool is_in_place; /* the stored numbers lie as those to write do */
};

enum status unpacking_prepare(struct context *cx, struct unpacking *run);

/* Any thread may call this. Returns 0, or a failure as raw_file_read_at does. */
int unpack_samples(const struct unpacking *run, int64_t first, int64_t count, void *values);

#endif
