#include "report/measures/map_shape.h"

#include <math.h>

enum { LEAST_LOCATED = 8 };
#define RIM 0.38       /* the 10-20 system's outer ring, such as Fp1, T7 and O1, lies beyond it */
#define EYE_DEGREES 62 /* from the nose, to take in F7 and F8 */
#define TEMPLE 0.2     /* from the midline, beyond Fp1 and Fp2 */
#define LEAST_AT_TEMPLE 0.3 /* of the largest weight, on each side, for a sideways map */
#define MOST_NEAR_EYES 0.4  /* of the channels; a cap with more sees every source there */

static bool is_at_rim(const struct sensor *sensor) {
    return hypot(sensor->right, sensor->front) >= RIM;
}

static bool is_near_eyes(const struct sensor *sensor) {
    return is_at_rim(sensor) &&
           fabs(atan2(sensor->right, sensor->front)) <= EYE_DEGREES * M_PI / 180;
}

static void measure_places(const struct recording *recording, const double *map, int64_t stride,
                           struct map_shape *shape) {
    double all = 0, eyes = 0, rim = 0, left = 0, right = 0, located = 0, near_eyes = 0;
    for (int64_t i = 0; i < recording->channels; i++) {
        const struct sensor *sensor = recording_channel_sensor(recording, i);
        if (!sensor->located)
            continue;
        double weight = map[i * stride] / map[shape->strongest * stride];
        located++;
        all += weight * weight;
        rim += is_at_rim(sensor) ? weight * weight : 0;
        if (is_near_eyes(sensor)) {
            near_eyes++;
            eyes += weight * weight;
            left = sensor->right < -TEMPLE && fabs(weight) > fabs(left) ? weight : left;
            right = sensor->right > TEMPLE && fabs(weight) > fabs(right) ? weight : right;
        }
    }
    if (located < LEAST_LOCATED)
        return;
    shape->rim_share = rim / all;
    shape->eye_share = near_eyes > 0 && near_eyes <= MOST_NEAR_EYES * located ? eyes / all : NAN;
    shape->is_sideways = left * right < 0 && fmin(fabs(left), fabs(right)) >= LEAST_AT_TEMPLE;
}

struct map_shape map_shape_measure(const struct recording *recording, const struct fit *result,
                                   int64_t component) {
    const double *map = result->mixing + component;
    int64_t stride = result->components;
    struct map_shape shape = {.eye_share = NAN, .rim_share = NAN};
    for (int64_t i = 1; i < result->channels; i++)
        if (fabs(map[i * stride]) > fabs(map[shape.strongest * stride]))
            shape.strongest = i;
    for (int64_t i = 0; i < result->channels; i++)
        if (i != shape.strongest)
            shape.runner_up =
                fmax(shape.runner_up, fabs(map[i * stride] / map[shape.strongest * stride]));
    if (recording->input.sensors)
        measure_places(recording, map, stride, &shape);
    return shape;
}
