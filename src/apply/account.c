#include "apply/account.h"

#include "base/text.h"

#include <inttypes.h>
#include <string.h>

static void append(struct context *cx, const char **list, const char *item) {
    if (*list && item)
        *list = context_format(cx, "%s%s%.60s", *list, **list ? ", " : "", item);
}

static const char *list_rebuilt(struct context *cx, const struct cleaning *cleaning) {
    const char *list = "";
    for (int64_t k = 0; k < cleaning->repair.rebuilt_count; k++)
        append(cx, &list, cleaning->recording->input.sensors[cleaning->repair.rebuilt[k]].label);
    return list ? list : "";
}

const char *account_history(struct context *cx, const struct results *results,
                            const struct component_choice *choice,
                            const struct cleaning *cleaning) {
    const char *removed = "", *rebuilt = list_rebuilt(cx, cleaning);
    for (int64_t r = 0; r < choice->removed_count; r++)
        append(cx, &removed, context_format(cx, "%" PRId64, choice->removed[r] + 1));
    char *line = context_format(
        cx, PACKAGE_NAME " " PACKAGE_VERSION " removed %s%s of %" PRId64 " components%s%s%s%s%s",
        removed && *removed ? "numbers " : "none", removed ? removed : "", results->components,
        results->checksum ? " of the result " : "", results->checksum ? results->checksum : "",
        *rebuilt ? "; interpolated " : "", rebuilt,
        cleaning->repair.average ? "; took the average reference" : "");
    if (line)
        text_make_plain(line);
    return line;
}

static bool is_decomposed(const struct cleaning *cleaning, int64_t channel) {
    for (int64_t k = 0; k < cleaning->channels; k++)
        if (cleaning->indices[k] == channel)
            return true;
    return false;
}

static void note_channels(struct context *cx, const struct cleaning *cleaning,
                          const struct destination *destination) {
    const struct input *own = &cleaning->recording->input;
    const char *bad = "", *other = "";
    for (int64_t i = 0; own->sensors && i < own->channels; i++)
        if (own->sensors[i].is_bad && !is_decomposed(cleaning, i))
            append(cx, &bad, own->sensors[i].label);
    for (int64_t u = 0; u < own->unread_count; u++)
        if (own->unread[u].other_rate)
            append(cx, &other, own->unread[u].label);
    bool is_raw = destination->format == EXPORT_FLOATS;
    if (bad && *bad)
        context_note(cx, "not cleaned, and %s: %s",
                     is_raw ? "bad, which raw floats cannot say" : "still marked bad", bad);
    if (other && *other && is_raw)
        context_note(
            cx, "left out, as they have another rate (a set or BrainVision takes them): %s", other);
    else if (other && *other)
        context_note(cx, "resampled to %g Hz: %s", own->sample_rate, other);
}

void account_log(struct context *cx, const struct results *results, const struct cleaning *cleaning,
                 const struct destination *destination) {
    const struct export *export = &destination->export;
    const struct repair *repair = &cleaning->repair;
    note_channels(cx, cleaning, destination);
    context_log(cx,
                "Removed %" PRId64 " of %" PRId64 " components from %" PRId64
                " channels; channels that %s: %" PRId64,
                cleaning->removed_count, results->components, cleaning->channels,
                repair->rebuilt_count || repair->average ? "were not decomposed" : "are unchanged",
                export->input.channels - cleaning->channels);
    if (repair->rebuilt_count)
        context_log(cx, "Interpolated %s", list_rebuilt(cx, cleaning));
    bool both = destination->samples && destination->format != EXPORT_FLOATS;
    context_log(cx, "Wrote %s%s%s: %" PRId64 " channels x %" PRId64 " samples, %s",
                destination->path, both ? " and " : "", both ? destination->samples : "",
                export->input.channels, cleaning->recording->samples,
                export->element_bytes == sizeof(double) ? "float64" : "float32");
    for (int k = 0; k < destination->sidecar_count; k++)
        context_log(cx, "Wrote %s", destination->sidecars[k].path);
}
