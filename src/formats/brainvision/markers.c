#include "formats/brainvision/markers.h"

#include "formats/brainvision/sections.h"
#include "formats/events.h"
#include "formats/text_file.h"

#include <inttypes.h>
#include <strings.h>

enum { MOST_BYTES = 256 << 20 };

/* A stimulus may well be called "bad word". */
bool marker_is_bad(const char *kind, const char *name) {
    return strncasecmp(kind, "Bad", 3) == 0 ||
           (event_at(0, 0, name).is_bad && strcasecmp(kind, "Stimulus") != 0);
}

/* KIND,NAME,POSITION,SIZE,CHANNEL,DATE. Returns whether it has a position. */
static bool take_marker(struct context *cx, char *fields, struct input *input) {
    const char *kind = entry_next_field(&fields), *name = entry_next_field(&fields);
    double first = text_number(entry_next_field(&fields)) - 1;
    double count = text_number(entry_next_field(&fields));
    double channel = text_number(entry_next_field(&fields));
    bool starts_segment = strcasecmp(kind, NEW_SEGMENT) == 0;
    if (isnan(first))
        return false;
    if (starts_segment && !date_is_known(input->date))
        input->date = date_from_digits(entry_next_field(&fields));
    if (starts_segment && (first <= 0 || fmod(first, (double)input->frames) == 0))
        return true;
    if (strcasecmp(kind, TIME_ZERO) == 0 && first >= 0 && first < (double)input->frames)
        input->epoch_start = input->epochs > 1 ? -first / input->sample_rate : 0;
    struct event event = event_at(fmax(first, 0), count, name);
    event.text = context_format(cx, "%s/%s", kind, name); /* as in MNE-Python */
    event.kind = kind;
    event.name = name;
    event.is_boundary |= starts_segment || strcasecmp(kind, "DC Correction") == 0;
    event.is_bad = !event.is_boundary && marker_is_bad(kind, name);
    event.channel = channel >= 1 && channel <= (double)input->channels ? (int64_t)channel : 0;
    events_add(cx, input, event);
    return true;
}

void markers_read(struct context *cx, const char *path, struct input *input) {
    struct sections markers;
    paths_add(cx, &input->files, path);
    if (sections_read(cx, "the marker file", path, MOST_BYTES, &markers) != STATUS_OK) {
        context_warn(cx, "%s; going on without events or bad intervals", cx->messages.failure);
        return;
    }
    int64_t lost = 0;
    for (int64_t i = 0; i < markers.count; i++)
        if (entry_number(&markers.entries[i], "Marker Infos", "Mk"))
            lost += !take_marker(cx, markers.entries[i].value, input);
    if (lost)
        context_warn(cx, "ignoring %" PRId64 " of the markers in %s, for want of a position", lost,
                     path);
}
