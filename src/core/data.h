/* The caller's samples, which are only ever read. */
#ifndef CUDAICA_CORE_DATA_H
#define CUDAICA_CORE_DATA_H

#include "base/context.h"
#include "cudaica.h"

#include <math.h>

/* Samples, counted from 0. */
struct places {
    const int64_t *each;
    int64_t count;
};

/* The direction of a sensor from the centre of the head: a unit vector, or NaN if unknown. */
struct position {
    double right, front, up;
};

/* From three coordinates in any unit. Files mark a sensor without a position by NaN or by zeros. */
static inline struct position position_towards(const double *xyz) {
    double length = hypot(hypot(xyz[0], xyz[1]), xyz[2]);
    if (!isnormal(length))
        return (struct position){NAN, NAN, NAN};
    return (struct position){xyz[0] / length, xyz[1] / length, xyz[2] / length};
}

/* Rows of the prepared samples that follow one another in the recording, `decimation` apart. No
 * gap, epoch, run or boundary breaks them. */
struct kept_stretch {
    int64_t row, origin, count; /* the origin is the first row's place in the recording */
};

struct sample_reader {
    cudaica_read_callback *read;
    void *user;
};

struct data {
    int64_t channels, samples;
    size_t element_bytes; /* 4 for float32, 8 for float64 */
    const void *values;   /* null while only the shape is known, or if there is a reader */
    /* Channel i of sample t is element i * channel_stride + t * sample_stride. */
    int64_t channel_stride, sample_stride;
    struct sample_reader reader; /* serves where there are no values */
    struct store *store;         /* that holds the values, or null */

    /* For messages. */
    const int64_t *numbers; /* by which the user knows the channels; null for 1, 2, 3... */
    int64_t epochs;         /* of equal length; 0 or 1 if there are none */
    double sample_rate;     /* in Hz; 0 if unknown */

    int64_t reading_bytes; /* the host memory that reading the values takes, if more than theirs */

    struct places run_starts, boundaries; /* rising */
    struct places marked;                 /* the first and the end of each bad stretch */
    const double *errors; /* the most that each channel's quantisation adds to it; null for none */
    int64_t error_rows;   /* of those: 1, or one for each run until the samples are prepared */

    /* One for each channel, or null. Ask through channel_label and its neighbours. */
    const char *const *labels, *const *types;
    const struct position *positions;
    const double *microvolts; /* in one unit of the values */

    /* Of the samples for training, prepared or not. They cover every row, in order. */
    const struct kept_stretch *stretches;
    int64_t stretch_count;
    const struct recipe *recipe; /* makes them anew, once they have been sphered in place */

    /* Of samples that were prepared for training; else all zeros. */
    const struct data *source;
    int64_t decimation;
    const char *excluded;                       /* the option `exclude`, unless it is none */
    bool was_searched;                          /* by `reject auto` */
    const struct channel_statistics *unspoiled; /* see struct screening */
};

/* Messages speak of the recording and its samples, whichever of them are trained on. */
static inline const struct data *data_recording(const struct data *data) {
    return data->source ? data->source : data;
}

/* The stretch that holds that row. */
const struct kept_stretch *data_stretch_at(const struct data *data, int64_t row);

/* A row's place in the recording. */
int64_t data_origin(const struct data *data, int64_t row);

static inline int64_t data_sample_bytes(const struct data *data) {
    return data->channels * (int64_t)data->element_bytes;
}

/* As many samples as are quick to read at once, and stay in a processor's cache. */
static inline int64_t data_piece_samples(const struct data *data) {
    return (1 << 20) / data_sample_bytes(data);
}

static inline int64_t channel_number(const struct data *data, int64_t channel) {
    return data->numbers ? data->numbers[channel] : channel + 1;
}

/* Empty if unknown. */
static inline const char *channel_label(const struct data *data, int64_t channel) {
    const char *const *labels = data_recording(data)->labels;
    return labels ? labels[channel] : "";
}

/* As BIDS spells it, in any case: EEG, EOG, MEGMAG, SEEG... Empty if unknown. */
static inline const char *channel_type(const struct data *data, int64_t channel) {
    const char *const *types = data_recording(data)->types;
    return types ? types[channel] : "";
}

/* Null if unknown. */
static inline const struct position *channel_position(const struct data *data, int64_t channel) {
    const struct position *positions = data_recording(data)->positions;
    return positions && !isnan(positions[channel].up) ? &positions[channel] : NULL;
}

static inline double channel_microvolts(const struct data *data, int64_t channel) {
    const double *microvolts = data_recording(data)->microvolts;
    return microvolts ? microvolts[channel] : 1;
}

/* Copies `count` samples in their own type, one to a row. Any thread may ask. */
enum status data_read(const struct data *data, int64_t first, int64_t count, void *rows);

/* Puts a status of data_read into words, and asks whether to stop. */
enum status data_check_reading(struct context *cx, enum status status);

/* Copies `count` samples, one to a row, less each channel's mean. Data with a reader serve too, for
 * a few samples: each call may wait for a GPU, and one that fails leaves NaN. */
enum status fetch_centred(const struct data *data, const double *mean, int64_t first, int64_t count,
                          double *centred);

/* Copies one sample, in the same way. */
void fetch_sample(const struct data *data, int64_t t, double *values);

#endif
