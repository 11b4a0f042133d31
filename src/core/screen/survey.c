/* Spans, their sums, and the list of findings. */
#include "core/screen/survey.h"

#include <lapacke.h>

#define RIDGE 1e-9 /* keeps a direction that the data lack from being divided by zero */

int64_t survey_run_of(const struct survey *survey, int64_t row) {
    const struct places *starts = &data_recording(survey->rows)->run_starts;
    int64_t run = larger(starts->count - 1, 0), origin = run ? data_origin(survey->rows, row) : 0;
    while (run > 0 && starts->each[run] > origin)
        run--;
    return run;
}

enum status survey_cut(const struct survey *survey, int64_t length, struct span_list *spans) {
    const struct data *rows = survey->rows;
    *spans = (struct span_list){.each = context_alloc(survey->cx,
                                                      rows->samples / length + rows->stretch_count,
                                                      sizeof *spans->each)};
    if (!spans->each)
        return FAIL_MEMORY(survey->cx);
    for (int64_t k = 0; k < rows->stretch_count; k++) {
        const struct kept_stretch stretch = rows->stretches[k];
        if (survey->run_gain[survey_run_of(survey, stretch.row)] == 0)
            continue;
        int64_t parts = larger(stretch.count / length, 1), longer = stretch.count % parts;
        for (int64_t part = 0, first = stretch.row; part < parts; part++) {
            int32_t count = (int32_t)(stretch.count / parts + (part < longer));
            spans->each[spans->count++] = (struct sample_span){first, count, part > 0};
            first += count;
        }
        spans->rows += stretch.count;
    }
    return STATUS_OK;
}

enum status survey_thin(const struct survey *survey, int64_t most, struct span_list *spans) {
    struct span_list few = {.count = smaller(most, spans->count)};
    few.each = context_alloc(survey->cx, few.count, sizeof *few.each);
    if (!few.each)
        return FAIL_MEMORY(survey->cx);
    for (int64_t k = 0; k < few.count; k++) {
        /* An irregular choice cannot fall in step with epochs or stimuli. */
        int64_t from = spans->count * k / few.count, to = spans->count * (k + 1) / few.count;
        double golden = fmod((double)k * 0.6180339887, 1);
        few.each[k] = spans->each[from + (int64_t)(golden * (double)(to - from))];
        few.rows += few.each[k].count;
    }
    *spans = few;
    return STATUS_OK;
}

enum status survey_sum_channels(const struct survey *survey, const struct span_list *spans,
                                struct channel_sums **sums) {
    *sums = context_alloc(survey->cx, spans->count * survey->channels, sizeof **sums);
    if (!*sums)
        return FAIL_MEMORY(survey->cx);
    return survey->summer->channels(survey->summer, survey->cx, spans->each, spans->count, *sums);
}

enum status survey_covariance(const struct survey *survey, const struct span_list *spans,
                              double seconds, double **covariance) {
    int64_t box = larger(llround(seconds * survey->rate), 1), boxes = 0, c = survey->channels;
    double *sums = *covariance = context_doubles(survey->cx, c * c);
    if (!sums)
        return FAIL_MEMORY(survey->cx);
    TRY(survey->summer->products(survey->summer, survey->cx, spans->each, spans->count,
                                 (int)smaller(box, LONGEST_SPAN), sums));
    for (int64_t k = 0; k < spans->count; k++)
        boxes += spans->each[k].count / box;
    for (int64_t k = 0; k < c * c; k++)
        sums[k] /= (double)larger(boxes, 1);
    return STATUS_OK;
}

bool survey_factor(const struct survey *survey, double *matrix, double *variances) {
    int64_t c = survey->channels;
    const double *scale = survey->scale;
    for (int64_t i = 0; i < c; i++) {
        for (int64_t j = 0; j <= i; j++)
            matrix[i * c + j] = scale[i] && scale[j] ? matrix[i * c + j] * scale[i] * scale[j] : 0;
        variances[i] = matrix[i * c + i] += RIDGE * fmax(matrix[i * c + i], 1);
    }
    /* To LAPACK, a lower triangle by rows is an upper one. */
    return LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)c, matrix, (int)c) == 0;
}

bool window_is_joined(const struct survey *survey, int64_t window) {
    return window < survey->windows.count && survey->windows.each[window].continues &&
           !survey->is_taken[window] && !survey->is_taken[window - 1];
}

float window_broad_energy(const struct survey *survey, int64_t window) {
    int64_t peeled = larger(1, smaller(PEELED_DIRECTIONS, survey->watched / 3));
    return survey->is_taken[window] ? 0 : survey->window_sums[window].left[peeled] / survey->usual;
}

struct finding survey_measure(const struct survey *survey, int64_t first, int64_t last) {
    const struct sample_span *spans = survey->windows.each;
    const struct window_sums *sums = survey->window_sums;
    struct finding finding = {
        FOUND_BURST,
        {spans[first].first + sums[first].from, spans[last].first + sums[last].to + 1},
        -1,
        .directions = 1};
    for (int64_t k = first; k <= last; k++)
        finding.energy += (double)sums[k].left[0] * spans[k].count / (double)survey->windows.rows;
    return finding;
}

enum status survey_add(struct survey *survey, struct finding finding) {
    if (survey->finding_count == survey->finding_room) {
        struct finding *more =
            context_alloc(survey->cx, 2 * survey->finding_room + 64, sizeof *more);
        if (!more)
            return FAIL_MEMORY(survey->cx);
        for (int64_t k = 0; k < survey->finding_count; k++)
            more[k] = survey->findings[k];
        survey->findings = more;
        survey->finding_room = 2 * survey->finding_room + 64;
    }
    survey->findings[survey->finding_count++] = finding;
    return STATUS_OK;
}

/* Hoare's selection. */
double quantile_of(double *values, int64_t count, double share) {
    int64_t wanted = (int64_t)(share * (double)count);
    for (int64_t low = 0, high = count - 1; low < high;) {
        double pivot = values[wanted];
        int64_t i = low, j = high;
        while (i <= j) {
            while (values[i] < pivot)
                i++;
            while (pivot < values[j])
                j--;
            if (i <= j) {
                double swapped = values[i];
                values[i++] = values[j];
                values[j--] = swapped;
            }
        }
        low = j < wanted ? i : low;
        high = wanted < i ? j : high;
    }
    return count ? values[wanted] : 0;
}
