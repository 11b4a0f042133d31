#include "solvers/amica/rejection.h"

#include "base/counts.h"
#include "base/linalg.h"

#include <cblas.h>
#include <string.h>

enum { CHUNK_VALUES = 1 << 19 };

/* Of the components, which had a variance of 1 before the round. Less is rounding. */
#define LEAST_VARIANCE 1e-11

enum status rejection_start(const struct trainer *trainer, const double *covariance, bool is_wanted,
                            struct rejection *rejection) {
    struct context *cx = trainer->cx;
    int64_t n = trainer->width;
    *rejection = (struct rejection){.covariance = covariance};
    if (!is_wanted)
        return STATUS_OK;
    rejection->rejected = context_alloc(cx, trainer->samples, sizeof(bool));
    rejection->proposed = context_alloc(cx, trainer->samples, sizeof(bool));
    rejection->chunk = context_doubles(cx, CHUNK_VALUES);
    rejection->identity = context_doubles(cx, n * n);
    rejection->rest = context_doubles(cx, n * n);
    rejection->eigenvalues = context_doubles(cx, n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    linalg_identity(rejection->identity, n);
    return STATUS_OK;
}

/* Takes the rejected samples, which are few, out of the covariance of all. */
static enum status describe_rest(const struct rejection *rejection, struct trainer *trainer,
                                 const bool *rejected, double *covariance, int64_t *count) {
    int64_t n = trainer->width, samples = trainer->samples;
    int size = (int)n;
    memcpy(covariance, rejection->covariance, (size_t)(n * n) * sizeof(double));
    *count = samples;
    for (int64_t first = 0; rejected && first < samples; first += CHUNK_VALUES / n) {
        int64_t length = smaller(CHUNK_VALUES / n, samples - first), gathered = 0;
        if (!memchr(rejected + first, true, (size_t)length))
            continue;
        TRY(trainer->ops->project(trainer, rejection->identity, first, length, rejection->chunk));
        for (int64_t t = 0; t < length; t++)
            if (rejected[first + t])
                memmove(rejection->chunk + n * gathered++, rejection->chunk + n * t,
                        (size_t)n * sizeof(double));
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, size, size, (int)gathered,
                    -1 / (double)samples, rejection->chunk, size, rejection->chunk, size, 1,
                    covariance, size);
        *count -= gathered;
    }
    cblas_dscal(size * size, (double)samples / (double)*count, covariance, 1);
    return STATUS_OK;
}

static enum status tell_back_end(const struct rejection *rejection, struct trainer *trainer) {
    return rejection->rejected ? trainer->ops->leave_out(trainer, rejection->rejected) : STATUS_OK;
}

enum status rejection_apply(const struct rejection *rejection, struct amica_model *model) {
    TRY(describe_rest(rejection, model->trainer, rejection->rejected, model->covariance,
                      &model->samples));
    return tell_back_end(rejection, model->trainer);
}

static bool is_kept(const struct rejection *rejection, int64_t sample) {
    return !rejection->rejected || !rejection->rejected[sample];
}

double rejection_mean(const struct rejection *rejection, const double *values, int64_t samples) {
    double sum = 0, count = 0;
    for (int64_t t = 0; t < samples; t++)
        if (is_kept(rejection, t)) {
            sum += values[t];
            count++;
        }
    return sum / count;
}

static void propose(const struct rejection *rejection, const struct amica_model *model,
                    const double *likelihoods, double deviations) {
    int64_t samples = model->trainer->samples;
    double mean = rejection_mean(rejection, likelihoods, samples), squares = 0;
    for (int64_t t = 0; t < samples; t++)
        if (is_kept(rejection, t))
            squares += (likelihoods[t] - mean) * (likelihoods[t] - mean);
    double limit = mean - deviations * sqrt(squares / (double)model->samples);
    for (int64_t t = 0; t < samples; t++)
        rejection->proposed[t] = !is_kept(rejection, t) || likelihoods[t] < limit;
}

/* Whether every mixture of the components still varies in the rest. */
static enum status has_full_rank(const struct rejection *rejection, struct amica_model *model,
                                 const double *weights, bool *is_full) {
    int64_t n = model->n;
    int size = (int)n;
    linalg_multiply(model->scratch, weights, rejection->rest, n, n, n);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, size, 1, model->scratch, size,
                weights, size, 0, model->correlations, size);
    TRY(linalg_eigen(model->trainer->cx, model->correlations, rejection->eigenvalues, n));
    *is_full = rejection->eigenvalues[n - 1] > LEAST_VARIANCE;
    return STATUS_OK;
}

enum status rejection_round(struct rejection *rejection, struct amica_model *model,
                            const double *weights, const double *likelihoods, double deviations) {
    struct trainer *trainer = model->trainer;
    int64_t count;
    bool is_full;
    propose(rejection, model, likelihoods, deviations);
    TRY(describe_rest(rejection, trainer, rejection->proposed, rejection->rest, &count));
    TRY(has_full_rank(rejection, model, weights, &is_full));
    if (!is_full) {
        context_warn(trainer->cx,
                     "a round of rejection was skipped: without the unlikely samples the data have "
                     "a lower rank, as when a channel is flat but for a few spikes; remove that "
                     "channel, or raise rejsig");
        return STATUS_OK;
    }
    memcpy(rejection->rejected, rejection->proposed, (size_t)trainer->samples * sizeof(bool));
    memcpy(model->covariance, rejection->rest, (size_t)(model->n * model->n) * sizeof(double));
    model->samples = count;
    return tell_back_end(rejection, trainer);
}
