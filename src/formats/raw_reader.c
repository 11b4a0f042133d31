/* Floats without a header. The job gives their shape, and the file's size their type. */
#include "formats/reader.h"

#include "formats/element_type.h"
#include "formats/raw_file.h"

#include <inttypes.h>
#include <stdio.h>

static void list_fitting_shapes(const struct declaration *declared, int64_t bytes, bool wide,
                                char *text, size_t size) {
    const char *opening = wide ? "as float64 it fits" : "as float32 it fits";
    int64_t element_bytes = wide ? 8 : 4, length = declared->frames * declared->epochs;
    int64_t values = bytes % element_bytes ? 0 : bytes / element_bytes;
    int used = 0;
    if (values && values % declared->chans == 0) {
        int64_t samples = values / declared->chans;
        used += snprintf(text, size, "%s %" PRId64 " channels x %" PRId64 " samples", opening,
                         declared->chans, samples);
        if (samples % declared->frames == 0)
            used += snprintf(text + used, size - (size_t)used,
                             " (frames %" PRId64 " with epochs %" PRId64 ")", declared->frames,
                             samples / declared->frames);
    }
    if (values && values % length == 0)
        used += snprintf(text + used, size - (size_t)used,
                         "%s %" PRId64 " channels x %" PRId64 " samples", used ? ", or" : opening,
                         values / length, length);
    if (!used)
        snprintf(text, size,
                 "no shape with that many channels or samples fits, so it may be cut "
                 "short or have a header");
}

static bool is_readable(enum element_type type) {
    return type == ELEMENT_UNKNOWN || type == ELEMENT_FLOAT32 || type == ELEMENT_FLOAT64;
}

static enum status fail_foreign(struct context *cx, const struct declaration *declared,
                                enum element_type type) {
    return FAIL(
        cx, STATUS_DATA,
        "the values in DataFile %s look like %s; write them as little-endian float32 or float64",
        declared->path, element_type_name(type));
}

static enum status fail_size(struct context *cx, const struct declaration *declared, int64_t bytes,
                             enum element_type type, const char *remark) {
    char fitting[512];
    int64_t samples = declared->frames * declared->epochs, values = declared->chans * samples;
    list_fitting_shapes(declared, bytes, type == ELEMENT_FLOAT64, fitting, sizeof fitting);
    return FAIL(cx, STATUS_DATA,
                "DataFile %s has %" PRId64 " bytes, but %" PRId64 " channels x %" PRId64
                " samples take %" PRId64 " as float32 or %" PRId64 " as float64%s; %s",
                declared->path, bytes, declared->chans, samples, 4 * values, 8 * values, remark,
                fitting);
}

static enum status fail_misfit(struct context *cx, const struct declaration *declared,
                               int64_t bytes) {
    enum element_type type;
    TRY(element_type_guess(cx, declared->path, bytes, &type));
    if (!is_readable(type))
        return fail_foreign(cx, declared, type);
    bool fits_16_bits = bytes == 2 * declared->chans * declared->frames * declared->epochs;
    return fail_size(cx, declared, bytes, type,
                     fits_16_bits && type == ELEMENT_UNKNOWN
                         ? ", so it may hold 16-bit integers, which must be written as floats"
                         : "");
}

/* The user has the last word by naming the type and a shape that fills the file. */
static enum status check_values(struct context *cx, const struct declaration *declared,
                                int64_t bytes, bool wide) {
    int64_t expected = declared->chans * declared->frames * declared->epochs * (wide ? 8 : 4);
    enum element_type type, taken = wide ? ELEMENT_FLOAT64 : ELEMENT_FLOAT32;
    TRY(element_type_guess(cx, declared->path, expected, &type));
    if (type == ELEMENT_UNKNOWN || type == taken)
        return STATUS_OK;
    if (!is_readable(type))
        return fail_foreign(cx, declared, type);
    if (declared->datatype == DATATYPE_AUTO)
        return fail_size(cx, declared, bytes, type,
                         wide ? ", and its values look like float32 with half of them declared (if "
                                "not, say 'datatype float64')"
                              : ", and its values look like float64 with twice as many declared "
                                "(if not, say 'datatype float32')");
    const char *found = element_type_name(type), *named = element_type_name(taken);
    if (bytes > expected)
        return FAIL(cx, STATUS_DATA,
                    "datatype is %s, but the values in DataFile %s look like %s; say 'datatype %s' "
                    "(if they are %s, declare a shape that fills the file's %" PRId64 " bytes)",
                    named, declared->path, found, found, named, bytes);
    context_warn(cx,
                 "reading DataFile %s as %s, as datatype says, though its values look like %s; if "
                 "they are, the result is meaningless",
                 declared->path, named, found);
    return STATUS_OK;
}

static enum status describe(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    int64_t bytes, values = declared->chans * declared->frames * declared->epochs;
    TRY(raw_file_size(cx, "DataFile", declared->path, &bytes));
    bool named = declared->datatype != DATATYPE_AUTO;
    bool wide = named ? declared->datatype == DATATYPE_FLOAT64 : bytes == 8 * values;
    int64_t expected = values * (wide ? 8 : 4);
    if (named ? bytes < expected : bytes != expected)
        return fail_misfit(cx, declared, bytes);
    recording->input = (struct input){declared->chans, declared->frames, declared->epochs,
                                      .samples_file = declared->path};
    recording->element_bytes = wide ? sizeof(double) : sizeof(float);
    return check_values(cx, declared, bytes, wide);
}

const struct reader raw_reader = {
    .name = "raw file",
    .describe = describe,
};
