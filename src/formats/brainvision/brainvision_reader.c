/* BrainVision: a header (.vhdr), which names a file of samples and one of markers. */
#include "formats/reader.h"

#include "cudaica.h"
#include "formats/brainvision/markers.h"
#include "formats/brainvision/sections.h"
#include "formats/channel_types.h"
#include "formats/positions/head.h"
#include "formats/raw_file.h"
#include "formats/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define COMMON "Common Infos"
#define BINARY "Binary Infos"

enum { MOST_HEADER_BYTES = 8 << 20, MOST_HISTORY_BYTES = 16 << 10 };

struct header {
    struct context *cx;
    const char *path;
    struct sections sections;
    const char *surplus_channel; /* a key past NumberOfChannels */
};

struct companion {
    const char *key;
    const char *extensions[4]; /* that it may have with the header's own name */
};
static const struct companion samples_file = {"DataFile", {".eeg", ".dat", ".EEG"}},
                              marker_file = {"MarkerFile", {".vmrk", ".VMRK"}};

static const char *value_of(const struct header *header, const char *section, const char *key,
                            const char *absent) {
    return sections_find(&header->sections, section, key, absent);
}

static enum status fail_value(const struct header *header, const char *key, const char *value) {
    if (!*value)
        return FAIL(header->cx, STATUS_DATA, "the header %s is damaged or cut short: it has no %s",
                    header->path, key);
    return FAIL(header->cx, STATUS_DATA, "the header %s has %s '%.100s', which cannot be read",
                header->path, key, value);
}

/* One that may be 0 may be absent. */
static enum status read_count(const struct header *header, const char *section, const char *key,
                              int64_t least, int64_t most, int64_t *count) {
    const char *value = value_of(header, section, key, least ? "" : "0");
    double number = text_number(value);
    if (number > (double)most)
        return FAIL(header->cx, STATUS_DATA, "the header %s has %s %s, past the limit of %" PRId64,
                    header->path, key, value, most);
    if (!(number >= (double)least) || number != floor(number))
        return fail_value(header, key, value);
    *count = (int64_t)number;
    return STATUS_OK;
}

/* Renaming the three files leaves the old names in the header. Null if it names none and there is
 * none; the file that it names if there is neither. */
static const char *locate(const struct header *header, const struct companion *companion) {
    struct context *cx = header->cx;
    const char *name = value_of(header, COMMON, companion->key, NULL), *named = NULL, *own = NULL;
    if (name)
        named = strncmp(name, "$b", 2) == 0 ? path_with_extension(cx, header->path, name + 2)
                                            : path_beside(cx, header->path, name);
    for (const char *const *extension = companion->extensions; *extension && !own; extension++) {
        own = path_with_extension(cx, header->path, *extension);
        own = own && path_is_listed(own) ? own : NULL;
    }
    if (!own || !named)
        return own ? own : named;
    if (!path_is_listed(named)) {
        context_note(cx, "the header %s names %s, which is not there; using %s", header->path,
                     named, own);
        return own;
    }
    const char *own_stem = path_with_extension(cx, own, "");
    const char *named_stem = path_with_extension(cx, named, "");
    if (own_stem && named_stem && strcmp(own_stem, named_stem) != 0 &&
        !paths_are_one_file(own, named))
        context_warn(cx, "using %s, which the header %s names, although %s lies beside it", named,
                     header->path, own);
    return named;
}

static enum status read_encoding(const struct header *header, struct packing *packing) {
    static const char *const names[] = {
        [PACKED_INT16] = "INT_16",          [PACKED_UINT16] = "UINT_16",
        [PACKED_INT24] = "INT_24",          [PACKED_INT32] = "INT_32",
        [PACKED_FLOAT32] = "IEEE_FLOAT_32", [PACKED_FLOAT64] = "IEEE_FLOAT_64"};
    const char *format = value_of(header, COMMON, "DataFormat", "");
    const char *domain = value_of(header, COMMON, "DataType", "TIMEDOMAIN");
    const char *type = value_of(header, BINARY, "BinaryFormat", "");
    int64_t segment_header;
    if (strcasecmp(format, "ASCII") == 0)
        return FAIL(header->cx, STATUS_DATA,
                    "%s is ASCII BrainVision, which cudaica does not read; export it from Analyzer "
                    "as binary, or " CONVERT_WITH_MNE,
                    header->path);
    if (strcasecmp(format, "BINARY") != 0)
        return fail_value(header, "DataFormat", format);
    if (strcasecmp(domain, "TIMEDOMAIN") != 0)
        return fail_value(header, "DataType", domain);
    TRY(read_count(header, BINARY, "SegmentHeaderSize", 0, 0, &segment_header));
    TRY(read_count(header, BINARY, "DataOffset", 0, INT32_MAX, &packing->start));
    for (packing->type = PACKED_INT16; strcasecmp(type, names[packing->type]) != 0; packing->type++)
        if (packing->type == PACKED_FLOAT64)
            return fail_value(header, "BinaryFormat", type);
    packing->is_big_endian = /* the format lets this apply to integers alone */
        packing->type < PACKED_FLOAT32 &&
        strcasecmp(value_of(header, BINARY, "UseBigEndianOrder", "NO"), "YES") == 0;
    return STATUS_OK;
}

/* NAME,REFERENCE,RESOLUTION,UNIT */
static enum status take_channel(const struct header *header, char *fields, bool is_integer,
                                struct sensor *sensor, struct packed_channel *channel) {
    sensor->label = entry_next_field(&fields);
    sensor->reference = entry_next_field(&fields);
    const char *resolution = entry_next_field(&fields), *unit = entry_next_field(&fields);
    if (!isnan(text_number(unit)))
        return FAIL(header->cx, STATUS_DATA,
                    "the header %s gives the channel %s the resolution '%s,%s'; write it with a "
                    "decimal point",
                    header->path, sensor->label, resolution, unit);
    double scale = sensor_guess_type(sensor, *unit ? unit : MICROVOLTS);
    channel->gain = (*resolution ? text_number(resolution) : 1) * scale;
    if (!isfinite(channel->gain))
        return fail_value(header, "the resolution", resolution);
    sensor->step = is_integer ? fabs(channel->gain) : 0;
    return STATUS_OK;
}

/* RADIUS,THETA,PHI. The radius is in millimetres, 1 for an ideal head, or 0 if it is unknown. */
static void take_location(char *fields, struct sensor *sensor) {
    double radius = text_number(entry_next_field(&fields));
    double theta = text_number(entry_next_field(&fields));
    double phi = text_number(entry_next_field(&fields));
    if (!(radius > 0 && radius < 1e6 && fabs(theta) <= 180 && fabs(phi) <= 360))
        return;
    point_from_brainvision(radius == 1 ? MNE_HEAD_RADIUS : radius / 1000, theta, phi,
                           sensor->position);
    sensor->source = POSITION_FROM_FILE;
}

static enum status read_channels(struct header *header, struct packing *packing,
                                 struct input *input) {
    struct context *cx = header->cx;
    TRY(read_count(header, COMMON, "NumberOfChannels", 1, CUDAICA_MAX_CHANNELS, &input->channels));
    input->sensors = context_alloc(cx, input->channels, sizeof *input->sensors);
    packing->channels = context_alloc(cx, input->channels, sizeof *packing->channels);
    if (!input->sensors || !packing->channels)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < header->sections.count; i++) {
        const struct entry *entry = &header->sections.entries[i];
        int64_t described = entry_number(entry, "Channel Infos", "Ch");
        int64_t placed = entry_number(entry, "Coordinates", "Ch");
        if (described > input->channels)
            header->surplus_channel = entry->key;
        else if (described)
            TRY(take_channel(header, entry->value, packing->type < PACKED_FLOAT32,
                             &input->sensors[described - 1], &packing->channels[described - 1]));
        if (placed && placed <= input->channels)
            take_location(entry->value, &input->sensors[placed - 1]);
    }
    for (int64_t i = 0; i < input->channels; i++)
        if (!input->sensors[i].label)
            return FAIL(cx, STATUS_DATA,
                        "the header %s is damaged or cut short: it has NumberOfChannels %" PRId64
                        ", but no Ch%" PRId64,
                        header->path, input->channels, i + 1);
    return STATUS_OK;
}

/* A vectorized file is one record, and a multiplexed one has a record for each sample. */
static enum status read_length(const struct header *header, struct packing *packing,
                               struct input *input) {
    struct context *cx = header->cx;
    const char *path = input->samples_file;
    const char *orientation = value_of(header, COMMON, "DataOrientation", "MULTIPLEXED");
    bool is_vectorized = strcasecmp(orientation, "VECTORIZED") == 0;
    if (!is_vectorized && strcasecmp(orientation, "MULTIPLEXED") != 0)
        return fail_value(header, "DataOrientation", orientation);
    int64_t bytes, declared, trailer, size = packed_size(packing->type);
    TRY(read_count(header, COMMON, "DataPoints", 0, CUDAICA_MAX_SAMPLES, &declared));
    TRY(read_count(header, BINARY, "TrailerSize", 0, INT32_MAX, &trailer));
    TRY(raw_file_size(cx, "the samples", path, &bytes));
    bytes -= packing->start + trailer;
    input->frames = bytes / (size * input->channels);
    bool is_whole = bytes % (size * input->channels) == 0;
    if (header->surplus_channel && (!is_whole || (declared && declared != input->frames)))
        return FAIL(cx, STATUS_DATA,
                    "the header %s describes %s, but has NumberOfChannels %" PRId64, header->path,
                    header->surplus_channel, input->channels);
    if (header->surplus_channel)
        context_warn(cx,
                     "the header %s describes %s, but has NumberOfChannels %" PRId64
                     "; if that is too few, the channels are scrambled",
                     header->path, header->surplus_channel, input->channels);
    if (input->frames < 1)
        return FAIL(cx, STATUS_DATA, "%s is cut short: it holds no whole sample", path);
    if (is_vectorized && (declared ? input->frames < declared : !is_whole))
        return FAIL(cx, STATUS_DATA,
                    "%s is cut short, and as it holds one channel after another, the last are "
                    "missing; copy or export it again",
                    path);
    if (is_vectorized && declared)
        input->frames = declared;
    packing->record_samples = is_vectorized ? input->frames : 1;
    packing->record_bytes = packing->record_samples * size * input->channels;
    for (int64_t i = 0; i < input->channels; i++)
        packing->channels[i].offset = i * packing->record_samples * size;
    if (!declared && !is_whole)
        context_warn(cx, "%s is cut short within a sample; using the %g s that are whole", path,
                     (double)input->frames / input->sample_rate);
    return declared ? packed_check_length(cx, input, (double)declared) : STATUS_OK;
}

/* Analyzer's segments are epochs if they are all of one length. */
static void take_segments(const struct header *header, struct input *input) {
    const char *kind = value_of(header, COMMON, "SegmentationType", "NOTSEGMENTED");
    double length = text_number(value_of(header, COMMON, "SegmentDataPoints", ""));
    if (strcasecmp(kind, "NOTSEGMENTED") == 0 || !(length >= 2) || length != floor(length) ||
        fmod((double)input->frames, length) != 0)
        return;
    input->epochs = input->frames / (int64_t)length;
    input->frames = (int64_t)length;
}

/* Only what cudaica itself wrote there: the rest of a comment may name the patient. */
static void take_comment(struct header *header, struct input *input) {
    for (char *rest = header->sections.comment; rest;) {
        const char *line = text_next(&rest, "\r\n");
        if (strncmp(line, LINE_FREQUENCY_KEY, strlen(LINE_FREQUENCY_KEY)) == 0)
            input->line_frequency = fmax(0, text_number(line + strlen(LINE_FREQUENCY_KEY)));
        if (strncmp(line, HISTORY_KEY, strlen(HISTORY_KEY)) == 0 &&
            (!input->history || strlen(input->history) < MOST_HISTORY_BYTES))
            input->history =
                context_format(header->cx, "%s%s\n", input->history ? input->history : "",
                               line + strlen(HISTORY_KEY));
    }
}

static enum status describe(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    struct header header = {.cx = cx, .path = declared->path};
    struct input *input = &recording->input;
    struct packing *packing = context_alloc(cx, 1, sizeof *packing);
    if (!packing)
        return FAIL_MEMORY(cx);
    TRY(sections_read(cx, "DataFile", header.path, MOST_HEADER_BYTES, &header.sections));
    *input = (struct input){
        .epochs = 1, .layout = LAYOUT_PACKED, .packing = packing, .from_amplifier = true};
    recording->element_bytes = sizeof(float);
    TRY(read_encoding(&header, packing));
    const char *interval = value_of(&header, COMMON, "SamplingInterval", "");
    double microseconds = text_number(interval);
    if (!(microseconds >= 1e-3 && microseconds <= 1e9))
        return fail_value(&header, "SamplingInterval", interval);
    input->sample_rate = 1e6 / microseconds;
    TRY(read_channels(&header, packing, input));
    input->samples_file = locate(&header, &samples_file);
    if (!input->samples_file)
        return cx->arena.exhausted ? FAIL_MEMORY(cx) : fail_value(&header, "DataFile", "");
    if (!path_is_listed(input->samples_file))
        return FAIL(cx, STATUS_DATA,
                    "the samples of %s are in a separate file, and there is no %s; copy it along "
                    "with the header",
                    header.path, input->samples_file);
    TRY(read_length(&header, packing, input));
    take_segments(&header, input);
    take_comment(&header, input);
    sensors_review_types(cx, header.path, input);
    const char *markers = locate(&header, &marker_file);
    if (markers)
        markers_read(cx, markers, input);
    return STATUS_OK;
}

static void list_companions(struct context *cx, const char *path, struct paths *paths) {
    struct context quiet = {0};
    struct header header = {.cx = &quiet, .path = path};
    if (sections_read(&quiet, "", path, MOST_HEADER_BYTES, &header.sections) != STATUS_OK)
        header.sections.count = 0;
    const char *found[] = {locate(&header, &samples_file), locate(&header, &marker_file)};
    for (int i = 0; i < 2; i++)
        if (found[i])
            paths_add(cx, paths, context_format(cx, "%s", found[i]));
    cx->arena.exhausted |= quiet.arena.exhausted;
    context_release(&quiet);
}

static bool claims(const char *path) {
    return path_has_extension(path, ".vhdr");
}

const struct reader brainvision_reader = {
    .name = "recording",
    .describes_itself = true,
    .claims = claims,
    .recognises = sections_recognise,
    .describe = describe,
    .list_companions = list_companions,
};
