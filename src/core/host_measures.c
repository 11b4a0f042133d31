#include "core/host_measures.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "core/activations.h"

#include <cblas.h>

enum { CHUNK_SAMPLES = 256, MOST_PARTS = 64, GRADIENT_SUM_VALUES = 1 << 23 };

double host_measures_bytes(int64_t channels, int64_t samples) {
    return 0.4 * (double)channels * (double)samples * sizeof(uint32_t) + 32e6;
}

/* Only the numbers of workers and sorters depend on the machine, and no result depends on them. */
static enum status plan_once(struct host_measures *host) {
    if (host->group)
        return STATUS_OK;
    struct context *cx = host->cx;
    const struct data *data = host->data;
    int64_t c = data->channels, n = host->components, samples = data->samples;
    double course_bytes = (double)samples * sizeof(uint32_t);
    int64_t affordable = (int64_t)fmax(2, host_measures_bytes(c, samples) / course_bytes);
    int64_t for_sorting = smaller((affordable + 1) / 3, MAX_WORKERS);
    int64_t groups = 1 + (n - 1) / (affordable - for_sorting);
    host->group_room = 1 + (n - 1) / groups;
    host->parts = smaller(MOST_PARTS, 1 + GRADIENT_SUM_VALUES / (n * n));
    host->workers = parallel_share(cx);
    host->sorters = (int)smaller(for_sorting, host->workers);

    host->group = context_alloc(cx, host->group_room * samples, sizeof(uint32_t));
    host->sorted = context_alloc(cx, host->sorters * samples, sizeof(uint32_t));
    host->chunks = context_doubles(cx, c * CHUNK_SAMPLES * 3 * host->workers);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static int64_t part_start(const struct host_measures *host, int64_t part) {
    return host->data->samples * part / host->parts;
}

static double *chunk_of(const struct host_measures *host, int worker, int which) {
    return host->chunks + host->data->channels * CHUNK_SAMPLES * (3 * worker + which);
}

/* The time courses in hand. */
struct group {
    const struct host_measures *host;
    const struct time_courses *of;
    int64_t first, held;
};

static void gather_part(void *shared, int64_t part, int worker) {
    const struct group *group = shared;
    const struct host_measures *host = group->host;
    const double *weights = group->of->weights;
    int64_t c = host->data->channels, end = part_start(host, part + 1);
    double *centred = chunk_of(host, worker, 0), *activations = chunk_of(host, worker, 1);
    const double *values = weights ? activations : centred + group->first;
    int64_t stride = weights ? group->held : c;
    for (int64_t start = part_start(host, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        fetch_centred(host->data, host->mean, start, length, centred);
        if (weights)
            unmix_samples(weights + group->first * c, group->held, c, centred, length, activations);
        for (int64_t row = 0; row < group->held; row++) {
            uint32_t *keys = host->group + row * host->data->samples + start;
            double scale = 1 / group->of->units[group->first + row];
            for (int64_t t = 0; t < length; t++)
                keys[t] = distribution_key(scale * values[t * stride + row]);
        }
    }
}

static void describe_one(void *shared, int64_t row, int worker) {
    const struct group *group = shared;
    const struct time_courses *time_courses = group->of;
    int64_t samples = group->host->data->samples, k = group->first + row;
    uint32_t *sorted = group->host->sorted + worker * samples;
    struct distribution_figures *figures = &time_courses->figures[k];
    distribution_sort(group->host->group + row * samples, sorted, samples);
    figures->kurtosis = distribution_kurtosis(sorted, samples);
    figures->balance =
        time_courses->gain
            ? distribution_balance(sorted, samples, time_courses->units[k] * time_courses->gain)
            : 0;
    distribution_undo_quantising(sorted, samples);
    figures->entropy = distribution_entropy(sorted, samples);
}

enum status host_describe(struct host_measures *host, const struct time_courses *time_courses) {
    TRY(plan_once(host));
    for (struct group group = {host, time_courses, .first = 0}; group.first < time_courses->count;
         group.first += group.held) {
        group.held = smaller(host->group_room, time_courses->count - group.first);
        parallel_for(host->workers, host->parts, gather_part, &group);
        parallel_for(host->sorters, group.held, describe_one, &group);
    }
    return STATUS_OK;
}

struct scoring {
    const struct host_measures *host;
    const struct score_rule *rule;
    double *products; /* components x components for each part */
};

static void score_part(void *shared, int64_t part, int worker) {
    const struct scoring *scoring = shared;
    const struct host_measures *host = scoring->host;
    const struct score_rule *rule = scoring->rule;
    int64_t n = host->components, end = part_start(host, part + 1);
    double *centred = chunk_of(host, worker, 0);
    double *u = chunk_of(host, worker, 1), *z = chunk_of(host, worker, 2);
    for (int64_t start = part_start(host, part); start < end; start += CHUNK_SAMPLES) {
        int64_t length = smaller(CHUNK_SAMPLES, end - start);
        fetch_centred(host->data, host->mean, start, length, centred);
        unmix_samples(rule->weights, n, host->data->channels, centred, length, u);
        score_samples(rule->extended, rule->signs, rule->bias, n, length, u, z);
        cblas_dgemm(CblasRowMajor, CblasTrans, CblasNoTrans, (int)n, (int)n, (int)length, 1, z,
                    (int)n, u, (int)n, 1, scoring->products + part * n * n, (int)n);
    }
}

enum status host_score_products(struct host_measures *host, const struct score_rule *rule,
                                double *sums) {
    TRY(plan_once(host));
    int64_t length = host->components * host->components;
    struct scoring scoring = {host, rule, context_doubles(host->cx, host->parts * length)};
    if (!scoring.products)
        return FAIL_MEMORY(host->cx);
    parallel_for(host->workers, host->parts, score_part, &scoring);
    memset(sums, 0, (size_t)length * sizeof *sums);
    for (int64_t part = 0; part < host->parts; part++)
        for (int64_t k = 0; k < length; k++)
            sums[k] += scoring.products[part * length + k];
    return STATUS_OK;
}
