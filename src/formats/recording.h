/* The samples as they were stored, in host memory. */
#ifndef CUDAICA_RECORDING_H
#define CUDAICA_RECORDING_H

#include "formats/date.h"
#include "formats/packed.h"
#include "formats/paths.h"

enum { DATATYPE_AUTO, DATATYPE_FLOAT32, DATATYPE_FLOAT64 };
/* What the user said of a file. A count of 0 was not given. */
struct declaration {
    const char *path;
    int64_t chans, frames, epochs, datatype;
    const char *channels;    /* the list of those to use; null for every one, good or bad */
    bool may_lack_channels;  /* that the list leaves out, as it is meant for other files too */
    struct paths later_runs; /* recordings to join to the one at `path` */
    const char *locations;   /* a file of electrodes' positions, or null */
    bool sets_as_given;      /* `all` then takes a set's bad and auxiliary channels too */
    bool wants_only_shape;   /* spares the pass over an EDF file that finds its events */
};

enum position_source {
    POSITION_NONE,
    POSITION_FROM_LABEL,
    POSITION_FROM_FILE,
    POSITION_FROM_TABLE
};

/* What a file says of one channel. Its texts are empty where unknown. */
struct sensor {
    const char *label, *type;
    bool located;
    double right, front; /* seen from above: 0 at the vertex, 0.5 at the ears and the nose */
    double step;         /* of its quantisation, in the samples' unit; 0 if none */
    bool is_bad;
    bool is_auxiliary; /* known to record something else than the brain */

    const char *unit;               /* of the samples as they are read */
    const char *reference;          /* the channel that it was recorded against; may be null */
    const char *status_description; /* why it is bad, or what was done to it; may be null */
    int64_t row;                    /* its number in the input's table of channels, or 0 */
    bool holds_codes;               /* whole numbers, of which the low TRIGGER_BITS count */
    enum position_source source;
    double position[3]; /* metres to the right, the front and the top */
};

enum { TRIGGER_BITS = 17 }; /* as in MNE-Python */

/* A signal of an EDF file with more or fewer samples than the EEG. */
struct other_rate {
    struct sensor sensor;
    struct packed_channel channel;
    int64_t record_samples;
    int64_t channels_before; /* those of the input that precede it in the file */
};

/* A signal of the file that is not among the input's channels, and so has no number. */
struct unread_signal {
    const char *label, *reason;
    bool is_missed;                /* EEG, which the user will expect to be used */
    struct other_rate *other_rate; /* null for any other reason */
};

/* Samples count from 0, through all the epochs and runs. */
struct event {
    int64_t first, count; /* an instant has a count of 0 */
    const char *text;
    bool is_boundary; /* the samples before `first` do not lead on to it */
    bool is_bad;      /* the user marked these samples for rejection */

    double onset, duration;  /* in samples, before they were rounded */
    int64_t channel;         /* the number of the one channel that it concerns; 0 for all */
    const char *kind, *name; /* the two parts of a BrainVision marker's text; else null */
    int64_t row;             /* its number in the input's table of events, or 0 */
};

enum layout { LAYOUT_BY_SAMPLE, LAYOUT_BY_CHANNEL, LAYOUT_IN_SET, LAYOUT_PACKED, LAYOUT_JOINED };

/* All that DataFile holds, whichever channels are used. */
struct input {
    int64_t channels, frames, epochs;
    double sample_rate;       /* in Hz; 0 if unknown */
    struct sensor *sensors;   /* one per channel, or null */
    const char *samples_file; /* DataFile, or a set's companion */
    int64_t samples_offset;   /* where floats begin in it; 0 in a set that matio must unpack */
    enum layout layout;
    struct event *events; /* in order of `first` */
    int64_t event_count;
    int64_t runs;              /* the files that were joined: 1 or more */
    const int64_t *run_starts; /* the first sample of each */
    bool from_amplifier;       /* EDF, BDF or BrainVision, which nobody has filtered or cleaned */
    struct paths run_files;    /* the recording of each run */
    struct paths files;        /* all that are read: those, and their companions */
    const struct table *channels_table; /* the BIDS table among them, or null */
    struct paths sidecars;              /* those read for events, positions and other facts */
    const struct table *events_table;   /* the BIDS table that gave the events, or null */
    struct date date;
    double line_frequency; /* in Hz; 0 if unknown */
    double epoch_start;    /* the time of an epoch's first sample, in seconds */
    const char *history;   /* lines that say what was done to the samples; may be null */
    struct unread_signal *unread;
    int64_t unread_count;
    const struct packing *packing;   /* for LAYOUT_PACKED */
    const struct joined_run *joined; /* for LAYOUT_JOINED, one per run */
};

/* The channels that are used. */
struct recording {
    int64_t channels, samples;
    size_t element_bytes; /* 4 for float32, 8 for float64 */
    void *values;         /* channel i of sample t is element i + channels * t */
    int64_t *used;        /* each channel's index in the input, ascending; null if all are used */
    struct input input;
    void *allocation; /* what recording_release frees */
    const struct reader *reader;
};

/* Whether the path's name is that of a format which gives its own shape, and so needs no script. */
bool recording_describes_itself(const char *path);

/* Adds the other files that such a recording is likely to read. Opens nothing large. */
void recording_list_companions(struct context *cx, const char *path, struct paths *paths);

/* If the name is that of a format without a reader, says so and how to convert it; else null. */
const char *recording_advice_on_format(struct context *cx, const char *path);

/* The unread signal of that label, or null. */
const struct unread_signal *recording_unread_signal(const struct input *input, const char *label);

/* Finds the shape and the element type without reading the samples, so that a job can be
 * refused before it spends time on them. */
enum status recording_describe(struct context *cx, const struct declaration *declared,
                               struct recording *recording);

/* Reads all the samples into `values`; pieces.h reads a range.
 * A copy of the recording with other `channels` and `used` reads those channels. */
enum status recording_read(struct context *cx, struct recording *recording);

/* Must follow recording_read, whatever that returned. */
void recording_release(struct recording *recording);

/* Whether its samples are in a set from which no range can be read alone. */
static inline bool recording_is_read_whole(const struct recording *recording) {
    return recording->input.layout == LAYOUT_IN_SET && recording->input.samples_offset == 0;
}

/* The number by which the user knows a channel that is used. */
static inline int64_t recording_channel_number(const struct recording *recording, int64_t channel) {
    return (recording->used ? recording->used[channel] : channel) + 1;
}

/* Only for an input that has sensors. */
static inline const struct sensor *recording_channel_sensor(const struct recording *recording,
                                                            int64_t channel) {
    return &recording->input.sensors[recording_channel_number(recording, channel) - 1];
}

#endif
