/* Weighs some samples against the rest. */
#include "core/screening.h"

#include "base/linalg.h"

#include <cblas.h>
#include <float.h>

enum {
    CHUNK_SAMPLES = 128,
    SCARCE_MARGIN = 100, /* a few samples leave some directions weak by chance */
};

/* Sums over some of the rest's samples, less a centre. */
struct moments {
    int64_t count;
    double *sums, *products;
};

static bool is_among(const struct screening *screening, int64_t t, enum mark mark, bool marked) {
    return (screening->marks[t] & (mark | MARK_SET_ASIDE)) == (marked ? mark : 0);
}

static enum status sum_moments(const struct screening *screening, enum mark mark, bool marked,
                               const double *centre, struct moments *moments) {
    struct context *cx = screening->cx;
    const struct data *data = screening->data;
    int64_t count = data->channels;
    *moments = (struct moments){0, context_doubles(cx, count), context_doubles(cx, count * count)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    double *sums = moments->sums;
    for (int64_t t = 0; t < data->samples;) {
        int held = 0;
        for (; t < data->samples && held < CHUNK_SAMPLES; t++) {
            if (!is_among(screening, t, mark, marked))
                continue;
            double *sample = screening->chunk + count * held++;
            fetch_sample(data, t, sample);
#pragma omp simd
            for (int64_t i = 0; i < count; i++) {
                sample[i] -= centre[i];
                sums[i] += sample[i];
            }
        }
        cblas_dsyrk(CblasRowMajor, CblasUpper, CblasTrans, (int)count, held, 1, screening->chunk,
                    (int)count, 1, moments->products, (int)count);
        moments->count += held;
        TRY(context_check_stop(cx));
    }
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < i; j++)
            moments->products[i * count + j] = moments->products[j * count + i];
    return STATUS_OK;
}

double *screening_whitener(const struct screening *screening) {
    const struct principal_axes *axes = &screening->rest_rank.correlation;
    int64_t count = screening->rest.count, rank = screening->rest_rank.rank;
    double *whitener = context_doubles(screening->cx, rank * count);
    for (int64_t k = 0; whitener && k < rank; k++) {
        double length = sqrt(fmax(axes->values[k], DBL_EPSILON));
        for (int64_t j = 0; j < axes->count; j++)
            whitener[k * count + axes->channel[j]] =
                axes->vectors[k * axes->count + j] /
                (length * screening->rest.deviation[axes->channel[j]]);
    }
    return whitener;
}

/* The eigenvalues of the marked samples' scatter, in units of the whole scatter, are their shares
 * of the variance. Their pull on the mean counts as theirs. */
enum status screening_inflates(const struct screening *screening, enum mark mark, double factor,
                               int64_t directions, bool *inflates) {
    struct context *cx = screening->cx;
    int64_t count = screening->rest.count, rank = screening->rest_rank.rank;
    struct moments marked;
    TRY(sum_moments(screening, mark, true, screening->rest.mean, &marked));
    double *whitener = screening_whitener(screening), *half = context_doubles(cx, rank * count);
    double *shares = context_doubles(cx, rank);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    double all = (double)screening->rest_samples, others = all - (double)marked.count;
    *inflates = false;
    if (others < 2)
        return STATUS_OK;
    if (others < 4 * (double)count)
        factor *= SCARCE_MARGIN;
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = 0; j < count; j++)
            marked.products[i * count + j] += marked.sums[i] * (marked.sums[j] / others);
    linalg_multiply(half, whitener, marked.products, rank, count, count);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, (int)rank, (int)rank, (int)count,
                1 / (all - 1), half, (int)count, whitener, (int)count, 0, marked.products,
                (int)rank);
    /* The squared eigenvalues add up to the squared entries, which mostly settles it. */
    double least_share = 1 - others / all / factor;
    if (cblas_dnrm2((int)(rank * rank), marked.products, 1) <=
        sqrt((double)directions) * least_share)
        return STATUS_OK;
    TRY(linalg_eigen(cx, marked.products, shares, rank));
    *inflates = shares[directions - 1] > least_share;
    return STATUS_OK;
}

/* Fills in the extremes and the means of the samples without the mark. */
static void scan_others(const struct screening *screening, enum mark mark,
                        struct channel_statistics *others) {
    int64_t samples = 0;
    double *sample = screening->chunk;
    for (int64_t t = 0; t < screening->data->samples; t++) {
        if (!is_among(screening, t, mark, false))
            continue;
        fetch_sample(screening->data, t, sample);
        for (int64_t i = 0; i < others->count; i++) {
            if (samples == 0 || sample[i] < others->least[i])
                others->least[i] = sample[i];
            if (samples == 0 || sample[i] > others->most[i])
                others->most[i] = sample[i];
            others->mean[i] += sample[i];
        }
        samples++;
    }
    for (int64_t i = 0; i < others->count; i++)
        others->mean[i] /= (double)samples;
}

/* Sums anew, since subtracting huge samples from the old sums would leave only rounding. */
enum status screening_set_aside(struct screening *screening, enum mark mark) {
    struct context *cx = screening->cx;
    int64_t count = screening->rest.count;
    struct channel_statistics others = {
        .count = count,
        .least = context_doubles(cx, count),
        .most = context_doubles(cx, count),
        .mean = context_doubles(cx, count),
        .deviation = context_doubles(cx, count),
        .rounding = screening->rest.rounding,
        .errors = screening->rest.errors,
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    scan_others(screening, mark, &others);
    struct moments moments;
    TRY(sum_moments(screening, mark, false, others.mean, &moments));
    others.covariance = moments.products;
    for (int64_t k = 0; k < count * count; k++)
        others.covariance[k] /= (double)(moments.count - 1);
    bool varies = false;
    for (int64_t i = 0; i < count; i++) {
        others.deviation[i] = sqrt(others.covariance[i * count + i]);
        varies |= moments.count > 1 && !channel_is_flat(&others, i);
    }
    for (int64_t t = 0; t < screening->data->samples; t++)
        if (screening->marks[t] & mark)
            screening->marks[t] |= MARK_SET_ASIDE;
    screening->rest = others;
    screening->rest_samples = moments.count;
    screening->rest_rank = (struct rank){0};
    return varies ? rank_find(cx, &screening->rest, &screening->rest_rank) : STATUS_OK;
}

enum status screening_begin(struct context *cx, const struct data *data,
                            const struct channel_statistics *channels, const struct rank *rank,
                            struct screening *screening) {
    *screening = (struct screening){
        .cx = cx,
        .data = data,
        .marks = context_alloc(cx, data->samples, 1),
        .chunk = context_doubles(cx, CHUNK_SAMPLES * data->channels),
        .rest_samples = data->samples,
        .rest = *channels,
        .rest_rank = *rank,
    };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status screen_samples(struct context *cx, const struct data *data,
                           const struct channel_statistics *channels, const struct rank *rank,
                           struct screening *screening) {
    TRY(screening_begin(cx, data, channels, rank, screening));
    TRY(screen_lost_samples(screening));
    return screen_loud_samples(screening);
}
