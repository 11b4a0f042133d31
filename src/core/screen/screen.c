/* The order of the rules, and what comes of their findings. */
#include "core/screen/survey.h"

#include <stdlib.h>

#define GUESSED_RATE 250
enum {
    BLOCK_SECONDS = 2,
    MOST_BLOCKS = 1024,
    SHORTEST_WINDOW = 16,
    WINDOWS_A_SECOND = 8,
    LEAST_WINDOWS = 128,
    LEAST_ROWS_A_CHANNEL = 6,
};

static int64_t rows_in(const struct survey *survey, double seconds, int64_t least, int64_t most) {
    return larger(least, (int64_t)fmin(seconds * survey->rate, (double)most));
}

static enum status sum_blocks(struct survey *survey) {
    int64_t least = smaller(larger(survey->rows->samples / MOST_BLOCKS, 64), LONGEST_SPAN / 2);
    TRY(survey_cut(survey, rows_in(survey, BLOCK_SECONDS, least, LONGEST_SPAN / 2),
                   &survey->blocks));
    TRY(survey_sum_channels(survey, &survey->blocks, &survey->block_sums));
    return find_dead_channels(survey);
}

static enum status sum_windows(struct survey *survey) {
    const struct span_list *windows = &survey->windows;
    survey->window_sums = context_alloc(survey->cx, windows->count, sizeof *survey->window_sums);
    survey->is_taken = context_alloc(survey->cx, windows->count, sizeof *survey->is_taken);
    if (survey->cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    const struct yardstick yardstick = {survey->scale, survey->least, survey->most, survey->probes};
    TRY(survey->summer->windows(survey->summer, survey->cx, windows->each, windows->count,
                                &yardstick, 2 * survey->usual, survey->window_sums, survey->marks));
    /* A run that is somewhat louder throughout has the same sources, and is no burst. */
    for (int64_t k = 0; survey->runs > 1 && k < windows->count; k++) {
        struct window_sums *sums = &survey->window_sums[k];
        float gain =
            (float)fmax(survey->run_gain[survey_run_of(survey, windows->each[k].first)], 1);
        for (int peeled = 0; peeled <= PEELED_DIRECTIONS; peeled++)
            sums->left[peeled] /= gain;
        sums->peak /= gain;
        sums->jump /= gain;
    }
    return STATUS_OK;
}

static enum status find_faults(struct survey *survey) {
    bool has_odd_runs;
    TRY(sum_blocks(survey));
    TRY(find_odd_runs(survey, &has_odd_runs));
    if (has_odd_runs)
        TRY(sum_blocks(survey));
    choose_channels(survey);
    TRY(survey_cut(survey,
                   rows_in(survey, 1.0 / WINDOWS_A_SECOND, SHORTEST_WINDOW,
                           smaller(LONGEST_WINDOW / 2, survey->blocks.rows / LEAST_WINDOWS)),
                   &survey->windows));
    TRY(find_yardstick(survey));
    TRY(find_stray_channels(survey));
    int64_t of_runs = survey->finding_count;
    /* Once a channel goes, all is judged anew without it. */
    bool has_changed = choose_channels(survey);
    do {
        survey->finding_count = of_runs;
        if (has_changed)
            TRY(find_yardstick(survey));
        TRY(sum_windows(survey));
        TRY(find_lost_samples(survey));
        /* With fewer samples, any window holds a direction of its own. */
        if (survey->watched < 2 || survey->quiet.rows < LEAST_ROWS_A_CHANNEL * survey->watched + 64)
            break;
        TRY(find_noise(survey));
        TRY(find_lone_events(survey));
    } while ((has_changed = find_troubled_channels(survey)));
    return STATUS_OK;
}

static int by_place(const void *left, const void *right) {
    const struct finding *a = left, *b = right;
    return a->rows.first != b->rows.first
               ? (a->rows.first > b->rows.first) - (a->rows.first < b->rows.first)
               : (int)a->kind - (int)b->kind;
}

/* The findings are in order. Returns whether one may have left the channels at another level. */
static bool list_gaps(const struct survey *survey, struct screening *screening) {
    static const cudaica_reason reasons[FINDING_KINDS] = {[FOUND_NOT_FINITE] = CUDAICA_DROPOUT,
                                                          [FOUND_UNIFORM] = CUDAICA_DROPOUT,
                                                          [FOUND_HELD] = CUDAICA_DROPOUT,
                                                          [FOUND_CLIPPED] = CUDAICA_CLIPPING,
                                                          [FOUND_STUCK] = CUDAICA_DROPOUT,
                                                          [FOUND_BURST] = CUDAICA_BURST,
                                                          [FOUND_POP] = CUDAICA_POP,
                                                          [FOUND_STEP] = CUDAICA_STEP,
                                                          [FOUND_ODD_RUN] = CUDAICA_ODD_RUN};
    const struct data *rows = survey->rows;
    const struct kept_stretch *stretch = rows->stretches;
    int64_t step = larger(rows->decimation, 1),
            margin = rows_in(survey, MARGIN_SECONDS, 0, INT32_MAX);
    int64_t reached = 0;
    bool has_jumps = false;
    for (int64_t k = 0; k < survey->finding_count; k++) {
        const struct finding *finding = &survey->findings[k];
        while (stretch->row + stretch->count <= finding->rows.first)
            stretch++;
        cudaica_reason reason = reasons[finding->kind];
        int64_t reach = reason == CUDAICA_DROPOUT ? 0 : margin;
        int64_t first = larger(finding->rows.first - reach, stretch->row);
        int64_t end = smaller(finding->rows.end + reach, stretch->row + stretch->count);
        /* The few samples between two faults are too short a stretch to filter. */
        if (reached > stretch->row && first - reached <= 2 * reach)
            first = reached;
        reached = larger(reached, end);
        screening->faults[screening->fault_count++] = (struct gap){
            {stretch->origin + (first - stretch->row) * step,
             smaller(stretch->origin + (end - stretch->row) * step, data_recording(rows)->samples)},
            reason};
        has_jumps |= reason == CUDAICA_STEP || reason == CUDAICA_BURST;
    }
    return has_jumps;
}

static void list_channels(const struct survey *survey, struct screening *screening) {
    for (int64_t i = 0; i < survey->channels; i++) {
        const struct channel_profile *profile = &survey->profiles[i];
        if (profile->fault)
            screening->bad[screening->bad_count++] =
                (struct bad_channel){i, profile->fault, profile->is_left_out};
        if (!profile->is_left_out)
            screening->kept[screening->kept_count++] = i;
    }
}

/* Loud samples make every other direction seem weak, so the rank must be able to look past them. */
static enum status describe_unspoiled(const struct survey *survey, struct screening *screening) {
    struct context *cx = survey->user;
    int64_t n = screening->kept_count, c = survey->channels;
    struct channel_sums *middle;
    TRY(survey_sum_channels(
        survey, &(struct span_list){survey->quiet.each + survey->quiet.count / 2, .count = 1},
        &middle));
    struct channel_statistics *sound = context_alloc(cx, 1, sizeof *sound);
    double *room = context_doubles(cx, (4 + n) * n);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(survey->cx);
    *sound = (struct channel_statistics){
        n, room, room + n, room + 2 * n, room + 3 * n, .covariance = room + 4 * n};
    for (int64_t k = 0; k < n; k++) {
        int64_t i = screening->kept[k];
        sound->least[k] = survey->least[i];
        sound->most[k] = survey->most[i];
        sound->mean[k] = middle[i].mean;
        sound->deviation[k] = sqrt(survey->covariance[i * c + i]);
        for (int64_t j = 0; j < n; j++)
            sound->covariance[k * n + j] = survey->covariance[i * c + screening->kept[j]];
    }
    screening->unspoiled = sound;
    return STATUS_OK;
}

static enum status screen(struct survey *survey, struct screening *screening) {
    struct context *cx = survey->cx, *user = survey->user;
    int64_t c = survey->channels;
    survey->run_gain = context_doubles(cx, survey->runs);
    survey->marks = context_alloc(cx, survey->rows->samples, 1);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t run = 0; run < survey->runs; run++)
        survey->run_gain[run] = 1;
    TRY(find_faults(survey));

    *screening = (struct screening){
        .faults = context_alloc(user, survey->finding_count, sizeof *screening->faults),
        .bad = context_alloc(user, c, sizeof *screening->bad),
        .kept = context_alloc(user, c, sizeof *screening->kept)};
    if (user->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (survey->finding_count > 0)
        qsort(survey->findings, (size_t)survey->finding_count, sizeof *survey->findings, by_place);
    list_channels(survey, screening);
    bool is_spoiled,
        has_jumps = survey->options->reject == REJECT_AUTO && list_gaps(survey, screening);
    tell_of_channels(survey);
    TRY(tell_of_samples(survey, &is_spoiled));
    if (is_spoiled && survey->quiet.count > 0)
        TRY(describe_unspoiled(survey, screening));
    return find_remedy(survey, has_jumps, &screening->remedy);
}

enum status screen_samples(struct context *cx, const struct options *options,
                           const struct data *rows, const struct summer *summer,
                           struct screening *screening) {
    struct context scratch = {.stop = cx->stop, .workers = cx->workers};
    double rate = rows->sample_rate > 0 ? rows->sample_rate : GUESSED_RATE;
    struct survey survey = {&scratch,
                            cx,
                            options,
                            rows,
                            summer,
                            rows->channels,
                            .runs = larger(data_recording(rows)->run_starts.count, 1),
                            .rate = rate / (double)larger(rows->decimation, 1)};
    enum status status = screen(&survey, screening);
    if (status != STATUS_OK)
        context_set_failure(cx, "%s", scratch.messages.failure);
    context_release(&scratch);
    return status;
}
