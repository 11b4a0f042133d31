#include "core/phrase.h"

#include "base/counts.h"
#include "core/channels.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void phrase_add(struct phrase *phrase, const char *format, ...) {
    size_t used = strlen(phrase->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase->text + used, sizeof phrase->text - used, format, arguments);
    va_end(arguments);
}

struct phrase channel_name(const struct data *data, int64_t channel) {
    struct phrase name = {0};
    const char *label = channel_label(data, channel);
    phrase_add(&name, "%" PRId64, channel_number(data, channel));
    if (*label)
        phrase_add(&name, " (%.24s)", label);
    return name;
}

static void list_channels(struct phrase *phrase, const struct data *data, const bool *chosen,
                          bool wanted, int64_t unnamed) {
    int named = 0;
    for (int64_t i = 0; i < data->channels && named < MOST_NAMED; i++) {
        if (chosen[i] != wanted)
            continue;
        int64_t first = channel_number(data, i), run = 1;
        while (i + run < data->channels && chosen[i + run] == wanted &&
               channel_number(data, i + run) == first + run)
            run++;
        phrase_add(phrase, "%s %s", named++ ? "," : "", channel_name(data, i).text);
        if (run > 1)
            phrase_add(phrase, "%s%s", run > 2 ? " to " : ", ",
                       channel_name(data, i + run - 1).text);
        unnamed -= run;
        i += run - 1;
    }
    if (unnamed > 0)
        phrase_add(phrase, " and %" PRId64 " more", unnamed);
}

int64_t phrase_add_channels(struct phrase *phrase, const struct data *data, const bool *chosen) {
    int64_t count = 0;
    for (int64_t i = 0; i < data->channels; i++)
        count += chosen[i];
    int64_t others = data->channels - count;
    if (others == 0) {
        phrase_add(phrase, "all channels");
    } else if (others <= MOST_NAMED && count > 4 * others) {
        phrase_add(phrase, "all channels but");
        list_channels(phrase, data, chosen, false, others);
    } else {
        phrase_add(phrase, "%s", count == 1 ? "channel" : "channels");
        list_channels(phrase, data, chosen, true, count);
    }
    return count;
}

/* Seconds count from the first sample, and mean nothing across epochs. */
static void add_stretch(struct phrase *phrase, const struct data *data, int64_t first,
                        int64_t last) {
    phrase_add(phrase, " %" PRId64, first + 1);
    if (last > first)
        phrase_add(phrase, " to %" PRId64, last + 1);
    if (data->epochs > 1) {
        int64_t from = first / (data->samples / data->epochs) + 1,
                to = last / (data->samples / data->epochs) + 1;
        if (to > from)
            phrase_add(phrase, " (epochs %" PRId64 " to %" PRId64 ")", from, to);
        else
            phrase_add(phrase, " (epoch %" PRId64 ")", from);
    } else if (data->sample_rate > 0) {
        phrase_add(phrase, " (%.3f", (double)first / data->sample_rate);
        if (last > first)
            phrase_add(phrase, " to %.3f", (double)last / data->sample_rate);
        phrase_add(phrase, " s)");
    }
}

int64_t phrase_add_samples(struct phrase *phrase, const struct data *data, const uint8_t *marks,
                           unsigned mask) {
    int64_t count = 0, stretches = 0;
    for (int64_t t = 0; t < data->samples; t++)
        count += (marks[t] & mask) != 0;
    phrase_add(phrase, "%s", count == 1 ? "sample" : "samples");
    for (int64_t t = 0; t < data->samples; t++) {
        if (!(marks[t] & mask))
            continue;
        int64_t first = t;
        while (t + 1 < data->samples && marks[t + 1] & mask)
            t++;
        if (stretches++ >= MOST_NAMED)
            continue;
        phrase_add(phrase, "%s", stretches > 1 ? "," : "");
        add_stretch(phrase, data_recording(data), data_origin(data, first), data_origin(data, t));
    }
    if (stretches > MOST_NAMED)
        phrase_add(phrase, " and those in %" PRId64 " more place%s (%" PRId64 " in all)",
                   stretches - MOST_NAMED, stretches == MOST_NAMED + 1 ? "" : "s", count);
    return count;
}

/* The value of `exclude` for the marked samples, rounded outwards to milliseconds. It takes in
 * their neighbours that decimation hid. Returns false if there are too many to type. */
static bool add_ranges(struct phrase *phrase, const struct data *data, const uint8_t *marks,
                       unsigned mask) {
    int64_t ranges = 0, step = larger(data->decimation, 1);
    for (int64_t t = 0; t < data->samples; t++) {
        if (!(marks[t] & mask))
            continue;
        if (++ranges > MOST_NAMED)
            return false;
        int64_t first = larger(data_origin(data, t) - step + 1, 0);
        while (t + 1 < data->samples && marks[t + 1] & mask)
            t++;
        int64_t end = smaller(data_origin(data, t) + step, data_recording(data)->samples);
        phrase_add(phrase, "%s%.15g-%.15g", ranges > 1 ? "," : "",
                   floor(1000 * (double)first / data->sample_rate) / 1000,
                   ceil(1000 * (double)end / data->sample_rate) / 1000);
    }
    return true;
}

struct phrase how_to_leave_out(const struct data *data, const uint8_t *marks, unsigned mask) {
    struct phrase cure = {0}, ranges = {0};
    const char *so_far = data->excluded ? data->excluded : "";
    phrase_add(&cure, "leave out such samples with %s",
               data->was_searched ? "" : "'reject auto' or ");
    if (!(data->sample_rate > 0))
        phrase_add(&cure, "'srate HZ' and 'exclude FROM-TO', in seconds");
    else if (strlen(so_far) < PHRASE_BYTES / 4 && add_ranges(&ranges, data, marks, mask))
        phrase_add(&cure, "'exclude %s%s%s'", so_far, *so_far ? "," : "", ranges.text);
    else
        phrase_add(&cure, "'exclude FROM-TO', in seconds");
    phrase_add(&cure, " (or cut them out: in EEGLAB, pop_select with '%s')",
               data_recording(data)->epochs > 1 ? "notrial" : "nopoint");
    return cure;
}
