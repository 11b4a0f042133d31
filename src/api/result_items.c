/* What a training's result holds, by name. Callers read these: new ones may be added, and none may
 * change or go. */
#include "api/options.h"
#include "api/result.h"
#include "solvers/finish.h"
#include "solvers/picard/first_stage.h"
#include "solvers/solver.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void result_put_options(cudaica_result *result, const struct options *options) {
    result_put_text(result, "solver", solver_of(options)->title);
    for (const struct option_row *row = option_rows; row->name; row++) {
        char buffer[SETTING_TEXT_BYTES], *end;
        const char *name = context_format(&result->cx, "options.%s", row->name);
        const char *text = setting_text(&row->setting, options, buffer);
        result_put_text(result, name, text);
        double number = strtod(text, &end);
        if (end != text && !*end)
            result_put_number(result, name, number);
    }
}

/* What decides the rounding. A GPU counts by its model, not its number. */
static const char *describe_platform(struct context *cx, const struct decomposition *so_far) {
    const char *model = strchr(so_far->device, '(');
    return context_format(cx, PACKAGE_STRING ", %s kernels of OpenBLAS, %s%s, engine %s",
                          openblas_get_corename(), model ? "GPU " : "CPU", model ? model : "",
                          so_far->engine);
}

void result_put_setting_out(cudaica_result *result, const struct decomposition *so_far,
                            const struct options *options) {
    result_put_options(result, options);
    result_put_number(result, "channels", (double)so_far->channels);
    result_put_number(result, "samples", (double)so_far->samples);
    result_put_number(result, "components", (double)so_far->components);
    result_put_number(result, "rank", (double)so_far->rank);
    result_put_array(result, "means", so_far->mean, so_far->channels, 1);
    result_put_array(result, "eigenvalues", so_far->eigenvalues, so_far->channels, 1);
    result_put_text(result, "device", so_far->device);
    result_put_number(result, "on_gpu", so_far->on_gpu);
    result_put_text(result, "engine", so_far->engine);
    result_put_text(result, "platform", describe_platform(&result->cx, so_far));
}

static void put_matrices(cudaica_result *result, const struct decomposition *from) {
    int64_t n = from->components, c = from->channels;
    result_put_array(result, "weights", from->weights, n, c);
    result_put_array(result, "sphere", from->sphere, c, c);
    result_put_array(result, "unmixing", from->unmixing, n, c);
    result_put_array(result, "mixing", from->mixing, c, n);
    result_put_array(result, "bias", from->bias, n, 1);
    result_put_array(result, "signs", from->signs, n, 1);
    result_put_array(result, "variance_shares", from->variance_shares, n, 1);
    result_put_number(result, "pseudo_inverse_error", from->pseudo_inverse_error);
    result->trained_weights =
        arena_copy(&result->cx.arena, from->trained_weights, n * n, sizeof(double));
    result->order = arena_copy(&result->cx.arena, from->order, n, sizeof *from->order);
}

static void put_history(cudaica_result *result, const char *name,
                        const struct training_outcome *training, size_t offset) {
    double *values = result_put_array(result, context_format(&result->cx, "history.%s", name), NULL,
                                      training->passes, 1);
    for (int64_t pass = 0; values && pass < training->passes; pass++)
        memcpy(&values[pass], (const char *)&training->history[pass] + offset, sizeof *values);
}

static void put_training(cudaica_result *result, const struct training_outcome *training,
                         const struct options *options) {
    const struct solver *solver = solver_of(options);
    bool is_poor = !training_has_arrived(training);
    result_put_text(result, "verdict",
                    is_poor                                         ? "poor"
                    : messages_count_warnings(&result->cx.messages) ? "doubtful"
                                                                    : "sound");
    result_put_number(result, "passes", (double)training->passes);
    result_put_number(result, "restarts", (double)training->restarts);
    result_put_number(result, "converged", training_has_converged(training));
    result_put_number(result, "watched.reached_limit", training->converged);
    result_put_text(result, "stop_reason", training_stop_reason(training));
    result_put_text(result, "watched.name", solver->watched.name);
    result_put_text(result, "watched.title", solver->watched.title);
    result_put_text(result, "watched.heading", solver->watched.heading);
    result_put_text(result, "watched.limit", solver->watched.limit);
    result_put_number(result, "watched.limit", options_number(options, solver->watched.limit));
    put_history(result, "lrate", training, offsetof(struct pass_progress, rate));
    put_history(result, "change", training, offsetof(struct pass_progress, change));
    put_history(result, solver->watched.name, training, solver->watched.offset);
    if (solver->describe_work)
        result_put_text(result, "work", solver->describe_work(&result->cx, training));
}

static void put_finish(cudaica_result *result, const struct finish *finish) {
    result_put_text(result, "finish.account", finish_account(&result->cx, finish));
    if (!finish->was_tried)
        return;
    result_put_text(result, "finish.kept",
                    finish->was_taken || finish->was_extended ? "picard" : "infomax");
    result_put_number(result, "finish.iterations",
                      (double)(finish->iterations + finish->extended_iterations));
    result_put_number(result, "finish.gain", finish->gain);
    result_put_number(result, "finish.chance", finish->chance);
}

static void put_method(cudaica_result *result, const struct options *options,
                       const struct finish *finish) {
    struct context *cx = &result->cx;
    const char *citation = solver_of(options)->cite(cx, options);
    if (citation && finish->was_tried)
        citation = context_format(
            cx, "%s, %s with the Picard solver (Ablin, Cardoso & Gramfort, 2018)", citation,
            finish->was_taken || finish->was_extended ? "finished" : "checked");
    const char *settings = solver_of(options)->describe_settings(cx, options);
    const char *starts =
        options->starts > 1
            ? context_format(cx, ", the most likely of %" PRId64 " starts", options->starts)
            : "";
    if (citation && settings && starts)
        result_put_text(
            result, "method",
            context_format(
                cx, "%s, as implemented in " PACKAGE_STRING " (%s%s%s%s%s)", citation, settings,
                options->precision == PRECISION_MIXED ? ", mixed precision" : "",
                options->start.values ? ", starting from earlier weights" : "",
                first_stage_applies(options) ? ", after a first stage under the logistic rule" : "",
                starts));
}

static void put_quality(cudaica_result *result, const struct quality *quality, int64_t components) {
    result_put_number(result, "mir", quality->mir);
    result_put_number(result, "separation", quality->separation);
    result_put_number(result, "final_gradient", quality->gradient);
    result_put_array(result, "kurtosis", quality->kurtosis, components, 1);
}

static void put_starts(cudaica_result *result, const struct repetition *repetition,
                       int64_t starts) {
    const double *likelihoods = repetition->log_likelihoods;
    double least = INFINITY, most = -INFINITY;
    for (int64_t k = 0; k < starts; k++) {
        least = fmin(least, likelihoods[k]);
        most = fmax(most, likelihoods[k]);
    }
    result_put_array(result, "start_log_likelihoods", likelihoods, starts, 1);
    result_put_number(result, "best_start", (double)repetition->best_start);
    result_put_number(result, "start_spread", most - least);
}

static void put_bootstraps(cudaica_result *result, const struct decomposition *from) {
    const struct repetition *repetition = &from->repetition;
    result_put_array(result, "stability", repetition->stability, from->components, 1);
    result_put_number(result, "median_stability", repetition->median_stability);
    result_put_array(result, "bootstrap_unmixing", repetition->unmixing,
                     repetition->bootstraps * from->components, from->channels);
    result_put_number(result, "bootstraps", (double)repetition->bootstraps);
    result_put_number(result, "unconverged_bootstraps", (double)repetition->unconverged);
    result_put_number(result, "bootstrap_pieces", (double)repetition->pieces);
    result_put_text(result, "bootstrap_kind", repetition->pieces_are_epochs ? "epochs" : "blocks");
}

static void publish_number(void *result, const char *name, double value) {
    result_put_number(result, name, value);
}

static double *publish_array(void *result, const char *name, int64_t rows, int64_t columns) {
    return result_put_array(result, name, NULL, rows, columns);
}

void result_put_decomposition(cudaica_result *result, const struct decomposition *decomposition,
                              const struct options *options) {
    result_put_setting_out(result, decomposition, options);
    put_matrices(result, decomposition);
    put_training(result, &decomposition->training, options);
    put_finish(result, &decomposition->training.finish);
    put_method(result, options, &decomposition->training.finish);
    if (solver_of(options)->publish)
        solver_of(options)->publish(decomposition,
                                    &(struct publisher){result, publish_number, publish_array});
    if (decomposition->repetition.log_likelihoods)
        put_starts(result, &decomposition->repetition, options->starts);
    if (decomposition->repetition.stability)
        put_bootstraps(result, decomposition);
    if (options->quality)
        put_quality(result, &decomposition->quality, decomposition->components);
    result_put_number(result, "seconds.start", decomposition->seconds.start);
    result_put_number(result, "seconds.sphere", decomposition->seconds.sphere);
    result_put_number(result, "seconds.train", decomposition->seconds.train);
    result_put_number(result, "seconds.order", decomposition->seconds.order);
    result_put_number(result, "seconds.quality", decomposition->seconds.quality);
    result_put_number(result, "gpu_bytes", (double)decomposition->device_bytes);
}

static void put_channels(cudaica_result *result, const struct prepared_samples *prepared) {
    const struct screening *screening = &prepared->screening;
    double *kept = result_put_array(result, "kept_channels", NULL, screening->kept_count, 1);
    for (int64_t k = 0; kept && k < screening->kept_count; k++)
        kept[k] = (double)screening->kept[k];
    double *rows = result_put_array(result, "bad_channels", NULL, screening->bad_count, 4);
    for (int64_t k = 0; rows && k < screening->bad_count; k++) {
        char name[64];
        rows[4 * k] = (double)screening->bad[k].channel;
        rows[4 * k + 1] = screening->bad[k].fault;
        rows[4 * k + 2] = screening->bad[k].is_left_out;
        rows[4 * k + 3] = (double)channel_number(prepared->given, screening->bad[k].channel);
        snprintf(name, sizeof name, "bad_channels.%d", (int)k);
        result_put_text(result, name, channel_fault_name(screening->bad[k].fault));
    }
}

void result_put_prepared(cudaica_result *result, const struct prepared_samples *prepared) {
    const struct gaps *gaps = &prepared->left_out;
    result_put_number(result, "samples", (double)data_recording(&prepared->data)->samples);
    result_put_number(result, "trained_samples", (double)prepared->data.samples);
    if (prepared->means)
        result_put_array(result, "means", prepared->means, prepared->data.channels, 1);
    put_channels(result, prepared);
    result_put_text(result, "preparation", prepared->account);
    double *rows = result_put_array(result, "left_out", NULL, gaps->count, 3);
    for (int64_t k = 0; rows && k < gaps->count; k++) {
        rows[3 * k] = (double)gaps->each[k].samples.first;
        rows[3 * k + 1] = (double)gaps->each[k].samples.end;
        rows[3 * k + 2] = gaps->each[k].reason;
    }
}
