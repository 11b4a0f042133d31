#include "formats/joined.h"

#include "cudaica.h"
#include "formats/events.h"
#include "formats/labels.h"
#include "formats/reader.h"

#include <inttypes.h>
#include <math.h>

/* Headers round the duration of a record or of a sample. */
#define RATE_TOLERANCE 1e-5

static enum status check_alike(struct context *cx, const struct joined_run *first,
                               const struct joined_run *run) {
    const struct input *a = &first->recording.input, *b = &run->recording.input;
    if (fabs(a->sample_rate - b->sample_rate) > RATE_TOLERANCE * a->sample_rate)
        return FAIL(cx, STATUS_DATA,
                    "%s is sampled at %g Hz and %s at %g Hz; recordings that are joined need one "
                    "rate, so resample them or decompose them apart",
                    first->path, a->sample_rate, run->path, b->sample_rate);
    for (const struct joined_run *earlier = first; earlier < run; earlier++)
        if (paths_are_one_file(earlier->recording.input.samples_file, b->samples_file))
            return FAIL(cx, STATUS_DATA, "%s and %s are the same recording; give it once",
                        earlier->path, run->path);
    return STATUS_OK;
}

static bool has_labels(const struct input *input) {
    for (int64_t i = 0; input->sensors && i < input->channels; i++)
        if (*input->sensors[i].label)
            return true;
    return false;
}

static enum status match_channels(struct context *cx, const struct joined_run *first,
                                  struct joined_run *run) {
    const struct input *a = &first->recording.input, *b = &run->recording.input;
    const char **labels = context_alloc(cx, a->channels, sizeof(char *));
    run->channels = context_alloc(cx, a->channels, sizeof *run->channels);
    if (!labels || !run->channels)
        return FAIL_MEMORY(cx);
    if (has_labels(a) != has_labels(b) || (!has_labels(a) && a->channels != b->channels))
        return FAIL(cx, STATUS_DATA, "cannot match the channels of %s and %s, as %s has no labels",
                    first->path, run->path, has_labels(a) ? run->path : first->path);
    for (int64_t i = 0; i < a->channels; i++) {
        run->channels[i] = i;
        labels[i] = a->sensors ? a->sensors[i].label : "";
    }
    return has_labels(a) ? labels_find(cx, b, labels, a->channels, run->channels) : STATUS_OK;
}

/* A channel that is bad in one run would spoil the whole. */
static void merge_sensors(const struct joined_run *run, struct input *whole) {
    const struct sensor *own = run->recording.input.sensors;
    for (int64_t i = 0; whole->sensors && own && i < whole->channels; i++) {
        if (run->channels[i] < 0)
            continue;
        struct sensor *sensor = &whole->sensors[i];
        const struct sensor *same = &own[run->channels[i]];
        sensor->step = fmax(sensor->step, same->step);
        sensor->is_bad |= same->is_bad;
        if (same->is_auxiliary && !sensor->is_auxiliary) {
            sensor->is_auxiliary = true;
            sensor->type = same->type;
        }
    }
}

/* What only a later run has cannot be used, but `channels` may name it to leave it out. */
static enum status list_extra_channels(struct context *cx, const struct joined_run *run,
                                       struct input *whole) {
    const struct input *own = &run->recording.input;
    bool *is_matched = context_alloc(cx, own->channels, sizeof *is_matched);
    const char *reason = context_format(cx, "not in %s", whole->joined->path);
    if (!is_matched || !reason)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < whole->channels; i++)
        if (run->channels[i] >= 0)
            is_matched[run->channels[i]] = true;
    for (int64_t i = 0; own->sensors && i < own->channels; i++) {
        const struct sensor *sensor = &own->sensors[i];
        if (!is_matched[i] && !recording_unread_signal(whole, sensor->label))
            whole->unread[whole->unread_count++] = (struct unread_signal){
                sensor->label, reason, .is_missed = !sensor->is_auxiliary && !sensor->is_bad};
    }
    for (int64_t i = 0; i < own->unread_count; i++)
        if (!recording_unread_signal(whole, own->unread[i].label))
            whole->unread[whole->unread_count++] = own->unread[i];
    return STATUS_OK;
}

/* Epochs stay epochs, so they must be of one length. */
static enum status join_lengths(struct context *cx, const struct joined_run *runs,
                                int64_t *run_starts, struct recording *whole) {
    struct input *input = &whole->input;
    const struct joined_run *epoched = NULL;
    for (int64_t r = 0; r < input->runs; r++) {
        run_starts[r] = whole->samples;
        whole->samples += runs[r].recording.samples;
        if (whole->samples > CUDAICA_MAX_SAMPLES)
            return FAIL(cx, STATUS_DATA, "the recordings are past the limit of %.0e samples",
                        (double)CUDAICA_MAX_SAMPLES);
        epoched = !epoched && runs[r].recording.input.epochs > 1 ? &runs[r] : epoched;
    }
    input->frames = epoched ? epoched->recording.input.frames : whole->samples;
    input->epochs = whole->samples / input->frames;
    for (int64_t r = 0; epoched && r < input->runs; r++)
        if (runs[r].recording.input.frames != input->frames)
            return FAIL(cx, STATUS_DATA,
                        "%s has epochs of %" PRId64 " samples and %s does not; join continuous "
                        "recordings, or epochs of one length",
                        epoched->path, input->frames, runs[r].path);
    return STATUS_OK;
}

static const struct reader joined_reader = {
    .name = "recording",
    .describes_itself = true,
};

/* -1 for a channel that only this run has. */
static int64_t number_in_whole(const struct joined_run *run, const struct input *whole,
                               int64_t number) {
    for (int64_t i = 0; i < whole->channels; i++)
        if (run->channels[i] == number - 1)
            return i + 1;
    return -1;
}

static enum status add_run(struct context *cx, struct joined_run *run, int64_t start,
                           struct recording *whole) {
    struct input *input = &whole->input;
    const struct input *own = &run->recording.input;
    TRY(match_channels(cx, input->joined, run));
    merge_sensors(run, input);
    TRY(list_extra_channels(cx, run, input));
    if (run->recording.element_bytes > whole->element_bytes)
        whole->element_bytes = run->recording.element_bytes;
    input->from_amplifier |= own->from_amplifier;
    paths_add(cx, &input->run_files, run->path);
    for (int64_t i = 0; i < own->files.count; i++)
        paths_add(cx, &input->files, own->files.items[i]);
    for (int64_t i = 0; i < own->sidecars.count; i++)
        paths_add(cx, &input->sidecars, own->sidecars.items[i]);
    for (int64_t i = 0; i < own->event_count; i++) {
        struct event event = own->events[i];
        event.first += start;
        event.onset += (double)start;
        event.row = 0;
        if (event.channel)
            event.channel = number_in_whole(run, input, event.channel);
        if (event.channel >= 0)
            events_add(cx, input, event);
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status joined_describe(struct context *cx, struct joined_run *runs, int64_t count,
                            struct recording *whole) {
    const struct input *first = &runs->recording.input;
    int64_t signals = 0, *run_starts = context_alloc(cx, count, sizeof *run_starts);
    for (int64_t r = 0; r < count; r++) {
        TRY(check_alike(cx, runs, &runs[r]));
        signals += runs[r].recording.input.channels + runs[r].recording.input.unread_count;
    }
    *whole = (struct recording){
        .reader = &joined_reader,
        .input = {.channels = first->channels,
                  .sample_rate = first->sample_rate,
                  .sensors = first->sensors ? arena_copy(&cx->arena, first->sensors,
                                                         first->channels, sizeof(struct sensor))
                                            : NULL,
                  .samples_file = first->samples_file,
                  .layout = LAYOUT_JOINED,
                  .runs = count,
                  .run_starts = run_starts,
                  .unread = context_alloc(cx, signals, sizeof(struct unread_signal)),
                  .date = first->date,
                  .line_frequency = first->line_frequency,
                  .epoch_start = first->epoch_start,
                  .joined = runs}};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(join_lengths(cx, runs, run_starts, whole));
    for (int64_t r = 0; r < count; r++)
        TRY(add_run(cx, &runs[r], run_starts[r], whole));
    return STATUS_OK;
}

enum status joined_check_channels(struct context *cx, const struct recording *whole) {
    const struct input *input = &whole->input;
    for (const struct joined_run *run = input->joined; run < input->joined + input->runs; run++) {
        const char *label = NULL;
        int64_t lacking = 0;
        for (int64_t i = 0; i < whole->channels; i++)
            if (run->channels[recording_channel_number(whole, i) - 1] < 0 && lacking++ == 0)
                label = recording_channel_sensor(whole, i)->label;
        if (lacking == 0)
            continue;
        const struct unread_signal *unread = recording_unread_signal(&run->recording.input, label);
        const char *more = context_format(cx, ", and %" PRId64 " more", lacking - 1);
        return FAIL(cx, STATUS_DATA,
                    "%s lacks the channel %s of %s%s%s%s; recordings that are joined need the same "
                    "channels, so leave out the others, as in --channels '-%s'",
                    run->path, label, input->joined->path, unread ? ", as there it is " : "",
                    unread ? unread->reason : "", lacking > 1 && more ? more : "", label);
    }
    return STATUS_OK;
}
