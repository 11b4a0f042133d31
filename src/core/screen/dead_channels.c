/* Channels that fail for much of the time, and which bad channels are left out. */
#include "core/screen/survey.h"

#include <strings.h>

#define STILL_SHARE 0.9 /* of a block's values repeat, or are missing */
#define IDLE_SHARE 0.98 /* of the time: a trigger, or an input that nothing is plugged into */
#define TO_BLAME 4      /* times the pops of the average other channel */
enum { SILENT = 900 /* times less power than its peers */, AUDIBLE = 25 };

static const struct channel_sums *sums_of(const struct survey *survey, int64_t block, int64_t i) {
    return &survey->block_sums[block * survey->channels + i];
}

bool block_is_still(const struct survey *survey, int64_t block, int64_t channel) {
    const struct channel_sums *sums = sums_of(survey, block, channel);
    return sums->repeats + sums->not_finite + 1 > STILL_SHARE * survey->blocks.each[block].count;
}

static double power_quantile(const struct survey *survey, int64_t i, double least, double share) {
    int64_t count = 0;
    for (int64_t block = 0; block < survey->blocks.count; block++)
        if (!block_is_still(survey, block, i) && sums_of(survey, block, i)->power >= least)
            survey->numbers[count++] = sums_of(survey, block, i)->power;
    return quantile_of(survey->numbers, count, share);
}

static void find_powers(struct survey *survey) {
    struct channel_profile *profiles = survey->profiles;
    for (int64_t i = 0; i < survey->channels; i++) {
        survey->least[i] = INFINITY, survey->most[i] = -INFINITY;
        for (int64_t block = 0; block < survey->blocks.count; block++) {
            survey->least[i] = fmin(survey->least[i], sums_of(survey, block, i)->least);
            survey->most[i] = fmax(survey->most[i], sums_of(survey, block, i)->most);
        }
        profiles[i].power = power_quantile(survey, i, 0, 0.25);
    }
    for (int64_t i = 0; i < survey->channels; i++) {
        const char *type = channel_type(survey->rows, i);
        int64_t count = 0;
        if (i > 0 && strcasecmp(type, channel_type(survey->rows, i - 1)) == 0) {
            profiles[i].peers_power = profiles[i - 1].peers_power;
            continue;
        }
        for (int64_t j = 0; j < survey->channels; j++)
            if (profiles[j].power > 0 && strcasecmp(type, channel_type(survey->rows, j)) == 0)
                survey->numbers[count++] = profiles[j].power;
        profiles[i].peers_power = quantile_of(survey->numbers, count, 0.49);
    }
}

/* `fewest` has, for each block, the repeats of the liveliest channel; -1 if all are still. */
static void judge_channel(struct survey *survey, int64_t i, const int32_t *fewest) {
    struct channel_profile *profile = &survey->profiles[i];
    double silent = 0, all = 0, dead = 0, clipped = 0;
    if (profile->power < profile->peers_power / SILENT &&
        power_quantile(survey, i, 0, 0.9) > profile->peers_power / AUDIBLE) {
        silent = profile->peers_power / SILENT;
        profile->power = power_quantile(survey, i, silent, 0.25);
    }
    for (int64_t block = survey->blocks.count - 1; block >= 0; block--) {
        const struct channel_sums *sums = sums_of(survey, block, i);
        double count = survey->blocks.each[block].count, excess = sums->repeats - fewest[block];
        if (fewest[block] < 0)
            continue;
        all += count;
        if (block_is_still(survey, block, i) || sums->power < silent) {
            dead += count;
            profile->first_lost = survey->blocks.each[block].first;
        } else if (sums->least == survey->least[i] || sums->most == survey->most[i]) {
            clipped += fmin(count, 2 * excess); /* with the margins */
        }
    }
    profile->lost_share = all ? (dead + clipped) / all : 1;
    if (all > 0 && dead >= IDLE_SHARE * all)
        profile->fault = CUDAICA_CHANNEL_FLAT;
    else if (profile->lost_share > TROUBLED_SHARE)
        profile->fault = dead > clipped ? CUDAICA_CHANNEL_DEAD : CUDAICA_CHANNEL_CLIPPED;
}

static bool fails_in_part(const struct channel_profile *profile) {
    return profile->fault == CUDAICA_CHANNEL_DEAD || profile->fault == CUDAICA_CHANNEL_CLIPPED ||
           profile->fault == CUDAICA_CHANNEL_POPS;
}

/* Where a whole amplifier drops out for a while, the seconds cost less than the channels. */
static void spare_groups(struct survey *survey) {
    int64_t failing = 0;
    for (int64_t i = 0; i < survey->channels; i++)
        failing += fails_in_part(&survey->profiles[i]);
    for (int64_t i = 0; i < survey->channels; i++)
        if (fails_in_part(&survey->profiles[i]) &&
            survey->profiles[i].lost_share < fmin((double)failing / (double)survey->channels, 0.5))
            survey->profiles[i].fault = 0;
}

enum status find_dead_channels(struct survey *survey) {
    struct context *cx = survey->cx;
    int64_t c = survey->channels;
    int32_t *fewest = context_alloc(cx, survey->blocks.count, sizeof *fewest);
    survey->profiles = context_alloc(cx, c, sizeof *survey->profiles);
    survey->numbers = context_doubles(cx, larger(survey->blocks.count, c));
    survey->scale = context_doubles(cx, c);
    survey->least = context_doubles(cx, c);
    survey->most = context_doubles(cx, c);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t block = 0; block < survey->blocks.count; block++) {
        fewest[block] = -1;
        for (int64_t i = 0; i < c; i++)
            if (!block_is_still(survey, block, i) &&
                (fewest[block] < 0 || sums_of(survey, block, i)->repeats < fewest[block]))
                fewest[block] = sums_of(survey, block, i)->repeats;
    }
    find_powers(survey);
    for (int64_t i = 0; i < c; i++)
        judge_channel(survey, i, fewest);
    spare_groups(survey);
    return STATUS_OK;
}

bool channel_is_of_brain(const struct data *data, int64_t channel) {
    static const char *const types[] = {"EEG", "MEG", "SEEG", "ECOG", "DBS"};
    const char *type = channel_type(data, channel);
    for (size_t k = 0; k < sizeof types / sizeof *types; k++)
        if (strncasecmp(type, types[k], strlen(types[k])) == 0)
            return true;
    return !*type;
}

/* A channel of another type is there because the user asked for it. One that never changes does no
 * harm, and may be the reference. */
static bool should_go(const struct survey *survey, int64_t i) {
    cudaica_channel_fault fault = survey->profiles[i].fault;
    bool is_harmless = fault == CUDAICA_CHANNEL_NOISY || fault == CUDAICA_CHANNEL_UNLIKE ||
                       (survey->least[i] == survey->most[i] && !channel_is_spare(survey->rows, i));
    return fault && channel_is_of_brain(survey->rows, i) &&
           survey->options->dropchannels >= (is_harmless ? DROP_BAD : DROP_BROKEN);
}

bool choose_channels(struct survey *survey) {
    int64_t kept = survey->channels, watched = survey->watched;
    for (int64_t i = 0; i < survey->channels; i++)
        kept -= should_go(survey, i);
    bool can_spare = kept >= larger(2, survey->options->pca);
    survey->watched = 0;
    for (int64_t i = 0; i < survey->channels; i++) {
        struct channel_profile *profile = &survey->profiles[i];
        profile->is_left_out = can_spare && should_go(survey, i);
        /* If a popping channel stays, its pops are one source, as an ECG's beats are. */
        bool is_watched = !profile->is_left_out && profile->fault != CUDAICA_CHANNEL_POPS &&
                          profile->lost_share <= 0.5 && isnormal(profile->power);
        survey->scale[i] = is_watched ? 1 / sqrt(profile->power) : 0;
        survey->watched += is_watched;
    }
    return survey->watched != watched;
}

bool find_troubled_channels(struct survey *survey) {
    double *shares = memset(survey->numbers, 0, (size_t)survey->channels * sizeof *shares);
    for (const struct finding *one = survey->findings;
         one < survey->findings + survey->finding_count; one++)
        if (one->channel >= 0 && one->kind != FOUND_STUCK) {
            /* Not for its first, or one pop would condemn a channel of a short recording. */
            double margins = shares[one->channel] > 0 ? 2 * MARGIN_SECONDS * survey->rate : 0;
            shares[one->channel] +=
                ((double)range_length(one->rows) + margins) / (double)survey->windows.rows;
        }
    double all = 0;
    for (int64_t i = 0; i < survey->channels; i++)
        all += shares[i];
    /* Where all channels pop, none is to blame, and the seconds go. */
    for (int64_t i = 0; i < survey->channels; i++)
        if (shares[i] > TROUBLED_SHARE && !fails_in_part(&survey->profiles[i]) &&
            shares[i] * (double)(survey->channels - 1) > TO_BLAME * (all - shares[i])) {
            survey->profiles[i].fault = CUDAICA_CHANNEL_POPS;
            survey->profiles[i].lost_share = shares[i];
        }
    return choose_channels(survey);
}
