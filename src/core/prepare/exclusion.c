/* The option `exclude`: ranges of seconds, such as 10-20,300-312.5. */
#include "core/prepare/steps.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

struct range {
    double from, to; /* `to` is infinite for "end" */
};

/* Each list ends in null, and has a longer word before its own beginning. */
static const char *const blanks[] = {" ", "\t", "\u00a0", "\u202f", "[", "]", "\"", "'", NULL};
static const char *const dashes[] = {"-", "\u2013", "\u2014", "\u2212", "to", NULL};
static const char *const units[] = {"seconds", "sec", "s", NULL};
static const char *const commas[] = {",", ";", "and", NULL};
static const char *const ends[] = {"end", "inf", NULL};

static bool skip_one(const char **text, const char *const *words) {
    for (; *words; words++)
        if (strncasecmp(*text, *words, strlen(*words)) == 0) {
            *text += strlen(*words);
            return true;
        }
    return false;
}

/* Skips the blanks after it too. */
static bool take(const char **text, const char *const *words) {
    bool found = skip_one(text, words);
    while (skip_one(text, blanks)) {
    }
    return found;
}

/* Seconds, or a clock's minutes:seconds. */
static bool take_time(const char **text, double *seconds) {
    *seconds = 0;
    for (;; ++*text) {
        char *end;
        if (!isdigit((unsigned char)**text) && **text != '.')
            return false;
        *seconds = 60 * *seconds + strtod(*text, &end);
        if (end == *text)
            return false;
        *text = end;
        if (*end != ':')
            break;
    }
    take(text, blanks);
    take(text, units);
    return isfinite(*seconds);
}

static bool take_range(const char **text, struct range *range) {
    if (!take_time(text, &range->from) || !take(text, dashes))
        return false;
    range->to = INFINITY;
    return take(text, ends) || !**text || take_time(text, &range->to);
}

static enum status read_ranges(struct context *cx, const char *typed, struct range **ranges,
                               int64_t *count) {
    const char *text = typed;
    *count = 0;
    *ranges = context_alloc(cx, (int64_t)strlen(typed) / 2 + 1, sizeof **ranges);
    if (!*ranges)
        return FAIL_MEMORY(cx);
    if (strcasecmp(typed, "none") == 0 || strcasecmp(typed, "off") == 0)
        return STATUS_OK;
    take(&text, blanks);
    do {
        struct range *range = &(*ranges)[(*count)++];
        if (!take_range(&text, range))
            return FAIL(cx, STATUS_SCRIPT,
                        "exclude must be ranges of seconds, such as 10-20,300-312.5 or 600-end, "
                        "with a point for decimals, or none; not '%.200s'",
                        typed);
        if (range->to <= range->from)
            return FAIL(cx, STATUS_SCRIPT, "exclude %g-%g must end after it begins", range->from,
                        range->to);
        take(&text, commas);
    } while (*text);
    return STATUS_OK;
}

enum status exclusion_respell(struct context *cx, const char *typed, const char **usual) {
    enum { RANGE_BYTES = 64 };
    struct range *ranges;
    int64_t count;
    TRY(read_ranges(cx, typed, &ranges, &count));
    char *text = context_alloc(cx, count, RANGE_BYTES), *next = text;
    if (!text)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < count; k++)
        next += isinf(ranges[k].to)
                    ? snprintf(next, RANGE_BYTES, ",%.15g-end", ranges[k].from)
                    : snprintf(next, RANGE_BYTES, ",%.15g-%.15g", ranges[k].from, ranges[k].to);
    *usual = count ? text + 1 : EXCLUDE_NONE;
    return STATUS_OK;
}

/* The first sample at or after that time. A time that is a sample's but for rounding gives it. */
static int64_t sample_at(const struct data *recording, double seconds) {
    return (int64_t)fmin(ceil(seconds * recording->sample_rate - 1e-4), (double)recording->samples);
}

enum status gaps_add_excluded(struct context *cx, struct gaps *gaps, const char *exclude,
                              const struct data *recording) {
    struct range *ranges;
    int64_t count;
    TRY(read_ranges(cx, exclude, &ranges, &count));
    struct gap *excluded = context_alloc(cx, count, sizeof *excluded);
    if (!excluded)
        return FAIL_MEMORY(cx);
    if (count > 0 && !(recording->sample_rate > 0))
        return FAIL(cx, STATUS_SCRIPT,
                    "exclude counts seconds, so it needs the sample rate; give it with 'srate HZ'");
    for (int64_t k = 0; k < count; k++) {
        double length = (double)recording->samples / recording->sample_rate;
        double last = isinf(ranges[k].to) ? ranges[k].from : ranges[k].to;
        /* A length that was rounded up to a whole second still means the end. */
        if (ranges[k].from >= length || last > ceil(length))
            return FAIL(cx, STATUS_SCRIPT,
                        "exclude reaches %.10g s, but the recording ends at %.10g s; it counts "
                        "seconds from 0, and 'end' stands for the last",
                        last, length);
        excluded[k] =
            (struct gap){{sample_at(recording, ranges[k].from), sample_at(recording, ranges[k].to)},
                         CUDAICA_EXCLUDED};
    }
    return gaps_add(cx, gaps, excluded, count);
}
