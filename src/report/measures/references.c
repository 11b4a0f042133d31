#include "report/measures/references.h"

#include <string.h>

static enum organ organ_named(const char *name) {
    if (strcasestr(name, "EOG"))
        return ORGAN_EYE;
    return strcasestr(name, "ECG") || strcasestr(name, "EKG") ? ORGAN_HEART : ORGAN_NONE;
}

enum organ sensor_organ(const struct sensor *sensor) {
    enum organ organ = organ_named(sensor->type);
    return organ != ORGAN_NONE ? organ : organ_named(sensor->label);
}

/* Where an input's channel lies in the recording's samples, or -1. */
static int64_t place_of(const struct recording *recording, int64_t channel) {
    for (int64_t i = 0; i < recording->channels; i++)
        if (recording_channel_number(recording, i) == channel + 1)
            return i;
    return -1;
}

static double value_at(const struct recording *recording, int64_t index) {
    return recording->element_bytes == sizeof(double) ? ((const double *)recording->values)[index]
                                                      : ((const float *)recording->values)[index];
}

/* Less the first sample, so that float32 loses nothing to an offset. */
static void gather(const struct recording *from, const struct references *references, float *rows) {
    for (int64_t r = 0; r < references->count; r++) {
        int64_t place = place_of(from, references->channel[r]);
        for (int64_t t = 0; t < from->samples; t++)
            rows[t * references->count + r] =
                (float)(value_at(from, place + from->channels * t) - value_at(from, place));
    }
}

/* In a context of its own, or the reader's warnings would be given twice. */
static bool gather_from_file(struct context *cx, const struct recording *recording,
                             struct references *references, float *rows) {
    struct context reading = {.workers = cx->workers};
    struct recording others = *recording;
    others.channels = references->count;
    others.used = references->channel;
    others.allocation = others.values = NULL;
    bool was_read = recording_read(&reading, &others) == STATUS_OK;
    if (was_read)
        gather(&others, references, rows);
    else
        context_note(cx, "the components are not compared with the EOG and ECG channels: %s",
                     reading.messages.failure);
    recording_release(&others);
    context_release(&reading);
    return was_read;
}

enum status references_read(struct context *cx, const struct recording *recording,
                            const struct timeline *timeline, struct references *references) {
    const struct input *input = &recording->input;
    int64_t count = 0, of_organ[ORGAN_HEART + 1] = {0};
    bool all_used = true;
    *references = (struct references){0};
    for (int64_t i = 0; input->sensors && i < input->channels; i++) {
        enum organ organ = sensor_organ(&input->sensors[i]);
        /* The eyes' many channels must leave room for the heart's. */
        int64_t room = organ == ORGAN_EYE ? MOST_REFERENCES - 2 : 2;
        if (organ == ORGAN_NONE || input->sensors[i].is_bad || of_organ[organ]++ >= room)
            continue;
        references->organ[count] = organ;
        references->channel[count++] = i;
        all_used &= place_of(recording, i) >= 0;
    }
    if (count == 0)
        return STATUS_OK;

    float *rows = context_alloc(cx, count * timeline->samples, sizeof *rows);
    references->signals = context_alloc(cx, count * timeline->samples, sizeof *rows);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    references->count = count;
    if (all_used) {
        gather(recording, references, rows);
    } else if (!gather_from_file(cx, recording, references, rows)) {
        references->count = 0;
        return STATUS_OK;
    }
    TRY(timeline_prepare(cx, timeline, rows, count));
    for (int64_t r = 0; r < count; r++)
        timeline_standardise(timeline, rows + r, count,
                             references->signals + r * timeline->samples);
    return STATUS_OK;
}
