#include "core/describe/labels.h"

#include <cblas.h>

enum { VIEWS = 4 }; /* of a map: as it is, negated, mirrored, and both */
#define SURE 0.9
/* The size of scalp EEG, in microvolts. */
#define LEAST_MICROVOLTS 0.2
#define MOST_MICROVOLTS 2e4

static void make_views(const float *image, float *views) {
    for (int view = 0; view < VIEWS; view++)
        for (int row = 0; row < IMAGE_SIDE; row++)
            for (int column = 0; column < IMAGE_SIDE; column++)
                *views++ = (view % 2 ? -1.0F : 1.0F) *
                           image[row * IMAGE_SIDE + (view / 2 ? IMAGE_SIDE - 1 - column : column)];
}

static void add_softmax(const double logits[LABEL_COUNT], double share, double *probabilities) {
    double largest = logits[0], sum = 0;
    for (int label = 1; label < LABEL_COUNT; label++)
        largest = fmax(largest, logits[label]);
    for (int label = 0; label < LABEL_COUNT; label++)
        sum += exp(logits[label] - largest);
    for (int label = 0; label < LABEL_COUNT; label++)
        probabilities[label] += share * exp(logits[label] - largest) / sum;
}

enum status labels_classify(struct trainer *trainer, const struct label_model *model,
                            const struct label_inputs *inputs, double *probabilities) {
    struct context *cx = trainer->cx;
    int64_t n = inputs->count;
    float *views = context_alloc(cx, n * VIEWS * IMAGE_PIXELS, sizeof *views);
    float *of_views = context_alloc(cx, n * (VIEWS + 2) * LABEL_COUNT, sizeof *of_views);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    float *of_spectra = of_views + n * VIEWS * LABEL_COUNT, *of_lags = of_spectra + n * LABEL_COUNT;
    for (int64_t k = 0; k < n; k++)
        make_views(inputs->images + k * IMAGE_PIXELS, views + k * VIEWS * IMAGE_PIXELS);
    TRY(trainer->ops->run_network(trainer, &model->image, views, n * VIEWS, of_views));
    TRY(trainer->ops->run_network(trainer, &model->spectrum, inputs->spectra, n, of_spectra));
    TRY(trainer->ops->run_network(trainer, &model->autocorrelation, inputs->autocorrelations, n,
                                  of_lags));
    for (int64_t i = 0; i < n * LABEL_COUNT; i++)
        probabilities[i] = 0;
    for (int64_t view = 0; view < n * VIEWS; view++) {
        int64_t row = view / VIEWS * LABEL_COUNT;
        double logits[LABEL_COUNT];
        for (int label = 0; label < LABEL_COUNT; label++)
            logits[label] = (double)of_views[view * LABEL_COUNT + label] + of_spectra[row + label] +
                            of_lags[row + label];
        add_softmax(logits, 1.0 / VIEWS, probabilities + row);
    }
    return STATUS_OK;
}

static const char *find_microvolts(struct context *cx, const struct scalp *scalp,
                                   const double *deviations, double *microvolts) {
    int n = (int)scalp->components;
    for (int k = 0; k < n; k++)
        microvolts[k] = scalp->sizes[k] * deviations[k];
    double size = cblas_dnrm2(n, microvolts, 1), scale = unit_in_microvolts(size);
    cblas_dscal(n, scale, microvolts, 1);
    if (scale * size >= LEAST_MICROVOLTS && scale * size <= MOST_MICROVOLTS)
        return NULL;
    return context_format(cx,
                          "ICLabel needs EEG in microvolts, without drift, and these channels vary "
                          "by %.2g; check their unit, or train with highpass 1",
                          size);
}

enum status labels_plan(struct context *cx, const struct scalp *scalp, const double *deviations,
                        const struct timeline *timeline, struct labelling *labelling) {
    int64_t n = scalp->components;
    const char **refusal = &labelling->refusal;
    *labelling = (struct labelling){
        .refusal = scalp->refusal,
        .inputs = {n, context_alloc(cx, n * IMAGE_PIXELS, sizeof(float)),
                   context_alloc(cx, n * FEATURE_VALUES, sizeof(float)),
                   context_alloc(cx, n * FEATURE_VALUES, sizeof(float))},
        .microvolts = context_doubles(cx, n),
        .probabilities = context_doubles(cx, n * LABEL_COUNT),
    };
    if (!*refusal && !cx->arena.exhausted) {
        labelling->features = feature_plan(cx, timeline);
        *refusal = labelling->features.refusal;
    }
    if (!*refusal && !cx->arena.exhausted)
        *refusal = find_microvolts(cx, scalp, deviations, labelling->microvolts);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!*refusal)
        TRY(feature_images(cx, scalp, labelling->inputs.images, refusal));
    if (!*refusal) {
        TRY(label_model_load(cx, &labelling->model, refusal));
        labelling->lacks_model = *refusal != NULL;
    }
    return STATUS_OK;
}

enum status labels_finish(struct trainer *trainer, const double *log_medians,
                          const double *lag_sums, struct labelling *labelling) {
    const struct feature_plan *plan = &labelling->features;
    const struct label_inputs *inputs = &labelling->inputs;
    for (int64_t k = 0; k < inputs->count; k++) {
        feature_spectrum(plan, log_medians + k * plan->spectrum.bins, labelling->microvolts[k],
                         inputs->spectra + k * FEATURE_VALUES);
        feature_autocorrelation(plan, lag_sums + k * plan->lagged.lags,
                                inputs->autocorrelations + k * FEATURE_VALUES);
    }
    return labels_classify(trainer, &labelling->model, inputs, labelling->probabilities);
}

bool labels_suggest_removal(const double probabilities[LABEL_COUNT]) {
    return probabilities[LABEL_EYE] > SURE || probabilities[LABEL_MUSCLE] > SURE;
}
