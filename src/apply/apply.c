#include "apply/apply.h"

#include "apply/account.h"
#include "apply/attachment.h"
#include "apply/destination.h"
#include "apply/samples.h"
#include "base/linalg.h"
#include "base/os/files.h"
#include "formats/raw_file.h"
#include "results/identity.h"
#include "results/shared_paths.h"

#include <inttypes.h>
#include <math.h>

struct run {
    const char *path;
    struct recording recording;
    struct selection selection; /* the channels of the results */
    struct cleaning cleaning;
    struct destination destination;
};

struct application {
    struct context *cx;
    const struct apply_request *request;
    struct results results;
    struct component_choice choice;
    struct run *runs;
    int64_t run_count;
};

/* Raw floats are taken to be like the recording that was decomposed, and as long as their file. */
static enum status complete_shape(struct context *cx, const struct results *results,
                                  struct declaration *declared) {
    const struct input *trained = &results->input;
    int64_t bytes;
    if (!declared->chans)
        declared->chans = trained->channels;
    if (declared->frames)
        return STATUS_OK;
    TRY(raw_file_size(cx, "the recording", declared->path, &bytes));
    bool wide = declared->datatype == DATATYPE_AUTO ? results->input_is_wide
                                                    : declared->datatype == DATATYPE_FLOAT64;
    int64_t step = declared->chans * declared->epochs * (wide ? 8 : 4);
    if (bytes % step != 0)
        return FAIL(cx, STATUS_DATA,
                    "%s has %" PRId64 " bytes, which is no whole number of samples of %" PRId64
                    " channels as %s; give its shape with --chans and --frames",
                    declared->path, bytes, declared->chans, wide ? "float64" : "float32");
    declared->frames = bytes / step;
    if (declared->epochs == 1 && declared->frames == trained->frames * trained->epochs) {
        declared->frames = trained->frames;
        declared->epochs = trained->epochs;
    }
    return STATUS_OK;
}

/* The file of locations that the job was given, if it is still there. */
static const char *jobs_locations(struct context *cx, const struct results *results) {
    const char *name = results_setting(results, "locations");
    const char *report = results_setting(results, "ReportFile");
    const char *path =
        name ? path_from_report(cx, results->report_file, report ? report : "", name) : NULL;
    if (path && !path_is_listed(path))
        context_note(cx, "the locations of the decomposition, %s, are not there; give --locations",
                     path);
    return path && path_is_listed(path) ? path : NULL;
}

static enum status describe(const struct application *application, struct run *run) {
    struct context *cx = application->cx;
    struct declaration declared = application->request->declared;
    declared.path = run->path;
    declared.later_runs = (struct paths){0};
    declared.epochs = declared.epochs ? declared.epochs : 1;
    declared.channels = NULL; /* every one, bad and auxiliary too */
    if (!declared.locations)
        declared.locations = jobs_locations(cx, &application->results);
    if (!recording_describes_itself(declared.path))
        TRY(complete_shape(cx, &application->results, &declared));
    TRY(recording_describe(cx, &declared, &run->recording));

    double *rate = &run->recording.input.sample_rate, given = application->request->sample_rate;
    if (*rate > 0 && given > 0 && fabs(*rate - given) > 1e-4 * given)
        return FAIL(cx, STATUS_DATA, "--srate is %g, but %s was sampled at %g Hz; leave it out",
                    given, run->path, *rate);
    if (*rate == 0)
        *rate = given > 0 ? given : application->results.input.sample_rate;
    if (*rate == 0 && run->destination.format == EXPORT_BRAINVISION)
        return FAIL(cx, STATUS_SCRIPT, "BrainVision needs the sample rate of %s; give --srate",
                    run->path);
    if (*rate == 0 && run->destination.format == EXPORT_SET &&
        !path_has_extension(run->path, ".set"))
        context_warn(cx, "the sample rate of %s is unknown, so the set says 1 Hz; give --srate",
                     run->path);
    return STATUS_OK;
}

static enum status plan_cleaning(const struct application *application, struct run *run) {
    struct context *cx = application->cx;
    const struct results *results = &application->results;
    int64_t count = application->choice.removed_count, c = results->channels;
    double *unmixing = context_doubles(cx, count * c), *maps = context_doubles(cx, count * c);
    if (!unmixing || !maps)
        return FAIL_MEMORY(cx);
    for (int64_t r = 0; r < count; r++)
        for (int64_t i = 0, k = application->choice.removed[r]; i < c; i++) {
            unmixing[r * c + i] = results->unmixing[k * c + i];
            maps[r * c + i] = results->maps[i * results->components + k];
        }
    run->cleaning = (struct cleaning){&run->recording, run->selection.indices, c, count, unmixing,
                                      .maps = maps};
    return repair_plan(cx, &application->request->repair, &run->recording.input,
                       run->selection.indices, c, &run->cleaning.repair);
}

/* Leaves the run open. */
static enum status check_run(struct application *application, struct run *run) {
    struct context *cx = application->cx;
    bool force = application->request->force;
    TRY(describe(application, run));
    run->selection = (struct selection){&run->recording, .path = run->path};
    TRY(pieces_open(cx, &run->recording, &run->selection.pieces));
    TRY(results_bind(cx, &application->results, &run->selection, force));
    TRY(plan_cleaning(application, run));
    TRY(destination_plan(cx, &application->results, &run->cleaning, &run->destination));
    return force ? STATUS_OK
                 : destination_check_replacing(cx, &application->results, &run->selection,
                                               &run->destination);
}

static enum status write_run(const struct application *application, struct run *run) {
    struct context *cx = application->cx;
    struct destination *destination = &run->destination;
    struct set_contents contents = {
        .results = path_shared(cx, destination->path, application->results.stem),
        .removed = application->choice.removed,
        .removed_count = application->choice.removed_count,
        .history = account_history(cx, &application->results, &application->choice, &run->cleaning),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (destination->format == EXPORT_SET)
        TRY(attachment_make(cx, &application->results, &application->choice, &run->cleaning,
                            destination->export.places, &contents.decomposition));
    if (!run->selection.pieces)
        TRY(pieces_open(cx, &run->recording, &run->selection.pieces));
    TRY(destination_write(cx, destination, &run->cleaning, run->selection.pieces, contents));
    account_log(cx, &application->results, &run->cleaning, destination);
    return STATUS_OK;
}

static void close_run(struct run *run) {
    pieces_close(run->selection.pieces);
    run->selection.pieces = NULL;
}

static enum status name_runs(struct application *application) {
    struct context *cx = application->cx;
    const struct apply_request *request = application->request;
    const struct declaration *declared = &request->declared;
    int64_t count =
        declared->path ? 1 + declared->later_runs.count : application->results.run_count;
    struct run *runs = application->runs = context_alloc(cx, count, sizeof *runs);
    if (!runs)
        return FAIL_MEMORY(cx);
    application->run_count = count;
    if (!declared->path && !output_is_folder(request->output))
        return FAIL(
            cx, STATUS_SCRIPT,
            "the recording is missing: name it after STEM, or give -o a folder for all those "
            "that were decomposed");
    if (count > 1 && !output_is_folder(request->output))
        return FAIL(cx, STATUS_SCRIPT,
                    "each of the %" PRId64 " recordings gets a file of its own, so -o must name a "
                    "folder, such as cleaned/",
                    count);
    for (int64_t r = 0; r < count; r++) {
        runs[r].path = !declared->path ? application->results.runs[r].path
                       : r             ? declared->later_runs.items[r - 1]
                                       : declared->path;
        TRY(destination_name(cx, request->output, request->format, runs[r].path,
                             &runs[r].destination));
        const char *stem = path_with_extension(cx, runs[r].destination.path, "");
        for (int64_t earlier = 0; stem && earlier < r; earlier++) {
            const char *other = path_with_extension(cx, runs[earlier].destination.path, "");
            if (other && os_compare_paths(stem, other) == 0)
                return FAIL(cx, STATUS_OUTPUT,
                            "%s and %s would both be written as %s; apply the result to one at a "
                            "time, each with its own -o",
                            runs[earlier].path, runs[r].path, stem);
        }
    }
    return STATUS_OK;
}

static enum status apply_to_all(struct application *application) {
    struct context *cx = application->cx;
    const struct apply_request *request = application->request;
    struct results *results = &application->results;
    if (request->declared.path)
        TRY(name_runs(application));
    if (request->loaded)
        *results = *request->loaded;
    else
        TRY(results_load(cx, request->stem, results));
    TRY(results_check_use(cx, results, request->result, request->force));
    TRY(components_choose(cx, request->remove, results, &application->choice));
    if (!request->declared.path)
        TRY(name_runs(application));
    struct run *runs = application->runs, *end = runs + application->run_count;
    for (struct run *run = runs; run < end; run++) {
        TRY(check_run(application, run));
        if (application->run_count > 1)
            close_run(run);
    }
    for (struct run *run = runs; run < end; run++)
        for (struct run *other = runs; other < end; other++)
            TRY(destination_check_spares(cx, &run->destination, other->recording.input.files));
    for (struct run *run = runs; run < end; run++) {
        TRY(write_run(application, run));
        close_run(run);
    }
    return STATUS_OK;
}

enum status apply_run(struct context *cx, const struct apply_request *request) {
    struct application application = {.cx = cx, .request = request};
    TRY(linalg_enter(cx));
    enum status status = apply_to_all(&application);
    linalg_leave();
    for (int64_t r = 0; r < application.run_count; r++)
        close_run(&application.runs[r]);
    return status;
}
