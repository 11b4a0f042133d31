#include "formats/export.h"

#include "formats/channel_types.h"
#include "formats/edf/resampling.h"
#include "formats/events.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* In the file's order, as MNE-Python has them. */
static void list_channels(struct export *export, bool takes_other_rates) {
    const struct input *own = &export->recording->input;
    struct input *input = &export->input;
    input->channels = input->unread_count = 0;
    for (int64_t i = 0, u = 0; i <= own->channels; i++) {
        for (; takes_other_rates && u < own->unread_count; u++) {
            const struct other_rate *signal = own->unread[u].other_rate;
            if (signal && signal->channels_before > i)
                break;
            if (!signal)
                continue;
            export->channels[input->channels].from = signal;
            input->sensors[input->channels++] = signal->sensor;
        }
        if (i == own->channels)
            break;
        export->places[i] = input->channels;
        export->channels[input->channels].source = i;
        input->sensors[input->channels++] =
            own->sensors ? own->sensors[i]
                         : (struct sensor){.label = "", .type = "", .unit = MICROVOLTS};
    }
}

static bool has_label(const struct input *input, int64_t from, const char *label) {
    for (int64_t i = from; i < input->channels; i++)
        if (strcmp(input->sensors[i].label, label) == 0)
            return true;
    return false;
}

/* As MNE-Python does it: T8-P8-0 and T8-P8-1, and EEG 000 for no label. */
static void make_labels_unique(struct context *cx, struct input *input, bool needs_labels) {
    for (int64_t i = 0; i < input->channels; i++) {
        const char *label = input->sensors[i].label;
        if (*label ? !has_label(input, i + 1, label) : !needs_labels)
            continue;
        for (int64_t k = i, number = 0; k < input->channels; k++) {
            const char *unique = label;
            number = *label ? number : k;
            if (strcmp(input->sensors[k].label, label) != 0)
                continue;
            while (unique && has_label(input, 0, unique))
                unique = *label ? context_format(cx, "%s-%" PRId64, label, number++)
                                : context_format(cx, "EEG %03" PRId64, number++);
            input->sensors[k].label = unique ? unique : label;
        }
    }
}

/* MNE-Python takes a BrainVision channel without coordinates for no EEG, if others have them. So
 * positions that come from labels alone are written only where they change no type. */
static void drop_guessed_positions(struct input *input, bool was_brainvision) {
    struct sensor *end = input->sensors + input->channels;
    bool is_complete = true, is_measured = false;
    for (struct sensor *sensor = input->sensors; sensor < end; sensor++) {
        is_complete &= sensor->is_auxiliary || sensor->source != POSITION_NONE;
        is_measured |= sensor->source > POSITION_FROM_LABEL;
    }
    for (struct sensor *sensor = input->sensors; sensor < end; sensor++)
        if (sensor->source == POSITION_FROM_LABEL &&
            (was_brainvision || !(is_complete || is_measured)))
            sensor->source = POSITION_NONE;
}

enum status export_plan(struct context *cx, const struct recording *recording,
                        enum export_format format, struct export *export) {
    const struct input *own = &recording->input;
    const int64_t most = own->channels + own->unread_count;
    struct input *input = &export->input;
    *export = (struct export){recording,
                              *own,
                              context_alloc(cx, most, sizeof *export->channels),
                              context_alloc(cx, own->channels, sizeof *export->places),
                              recording->element_bytes,
                              true};
    input->sensors = context_alloc(cx, most, sizeof *input->sensors);
    input->events = arena_copy(&cx->arena, own->events, own->event_count, sizeof *own->events);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    list_channels(export, format != EXPORT_FLOATS);
    for (int64_t e = 0; e < input->event_count; e++)
        if (input->events[e].channel)
            input->events[e].channel = export->places[input->events[e].channel - 1] + 1;
    for (int64_t i = 0; format != EXPORT_FLOATS && i < input->channels; i++) {
        const struct sensor *sensor = &input->sensors[i];
        struct export_channel *channel = &export->channels[i];
        channel->holds_codes = sensor->holds_codes;
        channel->is_magnified = format == EXPORT_SET && own->from_amplifier &&
                                strcmp(type_for_bids(sensor), "TRIG") == 0 &&
                                unit_microvolts(sensor->unit) == 0;
        export->is_verbatim &= !channel->from && !channel->holds_codes && !channel->is_magnified;
    }
    make_labels_unique(cx, input, format == EXPORT_BRAINVISION);
    if (format == EXPORT_BRAINVISION)
        drop_guessed_positions(input, path_has_extension(own->run_files.items[0], ".vhdr"));
    if (format == EXPORT_SET && !own->sensors)
        input->sensors = NULL;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status export_resample(struct context *cx, struct export *export) {
    int64_t count = export->input.channels - export->recording->channels;
    if (count == 0)
        return STATUS_OK;
    const struct other_rate **signals = context_alloc(cx, count, sizeof(struct other_rate *));
    float **values = context_alloc(cx, count, sizeof *values);
    if (!signals || !values)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0, k = 0; i < export->input.channels; i++)
        if (export->channels[i].from)
            signals[k++] = export->channels[i].from;
    TRY(edf_resample(cx, &export->recording->input, signals, count, values));
    for (int64_t i = 0, k = 0; i < export->input.channels; i++)
        if (export->channels[i].from)
            export->channels[i].resampled = values[k++];
    return STATUS_OK;
}

/* MNE-Python takes all of a set's channels for microvolts, and cuts a trigger's fraction off. */
static float magnified(double code) {
    float value = (float)(1e6 * code);
    return fabs(value * 1e-6) < fabs(code) ? nextafterf(value, 2 * value) : value;
}

const void *export_arrange(const struct export *export, struct piece piece, void *room) {
    const int64_t width = export->input.channels, own_width = export->recording->channels;
    const bool is_wide = export->recording->element_bytes == sizeof(double);
    if (export->is_verbatim && export->element_bytes == export->recording->element_bytes)
        return piece.values;
    for (int64_t t = 0; t < piece.count; t++)
        for (int64_t i = 0; i < width; i++) {
            const struct export_channel *channel = &export->channels[i];
            int64_t at = t * own_width + channel->source;
            double value = channel->resampled ? channel->resampled[piece.first + t]
                           : is_wide          ? ((double *)piece.values)[at]
                                              : ((float *)piece.values)[at];
            if (channel->holds_codes)
                value = trigger_code(value);
            if (channel->is_magnified)
                value = magnified(value);
            if (export->element_bytes == sizeof(double))
                ((double *)room)[t * width + i] = value;
            else if (isinf(((float *)room)[t * width + i] = (float)value) && isfinite(value))
                return NULL;
        }
    return room;
}
