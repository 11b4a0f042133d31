/* The fields of a set that is made from another format. */
#include "formats/eeglab/set_fields.h"

#include "formats/eeglab/mat_build.h"

#include <math.h>

#define HEAD_RADIUS_MM 85.0

static void put_number(struct context *cx, matvar_t *parent, const char *name, int64_t index,
                       double value) {
    mat_put(cx, parent, name, index, isnan(value) ? mat_new_empty(cx) : mat_new_number(cx, value));
}

/* EEGLAB's X points to the nose and its Y to the left ear. Its theta runs clockwise. */
static void put_location(struct context *cx, matvar_t *chanlocs, int64_t i,
                         const struct sensor *sensor) {
    double theta = sensor->located ? atan2(sensor->right, sensor->front) : NAN;
    double radius = sensor->located ? hypot(sensor->right, sensor->front) : NAN;
    double from_vertex = radius * M_PI, size = sensor->located ? HEAD_RADIUS_MM : NAN;
    put_number(cx, chanlocs, "theta", i, theta * 180 / M_PI);
    put_number(cx, chanlocs, "radius", i, radius);
    put_number(cx, chanlocs, "X", i, size * sin(from_vertex) * cos(theta));
    put_number(cx, chanlocs, "Y", i, -size * sin(from_vertex) * sin(theta));
    put_number(cx, chanlocs, "Z", i, size * cos(from_vertex));
    put_number(cx, chanlocs, "sph_theta", i, -theta * 180 / M_PI);
    put_number(cx, chanlocs, "sph_phi", i, 90 - radius * 180);
    put_number(cx, chanlocs, "sph_radius", i, size);
}

static matvar_t *make_chanlocs(struct context *cx, const struct input *input) {
    if (!input->sensors)
        return mat_new_empty(cx);
    matvar_t *chanlocs = mat_new_struct(cx, input->channels);
    for (int64_t i = 0; i < input->channels; i++) {
        mat_put(cx, chanlocs, "labels", i, mat_new_text(cx, input->sensors[i].label));
        mat_put(cx, chanlocs, "type", i, mat_new_text(cx, input->sensors[i].type));
        put_location(cx, chanlocs, i, &input->sensors[i]);
        mat_put(cx, chanlocs, "urchan", i, mat_new_empty(cx));
        mat_put(cx, chanlocs, "ref", i, mat_new_text(cx, ""));
    }
    return chanlocs;
}

/* EEGLAB counts from 1, and knows a break by the type `boundary` half way between two samples. Its
 * duration would be that of the samples cut out. */
static matvar_t *make_events(struct context *cx, const struct input *input, bool with_origins) {
    if (input->event_count == 0)
        return mat_new_empty(cx);
    matvar_t *events = mat_new_struct(cx, input->event_count);
    for (int64_t i = 0; i < input->event_count; i++) {
        const struct event *event = &input->events[i];
        bool is_break = event->is_boundary;
        mat_put(cx, events, "type", i, mat_new_text(cx, is_break ? "boundary" : event->text));
        put_number(cx, events, "latency", i, (double)event->first + (is_break ? 0.5 : 1));
        put_number(cx, events, "duration", i, is_break ? 0 : (double)event->count);
        if (with_origins)
            put_number(cx, events, "urevent", i, (double)i + 1);
    }
    return events;
}

void set_fields_make(struct context *cx, const struct input *input, const char *name,
                     matvar_t *set) {
    static const char *const texts[] = {"subject", "group",      "condition",    "comments",
                                        "history", "splinefile", "icasplinefile"};
    static const char *const arrays[] = {
        "session", "times",    "urchanlocs", "epoch",  "eventdescription", "epochdescription",
        "stats",   "specdata", "specicaact", "reject", "dipfit",           "etc"};
    double rate = input->sample_rate > 0 ? input->sample_rate : 1;
    mat_put(cx, set, "setname", 0, mat_new_text(cx, name));
    for (size_t f = 0; f < sizeof texts / sizeof *texts; f++)
        mat_put(cx, set, texts[f], 0, mat_new_text(cx, ""));
    for (size_t f = 0; f < sizeof arrays / sizeof *arrays; f++)
        mat_put(cx, set, arrays[f], 0, mat_new_empty(cx));
    put_number(cx, set, "srate", 0, rate);
    put_number(cx, set, "xmin", 0, 0);
    put_number(cx, set, "xmax", 0, (double)(input->frames - 1) / rate);
    mat_put(cx, set, "ref", 0, mat_new_text(cx, "common"));
    mat_put(cx, set, "chanlocs", 0, make_chanlocs(cx, input));
    matvar_t *chaninfo = mat_new_struct(cx, 1);
    mat_put(cx, chaninfo, "nosedir", 0, mat_new_text(cx, "+X"));
    mat_put(cx, set, "chaninfo", 0, chaninfo);
    mat_put(cx, set, "event", 0, make_events(cx, input, true));
    mat_put(cx, set, "urevent", 0, make_events(cx, input, false));
}
