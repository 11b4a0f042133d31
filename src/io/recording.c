#include "recording.h"

#include "channel_choice.h"
#include "eeglab_set.h"
#include "raw_file.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <zlib.h>

enum { SNIFFED_PAIRS = 1 << 14, PIECE_VALUES = 1 << 14 };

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

/* Looks at the middle of the file, since recordings often begin with zeros. */
static enum status sniff_float64(struct context *cx, const char *path, int64_t bytes, bool *wide) {
    int64_t pairs = bytes / 8 < SNIFFED_PAIRS ? bytes / 8 : SNIFFED_PAIRS;
    void *middle = context_alloc(cx, pairs, 8);
    if (!middle)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, "DataFile", path, (bytes / 8 - pairs) / 2 * 8, 8 * pairs, middle));
    *wide = !raw_looks_like_float32(middle, pairs);
    return STATUS_OK;
}

static enum status fail_size(struct context *cx, const struct job *job, int64_t bytes,
                             const char *remark) {
    char fitting[512];
    int64_t samples = job->frames * job->epochs, values = job->chans * samples;
    bool wide = false;
    if (bytes % 8 == 0 && job->datatype != DATATYPE_FLOAT32)
        TRY(sniff_float64(cx, job->data_file, bytes, &wide));
    list_fitting_shapes(job, bytes, wide, fitting, sizeof fitting);
    return FAIL(cx, STATUS_DATA,
                "DataFile %s has %" PRId64 " bytes, but %" PRId64 " channels x %" PRId64
                " samples take %" PRId64 " as float32 or %" PRId64 " as float64%s; %s",
                job->data_file, bytes, job->chans, samples, 4 * values, 8 * values, remark,
                fitting);
}

static enum status check_is_float64(struct context *cx, const struct job *job, int64_t bytes) {
    bool wide;
    TRY(sniff_float64(cx, job->data_file, bytes, &wide));
    if (!wide)
        return fail_size(cx, job, bytes,
                         ", and its values look like float32 with half of them declared (if not, "
                         "say 'datatype float64')");
    return STATUS_OK;
}

static enum status describe_raw(struct context *cx, const struct job *job,
                                struct recording *recording) {
    int64_t bytes, values = job->chans * job->frames * job->epochs;
    TRY(raw_file_size(cx, "DataFile", job->data_file, &bytes));
    recording->input =
        (struct input){job->chans, job->frames, job->epochs, .samples_file = job->data_file};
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

/* A script need not declare a set's shape, but one that does must be right. */
static enum status describe_set(struct context *cx, struct job *job, struct recording *recording) {
    const struct input *input = &recording->input;
    TRY(set_describe(cx, job->data_file, recording));
    bool wide = recording->element_bytes == sizeof(double);
    bool epochs_fit = job->epochs == 1 || job->epochs == input->epochs;
    bool length_fits = job->frames * job->epochs == input->frames * input->epochs ||
                       (epochs_fit && (job->frames == 0 || job->frames == input->frames));
    if (!length_fits || (job->chans != 0 && job->chans != input->channels) ||
        job->datatype == (wide ? DATATYPE_FLOAT32 : DATATYPE_FLOAT64))
        return FAIL(cx, STATUS_DATA,
                    "the set %s has chans %" PRId64 ", frames %" PRId64 ", epochs %" PRId64
                    " and datatype %s, which is not what was declared; leave those keys out",
                    job->data_file, input->channels, input->frames, input->epochs,
                    wide ? "float64" : "float32");
    job->chans = input->channels;
    job->frames = input->frames;
    job->epochs = input->epochs;
    job->samples_file = input->samples_file;
    return STATUS_OK;
}

enum status recording_describe(struct context *cx, struct job *job, struct recording *recording) {
    *recording = (struct recording){0};
    TRY(path_is_set(job->data_file) ? describe_set(cx, job, recording)
                                    : describe_raw(cx, job, recording));
    recording->samples = recording->input.frames * recording->input.epochs;
    return channels_choose(cx, job->channels, recording);
}

/* Copies the channels used from `count` samples of all channels; `to` may be `from`. */
static void keep_used(const struct recording *recording, const void *from, int64_t count,
                      void *to) {
    int64_t all = recording->input.channels, c = recording->channels;
    for (int64_t t = 0; t < count; t++)
        for (int64_t i = 0; i < c; i++)
            if (recording->element_bytes == sizeof(float))
                ((float *)to)[t * c + i] = ((const float *)from)[t * all + recording->used[i]];
            else
                ((double *)to)[t * c + i] = ((const double *)from)[t * all + recording->used[i]];
}

static enum status read_by_sample(struct context *cx, struct recording *recording) {
    const char *path = recording->input.samples_file;
    int64_t size = (int64_t)recording->element_bytes, all = recording->input.channels;
    if (!recording->used)
        return raw_file_read(cx, "DataFile", path, 0, recording->samples * all * size,
                             recording->values);
    int64_t step = 1 + PIECE_VALUES / all;
    void *piece = context_alloc(cx, step * all, recording->element_bytes);
    if (!piece)
        return FAIL_MEMORY(cx);
    for (int64_t first = 0; first < recording->samples; first += step) {
        int64_t count = recording->samples - first < step ? recording->samples - first : step;
        TRY(raw_file_read(cx, "DataFile", path, first * all * size, count * all * size, piece));
        keep_used(recording, piece, count,
                  (char *)recording->values + first * recording->channels * size);
    }
    return STATUS_OK;
}

static enum status read_by_channel(struct context *cx, struct recording *recording) {
    int64_t c = recording->channels, samples = recording->samples, size = sizeof(float);
    float *values = recording->values, *piece = context_alloc(cx, PIECE_VALUES, sizeof *piece);
    if (!piece)
        return FAIL_MEMORY(cx);
    for (int64_t first = 0; first < samples; first += PIECE_VALUES) {
        int64_t count = samples - first < PIECE_VALUES ? samples - first : PIECE_VALUES;
        for (int64_t i = 0; i < c; i++) {
            int64_t start = (recording->used ? recording->used[i] : i) * samples + first;
            TRY(raw_file_read(cx, "DataFile", recording->input.samples_file, start * size,
                              count * size, piece));
            for (int64_t t = 0; t < count; t++)
                values[(first + t) * c + i] = piece[t];
        }
    }
    return STATUS_OK;
}

enum status recording_read(struct context *cx, struct recording *recording) {
    if (recording->input.layout == LAYOUT_IN_SET) {
        TRY(set_read_samples(cx, recording, &recording->allocation));
        recording->values = recording->allocation;
        if (recording->used)
            keep_used(recording, recording->values, recording->samples, recording->values);
        return STATUS_OK;
    }
    recording->values =
        context_alloc(cx, recording->channels * recording->samples, recording->element_bytes);
    if (!recording->values)
        return FAIL_MEMORY(cx);
    return recording->input.layout == LAYOUT_BY_CHANNEL ? read_by_channel(cx, recording)
                                                        : read_by_sample(cx, recording);
}

void recording_release(struct recording *recording) {
    free(recording->allocation);
    recording->allocation = recording->values = NULL;
}

uint32_t recording_checksum(const struct recording *recording) {
    size_t values = (size_t)(recording->channels * recording->samples);
    return (uint32_t)crc32_z(0, recording->values, values * recording->element_bytes);
}
