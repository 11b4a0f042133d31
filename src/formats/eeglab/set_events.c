#include "formats/eeglab/set_events.h"

#include "formats/brainvision/markers.h"
#include "formats/eeglab/mat_value.h"
#include "formats/events.h"

#include <math.h>
#include <string.h>

enum { NUMERIC_BOUNDARY = -99 }; /* where the other types are numbers too */

const struct mat_field set_event_fields[] = {{.name = "type"},     {.name = "latency"},
                                             {.name = "duration"}, {.name = "code"},
                                             {.name = "channel"},  {0}};

/* Each of EEGLAB's methods has its own flag for each epoch. */
#define FLAGS(method)                                                                              \
    { .name = (method), .is_read_whole = true }
const struct mat_field set_reject_fields[] = {FLAGS("rejmanual"),    FLAGS("rejthresh"),
                                              FLAGS("rejconst"),     FLAGS("rejjp"),
                                              FLAGS("rejkurt"),      FLAGS("rejfreq"),
                                              FLAGS("rejglobal"),    FLAGS("icarejmanual"),
                                              FLAGS("icarejthresh"), FLAGS("icarejconst"),
                                              FLAGS("icarejjp"),     FLAGS("icarejkurt"),
                                              FLAGS("icarejfreq"),   {0}};

static const char *text_of(struct context *cx, const matvar_t *type) {
    double number = mat_number(type);
    if (number == NUMERIC_BOUNDARY)
        return "boundary";
    return isnan(number) ? mat_text(cx, type) : context_format(cx, "%.15g", number);
}

static void take_rejected_epochs(struct context *cx, matvar_t *reject, struct input *input) {
    bool *is_marked = context_alloc(cx, input->epochs, sizeof *is_marked);
    if (!is_marked)
        return;
    for (const struct mat_field *method = set_reject_fields; method->name; method++) {
        const matvar_t *flags = mat_member(reject, method->name, 0);
        if (mat_is_real(flags) && flags->data && mat_count(flags) == (double)input->epochs)
            for (int64_t epoch = 0; epoch < input->epochs; epoch++)
                is_marked[epoch] |= mat_element(flags, epoch) > 0;
    }
    for (int64_t epoch = 0; epoch < input->epochs; epoch++)
        if (is_marked[epoch]) {
            struct event event =
                event_at((double)(epoch * input->frames), (double)input->frames, "rejected epoch");
            event.is_bad = true;
            events_add(cx, input, event);
        }
}

/* Latencies count from 1, and a boundary's lies halfway between two samples. BrainVision's importer
 * keeps a marker's kind as `code`, and its channel. */
static struct event event_of(struct context *cx, matvar_t *events, int64_t i, int64_t channels) {
    struct event event = event_at(mat_number(mat_member(events, "latency", i)) - 1,
                                  mat_number(mat_member(events, "duration", i)),
                                  text_of(cx, mat_member(events, "type", i)));
    const char *kind = mat_text(cx, mat_member(events, "code", i));
    double channel = mat_number(mat_member(events, "channel", i));
    size_t length = kind ? strlen(kind) : 0;
    if (length > 0 && !event.is_boundary) {
        bool repeats = strncmp(event.text, kind, length) == 0 && event.text[length] == '/';
        event.kind = kind;
        event.name = repeats ? event.text + length + 1 : event.text;
        if (strcmp(event.name, kind) == 0 || strcmp(event.name, TIME_LOCKING) == 0)
            event.name = "";
        event.is_bad = marker_is_bad(kind, event.name);
    }
    if (channel >= 1 && channel <= (double)channels)
        event.channel = (int64_t)channel;
    return event;
}

void set_take_events(struct context *cx, matvar_t *events, matvar_t *reject, struct input *input) {
    for (int64_t i = 0; mat_is_struct(events) && (double)i < mat_count(events); i++)
        events_add(cx, input, event_of(cx, events, i, input->channels));
    if (input->epochs > 1 && mat_is_struct(reject))
        take_rejected_epochs(cx, reject, input);
}
