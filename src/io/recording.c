/* Recordings stored as raw floats, whose shape the job declares. */
#include "recording.h"

#include "raw_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <zlib.h>

enum { SNIFFED_PAIRS = 1 << 14 };

static void list_fitting_shapes(const struct job *job, int64_t bytes, char *text, size_t size) {
    int64_t values = bytes % 4 ? 0 : bytes / 4, declared = job->frames * job->epochs;
    int used = 0;
    if (values && values % job->chans == 0) {
        int64_t samples = values / job->chans;
        used +=
            snprintf(text, size, "as float32 it fits %" PRId64 " channels x %" PRId64 " samples",
                     job->chans, samples);
        if (samples % job->frames == 0)
            used += snprintf(text + used, size - (size_t)used,
                             " (frames %" PRId64 " with epochs %" PRId64 ")", job->frames,
                             samples / job->frames);
    }
    if (values && values % declared == 0)
        used += snprintf(text + used, size - (size_t)used,
                         "%s %" PRId64 " channels x %" PRId64 " samples",
                         used ? ", or" : "as float32 it fits", values / declared, declared);
    if (!used)
        snprintf(text, size,
                 "no shape with that many channels or samples fits, so it may be cut "
                 "short or have a header");
}

static enum status fail_size(struct context *cx, const struct job *job, int64_t bytes,
                             const char *remark) {
    char fitting[512];
    int64_t samples = job->frames * job->epochs, values = job->chans * samples;
    list_fitting_shapes(job, bytes, fitting, sizeof fitting);
    return FAIL(cx, STATUS_DATA,
                "DataFile %s has %" PRId64 " bytes, but %" PRId64 " channels x %" PRId64
                " samples take %" PRId64 " as float32 or %" PRId64 " as float64%s; %s",
                job->data_file, bytes, job->chans, samples, 4 * values, 8 * values, remark,
                fitting);
}

/* Looks at the middle of the file, since recordings often begin with zeros. */
static enum status check_is_float64(struct context *cx, const struct job *job, int64_t bytes) {
    int64_t pairs = bytes / 8 < SNIFFED_PAIRS ? bytes / 8 : SNIFFED_PAIRS;
    void *middle = context_alloc(cx, pairs, 8);
    if (!middle)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, "DataFile", job->data_file, (bytes / 8 - pairs) / 2 * 8, 8 * pairs,
                      middle));
    if (raw_looks_like_float32(middle, pairs))
        return fail_size(cx, job, bytes,
                         ", and its values look like float32 with half of them declared (if not, "
                         "say 'datatype float64')");
    return STATUS_OK;
}

enum status recording_describe(struct context *cx, const struct job *job,
                               struct recording *recording) {
    int64_t bytes;
    TRY(raw_file_size(cx, "DataFile", job->data_file, &bytes));
    *recording = (struct recording){.channels = job->chans, .samples = job->frames * job->epochs};
    recording->input =
        (struct input){job->chans, job->frames, job->epochs, .samples_file = job->data_file};
    int64_t values = recording->channels * recording->samples;
    if (job->datatype != DATATYPE_AUTO) {
        recording->element_bytes = job->datatype == DATATYPE_FLOAT32 ? 4 : 8;
        bool enough = bytes >= values * (int64_t)recording->element_bytes;
        return enough ? STATUS_OK : fail_size(cx, job, bytes, "");
    }
    if (bytes != 4 * values && bytes != 8 * values)
        return fail_size(cx, job, bytes, "");
    recording->element_bytes = (size_t)(bytes / values);
    return recording->element_bytes == 8 ? check_is_float64(cx, job, bytes) : STATUS_OK;
}

enum status recording_read(struct context *cx, const struct job *job, struct recording *recording) {
    int64_t values = recording->channels * recording->samples;
    recording->values = context_alloc(cx, values, recording->element_bytes);
    if (!recording->values)
        return FAIL_MEMORY(cx);
    return raw_file_read(cx, "DataFile", job->data_file, 0,
                         values * (int64_t)recording->element_bytes, recording->values);
}

uint32_t recording_checksum(const struct recording *recording) {
    size_t values = (size_t)(recording->channels * recording->samples);
    return (uint32_t)crc32_z(0, recording->values, values * recording->element_bytes);
}
