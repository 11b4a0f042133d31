#include "formats/positions/montage.h"

#include "formats/channel_types.h"
#include "formats/labels.h"
#include "formats/positions/electrodes.h"
#include "formats/positions/head.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum landmark { NASION, LEFT_EAR, RIGHT_EAR, OTHER_POINT, NO_LANDMARK };

static enum landmark landmark_of(const char *label) {
    static const char *const names[NO_LANDMARK][4] = {{"FidNz", "NAS", "Nasion", "Nz"},
                                                      {"FidT9", "LPA", "LHJ", "LeftEar"},
                                                      {"FidT10", "RPA", "RHJ", "RightEar"},
                                                      {"INI", "Inion", "headshape", "GND"}};
    for (int landmark = 0; landmark < NO_LANDMARK; landmark++)
        for (int n = 0; n < 4; n++)
            if (strcasecmp(label, names[landmark][n]) == 0)
                return (enum landmark)landmark;
    return NO_LANDMARK;
}

static double dot(const double a[3], const double b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

/* Tables give the origin to electrodes whose place is unknown. */
static bool is_known(const double point[3]) {
    return isnormal(dot(point, point));
}

enum status montage_start(struct context *cx, const char *path, struct montage *montage) {
    *montage = (struct montage){path, 0, context_alloc(cx, MOST_ELECTRODES, sizeof(char *)),
                                context_alloc(cx, MOST_ELECTRODES, sizeof *montage->points)};
    return montage->labels && montage->points ? STATUS_OK : FAIL_MEMORY(cx);
}

enum status montage_from_table(struct context *cx, const struct table *table, int64_t labels,
                               struct montage *montage) {
    static const char *const axes[] = {"x", "y", "z"};
    TRY(montage_start(cx, table->path, montage));
    for (int a = 0; a < 3; a++) {
        int64_t column;
        TRY(table_require(cx, table, axes[a], &column));
        for (int64_t row = 0; row < table->rows; row++)
            TRY(table_number(cx, table, row, column, &montage->points[row][a]));
    }
    for (; montage->count < table->rows; montage->count++)
        montage->labels[montage->count] = table_cell(table, montage->count, labels);
    return STATUS_OK;
}

void montage_turn_from_eeglab(const struct montage *montage) {
    for (int64_t k = 0; k < montage->count; k++)
        point_turn_from_eeglab(montage->points[k]);
}

/* Sets `unit` to the direction from one point to another. */
static void aim(const double from[3], const double to[3], double unit[3]) {
    for (int a = 0; a < 3; a++)
        unit[a] = to[a] - from[a];
    double length = sqrt(dot(unit, unit));
    for (int a = 0; a < 3; a++)
        unit[a] /= length;
}

/* The first axis joins the ears, and the second leaves it at right angles for the nasion. */
void montage_align(const struct montage *montage) {
    const double *marks[NO_LANDMARK + 1] = {0};
    double origin[3], axes[3][3];
    for (int64_t k = montage->count - 1; k >= 0; k--)
        if (is_known(montage->points[k]))
            marks[landmark_of(montage->labels[k])] = montage->points[k];
    if (!marks[NASION] || !marks[LEFT_EAR] || !marks[RIGHT_EAR])
        return;
    aim(marks[LEFT_EAR], marks[RIGHT_EAR], axes[0]);
    double along = dot(marks[NASION], axes[0]) - dot(marks[LEFT_EAR], axes[0]);
    for (int a = 0; a < 3; a++)
        origin[a] = marks[LEFT_EAR][a] + along * axes[0][a];
    aim(origin, marks[NASION], axes[1]);
    for (int a = 0; a < 3; a++)
        axes[2][a] = axes[0][(a + 1) % 3] * axes[1][(a + 2) % 3] -
                     axes[0][(a + 2) % 3] * axes[1][(a + 1) % 3];
    for (int64_t k = 0; is_known(axes[2]) && k < montage->count; k++) {
        double *point = montage->points[k];
        double moved[3] = {point[0] - origin[0], point[1] - origin[1], point[2] - origin[2]};
        for (int a = 0, known = is_known(point); known && a < 3; a++)
            point[a] = dot(moved, axes[a]);
    }
}

/* BioSemi's loose electrodes are typed EEG, but are no part of the cap. */
static bool is_in_cap(const struct sensor *sensor) {
    return !sensor->is_auxiliary && fnmatch("EX*[0-9]", sensor->label, FNM_CASEFOLD) != 0;
}

/* The file may have one more electrode than the cap has channels: the reference, which comes last.
 */
static bool match_by_order(const struct montage *montage, const struct input *input,
                           int64_t *channels) {
    int64_t electrodes = 0, in_cap = 0, next = 0;
    for (int64_t k = 0; k < montage->count; k++)
        electrodes += landmark_of(montage->labels[k]) == NO_LANDMARK;
    for (int64_t i = 0; i < input->channels; i++)
        in_cap += is_in_cap(&input->sensors[i]);
    bool takes_all = electrodes == input->channels;
    if (!takes_all && electrodes != in_cap && electrodes != in_cap + 1)
        return false;
    for (int64_t k = 0; k < montage->count; k++) {
        while (next < input->channels && !takes_all && !is_in_cap(&input->sensors[next]))
            next++;
        bool is_electrode = landmark_of(montage->labels[k]) == NO_LANDMARK;
        channels[k] = is_electrode && next < input->channels ? next++ : -1;
    }
    return true;
}

/* Leaves `matched` at 0 if too few labels agree to trust any: A1 and C3 are in many systems. */
static enum status match(struct context *cx, const struct montage *montage, bool was_named,
                         struct input *input, int64_t *channels, int64_t *matched) {
    int64_t in_cap = 0, labelled = 0;
    TRY(labels_find(cx, input, montage->labels, montage->count, channels));
    for (int64_t i = 0; i < input->channels; i++) {
        in_cap += is_in_cap(&input->sensors[i]);
        labelled += *input->sensors[i].label != '\0';
    }
    *matched = 0;
    for (int64_t k = 0; k < montage->count; k++)
        *matched += channels[k] >= 0 && *montage->labels[k];
    if (!was_named || 2 * *matched >= in_cap)
        return STATUS_OK;
    /* Two systems of names would be mixed up, if both were the standard one. */
    if (electrodes_are_standard(input) && *matched > 0)
        return STATUS_OK;
    *matched = match_by_order(montage, input, channels) ? in_cap : 0;
    for (int64_t k = 0; *matched && !labelled && k < montage->count; k++)
        if (channels[k] >= 0)
            input->sensors[channels[k]].label = montage->labels[k];
    if (*matched && labelled)
        context_note(cx,
                     "the labels in %s are not the recording's, so its electrodes are taken in "
                     "their order; check that it is the file for this cap",
                     montage->path);
    return STATUS_OK;
}

/* Files are often wrong or silent about where their nose is, but standard labels show it. */
static void turn_to_labels(struct context *cx, const char *path, struct input *input) {
    enum { FEWEST_JUDGES = 8 };
    const struct sensor *end = input->sensors + input->channels;
    double ahead = 0, aside = 0, size = 0, ideal[3];
    int judges = 0;
    for (const struct sensor *sensor = input->sensors; sensor < end; sensor++)
        if (sensor->source != POSITION_NONE && electrode_direction(sensor->label, ideal)) {
            const double *at = sensor->position;
            ahead += at[0] * ideal[0] + at[1] * ideal[1];
            aside += at[0] * ideal[1] - at[1] * ideal[0];
            size += hypot(at[0], at[1]) * hypot(ideal[0], ideal[1]);
            judges++;
        }
    int quarters = ((int)lround(atan2(aside, ahead) / M_PI_2) + 4) % 4;
    if (judges < FEWEST_JUDGES || quarters == 0 || !(hypot(ahead, aside) > 0.8 * size) ||
        !electrodes_are_standard(input))
        return;
    for (int64_t i = 0; i < input->channels * quarters; i++)
        point_turn_from_eeglab(input->sensors[i % input->channels].position);
    context_note(cx, "the positions in %s are turned by %d degrees, to agree with their labels",
                 path, 90 * quarters);
}

static enum status give_sensors(struct context *cx, struct input *input) {
    input->sensors = context_alloc(cx, input->channels, sizeof *input->sensors);
    for (int64_t i = 0; input->sensors && i < input->channels; i++)
        input->sensors[i] = (struct sensor){.label = "", .type = "", .unit = MICROVOLTS};
    return input->sensors ? STATUS_OK : FAIL_MEMORY(cx);
}

static double metres_in_unit(const struct montage *montage, const int64_t *channels) {
    double sum = 0, count = 0;
    for (int64_t k = 0; k < montage->count; k++)
        if (channels[k] >= 0 && is_known(montage->points[k])) {
            sum += sqrt(dot(montage->points[k], montage->points[k]));
            count++;
        }
    double metres = head_unit_metres(sum / count);
    return count == 0 ? 0 : metres == 0.1 ? MNE_HEAD_RADIUS * count / sum : metres;
}

enum status montage_apply(struct context *cx, const struct montage *montage, bool was_named,
                          struct input *input) {
    int64_t matched, *channels = context_alloc(cx, montage->count, sizeof *channels);
    if (!channels)
        return FAIL_MEMORY(cx);
    if (!input->sensors)
        TRY(give_sensors(cx, input));
    TRY(match(cx, montage, was_named, input, channels, &matched));
    double metres = matched ? metres_in_unit(montage, channels) : 0;
    if (metres == 0 && was_named)
        return FAIL(cx, STATUS_DATA,
                    "the locations in %s do not fit the recording: it has labels such as '%.40s', "
                    "the file has others such as '%.40s', and its %" PRId64
                    " points cannot be taken in order for %" PRId64 " channels",
                    montage->path, input->sensors->label,
                    montage->count ? montage->labels[montage->count / 2] : "", montage->count,
                    input->channels);
    if (metres == 0) {
        context_note(cx, "%s gives none of the recording's channels a position", montage->path);
        return STATUS_OK;
    }
    for (int64_t i = 0; i < input->channels; i++) {
        input->sensors[i].source = POSITION_NONE;
        input->sensors[i].located = false;
    }
    for (int64_t k = 0; k < montage->count; k++)
        for (int a = 0; channels[k] >= 0 && is_known(montage->points[k]) && a < 3; a++) {
            input->sensors[channels[k]].source = POSITION_FROM_TABLE;
            input->sensors[channels[k]].position[a] = metres * montage->points[k][a];
        }
    turn_to_labels(cx, montage->path, input);
    return STATUS_OK;
}
