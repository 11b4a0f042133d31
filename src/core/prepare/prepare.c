/* The order of the steps. A sample that is left out is never filtered, so it cannot ring into its
 * neighbours. */
#include "core/prepare/steps.h"

#include "base/counts.h"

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

/* The screening reads the recording where it lies, between the gaps. */
static enum status screen(struct context *cx, const struct options *options,
                          const struct data *recording, struct prepared_samples *prepared) {
    struct data rows = *recording;
    struct gaps *gaps = &prepared->left_out;
    TRY(gaps_cut_stretches(cx, gaps, recording, 1, &rows));
    struct kept_stretch *stretches = (struct kept_stretch *)rows.stretches;
    for (int64_t k = 0; k < rows.stretch_count; k++)
        stretches[k].row = stretches[k].origin;
    rows.samples = recording->samples;
    if (strcmp(options->exclude, EXCLUDE_NONE) != 0)
        rows.excluded = options->exclude;
    const struct summer summer = host_summer(&rows);
    TRY(screen_samples(cx, options, &rows, &summer, &prepared->screening));
    TRY(gaps_add(cx, gaps, prepared->screening.faults, prepared->screening.fault_count));
    return check_enough_left(cx, options, recording, gaps);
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

/* The rounding of the offsets outlasts them, and the rank must still allow for it. */
static enum status remove_offsets(struct context *cx, struct copy *copy,
                                  struct prepared_samples *prepared) {
    const struct data *recording = copy->data.source;
    enum remedy remedy = prepared->screening.remedy;
    struct channel_statistics extremes;
    double *means = context_doubles(cx, recording->channels);
    double *errors = context_doubles(cx, recording->channels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(channels_scan(cx, &copy->data, &extremes));
    TRY(copy_find_means(cx, copy, 0, copy->data.samples, means));
    prepared->means = means;
    copy->data.errors = recording->errors;
    if (remedy == REMEDY_NONE && recording->run_starts.count <= 1)
        return STATUS_OK;
    pool_errors(recording, &copy->data, errors);
    for (int64_t i = 0; i < recording->channels; i++)
        errors[i] = hypot(errors[i], extremes.rounding * means[i]);
    copy->data.errors = errors;
    return remedy == REMEDY_FILTER ? copy_filter(cx, copy, prepared->highpass)
                                   : copy_centre(cx, copy, remedy == REMEDY_CENTRE_STRETCHES);
}

static enum status make_copy(struct context *cx, const struct options *options,
                             const struct data *recording, struct prepared_samples *prepared) {
    const struct gaps *gaps = &prepared->left_out;
    int64_t step = prepared->highpass > 0 ? 1 : options->decimate;
    struct copy copy;
    TRY(copy_open(cx, recording, gaps_count_kept(gaps, recording->samples, step), &copy));
    copy.data.was_searched = options->reject == REJECT_AUTO;
    if (strcmp(options->exclude, EXCLUDE_NONE) != 0)
        copy.data.excluded = options->exclude;
    copy_fill(cx, &copy, gaps, step);
    TRY(gaps_cut_stretches(cx, gaps, recording, step, &copy.data));
    TRY(remove_offsets(cx, &copy, prepared));
    if (options->decimate > step)
        copy_decimate(&copy, options->decimate);
    prepared->data = copy.data;
    return STATUS_OK;
}

enum status prepare_samples(struct context *cx, const struct options *options,
                            const struct data *recording, struct prepared_samples *prepared) {
    double began = monotonic_seconds();
    const struct screening *screening = &prepared->screening;
    *prepared = (struct prepared_samples){.data = *recording, .given = recording};
    TRY(plan(cx, options, recording, &prepared->left_out));
    if (options->reject == REJECT_OFF)
        TRY(warn_of_marks(cx, prepared->left_out, recording));
    TRY(screen(cx, options, recording, prepared));
    prepared->highpass = screening->remedy != REMEDY_FILTER ? HIGHPASS_OFF
                         : options->highpass > 0            ? options->highpass
                                                            : USUAL_HIGHPASS;
    TRY(recording_keep_channels(cx, screening, &recording));
    if (recording != prepared->given || screening->remedy != REMEDY_NONE ||
        prepared->left_out.count > 0 || options->decimate > 1 || recording->run_starts.count > 1)
        TRY(make_copy(cx, options, recording, prepared));
    TRY(gaps_cut_stretches(cx, &prepared->left_out, recording, options->decimate, &prepared->data));
    prepared->data.unspoiled = screening->unspoiled;
    if (prepared->data.source || options->reject != REJECT_OFF) {
        prepared->account = prepare_account(cx, options, prepared);
        if (!prepared->account)
            return FAIL_MEMORY(cx);
        context_log(cx, "%s", prepared->account);
    }
    prepared->seconds = monotonic_seconds() - began;
    return STATUS_OK;
}
