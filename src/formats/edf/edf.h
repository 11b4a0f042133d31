/* EDF, BDF and their + forms: Kemp and Olivan (2003), Clinical Neurophysiology 114, 1755-1761. */
#ifndef CUDAICA_EDF_H
#define CUDAICA_EDF_H

#include "formats/recording.h"

struct edf_signal {
    struct sensor sensor;
    int64_t offset, samples; /* within a record; the offset is in bytes */
    double gain, bias;
    bool holds_annotations, may_hold_codes;
    struct sensor *taken; /* the input's copy of the sensor, or null */
};

struct edf {
    struct context *cx;
    const char *path;
    int64_t sample_bytes; /* 2 in EDF, 3 in BDF */
    bool may_have_gaps;   /* between its records */
    bool is_from_biosemi;
    int64_t header_bytes, record_bytes, records, signal_count;
    double declared_records, record_seconds;
    struct date date;
    struct edf_signal *signals;
};

/* Gives the input, which has its shape, the annotations, gaps and rises of its trigger channels. */
enum status edf_read_events(const struct edf *edf, struct input *input);

#endif
