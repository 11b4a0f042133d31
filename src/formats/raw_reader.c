/* Floats without a header. The job gives their shape, and the file's size their type. */
#include "formats/reader.h"

#include "formats/element_type.h"
#include "formats/raw_file.h"

#include <inttypes.h>
#include <stdio.h>

static void list_fitting_shapes(const struct job *job, int64_t bytes, bool wide, char *text,
                                size_t size) {
    const char *opening = wide ? "as float64 it fits" : "as float32 it fits";
    int64_t element_bytes = wide ? 8 : 4, declared = job->frames * job->epochs;
    int64_t values = bytes % element_bytes ? 0 : bytes / element_bytes;
    int used = 0;
    if (values && values % job->chans == 0) {
        int64_t samples = values / job->chans;
        used += snprintf(text, size, "%s %" PRId64 " channels x %" PRId64 " samples", opening,
                         job->chans, samples);
        if (samples % job->frames == 0)
            used += snprintf(text + used, size - (size_t)used,
                             " (frames %" PRId64 " with epochs %" PRId64 ")", job->frames,
                             samples / job->frames);
    }
    if (values && values % declared == 0)
        used += snprintf(text + used, size - (size_t)used,
                         "%s %" PRId64 " channels x %" PRId64 " samples", used ? ", or" : opening,
                         values / declared, declared);
    if (!used)
        snprintf(text, size,
                 "no shape with that many channels or samples fits, so it may be cut "
                 "short or have a header");
}

static bool is_readable(enum element_type type) {
    return type == ELEMENT_UNKNOWN || type == ELEMENT_FLOAT32 || type == ELEMENT_FLOAT64;
}

static enum status fail_foreign(struct context *cx, const struct job *job, enum element_type type) {
    return FAIL(
        cx, STATUS_DATA,
        "the values in DataFile %s look like %s; write them as little-endian float32 or float64",
        job->data_file, element_type_name(type));
}

static enum status fail_size(struct context *cx, const struct job *job, int64_t bytes,
                             enum element_type type, const char *remark) {
    char fitting[512];
    int64_t samples = job->frames * job->epochs, values = job->chans * samples;
    list_fitting_shapes(job, bytes, type == ELEMENT_FLOAT64, fitting, sizeof fitting);
    return FAIL(cx, STATUS_DATA,
                "DataFile %s has %" PRId64 " bytes, but %" PRId64 " channels x %" PRId64
                " samples take %" PRId64 " as float32 or %" PRId64 " as float64%s; %s",
                job->data_file, bytes, job->chans, samples, 4 * values, 8 * values, remark,
                fitting);
}

static enum status fail_misfit(struct context *cx, const struct job *job, int64_t bytes) {
    enum element_type type;
    TRY(element_type_guess(cx, job->data_file, bytes, &type));
    if (!is_readable(type))
        return fail_foreign(cx, job, type);
    bool fits_16_bits = bytes == 2 * job->chans * job->frames * job->epochs;
    return fail_size(cx, job, bytes, type,
                     fits_16_bits && type == ELEMENT_UNKNOWN
                         ? ", so it may hold 16-bit integers, which must be written as floats"
                         : "");
}

/* The user has the last word by naming the type and a shape that fills the file. */
static enum status check_values(struct context *cx, const struct job *job, int64_t bytes,
                                bool wide) {
    int64_t declared = job->chans * job->frames * job->epochs * (wide ? 8 : 4);
    enum element_type type, taken = wide ? ELEMENT_FLOAT64 : ELEMENT_FLOAT32;
    TRY(element_type_guess(cx, job->data_file, declared, &type));
    if (type == ELEMENT_UNKNOWN || type == taken)
        return STATUS_OK;
    if (!is_readable(type))
        return fail_foreign(cx, job, type);
    if (job->datatype == DATATYPE_AUTO)
        return fail_size(cx, job, bytes, type,
                         wide ? ", and its values look like float32 with half of them declared (if "
                                "not, say 'datatype float64')"
                              : ", and its values look like float64 with twice as many declared "
                                "(if not, say 'datatype float32')");
    const char *found = element_type_name(type), *named = element_type_name(taken);
    if (bytes > declared)
        return FAIL(cx, STATUS_DATA,
                    "datatype is %s, but the values in DataFile %s look like %s; say 'datatype %s' "
                    "(if they are %s, declare a shape that fills the file's %" PRId64 " bytes)",
                    named, job->data_file, found, found, named, bytes);
    context_warn(cx,
                 "reading DataFile %s as %s, as datatype says, though its values look like %s; if "
                 "they are, the result is meaningless",
                 job->data_file, named, found);
    return STATUS_OK;
}

static enum status describe(struct context *cx, const struct job *job,
                            struct recording *recording) {
    int64_t bytes, values = job->chans * job->frames * job->epochs;
    TRY(raw_file_size(cx, "DataFile", job->data_file, &bytes));
    bool named = job->datatype != DATATYPE_AUTO;
    bool wide = named ? job->datatype == DATATYPE_FLOAT64 : bytes == 8 * values;
    int64_t declared = values * (wide ? 8 : 4);
    if (named ? bytes < declared : bytes != declared)
        return fail_misfit(cx, job, bytes);
    recording->input =
        (struct input){job->chans, job->frames, job->epochs, .samples_file = job->data_file};
    recording->element_bytes = wide ? sizeof(double) : sizeof(float);
    return check_values(cx, job, bytes, wide);
}

const struct reader raw_reader = {
    .name = "raw file",
    .describe = describe,
    .read = reader_read_floats,
};
