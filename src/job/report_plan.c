#include "job/report_plan.h"

#include "base/os/files.h"
#include "job/keys.h"
#include "results/replacing.h"
#include "results/shared_paths.h"

#include <string.h>
#include <zlib.h>

struct sharing {
    struct context *cx;
    const char *from; /* a file in the folder where the paths start; empty for the working one */
};

static const char *share(struct sharing *sharing, const char *path) {
    if (!path || os_facts_of(path).kind == OS_DEVICE_OR_PIPE)
        return path;
    bool is_plain = !os_root_length(path) && *path != '~' && !strstr(path, "..");
    return is_plain && !*sharing->from ? path : path_shared(sharing->cx, sharing->from, path);
}

static struct paths share_all(struct sharing *sharing, struct paths paths) {
    struct paths shared = {0};
    for (int64_t i = 0; i < paths.count; i++)
        paths_add(sharing->cx, &shared, share(sharing, paths.items[i]));
    return shared;
}

static void share_warnings(struct sharing *sharing) {
    struct context *cx = sharing->cx;
    const struct listener listener = cx->messages.listener;
    const struct warning *said = cx->messages.warnings;
    cx->messages.listener = (struct listener){0}; /* it has heard them */
    cx->messages.warnings = NULL;
    for (; said; said = said->next) {
        const char *text = text_shared(cx, sharing->from, said->text);
        context_say(cx, warning_kind(said), "%s", text ? text : "");
    }
    cx->messages.listener = listener;
}

static struct reported_setting *list_settings(struct sharing *sharing, const struct job *job) {
    struct context *cx = sharing->cx;
    struct reported_setting *settings = context_alloc(cx, job_key_count + 1, sizeof *settings),
                            *next = settings;
    for (const struct key *key = job_keys; next && key < job_keys + job_key_count; key++) {
        char buffer[KEY_TEXT_BYTES];
        const char *text = key_applies(job, key) ? key_text(job, key, buffer) : NULL;
        if (key->role == KEY_INPUT || key->role == KEY_OUTPUT)
            text = share(sharing, text);
        if (!key->has_no_effect)
            *next++ = (struct reported_setting){
                key->names[0], text ? context_format(cx, "%s", text) : NULL, key_type(key)};
    }
    return settings;
}

/* Null unless the outputs have the names under which `cudaica apply` looks for them. */
static const char *common_stem(struct sharing *sharing, const struct job *job) {
    const char *paths[] = {job->weights_out_file, job->sphere_file, job->report_file};
    const char *extensions[] = {".wts", ".sph", ".json"}, *dot = strrchr(paths[0], '.');
    size_t length = dot ? (size_t)(dot - paths[0]) : 0;
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (length == 0 || !paths[i] || strncmp(paths[i], paths[0], length) != 0 ||
            strcmp(paths[i] + length, extensions[i]) != 0)
            return NULL;
    const char *weights = share(sharing, paths[0]);
    return weights ? path_with_extension(sharing->cx, weights, "") : NULL;
}

/* Goes on from `checksum` with the bytes of a matrix as its file holds them. */
static uLong add_matrix(uLong checksum, const struct report *report, const char *name) {
    int64_t rows, columns;
    const double *values = cudaica_array(report->result->all, name, &rows, &columns);
    for (int64_t at = 0; at < rows * columns; at++) {
        double wide = values[at % rows * columns + at / rows];
        float narrow = (float)wide;
        checksum = report->writes_doubles ? crc32(checksum, (Bytef *)&wide, sizeof wide)
                                          : crc32(checksum, (Bytef *)&narrow, sizeof narrow);
    }
    return checksum;
}

static enum status identify_runs(struct context *cx, const struct reading *reading,
                                 struct report *report) {
    const struct recording *recording = report->recording;
    const struct selection selection = {recording, .pieces = reading->pieces,
                                        .channels = recording->channels};
    const struct input *input = &recording->input;
    for (int64_t r = 0; r < input->runs; r++) {
        struct reported_run *run = &report->runs[r];
        int64_t first = input->run_starts[r];
        run->samples =
            (r + 1 < input->runs ? input->run_starts[r + 1] : recording->samples) - first;
        TRY(selection_probe(cx, &selection, first, run->samples, run->probes));
        run->checksum = reading->run_checksums[r];
    }
    report->checksum = reading->checksum;
    return stamp_of(cx, input, &report->stamp);
}

enum status report_plan(struct context *cx, const struct job *job,
                        const struct recording *recording, const struct reading *reading,
                        const struct fit *result, struct report *report) {
    const struct input *input = &recording->input;
    const char *own = job->report_file ? job->report_file : job->html_file;
    bool starts_here = os_facts_of(own).kind == OS_DEVICE_OR_PIPE || path_is_below_here(cx, own);
    struct sharing sharing = {cx, .from = starts_here ? "" : own};
    *report = (struct report){.recording = recording,
                              .runs = context_alloc(cx, input->runs, sizeof *report->runs),
                              .writes_doubles = job->doublewrite != 0,
                              .result = result,
                              .starts_in_working_folder = starts_here};
    if (!report->runs)
        return FAIL_MEMORY(cx);
    report->settings = list_settings(&sharing, job);
    report->stem = common_stem(&sharing, job);
    report->samples_file = share(&sharing, input->samples_file);
    report->files = share_all(&sharing, input->files);
    for (int64_t r = 0; r < input->runs; r++)
        report->runs[r].file = share(&sharing, input->run_files.items[r]);
    share_warnings(&sharing);
    report->output_checksum =
        (uint32_t)add_matrix(add_matrix(0, report, "weights"), report, "sphere");
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);

    return identify_runs(cx, reading, report);
}
