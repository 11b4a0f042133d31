/* What recorders write in place of samples: zeros, a code, the last value, or a limit. */
#include "core/screen/survey.h"

enum {
    BEYOND_CHANCE = 16, /* values that coincide */
    STUCK_SAMPLES = 64, /* a coarsely digitised channel may rest for fewer than this */
    LOST = MARK_NOT_FINITE | MARK_UNIFORM | MARK_HELD | MARK_AT_LIMIT,
};

/* Takes the windows that it touches, from `window` or the one before on. The jump into it or out of
 * it shows how far it lies from the samples. */
static enum status add_lost(struct survey *survey, int64_t window, struct finding finding) {
    const struct span_list *windows = &survey->windows;
    double share = (double)range_length(finding.rows) / (double)windows->rows;
    window -= window > 0 && windows->each[window].first > finding.rows.first;
    for (; window < windows->count && windows->each[window].first <= finding.rows.end; window++) {
        finding.energy =
            fmax(finding.energy, survey->window_sums[window].jump * share * (1 - share));
        survey->is_taken[window] |= windows->each[window].first < finding.rows.end;
    }
    return survey_add(survey, finding);
}

/* The lowest mark says the most. */
static enum finding_kind kind_of(uint8_t mark) {
    return mark & MARK_NOT_FINITE ? FOUND_NOT_FINITE
           : mark & MARK_UNIFORM  ? FOUND_UNIFORM
           : mark & MARK_HELD     ? FOUND_HELD
           : mark & MARK_AT_LIMIT ? FOUND_CLIPPED
                                  : FINDING_KINDS;
}

static bool is_beyond_chance(const struct survey *survey, enum finding_kind kind, int64_t length) {
    if (kind == FOUND_NOT_FINITE || kind == FOUND_CLIPPED)
        return kind == FOUND_NOT_FINITE || length > 1;
    return length * survey->watched >= BEYOND_CHANCE;
}

/* The end of the stretch that holds the row. `*stretch` follows rising rows. */
static int64_t stretch_end(const struct kept_stretch **stretch, int64_t row) {
    while ((*stretch)->row + (*stretch)->count <= row)
        ++*stretch;
    return (*stretch)->row + (*stretch)->count;
}

/* Counts each kind and, for those that are `wanted`, adds the findings. */
static enum status follow_marks(struct survey *survey, const bool *wanted, int64_t *times,
                                int64_t *rows) {
    const struct kept_stretch *stretch = survey->rows->stretches;
    const uint8_t *marks = survey->marks;
    for (int64_t window = 0, row = 0; window < survey->windows.count; window++) {
        const struct sample_span span = survey->windows.each[window];
        for (row = larger(row, span.first); row < span_end(span); row++) {
            if (!(marks[row] & LOST))
                continue;
            enum finding_kind kind = kind_of(marks[row]);
            int64_t first = row, last = stretch_end(&stretch, row) - 1;
            while (row < last && kind_of(marks[row + 1]) == kind)
                row++;
            if (!is_beyond_chance(survey, kind, row + 1 - first))
                continue;
            times[kind]++;
            rows[kind] += row + 1 - first;
            first -= kind == FOUND_HELD || kind == FOUND_CLIPPED; /* the sample that they repeat */
            if (wanted[kind])
                TRY(add_lost(survey, window, (struct finding){kind, {first, row + 1}, -1, 0, 1}));
        }
    }
    return STATUS_OK;
}

static bool is_stuck(const struct survey *survey, int64_t window) {
    return survey->window_sums[window].stuck >= 0 && !survey->is_taken[window];
}

static enum status find_stuck(struct survey *survey) {
    const struct sample_span *spans = survey->windows.each;
    for (int64_t k = 0, count = survey->windows.count; k < count; k++) {
        if (!is_stuck(survey, k))
            continue;
        int64_t start = k, channel = survey->window_sums[k].stuck;
        while (k + 1 < count && spans[k + 1].continues && is_stuck(survey, k + 1))
            channel = survey->window_sums[++k].stuck == channel ? channel : -1;
        int64_t first = spans[start].first, end = span_end(spans[k]);
        int64_t earliest = spans[start].continues ? spans[start - 1].first : first;
        int64_t latest = k + 1 < count && spans[k + 1].continues ? span_end(spans[k + 1]) : end;
        while (first > earliest && survey->marks[first] & MARK_REPEATS)
            first--;
        while (end < latest && survey->marks[end] & MARK_REPEATS)
            end++;
        if (end - first >= STUCK_SAMPLES && end - first < survey->windows.rows)
            TRY(add_lost(survey, start,
                         (struct finding){FOUND_STUCK, {first, end}, channel, 0, 1}));
    }
    return STATUS_OK;
}

enum status find_lost_samples(struct survey *survey) {
    int64_t times[FINDING_KINDS + 1] = {0}, rows[FINDING_KINDS + 1] = {0};
    bool wanted[FINDING_KINDS + 1] = {0}, any = false;
    if (survey->watched == 0)
        return STATUS_OK;
    TRY(follow_marks(survey, wanted, times, rows));
    /* What happens all the time is how the data were made, as by repeating each sample. */
    for (int kind = 0; kind < FINDING_KINDS; kind++) {
        wanted[kind] = times[kind] > 0 && rows[kind] < survey->windows.rows * 9 / 10 &&
                       (times[kind] <= survey->windows.count || kind == FOUND_NOT_FINITE);
        any |= wanted[kind];
    }
    if (any)
        TRY(follow_marks(survey, wanted, times, rows));
    return find_stuck(survey);
}
