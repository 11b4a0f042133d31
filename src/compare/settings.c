#include "compare/settings.h"

#include "base/os/files.h"
#include "compare/compare.h"
#include "formats/labels.h"
#include "job/keys.h"

#include <inttypes.h>
#include <string.h>

static const char *const shape_keys[] = {"chans", "frames", "epochs", "datatype", "srate", NULL};
static const char *const sample_keys[] = {"highpass", "reject", "exclude", "decimate", NULL};

static bool is_given(const struct job *job, const char *name) {
    return job->given[key_find(name) - job_keys] != NOT_GIVEN;
}

static json_t *setting_in(const struct side *side, const char *name) {
    return json_object_get(json_object_get(side->report, "settings"), name);
}

static enum status suggest(struct context *cx, struct job *job, const char *name,
                           const json_t *value) {
    if (is_given(job, name) || !(json_is_string(value) || json_is_number(value)))
        return STATUS_OK;
    const char *text = json_is_string(value)
                           ? context_format(cx, "%s", json_string_value(value))
                           : context_format(cx, "%.17g", json_number_value(value));
    return text ? key_set(cx, job, key_find(name), text, GIVEN_AS_OPTION) : FAIL_MEMORY(cx);
}

/* The job may have run in another folder, so a file that is not found is sought by its report. */
static const char *locate(struct context *cx, const struct side *side, const char *path) {
    const char *report = side->report_file;
    const char *beside =
        context_format(cx, "%.*s%s", (int)(basename(report) - report), report, basename(path));
    bool has_moved = beside && !os_exists(path) && os_exists(beside);
    return has_moved ? beside : context_format(cx, "%s", path);
}

static enum status take_recording(struct context *cx, const struct side *side, struct job *job) {
    const json_t *input = json_object_get(side->report, "input");
    const json_t *runs = json_object_get(input, "runs");
    const char *first = json_string_value(json_object_get(input, "file"));
    if (!first)
        return FAIL(cx, STATUS_SCRIPT,
                    "no report of cudaica's names the recording, so name it: " COMPARE_USAGE
                    ", or --DataFile with --chans and --frames");
    for (size_t r = 1; r < json_array_size(runs); r++) {
        const char *path = json_string_value(json_object_get(json_array_get(runs, r), "file"));
        paths_add(cx, &job->later_runs, locate(cx, side, path ? path : ""));
    }
    first = locate(cx, side, first);
    return cx->arena.exhausted ? FAIL_MEMORY(cx)
                               : key_set(cx, job, key_find("DataFile"), first, GIVEN_AS_OPTION);
}

/* Samples are prepared as for training only where both were, so that neither is favoured. */
enum status settings_complete(struct context *cx, const struct side sides[2], struct job *job) {
    const struct side *leader = &sides[!sides[0].report], *other = &sides[!!sides[0].report];
    if (!job->data_file)
        TRY(take_recording(cx, leader, job));
    for (const char *const *name = shape_keys; *name; name++)
        if (!recording_describes_itself(job->data_file))
            TRY(suggest(cx, job, *name, setting_in(leader, *name)));
    TRY(suggest(cx, job, "channels", setting_in(leader, "channels")));
    for (const char *const *name = sample_keys; *name; name++)
        if (!other->report || json_equal(setting_in(leader, *name), setting_in(other, *name)))
            TRY(suggest(cx, job, *name, setting_in(leader, *name)));

    /* Nothing is trained or written, and the rank must be no obstacle. */
    static const char *const fixed[][2] = {{"WeightsOutFile", "/dev/null"},
                                           {"SphereFile", "/dev/null"},
                                           {"device", "cpu"},
                                           {"engine", "auto"},
                                           {"precision", "mixed"},
                                           {"pca", "auto"}};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        TRY(key_set(cx, job, key_find(fixed[i][0]), fixed[i][1], GIVEN_AS_OPTION));
    return job_complete(cx, job);
}

enum status settings_check_channels(struct context *cx, const struct side *side,
                                    const struct recording *recording) {
    const json_t *numbers = json_object_get(side->report, "channels_used");
    const json_t *labels = json_object_get(side->report, "channel_labels");
    for (int64_t i = 0; i < recording->channels && i < (int64_t)json_array_size(numbers); i++) {
        const char *theirs = json_string_value(json_array_get(labels, (size_t)i));
        const char *ours =
            recording->input.sensors ? recording_channel_sensor(recording, i)->label : "";
        int64_t number = json_integer_value(json_array_get(numbers, (size_t)i));
        if (theirs && *theirs && *ours ? !labels_match(theirs, ours)
                                       : number != recording_channel_number(recording, i))
            return FAIL(cx, STATUS_DATA,
                        "%s is of other channels: it has %" PRId64
                        " %s where the recording has %" PRId64 " %s",
                        side->weights_file, number, theirs ? theirs : "",
                        recording_channel_number(recording, i), ours);
    }
    return STATUS_OK;
}
