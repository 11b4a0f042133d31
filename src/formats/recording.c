#include "formats/recording.h"

#include "formats/channel_choice.h"
#include "formats/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <zlib.h>

/* The first to claim a path reads it. Raw floats come last, and take what is left. */
static const struct reader *const readers[] = {&set_reader, &raw_reader};
enum { READER_COUNT = sizeof readers / sizeof(struct reader *) };

static const struct reader *reader_for(const char *path) {
    size_t row = 0;
    while (row < READER_COUNT - 1 && !readers[row]->claims(path))
        row++;
    return readers[row];
}

bool recording_describes_itself(const char *path) {
    return reader_for(path)->describes_itself;
}

const char *recording_usual_companion(struct context *cx, const char *path) {
    const struct reader *reader = reader_for(path);
    return reader->usual_companion ? reader->usual_companion(cx, path) : NULL;
}

/* A script need not declare a shape that the file gives, but one that does must be right. */
static enum status check_declared_shape(struct context *cx, const struct declaration *declared,
                                        const struct recording *recording) {
    const struct input *input = &recording->input;
    bool wide = recording->element_bytes == sizeof(double);
    bool epochs_fit = declared->epochs == 1 || declared->epochs == input->epochs;
    bool length_fits = declared->frames * declared->epochs == input->frames * input->epochs ||
                       (epochs_fit && (declared->frames == 0 || declared->frames == input->frames));
    if (!length_fits || (declared->chans != 0 && declared->chans != input->channels) ||
        declared->datatype == (wide ? DATATYPE_FLOAT32 : DATATYPE_FLOAT64))
        return FAIL(cx, STATUS_DATA,
                    "the %s %s has chans %" PRId64 ", frames %" PRId64 ", epochs %" PRId64
                    " and datatype %s, which is not what was declared; leave those keys out",
                    recording->reader->name, declared->path, input->channels, input->frames,
                    input->epochs, wide ? "float64" : "float32");
    return STATUS_OK;
}

enum status recording_describe(struct context *cx, const struct declaration *declared,
                               struct recording *recording) {
    const struct reader *reader = reader_for(declared->path);
    *recording = (struct recording){.reader = reader};
    TRY(reader->describe(cx, declared, recording));
    if (reader->describes_itself)
        TRY(check_declared_shape(cx, declared, recording));
    recording->samples = recording->input.frames * recording->input.epochs;
    static const int64_t start = 0;
    recording->input.runs = 1;
    recording->input.run_starts = &start;
    return channels_choose(cx, declared, recording);
}

enum status recording_read(struct context *cx, struct recording *recording) {
    return recording->reader->read(cx, recording);
}

void recording_release(struct recording *recording) {
    free(recording->allocation);
    recording->allocation = recording->values = NULL;
}

/* Of a set that holds its samples, the channels left out are read too. */
int64_t recording_reading_bytes(const struct recording *recording) {
    const struct input *input = &recording->input;
    int64_t channels = input->layout == LAYOUT_IN_SET ? input->channels : recording->channels;
    return channels * recording->samples * (int64_t)recording->element_bytes;
}

uint32_t recording_checksum(const struct recording *recording) {
    size_t values = (size_t)(recording->channels * recording->samples);
    return (uint32_t)crc32_z(0, recording->values, values * recording->element_bytes);
}
