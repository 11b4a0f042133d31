/* What was done to the samples, in sentences that suit both a log and a paper. */
#include "core/prepare/steps.h"

#include "base/highpass.h"
#include "core/phrase.h"

#include <inttypes.h>

static void add_gap(struct phrase *phrase, const struct data *recording, const struct gap *gap) {
    if (recording->sample_rate > 0)
        phrase_add(phrase, "%.10g-%.10g s",
                   round(1000 * (double)gap->samples.first / recording->sample_rate) / 1000,
                   round(1000 * (double)gap->samples.end / recording->sample_rate) / 1000);
    else
        phrase_add(phrase, "samples %" PRId64 "-%" PRId64, gap->samples.first + 1,
                   gap->samples.end);
}

/* Each reason has a phrase of its own, so that a long list cuts off no other. */
static const char *list_gaps(struct context *cx, const struct data *recording,
                             const struct gaps *gaps) {
    static const char *const reasons[] = {
        [CUDAICA_EXCLUDED] = "excluded", [CUDAICA_MARKED] = "marked as bad",
        [CUDAICA_BURST] = "bursts",      [CUDAICA_DROPOUT] = "dropouts",
        [CUDAICA_CLIPPING] = "clipping", [CUDAICA_POP] = "electrode pops",
        [CUDAICA_STEP] = "steps",        [CUDAICA_ODD_RUN] = "runs unlike the others"};
    const char *list = "";
    for (unsigned reason = CUDAICA_EXCLUDED; list && reason <= CUDAICA_ODD_RUN; reason++) {
        struct phrase phrase = {0};
        int64_t count = 0;
        for (int64_t k = 0; k < gaps->count; k++)
            if (gaps->each[k].reason == reason && count++ < MOST_NAMED) {
                phrase_add(&phrase, "%s", count > 1 ? ", " : "");
                add_gap(&phrase, recording, &gaps->each[k]);
            }
        if (count > MOST_NAMED)
            phrase_add(&phrase, " and %" PRId64 " more", count - MOST_NAMED);
        if (count > 0)
            list = context_format(cx, "%s%s%s: %s", list, *list ? "; " : "", reasons[reason],
                                  phrase.text);
    }
    return list;
}

static void add_dropped_channels(struct phrase *phrase, const struct prepared_samples *prepared) {
    const struct screening *screening = &prepared->screening;
    bool is_dropped[CUDAICA_MAX_CHANNELS] = {0};
    if (screening->kept_count == prepared->given->channels)
        return;
    for (int64_t k = 0; k < screening->bad_count; k++)
        is_dropped[screening->bad[k].channel] = screening->bad[k].is_left_out;
    phrase_add(phrase, "The screening left out bad ");
    phrase_add_channels(phrase, prepared->given, is_dropped);
    phrase_add(phrase, ". ");
}

const char *prepare_account(struct context *cx, const struct options *options,
                            const struct prepared_samples *prepared) {
    const struct data *recording = data_recording(&prepared->data);
    bool centres_each = prepared->screening.remedy == REMEDY_CENTRE_STRETCHES;
    int64_t all = recording->samples, left_out = all - gaps_count_kept(&prepared->left_out, all, 1);
    const char *list = list_gaps(cx, recording, &prepared->left_out);
    struct phrase before = {0}, after = {0};
    add_dropped_channels(&before, prepared);
    if (prepared->highpass > 0 || centres_each || recording->run_starts.count > 1) {
        phrase_add(&before, "For training, ");
        if (centres_each && recording->epochs <= 1)
            phrase_add(&before, "each unbroken stretch was ");
        else if (recording->run_starts.count > 1 && !centres_each)
            phrase_add(&before, "each of the %" PRId64 " runs was ", recording->run_starts.count);
        else
            phrase_add(&before, "%s", recording->epochs > 1 ? "each epoch was " : "the data were ");
        if (prepared->highpass > 0)
            phrase_add(&before,
                       "high-pass filtered at %g Hz (Butterworth, order %d, forwards and "
                       "backwards). ",
                       prepared->highpass, HIGHPASS_ORDER);
        else
            phrase_add(&before, "centred by itself. ");
    }
    if (left_out > 0) {
        phrase_add(&before, "Of the samples, %.3g%% were left out (",
                   100 * (double)left_out / (double)all);
        phrase_add(&after, "). ");
    } else if (options->reject == REJECT_AUTO) {
        phrase_add(&after, "A search for bursts, pops, steps, dropouts and clipping found none. ");
    }
    if (options->decimate > 1)
        phrase_add(&after, "One sample in %" PRId64 " was kept. ", options->decimate);
    phrase_add(&after, "Training used %" PRId64 " of the %" PRId64 " samples.",
               prepared->data.samples, all);
    return list ? context_format(cx, "%s%s%s", before.text, list, after.text) : NULL;
}
