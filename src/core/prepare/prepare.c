/* The order of the steps. A sample that is left out is never filtered, so it cannot ring into its
 * neighbours: whenever more are found, the copy is made anew. */
#include "core/prepare/steps.h"

#include <inttypes.h>

enum { MOST_BURST_SEARCHES = 3, DOUBTFUL_PARTS = 4 /* faults in a quarter earn a warning */ };

static bool has_nothing_to_do(const struct options *options, const struct data *recording) {
    return options->highpass <= 0 && options->reject == REJECT_OFF && options->decimate == 1 &&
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
    if (has_nothing_to_do(options, recording))
        return STATUS_OK;
    TRY(plan(cx, options, recording, &gaps));
    shape->source = recording;
    shape->samples = gaps_count_kept(&gaps, recording->samples, options->decimate);
    return STATUS_OK;
}

struct work {
    struct context *cx;
    const struct options *options;
    const struct data *recording;
    struct gaps *gaps;
    struct copy copy;
    struct channel_statistics extremes; /* of the copy, as it was recorded */
    double *means, *errors;
};

static bool gaps_have_grown(const struct work *work) {
    return gaps_count_kept(work->gaps, work->recording->samples, 1) < work->copy.data.samples;
}

static enum status take_samples(struct work *work) {
    TRY(context_check_stop(work->cx));
    TRY(check_enough_left(work->cx, work->options, work->recording, work->gaps));
    copy_fill(work->cx, &work->copy, work->gaps, options_copied_step(work->options));
    return channels_scan(work->cx, &work->copy.data, &work->extremes);
}

static enum status take_samples_not_lost(struct work *work) {
    enum status status = take_samples(work);
    if (status == STATUS_DATA) {
        TRY(gaps_add_not_finite(work->cx, work->gaps, &work->copy.data));
        status = take_samples(work);
    }
    TRY(status);
    TRY(gaps_add_lost(work->cx, work->gaps, &work->copy.data, &work->extremes));
    return gaps_have_grown(work) ? take_samples(work) : STATUS_OK;
}

/* The rounding of the offsets outlasts them, and the rank must still allow for it. */
static enum status remove_offsets(struct work *work) {
    const struct channel_statistics *extremes = &work->extremes;
    const double *recorded = work->recording->errors;
    bool filters = work->options->highpass > 0;
    TRY(copy_find_means(work->cx, &work->copy, 0, work->copy.data.samples, work->means));
    work->copy.data.errors = recorded;
    if (!filters && work->recording->run_starts.count <= 1)
        return STATUS_OK;
    for (int64_t i = 0; i < extremes->count; i++)
        work->errors[i] = hypot(recorded ? recorded[i] : 0, extremes->rounding * work->means[i]);
    work->copy.data.errors = work->errors;
    return filters ? copy_filter(work->cx, &work->copy, work->options->highpass)
                   : copy_centre_runs(work->cx, &work->copy);
}

static enum status make_copy_without_faults(struct work *work) {
    TRY(take_samples_not_lost(work));
    TRY(remove_offsets(work));
    for (int search = 0; search < MOST_BURST_SEARCHES; search++) {
        TRY(gaps_add_bursts(work->cx, work->gaps, &work->copy.data));
        if (!gaps_have_grown(work))
            break;
        TRY(take_samples(work));
        TRY(remove_offsets(work));
    }
    return STATUS_OK;
}

static enum status make_copy(struct work *work) {
    const struct options *options = work->options;
    int64_t asked = gaps_count_kept(work->gaps, work->recording->samples, 1);
    if (options->reject != REJECT_AUTO) {
        TRY(take_samples(work));
        return remove_offsets(work);
    }
    TRY(make_copy_without_faults(work));
    int64_t faulty = asked - work->copy.data.samples;
    if (faulty > asked / DOUBTFUL_PARTS)
        context_warn(work->cx,
                     "'reject auto' left out %.0f%% of the samples; if a bad channel is the cause, "
                     "leave that out with the key 'channels', or keep them with 'reject marked'",
                     100 * (double)faulty / (double)asked);
    return STATUS_OK;
}

enum status prepare_samples(struct context *cx, const struct options *options,
                            const struct data *recording, struct prepared_samples *prepared) {
    double began = monotonic_seconds();
    *prepared = (struct prepared_samples){.data = *recording};
    if (has_nothing_to_do(options, recording))
        return gaps_cut_stretches(cx, &prepared->left_out, recording, 1, &prepared->data);
    struct work work = {cx,
                        options,
                        recording,
                        &prepared->left_out,
                        .means = context_doubles(cx, recording->channels),
                        .errors = context_doubles(cx, recording->channels)};
    int64_t step = options_copied_step(options);
    TRY(plan(cx, options, recording, work.gaps));
    TRY(copy_open(cx, recording, gaps_count_kept(work.gaps, recording->samples, step), &work.copy));
    work.copy.data.was_searched = options->reject == REJECT_AUTO;
    if (strcmp(options->exclude, EXCLUDE_NONE) != 0)
        work.copy.data.excluded = options->exclude;
    TRY(make_copy(&work));
    if (options->decimate > step)
        copy_decimate(&work.copy, options->decimate);
    prepared->data = work.copy.data;
    TRY(gaps_cut_stretches(cx, work.gaps, recording, options->decimate, &prepared->data));
    prepared->means = work.means;
    prepared->account = prepare_account(cx, options, prepared);
    if (!prepared->account)
        return FAIL_MEMORY(cx);
    context_log(cx, "%s", prepared->account);
    prepared->seconds = monotonic_seconds() - began;
    return STATUS_OK;
}
