/* Whether this computer can run jobs, and on what. Each finding is written as it is made, both as
 * text and as JSON, so that the command and the Python package say the same. */
#include "api/call.h"
#include "api/result.h"
#include "base/text.h"

#include <math.h>
#include <string.h>

enum section { GPUS, SELF_TESTS, PATH_TESTS, SPEEDS, SECTION_COUNT };

struct doctor {
    struct context *cx;
    const char *text[SECTION_COUNT], *json[SECTION_COUNT];
    int path_tests, path_tests_passed;
    enum status status; /* the first failure that counts against the verdict */
    const char *problem;
};

/* A lack of memory gives an empty text here, and shows in the context at the end. */
static const char *or_else(const char *text, const char *otherwise) {
    return text && *text ? text : otherwise;
}

#define FORMAT(...) or_else(context_format(doctor->cx, __VA_ARGS__), "")
#define SAY(section, ...)                                                                          \
    (doctor->text[section] = FORMAT("%s%s", doctor->text[section], FORMAT(__VA_ARGS__)))
#define RECORD(section, ...)                                                                       \
    (doctor->json[section] = FORMAT("%s%s\n    {%s}", doctor->json[section],                       \
                                    *doctor->json[section] ? "," : "", FORMAT(__VA_ARGS__)))

static const char *quoted(const struct doctor *doctor, const char *text) {
    if (!text)
        return "null";
    text = or_else(text_as_utf8(doctor->cx, text), "");
    char *escaped = context_alloc(doctor->cx, 6 * (int64_t)strlen(text) + 1, 1), *end = escaped;
    for (; escaped && *text; text++)
        end += snprintf(
            end, 7, (unsigned char)*text < ' ' || strchr("\"\\", *text) ? "\\u%04x" : "%c", *text);
    return FORMAT("\"%s\"", or_else(escaped, ""));
}

static const char *figure(const struct doctor *doctor, double value) {
    return isfinite(value) ? FORMAT("%.16e", value) : "null";
}

static const char *truth(bool value) {
    return value ? "true" : "false";
}

static const char *device_name(const struct doctor *doctor, int device) {
    return device == CUDAICA_DEVICE_CPU ? "CPU" : FORMAT("GPU %d", device);
}

/* Returns its cause, or null for a success. */
static const char *count_failure(struct doctor *doctor, cudaica_status status) {
    const char *problem = status == CUDAICA_OK ? NULL : FORMAT("%s", cudaica_error());
    if (problem && !doctor->problem) {
        doctor->status = (enum status)status;
        doctor->problem = problem;
    }
    return problem;
}

typedef cudaica_status library_test(const cudaica_options *options, cudaica_result **figures);

/* Returns its problem, or null. The caller frees the figures. */
static const char *run_test(struct doctor *doctor, library_test *test, int device,
                            const char *engine, cudaica_result **figures) {
    bool on_cpu = device == CUDAICA_DEVICE_CPU;
    cudaica_options *options = cudaica_options_new();
    cudaica_status status =
        cudaica_options_set(options, "device", on_cpu ? "cpu" : FORMAT("%d", device));
    *figures = NULL;
    if (status == CUDAICA_OK && !on_cpu)
        status = cudaica_options_set(options, "engine", engine);
    if (status == CUDAICA_OK)
        status = test(options, figures);
    cudaica_options_free(options);
    return count_failure(doctor, status);
}

static void test_engine(struct doctor *doctor, int device, const char *engine) {
    cudaica_result *figures;
    const char *problem = run_test(doctor, cudaica_self_test, device, engine, &figures);
    double difference = cudaica_number(figures, "difference_from_cpu");
    double distance = cudaica_number(figures, "amari_distance");
    SAY(SELF_TESTS, "Self-test on %s, engine %s: ", device_name(doctor, device), engine);
    if (problem)
        SAY(SELF_TESTS, "FAILED: %s\n", problem);
    else
        SAY(SELF_TESTS, "passed (%.1e from %s, Amari distance %.4f)\n", difference,
            device == CUDAICA_DEVICE_CPU ? "one thread" : "the CPU", distance);
    RECORD(SELF_TESTS,
           "\"device\": \"%s\", \"engine\": \"%s\", \"precision\": %s, \"passed\": %s, "
           "\"difference_from_cpu\": %s, \"amari_distance\": %s, \"problem\": %s",
           device_name(doctor, device), engine, quoted(doctor, cudaica_text(figures, "precision")),
           truth(!problem), figure(doctor, difference), figure(doctor, distance),
           quoted(doctor, problem));
    cudaica_result_free(figures);
}

#define CELL(column) figures, FORMAT("row.%d." column, row)

/* Returns the kinds of job that need the missing cuBLAS, as the items of a JSON array. */
static const char *test_paths(struct doctor *doctor, int device) {
    cudaica_result *figures;
    run_test(doctor, cudaica_test_paths, device, "auto", &figures);
    for (int row = 0; row < cudaica_number(figures, "rows"); row++) {
        const char *problem = cudaica_text(CELL("problem"));
        doctor->path_tests++;
        doctor->path_tests_passed += !problem;
        if (problem)
            SAY(PATH_TESTS, "FAILED on %s: %s\n", device_name(doctor, device), problem);
        RECORD(PATH_TESTS,
               "\"device\": \"%s\", \"algorithm\": %s, \"components\": %.0f, \"precision\": %s, "
               "\"engine\": %s, \"passed\": %s, \"difference_from_cpu\": %s, \"problem\": %s",
               device_name(doctor, device), quoted(doctor, cudaica_text(CELL("algorithm"))),
               cudaica_number(CELL("components")), quoted(doctor, cudaica_text(CELL("precision"))),
               quoted(doctor, cudaica_text(CELL("engine"))), truth(!problem),
               figure(doctor, cudaica_number(CELL("difference_from_cpu"))),
               quoted(doctor, problem));
    }
    const char *line = cudaica_text(figures, "needs_cublas"), *lost = "";
    for (const char *end; line && (end = strchr(line, '\n')); line = end + 1) {
        const char *jobs = FORMAT("%.*s", (int)(end - line), line);
        SAY(GPUS, "  needs cuBLAS for %s\n", jobs);
        lost = FORMAT("%s%s%s", lost, *lost ? ", " : "", quoted(doctor, jobs));
    }
    cudaica_result_free(figures);
    return lost;
}

static const char *speed(const struct doctor *doctor, double value) {
    return isfinite(value) ? FORMAT("%.2f", value) : "cannot run";
}

static void measure_speeds(struct doctor *doctor, int device) {
    cudaica_result *figures;
    run_test(doctor, cudaica_measure_speeds, device, "auto", &figures);
    SAY(SPEEDS,
        "\nSpeeds on %s:\n\n"
        "| Components | Samples | Precision | Engine   | Infomax, us a block | Picard, ms a pass "
        "|\n"
        "|------------|---------|-----------|----------|---------------------|-------------------|"
        "\n",
        device_name(doctor, device));
    for (int row = 0; row < cudaica_number(figures, "rows"); row++) {
        double components = cudaica_number(CELL("components"));
        double samples = cudaica_number(CELL("samples"));
        double block = cudaica_number(CELL("infomax_block_microseconds"));
        double pass = cudaica_number(CELL("picard_iteration_milliseconds"));
        const char *precision = cudaica_text(CELL("precision"));
        const char *engine = cudaica_text(CELL("engine"));
        SAY(SPEEDS, "| %10.0f | %7.0f | %-9s | %-8s | %19s | %17s |\n", components, samples,
            or_else(precision, ""), or_else(engine, ""), speed(doctor, block), speed(doctor, pass));
        RECORD(SPEEDS,
               "\"device\": \"%s\", \"components\": %.0f, \"samples\": %.0f, \"precision\": %s, "
               "\"engine\": %s, \"infomax_block_microseconds\": %s, "
               "\"picard_iteration_milliseconds\": %s, \"problem\": %s",
               device_name(doctor, device), components, samples, quoted(doctor, precision),
               quoted(doctor, engine), figure(doctor, block), figure(doctor, pass),
               quoted(doctor, cudaica_text(CELL("problem"))));
    }
    SAY(SPEEDS, "\n");
    cudaica_result_free(figures);
}

#define FACT(name) devices, FORMAT("card.%d." name, number)

static void examine_card(struct doctor *doctor, const cudaica_result *devices, int number) {
    const char *name = cudaica_text(FACT("name")), *problem = cudaica_text(FACT("problem"));
    const char *capability = or_else(cudaica_text(FACT("capability")), "");
    const char *precision = cudaica_text(FACT("precision"));
    double free_bytes = cudaica_number(FACT("free_bytes"));
    double total_bytes = cudaica_number(FACT("total_bytes"));
    if (!name)
        return;
    SAY(GPUS, "GPU %d: %s, compute capability %s, %.0f of %.0f MB free\n  %s\n", number, name,
        capability, free_bytes / 1e6, total_bytes / 1e6,
        problem
            ? problem
            : FORMAT("this binary can run on it; precision auto takes %s", or_else(precision, "")));
    for (const char *engines = or_else(cudaica_text(FACT("engines")), ""); *engines;) {
        size_t length = strcspn(engines, " ");
        test_engine(doctor, number, FORMAT("%.*s", (int)length, engines));
        engines += length + (engines[length] == ' ');
    }
    const char *lost = problem ? "" : test_paths(doctor, number);
    RECORD(GPUS,
           "\"number\": %d, \"name\": %s, \"compute_capability\": \"%s\", \"free_bytes\": %.0f, "
           "\"total_bytes\": %.0f, \"usable\": %s, \"problem\": %s, \"precision\": %s, "
           "\"needs_cublas\": [%s]",
           number, quoted(doctor, name), capability, free_bytes, total_bytes, truth(!problem),
           quoted(doctor, problem), quoted(doctor, precision), lost);
}

static const char *whole_text(struct doctor *doctor, const cudaica_result *devices, int chosen) {
    const char *no_gpu = cudaica_text(devices, "driver_problem");
    if (doctor->path_tests)
        SAY(PATH_TESTS, "Solvers, shapes and precisions: %d of %d agree with the CPU\n",
            doctor->path_tests_passed, doctor->path_tests);
    return FORMAT(
        "cudaica %s\nBuilt for architectures: %s\nDriver supports CUDA:    %s\n"
        "CUDA runtime:            %s\ncuBLAS:                  %s\n%s%s%s%s%sVerdict: %s\n",
        cudaica_version(), or_else(cudaica_text(devices, "architectures"), "none"),
        or_else(cudaica_text(devices, "driver"), "none"),
        or_else(cudaica_text(devices, "runtime"), "none"),
        or_else(cudaica_text(devices, "cublas"), "not found"),
        no_gpu ? FORMAT("No GPU: %s\n", no_gpu) : "", doctor->text[GPUS], doctor->text[SELF_TESTS],
        doctor->text[PATH_TESTS], doctor->text[SPEEDS],
        doctor->problem ? FORMAT("not ready: %s", doctor->problem)
                        : FORMAT("ready; jobs will run on %s", device_name(doctor, chosen)));
}

static const char *whole_json(struct doctor *doctor, const cudaica_result *devices, int chosen) {
    static const char *const facts[] = {"architectures", "driver", "runtime", "cublas",
                                        "driver_problem"};
    static const char *const lists[] = {"gpus", "self_tests", "path_tests", "speeds"};
    const char *json = FORMAT("{\n  \"schema\": 1,\n  \"version\": \"%s\",\n", cudaica_version());
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++)
        json = FORMAT("%s  \"%s\": %s,\n", json, facts[i],
                      quoted(doctor, cudaica_text(devices, facts[i])));
    for (int section = 0; section < SECTION_COUNT; section++)
        json = FORMAT("%s  \"%s\": [%s],\n", json, lists[section], doctor->json[section]);
    return FORMAT("%s  \"ok\": %s,\n  \"device\": %s,\n  \"problem\": %s\n}\n", json,
                  truth(!doctor->problem),
                  quoted(doctor, doctor->problem ? NULL : device_name(doctor, chosen)),
                  quoted(doctor, doctor->problem));
}

static enum status examine(struct call *call, bool measures_speeds, cudaica_result *findings) {
    struct doctor doctor = {call->cx, {"", "", "", ""}, {"", "", "", ""}, .status = STATUS_OK};
    int wanted = (int)call->values.device, chosen = CUDAICA_DEVICE_CPU;
    cudaica_result *devices;
    cudaica_status described = cudaica_describe_devices(wanted, true, &devices);
    if (described != CUDAICA_OK)
        return FAIL(call->cx, (enum status)described, "%s", cudaica_error());
    count_failure(&doctor, cudaica_choose_device(devices, call->options, &chosen));
    test_engine(&doctor, CUDAICA_DEVICE_CPU, "openblas");
    for (int number = 0; number < cudaica_number(devices, "cards") && wanted != CUDAICA_DEVICE_CPU;
         number++)
        examine_card(&doctor, devices, number);
    if (measures_speeds && !doctor.problem)
        measure_speeds(&doctor, chosen);
    const char *text = whole_text(&doctor, devices, chosen);
    const char *json = whole_json(&doctor, devices, chosen);
    cudaica_result_free(devices);
    if (call->cx->arena.exhausted)
        return FAIL_MEMORY(call->cx);
    result_put_text(findings, "text", text);
    result_put_text(findings, "json", json);
    return doctor.problem ? FAIL(call->cx, doctor.status, "%s", doctor.problem) : STATUS_OK;
}

static enum status examine_only(struct call *call, cudaica_result *findings) {
    return examine(call, false, findings);
}

static enum status examine_and_time(struct call *call, cudaica_result *findings) {
    return examine(call, true, findings);
}

cudaica_status cudaica_doctor(const cudaica_options *options, int measures_speeds,
                              cudaica_result **findings) {
    return call_for_figures(options, measures_speeds ? examine_and_time : examine_only, findings);
}
