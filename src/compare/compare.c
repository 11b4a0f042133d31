#include "compare/compare.h"

#include "compare/settings.h"
#include "compare/table.h"
#include "job/library.h"
#include "job/preparing.h"

struct comparison {
    struct side sides[2];
    struct recording recording;
    cudaica_data *data;
    cudaica_options *options;
    cudaica_dataset *dataset;
    cudaica_result *result;
};

static enum status read_sides(struct context *cx, const struct compare_request *request,
                              struct job *job, struct comparison *comparison) {
    for (int k = 0; k < 2; k++)
        TRY(side_find(cx, request->names[k], &comparison->sides[k]));
    TRY(settings_complete(cx, comparison->sides, job));
    TRY(job_describe_input(cx, job, &comparison->recording));
    for (int k = 0; k < 2; k++) {
        TRY(side_read(cx, comparison->recording.channels, &comparison->sides[k]));
        TRY(settings_check_channels(cx, &comparison->sides[k], &comparison->recording));
    }
    return STATUS_OK;
}

static enum status measure(struct context *cx, const struct job *job,
                           struct comparison *comparison) {
    const struct side *a = &comparison->sides[0], *b = &comparison->sides[1];
    TRY(job_library_data(cx, &comparison->recording, &comparison->data));
    TRY(job_library_options(cx, job, &comparison->options));
    TRY(from_library(cx, cudaica_check(comparison->data, comparison->options)));
    TRY(recording_read(cx, &comparison->recording));
    cudaica_data_set_values(comparison->data, comparison->recording.values);
    TRY(job_describe_breaks_and_marks(cx, &comparison->recording, comparison->data));
    TRY(from_library(
        cx, cudaica_dataset_open(comparison->data, comparison->options, &comparison->dataset)));
    return from_library(cx, cudaica_compare(comparison->dataset, a->unmixing, a->components,
                                            b->unmixing, b->components, &comparison->result));
}

enum status compare_run(struct context *cx, const struct compare_request *request, struct job *job,
                        FILE *stream) {
    struct comparison comparison = {0};
    enum status status = read_sides(cx, request, job, &comparison);
    if (status == STATUS_OK)
        status = measure(cx, job, &comparison);
    const struct findings findings = {comparison.sides, job->data_file, comparison.result};
    if (status == STATUS_OK && request->as_json)
        status = table_print_json(cx, &findings, stream);
    else if (status == STATUS_OK)
        table_print(&findings, stream);
    cudaica_result_free(comparison.result);
    cudaica_dataset_close(comparison.dataset);
    cudaica_options_free(comparison.options);
    cudaica_data_free(comparison.data);
    recording_release(&comparison.recording);
    for (int k = 0; k < 2; k++)
        json_decref(comparison.sides[k].report);
    return status;
}
