#include "formats/eeglab/set_sensors.h"

#include "formats/channel_types.h"
#include "formats/eeglab/mat_value.h"
#include "formats/positions/head.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

const struct mat_field set_chanlocs_fields[] = {
    {.name = "labels"}, {.name = "label"}, {.name = "type"}, {.name = "theta"},
    {.name = "radius"}, {.name = "X"},     {.name = "Y"},    {.name = "Z"},
    {.name = "status"}, {.name = "units"}, {.name = "ref"},  {0}};
const struct mat_field set_chaninfo_fields[] = {{.name = "nosedir"}, {0}};

/* Angles run clockwise from +X, seen from above. */
static double angle_of_nose(const char *axis) {
    return strcasecmp(axis, "+Y") == 0   ? -M_PI / 2
           : strcasecmp(axis, "-Y") == 0 ? M_PI / 2
           : strcasecmp(axis, "-X") == 0 ? M_PI
                                         : 0;
}

/* The map follows theta and radius, as EEGLAB's does. The position is still in the set's unit. */
static void locate(matvar_t *chanlocs, int64_t i, double nose, struct sensor *sensor) {
    double angle = mat_number(mat_member(chanlocs, "theta", i)) * M_PI / 180;
    double radius = mat_number(mat_member(chanlocs, "radius", i));
    double x = mat_number(mat_member(chanlocs, "X", i));
    double y = mat_number(mat_member(chanlocs, "Y", i));
    double z = mat_number(mat_member(chanlocs, "Z", i));
    if (!isfinite(angle + radius)) {
        angle = atan2(-y, x);
        radius = acos(z / sqrt(x * x + y * y + z * z)) / M_PI;
    }
    sensor->located = isfinite(angle) && radius >= 0 && radius <= 1;
    sensor->right = radius * sin(angle - nose);
    sensor->front = radius * cos(angle - nose);
    if (!isnormal(x * x + y * y + z * z))
        return;
    sensor->source = POSITION_FROM_FILE;
    sensor->position[0] = -y * cos(nose) - x * sin(nose);
    sensor->position[1] = x * cos(nose) - y * sin(nose);
    sensor->position[2] = z;
}

/* Channels that have only their angles go on a sphere of the others' size. */
static void scale_positions(struct input *input) {
    const struct sensor *end = input->sensors + input->channels;
    double sum = 0, count = 0;
    for (const struct sensor *sensor = input->sensors; sensor < end; sensor++) {
        sum += hypot(hypot(sensor->position[0], sensor->position[1]), sensor->position[2]);
        count += sensor->source != POSITION_NONE;
    }
    double metres = head_unit_metres(sum / count);
    double radius = count > 0 ? metres * sum / count : EEGLAB_HEAD_RADIUS;
    for (struct sensor *sensor = input->sensors; sensor < end; sensor++) {
        for (int a = 0; a < 3; a++)
            sensor->position[a] *= metres;
        if (sensor->source != POSITION_NONE || !sensor->located)
            continue;
        sensor_direction(sensor, sensor->position);
        for (int a = 0; a < 3; a++)
            sensor->position[a] *= radius;
        sensor->source = POSITION_FROM_FILE;
    }
}

/* EEGLAB also takes a field `label`, and turns the number 7 into E7. */
static const char *label_of(struct context *cx, matvar_t *chanlocs, int64_t i) {
    matvar_t *label = mat_member(chanlocs, "labels", i);
    if (mat_count(label) == 0)
        label = mat_member(chanlocs, "label", i);
    double number = mat_number(label);
    return isfinite(number) ? context_format(cx, "E%g", number) : mat_text(cx, label);
}

enum status set_take_sensors(struct context *cx, const char *path, matvar_t *chanlocs,
                             matvar_t *chaninfo, struct input *input) {
    if (!mat_is_struct(chanlocs))
        return STATUS_OK;
    if (mat_count(chanlocs) != (double)input->channels) {
        context_warn(cx,
                     "the set %s describes %.0f channels but holds %" PRId64
                     ", so its labels and locations are ignored",
                     path, mat_count(chanlocs), input->channels);
        return STATUS_OK;
    }
    double nose = angle_of_nose(mat_text(cx, mat_member(chaninfo, "nosedir", 0)));
    input->sensors = context_alloc(cx, input->channels, sizeof *input->sensors);
    bool has_types = false;
    for (int64_t i = 0; i < input->channels && !cx->arena.exhausted; i++) {
        struct sensor *sensor = &input->sensors[i];
        const char *type = mat_text(cx, mat_member(chanlocs, "type", i));
        const char *unit = mat_text(cx, mat_member(chanlocs, "units", i));
        const char *status = mat_text(cx, mat_member(chanlocs, "status", i));
        sensor->label = label_of(cx, chanlocs, i);
        sensor->reference = mat_text(cx, mat_member(chanlocs, "ref", i));
        if (cx->arena.exhausted)
            break;
        sensor_take_free_type(sensor, type);
        /* Whatever the voltage was, EEGLAB's importers make microvolts of it. */
        sensor->unit = *unit && unit_microvolts(unit) == 0 ? unit : MICROVOLTS;
        sensor->is_bad = strcasecmp(status, "bad") == 0;
        locate(chanlocs, i, nose, sensor);
        has_types |= *type != '\0';
    }
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    scale_positions(input);
    if (!has_types)
        sensors_review_types(cx, path, input);
    return STATUS_OK;
}
