#include "formats/eeglab/set_sensors.h"

#include "formats/eeglab/mat_value.h"

#include <inttypes.h>
#include <math.h>
#include <strings.h>

const struct mat_field set_chanlocs_fields[] = {
    {.name = "labels"}, {.name = "label"},  {.name = "type"},
    {.name = "theta"},  {.name = "radius"}, {.name = "X"},
    {.name = "Y"},      {.name = "Z"},      {0}};
const struct mat_field set_chaninfo_fields[] = {{.name = "nosedir"}, {0}};

/* Angles run clockwise from +X, seen from above. */
static double angle_of_nose(const char *axis) {
    return strcasecmp(axis, "+Y") == 0   ? -M_PI / 2
           : strcasecmp(axis, "-Y") == 0 ? M_PI / 2
           : strcasecmp(axis, "-X") == 0 ? M_PI
                                         : 0;
}

static void locate(matvar_t *chanlocs, int64_t i, double nose, struct sensor *sensor) {
    double angle = mat_number(mat_member(chanlocs, "theta", i)) * M_PI / 180;
    double radius = mat_number(mat_member(chanlocs, "radius", i));
    if (!isfinite(angle + radius)) {
        double x = mat_number(mat_member(chanlocs, "X", i)),
               y = mat_number(mat_member(chanlocs, "Y", i));
        double z = mat_number(mat_member(chanlocs, "Z", i));
        angle = atan2(-y, x);
        radius = acos(z / sqrt(x * x + y * y + z * z)) / M_PI;
    }
    sensor->located = isfinite(angle) && radius >= 0 && radius <= 1;
    sensor->right = radius * sin(angle - nose);
    sensor->front = radius * cos(angle - nose);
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
    for (int64_t i = 0; input->sensors && i < input->channels; i++) {
        input->sensors[i].label = label_of(cx, chanlocs, i);
        input->sensors[i].type = mat_text(cx, mat_member(chanlocs, "type", i));
        locate(chanlocs, i, nose, &input->sensors[i]);
    }
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
