/* Samples as amplifiers store them: in records of one size, as numbers that must be scaled. */
#ifndef CUDAICA_PACKED_H
#define CUDAICA_PACKED_H

#include "base/context.h"

struct input;

enum packed_type {
    PACKED_INT16,
    PACKED_UINT16,
    PACKED_INT24,
    PACKED_INT32,
    PACKED_FLOAT32,
    PACKED_FLOAT64,
};

struct packed_channel {
    int64_t offset;    /* of its samples within a record, in bytes */
    double gain, bias; /* microvolts are gain * number + bias */
};

/* A record holds `record_samples` numbers of one channel, then those of the next. */
struct packing {
    enum packed_type type;
    bool is_big_endian;
    int64_t start, record_bytes, record_samples;
    struct packed_channel *channels; /* one per channel of the input */
};

static inline int64_t packed_size(enum packed_type type) {
    return type <= PACKED_UINT16 ? 2 : type == PACKED_INT24 ? 3 : type == PACKED_FLOAT64 ? 8 : 4;
}

/* Refuses a length that no recording has, and warns of any other that the file does not hold. */
enum status packed_check_length(struct context *cx, const struct input *input, double declared);

#endif
