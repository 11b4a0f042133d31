/* The measures of quality on the GPU against the host's, for the same decomposition. However the
 * samples lie or are held, and in however many groups they are sorted, the bytes must be the same.
 * `--brief` runs the small cases that suit compute-sanitizer, and trains none. */
#include "../support/gpu_test.h"
#include "api/decompose.h"
#include "api/device.h"
#include "api/mixture.h"
#include "base/linalg.h"
#include "core/quality.h"

#include <stdio.h>
#include <stdlib.h>

static const struct problem {
    int64_t channels, samples;
    double step; /* that the values are rounded to; they are then clipped, and some are lost */
    const char *settings;
} problems[] = {
    {2, 301, 0, ""},
    {5, 9001, 0.25, "extended 0"},
    {19, 2001, 0, "pca 17\nalgorithm picard"},
    {33, 40001, 0.5, "posact on"},
    {64, 8192, 0, "bias off"},
    {65, 30011, 0, "algorithm picard"},
    {130, 9001, 0.01, ""},
};
enum { BRIEF_PROBLEMS = 3 };

static void quantise(const struct problem *problem, float *values) {
    int64_t c = problem->channels;
    for (int64_t k = 0; k < c * problem->samples; k++) {
        double clipped = fmin(values[k], (double)(k % c) + 6 * sqrt((double)c));
        values[k] = k / c % 100 == 7 ? 0 : (float)(problem->step * round(clipped / problem->step));
    }
}

/* The same values as doubles, in any order. */
static enum status widen(struct context *cx, struct data *data, int64_t across, int64_t along) {
    double *wide = context_doubles(cx, data->channels * across + data->samples * along);
    if (!wide)
        return FAIL_MEMORY(cx);
    for (int64_t t = 0; t < data->samples; t++) {
        double sample[CUDAICA_MAX_CHANNELS];
        fetch_sample(data, t, sample);
        for (int64_t i = 0; i < data->channels; i++)
            wide[i * across + t * along] = sample[i];
    }
    data->values = wide;
    data->element_bytes = sizeof(double);
    data->channel_stride = across;
    data->sample_stride = along;
    return STATUS_OK;
}

static enum status measure(struct context *cx, const struct options *options,
                           const struct data *data, struct channel_statistics *channels,
                           struct decomposition *result) {
    struct device_choice choice;
    struct dataset *dataset;
    struct preparation prepared = {0};
    *result = (struct decomposition){0};
    TRY(device_choose(cx, options, data, false, &choice));
    TRY(device_open_dataset(cx, &choice, options, data, &dataset));
    enum status status = dataset->can_sort
                             ? decompose_prepare(cx, options, data, dataset, &prepared)
                             : FAIL(cx, STATUS_GPU, "the GPU does not sort");
    if (status == STATUS_OK)
        status = decompose_train(cx, options, &prepared, &(struct hooks){0}, result);
    *channels = prepared.channels;
    dataset->ops->close(dataset);
    return status;
}

static enum status require_agreement(struct context *cx, const struct decomposition *expected,
                                     const struct decomposition *actual, double in_bits,
                                     double otherwise, const char *what) {
    const struct quality *a = &expected->quality, *b = &actual->quality;
    int64_t n = expected->components;
    bool has_no_mir = n < expected->channels && isnan(b->mir);
    const double differences[] = {
        has_no_mir ? 0 : fabs(a->mir - b->mir) / (double)n,
        fabs(a->separation - b->separation) / (double)n,
        relative_difference(&a->gradient, &b->gradient, 1),
        relative_difference(a->kurtosis, b->kurtosis, n),
    };
    for (int k = 0; k < 4; k++) {
        if (in_bits > 0)
            printf("%8.1e", differences[k]);
        if (!(differences[k] <= (k < 2 ? in_bits : otherwise)))
            return FAIL(cx, STATUS_GPU, "figure %d differs %s", k, what);
    }
    return STATUS_OK;
}

/* Sets the largest maxmemory under which at most half of the time courses are sorted at once. */
static void leave_room_for_half(struct options *options, const struct data *data) {
    struct options unjudged = *options;
    unjudged.quality = false;
    int64_t half = data->channels * data->samples * (int64_t)sizeof(uint32_t), found = 0;
    for (int64_t step = (int64_t)1 << 32; step > 0; step /= 2) {
        options->maxmemory = unjudged.maxmemory = found + step;
        if (gpu_bytes_needed(options, data) <= gpu_bytes_needed(&unjudged, data) + half)
            found += step;
    }
    options->maxmemory = found;
}

static enum status check_path(struct context *cx, const struct mixture *mixture,
                              struct options options) {
    struct data data = mixture->data;
    struct decomposition result, other;
    struct channel_statistics channels;
    int64_t c = data.channels, samples = data.samples;
    bool mixed = options.precision == PRECISION_MIXED;
    TRY(measure(cx, &options, &data, &channels, &result));
    other = result;
    TRY(quality_measure(cx, &data, &channels, NULL, NAN, &other));
    TRY(require_agreement(cx, &other, &result, mixed ? 1e-5 : 2e-7, mixed ? 1e-4 : 1e-8,
                          "from the host's"));

    TRY(widen(cx, &data, 2, 2 * c + 1));
    TRY(measure(cx, &options, &data, &channels, &other));
    TRY(require_agreement(cx, &result, &other, 0, 0, "with gaps between the values"));

    TRY(widen(cx, &data, samples + 3, 1));
    leave_room_for_half(&options, &data);
    TRY(measure(cx, &options, &data, &channels, &other));
    TRY(require_agreement(cx, &result, &other, 0, 0, "by channel and in groups"));

    options.maxmemory = 1;
    TRY(measure(cx, &options, &mixture->data, &channels, &other));
    return require_agreement(cx, &result, &other, 0, 0, "when streamed");
}

static int passes;

/* In double, in mixed precision, and as a desktop card does that. */
static enum status check(struct context *cx, size_t number) {
    const struct problem *problem = &problems[number];
    struct mixture mixture;
    struct options options;
    TRY(mixture_make(cx, problem->channels, problem->samples, &mixture));
    if (problem->step > 0)
        quantise(problem, (float *)mixture.data.values);
    for (int path = 0; path < 3; path++) {
        setenv("CUDAICA_DOUBLE_SLOWDOWN", path == 2 ? "64" : "", 1);
        const char *settings =
            context_format(cx, "device gpu\nquality on\nmaxsteps %d\n%s\n%s", passes,
                           path ? "precision mixed" : "", problem->settings);
        TRY(settings ? mixture_options(cx, &mixture, settings, &options) : FAIL_MEMORY(cx));
        TRY(check_path(cx, &mixture, options));
    }
    return STATUS_OK;
}

int main(int argc, char **argv) {
    passes = !is_brief(argc, argv);
    return check_on_gpu(is_brief(argc, argv) ? BRIEF_PROBLEMS : sizeof problems / sizeof *problems,
                        check);
}
