/* The systems are those of Oostenveld and Praamstra (2001), Clinical Neurophysiology 112, 713-719.
 * As on EEGLAB's maps, the ring through Fpz, T7 and Oz is the sphere's equator. */
#include "formats/positions/electrodes.h"

#include "formats/channel_types.h"
#include "formats/labels.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Rows lie 5% apart, from the nasion to the inion. Columns count half steps from the midline:
 * 1h is 1, 1 is 2, 3h is 3, and so on to 7 on the equator and 9 below it. */
enum { ROWS = 21, CENTRAL_ROW = 10, POLAR_ROWS = 3, EQUATOR_COLUMN = 8, LAST_COLUMN = 10 };
static const char *const row_names[ROWS] = {"N",   "NFP", "FP",  "AFP", "AF",  "AFF", "F",
                                            "FFC", "FC",  "FCC", "C",   "CCP", "CP",  "CPP",
                                            "P",   "PPO", "PO",  "POO", "O",   "OI",  "I"};
/* Over the temporal lobe, from column 7h on. */
static const char *const temporal_names[ROWS] = {[7] = "FFT", "FT", "FTT", "T", "TTP", "TP", "TPP"};

#define DOWN_STEP (M_PI / 16)  /* 5% of the arc from the nasion to the inion */
#define ROUND_STEP (M_PI / 20) /* 2.5% of the equator */

struct place {
    double down;  /* the angle from the vertex */
    double round; /* the angle from the nose, positive to the right */
};

/* A row is the circle through its electrode on the midline and its two on the equator, and its
 * columns divide that evenly. Seen from the side, the circle is a line through those points. */
static struct place place_in_row(int row, int column) {
    double midline = (CENTRAL_ROW - row) * DOWN_STEP, round = row * ROUND_STEP;
    double top_front = sin(midline), top_up = cos(midline);
    double depth = hypot(top_front - cos(round), top_up);
    double along_front = (top_front - cos(round)) / depth, along_up = top_up / depth;
    double radius = (depth * depth + sin(round) * sin(round)) / (2 * depth);
    double angle = atan2(sin(round), radius - depth) * column / EQUATOR_COLUMN;
    double fall = radius * (1 - cos(angle));
    return (struct place){acos(fmin(1, top_up - fall * along_up)),
                          atan2(radius * sin(angle), top_front - fall * along_front)};
}

static bool place_on_right(int row, int column, struct place *place) {
    int from_end = row < CENTRAL_ROW ? row : ROWS - 1 - row;
    if (from_end < POLAR_ROWS) { /* these run round the head, and end at column 1 */
        double round = column * ROUND_STEP;
        *place = (struct place){(CENTRAL_ROW - from_end) * DOWN_STEP,
                                row < CENTRAL_ROW ? round : M_PI - round};
        return column <= 2;
    }
    *place = column >= EQUATOR_COLUMN ? (struct place){column * DOWN_STEP, row * ROUND_STEP}
                                      : place_in_row(row, column);
    return column <= LAST_COLUMN;
}

static bool is_named(const char *name, size_t length, const char *row) {
    return row && strlen(row) == length && strncmp(name, row, length) == 0;
}

static bool place_on_grid(const char *name, struct place *place) {
    size_t letters = strcspn(name, "Z123456789");
    char *rest = (char *)name + letters + (name[letters] == 'Z');
    long number = name[letters] == 'Z' ? 0 : strtol(name + letters, &rest, 10);
    bool is_half = number > 0 && *rest == 'H';
    if (!name[letters] || rest[is_half] || number > LAST_COLUMN)
        return false;
    int column = (int)(number + number % 2) - is_half;
    for (int row = 0; row < ROWS; row++)
        if (is_named(name, letters, row_names[row]) ||
            (column >= EQUATOR_COLUMN - 1 && is_named(name, letters, temporal_names[row]))) {
            bool exists = place_on_right(row, column, place);
            place->round *= number % 2 ? -1 : 1;
            return exists;
        }
    return false;
}

static bool place_of(const char *name, struct place *place) {
    static const char *const older[][2] = {{"T3", "T7"}, {"T4", "T8"},  {"T5", "P7"},
                                           {"T6", "P8"}, {"T1", "FT9"}, {"T2", "FT10"},
                                           {"O9", "I1"}, {"O10", "I2"}};
    for (size_t i = 0; i < sizeof older / sizeof *older; i++)
        if (strcmp(name, older[i][0]) == 0)
            return place_on_grid(older[i][1], place);
    /* The earlobes lie just below T9 and T10, and the mastoids just below TP9 and TP10. */
    if ((name[0] == 'A' || name[0] == 'M') && (name[1] == '1' || name[1] == '2') && !name[2]) {
        double round = (name[0] == 'A' ? CENTRAL_ROW : CENTRAL_ROW + 2) * ROUND_STEP;
        *place = (struct place){(LAST_COLUMN + 1) * DOWN_STEP, name[1] == '1' ? -round : round};
        return true;
    }
    return place_on_grid(name, place);
}

/* Fp1-A2 and Fp1-LE lie at Fp1, but the bipolar Fp1-F7 has no one place. */
static bool is_reference(const char *name) {
    static const char *const usual[] = {"A1", "A2", "M1", "M2", "CZ", "FCZ", "CPZ"};
    struct place place;
    for (size_t i = 0; i < sizeof usual / sizeof *usual; i++)
        if (strcmp(name, usual[i]) == 0)
            return true;
    return !place_of(name, &place);
}

static bool place_of_label(const char *label, struct place *place) {
    char name[LABEL_BYTES];
    label_core(label, name);
    char *end = name + strcspn(name, " -_:./");
    const char *reference = end + strspn(end, " -_:./");
    if (!is_reference(reference))
        return false;
    *end = '\0';
    return place_of(name, place);
}

bool electrode_direction(const char *label, double direction[3]) {
    struct place place;
    if (!place_of_label(label, &place))
        return false;
    direction[0] = sin(place.down) * sin(place.round);
    direction[1] = sin(place.down) * cos(place.round);
    direction[2] = cos(place.down);
    return true;
}

bool sensor_may_be_on_scalp(const struct sensor *sensor) {
    return !sensor->is_auxiliary && strcmp(type_for_bids(sensor), "EEG") == 0;
}

bool electrodes_are_standard(const struct input *input) {
    struct place place;
    int64_t known = 0, all = 0;
    for (int64_t i = 0; input->sensors && i < input->channels; i++)
        if (sensor_may_be_on_scalp(&input->sensors[i])) {
            all++;
            known += place_of_label(input->sensors[i].label, &place);
        }
    return known > 0 && 2 * known >= all;
}
