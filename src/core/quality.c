#include "core/quality.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/parallel.h"
#include "core/activations.h"
#include "core/distribution.h"
#include "solvers/infomax/rule.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

enum { CHUNK_SAMPLES = 256, MOST_PARTS = 64, GRADIENT_SUM_VALUES = 1 << 23 };

/* Sorting needs whole time courses. These bound the memory that holds a group of them. */
#define GROUP_SHARE_OF_DATA 0.4
#define GROUP_EXTRA_BYTES 32e6

/* The time courses of the channels, or of the components. */
struct courses {
    int64_t count;
    const double *unmixing; /* count x channels; null for the channels themselves */
    double *unit;           /* a rough size of each, which brings any units into float32's range */
    double *entropy;
};

struct survey {
    const struct options *options;
    const struct data *data;
    struct decomposition *result;
    struct courses channels, components;
    double *bias;

    int workers, sorters;
    int64_t parts;    /* of the samples; their number depends on the shape alone */
    double *chunks;   /* 3 x CHUNK_SAMPLES x channels for each worker */
    double *products; /* components x components for each part */
    uint32_t *sorted; /* one time course for each sorter */

    const struct courses *of; /* the group in hand */
    int64_t first, held, group_room;
    uint32_t *group;
};

static int64_t part_start(const struct survey *survey, int64_t part) {
    return survey->data->samples * part / survey->parts;
}

static double *chunk_of(const struct survey *survey, int worker, int which) {
    return survey->chunks + survey->data->channels * CHUNK_SAMPLES * (3 * worker + which);
}

static void centre(const struct survey *survey, int64_t start, int64_t length, double *centred) {
    fetch_centred(survey->data, survey->result->mean, start, length, centred);
}

static void gather_part(void *shared, int64_t part, int worker) {
    const struct survey *survey = shared;
    const double *unmixing = survey->of->unmixing;
    int64_t c = survey->data->channels, end = part_start(survey, part + 1);
    double *centred = chunk_of(survey, worker, 0), *activations = chunk_of(survey, worker, 1);
    const double *values = unmixing ? activations : centred + survey->first;
    int64_t stride = unmixing ? survey->held : c;
    for (int64_t start = part_start(survey, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        centre(survey, start, length, centred);
        if (unmixing)
            unmix_samples(unmixing + survey->first * c, survey->held, c, centred, length,
                          activations);
        for (int64_t row = 0; row < survey->held; row++) {
            uint32_t *keys = survey->group + row * survey->data->samples + start;
            double scale = 1 / survey->of->unit[survey->first + row];
            for (int64_t t = 0; t < length; t++)
                keys[t] = distribution_key(scale * values[t * stride + row]);
        }
    }
}

static void describe_course(void *shared, int64_t row, int worker) {
    const struct survey *survey = shared;
    int64_t samples = survey->data->samples, k = survey->first + row;
    uint32_t *sorted = survey->sorted + worker * samples;
    double unit = survey->of->unit[k];
    distribution_sort(survey->group + row * samples, sorted, samples);
    if (survey->of->unmixing)
        survey->result->quality.kurtosis[k] = distribution_kurtosis(sorted, samples);
    /* Found anew, because the trained bias belongs to the last few blocks. */
    if (survey->of->unmixing && survey->options->bias)
        survey->bias[k] = unit * distribution_balance(sorted, samples,
                                                      unit * score_gain(survey->options->extended));
    distribution_undo_quantising(sorted, samples);
    survey->of->entropy[k] = distribution_entropy(sorted, samples) + log2(unit);
}

/* Returns the sum of their entropies. */
static double describe_courses(struct survey *survey, const struct courses *courses) {
    survey->of = courses;
    for (survey->first = 0; survey->first < courses->count; survey->first += survey->held) {
        survey->held = smaller(survey->group_room, courses->count - survey->first);
        parallel_for(survey->workers, survey->parts, gather_part, survey);
        parallel_for(survey->sorters, survey->held, describe_course, survey);
    }
    double sum = 0;
    for (int64_t k = 0; k < courses->count; k++)
        sum += courses->entropy[k];
    return sum;
}

/* Sums Z * U' over a part, where Z is K * tanh(U) + U or, for the logistic rule, tanh(U / 2). */
static void sum_gradient_part(void *shared, int64_t part, int worker) {
    const struct survey *survey = shared;
    const double *signs = survey->result->signs;
    int64_t n = survey->components.count, end = part_start(survey, part + 1);
    double *centred = chunk_of(survey, worker, 0);
    double *u = chunk_of(survey, worker, 1), *z = chunk_of(survey, worker, 2);
    for (int64_t start = part_start(survey, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        centre(survey, start, length, centred);
        unmix_samples(survey->components.unmixing, n, survey->channels.count, centred, length, u);
        score_samples(survey->options->extended, signs, survey->bias, n, length, u, z);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)n, (int)n, (int)length, 1, z,
                    (int)n, u, (int)n, 1, survey->products + part * n * n, (int)n);
    }
}

/* Infomax estimates signs from a few thousand samples, so a Gaussian component's sign flickers, and
 * its scale suits neither. That says nothing of the separation. */
static bool scale_is_settled(const struct survey *survey, int64_t component) {
    double standard_error = sqrt(24 / (double)pool_slice_samples(survey->data->samples));
    return survey->options->algorithm == ALGORITHM_PICARD || survey->options->extended <= 0 ||
           !(fabs(survey->result->quality.kurtosis[component]) < 3 * standard_error);
}

static double largest_gradient_entry(struct survey *survey) {
    int64_t n = survey->components.count;
    parallel_for(survey->workers, survey->parts, sum_gradient_part, survey);
    double largest = 0;
    for (int64_t k = 0; k < n * n; k++) {
        if (k / n == k % n && !scale_is_settled(survey, k / n))
            continue;
        double sum = 0;
        for (int64_t part = 0; part < survey->parts; part++)
            sum += survey->products[part * n * n + k];
        double entry = fabs(sum / (double)survey->data->samples - (k / n == k % n));
        largest = entry > largest || isnan(entry) ? entry : largest;
    }
    return largest;
}

static void find_units(struct survey *survey) {
    int64_t c = survey->channels.count;
    double *sample = chunk_of(survey, 0, 0), *unit = survey->channels.unit;
    for (int64_t part = 0; part < survey->parts; part++) {
        centre(survey, part_start(survey, part), 1, sample);
        for (int64_t i = 0; i < c; i++)
            unit[i] = fmax(unit[i], fabs(sample[i]));
    }
    for (int64_t i = 0; i < c; i++) {
        unit[i] = unit[i] > 0 ? unit[i] : 1;
        for (int64_t k = 0; k < survey->components.count; k++)
            survey->components.unit[k] += fabs(survey->components.unmixing[k * c + i]) * unit[i];
    }
}

/* Only the numbers of workers and sorters depend on the machine, and no result depends on them. */
static enum status plan_survey(struct context *cx, struct survey *survey) {
    const struct data *data = survey->data;
    int64_t c = data->channels, n = survey->result->components, samples = data->samples;
    double course_bytes = (double)samples * sizeof(uint32_t);
    double data_bytes = (double)(c * samples) * (double)data->element_bytes;
    int64_t affordable =
        (int64_t)fmax(2, (GROUP_SHARE_OF_DATA * data_bytes + GROUP_EXTRA_BYTES) / course_bytes);
    int64_t for_sorting = smaller((affordable + 1) / 3, MAX_WORKERS);
    int64_t groups = 1 + (n - 1) / (affordable - for_sorting);
    survey->group_room = 1 + (n - 1) / groups;
    survey->parts = smaller(MOST_PARTS, 1 + GRADIENT_SUM_VALUES / (n * n));
    survey->workers = parallel_share(cx);
    survey->sorters = (int)smaller(for_sorting, survey->workers);

    survey->group = context_alloc(cx, survey->group_room * samples, sizeof(uint32_t));
    survey->sorted = context_alloc(cx, survey->sorters * samples, sizeof(uint32_t));
    survey->chunks = context_doubles(cx, c * CHUNK_SAMPLES * 3 * survey->workers);
    survey->products = context_doubles(cx, survey->parts * n * n);
    survey->channels = (struct courses){c, NULL, context_doubles(cx, c), context_doubles(cx, c)};
    survey->components = (struct courses){n, NULL, context_doubles(cx, n), context_doubles(cx, n)};
    survey->bias = context_doubles(cx, n);
    survey->result->quality.kurtosis = context_doubles(cx, n);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static enum status log2_determinant(struct context *cx, const double *matrix, int64_t size,
                                    double *logarithm) {
    double *copy = context_doubles(cx, size * size);
    int *pivots = context_alloc(cx, size, sizeof *pivots);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    memcpy(copy, matrix, (size_t)(size * size) * sizeof *copy);
    TRY(linalg_log_determinant(cx, copy, size, pivots, logarithm));
    *logarithm /= M_LN2;
    return STATUS_OK;
}

enum status quality_measure(struct context *cx, const struct options *options,
                            const struct data *data, struct decomposition *result) {
    double began = monotonic_seconds(), volume;
    int64_t c = result->channels, n = result->components;
    struct quality *quality = &result->quality;
    struct survey survey = {.options = options, .data = data, .result = result};
    TRY(plan_survey(cx, &survey));
    survey.components.unmixing = result->unmixing;
    find_units(&survey);

    double components_entropy = describe_courses(&survey, &survey.components);
    quality->gradient = largest_gradient_entry(&survey);
    TRY(log2_determinant(cx, result->covariance, n, &volume));
    quality->separation = ((double)n * log2(2 * M_PI * M_E) + volume) / 2 - components_entropy;
    quality->mir = NAN;
    if (n == c) {
        TRY(log2_determinant(cx, result->unmixing, n, &volume));
        quality->mir = describe_courses(&survey, &survey.channels) - components_entropy + volume;
    }
    quality->seconds = monotonic_seconds() - began;
    return STATUS_OK;
}
