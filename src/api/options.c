#include "api/options.h"

#include "api/call.h"
#include "base/os/process.h"
#include "core/prepare/prepare.h"
#include "solvers/infomax/infomax.h"
#include "solvers/picard/picard.h"

#include <errno.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static cudaica_options defaults;
static char phrases[MOST_OPTIONS][SETTING_PHRASE_BYTES];

static void find_defaults(void) {
    struct context cx = {0};
    void *host = os_use_plain_locale();
    for (int k = 0; k < MOST_OPTIONS && option_rows[k].name; k++) {
        (void)options_set(&cx, &defaults.values, option_rows[k].name, option_rows[k].fallback);
        setting_describe(&option_rows[k].setting, phrases[k]);
    }
    os_restore_locale(host);
    context_release(&cx); /* a default that is text is a literal */
}

const cudaica_options *options_or_defaults(const cudaica_options *options) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_defaults);
    return options ? options : &defaults;
}

const struct option_row *option_find(const char *name) {
    for (const struct option_row *row = option_rows; name && row->name; row++)
        if (strcasecmp(name, row->name) == 0)
            return row;
    return NULL;
}

enum status options_set(struct context *cx, struct options *options, const char *name,
                        const char *text) {
    const struct option_row *row = option_find(name);
    if (!row)
        return FAIL(cx, STATUS_SCRIPT, "there is no option named '%.200s'", name ? name : "");
    if (row->setting.offset == offsetof(struct options, exclude) && text && *text)
        return exclusion_respell(cx, text, &options->exclude);
    TRY(setting_parse(cx, &row->setting, row->name, text ? text : "", options));
    if (row->setting.offset == offsetof(struct options, device))
        options->takes_any_card = false;
    if (options->highpass == 0)
        options->highpass = HIGHPASS_OFF;
    return STATUS_OK;
}

double options_number(const struct options *options, const char *name) {
    const struct setting *setting = &option_find(name)->setting;
    const void *field = (const char *)options + setting->offset;
    return setting->type == SETTING_REAL ? *(const double *)field : (double)*(const int64_t *)field;
}

static enum status draw_seed(struct context *cx, struct options *options) {
    uint32_t drawn;
    if (!os_random_bytes(&drawn, sizeof drawn))
        return FAIL(cx, STATUS_SYSTEM, "cannot draw a random seed: %s", strerror(errno));
    options->seed = (int64_t)drawn + 1;
    return STATUS_OK;
}

static enum status fit_to_shape(struct context *cx, struct options *options,
                                const struct data *shape) {
    const struct solver *solver = solver_of(options);
    if (shape->samples <= shape->channels)
        return FAIL(cx, STATUS_DATA,
                    "%" PRId64 " samples are too few for %" PRId64 " channels: ICA needs many more "
                    "samples than channels (are chans and frames swapped?)",
                    shape->samples, shape->channels);
    if (options->pca > shape->channels)
        return FAIL(cx, STATUS_SCRIPT, "pca %" PRId64 " is more than the %" PRId64 " channels",
                    options->pca, shape->channels);
    if (solver->fit_to_shape)
        TRY(solver->fit_to_shape(cx, options, shape->channels, shape->samples));
    options->workload = solver->workload(options);
    return STATUS_OK;
}

/* The seed varies the runs of any solver. */
static bool is_heeded(const struct solver *solver, const struct options *options,
                      const struct option_row *row) {
    bool is_seed = row->setting.offset == offsetof(struct options, seed);
    return solver_heeds(solver, row->name) || (is_seed && options_runs(options) > 1);
}

/* Both fit one model, and Picard is the faster. But what the caller states is obeyed. */
static const struct solver *choose_solver(const struct options *options) {
    for (const struct option_row *row = option_rows; row->name; row++)
        if (options->stated >> (row - option_rows) & 1 &&
            is_heeded(&infomax_solver, options, row) && !is_heeded(&picard_solver, options, row))
            return &infomax_solver;
    return &picard_solver;
}

enum status options_resolve(struct context *cx, struct options *options, const struct data *shape) {
    if (!solver_of(options))
        options->algorithm = solver_index(choose_solver(options));
    const struct solver *solver = solver_of(options);
    for (const struct option_row *row = option_rows; row->name; row++)
        if (!is_heeded(solver, options, row))
            TRY(options_set(cx, options, row->name, row->fallback));
    if (options->extended == EXTENDED_AUTO) {
        /* Further runs would have to be repeated, and a partial or plain run is left as it ends. */
        bool is_plain = options->finish == 0 ||
                        (options->finish == FINISH_AUTO && options->maxsteps < LEAST_WHOLE_RUN);
        options->may_extend = options_runs(options) == 1 && !is_plain;
        options->extended = 0;
    }
    options->may_begin_logistic |= options->logisticfirst == LOGISTIC_FIRST_AUTO;
    if (options->logisticfirst == LOGISTIC_FIRST_AUTO)
        options->logisticfirst = solver->is_logistic_first;
    if (options->device == CUDAICA_DEVICE_CPU && options->engine != ENGINE_AUTO)
        return FAIL(cx, STATUS_SCRIPT, "an engine runs on a GPU, but the device asked for is cpu");
    if (options->seed == SEED_RANDOM)
        TRY(draw_seed(cx, options));
    if (solver->complete)
        solver->complete(options);
    return shape ? fit_to_shape(cx, options, shape) : STATUS_OK;
}

void options_take_outcome(struct options *options, const struct training_outcome *outcome) {
    if (options->rate_may_fall && outcome->restarts > 0 && outcome->passes > 0)
        options->lrate = outcome->history[0].rate;
    if (outcome->restarts > 0 && infomax_restarts_logistic(options))
        options->logisticfirst = true;
    if (outcome->finish.was_extended)
        options->extended = 1;
}

cudaica_options *cudaica_options_new(void) {
    cudaica_options *options = malloc(sizeof *options);
    if (options)
        *options = *options_or_defaults(NULL);
    return options;
}

cudaica_status cudaica_options_set(cudaica_options *options, const char *name, const char *value) {
    if (!options)
        return call_refuse(STATUS_SYSTEM, "the options are null");
    struct context cx = {.arena.allocations = options->texts.allocations};
    void *host = os_use_plain_locale();
    enum status status = options_set(&cx, &options->values, name, value);
    options->texts = cx.arena;
    os_restore_locale(host);
    options->was_checked = false;
    if (status == STATUS_OK)
        options->values.stated |= (uint64_t)1 << (option_find(name) - option_rows);
    return status == STATUS_OK ? CUDAICA_OK : call_refuse(status, "%s", cx.messages.failure);
}

cudaica_status cudaica_options_set_number(cudaica_options *options, const char *name,
                                          double value) {
    char text[SETTING_TEXT_BYTES];
    void *host = os_use_plain_locale();
    snprintf(text, sizeof text, "%.17g", value);
    os_restore_locale(host);
    return cudaica_options_set(options, name, text);
}

cudaica_status cudaica_options_set_start(cudaica_options *options, const double *weights,
                                         int64_t rows, int64_t columns) {
    if (!options)
        return call_refuse(STATUS_SYSTEM, "the options are null");
    if (weights && (rows < 1 || rows > columns || columns > CUDAICA_MAX_CHANNELS))
        return call_refuse(STATUS_DATA, "the starting weights cannot be %" PRId64 " x %" PRId64,
                           rows, columns);
    double *copy = NULL;
    if (weights) {
        size_t bytes = (size_t)(rows * columns) * sizeof *copy;
        copy = malloc(bytes);
        if (!copy)
            return call_refuse(STATUS_SYSTEM, "%s", out_of_memory_text());
        memcpy(copy, weights, bytes);
    }
    free((void *)options->values.start.values);
    options->values.start = (struct start){copy, rows, columns};
    return CUDAICA_OK;
}

const char *cudaica_options_get(const cudaica_options *options, const char *name) {
    static _Thread_local char buffer[SETTING_TEXT_BYTES];
    const struct option_row *row = option_find(name);
    if (!row)
        return NULL;
    void *host = os_use_plain_locale();
    const char *text = setting_text(&row->setting, &options_or_defaults(options)->values, buffer);
    os_restore_locale(host);
    return text;
}

void cudaica_options_free(cudaica_options *options) {
    if (!options)
        return;
    free((void *)options->values.start.values);
    arena_release(&options->texts);
    free(options);
}

const char *cudaica_option_name(int index) {
    const struct option_row *row = option_rows;
    while (row->name && index-- != 0)
        row++;
    return row->name;
}

const char *cudaica_option_fact(const char *name, const char *fact) {
    const struct option_row *row = option_find(name);
    if (!row || !fact)
        return NULL;
    (void)options_or_defaults(NULL);
    const char *const facts[][2] = {{"help", row->help},
                                    {"values", phrases[row - option_rows]},
                                    {"default", row->fallback},
                                    {"type", setting_type_name(&row->setting)}};
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        if (strcmp(fact, facts[i][0]) == 0)
            return facts[i][1];
    return NULL;
}

int cudaica_option_is_heeded(const char *algorithm, const char *name) {
    const struct option_row *row = option_find(name);
    if (row && algorithm && strcasecmp(algorithm, "auto") == 0)
        return solver_heeds(&picard_solver, row->name) || solver_heeds(&infomax_solver, row->name);
    for (int64_t index = 0; row && algorithm && solver_at(index); index++)
        if (strcasecmp(algorithm, solver_at(index)->name) == 0)
            return solver_heeds(solver_at(index), row->name);
    return 0;
}
