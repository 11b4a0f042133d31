#include "solvers/amica/summary.h"

#include "solvers/algebra.h"

#include <inttypes.h>
#include <string.h>

#define SHOWN_TAIL 0.005 /* the share of the samples to each side of a shown histogram */
#define MOST_REJECTED_PERCENT 25

enum { DENSITY_BINS = 64 };

/* A density, and the histogram that it was fitted to. */
struct fitted_density {
    double alpha[MOST_TERMS], mu[MOST_TERMS], beta[MOST_TERMS], rho[MOST_TERMS];
    double range[2], heights[DENSITY_BINS];
};

struct learned_densities {
    int64_t terms;
    const struct fitted_density *densities; /* in the solver's own order */
    const double *sphere;                   /* components x channels */
    double log_likelihood;                  /* nats per sample and component */
    const double *sample_log_likelihoods;
    int64_t samples, rejected;
};

static void describe_density(const struct source_density *density, int terms,
                             const struct histogram *histogram, struct fitted_density *fitted) {
    for (int j = 0; j < terms; j++) {
        fitted->alpha[j] = exp(density->terms[j][LOG_ALPHA]);
        fitted->mu[j] = density->terms[j][MU];
        fitted->beta[j] = exp(density->terms[j][LOG_BETA]);
        fitted->rho[j] = density->terms[j][RHO];
    }
    double low = histogram_quantile(histogram, SHOWN_TAIL);
    double high = histogram_quantile(histogram, 1 - SHOWN_TAIL), margin = (high - low) / 10 + 0.01;
    fitted->range[0] = low - margin;
    fitted->range[1] = high + margin;
    histogram_rebin(histogram, fitted->range[0], fitted->range[1], DENSITY_BINS, fitted->heights);
}

static void tell_of_rejection(struct context *cx, const struct learned_densities *learned) {
    double percent = 100 * (double)learned->rejected / (double)learned->samples;
    context_log(cx, "Rejected %" PRId64 " unlikely samples (%.2f%%)", learned->rejected, percent);
    if (percent > MOST_REJECTED_PERCENT)
        context_warn(cx,
                     "%.0f%% of the samples were rejected as unlikely, so the model describes only "
                     "the quietest; raise rejsig, or lower numrej",
                     percent);
}

enum status amica_summarise(const struct training *training, const struct amica_model *model,
                            const struct amica_point *point, const struct rejection *rejection,
                            double *likelihoods) {
    struct context *cx = training->cx;
    struct trained *trained = training->trained;
    int64_t n = model->n, samples = training->trainer->samples;
    struct learned_densities *learned = context_alloc(cx, 1, sizeof *learned);
    struct fitted_density *densities = context_alloc(cx, n, sizeof *densities);
    if (!learned || !densities)
        return FAIL_MEMORY(cx);
    *learned = (struct learned_densities){
        .terms = model->terms,
        .densities = densities,
        .sphere = training->trainer->map.matrix,
        .log_likelihood = rejection_mean(rejection, likelihoods, samples) / (double)n,
        .sample_log_likelihoods = likelihoods,
        .samples = samples,
        .rejected = samples - model->samples,
    };
    if (!isfinite(learned->log_likelihood))
        return FAIL(cx, STATUS_CONVERGENCE,
                    "training ended on a log-likelihood that is not finite; remove extreme "
                    "samples, or use 'algorithm picard'");
    for (int64_t t = 0; learned->rejected && t < samples; t++)
        likelihoods[t] = rejection->rejected[t] ? NAN : likelihoods[t];
    for (int64_t i = 0; i < n; i++) {
        describe_density(&point->densities[i], model->terms, &point->histograms[i], &densities[i]);
        trained->signs[i] = histogram_kurtosis(&point->histograms[i]) < 0 ? -1 : 1;
    }
    memcpy(trained->weights, point->weights, (size_t)(n * n) * sizeof(double));
    trained->model = (struct source_model){
        .learned = learned, .learned_gradient = algebra_largest_on_host(point->gradient, n)};

    if (rejection->rejected)
        tell_of_rejection(cx, learned);
    context_log(cx, "Log-likelihood %.6f nats per sample and component", learned->log_likelihood);
    return STATUS_OK;
}

enum status amica_log_likelihood(const struct training *training, double *value) {
    *value = ((const struct learned_densities *)training->trained->model.learned)->log_likelihood;
    return STATUS_OK;
}

/* What happens to an array of each component's when the component is negated. */
enum { KEEPS = 0, NEGATES = 1, REVERSES = 2 };

static void publish_rows(const struct decomposition *result, const struct publisher *to,
                         const char *name, const double *first_row, size_t row_bytes,
                         int64_t columns, int flip) {
    double *rows = to->array(to->user, name, result->components, columns);
    for (int64_t k = 0; rows && k < result->components; k++) {
        struct component component = result->order[k];
        const double *from = first_row + row_bytes / sizeof *from * (size_t)component.trained_row;
        int change = component.orientation < 0 ? flip : KEEPS;
        for (int64_t j = 0; j < columns; j++)
            rows[k * columns + j] =
                (change & NEGATES ? -1 : 1) * from[change & REVERSES ? columns - 1 - j : j];
    }
}

static void publish_copy(const struct publisher *to, const char *name, const double *values,
                         int64_t rows, int64_t columns) {
    double *copy = to->array(to->user, name, rows, columns);
    if (copy)
        memcpy(copy, values, (size_t)(rows * columns) * sizeof *copy);
}

static void publish_history(const struct training_outcome *outcome, const struct publisher *to) {
    double *likelihoods = to->array(to->user, "history.log_likelihood", outcome->passes, 1);
    double *gradients = to->array(to->user, "history.gradient", outcome->passes, 1);
    for (int64_t pass = 0; likelihoods && gradients && pass < outcome->passes; pass++) {
        likelihoods[pass] = outcome->history[pass].log_likelihood;
        gradients[pass] = outcome->history[pass].gradient;
    }
}

void amica_publish(const struct decomposition *result, const struct publisher *to) {
    const struct learned_densities *learned = result->model.learned;
    const struct fitted_density *first = learned->densities;
    int64_t n = result->components, terms = learned->terms;
    size_t size = sizeof *first;
    to->number(to->user, "log_likelihood", learned->log_likelihood);
    to->number(to->user, "unlikely_samples", (double)learned->rejected);
    publish_history(&result->training, to);
    publish_copy(to, "sample_log_likelihoods", learned->sample_log_likelihoods, learned->samples,
                 1);
    publish_rows(result, to, "densities.alpha", first->alpha, size, terms, KEEPS);
    publish_rows(result, to, "densities.mu", first->mu, size, terms, NEGATES);
    publish_rows(result, to, "densities.beta", first->beta, size, terms, KEEPS);
    publish_rows(result, to, "densities.rho", first->rho, size, terms, KEEPS);
    publish_rows(result, to, "densities.range", first->range, size, 2, NEGATES | REVERSES);
    publish_rows(result, to, "densities.histogram", first->heights, size, DENSITY_BINS, REVERSES);
    publish_rows(result, to, "square_weights", result->trained_weights, (size_t)n * sizeof(double),
                 n, NEGATES);
    publish_copy(to, "reducing_sphere", learned->sphere, n, result->channels);
}
