/* The order of the steps: the samples are screened as they were recorded, which settles the recipe,
 * and then the recipe is followed. */
#include "core/prepare/recipe.h"
#include "core/prepare/slabs.h"
#include "core/prepare/steps.h"

#include <inttypes.h>

static bool asks_for_nothing(const struct options *options, const struct data *recording) {
    return options->highpass == HIGHPASS_OFF && options->reject == REJECT_OFF &&
           options->dropchannels == DROP_NONE && options->decimate == 1 &&
           strcmp(options->exclude, EXCLUDE_NONE) == 0 && recording->run_starts.count <= 1;
}

static enum status check_highpass(struct context *cx, double cutoff, double rate) {
    if (cutoff > 0 && !(rate > 0))
        return FAIL(cx, STATUS_SCRIPT, "highpass needs the sample rate; give it with 'srate HZ'");
    if (cutoff > 0 && cutoff >= rate / 2)
        return FAIL(cx, STATUS_SCRIPT,
                    "highpass %g must be below %g Hz, which is half the sample rate; 1 is usual",
                    cutoff, rate / 2);
    return STATUS_OK;
}

static enum status check_enough_left(struct context *cx, const struct options *options,
                                     const struct data *recording, const struct gaps *gaps) {
    int64_t left = gaps_count_kept(gaps, recording->samples, options->decimate);
    if (left > recording->channels)
        return STATUS_OK;
    return FAIL(cx, STATUS_DATA,
                "only %" PRId64 " of the %" PRId64 " samples are left to train on, too few for "
                "%" PRId64 " channels; leave out less with exclude, reject or decimate",
                left, recording->samples, recording->channels);
}

/* The gaps that the user asked for. */
static enum status plan(struct context *cx, const struct options *options,
                        const struct data *recording, struct gaps *gaps) {
    *gaps = (struct gaps){0};
    TRY(check_highpass(cx, options->highpass, recording->sample_rate));
    TRY(gaps_add_excluded(cx, gaps, options->exclude, recording));
    if (options->reject != REJECT_OFF)
        TRY(gaps_add_marked(cx, gaps, recording));
    return check_enough_left(cx, options, recording, gaps);
}

enum status prepare_estimate_shape(struct context *cx, const struct options *options,
                                   const struct data *recording, struct data *shape) {
    struct gaps gaps;
    *shape = *recording;
    if (asks_for_nothing(options, recording))
        return STATUS_OK;
    TRY(plan(cx, options, recording, &gaps));
    shape->source = recording;
    shape->samples = gaps_count_kept(&gaps, recording->samples, options->decimate);
    return STATUS_OK;
}

static enum status warn_of_marks(struct context *cx, struct gaps gaps,
                                 const struct data *recording) {
    int64_t kept = gaps_count_kept(&gaps, recording->samples, 1);
    TRY(gaps_add_marked(cx, &gaps, recording));
    int64_t marked = kept - gaps_count_kept(&gaps, recording->samples, 1);
    if (marked > 0)
        context_warn(cx,
                     "%.3g%% of the samples are marked as bad, and are trained on; 'reject marked' "
                     "leaves them out",
                     100 * (double)marked / (double)recording->samples);
    return STATUS_OK;
}

static enum status screen_through_slab(struct context *cx, const struct options *options,
                                       const struct data *rows, struct prepared_samples *prepared) {
    struct store *slab;
    struct slab_summer sums;
    TRY(prepared->store->ops->open_slab(prepared->store, slab_usual_rows(rows), &slab));
    slab_summer_open(rows, slab, &sums);
    enum status status = screen_samples(cx, options, rows, &sums.summer, &prepared->screening);
    slab->ops->close(slab);
    return status;
}

/* Looks at every sample of `rows`. Unless they are to be decimated, the store keeps them. */
static enum status screen(struct context *cx, const struct options *options,
                          const struct data *rows, struct prepared_samples *prepared) {
    struct store *store = prepared->store;
    if (options->decimate > 1)
        return screen_through_slab(cx, options, rows, prepared);
    if (store)
        TRY(store->ops->take(store, rows));
    const struct summer summer = store ? store->summer : host_summer(prepared->given);
    return screen_samples(cx, options, rows, &summer, &prepared->screening);
}

static enum status heed_screening(struct context *cx, const struct options *options,
                                  const struct screening *screening, struct recipe *recipe) {
    if (screening->remedy == REMEDY_FILTER)
        recipe->highpass = options->highpass > 0 ? options->highpass : USUAL_HIGHPASS;
    else if (screening->remedy == REMEDY_CENTRE_STRETCHES)
        recipe->centring = CENTRE_STRETCHES;
    else if (recipe->recording->run_starts.count > 1)
        recipe->centring = CENTRE_RUNS;
    recipe->was_searched = options->reject == REJECT_AUTO;
    TRY(gaps_add(cx, &recipe->gaps, screening->faults, screening->fault_count));
    TRY(check_enough_left(cx, options, recipe->recording, &recipe->gaps));
    return recording_keep_channels(cx, screening, &recipe->recording);
}

static enum status follow(struct recipe *recipe, const struct data *screened,
                          struct prepared_samples *prepared) {
    if (recipe->recording == prepared->given && recipe->gaps.count == 0 &&
        recipe->decimation == 1 && recipe->highpass <= 0 && recipe->centring == CENTRE_NOTHING) {
        prepared->data = *prepared->given;
        prepared->data.stretches = screened->stretches;
        prepared->data.stretch_count = screened->stretch_count;
        prepared->data.decimation = 1;
        prepared->data.recipe = recipe;
        if (prepared->store)
            store_lend(prepared->store, &prepared->data);
        return STATUS_OK;
    }
    struct scan recorded;
    TRY(recipe_follow(recipe, prepared->store, recipe->decimation == 1 ? screened : NULL,
                      &prepared->data, &recorded));
    prepared->means = recorded.mean;
    return STATUS_OK;
}

enum status prepare_samples(struct context *cx, const struct options *options,
                            const struct data *recording, struct prepared_samples *prepared) {
    double began = monotonic_seconds();
    struct data screened;
    struct recipe *recipe = context_alloc(cx, 1, sizeof *recipe);
    if (!recipe)
        return FAIL_MEMORY(cx);
    *recipe = (struct recipe){
        recording, .decimation = options->decimate, .slab_rows = slab_usual_rows(recording),
        .excluded = strcmp(options->exclude, EXCLUDE_NONE) != 0 ? options->exclude : NULL};
    prepared->given = recording;
    TRY(plan(cx, options, recording, &recipe->gaps));
    if (options->reject == REJECT_OFF)
        TRY(warn_of_marks(cx, recipe->gaps, recording));
    TRY(recipe_select(cx, recipe, 1, &screened));
    TRY(screen(cx, options, &screened, prepared));
    TRY(heed_screening(cx, options, &prepared->screening, recipe));
    TRY(follow(recipe, &screened, prepared));
    prepared->left_out = recipe->gaps;
    prepared->highpass = recipe->highpass > 0 ? recipe->highpass : HIGHPASS_OFF;
    prepared->data.unspoiled = prepared->screening.unspoiled;
    if (prepared->data.source || options->reject != REJECT_OFF) {
        prepared->account = prepare_account(cx, options, prepared);
        if (!prepared->account)
            return FAIL_MEMORY(cx);
        context_log(cx, "%s", prepared->account);
    }
    prepared->seconds = monotonic_seconds() - began;
    return STATUS_OK;
}

void prepare_release(struct prepared_samples *prepared) {
    struct data *data = &prepared->data;
    if (!prepared->store)
        return;
    prepared->store->ops->close(prepared->store);
    prepared->store = data->store = NULL;
    data->values = NULL;
    data->reader = (struct sample_reader){0};
}
