#include "compare/compare.h"

#include "base/linalg.h"
#include "base/os/files.h"
#include "compare/settings.h"
#include "compare/table.h"
#include "formats/joined.h"
#include "job/library.h"
#include "job/reading.h"
#include "results/identity.h"

#include <inttypes.h>
#include <string.h>

struct comparison {
    struct results sides[2];
    struct recording recording;
    struct reading reading;
    cudaica_data *data;
    cudaica_options *options;
    cudaica_dataset *dataset;
    cudaica_result *result;
};

/* Any program that writes binica's files may have made it. A BIDS sidecar has a report's name. */
static enum status load_side(struct context *cx, const char *name, struct results *side) {
    const char *stem = results_stem(cx, name), *comma = strrchr(name, ',');
    if (!stem)
        return FAIL_MEMORY(cx);
    const char *weights = context_format(cx, "%s.wts", stem);
    const char *sphere = context_format(cx, "%s.sph", stem);
    const char *report = context_format(cx, "%s.json", stem);
    const char *before_comma = context_format(cx, "%.*s", comma ? (int)(comma - name) : 0, name);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (comma && !os_exists(weights) && os_exists(comma + 1))
        return results_load_pair(cx, before_comma, comma + 1, side);
    return results_is_report(report) ? results_load(cx, stem, side)
                                     : results_load_pair(cx, weights, sphere, side);
}

/* Gives the recording's index for each channel of each side that has a report. */
static enum status bind_sides(struct context *cx, const struct job *job,
                              struct comparison *comparison, const int64_t *indices[2]) {
    struct recording all = comparison->recording;
    struct selection selection = {&all, .path = job->data_file};
    all.channels = all.input.channels;
    all.used = NULL;
    enum status status = pieces_open(cx, &all, &selection.pieces);
    for (int k = 0; k < 2 && status == STATUS_OK; k++)
        if (comparison->sides[k].report_file) {
            status = results_bind(cx, &comparison->sides[k], &selection, job->force);
            indices[k] = selection.indices;
        }
    pieces_close(selection.pieces);
    return status;
}

static enum status use_channels(struct context *cx, const int64_t *indices, int64_t count,
                                struct recording *recording) {
    int64_t *ascending = context_alloc(cx, count, sizeof *ascending);
    if (!ascending)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++) {
        int64_t place = 0;
        for (int64_t j = 0; j < count; j++)
            place += indices[j] < indices[i];
        ascending[place] = indices[i];
    }
    recording->used = ascending;
    recording->channels = count;
    return recording->input.joined ? joined_check_channels(cx, recording) : STATUS_OK;
}

/* Puts the columns of the side's unmixing in the order of the channels used. */
static enum status align_side(struct context *cx, const struct recording *recording,
                              const int64_t *indices, struct results *side) {
    int64_t n = side->components, c = recording->channels;
    if (side->channels != c)
        return FAIL(cx, STATUS_DATA,
                    "%s is for %" PRId64 " channels, but the comparison is of %" PRId64
                    " channels; for results without a report, name theirs with --channels",
                    side->sphere_file, side->channels, c);
    double *aligned = context_doubles(cx, n * c);
    if (!aligned)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++) {
        int64_t place = indices ? 0 : i;
        while (indices && place < c && recording_channel_number(recording, place) != indices[i] + 1)
            place++;
        if (place == c)
            return FAIL(cx, STATUS_DATA,
                        "%s is of other channels: it has %" PRId64
                        " %s, which is not among those compared",
                        side->weights_file, indices[i] + 1, side->labels[i]);
        for (int64_t k = 0; k < n; k++)
            aligned[k * c + place] = side->unmixing[k * c + i];
    }
    side->unmixing = aligned;
    return STATUS_OK;
}

static enum status read_sides(struct context *cx, const struct compare_request *request,
                              struct job *job, struct comparison *comparison) {
    struct results *sides = comparison->sides;
    const int64_t *indices[2] = {NULL, NULL};
    bool names_channels = job->channels != NULL;
    for (int k = 0; k < 2; k++)
        TRY(load_side(cx, request->names[k], &sides[k]));
    TRY(settings_complete(cx, sides, job));
    TRY(job_describe_input(cx, job, &comparison->recording));
    TRY(bind_sides(cx, job, comparison, indices));
    int leader = !sides[0].report_file;
    if (indices[leader] && !names_channels)
        TRY(use_channels(cx, indices[leader], sides[leader].channels, &comparison->recording));
    for (int k = 0; k < 2; k++)
        TRY(align_side(cx, &comparison->recording, indices[k], &sides[k]));
    return STATUS_OK;
}

static enum status measure(struct context *cx, const struct job *job,
                           struct comparison *comparison) {
    const struct results *a = &comparison->sides[0], *b = &comparison->sides[1];
    TRY(job_library_data(cx, &comparison->recording, &comparison->data));
    TRY(job_library_options(cx, job, &comparison->options));
    TRY(from_library(cx, cudaica_check(comparison->data, comparison->options)));
    comparison->reading.recording = comparison->recording;
    TRY(reading_open(&comparison->reading, cx));
    cudaica_data_set_reader(comparison->data, reading_read, &comparison->reading);
    TRY(from_library(
        cx, cudaica_dataset_open(comparison->data, comparison->options, &comparison->dataset)));
    return from_library(cx, cudaica_compare(comparison->dataset, a->unmixing, a->components,
                                            b->unmixing, b->components, &comparison->result));
}

enum status compare_run(struct context *cx, const struct compare_request *request, struct job *job,
                        FILE *stream) {
    struct comparison comparison = {0};
    TRY(linalg_enter(cx));
    enum status status = read_sides(cx, request, job, &comparison);
    linalg_leave();
    if (status == STATUS_OK)
        status = reading_explain(&comparison.reading, cx, measure(cx, job, &comparison));
    const struct findings findings = {comparison.sides, job->data_file, comparison.result};
    if (status == STATUS_OK && request->as_json)
        status = table_print_json(cx, &findings, stream);
    else if (status == STATUS_OK)
        table_print(&findings, stream);
    cudaica_result_free(comparison.result);
    cudaica_dataset_close(comparison.dataset);
    cudaica_options_free(comparison.options);
    cudaica_data_free(comparison.data);
    reading_close(&comparison.reading, cx);
    return status;
}
