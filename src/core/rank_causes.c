/* Names what took rank from a recording, as far as the lost axes show it. */
#include "core/rank.h"

#include <inttypes.h>
#include <math.h>

/* Only the rounding of offsets can cost an axis this strong. */
#define SIZEABLE_EIGENVALUE 1e-3

struct inquiry {
    const struct data *data;
    const struct channel_statistics *channels;
    const struct rank *rank;
    struct phrase *phrase;
    /* These have one entry for each channel. */
    double *part;  /* how much of it lies in the lost axes, from 0 to 1 */
    bool *is_copy; /* of an earlier channel */
    bool *member;  /* of the group in hand: channels that the lost axes tie together */
    bool *grouped; /* in this group or an earlier one */
    bool *chosen;  /* to be named */
};

static void start_clause(struct phrase *phrase) {
    phrase_add(phrase, "%s", *phrase->text ? ", and " : "");
}

static void name_flat(const struct inquiry *inquiry) {
    for (int64_t i = 0; i < inquiry->channels->count; i++)
        inquiry->chosen[i] = channel_is_flat(inquiry->channels, i);
    int64_t flat = phrase_add_channels(inquiry->phrase, inquiry->data, inquiry->chosen);
    phrase_add(inquiry->phrase, " %s flat", flat == 1 ? "is" : "are");
}

/* A dependence among channels leaves a gap between the kept and the lost eigenvalues. Rounding
 * that rises among the signals leaves none. */
bool rank_is_lost_to_offsets(const struct channel_statistics *channels, const struct rank *rank) {
    const struct principal_axes *axes = &rank->correlation;
    if (rank->rank == axes->count)
        return false;
    double offset = 0, lost = axes->values[rank->rank];
    for (int64_t k = 0; k < axes->count; k++)
        offset = fmax(offset, fabs(channels->mean[axes->channel[k]]) /
                                  channels->deviation[axes->channel[k]]);
    return offset > 1000 && (lost > SIZEABLE_EIGENVALUE || axes->values[rank->rank - 1] < 4 * lost);
}

static double largest_step(const struct data *data) {
    const struct data *recording = data_recording(data);
    double step = 0;
    for (int64_t i = 0; recording->errors && i < recording->error_rows * recording->channels; i++)
        step = fmax(step, 2 * recording->errors[i]);
    return step;
}

/* Likewise for the steps of a file of integers. */
static bool is_lost_to_steps(const struct data *data, const struct rank *rank) {
    const struct principal_axes *axes = &rank->correlation;
    return rank->rank < axes->count && largest_step(data) > 0 &&
           axes->values[rank->rank - 1] < 3 * axes->values[rank->rank];
}

/* Whether a combination of standardised channels has no more variance than the lost axes. */
static bool vanishes(const struct rank *rank, double variance) {
    const double *values = rank->correlation.values;
    return variance <= 4 * fabs(values[rank->rank]) + 1e-10 && variance < values[rank->rank - 1];
}

static bool sum_vanishes(const struct inquiry *inquiry, const bool *chosen) {
    const struct channel_statistics *channels = inquiry->channels;
    double of_sum = 0, of_each = 0;
    for (int64_t i = 0; i < channels->count; i++)
        for (int64_t j = 0; chosen[i] && j < channels->count; j++) {
            of_sum += chosen[j] ? channels->covariance[i * channels->count + j] : 0;
            of_each += i == j ? channels->covariance[i * channels->count + j] : 0;
        }
    return vanishes(inquiry->rank, of_sum / of_each);
}

static void name_copies(const struct inquiry *inquiry) {
    const struct channel_statistics *channels = inquiry->channels;
    const struct principal_axes *axes = &inquiry->rank->correlation;
    int64_t copies = 0;
    for (int64_t later = 1; later < axes->count; later++)
        for (int64_t earlier = 0; earlier < later; earlier++) {
            int64_t i = axes->channel[earlier], j = axes->channel[later];
            double correlation = channels->covariance[i * channels->count + j] /
                                 (channels->deviation[i] * channels->deviation[j]);
            if (!vanishes(inquiry->rank, 1 - fabs(correlation)))
                continue;
            inquiry->is_copy[j] = true;
            if (copies++ >= MOST_NAMED)
                break;
            bool same_size = fabs(channels->deviation[i] / channels->deviation[j] - 1) < 0.01;
            start_clause(inquiry->phrase);
            phrase_add(inquiry->phrase, "channels %s and %s %s",
                       channel_name(inquiry->data, i).text, channel_name(inquiry->data, j).text,
                       !same_size        ? "are duplicated, but for a factor"
                       : correlation > 0 ? "are duplicated or bridged"
                                         : "mirror each other, as after a reference to their mean "
                                           "(linked mastoids or ears)");
            break;
        }
    if (copies > MOST_NAMED)
        phrase_add(inquiry->phrase, ", as are %" PRId64 " more", copies - MOST_NAMED);
}

/* An entry of the projector on the lost axes. */
static double tie(const struct rank *rank, int64_t column, int64_t other) {
    const struct principal_axes *axes = &rank->correlation;
    double sum = 0;
    for (int64_t k = rank->rank; k < axes->count; k++)
        sum += axes->vectors[k * axes->count + column] * axes->vectors[k * axes->count + other];
    return sum;
}

/* Rounding gives every channel a small part. */
static bool takes_part(const struct inquiry *inquiry, int64_t channel) {
    double residue = fabs(inquiry->rank->correlation.values[inquiry->rank->rank]);
    return inquiry->part[channel] > fmin(100 * residue + 1e-9, 1e-5);
}

/* Collects the group of one column of the axes in `member`, and returns its size. */
static int64_t find_group(const struct inquiry *inquiry, int64_t start, int64_t *queue) {
    const struct principal_axes *axes = &inquiry->rank->correlation;
    int64_t size = 1;
    queue[0] = start;
    for (int64_t i = 0; i < inquiry->channels->count; i++)
        inquiry->member[i] = i == axes->channel[start];
    inquiry->grouped[axes->channel[start]] = true;
    for (int64_t done = 0; done < size; done++)
        for (int64_t column = 0; column < axes->count; column++) {
            int64_t i = axes->channel[queue[done]], j = axes->channel[column];
            if (inquiry->grouped[j] || !takes_part(inquiry, j) ||
                fabs(tie(inquiry->rank, queue[done], column)) <
                    0.01 * sqrt(inquiry->part[i] * inquiry->part[j]))
                continue;
            inquiry->member[j] = inquiry->grouped[j] = true;
            queue[size++] = column;
        }
    return size;
}

/* Whether one lost axis is the group's channels, each added or subtracted once. */
static bool is_sum_and_difference(const struct inquiry *inquiry) {
    double least = INFINITY, most = 0;
    for (int64_t i = 0; i < inquiry->channels->count; i++)
        if (inquiry->member[i]) {
            double weight = sqrt(inquiry->part[i]) / inquiry->channels->deviation[i];
            least = fmin(least, weight);
            most = fmax(most, weight);
        }
    return most < 1.01 * least;
}

/* Many repairs give the same picture, so the message lists them and picks none. */
static void name_combinations(const struct inquiry *inquiry, bool whole, int64_t lost) {
    struct phrase *phrase = inquiry->phrase;
    start_clause(phrase);
    if (!whole) {
        phrase_add(phrase, "among ");
        phrase_add_channels(phrase, inquiry->data, inquiry->member);
        phrase_add(phrase, " ");
    }
    phrase_add(phrase, "some are combinations of others");
    int64_t leading = 0;
    for (int64_t i = 0; i < inquiry->channels->count; i++) {
        inquiry->chosen[i] = inquiry->member[i] && inquiry->part[i] > 0.5 && !inquiry->is_copy[i];
        leading += inquiry->chosen[i];
    }
    if (leading == lost && lost <= MOST_NAMED) {
        phrase_add(phrase, " (above all ");
        phrase_add_channels(phrase, inquiry->data, inquiry->chosen);
        phrase_add(phrase, ")");
    }
    phrase_add(phrase, ", as after interpolating channels, re-referencing, removing components, "
                       "SSP or Maxwell filtering");
}

static void name_group(const struct inquiry *inquiry, int64_t size) {
    struct phrase *phrase = inquiry->phrase;
    double parts = 0;
    int64_t copies = 0;
    for (int64_t i = 0; i < inquiry->channels->count; i++) {
        parts += inquiry->member[i] ? inquiry->part[i] : 0;
        copies += inquiry->member[i] && inquiry->is_copy[i];
    }
    int64_t lost = llround(parts), unexplained = lost - copies;
    bool whole = size == inquiry->rank->correlation.count;
    if (unexplained > 0 && sum_vanishes(inquiry, inquiry->member)) {
        start_clause(phrase);
        if (whole)
            phrase_add(phrase, "%s", size < inquiry->channels->count ? "the others" : "they");
        else
            phrase_add_channels(phrase, inquiry->data, inquiry->member);
        phrase_add(phrase, " sum to zero, as after %s",
                   whole || size > MOST_NAMED ? "an average reference"
                                              : "a reference to their mean");
        unexplained--;
    } else if (unexplained == 1 && lost == 1 && is_sum_and_difference(inquiry)) {
        start_clause(phrase);
        phrase_add(phrase, "one of %s", whole ? "them" : "");
        if (!whole)
            phrase_add_channels(phrase, inquiry->data, inquiry->member);
        phrase_add(phrase, " is a sum or difference of the others, as with bipolar channels");
        unexplained--;
    }
    if (unexplained > 0)
        name_combinations(inquiry, whole, unexplained);
}

static void name_dependences(const struct inquiry *inquiry, int64_t *queue) {
    const struct principal_axes *axes = &inquiry->rank->correlation;
    name_copies(inquiry);
    for (int64_t column = 0; column < axes->count; column++)
        inquiry->part[axes->channel[column]] = tie(inquiry->rank, column, column);
    for (int64_t column = 0; column < axes->count; column++)
        if (!inquiry->grouped[axes->channel[column]] && takes_part(inquiry, axes->channel[column]))
            name_group(inquiry, find_group(inquiry, column, queue));
}

enum status rank_explain(struct context *cx, const struct data *data,
                         const struct channel_statistics *channels, const struct rank *rank,
                         struct phrase *phrase) {
    int64_t count = channels->count, *queue = context_alloc(cx, count, sizeof *queue);
    struct inquiry inquiry = {
        .data = data,
        .channels = channels,
        .rank = rank,
        .phrase = phrase,
        .part = context_doubles(cx, count),
        .is_copy = context_alloc(cx, count, sizeof(bool)),
        .member = context_alloc(cx, count, sizeof(bool)),
        .grouped = context_alloc(cx, count, sizeof(bool)),
        .chosen = context_alloc(cx, count, sizeof(bool)),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (rank->correlation.count < count)
        name_flat(&inquiry);
    if (rank_is_lost_to_offsets(channels, rank)) {
        start_clause(phrase);
        phrase_add(phrase, "their offsets are so large that rounding hides the weakest signals");
    } else if (is_lost_to_steps(data, rank)) {
        start_clause(phrase);
        phrase_add(phrase, "the file stores them in steps of %.3g, which hides the weakest signals",
                   largest_step(data));
    } else if (rank->rank < rank->correlation.count) {
        name_dependences(&inquiry, queue);
    }
    return STATUS_OK;
}
