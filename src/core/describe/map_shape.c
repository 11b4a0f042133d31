#include "core/describe/map_shape.h"

enum { LEAST_LOCATED = 8 };
#define RIM 0.38       /* the 10-20 system's outer ring, such as Fp1, T7 and O1, lies beyond it */
#define EYE_DEGREES 62 /* from the nose, to take in F7 and F8 */
#define TEMPLE 0.2     /* from the midline, beyond Fp1 and Fp2 */
#define LEAST_AT_TEMPLE 0.3 /* of the largest weight, on each side, for a sideways map */
#define MOST_NEAR_EYES 0.4  /* of the channels; a cap with more sees every source there */

struct flat_position position_flatten(const struct position *position) {
    double down = atan2(hypot(position->right, position->front), position->up) / M_PI;
    double round = atan2(position->right, position->front);
    return (struct flat_position){down * sin(round), down * cos(round)};
}

static bool is_at_rim(struct flat_position at) {
    return hypot(at.right, at.front) >= RIM;
}

static bool is_near_eyes(struct flat_position at) {
    return is_at_rim(at) && fabs(atan2(at.right, at.front)) <= EYE_DEGREES * M_PI / 180;
}

static void measure_places(const struct data *data, const double *map, int64_t stride,
                           struct map_shape *shape) {
    double all = 0, eyes = 0, rim = 0, left = 0, right = 0, located = 0, near_eyes = 0;
    for (int64_t i = 0; i < data->channels; i++) {
        if (!channel_position(data, i))
            continue;
        struct flat_position at = position_flatten(channel_position(data, i));
        double weight = map[i * stride] / map[shape->strongest * stride];
        located++;
        all += weight * weight;
        rim += is_at_rim(at) ? weight * weight : 0;
        if (is_near_eyes(at)) {
            near_eyes++;
            eyes += weight * weight;
            left = at.right < -TEMPLE && fabs(weight) > fabs(left) ? weight : left;
            right = at.right > TEMPLE && fabs(weight) > fabs(right) ? weight : right;
        }
    }
    if (located < LEAST_LOCATED)
        return;
    shape->rim_share = rim / all;
    shape->eye_share = near_eyes > 0 && near_eyes <= MOST_NEAR_EYES * located ? eyes / all : NAN;
    shape->is_sideways = left * right < 0 && fmin(fabs(left), fabs(right)) >= LEAST_AT_TEMPLE;
}

struct map_shape map_shape_measure(const struct data *data, const double *map, int64_t stride) {
    struct map_shape shape = {.eye_share = NAN, .rim_share = NAN};
    for (int64_t i = 1; i < data->channels; i++)
        if (fabs(map[i * stride]) > fabs(map[shape.strongest * stride]))
            shape.strongest = i;
    for (int64_t i = 0; i < data->channels; i++)
        if (i != shape.strongest)
            shape.runner_up =
                fmax(shape.runner_up, fabs(map[i * stride] / map[shape.strongest * stride]));
    measure_places(data, map, stride, &shape);
    return shape;
}
