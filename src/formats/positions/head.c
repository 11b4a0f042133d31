#include "formats/positions/head.h"

#include "formats/channel_types.h"
#include "formats/positions/electrodes.h"

#include <math.h>
#include <string.h>

void point_turn_from_eeglab(double point[3]) {
    double front = point[0];
    point[0] = -point[1];
    point[1] = front;
}

void point_from_brainvision(double radius, double theta, double phi, double point[3]) {
    double down = theta * M_PI / 180, round = phi * M_PI / 180;
    point[0] = radius * sin(down) * cos(round);
    point[1] = radius * sin(down) * sin(round);
    point[2] = radius * cos(down);
}

double head_unit_metres(double radius) {
    return radius < 0.25 ? 1 : radius < 2.5 ? 0.1 : radius < 25 ? 0.01 : 0.001;
}

void sensor_direction(const struct sensor *sensor, double direction[3]) {
    point_from_brainvision(1, 180 * hypot(sensor->right, sensor->front),
                           atan2(sensor->front, sensor->right) * 180 / M_PI, direction);
}

struct sphere {
    double centre[3], radius;
};

static bool is_measured(const struct sensor *sensor) {
    return sensor->source != POSITION_NONE && sensor_may_be_on_scalp(sensor);
}

static double determinant(const double a[3], const double b[3], const double c[3]) {
    return a[0] * (b[1] * c[2] - b[2] * c[1]) - a[1] * (b[0] * c[2] - b[2] * c[0]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

static double distance(const double a[3], const double b[3]) {
    return hypot(hypot(a[0] - b[0], a[1] - b[1]), a[2] - b[2]);
}

/* With q the positions less their mean, least squares gives sum(q q') c = sum(q |q|^2) / 2. */
static bool fit_centre(const struct input *input, const double mean[3], double centre[3]) {
    const double flattest = 1e-3; /* electrodes in a ring or a patch say nothing of the centre */
    double scatter[3][3] = {{0}}, moment[3] = {0};
    for (const struct sensor *sensor = input->sensors; sensor < input->sensors + input->channels;
         sensor++)
        for (int a = 0; is_measured(sensor) && a < 3; a++) {
            double along = sensor->position[a] - mean[a];
            moment[a] += along * pow(distance(sensor->position, mean), 2) / 2;
            for (int b = 0; b < 3; b++)
                scatter[a][b] += along * (sensor->position[b] - mean[b]);
        }
    double whole = determinant(scatter[0], scatter[1], scatter[2]);
    if (!(whole > flattest * pow(scatter[0][0] + scatter[1][1] + scatter[2][2], 3)))
        return false;
    centre[0] = mean[0] + determinant(moment, scatter[1], scatter[2]) / whole;
    centre[1] = mean[1] + determinant(scatter[0], moment, scatter[2]) / whole;
    centre[2] = mean[2] + determinant(scatter[0], scatter[1], moment) / whole;
    return true;
}

/* Digitisers put the origin between the ears, some 4 cm below the centre of the scalp. */
static struct sphere fit_sphere(const struct input *input) {
    enum { FEWEST_FITTED = 8 };
    const struct sensor *end = input->sensors + input->channels;
    struct sphere sphere = {0};
    double count = 0, mean[3] = {0};
    for (const struct sensor *sensor = input->sensors; sensor < end; sensor++)
        count += is_measured(sensor);
    for (const struct sensor *sensor = input->sensors; sensor < end; sensor++)
        for (int a = 0; is_measured(sensor) && a < 3; a++)
            mean[a] += sensor->position[a] / count;
    if (count >= FEWEST_FITTED)
        fit_centre(input, mean, sphere.centre);
    for (const struct sensor *sensor = input->sensors; sensor < end; sensor++)
        if (is_measured(sensor))
            sphere.radius += distance(sensor->position, sphere.centre) / count;
    sphere.radius = count > 0 ? sphere.radius : EEGLAB_HEAD_RADIUS;
    return sphere;
}

static void put_on_map(struct sensor *sensor, const double centre[3]) {
    double right = sensor->position[0] - centre[0], front = sensor->position[1] - centre[1];
    double down = atan2(hypot(right, front), sensor->position[2] - centre[2]) / M_PI;
    double round = atan2(right, front);
    sensor->located = isfinite(down + round);
    sensor->right = down * sin(round);
    sensor->front = down * cos(round);
}

static bool is_within_skull(const struct sensor *sensor) {
    const char *type = type_for_bids(sensor);
    return strcmp(type, "ECOG") == 0 || strcmp(type, "SEEG") == 0 || strcmp(type, "DBS") == 0;
}

void head_locate(struct input *input) {
    if (!input->sensors)
        return;
    struct sphere sphere = fit_sphere(input);
    bool is_standard = electrodes_are_standard(input);
    for (struct sensor *sensor = input->sensors; sensor < input->sensors + input->channels;
         sensor++) {
        double direction[3];
        if (sensor->source == POSITION_NONE && is_standard && sensor_may_be_on_scalp(sensor) &&
            electrode_direction(sensor->label, direction)) {
            sensor->source = POSITION_FROM_LABEL;
            for (int a = 0; a < 3; a++)
                sensor->position[a] = sphere.centre[a] + sphere.radius * direction[a];
        }
        if (!sensor->located && sensor->source != POSITION_NONE && !is_within_skull(sensor))
            put_on_map(sensor, sphere.centre);
    }
}
