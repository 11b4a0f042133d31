#include "compare/settings.h"

#include "compare/compare.h"
#include "job/keys.h"

#include <string.h>

static const char *const shape_keys[] = {"chans", "frames", "epochs", "datatype", "srate", NULL};
static const char *const sample_keys[] = {"highpass", "reject", "exclude", "decimate", NULL};

static bool is_given(const struct job *job, const char *name) {
    return job->given[key_find(name) - job_keys] != NOT_GIVEN;
}

static enum status suggest(struct context *cx, struct job *job, const struct results *side,
                           const char *name) {
    const char *text = results_setting(side, name);
    return text && !is_given(job, name) ? key_set(cx, job, key_find(name), text, GIVEN_AS_OPTION)
                                        : STATUS_OK;
}

static bool agree(const struct results sides[2], const char *name) {
    const char *a = results_setting(&sides[0], name), *b = results_setting(&sides[1], name);
    return !sides[0].report_file || !sides[1].report_file || (a && b && strcmp(a, b) == 0);
}

static enum status take_recording(struct context *cx, const struct results *side, struct job *job) {
    if (!side->report_file)
        return FAIL(cx, STATUS_SCRIPT,
                    "no report of cudaica's names the recording, so name it: " COMPARE_USAGE
                    ", or --DataFile with --chans and --frames");
    for (int64_t r = 1; r < side->run_count; r++)
        paths_add(cx, &job->later_runs, side->runs[r].path);
    TRY(suggest(cx, job, side, "channels")); /* it may leave out some that a later run lacks */
    return key_set(cx, job, key_find("DataFile"), side->runs[0].path, GIVEN_AS_OPTION);
}

/* Samples are prepared as for training only where both were, so that neither is favoured. */
enum status settings_complete(struct context *cx, const struct results sides[2], struct job *job) {
    const struct results *leader = &sides[!sides[0].report_file];
    if (!job->data_file)
        TRY(take_recording(cx, leader, job));
    for (const char *const *name = shape_keys; *name; name++)
        if (!recording_describes_itself(job->data_file))
            TRY(suggest(cx, job, leader, *name));
    for (const char *const *name = sample_keys; *name; name++)
        if (agree(sides, *name))
            TRY(suggest(cx, job, leader, *name));

    /* Nothing is trained or written, and the rank must be no obstacle. */
    static const char *const fixed[][2] = {{"WeightsOutFile", "/dev/null"},
                                           {"SphereFile", "/dev/null"},
                                           {"device", "cpu"},
                                           {"engine", "auto"},
                                           {"dropchannels", "off"},
                                           {"precision", "mixed"},
                                           {"pca", "auto"}};
    for (size_t i = 0; i < sizeof fixed / sizeof *fixed; i++)
        TRY(key_set(cx, job, key_find(fixed[i][0]), fixed[i][1], GIVEN_AS_OPTION));
    return job_complete(cx, job);
}
