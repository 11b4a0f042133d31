/* Names what most likely took rank from a recording. */
#include "rank.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/* Only the rounding of offsets can cost an axis this strong. */
#define SIZEABLE_EIGENVALUE 1e-3
enum { MOST_NAMED = 8 };

struct phrase {
    char *text;
    size_t size;
};

PRINTF_LIKE(2) static void append(const struct phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + used, phrase->size - used, format, arguments);
    va_end(arguments);
}

static const char *joiner(const struct phrase *phrase) {
    return *phrase->text ? ", and " : "";
}

static void name_flat(const struct phrase *phrase, const struct recording *recording,
                      const struct channel_statistics *channels, int64_t flat) {
    append(phrase, "%s", flat == 1 ? "channel" : "channels");
    int64_t named = 0;
    for (int64_t i = 0; i < channels->count && named < MOST_NAMED; i++)
        if (channel_is_flat(channels, i))
            append(phrase, "%s %" PRId64, named++ ? "," : "", channel_number(recording, i));
    if (flat > named)
        append(phrase, " and %" PRId64 " more", flat - named);
    append(phrase, " %s flat", flat == 1 ? "is" : "are");
}

/* Whether a combination of standardised channels has no more variance than the lost axes. */
static bool vanishes(const struct rank *rank, double variance) {
    const double *values = rank->correlation.values;
    return variance <= 4 * fabs(values[rank->rank]) + 1e-10 && variance < values[rank->rank - 1];
}

static int64_t name_copies(const struct phrase *phrase, const struct recording *recording,
                           const struct channel_statistics *channels, const struct rank *rank) {
    const struct principal_axes *axes = &rank->correlation;
    int64_t copies = 0;
    for (int64_t later = 1; later < axes->count; later++)
        for (int64_t earlier = 0; earlier < later; earlier++) {
            int64_t i = axes->channel[earlier], j = axes->channel[later];
            double correlation = channels->covariance[i * channels->count + j] /
                                 (channels->deviation[i] * channels->deviation[j]);
            if (!vanishes(rank, 1 - fabs(correlation)))
                continue;
            if (copies++ < MOST_NAMED)
                append(phrase, "%schannels %" PRId64 " and %" PRId64 " are duplicated or bridged",
                       joiner(phrase), channel_number(recording, i), channel_number(recording, j));
            break;
        }
    if (copies > MOST_NAMED)
        append(phrase, ", as are %" PRId64 " more", copies - MOST_NAMED);
    return copies;
}

void rank_explain(const struct recording *recording, const struct channel_statistics *channels,
                  const struct rank *rank, char *text, size_t size) {
    struct phrase phrase = {text, size};
    *text = '\0';
    int64_t flat = channels->count - rank->correlation.count;
    int64_t unexplained = rank->correlation.count - rank->rank;
    if (flat > 0)
        name_flat(&phrase, recording, channels, flat);
    if (unexplained > 0 && rank->correlation.values[rank->rank] > SIZEABLE_EIGENVALUE) {
        append(&phrase, "%stheir offsets are so large that rounding hides the weakest signals",
               joiner(&phrase));
        return;
    }
    if (unexplained > 0)
        unexplained -= name_copies(&phrase, recording, channels, rank);
    if (unexplained > 0 && vanishes(rank, channels_share_in_sum(channels))) {
        append(&phrase, "%sthey sum to zero, as after an average reference", joiner(&phrase));
        unexplained--;
    }
    if (unexplained > 0)
        append(&phrase,
               "%ssome are combinations of others, as after interpolating channels, "
               "re-referencing or removing components",
               joiner(&phrase));
}
