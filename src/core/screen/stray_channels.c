/* Channels that do not record what the others do. Electrodes on one head share most of their
 * signal, so the measure is how well the others predict a channel, in quiet windows. */
#include "core/screen/survey.h"

#include "base/linalg.h"
#include "core/describe/spline.h"

#include <cblas.h>
#include <strings.h>

#define DENSE 0.8     /* the median channel's best correlation, where neighbours mean something */
#define UNRELATED 0.4 /* as in the PREP pipeline (Bigdely-Shamlo et al., 2015) */
enum {
    PARTNERS = 12, /* that a channel is predicted from */
    LEAST_CHANNELS = 8,
    LEAST_FOR_SPLINES = 16,
    /* Powers, as multiples of the median channel's. */
    LOUD = 100,
    DEAFENING = 400,
    OTHER_UNIT = 500000, /* as millivolts are to microvolts, or more */
    NOISY = 20,          /* of what its partners do not share */
};

/* BioSemi writes its eight spare inputs, whether or not they are used. */
bool channel_is_spare(const struct data *data, int64_t channel) {
    return strncasecmp(channel_label(data, channel), "EXG", 3) == 0;
}

static bool is_judged(const struct survey *survey, int64_t i) {
    return survey->scale[i] && !survey->profiles[i].fault && channel_is_of_brain(survey->rows, i);
}

/* The variance of a channel that is left after a regression on the best few others, which are
 * taken one by one. `room` is for PARTNERS + 2 rows. */
static double unexplained(const struct survey *survey, const double *covariance, int64_t i,
                          int partners, double *room) {
    int64_t c = survey->channels;
    double *shared = room, *left = room + c, *taken = room + 2 * c;
    for (int64_t j = 0; j < c; j++)
        shared[j] = covariance[i * c + j], left[j] = covariance[j * c + j];
    for (int done = 0; done < partners; done++) {
        int64_t best = -1;
        double most = 0, *row = taken + done * c;
        for (int64_t j = 0; j < c; j++)
            if (j != i && survey->scale[j] && left[j] > 1e-9 * covariance[j * c + j] &&
                shared[j] * shared[j] > most * left[j] && !channel_is_spare(survey->rows, j))
                most = shared[j] * shared[j] / left[j], best = j;
        if (best < 0)
            break;
        memcpy(row, covariance + best * c, (size_t)c * sizeof *row);
        for (const double *earlier = taken; earlier < row; earlier += c)
            cblas_daxpy((int)c, -earlier[best], earlier, 1, row, 1);
        cblas_dscal((int)c, 1 / sqrt(left[best]), row, 1);
        cblas_daxpy((int)c, -row[i], row, 1, shared, 1);
        for (int64_t j = 0; j < c; j++)
            left[j] -= row[j] * row[j];
    }
    return fmax(left[i], 0);
}

static double median_of_judged(const struct survey *survey, const double *values, const char *type,
                               int64_t least) {
    int64_t count = 0;
    for (int64_t i = 0; i < survey->channels; i++)
        if (is_judged(survey, i) && !channel_is_spare(survey->rows, i) &&
            strcasecmp(type, channel_type(survey->rows, i)) == 0)
            survey->numbers[count++] = values[i];
    return count >= least ? quantile_of(survey->numbers, count, 0.5) : NAN;
}

static cudaica_channel_fault judge(const struct survey *survey, int64_t i, const double *best,
                                   const double *power, const double *own_power) {
    const char *type = channel_type(survey->rows, i);
    double usual_power = median_of_judged(survey, power, type, 4), size = power[i] / usual_power;
    if (channel_is_spare(survey->rows, i) &&
        (best[i] < UNRELATED ||
         survey->profiles[i].power > DEAFENING * survey->profiles[i].peers_power))
        return CUDAICA_CHANNEL_UNCONNECTED;
    if (size > OTHER_UNIT || size < 1.0 / OTHER_UNIT)
        return 0;
    if (size > LOUD ? best[i] < UNRELATED : size < 1.0 / DEAFENING && best[i] < UNRELATED / 2)
        return size > 1 ? CUDAICA_CHANNEL_UNCONNECTED : CUDAICA_CHANNEL_FLAT;
    /* Intracranial contacts and gradiometers may each see a source of their own. */
    if (*type && strcasecmp(type, "EEG") != 0)
        return 0;
    /* In data of a low rank, the median channel has next to nothing of its own. */
    double usual_own = median_of_judged(survey, own_power, type, LEAST_CHANNELS);
    if (own_power[i] > fmax(NOISY * usual_own, usual_power / 3) &&
        usual_own < (1 - DENSE * DENSE) * usual_power)
        return CUDAICA_CHANNEL_NOISY;
    bool is_dense = median_of_judged(survey, best, type, LEAST_CHANNELS) > DENSE;
    return is_dense && best[i] < UNRELATED ? CUDAICA_CHANNEL_UNLIKE : 0;
}

/* An electrode that is inverted, or plugged in another's place, follows some channel well but not
 * its neighbours. It spoils their predictions too, so only the worst is taken at a time. */
static enum status find_misplaced(struct survey *survey, const double *covariance, bool *found) {
    struct context *cx = survey->cx;
    int64_t c = survey->channels, n = 0, *placed = context_alloc(cx, c, sizeof *placed), worst = 0;
    struct position *positions = context_alloc(cx, c, sizeof *positions);
    for (int64_t i = 0; positions && placed && i < c; i++)
        if (is_judged(survey, i) && channel_position(survey->rows, i) &&
            strncasecmp(channel_type(survey->rows, i), "EEG",
                        strlen(channel_type(survey->rows, i))) == 0) {
            positions[n] = *channel_position(survey->rows, i);
            placed[n++] = i;
        }
    double *weights = context_doubles(cx, n * n), *among = context_doubles(cx, n * n);
    double *shared = context_doubles(cx, n * n), *fits = survey->numbers;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    *found = false;
    if (n < LEAST_FOR_SPLINES)
        return STATUS_OK;
    TRY(spline_from_others(cx, positions, n, weights));
    for (int64_t k = 0; k < n * n; k++)
        among[k] = covariance[placed[k / n] * c + placed[k % n]];
    linalg_multiply(shared, weights, among, n, n, n);
    for (int64_t k = 0; k < n; k++) {
        fits[k] = shared[k * n + k] / sqrt(among[k * n + k] * cblas_ddot((int)n, shared + k * n, 1,
                                                                         weights + k * n, 1));
        worst = fits[k] < fits[worst] ? k : worst;
    }
    *found = fits[worst] < 0 && quantile_of(fits, n, 0.25) > DENSE;
    if (*found)
        survey->profiles[placed[worst]].fault = CUDAICA_CHANNEL_UNLIKE;
    return STATUS_OK;
}

enum status find_stray_channels(struct survey *survey) {
    struct context *cx = survey->cx;
    int64_t c = survey->channels, strays = 0;
    /* Without a rate or labels, the data may be anything. */
    if (!(survey->rows->sample_rate > 0 || data_recording(survey->rows)->labels) ||
        survey->quiet.rows < 1000)
        return STATUS_OK;
    double *slow, *best = context_doubles(cx, c), *own_power = context_doubles(cx, c),
                  *power = context_doubles(cx, c), *room = context_doubles(cx, (PARTNERS + 2) * c);
    cudaica_channel_fault *faults = context_alloc(cx, c, sizeof *faults);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(survey_covariance(survey, &survey->quiet, fmax(MAINS_SECONDS, 2 / survey->rate), &slow));
    for (int64_t i = 0; i < c; i++) {
        best[i] = sqrt(1 - unexplained(survey, slow, i, 1, room) / slow[i * c + i]);
        power[i] = survey->covariance[i * c + i];
        own_power[i] = unexplained(survey, survey->covariance, i,
                                   (int)smaller(PARTNERS, survey->watched - 3), room);
    }
    for (int64_t i = 0; i < c; i++) {
        faults[i] = is_judged(survey, i) ? judge(survey, i, best, power, own_power) : 0;
        strays += faults[i] && !channel_is_spare(survey->rows, i);
    }
    /* More than a quarter are sensors of another kind, and no fault. */
    for (int64_t i = 0; i < c; i++)
        if (faults[i] && (strays <= c / 4 || channel_is_spare(survey->rows, i)))
            survey->profiles[i].fault = faults[i];
    for (bool found = true; found && strays < c / 8; strays++)
        TRY(find_misplaced(survey, slow, &found));
    return STATUS_OK;
}
