/* After "Specification of BrainVision Core Data Format 1.0". */
#include "formats/brainvision/brainvision_writer.h"

#include "formats/brainvision/markers.h"
#include "formats/brainvision/sections.h"
#include "formats/channel_types.h"
#include "formats/positions/head.h"
#include "formats/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define END "\r\n"

static void put_field(FILE *stream, const char *text, size_t length) {
    for (const char *at = text; at < text + length; at++)
        if (*at == ',')
            fputs("\\1", stream);
        else
            fputc((unsigned char)*at < ' ' ? ' ' : *at, stream);
    fputc(',', stream);
}

static void put_text(FILE *stream, const char *text) {
    put_field(stream, text ? text : "", text ? strlen(text) : 0);
}

static void put_opening(FILE *stream, const char *kind,
                        const struct brainvision_contents *contents) {
    fprintf(stream, "Brain Vision Data Exchange %s Version 1.0" END "; %s" END END, kind,
            contents->stamp);
    fprintf(stream, "[Common Infos]" END "Codepage=UTF-8" END "DataFile=%s" END,
            basename(contents->samples_file));
}

/* A set's trigger is in millionths for MNE-Python, like its other channels, but is no voltage. */
static void put_channel(FILE *stream, const struct input *input, int64_t i) {
    const struct sensor *sensor = &input->sensors[i];
    bool is_sets_trigger = !input->from_amplifier && strcmp(type_for_bids(sensor), "TRIG") == 0;
    const char *unit = *sensor->unit && !is_sets_trigger ? sensor->unit : "n/a";
    fprintf(stream, "Ch%" PRId64 "=", i + 1);
    put_text(stream, sensor->label);
    put_text(stream, sensor->reference);
    fputs(is_sets_trigger ? "0.000001," : "1,", stream);
    for (; *unit; unit++)
        fputc(*unit == ',' || (unsigned char)*unit < ' ' ? ' ' : *unit, stream);
    fputs(END, stream);
}

/* Theta is negative over the left half of the head. */
static void put_coordinates(FILE *stream, const struct sensor *sensor, int64_t i) {
    const double *at = sensor->position, degrees = 180 / M_PI, side = at[0] < 0 ? -1 : 1;
    double radius = hypot(hypot(at[0], at[1]), at[2]);
    fprintf(stream, "Ch%" PRId64 "=", i + 1);
    if (sensor->source == POSITION_NONE)
        fputs("0,0,0" END, stream);
    else
        fprintf(stream, "%.8g,%.8g,%.8g" END,
                fabs(radius - MNE_HEAD_RADIUS) < 1e-9 ? 1 : 1000 * radius,
                side * atan2(hypot(at[0], at[1]), at[2]) * degrees + 0.0,
                atan2(side * at[1], fabs(at[0])) * degrees + 0.0);
}

void brainvision_write_header(struct context *cx, const struct brainvision_contents *contents,
                              FILE *stream) {
    const struct input *input = contents->input;
    bool has_positions = false;
    put_opening(stream, "Header File", contents);
    fprintf(stream, "MarkerFile=%s" END, basename(contents->marker_file));
    fputs("DataFormat=BINARY" END "DataOrientation=MULTIPLEXED" END, stream);
    fprintf(stream, "NumberOfChannels=%" PRId64 END, input->channels);
    fprintf(stream, "SamplingInterval=%.17g" END, 1e6 / input->sample_rate);
    if (input->epochs > 1)
        fprintf(stream, "SegmentationType=MARKERBASED" END "SegmentDataPoints=%" PRId64 END,
                input->frames);
    fputs(END "[Binary Infos]" END "BinaryFormat=IEEE_FLOAT_32" END END "[Channel Infos]" END,
          stream);
    for (int64_t i = 0; i < input->channels; i++) {
        put_channel(stream, input, i);
        has_positions |= input->sensors[i].source != POSITION_NONE;
    }
    fputs(has_positions ? END "[Coordinates]" END : "", stream);
    for (int64_t i = 0; has_positions && i < input->channels; i++)
        put_coordinates(stream, &input->sensors[i], i);
    fputs(END "[Comment]" END, stream);
    if (input->line_frequency > 0)
        fprintf(stream, LINE_FREQUENCY_KEY "%g" END, input->line_frequency);
    char *lines =
        context_format(cx, "%s%s", input->history ? input->history : "", contents->history);
    while (lines)
        fprintf(stream, HISTORY_KEY "%s" END, text_next(&lines, "\n"));
}

/* The length of the kind in a text such as "Stimulus/S  1", as MNE-Python names markers; or 0. */
static size_t kind_within(const char *text) {
    static const char *const kinds[] = {"Stimulus",   "Response",  "Comment", "Marker",
                                        "SyncStatus", "Sync On",   "Scanner", "DC Correction",
                                        BAD_INTERVAL, NEW_SEGMENT, TIME_ZERO};
    size_t length = strcspn(text, "/");
    for (size_t k = 0; text[length] && k < sizeof kinds / sizeof *kinds; k++)
        if (strlen(kinds[k]) == length && strncmp(text, kinds[k], length) == 0)
            return length;
    return 0;
}

/* A trigger's code becomes a stimulus, which MNE-Python turns back into that number. */
static void put_kind_and_name(FILE *stream, const struct event *event) {
    const char *text = event->text;
    size_t length = strlen(text), kind = kind_within(text);
    if (event->kind) {
        put_text(stream, event->kind);
        put_text(stream, event->name);
    } else if (kind) {
        put_field(stream, text, kind);
        put_text(stream, text + kind + 1);
    } else if (event->is_bad || strncasecmp(text, "bad", 3) == 0) {
        put_text(stream, BAD_INTERVAL);
        put_text(stream, text);
    } else if (event->is_boundary) {
        put_text(stream, NEW_SEGMENT);
        put_text(stream, strcasecmp(text, "boundary") == 0 ? "" : text);
    } else if (length > 0 && *text != '0' && strspn(text, "0123456789") == length) {
        fprintf(stream, "Stimulus,S%3s,", text);
    } else {
        put_text(stream, "Comment");
        put_text(stream, text);
    }
}

static void begin_segment(FILE *stream, const struct input *input, int64_t epoch, int64_t *number) {
    const struct date *date = &input->date;
    fprintf(stream, "Mk%" PRId64 "=" NEW_SEGMENT ",,%" PRId64 ",1,0", ++*number,
            epoch * input->frames + 1);
    if (epoch == 0 && date_is_known(*date))
        fprintf(stream, ",%04d%02d%02d%02d%02d%02d%06d", date->year, date->month, date->day,
                date->hour, date->minute, date->second, date->microsecond);
    fputs(END, stream);
}

static bool is_time_zero(const struct event *event) {
    return event->kind && strcasecmp(event->kind, TIME_ZERO) == 0;
}

void brainvision_write_markers(const struct brainvision_contents *contents, FILE *stream) {
    const struct input *input = contents->input;
    double zero = round(-input->epoch_start * input->sample_rate);
    bool needs_zero = input->epochs > 1 && zero >= 0 && zero < (double)input->frames;
    int64_t number = 0, next = 0;
    for (int64_t e = 0; e < input->event_count; e++)
        needs_zero &= !is_time_zero(&input->events[e]);
    put_opening(stream, "Marker File,", contents);
    fputs(END "[Marker Infos]" END, stream);
    for (int64_t epoch = 0; epoch < input->epochs; epoch++) {
        int64_t start = epoch * input->frames, zero_at = needs_zero ? start + (int64_t)zero : -1;
        begin_segment(stream, input, epoch, &number);
        for (;; next++) {
            const struct event *event = next < input->event_count ? &input->events[next] : NULL;
            bool is_within = event && event->first < start + input->frames;
            if (zero_at >= 0 && (!is_within || event->first >= zero_at)) {
                fprintf(stream, "Mk%" PRId64 "=" TIME_ZERO ",,%" PRId64 ",1,0" END, ++number,
                        zero_at + 1);
                zero_at = -1;
            }
            if (!is_within)
                break;
            fprintf(stream, "Mk%" PRId64 "=", ++number);
            put_kind_and_name(stream, event);
            fprintf(stream, "%" PRId64 ",%" PRId64 ",%" PRId64 END, event->first + 1,
                    event->is_boundary && event->kind ? 1 : event->count, event->channel);
        }
    }
}
