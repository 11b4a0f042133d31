#include "cli/doctor.h"

#include "job/library.h"

#include <stdio.h>

enum status doctor_run(struct context *cx, const struct job *job, bool measures_speeds,
                       bool as_json) {
    cudaica_options *options = cudaica_options_new();
    cudaica_result *findings = NULL;
    enum status status =
        options
            ? from_library(cx, cudaica_options_set(options, "device", job_option(job, "device")))
            : FAIL_MEMORY(cx);
    if (status == STATUS_OK)
        status = from_library(cx, cudaica_doctor(options, measures_speeds, &findings));
    const char *text = cudaica_text(findings, as_json ? "json" : "text");
    if (text)
        fputs(text, stdout);
    cudaica_result_free(findings);
    cudaica_options_free(options);
    return status;
}
