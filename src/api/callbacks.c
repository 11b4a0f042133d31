/* The caller's callbacks: setting them, and calling them as the hooks of a training. */
#include "api/callbacks.h"

#include "api/result.h"
#include "solvers/solver.h"

#include <string.h>

void cudaica_on_message(cudaica_options *options, cudaica_message_callback *callback, void *user) {
    if (!options)
        return;
    options->on_message = callback;
    options->message_user = user;
}

void cudaica_on_begin(cudaica_options *options, cudaica_begin_callback *callback, void *user) {
    if (!options)
        return;
    options->on_begin = callback;
    options->begin_user = user;
}

void cudaica_on_progress(cudaica_options *options, cudaica_progress_callback *callback,
                         void *user) {
    if (!options)
        return;
    options->on_progress = callback;
    options->progress_user = user;
}

void cudaica_on_cancel(cudaica_options *options, cudaica_cancel_callback *callback, void *user) {
    if (!options)
        return;
    options->on_cancel = callback;
    options->cancel_user = user;
}

void cudaica_on_state(cudaica_options *options, cudaica_state_callback *restore,
                      cudaica_state_callback *save, void *user) {
    if (!options)
        return;
    options->on_restore = restore;
    options->on_save = save;
    options->state_user = user;
}

/* The solver's own parts, then the restarts, then the history, whose length counts the passes. */
struct cudaica_state {
    struct context *cx;
    const struct solver_state *solver;
    bool may_change;
};

static struct state_part part_at(const cudaica_state *state, int index) {
    struct training_outcome *outcome = state->solver->outcome;
    size_t own = state->solver->count, wanted = (size_t)index;
    if (wanted < own)
        return state->solver->parts[index];
    if (wanted == own)
        return (struct state_part){"restarts", &outcome->restarts, sizeof outcome->restarts};
    if (wanted == own + 1)
        return (struct state_part){"history", outcome->history,
                                   (size_t)outcome->passes * sizeof *outcome->history};
    return (struct state_part){0};
}

const char *cudaica_state_part(const cudaica_state *state, int index, const void **bytes,
                               size_t *size) {
    struct state_part part = part_at(state, index);
    *bytes = part.data;
    *size = part.bytes;
    return part.name;
}

cudaica_status cudaica_state_set_part(cudaica_state *state, int index, const void *bytes,
                                      size_t size) {
    struct training_outcome *outcome = state->solver->outcome;
    if (!state->may_change)
        return call_refuse(STATUS_SCRIPT, "a state can be set only before the first pass");
    if ((size_t)index == state->solver->count + 1) {
        outcome->history_room = (int64_t)(size / sizeof *outcome->history);
        outcome->history =
            context_alloc(state->cx, outcome->history_room, sizeof *outcome->history);
        outcome->passes = outcome->history_room = outcome->history ? outcome->history_room : 0;
    }
    struct state_part part = part_at(state, index);
    if (!part.data || part.bytes != size)
        return call_refuse(STATUS_DATA, "the saved state is of another shape");
    memcpy(part.data, bytes, size);
    return CUDAICA_OK;
}

int64_t cudaica_state_passes(const cudaica_state *state) {
    return state->solver->outcome->passes;
}

static enum status begin(void *user, const struct decomposition *so_far) {
    struct call *call = user;
    cudaica_result *result = result_new();
    if (result) {
        result_put_setting_out(result, so_far, &call->values);
        result_put_prepared(result, call->samples);
    }
    TRY(result_finish(call->cx, &result));
    call_pause(call);
    call->options->on_begin(call->options->begin_user, result);
    call_resume(call);
    cudaica_result_free(result);
    return STATUS_OK;
}

static void show_progress(struct call *call, const cudaica_progress *shown) {
    call_pause(call);
    call->options->on_progress(call->options->progress_user, shown);
    call_resume(call);
}

static void pass(void *user, const struct pass_progress *progress) {
    struct call *call = user;
    const struct solver *solver = solver_of(&call->values);
    char details[256];
    solver->describe_pass(&call->values, progress, details, sizeof details);
    const cudaica_progress shown = {
        .pass = progress->pass,
        .most_passes = call->values.maxsteps,
        .figure = solver_watched(solver, progress),
        .limit = options_number(&call->values, solver->watched.limit),
        .figure_name = solver->watched.name,
        .details = details,
        .unit = "pass",
    };
    show_progress(call, &shown);
}

static void run(void *user, int64_t ended, int64_t runs, const char *details) {
    show_progress(user, &(cudaica_progress){ended, runs, (double)(runs - ended), 1, "runs left",
                                            details, "run"});
}

static enum status show_state(struct call *call, cudaica_state_callback *callback,
                              cudaica_state state) {
    call_pause(call);
    cudaica_status status = callback(call->options->state_user, &state);
    call_resume(call);
    if (status == CUDAICA_OK)
        return STATUS_OK;
    return FAIL(call->cx, (enum status)status, "the callback that %s the state failed",
                state.may_change ? "restores" : "saves");
}

static enum status restore(void *user, const struct solver_state *state) {
    struct call *call = user;
    return show_state(call, call->options->on_restore, (cudaica_state){call->cx, state, true});
}

static enum status save(void *user, const struct solver_state *state) {
    struct call *call = user;
    return show_state(call, call->options->on_save, (cudaica_state){call->cx, state, false});
}

struct hooks callbacks_as_hooks(struct call *call) {
    const cudaica_options *options = call->options;
    return (struct hooks){call,
                          options->on_begin ? begin : NULL,
                          options->on_progress ? pass : NULL,
                          options->on_progress ? run : NULL,
                          options->on_restore ? restore : NULL,
                          options->on_save ? save : NULL};
}
