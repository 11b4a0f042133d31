/* Tells the user of bad channels, and of the faults that stay in the training. */
#include "core/screen/survey.h"

#include "core/phrase.h"

#include <inttypes.h>

/* Faults that stay earn a warning if one multiplies the variance in a direction by this, or if all
 * together add so much to the covariance's log-determinant, for each channel. */
#define HARMFUL_ALONE 100
#define HARMFUL_TOGETHER 0.5
#define WORTH_NAMING 2 /* in variance, beside a far louder fault */
#define MUCH_LEFT_OUT 0.5

static const struct {
    const char *name, *phrase;
} channel_faults[] = {
    [CUDAICA_CHANNEL_FLAT] = {"flat", "flat"},
    [CUDAICA_CHANNEL_DEAD] = {"dead", "dead"},
    [CUDAICA_CHANNEL_CLIPPED] = {"clipped", "clipped"},
    [CUDAICA_CHANNEL_POPS] = {"pops", "spoiled by pops or noise"},
    [CUDAICA_CHANNEL_UNCONNECTED] = {"unconnected", "unrelated to the others, as if unconnected"},
    [CUDAICA_CHANNEL_NOISY] = {"noisy", "far noisier than the others"},
    [CUDAICA_CHANNEL_UNLIKE] = {"uncorrelated", "unlike the neighbouring electrodes"},
};

const char *channel_fault_name(cudaica_channel_fault fault) {
    return channel_faults[fault].name;
}

static void tell_of_fault(const struct survey *survey, cudaica_channel_fault fault, bool left_out) {
    const struct data *rows = survey->rows;
    bool chosen[CUDAICA_MAX_CHANNELS];
    const struct channel_profile *worst = NULL;
    for (int64_t i = 0; i < survey->channels; i++) {
        const struct channel_profile *profile = &survey->profiles[i];
        /* The rank's message names a constant channel, and one without a label may be a trigger. */
        bool is_expected = fault == CUDAICA_CHANNEL_FLAT && !left_out &&
                           (survey->least[i] == survey->most[i] || !*channel_label(rows, i) ||
                            !channel_is_of_brain(rows, i));
        chosen[i] = profile->fault == fault && profile->is_left_out == left_out && !is_expected;
        if (chosen[i] && (!worst || profile->lost_share > worst->lost_share))
            worst = profile;
    }
    if (!worst)
        return;
    struct phrase text = {0};
    bool one = phrase_add_channels(&text, rows, chosen) == 1;
    bool in_part = fault == CUDAICA_CHANNEL_DEAD || fault == CUDAICA_CHANNEL_CLIPPED;
    phrase_add(&text, " %s %s", one ? "is" : "are", channel_faults[fault].phrase);
    if (in_part || fault == CUDAICA_CHANNEL_POPS)
        phrase_add(&text, " for %s%.0f%% of the time", one ? "" : "up to ",
                   100 * worst->lost_share);
    if (fault == CUDAICA_CHANNEL_DEAD && one && rows->sample_rate > 0)
        phrase_add(&text, ", from %.0f s",
                   (double)data_origin(rows, worst->first_lost) / rows->sample_rate);
    const char *them = one ? "it" : "them";
    /* Below a half, its stretches are findings of their own. */
    if (left_out)
        context_note(survey->user, "%s, and %s left out of the decomposition", text.text,
                     one ? "is" : "are");
    else if (in_part && worst->lost_share > 0.5)
        context_warn(
            survey->user,
            "%s; this will distort the components, so mark %s as bad or use the key 'channels'",
            text.text, them);
    else
        context_note(survey->user, "%s; to leave %s out, mark %s as bad or use the key 'channels'",
                     text.text, them, them);
}

void tell_of_channels(const struct survey *survey) {
    for (int fault = CUDAICA_CHANNEL_FLAT; fault <= CUDAICA_CHANNEL_UNLIKE; fault++) {
        tell_of_fault(survey, (cudaica_channel_fault)fault, true);
        tell_of_fault(survey, (cudaica_channel_fault)fault, false);
    }
}

/* The findings whose kinds lie in a range. */
struct group {
    const struct finding *worst; /* null if there are none */
    int64_t rows;                /* that are marked */
    bool is_harmful;
    bool channels[CUDAICA_MAX_CHANNELS];
};

static void weigh(const struct survey *survey, enum finding_kind from, enum finding_kind to,
                  struct group *group) {
    const struct finding *one, *end = survey->findings + survey->finding_count;
    double energy = 0, directions = 0;
    *group = (struct group){0};
    for (one = survey->findings; one < end; one++) {
        if (one->kind < from || one->kind > to)
            continue;
        /* One channel is one direction however often it pops, and so is a dropout. */
        if (!group->worst ||
            (one->kind >= FOUND_BURST && (one->channel < 0 || !group->channels[one->channel])))
            directions = fmin(directions + (double)one->directions, (double)survey->watched);
        energy += one->energy;
        group->worst = group->worst && group->worst->energy >= one->energy ? group->worst : one;
        if (one->channel >= 0)
            group->channels[one->channel] = true;
    }
    if (!group->worst)
        return;
    group->is_harmful = group->worst->energy > HARMFUL_ALONE ||
                        directions * log1p(energy / directions) >
                            fmax(log(HARMFUL_ALONE), HARMFUL_TOGETHER * (double)survey->watched);
    memset(group->channels, 0, sizeof group->channels);
    memset(survey->marks, 0, (size_t)survey->rows->samples);
    for (one = survey->findings; one < end; one++) {
        if (one->kind < from || one->kind > to ||
            (from >= FOUND_BURST && one->energy < fmin(WORTH_NAMING, group->worst->energy / 16)))
            continue;
        memset(survey->marks + one->rows.first, 1, (size_t)range_length(one->rows));
        group->rows += range_length(one->rows);
        if (one->channel >= 0)
            group->channels[one->channel] = true;
    }
}

/* Of the worst finding's first rows. */
static enum status sum_worst(const struct survey *survey, const struct group *group, int64_t most,
                             struct channel_sums **sums) {
    struct sample_span span = {group->worst->rows.first,
                               (int32_t)smaller(range_length(group->worst->rows), most), false};
    return survey_sum_channels(survey, &(struct span_list){&span, .count = 1}, sums);
}

static void add_value(struct phrase *text, const char *before, double value) {
    if (value == 0)
        phrase_add(text, "zero");
    else
        phrase_add(text, "%s%g", before, value);
}

static enum status describe_lost(const struct survey *survey, struct group *group,
                                 struct phrase *text) {
    enum finding_kind kind = group->worst->kind;
    struct channel_sums *sums;
    double value = 0;
    TRY(sum_worst(survey, group, 16, &sums));
    for (int64_t i = 0; i < survey->channels; i++) {
        bool at_limit = sums[i].mean == survey->least[i] || sums[i].mean == survey->most[i];
        if (survey->scale[i] && sums[i].least == sums[i].most &&
            (at_limit || kind != FOUND_CLIPPED))
            group->channels[i] = true, value = sums[i].mean;
    }
    if (kind == FOUND_HELD) {
        phrase_add(text, "no channel changes in ");
    } else if (kind != FOUND_UNIFORM) {
        phrase_add(text, phrase_add_channels(text, survey->rows, group->channels) == 1 ? " is "
                                                                                       : " are ");
        add_value(text, "stuck at ", value);
        phrase_add(text, " in ");
    }
    phrase_add_samples(text, survey->rows, survey->marks, 1);
    if (kind == FOUND_UNIFORM) {
        phrase_add(text, group->rows == 1 ? " is " : " are ");
        add_value(text, "", value);
        phrase_add(text, " on every channel");
    }
    phrase_add(text, ", as when %s",
               kind <= FOUND_HELD ? "a recorder loses samples or a file is padded"
                                  : "an amplifier drops out or saturates");
    return STATUS_OK;
}

/* Names the channels too, if few stand out. */
static enum status describe_loud(const struct survey *survey, struct group *group,
                                 struct phrase *text) {
    struct channel_sums *sums;
    double most = 0;
    int64_t loud = 0;
    TRY(sum_worst(survey, group, LONGEST_WINDOW, &sums));
    for (int64_t i = 0; i < survey->channels; i++)
        most = fmax(most, sums[i].power * pow(survey->scale[i], 2));
    for (int64_t i = 0; i < survey->channels; i++) {
        group->channels[i] |=
            group->worst->channel < 0 && sums[i].power * pow(survey->scale[i], 2) >= most / 16;
        loud += group->channels[i];
    }
    phrase_add_samples(text, survey->rows, survey->marks, 1);
    phrase_add(text,
               group->rows == 1 ? " is a spike that dominates the data" : " dominate the data");
    if (loud <= survey->channels / 2) {
        phrase_add(text, ", above all on ");
        phrase_add_channels(text, survey->rows, group->channels);
    }
    return STATUS_OK;
}

static void warn_of_losses(const struct survey *survey) {
    int64_t lost = 0, reached = 0;
    for (int64_t k = 0; k < survey->finding_count; k++) {
        const struct finding *one = &survey->findings[k];
        lost += one->kind == FOUND_ODD_RUN
                    ? 0
                    : larger(one->rows.end - larger(one->rows.first, reached), 0);
        reached = larger(reached, one->rows.end);
    }
    if ((double)lost > MUCH_LEFT_OUT * (double)survey->windows.rows)
        context_warn(survey->user,
                     "%.0f%% of the recording is spoiled and was left out of the training, so the "
                     "components may not suit all of it; look at the stretches in the report, and "
                     "if they are sound, keep them with 'reject marked'",
                     100 * (double)lost / (double)survey->windows.rows);
}

enum status tell_of_samples(struct survey *survey, bool *is_spoiled) {
    static const enum finding_kind ranges[][2] = {{FOUND_UNIFORM, FOUND_UNIFORM},
                                                  {FOUND_HELD, FOUND_HELD},
                                                  {FOUND_CLIPPED, FOUND_STUCK},
                                                  {FOUND_BURST, FOUND_POP},
                                                  {FOUND_STEP, FOUND_STEP}};
    *is_spoiled = false;
    if (survey->options->reject == REJECT_AUTO) {
        warn_of_losses(survey);
        return STATUS_OK;
    }
    for (size_t k = 0; k < sizeof ranges / sizeof *ranges; k++) {
        struct group group;
        struct phrase text = {0}, cure = {"train around them with 'reject auto'"};
        bool is_lost = ranges[k][0] < FOUND_BURST;
        weigh(survey, ranges[k][0], ranges[k][1], &group);
        /* A coarse channel may rest at its extreme for a moment by chance. */
        if (!group.is_harmful &&
            !(is_lost && group.worst && (ranges[k][0] != FOUND_CLIPPED || group.rows >= 64)))
            continue;
        if (ranges[k][0] == FOUND_STEP) {
            phrase_add(&text, "the level jumps in ");
            phrase_add_samples(&text, survey->rows, survey->marks, 1);
        } else {
            TRY(is_lost ? describe_lost(survey, &group, &text)
                        : describe_loud(survey, &group, &text));
            cure = how_to_leave_out(survey->rows, survey->marks, 1);
        }
        if (group.is_harmful)
            context_warn(survey->user, "%s; this will distort the components, so %s", text.text,
                         cure.text);
        else
            context_note(survey->user, "%s; this does the components little harm", text.text);
        *is_spoiled |= group.is_harmful;
    }
    return STATUS_OK;
}
