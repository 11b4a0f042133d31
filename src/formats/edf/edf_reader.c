/* The header is read leniently, as few recorders keep every rule of the format. */
#include "formats/reader.h"

#include "base/text.h"
#include "cudaica.h"
#include "formats/channel_types.h"
#include "formats/edf/edf.h"
#include "formats/packed.h"
#include "formats/raw_file.h"
#include "formats/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum { BLOCK_BYTES = 256, FIELD_ROOM = 81, MOST_SIGNALS = 9999, MOST_RECORD_SAMPLES = 99999999 };

/* The header is one block about the file, then each field for all the signals in turn. */
struct field {
    int start, width;
    const char *name;
};
static const struct field version = {0, 8, "version"}, recording_id = {88, 80, "recording"},
                          start = {168, 16, "start"}, header_size = {184, 8, "header's size"},
                          variant = {192, 44, "variant"},
                          record_count = {236, 8, "number of records"},
                          duration = {244, 8, "duration of a record"},
                          signal_count = {252, 4, "number of signals"};
static const struct field label = {0, 16, "label"}, unit = {96, 8, "unit"},
                          limits[] = {{104, 8, "physical minimum"},
                                      {112, 8, "physical maximum"},
                                      {120, 8, "digital minimum"},
                                      {128, 8, "digital maximum"}},
                          sample_count = {216, 8, "number of samples in a record"};

struct text {
    char bytes[FIELD_ROOM];
};

static struct text text_of(const char *block, struct field field) {
    struct text padded = {0}, text = {0};
    char *rest = memcpy(padded.bytes, block + field.start, (size_t)field.width);
    const char *trimmed = text_next(&rest, "");
    memcpy(text.bytes, trimmed, strlen(trimmed));
    return text;
}

static struct field of_signal(const struct edf *edf, struct field field, int64_t signal) {
    field.start = (int)(field.start * edf->signal_count + field.width * signal);
    return field;
}

static enum status fail_field(const struct edf *edf, const char *block, struct field field) {
    return FAIL(edf->cx, STATUS_DATA, "the header of %s is damaged: it gives '%s' as the %s",
                edf->path, text_as_utf8(edf->cx, text_of(block, field).bytes), field.name);
}

static enum status read_number(const struct edf *edf, const char *block, struct field field,
                               double *number) {
    *number = text_number(text_of(block, field).bytes);
    return isnan(*number) ? fail_field(edf, block, field) : STATUS_OK;
}

static enum status read_count(const struct edf *edf, const char *block, struct field field,
                              int64_t least, int64_t most, int64_t *count) {
    double number = text_number(text_of(block, field).bytes);
    if (!(number >= (double)least && number <= (double)most) || number != floor(number))
        return fail_field(edf, block, field);
    *count = (int64_t)number;
    return STATUS_OK;
}

/* By the file's first bytes, whatever its name; 0 for neither format. */
static int64_t sample_bytes_of(const char *block) {
    if (memcmp(block, "\377BIOSEMI", (size_t)version.width) == 0)
        return 3;
    return block[1] == ' ' && strcmp(text_of(block, version).bytes, "0") == 0 ? 2 : 0;
}

/* The start is dd.mm.yyhh.mm.ss. EDF+ gives the year in full, as in "Startdate 02-MAR-2002". */
static struct date read_date(const char *block) {
    static const char months[] = "JANFEBMARAPRMAYJUNJULAUGSEPOCTNOVDEC";
    static const int order[] = {2, 1, 0, 3, 4, 5};
    double numbers[6];
    for (int i = 0; i < 6; i++) {
        struct field pair = {start.start + 3 * i - (i >= 3), 2, ""};
        numbers[order[i]] = text_number(text_of(block, pair).bytes);
        if (i >= 3 && isnan(numbers[i]))
            numbers[i] = 0;
    }
    numbers[0] += numbers[0] < 85 ? 2000 : 1900;
    struct text words = text_of(block, recording_id);
    char *rest = words.bytes;
    bool is_full = strcasecmp(text_next(&rest, " "), "Startdate") == 0;
    double day = text_number(text_next(&rest, "-"));
    const char *month = text_next(&rest, "-");
    double year = text_number(text_next(&rest, " "));
    for (size_t m = 0; is_full && !isnan(day + year) && m < 12; m++)
        if (strncasecmp(month, months + 3 * m, 3) == 0)
            memcpy(numbers, (double[]){year, (double)m + 1, day}, 3 * sizeof *numbers);
    return date_from_numbers(numbers);
}

/* Some recorders write another version, and then the rest of the header must vouch for it. */
static bool has_sound_size(const char *block) {
    return text_number(text_of(block, header_size).bytes) ==
           BLOCK_BYTES * (text_number(text_of(block, signal_count).bytes) + 1);
}

static enum status read_opening(struct edf *edf, int64_t file_bytes) {
    char block[BLOCK_BYTES] = "";
    TRY(raw_file_read(edf->cx, "DataFile", edf->path, 0,
                      file_bytes < BLOCK_BYTES ? file_bytes : BLOCK_BYTES, block));
    edf->sample_bytes = sample_bytes_of(block);
    if (!edf->sample_bytes && has_sound_size(block))
        edf->sample_bytes = path_has_extension(edf->path, ".bdf") ? 3 : 2;
    if (!edf->sample_bytes)
        return FAIL(edf->cx, STATUS_DATA,
                    "%s is not an EDF or BDF file: it does not begin as one%s", edf->path,
                    strncmp(block, "SR_RESEARCH", 11) == 0 ? ", but as an EyeLink file" : "");
    if (file_bytes < BLOCK_BYTES)
        return FAIL(edf->cx, STATUS_DATA, "%s is cut short within its header", edf->path);
    TRY(read_count(edf, block, signal_count, 1, MOST_SIGNALS, &edf->signal_count));
    int64_t expected = BLOCK_BYTES * (edf->signal_count + 1);
    if (!has_sound_size(block))
        return FAIL(edf->cx, STATUS_DATA,
                    "the header of %s is damaged: its %" PRId64 " signals take %" PRId64
                    " bytes, which is not the size that it gives",
                    edf->path, edf->signal_count, expected);
    if (file_bytes < expected)
        return FAIL(edf->cx, STATUS_DATA, "%s is cut short within its header", edf->path);
    edf->header_bytes = expected;
    TRY(read_number(edf, block, record_count, &edf->declared_records));
    TRY(read_number(edf, block, duration, &edf->record_seconds));
    if (edf->record_seconds != 0 && !(edf->record_seconds >= 1e-7 && edf->record_seconds < 1e8))
        return fail_field(edf, block, duration);
    edf->date = read_date(block);
    struct text kind = text_of(block, variant);
    edf->may_have_gaps = strncmp(kind.bytes + 1, "DF+D", 4) == 0;
    edf->is_from_biosemi = strcmp(kind.bytes, "24BIT") == 0;
    return STATUS_OK;
}

static enum status read_scale(const struct edf *edf, const char *block, int64_t i) {
    struct edf_signal *signal = &edf->signals[i];
    double limit[4];
    for (int k = 0; k < 4; k++)
        TRY(read_number(edf, block, of_signal(edf, limits[k], i), &limit[k]));
    struct text named = text_of(block, of_signal(edf, unit, i));
    if (strcmp(named.bytes, "-") == 0 || strcasecmp(named.bytes, "n/a") == 0)
        named.bytes[0] = '\0';
    const char *own_unit = context_format(edf->cx, "%s", named.bytes), *name = signal->sensor.label;
    if (!own_unit)
        return FAIL_MEMORY(edf->cx);
    double scale = sensor_guess_type(&signal->sensor, own_unit);
    /* Micromed's MKR is a square wave. */
    signal->may_hold_codes = label_is_trigger(name) && strncasecmp(name, "MKR", 3) != 0;
    if (signal->may_hold_codes && scale != 1) {
        signal->sensor.unit = own_unit;
        scale = 1;
    }
    if (signal->sensor.unit == own_unit &&
        !(signal->sensor.unit = text_from_windows(edf->cx, own_unit)))
        return FAIL_MEMORY(edf->cx);
    double physical = limit[1] - limit[0], digital = limit[3] - limit[2];
    if ((physical == 0 || digital == 0) && !signal->sensor.is_auxiliary)
        context_warn(edf->cx, "%s gives the channel %s no range, so its scale is unknown",
                     edf->path, signal->sensor.label);
    double gain = (physical != 0 ? physical : 1) / (digital != 0 ? digital : 1);
    signal->gain = gain * scale;
    signal->bias = (limit[0] - limit[2] * gain) * scale;
    if (!isfinite(signal->gain + signal->bias))
        return fail_field(edf, block, of_signal(edf, limits[1], i));
    if (edf->sample_bytes == 3 &&
        (strcasecmp(name, "Status") == 0 || strcasecmp(name, "Trigger") == 0)) {
        signal->gain = 1; /* its bits are what counts */
        signal->bias = 0;
        signal->sensor.unit = "";
    }
    signal->sensor.step = fabs(signal->gain);
    return STATUS_OK;
}

static enum status read_signals(struct edf *edf) {
    struct context *cx = edf->cx;
    char *block = context_alloc(cx, edf->signal_count, BLOCK_BYTES);
    edf->signals = context_alloc(cx, edf->signal_count, sizeof *edf->signals);
    if (!block || !edf->signals)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, "DataFile", edf->path, BLOCK_BYTES, edf->signal_count * BLOCK_BYTES,
                      block));
    for (int64_t i = 0; i < edf->signal_count; i++) {
        struct edf_signal *signal = &edf->signals[i];
        const char *name = text_from_windows(cx, text_of(block, of_signal(edf, label, i)).bytes);
        if (!name)
            return FAIL_MEMORY(cx);
        signal->sensor.label = name;
        signal->holds_annotations = *name && strcasecmp(name + 1, "DF Annotations") == 0;
        TRY(read_count(edf, block, of_signal(edf, sample_count, i), 0, MOST_RECORD_SAMPLES,
                       &signal->samples));
        signal->offset = edf->record_bytes;
        edf->record_bytes += signal->samples * edf->sample_bytes;
        if (!signal->holds_annotations)
            TRY(read_scale(edf, block, i));
    }
    return STATUS_OK;
}

/* The samples in a record that most EEG channels have; of equals, the most. 0 without signals. */
static int64_t usual_samples(const struct edf *edf) {
    const struct edf_signal *end = edf->signals + edf->signal_count;
    int64_t best = 0, most_votes = 0;
    for (const struct edf_signal *one = edf->signals; one < end; one++) {
        int64_t votes = 0;
        if (one->samples == best || one->samples == 0)
            continue;
        for (const struct edf_signal *other = edf->signals; other < end; other++)
            if (other->samples == one->samples && !other->holds_annotations)
                votes += other->sensor.is_auxiliary ? 1 : MOST_SIGNALS;
        if (votes > most_votes || (votes > 0 && votes == most_votes && one->samples > best)) {
            most_votes = votes;
            best = one->samples;
        }
    }
    return best;
}

static enum status take_channels(struct edf *edf, struct packing *packing, struct input *input) {
    struct context *cx = edf->cx;
    input->sensors = context_alloc(cx, edf->signal_count, sizeof *input->sensors);
    input->unread = context_alloc(cx, edf->signal_count, sizeof *input->unread);
    packing->channels = context_alloc(cx, edf->signal_count, sizeof *packing->channels);
    for (int64_t i = 0; i < edf->signal_count && !cx->arena.exhausted; i++) {
        struct edf_signal *signal = &edf->signals[i];
        struct packed_channel channel = {signal->offset, signal->gain, signal->bias};
        if (signal->holds_annotations || signal->samples != packing->record_samples) {
            double rate = (double)signal->samples / edf->record_seconds;
            struct other_rate own = {signal->sensor, channel, signal->samples, input->channels};
            struct other_rate *kept = signal->holds_annotations || signal->samples == 0
                                          ? NULL
                                          : arena_copy(&cx->arena, &own, 1, sizeof own);
            signal->taken = kept ? &kept->sensor : NULL;
            input->unread[input->unread_count++] = (struct unread_signal){
                .other_rate = kept,
                .label = signal->sensor.label,
                .reason = signal->holds_annotations ? "read as events"
                                                    : context_format(cx, "sampled at %g Hz", rate)};
            continue;
        }
        packing->channels[input->channels] = channel;
        signal->taken = &input->sensors[input->channels];
        input->sensors[input->channels++] = signal->sensor;
    }
    if (input->channels > CUDAICA_MAX_CHANNELS)
        return FAIL(cx, STATUS_DATA, "%s has %" PRId64 " channels, past the limit of %d", edf->path,
                    input->channels, CUDAICA_MAX_CHANNELS);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* A recorder writes the number of records last, so one that was stopped leaves -1 or 0. */
static enum status take_length(struct edf *edf, int64_t file_bytes, struct input *input) {
    int64_t held = file_bytes - edf->header_bytes, samples = input->packing->record_samples;
    edf->records = held / edf->record_bytes;
    if (edf->records == 0)
        return FAIL(edf->cx, STATUS_DATA,
                    "%s holds no whole record: it is cut short, or its header is damaged (a record "
                    "takes %" PRId64 " bytes, and %" PRId64 " follow the header)",
                    edf->path, edf->record_bytes, held);
    input->frames = edf->records * samples;
    if (edf->declared_records > 0)
        return packed_check_length(edf->cx, input, edf->declared_records * (double)samples);
    context_warn(edf->cx,
                 "%s is unfinished, as its header has no number of records; using the %g s that "
                 "are whole",
                 edf->path, (double)edf->records * edf->record_seconds);
    return STATUS_OK;
}

static enum status describe(struct context *cx, const struct declaration *declared,
                            struct recording *recording) {
    struct edf edf = {.cx = cx, .path = declared->path};
    struct input *input = &recording->input;
    int64_t file_bytes;
    TRY(raw_file_size(cx, "DataFile", edf.path, &file_bytes));
    TRY(read_opening(&edf, file_bytes));
    TRY(read_signals(&edf));
    int64_t samples = usual_samples(&edf);
    if (samples == 0)
        return FAIL(cx, STATUS_DATA, "%s holds no signals, or only annotations", edf.path);
    if (edf.record_seconds == 0) {
        context_warn(cx, "%s gives its records no duration; taking each as 1 s", edf.path);
        edf.record_seconds = 1;
    }
    struct packing *packing = context_alloc(cx, 1, sizeof *packing);
    if (!packing)
        return FAIL_MEMORY(cx);
    *packing = (struct packing){edf.sample_bytes == 3 ? PACKED_INT24 : PACKED_INT16,
                                .start = edf.header_bytes, .record_bytes = edf.record_bytes,
                                .record_samples = samples};
    *input = (struct input){.epochs = 1,
                            .sample_rate = (double)samples / edf.record_seconds,
                            .samples_file = edf.path,
                            .layout = LAYOUT_PACKED,
                            .packing = packing,
                            .date = edf.date,
                            .from_amplifier = true};
    recording->element_bytes = sizeof(float);
    TRY(take_channels(&edf, packing, input));
    TRY(take_length(&edf, file_bytes, input));
    sensors_review_types(cx, edf.path, input);
    return declared->wants_only_shape ? STATUS_OK : edf_read_events(&edf, input);
}

static bool claims(const char *path) {
    return path_has_extension(path, ".edf") || path_has_extension(path, ".bdf");
}

static bool recognises(const char *opening) {
    return sample_bytes_of(opening) != 0;
}

const struct reader edf_reader = {
    .name = "recording",
    .describes_itself = true,
    .claims = claims,
    .recognises = recognises,
    .describe = describe,
};
