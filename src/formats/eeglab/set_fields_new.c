/* The fields of a set that come from an input's description. */
#include "formats/eeglab/set_fields.h"

#include "formats/channel_types.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_value.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* EEGLAB's X points to the nose and its Y to the left ear. Its theta runs clockwise. */
static void put_location(struct context *cx, matvar_t *chanlocs, int64_t i,
                         const struct sensor *sensor) {
    double millimetres = sensor->source == POSITION_NONE ? NAN : 1000, degrees = 180 / M_PI;
    double x = millimetres * sensor->position[1], y = -millimetres * sensor->position[0];
    double z = millimetres * sensor->position[2];
    mat_put_number(cx, chanlocs, "theta", i,
                   sensor->located ? atan2(sensor->right, sensor->front) * degrees : NAN);
    mat_put_number(cx, chanlocs, "radius", i,
                   sensor->located ? hypot(sensor->right, sensor->front) : NAN);
    mat_put_number(cx, chanlocs, "X", i, x);
    mat_put_number(cx, chanlocs, "Y", i, y);
    mat_put_number(cx, chanlocs, "Z", i, z);
    mat_put_number(cx, chanlocs, "sph_theta", i, atan2(y, x) * degrees);
    mat_put_number(cx, chanlocs, "sph_phi", i, atan2(z, hypot(x, y)) * degrees);
    mat_put_number(cx, chanlocs, "sph_radius", i, hypot(hypot(x, y), z));
}

/* As EEGLAB's importer of BIDS has it. */
static void put_statuses(struct context *cx, const struct input *input, matvar_t *chanlocs) {
    bool is_needed = mat_member(chanlocs, "status", 0) != NULL;
    for (int64_t i = 0; i < input->channels; i++)
        is_needed |= input->sensors[i].is_bad;
    for (int64_t i = 0; is_needed && i < input->channels; i++)
        mat_put(cx, chanlocs, "status", i,
                mat_new_text(cx, input->sensors[i].is_bad ? "bad" : "good"));
}

static void put_chanlocs(struct context *cx, const struct input *input, matvar_t *set) {
    matvar_t *chanlocs = input->sensors ? mat_new_struct(cx, input->channels) : mat_new_empty(cx);
    for (int64_t i = 0; input->sensors && i < input->channels; i++) {
        const struct sensor *sensor = &input->sensors[i];
        const char *type = type_for_set(sensor);
        mat_put(cx, chanlocs, "labels", i, mat_new_text(cx, sensor->label));
        mat_put(cx, chanlocs, "type", i, mat_new_text(cx, type));
        put_location(cx, chanlocs, i, sensor);
        mat_put(cx, chanlocs, "urchan", i, mat_new_empty(cx));
        mat_put(cx, chanlocs, "ref", i,
                mat_new_text(cx, sensor->reference ? sensor->reference : ""));
        mat_put(cx, chanlocs, "units", i,
                mat_new_text(cx, strcmp(type, "STIM") == 0 ? "" : sensor->unit));
    }
    if (input->sensors)
        put_statuses(cx, input, chanlocs);
    mat_put(cx, set, "chanlocs", 0, chanlocs);
}

static void put_nose_on_x(struct context *cx, matvar_t *set) {
    if (!mat_is_struct(mat_member(set, "chaninfo", 0)))
        mat_put(cx, set, "chaninfo", 0, mat_new_struct(cx, 1));
    mat_put(cx, mat_member(set, "chaninfo", 0), "nosedir", 0, mat_new_text(cx, "+X"));
}

/* Whether MNE-Python would take a channel of that type for EEG, though the user did not choose it.
 */
static bool is_mistaken(const char *type) {
    return !*type || strcasecmp(type, "EEG") == 0 || strcasecmp(type, "TRIG") == 0 ||
           strcasecmp(type, "TEMP") == 0;
}

/* A type that is only guessed from the label is not forced on the user's set, but for a trigger's.
 */
static const char *sure_type(const struct sensor *sensor) {
    const char *type = type_for_set(sensor);
    return sensor->row || strcmp(type, "STIM") == 0 ? type : "";
}

static void amend_chanlocs(struct context *cx, const struct input *input, matvar_t *set) {
    matvar_t *chanlocs = mat_member(set, "chanlocs", 0);
    bool is_moved = false, is_typed = false;
    for (int64_t i = 0; i < input->channels; i++) {
        is_moved |= input->sensors[i].source == POSITION_FROM_TABLE;
        is_typed |= *sure_type(&input->sensors[i]) != '\0';
    }
    if (is_moved)
        put_nose_on_x(cx, set);
    if (!mat_is_struct(chanlocs) || mat_count(chanlocs) != (double)input->channels) {
        put_chanlocs(cx, input, set);
        return;
    }
    for (int64_t i = 0; i < input->channels && !cx->arena.exhausted; i++) {
        const struct sensor *sensor = &input->sensors[i];
        const char *type = mat_text(cx, mat_member(chanlocs, "type", i));
        const char *label = mat_text(cx, mat_member(chanlocs, "labels", i));
        if (type && is_typed && (*sure_type(sensor) ? is_mistaken(type) : !*type))
            mat_put(cx, chanlocs, "type", i, mat_new_text(cx, sure_type(sensor)));
        if (label && *label && strcmp(label, sensor->label) != 0)
            mat_put(cx, chanlocs, "labels", i, mat_new_text(cx, sensor->label));
        if (is_moved)
            put_location(cx, chanlocs, i, sensor);
    }
    put_statuses(cx, input, chanlocs);
}

/* A table that was written from the set says nothing new. */
static bool has_the_same_events(struct context *cx, const struct input *input, matvar_t *events) {
    bool is_same = mat_is_struct(events) && mat_count(events) == (double)input->event_count;
    for (int64_t i = 0; is_same && i < input->event_count; i++) {
        const char *type = mat_text(cx, mat_member(events, "type", i));
        double onset = mat_number(mat_member(events, "latency", i)) - 1;
        is_same = type && strcmp(type, input->events[i].text) == 0 &&
                  fabs(onset - input->events[i].onset) <= 0.5;
    }
    return is_same;
}

matvar_t *set_fields_amend(struct context *cx, const struct input *input, matvar_t *set) {
    matvar_t *events = mat_member(set, "event", 0);
    if (input->sensors)
        amend_chanlocs(cx, input, set);
    if (!input->events_table || has_the_same_events(cx, input, events))
        return NULL;
    matvar_t *replaced = mat_count(events) > 0 ? Mat_VarDuplicate(events, 1) : NULL;
    set_put_events(cx, input, set);
    return replaced;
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
    mat_put_number(cx, set, "srate", 0, rate);
    mat_put_number(cx, set, "xmin", 0, input->epoch_start);
    mat_put_number(cx, set, "xmax", 0, input->epoch_start + (double)(input->frames - 1) / rate);
    mat_put(cx, set, "ref", 0, mat_new_text(cx, "common"));
    put_chanlocs(cx, input, set);
    put_nose_on_x(cx, set);
    set_put_events(cx, input, set);
}
