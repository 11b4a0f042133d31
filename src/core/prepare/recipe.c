/* A sample that is left out is never filtered, so it cannot ring into its neighbours. */
#include "core/prepare/recipe.h"

#include "base/counts.h"
#include "core/prepare/selection.h"
#include "core/prepare/slabs.h"
#include "core/prepare/steps.h"

enum status recipe_select(struct context *cx, const struct recipe *recipe, int64_t step,
                          struct data *rows) {
    TRY(gaps_cut_stretches(cx, &recipe->gaps, recipe->recording, step, rows));
    selection_open(recipe->recording, rows->stretches, rows->stretch_count, step, rows);
    rows->recipe = recipe;
    rows->excluded = recipe->excluded;
    rows->was_searched = recipe->was_searched;
    return STATUS_OK;
}

/* Closes the gaps that have opened among the rows held. */
static enum status close_up(struct store *store, const struct data *held, const struct data *rows) {
    struct row_range range = {.step = 1};
    for (int64_t k = 0; k < rows->stretch_count; k++) {
        const struct kept_stretch *stretch = &rows->stretches[k];
        if (range.count == 0)
            range.first = selection_row_of(held, stretch->origin);
        range.count += stretch->count;
        if (k + 1 < rows->stretch_count &&
            selection_row_of(held, stretch[1].origin) == range.first + range.count)
            continue;
        int64_t row = stretch->row + stretch->count - range.count;
        if (row != range.first)
            TRY(store->ops->move(store, row, store, range));
        range.count = 0;
    }
    return STATUS_OK;
}

/* Joins the stretches of each run. */
static int64_t list_runs(const struct data *rows, struct kept_stretch *runs) {
    const struct places *starts = &rows->source->run_starts;
    int64_t count = 0, next = 0;
    for (int64_t k = 0; k < rows->stretch_count; k++) {
        bool begins_run = count == 0;
        for (; next < starts->count && starts->each[next] <= rows->stretches[k].origin; next++)
            begins_run = true;
        if (begins_run)
            runs[count++] = rows->stretches[k];
        else
            runs[count - 1].count += rows->stretches[k].count;
    }
    return count;
}

/* The scratch context holds the sums, which may be many. */
static enum status find_means(struct recipe *recipe, struct store *store, struct context *scratch,
                              const struct data *rows) {
    const int64_t c = rows->channels, most = rows->stretch_count + rows->samples / LONGEST_SPAN;
    struct kept_stretch *parts =
        arena_copy(&scratch->arena, rows->stretches, rows->stretch_count, sizeof *parts);
    struct sample_span *spans = context_alloc(scratch, most, sizeof *spans);
    struct channel_sums *sums = context_alloc(scratch, most * c, sizeof *sums);
    if (scratch->arena.exhausted)
        return FAIL_MEMORY(store->cx);
    int64_t count = recipe->centring == CENTRE_RUNS ? list_runs(rows, parts) : rows->stretch_count;
    int64_t *firsts = context_alloc(store->cx, count, sizeof *firsts), span_count = 0;
    double *means = context_doubles(store->cx, count * c);
    if (!firsts || !means)
        return FAIL_MEMORY(store->cx);
    for (int64_t k = 0; k < count; k++)
        for (int64_t done = 0; done < parts[k].count; done += LONGEST_SPAN)
            spans[span_count++] = (struct sample_span){
                parts[k].row + done,
                .count = (int32_t)smaller(LONGEST_SPAN, parts[k].count - done)};
    TRY(store->summer.channels(&store->summer, store->cx, spans, span_count, sums));
    for (int64_t k = 0; k < count; k++) {
        firsts[k] = parts[k].origin;
        for (int64_t done = 0; done < parts[k].count; spans++) {
            done += spans->count;
            for (double *mean = means + k * c; mean < means + (k + 1) * c; mean++, sums++)
                *mean += (double)spans->count / (double)done * (sums->mean - *mean);
        }
    }
    recipe->centred = (struct places){firsts, count};
    recipe->means = means;
    return STATUS_OK;
}

/* A stretch belongs to the last part that begins before its end. `all` has the stretches uncut. */
static enum status centre(const struct recipe *recipe, struct store *store, const struct data *all,
                          const struct data *rows) {
    const struct places *parts = &recipe->centred;
    const int64_t c = rows->channels;
    struct kept_stretch *joined = context_alloc(store->cx, parts->count, sizeof *joined);
    if (!joined)
        return FAIL_MEMORY(store->cx);
    int64_t part = 0, first_part = 0;
    for (int64_t k = 0; k < rows->stretch_count; k++) {
        const struct kept_stretch *own = &rows->stretches[k];
        const struct kept_stretch *whole = data_stretch_at(all, selection_row_of(all, own->origin));
        int64_t last = whole->origin + (whole->count - 1) * all->decimation;
        while (part + 1 < parts->count && parts->each[part + 1] <= last)
            joined[++part].row = own->row;
        first_part = k == 0 ? part : first_part;
        joined[part].count += own->count;
    }
    return store->ops->subtract(store, joined + first_part, part + 1 - first_part,
                                recipe->means + first_part * c);
}

static enum status remove_offsets(struct recipe *recipe, struct store *store,
                                  const struct data *rows) {
    if (recipe->highpass > 0) {
        struct highpass filter = highpass_design(recipe->highpass, rows->sample_rate);
        return store->ops->filter(store, &filter, rows->stretches, rows->stretch_count);
    }
    if (recipe->centring == CENTRE_NOTHING)
        return STATUS_OK;
    struct context scratch = {0};
    enum status status = find_means(recipe, store, &scratch, rows);
    context_release(&scratch);
    return status == STATUS_OK ? centre(recipe, store, rows, rows) : status;
}

static enum status fill_store(struct recipe *recipe, struct store *store, const struct data *held,
                              const struct data *rows, struct scan *recorded) {
    struct context *cx = store->cx;
    if (recipe->highpass > 0 && recipe->decimation > 1) {
        struct data all;
        TRY(recipe_select(cx, recipe, 1, &all));
        TRY(slabs_filter(store, &all, 0, all.samples, rows, recipe->highpass, recipe->slab_rows,
                         recorded));
        return recorded->has_non_finite ? channels_refuse_non_finite(cx, &all) : STATUS_OK;
    }
    TRY(held && held->channels == rows->channels ? close_up(store, held, rows)
                                                 : store->ops->take(store, rows));
    TRY(store->ops->scan(store, 0, rows->samples, recorded));
    return recorded->has_non_finite ? channels_refuse_non_finite(cx, rows)
                                    : remove_offsets(recipe, store, rows);
}

/* Each run adds the noise of its own steps, for as much of it as is kept. */
static void pool_errors(const struct data *recording, const struct data *rows, double *errors) {
    const struct places *starts = &recording->run_starts;
    for (int64_t k = 0, run = 0; recording->errors && k < rows->stretch_count; k++) {
        while (run + 1 < smaller(starts->count, recording->error_rows) &&
               starts->each[run + 1] <= rows->stretches[k].origin)
            run++;
        for (int64_t i = 0; i < recording->channels; i++)
            errors[i] += pow(recording->errors[run * recording->channels + i], 2) *
                         (double)rows->stretches[k].count;
    }
    for (int64_t i = 0; i < recording->channels; i++)
        errors[i] = sqrt(errors[i] / (double)rows->samples);
}

enum status recipe_follow(struct recipe *recipe, struct store *store, const struct data *held,
                          struct data *rows, struct scan *recorded) {
    struct context *cx = store->cx;
    TRY(recipe_select(cx, recipe, recipe->decimation, rows));
    TRY(scan_open(cx, rows->channels, recorded));
    TRY(fill_store(recipe, store, held, rows, recorded));
    store_lend(store, rows);
    if (recipe->highpass <= 0 && recipe->centring == CENTRE_NOTHING)
        return STATUS_OK;
    /* The rounding of the offsets outlasts them, and the rank must still allow for it. */
    double *errors = context_doubles(cx, rows->channels);
    if (!errors)
        return FAIL_MEMORY(cx);
    pool_errors(recipe->recording, rows, errors);
    for (int64_t i = 0; i < rows->channels; i++)
        errors[i] = hypot(errors[i], scan_rounding(recorded) * recorded->mean[i]);
    rows->errors = errors;
    return STATUS_OK;
}

enum status recipe_follow_part(const struct recipe *recipe, struct store *store,
                               const struct data *all, int64_t first, int64_t end,
                               struct data *rows) {
    struct context *cx = store->cx;
    const struct kept_stretch *from = data_stretch_at(all, first);
    int64_t count = data_stretch_at(all, end - 1) - from + 1;
    struct kept_stretch *stretches = context_alloc(cx, count, sizeof *stretches);
    struct scan unused;
    TRY(scan_open(cx, all->channels, &unused));
    for (int64_t k = 0; k < count; k++) {
        int64_t row = larger(from[k].row, first);
        stretches[k] = (struct kept_stretch){row - first, from[k].origin + row - from[k].row,
                                             smaller(from[k].row + from[k].count, end) - row};
    }
    selection_open(recipe->recording, stretches, count, 1, rows);
    if (recipe->highpass > 0)
        TRY(slabs_filter(store, all, first, end, rows, recipe->highpass, recipe->slab_rows,
                         &unused));
    else
        TRY(store->ops->take(store, rows));
    store_lend(store, rows);
    return recipe->means ? centre(recipe, store, all, rows) : STATUS_OK;
}

enum status prepare_on_host(struct context *cx, struct data *data) {
    if (data->values)
        return STATUS_OK;
    struct store *store;
    struct scan recorded;
    TRY(cpu_store_open(cx, data, &store));
    cpu_store_leave_to_context(store);
    struct recipe *recipe = arena_copy(&cx->arena, data->recipe, 1, sizeof *recipe);
    return recipe ? recipe_follow(recipe, store, NULL, data, &recorded) : FAIL_MEMORY(cx);
}
