/* The findings are gathered as JSON, and the text is printed from that, so the two agree. */
#include "cli/doctor.h"

#include "job/keys.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

struct doctor {
    struct context *cx;
    json_t *findings;
    enum status status; /* the first failure that counts against the verdict */
    const char *problem;
};

static void count_failure(struct doctor *doctor, enum status status) {
    if (doctor->status != STATUS_OK || status == STATUS_OK)
        return;
    doctor->status = status;
    doctor->problem = context_format(doctor->cx, "%s", doctor->cx->messages.failure);
}

static json_t *figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *device_name(int device) {
    return device == CUDAICA_DEVICE_CPU ? json_string("CPU") : json_sprintf("GPU %d", device);
}

static cudaica_status choose(cudaica_options *options, int device, const char *engine) {
    cudaica_status status = device == CUDAICA_DEVICE_CPU
                                ? cudaica_options_set(options, "device", "cpu")
                                : cudaica_options_set_number(options, "device", device);
    return status == CUDAICA_OK && device != CUDAICA_DEVICE_CPU
               ? cudaica_options_set(options, "engine", engine)
               : status;
}

static void test_engine(struct doctor *doctor, int device, const char *engine) {
    cudaica_options *options = cudaica_options_new();
    cudaica_result *figures = NULL;
    enum status status = from_library(doctor->cx, choose(options, device, engine));
    if (status == STATUS_OK)
        status = from_library(doctor->cx, cudaica_self_test(options, &figures));
    json_array_append_new(
        json_object_get(doctor->findings, "self_tests"),
        json_pack("{s:o, s:s, s:b, s:o, s:o, s:s?}", "device", device_name(device), "engine",
                  engine, "passed", status == STATUS_OK, "difference_from_cpu",
                  figure(cudaica_number(figures, "difference_from_cpu")), "amari_distance",
                  figure(cudaica_number(figures, "amari_distance")), "problem",
                  status == STATUS_OK ? NULL : doctor->cx->messages.failure));
    count_failure(doctor, status);
    cudaica_result_free(figures);
    cudaica_options_free(options);
}

static void examine_card(struct doctor *doctor, const cudaica_result *devices, int number) {
    struct card card = card_read(doctor->cx, devices, number);
    if (!card.name)
        return;
    json_array_append_new(json_object_get(doctor->findings, "gpus"),
                          json_pack("{s:i, s:s, s:s, s:I, s:I, s:b, s:s?}", "number", number,
                                    "name", card.name, "compute_capability", card.capability,
                                    "free_bytes", (json_int_t)card.free_bytes, "total_bytes",
                                    (json_int_t)card.total_bytes, "usable", !card.problem,
                                    "problem", card.problem));
    char *engines = card.engines ? context_format(doctor->cx, "%s", card.engines) : NULL, *rest;
    for (char *engine = engines ? strtok_r(engines, " ", &rest) : NULL; engine;
         engine = strtok_r(NULL, " ", &rest))
        test_engine(doctor, number, engine);
}

static enum status examine(struct doctor *doctor, const struct job *job,
                           const cudaica_result *devices) {
    struct context *cx = doctor->cx;
    doctor->findings =
        json_pack("{s:i, s:s, s:s, s:s?, s:s?, s:s?, s:s?, s:[], s:[]}", "schema", 1, "version",
                  cudaica_version(), "architectures", cudaica_text(devices, "architectures"),
                  "driver", cudaica_text(devices, "driver"), "runtime",
                  cudaica_text(devices, "runtime"), "cublas", cudaica_text(devices, "cublas"),
                  "driver_problem", cudaica_text(devices, "driver_problem"), "gpus", "self_tests");
    if (!doctor->findings)
        return FAIL_MEMORY(cx);

    int chosen = CUDAICA_DEVICE_CPU;
    struct job device_alone = {0};
    TRY(job_change_option(cx, &device_alone, "device", job_option(job, "device")));
    count_failure(doctor, job_choose_device(cx, &device_alone, devices, &chosen));
    test_engine(doctor, CUDAICA_DEVICE_CPU, "openblas");
    for (int number = 0;
         number < cudaica_number(devices, "cards") && job_device(job) != CUDAICA_DEVICE_CPU;
         number++)
        examine_card(doctor, devices, number);

    bool ok = doctor->status == STATUS_OK;
    json_t *verdict = json_pack("{s:b, s:o, s:s?}", "ok", ok, "device",
                                ok ? device_name(chosen) : json_null(), "problem", doctor->problem);
    return json_object_update_new(doctor->findings, verdict) ? FAIL_MEMORY(cx) : STATUS_OK;
}

static const char *text_at(const json_t *object, const char *key, const char *otherwise) {
    const char *text = json_string_value(json_object_get(object, key));
    return text && *text ? text : otherwise;
}

static double number_at(const json_t *object, const char *key) {
    return json_number_value(json_object_get(object, key));
}

static void print_text(const json_t *findings) {
    printf("cudaica %s\n", text_at(findings, "version", ""));
    printf("Built for architectures: %s\n", text_at(findings, "architectures", "none"));
    printf("Driver supports CUDA:    %s\n", text_at(findings, "driver", "none"));
    printf("CUDA runtime:            %s\n", text_at(findings, "runtime", "none"));
    printf("cuBLAS:                  %s\n", text_at(findings, "cublas", "not found"));
    if (text_at(findings, "driver_problem", NULL))
        printf("No GPU: %s\n", text_at(findings, "driver_problem", ""));

    size_t index;
    const json_t *item;
    json_array_foreach(json_object_get(findings, "gpus"), index, item) {
        printf("GPU %.0f: %s, compute capability %s, %.0f of %.0f MB free\n  %s\n",
               number_at(item, "number"), text_at(item, "name", ""),
               text_at(item, "compute_capability", ""), number_at(item, "free_bytes") / 1e6,
               number_at(item, "total_bytes") / 1e6,
               text_at(item, "problem", "this binary can run on it"));
    }
    json_array_foreach(json_object_get(findings, "self_tests"), index, item) {
        printf("Self-test on %s, engine %s: ", text_at(item, "device", ""),
               text_at(item, "engine", ""));
        if (json_is_true(json_object_get(item, "passed")))
            printf("passed (%.1e from %s, Amari distance %.4f)\n",
                   number_at(item, "difference_from_cpu"),
                   strcmp(text_at(item, "device", ""), "CPU") == 0 ? "one thread" : "the CPU",
                   number_at(item, "amari_distance"));
        else
            printf("FAILED: %s\n", text_at(item, "problem", ""));
    }
    if (json_is_true(json_object_get(findings, "ok")))
        printf("Verdict: ready; jobs will run on %s\n", text_at(findings, "device", ""));
    else
        puts("Verdict: not ready");
}

enum status doctor_run(struct context *cx, const struct job *job, bool as_json) {
    struct doctor doctor = {.cx = cx};
    cudaica_result *devices;
    TRY(from_library(cx, cudaica_describe_devices(job_device(job), true, &devices)));
    enum status status = examine(&doctor, job, devices);
    cudaica_result_free(devices);
    if (status == STATUS_OK && as_json) {
        json_dumpf(doctor.findings, stdout, JSON_INDENT(2));
        putchar('\n');
    } else if (status == STATUS_OK) {
        print_text(doctor.findings);
    }
    json_decref(doctor.findings);
    if (status != STATUS_OK || doctor.status == STATUS_OK)
        return status;
    return doctor.problem ? FAIL(cx, doctor.status, "%s", doctor.problem) : FAIL_MEMORY(cx);
}
