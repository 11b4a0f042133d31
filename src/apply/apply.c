#include "apply/apply.h"

#include "apply/attachment.h"
#include "apply/destination.h"
#include "apply/samples.h"
#include "base/linalg.h"
#include "formats/raw_file.h"
#include "results/identity.h"
#include "results/shared_paths.h"

#include <inttypes.h>
#include <math.h>

struct application {
    struct context *cx;
    const struct apply_request *request;
    struct results results;
    struct component_choice choice;
    struct destination destination;
    struct recording recording;
    struct selection selection; /* the channels of the results */
    struct view view;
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

static enum status describe(struct application *application) {
    struct context *cx = application->cx;
    struct recording *recording = &application->recording;
    struct declaration declared = application->request->declared;
    declared.epochs = declared.epochs ? declared.epochs : 1;
    if (!recording_describes_itself(declared.path))
        TRY(complete_shape(cx, &application->results, &declared));
    declared.channels = NULL; /* every one, bad and auxiliary too */
    TRY(recording_describe(cx, &declared, recording));

    double *rate = &recording->input.sample_rate, given = application->request->sample_rate;
    if (*rate > 0 && given > 0 && fabs(*rate - given) > 1e-4 * given)
        return FAIL(cx, STATUS_DATA, "--srate is %g, but %s was sampled at %g Hz; leave it out",
                    given, declared.path, *rate);
    if (*rate == 0)
        *rate = given > 0 ? given : application->results.input.sample_rate;
    if (*rate == 0 && application->destination.set && !is_set_path(declared.path))
        context_warn(cx, "the sample rate of %s is unknown, so the set says 1 Hz; give --srate",
                     declared.path);
    return STATUS_OK;
}

static enum status remove_components(struct application *application) {
    const struct results *results = &application->results;
    int64_t count = application->choice.removed_count, c = results->channels;
    if (count == 0)
        return STATUS_OK;
    double *unmixing = context_doubles(application->cx, count * c);
    double *maps = context_doubles(application->cx, count * c);
    if (!unmixing || !maps)
        return FAIL_MEMORY(application->cx);
    for (int64_t r = 0; r < count; r++)
        for (int64_t i = 0, k = application->choice.removed[r]; i < c; i++) {
            unmixing[r * c + i] = results->unmixing[k * c + i];
            maps[r * c + i] = results->maps[i * results->components + k];
        }
    return view_subtract(application->cx, &application->view, unmixing, maps, count);
}

static enum status write_output(struct application *application) {
    const char *path = application->request->declared.path;
    struct set_contents contents = {
        .recording = &application->recording,
        .source = is_set_path(path) ? path : NULL,
        .companion = application->destination.floats,
        .results =
            path_shared(application->cx, application->request->output, application->results.stem),
        .stamp = application->destination.stamp,
        .removed = application->choice.removed,
        .removed_count = application->choice.removed_count,
    };
    if (!contents.results)
        return FAIL_MEMORY(application->cx);
    if (application->destination.set)
        TRY(attachment_make(application->cx, &application->results, &application->choice,
                            application->view.indices, &contents.decomposition));
    return destination_write(application->cx, &application->destination, &contents);
}

static void summarise(const struct application *application) {
    const struct recording *recording = &application->recording;
    const struct destination *destination = &application->destination;
    bool wide = (destination->floats ? destination->float_bytes : recording->element_bytes) ==
                sizeof(double);
    context_log(application->cx,
                "Removed %" PRId64 " of %" PRId64 " components from %" PRId64 " channels; %" PRId64
                " other channels are unchanged",
                application->choice.removed_count, application->results.components,
                application->view.channels, recording->channels - application->view.channels);
    bool both = destination->set && destination->floats;
    context_log(application->cx, "Wrote %s%s%s: %" PRId64 " channels x %" PRId64 " samples, %s",
                application->request->output, both ? " and " : "", both ? destination->floats : "",
                recording->channels, recording->samples, wide ? "float64" : "float32");
}

static enum status run(struct application *application) {
    struct context *cx = application->cx;
    const struct apply_request *request = application->request;
    const char *path = request->declared.path;
    struct results *results = &application->results;
    struct recording *recording = &application->recording;
    struct selection *selection = &application->selection;
    TRY(destination_name(cx, request->output, &application->destination));
    TRY(results_load(cx, request->stem, results));
    TRY(results_check_use(cx, results, request->result, request->force));
    TRY(components_choose(cx, request->remove, results->components, &application->choice));
    TRY(describe(application));
    TRY(destination_plan(cx, results, path, recording, &application->destination));
    *selection = (struct selection){recording, .path = path};
    TRY(pieces_open(cx, recording, &selection->pieces));
    TRY(results_bind(cx, results, selection, request->force));
    if (!request->force)
        TRY(destination_check_replacing(cx, results, selection, &application->destination));
    pieces_close(selection->pieces);
    application->view = (struct view){recording, selection->indices, results->channels};

    TRY(recording_read(cx, recording));
    TRY(remove_components(application));
    TRY(write_output(application));
    summarise(application);
    return STATUS_OK;
}

enum status apply_run(struct context *cx, const struct apply_request *request) {
    struct application application = {.cx = cx, .request = request};
    TRY(linalg_enter(cx));
    enum status status = run(&application);
    linalg_leave();
    pieces_close(application.selection.pieces);
    recording_release(&application.recording);
    return status;
}
