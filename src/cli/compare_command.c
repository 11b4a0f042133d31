#include "cli/compare_command.h"

#include "cli/streams.h"
#include "job/keys.h"
#include "job/script.h"

static enum status check_options(struct context *cx, const struct arguments *arguments) {
    const struct job *job = &arguments->job;
    if (!arguments->compare.names[1])
        return FAIL(cx, STATUS_SCRIPT, "two results are needed: " COMPARE_USAGE);
    if (arguments->stem || job->log_file || arguments->batch_option)
        return FAIL(cx, STATUS_SCRIPT, "'cudaica compare' only prints, and takes no %s",
                    arguments->stem ? "-o"
                    : job->log_file ? "-s"
                                    : arguments->batch_option);
    if (arguments->recordings.count && job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "both %s and DataFile %s name the recording",
                    arguments->recordings.items[0], job->data_file);
    return STATUS_OK;
}

enum status compare_command(struct context *cx, struct arguments *arguments) {
    struct job *job = &arguments->job;
    const struct paths recordings = arguments->recordings;
    TRY(check_options(cx, arguments));
    if (recordings.count) {
        TRY(key_set(cx, job, key_find("DataFile"), recordings.items[0], GIVEN_AS_OPTION));
        job->later_runs = (struct paths){recordings.items + 1, recordings.count - 1};
    }
    job->dialect = job->script_file ? DIALECT_CUDAICA : DIALECT_NO_SCRIPT;
    if (job->script_file)
        TRY(script_read_file(cx, job));
    TRY(key_set(cx, job, key_find("verbose"), "off", GIVEN_AS_OPTION));
    arguments->compare.as_json = arguments->json;
    TRY(compare_run(cx, &arguments->compare, job, stdout));
    return streams_check_output(cx);
}
