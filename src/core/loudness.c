/* Whitening every sample would cost as much as a pass of training. So the whitened components are
 * added up into a few probes, whose squares have the same sum on average. */
#include "core/loudness.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "base/vectors.h"

#include <stdlib.h>

enum {
    PROBES = 8,
    BLOCK_SAMPLES = 16,
    BRIDGED_BLOCKS = 2, /* a quiet gap this short does not end a stretch */
    MEDIAN_BLOCKS = 255,
    PIECE_VALUES = 1 << 18,
    ROW_GAP = 16,
    /* A block is loud at this multiple of the median energy, over all probes or in one. */
    LOUD_IN_ALL = 4,
    LOUD_IN_ONE = 12,
    QUARTILE_SAMPLES = 63,
    FAR_RANGES = 5, /* how many interquartile ranges are far from a channel's median */
};

struct sweep {
    const struct screening *screening;
    unsigned skipped; /* the marks of samples that do not count */
    int64_t blocks, piece_blocks;
    double *probes;   /* channels x PROBES */
    double *energies; /* blocks x (PROBES + 1): each probe's mean square, then their sum */
    double *rows;     /* a block for each worker, and a gap that keeps cache lines apart */
    double median[PROBES + 1];
    /* A long step lifts the variance so far that it is not loud when whitened. So the channel
     * whose deviation is farthest beyond its quartiles is watched too. */
    int64_t watched;
    double centre, reach; /* its median less its mean, and how far from that is far */
    bool *is_far;         /* one per block */
};

/* OpenBLAS takes a lock for each product on most processors, and these are many and small. */
static WIDEST_VECTORS(void, apply_probes,
                      (const double *probes, int64_t channels, const double *rows, int64_t count,
                       double *values),
                      (probes, channels, rows, count, values)) {
    enum { TOGETHER = 4, HALF = PROBES / 2 };
    typedef double half_probes __attribute__((vector_size(HALF * sizeof(double))));
    for (int64_t first = 0; first < count; first += TOGETHER) {
        int64_t held = smaller(TOGETHER, count - first);
        half_probes sums[TOGETHER][2] = {0};
        for (int64_t i = 0; i < channels; i++) {
            half_probes low, high;
            memcpy(&low, probes + i * PROBES, sizeof low);
            memcpy(&high, probes + i * PROBES + HALF, sizeof high);
#pragma GCC unroll 4
            for (int k = 0; k < TOGETHER; k++) {
                double value = rows[(first + smaller(k, held - 1)) * channels + i];
                sums[k][0] += value * low;
                sums[k][1] += value * high;
            }
        }
        memcpy(values + first * PROBES, sums, (size_t)held * sizeof *sums);
    }
}

/* Probes up to a block of samples, and leaves them centred in `rows`. A skipped one gives zeros. */
static void probe(const struct sweep *sweep, int64_t first, int64_t count, double *rows,
                  double *values) {
    const struct screening *screening = sweep->screening;
    int64_t channels = screening->rest.count;
    fetch_centred(screening->data, screening->rest.mean, first, count, rows);
    for (int64_t k = 0; k < count; k++)
        if (screening->marks[first + k] & sweep->skipped)
            memset(rows + k * channels, 0, (size_t)channels * sizeof *rows);
    apply_probes(sweep->probes, channels, rows, count, values);
}

static double energy_of(const double *values) {
    double energy = 0;
    for (int p = 0; p < PROBES; p++)
        energy += values[p] * values[p];
    return energy;
}

static double energy_at(const struct sweep *sweep, int64_t t) {
    double values[PROBES];
    probe(sweep, t, 1, sweep->screening->chunk, values);
    return energy_of(values);
}

static int64_t block_end(const struct sweep *sweep, int64_t block) {
    int64_t end = (block + 1) * BLOCK_SAMPLES, samples = sweep->screening->data->samples;
    return end < samples ? end : samples;
}

static void sweep_piece(void *shared, int64_t piece, int worker) {
    const struct sweep *sweep = shared;
    int64_t channels = sweep->screening->rest.count, start = piece * sweep->piece_blocks;
    double *rows = sweep->rows + (BLOCK_SAMPLES * channels + ROW_GAP) * worker;
    for (int64_t block = start; block < start + sweep->piece_blocks && block < sweep->blocks;
         block++) {
        double *energies = sweep->energies + block * (PROBES + 1), values[BLOCK_SAMPLES * PROBES];
        int64_t first = block * BLOCK_SAMPLES, count = block_end(sweep, block) - first;
        probe(sweep, first, count, rows, values);
        for (int64_t k = 0; k < count; k++) {
#pragma omp simd
            for (int p = 0; p < PROBES; p++)
                energies[p] += values[k * PROBES + p] * values[k * PROBES + p] / BLOCK_SAMPLES;
            if (fabs(rows[k * channels + sweep->watched] - sweep->centre) > sweep->reach &&
                !(sweep->screening->marks[first + k] & sweep->skipped))
                sweep->is_far[block] = true;
        }
        for (int p = 0; p < PROBES; p++)
            energies[PROBES] += energies[p];
    }
}

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static enum status choose_watched(struct sweep *sweep) {
    const struct screening *screening = sweep->screening;
    int64_t channels = screening->rest.count, count = 0;
    double *series = context_doubles(screening->cx, channels * QUARTILE_SAMPLES),
           worst = FAR_RANGES;
    if (!series)
        return FAIL_MEMORY(screening->cx);
    for (int64_t k = 0; k < QUARTILE_SAMPLES; k++) {
        int64_t t = screening->data->samples * k / QUARTILE_SAMPLES;
        if (screening->marks[t] & MARK_SET_ASIDE)
            continue;
        fetch_sample(screening->data, t, sweep->rows);
        for (int64_t i = 0; i < channels; i++)
            series[i * QUARTILE_SAMPLES + count] = sweep->rows[i];
        count++;
    }
    sweep->reach = INFINITY;
    for (int64_t i = 0; i < channels; i++, series += QUARTILE_SAMPLES) {
        qsort(series, (size_t)count, sizeof *series, ascending);
        double range = series[3 * count / 4] - series[count / 4];
        if (range > 0 && screening->rest.deviation[i] > worst * range) {
            worst = screening->rest.deviation[i] / range;
            sweep->watched = i;
            sweep->centre = series[count / 2] - screening->rest.mean[i];
            sweep->reach = FAR_RANGES * range;
        }
    }
    return STATUS_OK;
}

/* From evenly spread blocks. Lost samples would make the others seem loud. */
static void find_medians(struct sweep *sweep) {
    int64_t step = (sweep->blocks - 1) / MEDIAN_BLOCKS + 1;
    for (int p = 0; p <= PROBES; p++) {
        double energies[MEDIAN_BLOCKS];
        size_t count = 0;
        for (int64_t block = 0; block < sweep->blocks; block += step)
            if (!(sweep->screening->marks[block * BLOCK_SAMPLES] & (MARK_SET_ASIDE | MARK_UNIFORM)))
                energies[count++] = sweep->energies[block * (PROBES + 1) + p];
        qsort(energies, count, sizeof *energies, ascending);
        sweep->median[p] = count ? energies[count / 2] : INFINITY;
    }
}

static bool is_loud(const struct sweep *sweep, int64_t block) {
    for (int p = 0; p <= PROBES; p++)
        if (sweep->energies[block * (PROBES + 1) + p] >
            (p < PROBES ? LOUD_IN_ONE : LOUD_IN_ALL) * sweep->median[p])
            return true;
    return sweep->is_far[block];
}

/* Takes whole blocks, and trims each end to the first sample that is nearer the stretch's peak
 * than the median, on a scale of ratios. */
static struct stretch measure(const struct sweep *sweep, int64_t first, int64_t end) {
    double products[PROBES * PROBES] = {0}, energy = 0, peak = 0, squares = 0;
    for (int64_t t = first; t < end; t += BLOCK_SAMPLES) {
        double values[BLOCK_SAMPLES * PROBES];
        int64_t count = block_end(sweep, t / BLOCK_SAMPLES) - t;
        probe(sweep, t, count, sweep->rows, values);
        for (const double *one = values; one < values + count * PROBES; one += PROBES) {
            energy += energy_of(one);
            peak = fmax(peak, energy_of(one));
            for (int p = 0; p < PROBES; p++)
                for (int q = 0; q < PROBES; q++)
                    products[p * PROBES + q] += one[p] * one[q];
        }
    }
    for (int k = 0; k < PROBES * PROBES; k++)
        squares += products[k] * products[k];
    double edge = fmin(peak, sqrt(peak * sweep->median[PROBES]));
    for (int k = 1; k < BLOCK_SAMPLES && first + 1 < end && energy_at(sweep, first) < edge; k++)
        first++;
    for (int k = 1; k < BLOCK_SAMPLES && first + 1 < end && energy_at(sweep, end - 1) < edge; k++)
        end--;
    return (struct stretch){first, end, energy / (double)sweep->screening->rest_samples,
                            energy * energy / squares};
}

static int by_energy(const void *left, const void *right) {
    const struct stretch *a = left, *b = right;
    int order = ascending(&b->energy, &a->energy);
    return order ? order : (a->first > b->first) - (a->first < b->first);
}

static int64_t gather(const struct sweep *sweep, struct stretch *stretches) {
    int64_t count = 0;
    for (int64_t block = 0; block < sweep->blocks; block++) {
        if (!is_loud(sweep, block))
            continue;
        int64_t first = block;
        for (int64_t next = block + 1; next < sweep->blocks && next <= block + 1 + BRIDGED_BLOCKS;
             next++)
            if (is_loud(sweep, next))
                block = next;
        stretches[count++] = measure(sweep, first * BLOCK_SAMPLES, block_end(sweep, block));
    }
    qsort(stretches, (size_t)count, sizeof *stretches, by_energy);
    return count;
}

static double *make_probes(const struct screening *screening) {
    int64_t channels = screening->rest.count;
    const double *whitener = screening_whitener(screening);
    double *probes = context_doubles(screening->cx, channels * PROBES);
    for (int64_t k = 0; whitener && probes && k < screening->rest_rank.rank; k++)
        for (int64_t i = 0; i < channels; i++)
            probes[i * PROBES + k % PROBES] += whitener[k * channels + i];
    return probes;
}

enum status loudness_of_marked(const struct screening *screening, enum mark mark,
                               const double **loudness) {
    struct sweep sweep = {.screening = screening, .probes = make_probes(screening)};
    double *ratios = context_doubles(screening->cx, screening->data->samples);
    if (screening->cx->arena.exhausted)
        return FAIL_MEMORY(screening->cx);
    for (int64_t t = 0; t < screening->data->samples; t++)
        if (screening->marks[t] & mark)
            ratios[t] = energy_at(&sweep, t) / (double)screening->rest_rank.rank;
    *loudness = ratios;
    return STATUS_OK;
}

enum status loud_stretches_find(const struct screening *screening, struct stretch **stretches,
                                int64_t *count) {
    struct context *cx = screening->cx;
    int64_t channels = screening->rest.count;
    int64_t blocks = (screening->data->samples - 1) / BLOCK_SAMPLES + 1;
    int workers = parallel_share(cx);
    struct sweep sweep = {
        .screening = screening,
        .skipped = MARK_SET_ASIDE,
        .blocks = blocks,
        .piece_blocks = PIECE_VALUES / BLOCK_SAMPLES / channels + 1,
        .probes = make_probes(screening),
        .energies = context_doubles(cx, blocks * (PROBES + 1)),
        .is_far = context_alloc(cx, blocks, sizeof(bool)),
        .rows = context_doubles(cx, (BLOCK_SAMPLES * channels + ROW_GAP) * workers),
    };
    *stretches = context_alloc(cx, blocks / (BRIDGED_BLOCKS + 2) + 1, sizeof **stretches);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(choose_watched(&sweep));
    parallel_for(workers, (blocks - 1) / sweep.piece_blocks + 1, sweep_piece, &sweep);
    find_medians(&sweep);
    *count = gather(&sweep, *stretches);
    return STATUS_OK;
}
