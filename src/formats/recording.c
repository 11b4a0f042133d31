#include "formats/recording.h"

#include "base/counts.h"
#include "formats/bids/names.h"
#include "formats/bids/sidecars.h"
#include "formats/channel_choice.h"
#include "formats/events.h"
#include "formats/joined.h"
#include "formats/labels.h"
#include "formats/positions/head.h"
#include "formats/positions/montage.h"
#include "formats/raw_file.h"
#include "formats/reader.h"

#include <inttypes.h>
#include <string.h>

/* The first to claim a path reads it. Raw floats come last, and take what is left. */
static const struct reader *const readers[] = {&set_reader, &edf_reader, &brainvision_reader,
                                               &raw_reader};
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

void recording_list_companions(struct context *cx, const char *path, struct paths *paths) {
    const struct reader *reader = reader_for(path);
    if (reader->list_companions)
        reader->list_companions(cx, path, paths);
    if (!reader->describes_itself)
        return;
    paths_add(cx, paths, bids_find(cx, path, "channels.tsv"));
    paths_add(cx, paths, bids_find(cx, path, "electrodes.tsv"));
    paths_add(cx, paths, bids_find_events(cx, path));
}

const struct unread_signal *recording_unread_signal(const struct input *input, const char *label) {
    for (int64_t i = 0; i < input->unread_count; i++)
        if (labels_match(input->unread[i].label, label))
            return &input->unread[i];
    return NULL;
}

/* Raw floats may have any name, even a format's. */
static const struct reader *choose_reader(const struct declaration *declared) {
    const struct reader *reader = reader_for(declared->path);
    char opening[OPENING_BYTES + 1] = "";
    struct context quiet = {0};
    int64_t bytes;
    bool is_raw = reader->recognises && declared->chans && declared->frames &&
                  declared->later_runs.count == 0 &&
                  raw_file_size(&quiet, "", declared->path, &bytes) == STATUS_OK &&
                  raw_file_read(&quiet, "", declared->path, 0, smaller(bytes, OPENING_BYTES),
                                opening) == STATUS_OK &&
                  !reader->recognises(opening);
    context_release(&quiet);
    return is_raw ? &raw_reader : reader;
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

static enum status describe_run(struct context *cx, const struct reader *reader,
                                const struct declaration *declared, struct recording *recording) {
    static const int64_t start = 0;
    struct input *input = &recording->input;
    *recording = (struct recording){.reader = reader};
    TRY(reader->describe(cx, declared, recording));
    recording->channels = input->channels;
    recording->samples = input->frames * input->epochs;
    input->runs = 1;
    input->run_starts = &start;
    paths_add(cx, &input->run_files, declared->path);
    struct paths others = input->files;
    input->files = (struct paths){0};
    paths_add(cx, &input->files, declared->path);
    if (strcmp(input->samples_file, declared->path) != 0)
        paths_add(cx, &input->files, input->samples_file);
    for (int64_t i = 0; i < others.count; i++)
        paths_add(cx, &input->files, others.items[i]);
    if (reader->describes_itself) {
        TRY(bids_take_channels(cx, declared->path, input));
        TRY(bids_take_events(cx, declared->path, input));
        if (!declared->locations)
            TRY(bids_take_positions(cx, declared->path, input));
        bids_take_facts(cx, declared->path, input);
    }
    return events_finish(cx, input);
}

static enum status describe_runs(struct context *cx, const struct declaration *declared,
                                 struct recording *recording) {
    int64_t count = 1 + declared->later_runs.count;
    struct joined_run *runs = context_alloc(cx, count, sizeof *runs);
    if (!runs)
        return FAIL_MEMORY(cx);
    for (int64_t r = 0; r < count; r++) {
        const char *path = runs[r].path = r ? declared->later_runs.items[r - 1] : declared->path;
        if (!recording_describes_itself(path))
            return FAIL(cx, STATUS_SCRIPT, "%s is raw floats, which cannot be joined", path);
        TRY(describe_run(cx, reader_for(path),
                         &(struct declaration){.path = path,
                                               .locations = declared->locations,
                                               .wants_only_shape = declared->wants_only_shape},
                         &runs[r].recording));
    }
    return joined_describe(cx, runs, count, recording);
}

/* A file that does not hold the floats declared may be of a format that has no reader. */
static enum status explain_misfit(struct context *cx, const char *path) {
    const char *advice = path_is_listed(path) && !path_has_extension(path, ".fdt")
                             ? recording_advice_on_format(cx, path)
                             : NULL;
    return advice ? FAIL(cx, STATUS_DATA, "%s; %s", cx->messages.failure, advice) : STATUS_DATA;
}

static enum status locate(struct context *cx, const char *locations, struct input *input) {
    struct montage montage;
    if (locations) {
        TRY(montage_read(cx, locations, &montage));
        TRY(montage_apply(cx, &montage, true, input));
        paths_add(cx, &input->sidecars, locations);
    }
    head_locate(input);
    return STATUS_OK;
}

/* Training needs all its channels at each sample, so a mark on any that is used costs the sample.
 */
static void forget_marks_on_unused(struct recording *recording) {
    const struct input *input = &recording->input;
    for (int64_t e = 0; recording->used && e < input->event_count; e++) {
        struct event *event = &input->events[e];
        bool is_used = event->channel == 0;
        for (int64_t i = 0; event->is_bad && !is_used && i < recording->channels; i++)
            is_used = recording->used[i] + 1 == event->channel;
        event->is_bad &= is_used;
    }
}

enum status recording_describe(struct context *cx, const struct declaration *declared,
                               struct recording *recording) {
    bool is_joined = declared->later_runs.count > 0;
    *recording = (struct recording){0};
    enum status status = is_joined ? describe_runs(cx, declared, recording)
                                   : describe_run(cx, choose_reader(declared), declared, recording);
    if (status == STATUS_DATA && recording->reader == &raw_reader)
        return explain_misfit(cx, declared->path);
    TRY(status);
    if (recording->reader->describes_itself)
        TRY(check_declared_shape(cx, declared, recording));
    TRY(locate(cx, declared->locations, &recording->input));
    TRY(channels_choose(cx, declared, recording));
    forget_marks_on_unused(recording);
    return is_joined ? joined_check_channels(cx, recording) : STATUS_OK;
}
