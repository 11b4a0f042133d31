/* Every solver, engine and precision that a job could take on a card, against the CPU. */
#include "api/call.h"
#include "api/device.h"
#include "api/mixture.h"
#include "api/result.h"

#include <math.h>
#include <string.h>

/* Little work, since the CPU must do it too. */
enum { SAMPLES = 1500, PASSES = 2 };
#define SETTINGS "lrate 1e-4\nextended 2\nlogisticfirst off\nmixtures 1"

/* A shape for each kernel, or way of one. */
static const struct path {
    const char *algorithm;
    int components, block;
    int64_t engine;
    const char *jobs; /* that take it */
} paths[] = {
    {"infomax", 60, 300, ENGINE_AUTO, "Infomax up to 64 components"},
    {"infomax", 100, 300, ENGINE_AUTO, "Infomax with 65 to 128 components"},
    {"infomax", 135, 300, ENGINE_AUTO, "Infomax with 129 to 384 components"},
    {"infomax", 386, 300, ENGINE_AUTO, "Infomax past 384 components"},
    {"infomax", 62, 1100, ENGINE_AUTO, "Infomax on long recordings, up to 64 components"},
    {"infomax", 102, 600, ENGINE_AUTO, "Infomax on long recordings, with more components"},
    {"infomax", 60, 300, ENGINE_GRAPH, "Infomax with very large blocks"},
    {"picard", 60, 300, ENGINE_AUTO, "Picard up to 64 components"},
    {"picard", 135, 300, ENGINE_AUTO, "Picard with 65 to 384 components"},
    {"picard", 386, 300, ENGINE_AUTO, "Picard past 384 components"},
    {"amica", 60, 300, ENGINE_AUTO, "AMICA up to 64 components"},
    {"amica", 135, 300, ENGINE_AUTO, "AMICA with 65 to 384 components"},
    {"amica", 386, 300, ENGINE_AUTO, "AMICA past 384 components"},
};

static const char *const precision_names[] = {
    [PRECISION_DOUBLE] = "double", [PRECISION_MIXED] = "mixed"};

struct examination {
    struct context *cx;
    cudaica_result *figures;
    int card, rows;
    int64_t usual_precision;
    const char *cublas_problem; /* null if it loads */
    const char *lost;           /* a line for each kind of job that needs it */
    const char *first_problem;
};

static bool is_amica(const struct path *path) {
    return strcmp(path->algorithm, "amica") == 0;
}

/* AMICA's products are float32 in either precision. */
static double most_difference(const struct path *path, int64_t precision) {
    return precision == PRECISION_MIXED || is_amica(path) ? MOST_MIXED_DIFFERENCE
                                                          : MOST_DOUBLE_DIFFERENCE;
}

/* Of the weights as trained, since close variances may give another final order. So few samples fix
 * some of AMICA's weights only loosely, so it is judged by the likelihood that they reach. */
static double difference_between(const struct path *path, const struct decomposition *expected,
                                 const struct decomposition *actual) {
    if (expected->training.passes != PASSES || actual->training.passes != PASSES)
        return INFINITY;
    if (is_amica(path))
        return relative_difference(&expected->training.history[PASSES - 1].log_likelihood,
                                   &actual->training.history[PASSES - 1].log_likelihood, 1);
    return relative_difference(expected->trained_weights, actual->trained_weights,
                               (int64_t)path->components * path->components);
}

static enum status decompose(struct context *cx, const struct path *path,
                             const struct mixture *mixture, int64_t precision, int device,
                             struct decomposition *result) {
    const char *settings =
        context_format(cx, SETTINGS "\nalgorithm %s\nprecision %s\nmaxsteps %d\nblocksize %d",
                       path->algorithm, precision_names[precision], PASSES, path->block);
    if (!settings)
        return FAIL_MEMORY(cx);
    return mixture_decompose(cx, mixture, settings, device,
                             device == CUDAICA_DEVICE_CPU ? ENGINE_AUTO : path->engine, result);
}

static void put_row(struct examination *exam, const struct path *path, int64_t precision,
                    const char *engine, double difference, const char *failure) {
    cudaica_result *figures = exam->figures;
    int row = exam->rows++;
    const char *problem = failure ? context_format(exam->cx, "%s, in %s precision: %s", path->jobs,
                                                   precision_names[precision], failure)
                                  : NULL;
    result_put_text(figures, result_row_name(figures, row, "algorithm"), path->algorithm);
    result_put_number(figures, result_row_name(figures, row, "components"), path->components);
    result_put_text(figures, result_row_name(figures, row, "precision"),
                    precision_names[precision]);
    result_put_text(figures, result_row_name(figures, row, "engine"), engine);
    result_put_number(figures, result_row_name(figures, row, "difference_from_cpu"), difference);
    result_put_text(figures, result_row_name(figures, row, "problem"), problem);
    if (!exam->first_problem)
        exam->first_problem = problem;
}

/* Returns whether the path needs the missing cuBLAS. A card is of little use without the first. */
static bool try_on_card(struct examination *exam, const struct path *path,
                        const struct mixture *mixture, int64_t precision,
                        const struct decomposition *expected) {
    struct context cx = {.workers = exam->cx->workers};
    struct decomposition actual = {0};
    double difference = NAN;
    enum status status = decompose(&cx, path, mixture, precision, exam->card, &actual);
    bool is_lost = status != STATUS_OK && exam->cublas_problem &&
                   strcmp(cx.messages.failure, exam->cublas_problem) == 0 &&
                   !(path == paths && precision == exam->usual_precision);
    if (status == STATUS_OK)
        difference = difference_between(path, expected, &actual);
    if (status == STATUS_OK && !(difference <= most_difference(path, precision)))
        status = FAIL(&cx, STATUS_GPU, "wrong numbers: %.1e from the CPU (at most %g is right)",
                      difference, most_difference(path, precision));
    if (!is_lost)
        put_row(exam, path, precision, actual.engine, difference,
                status == STATUS_OK ? NULL : cx.messages.failure);
    context_release(&cx);
    return is_lost;
}

static enum status try_path(struct examination *exam, struct context *cx, const struct path *path) {
    struct mixture mixture;
    struct decomposition expected;
    TRY(mixture_make(cx, path->components, SAMPLES, &mixture));
    TRY(decompose(cx, path, &mixture, PRECISION_DOUBLE, CUDAICA_DEVICE_CPU, &expected));
    bool lacks_double = try_on_card(exam, path, &mixture, PRECISION_DOUBLE, &expected);
    bool lacks_mixed = try_on_card(exam, path, &mixture, PRECISION_MIXED, &expected);
    if (lacks_double || lacks_mixed)
        exam->lost = context_format(exam->cx, "%s%s%s\n", exam->lost ? exam->lost : "", path->jobs,
                                    lacks_double == lacks_mixed ? ""
                                    : lacks_double              ? " in double precision"
                                                                : " in mixed precision");
    return STATUS_OK;
}

static enum status examine(struct call *call, cudaica_result *figures) {
    struct context *cx = call->cx;
    struct device_choice choice;
    int version;
    if (call->values.device == CUDAICA_DEVICE_CPU)
        return FAIL(cx, STATUS_SCRIPT, "the paths are a GPU's, but the device asked for is cpu");
    if (call->values.device == CUDAICA_DEVICE_AUTO)
        call->values.device = CUDAICA_DEVICE_GPU;
    TRY(call_use_blas(call));
    TRY(device_choose_for_small_job(cx, &call->values, &choice));
    struct examination exam = {cx, figures, choice.card,
                               .usual_precision =
                                   gpu_suitable_precision(&choice.facts.cards[choice.card])};
    if (gpu_cublas_version(cx, &version) != STATUS_OK)
        exam.cublas_problem = context_format(cx, "%s", cx->messages.failure);
    for (const struct path *path = paths; path < paths + sizeof paths / sizeof *paths; path++) {
        struct context scratch = {.workers = cx->workers};
        enum status status = try_path(&exam, &scratch, path);
        context_release(&scratch);
        if (status != STATUS_OK)
            return FAIL(cx, status, "%s", scratch.messages.failure);
    }
    result_put_number(figures, "rows", exam.rows);
    result_put_text(figures, "needs_cublas", exam.lost);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    return exam.first_problem ? FAIL(cx, STATUS_GPU, "%s", exam.first_problem) : STATUS_OK;
}

cudaica_status cudaica_test_paths(const cudaica_options *options, cudaica_result **figures) {
    return call_for_figures(options, examine, figures);
}
