/* The findings are gathered as JSON, and the text is printed from that, so the two agree. */
#include "cli/doctor.h"

#include "api/self_test.h"
#include "core/gpu.h"
#include "job/keys.h"

#include <jansson.h>
#include <math.h>
#include <stdio.h>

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

static const char *problem_of(const struct doctor *doctor, enum status status) {
    return status == STATUS_OK ? NULL : doctor->cx->messages.failure;
}

static json_t *cuda_version(int version) {
    return version ? json_sprintf("%d.%d", version / 1000, version % 1000 / 10) : json_null();
}

static json_t *cublas_version(struct context *cx) {
    int version;
    if (gpu_cublas_version(cx, &version) != STATUS_OK)
        return json_null(); /* the graph engine's self-test says why */
    return json_sprintf("%d.%d.%d", version / 10000, version / 100 % 100, version % 100);
}

static json_t *figure(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static void test_engine(struct doctor *doctor, int64_t device, int64_t engine, const char *name) {
    struct self_test figures;
    enum status status = self_test_run(doctor->cx, device, engine, &figures);
    json_array_append_new(
        json_object_get(doctor->findings, "self_tests"),
        json_pack("{s:o, s:s, s:b, s:o, s:o, s:s?}", "device",
                  device == DEVICE_CPU ? json_string("CPU") : json_sprintf("GPU %d", (int)device),
                  "engine", name, "passed", status == STATUS_OK, "difference_from_cpu",
                  figure(figures.difference), "amari_distance", figure(figures.distance), "problem",
                  problem_of(doctor, status)));
    count_failure(doctor, status);
}

static void examine_card(struct doctor *doctor, const struct gpu_facts *facts, int number,
                         int64_t needed_bytes) {
    const struct gpu_card *card = &facts->cards[number];
    enum status status = gpu_check_card(doctor->cx, facts, number, needed_bytes);
    json_array_append_new(
        json_object_get(doctor->findings, "gpus"),
        json_pack("{s:i, s:s, s:o, s:I, s:I, s:b, s:s?}", "number", number, "name", card->name,
                  "compute_capability",
                  json_sprintf("%d.%d", card->capability / 10, card->capability % 10), "free_bytes",
                  (json_int_t)card->free_bytes, "total_bytes", (json_int_t)card->total_bytes,
                  "usable", status == STATUS_OK, "problem", problem_of(doctor, status)));
    if (status != STATUS_OK)
        return;
    bool runs_fused = false;
    test_engine(doctor, number, ENGINE_GRAPH, "graph");
    count_failure(doctor, gpu_runs_fused(doctor->cx, number, &runs_fused));
    if (runs_fused)
        test_engine(doctor, number, ENGINE_FUSED, "fused");
}

static enum status examine(struct doctor *doctor, int64_t device) {
    struct context *cx = doctor->cx;
    struct gpu_facts facts;
    TRY(gpu_find_facts(cx, device >= 0 ? device : EVERY_CARD, &facts));
    json_t *cublas = cublas_version(cx);
    doctor->findings = json_pack(
        "{s:i, s:s, s:s, s:o, s:o, s:o, s:s?, s:[], s:[]}", "schema", 1, "version", PACKAGE_VERSION,
        "architectures", facts.architectures, "driver", cuda_version(facts.driver_version),
        "runtime", cuda_version(facts.runtime_version), "cublas", cublas, "driver_problem",
        problem_of(doctor, gpu_check_driver(cx, &facts)), "gpus", "self_tests");
    if (!doctor->findings)
        return FAIL_MEMORY(cx);

    const struct options small_job = {.workload.block = 100};
    const struct data small_shape = {.channels = 32, .samples = 30000};
    int64_t needed_bytes = gpu_least_bytes(&small_job, &small_shape);
    int chosen = DEVICE_CPU;
    if (device != DEVICE_CPU)
        count_failure(doctor, gpu_choose_card(cx, &facts, device, needed_bytes, &chosen));
    test_engine(doctor, DEVICE_CPU, ENGINE_AUTO, "openblas");
    for (int number = 0; number < facts.card_count && device != DEVICE_CPU; number++)
        if (facts.cards[number].state != CARD_NOT_TRIED)
            examine_card(doctor, &facts, number, needed_bytes);

    bool ok = doctor->status == STATUS_OK;
    json_t *verdict = json_pack("{s:b, s:o, s:s?}", "ok", ok, "device",
                                !ok                    ? json_null()
                                : chosen == DEVICE_CPU ? json_string("CPU")
                                                       : json_sprintf("GPU %d", chosen),
                                "problem", doctor->problem);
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
            printf("passed (%.1e from the CPU, Amari distance %.4f)\n",
                   number_at(item, "difference_from_cpu"), number_at(item, "amari_distance"));
        else
            printf("FAILED: %s\n", text_at(item, "problem", ""));
    }
    if (json_is_true(json_object_get(findings, "ok")))
        printf("Verdict: ready; jobs will run on %s\n", text_at(findings, "device", ""));
    else
        puts("Verdict: not ready");
}

enum status doctor_run(struct context *cx, const struct job *job, bool as_json) {
    bool device_given = job->given[key_find("device") - job_keys] != NOT_GIVEN;
    struct doctor doctor = {.cx = cx};
    enum status status = examine(&doctor, device_given ? job->options.device : DEVICE_AUTO);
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
