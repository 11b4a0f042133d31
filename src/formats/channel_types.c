#include "formats/channel_types.h"

#include "base/text.h"
#include "formats/labels.h"
#include "formats/positions/electrodes.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

enum { MOST_PATTERNS = 48 };

static bool matches_any(const char *const *patterns, const char *text) {
    while (*patterns && fnmatch(*patterns, text, FNM_CASEFOLD) != 0)
        patterns++;
    return *patterns != NULL;
}

double unit_microvolts(const char *unit) {
    static const struct {
        double microvolts;
        const char *patterns[MOST_PATTERNS];
    } units[] = {
        {1e6, {"V", "volt*"}},
        {1e3, {"mV", "milliV*"}},
        {1e-3, {"nV"}},
        /* The micro sign and the Greek letter come in the encodings that recorders use. */
        {1,
         {"uV", "uVolt*", "microV*", MICROVOLTS, "\xCE\xBCV", "\xB5V", "\x83\xCAV", "\xA6\xCCV",
          "\xE6V", "\xC3\x82\xC2\xB5V", "\xC3\x8E\xC2\xBCV", "\xEF\xBF\xBDV", "\\?V"}},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (matches_any(units[i].patterns, unit))
            return units[i].microvolts;
    return 0;
}

bool label_is_trigger(const char *label) {
    static const char *const patterns[] = {"STATUS", "TRIG*",  "TRG*",    "STI",  "STI[ 0-9]*",
                                           "STIM",   "EVENT*", "MARKER*", "MKR*", NULL};
    char core[LABEL_BYTES];
    label_core(label, core);
    return matches_any(patterns, core);
}

/* EDF+ starts a label with its type, and people do much the same. */
static const char *type_by_label(const char *label) {
    static const struct {
        const char *type, *patterns[MOST_PATTERNS];
    } kinds[] = {
        {"EOG", {"*EOG*", "[LR]OC", "[LR]OC[- ]*"}},
        {"ECG", {"*E[CK]G*"}},
        {"EMG", {"*EMG*", "CHIN*"}},
        {"TRIG", {"DIG *", "PHOTIC*"}},
        {"RESP", {"RESP*", "*FLOW", "THOR*", "ABDO*"}},
        {"GSR", {"GSR*", "EDA"}},
        {"TEMP", {"TEMP", "TEMP[ 0-9]*", "TEMPERATURE*"}},
        {"MISC",
         {"S[AP]O2*", "PLET*", "PPG*", "PULSE*", "ERG[O0-9]*", "ACC*", "GYRO*", "[XYZ]_DIR", "AUX*",
          "* AUX", "MISC*", "SOUND*", "AUDIO*", "LIGHT*", "SNORE*", "DC[0-9]*", "POL DC[0-9]*",
          "POL $*", "BIP[ _0-9]*"}},
        /* What headsets say of themselves. */
        {"MISC",
         {"*COUNTER*", "*BATTERY*", "[CE]Q[_.]*", "*_CQ", "*TIME*STAMP*", "TIME", "INTERPOLATED",
          "SAMPLE*", "PACKET*", "MOT[_.]*", "POW[_.]*", "PM[_.]*", "MAG[XYZ]", "IMPEDANCE*"}},
    };
    char core[LABEL_BYTES];
    label_core(label, core);
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        if (matches_any(kinds[k].patterns, core))
            return kinds[k].type;
    return label_is_trigger(label) ? "TRIG" : "EEG";
}

static void set_type(struct sensor *sensor, const char *type) {
    sensor->type = type;
    sensor->is_auxiliary = type_is_auxiliary(type);
}

double sensor_guess_type(struct sensor *sensor, const char *unit) {
    double microvolts = unit_microvolts(unit);
    const char *type = type_by_label(sensor->label);
    set_type(sensor, *unit && microvolts == 0 && !type_is_auxiliary(type) ? "MISC" : type);
    bool is_electrode = fnmatch("E[ECMO]G", type, 0) == 0;
    sensor->unit = microvolts != 0 || (!*unit && is_electrode) ? MICROVOLTS : unit;
    return microvolts != 0 ? microvolts : 1;
}

/* A unit that is unknown is no reason to leave out every channel, or one that names an electrode.
 */
static void review_units(struct context *cx, const char *path, struct input *input) {
    const char *unit = NULL;
    int64_t brain = 0;
    for (int64_t i = 0; i < input->channels; i++)
        brain += !input->sensors[i].is_auxiliary;
    for (struct sensor *sensor = input->sensors; sensor < input->sensors + input->channels;
         sensor++) {
        double direction[3];
        if (!sensor->is_auxiliary || type_is_auxiliary(type_by_label(sensor->label)) ||
            (brain >= 2 && !(fnmatch("*V", sensor->unit, FNM_CASEFOLD) == 0 &&
                             electrode_direction(sensor->label, direction))))
            continue;
        unit = sensor->unit;
        sensor_guess_type(sensor, "");
    }
    if (unit)
        context_note(cx, "%s gives EEG channels the unit '%.40s', which is taken for microvolts",
                     path, text_as_utf8(cx, unit));
}

static bool has_a_word(const char *label) {
    enum { WORD_LETTERS = 5 }; /* more than any electrode's name has in a row */
    int letters = 0;
    for (; *label && letters < WORD_LETTERS; label++)
        letters = isalpha((unsigned char)*label) ? letters + 1 : 0;
    return letters == WORD_LETTERS;
}

/* Beside electrodes with standard names, a column named by a word is something else. */
static void review_labels(struct input *input) {
    enum { FEWEST_STANDARD = 4 };
    static const char *const places[] = {"*MAST*",  "*EAR*",   "*NOSE*",   "*NASI*",
                                         "*INION*", "*SPHEN*", "*REF*",    "CHAN*",
                                         "*ELEC*",  "*EEG*",   "*VERTEX*", NULL};
    double direction[3];
    int64_t standard = 0;
    for (int64_t i = 0; i < input->channels; i++)
        standard += electrode_direction(input->sensors[i].label, direction);
    for (int64_t i = 0; standard >= FEWEST_STANDARD && i < input->channels; i++) {
        struct sensor *sensor = &input->sensors[i];
        if (!sensor->is_auxiliary && !sensor->located && sensor->source == POSITION_NONE &&
            has_a_word(sensor->label) && !matches_any(places, sensor->label) &&
            !electrode_direction(sensor->label, direction))
            set_type(sensor, "MISC");
    }
}

void sensors_review_types(struct context *cx, const char *path, struct input *input) {
    review_units(cx, path, input);
    review_labels(input);
}

static const struct {
    const char *bids, *set, *patterns[MOST_PATTERNS];
} spellings[] = {
    {"EEG", "EEG", {"EEG"}},
    {"EOG", "EOG", {"*EOG*"}},
    {"ECG", "ECG", {"E[CK]G"}},
    {"EMG", "EMG", {"EMG"}},
    {"TRIG", "STIM", {"TRIG*", "STIM*", "STATUS", "EVENT*", "MARKER*"}},
    {"RESP", "RESP", {"RESP*"}},
    {"GSR", "GSR", {"GSR", "EDA"}},
    {"TEMP", "TEMPERATURE", {"TEMP", "TEMPERATURE"}},
    {"ECOG", "ECOG", {"ECOG"}},
    {"SEEG", "SEEG", {"SEEG"}},
    {"DBS", "DBS", {"DBS"}},
    {"AUDIO", "MISC", {"AUDIO"}},
    {"PPG", "MISC", {"PPG"}},
    {"PUPIL", "MISC", {"PUPIL"}},
    {"EYEGAZE", "MISC", {"EYEGAZE"}},
    {"SYSCLOCK", "MISC", {"SYSCLOCK"}},
    {"MISC", "MISC", {"MISC", "AUX*", "BIO", "EYE*", "ACC*", "GYRO*"}},
};
enum { SPELLINGS = sizeof spellings / sizeof *spellings };

/* SPELLINGS if it is unknown. */
static size_t spelling_of(const char *type) {
    size_t row = 0;
    while (row < SPELLINGS && !matches_any(spellings[row].patterns, type))
        row++;
    return row;
}

/* EEGLAB's dialogs call every channel EEG, a trigger too. */
void sensor_take_free_type(struct sensor *sensor, const char *type) {
    size_t row = spelling_of(type);
    if (!*type || (strcasecmp(type, "EEG") == 0 && label_is_trigger(sensor->label))) {
        set_type(sensor, type_by_label(sensor->label));
        return;
    }
    sensor->type = type;
    sensor->is_auxiliary = row < SPELLINGS && type_is_auxiliary(spellings[row].bids);
}

bool type_is_auxiliary(const char *type) {
    static const char *const brain[] = {"EEG", "ECOG", "SEEG", "DBS", "MEGMAG", "MEGGRAD*", NULL};
    return !matches_any(brain, type);
}

static const char *type_for_unknown(const struct sensor *sensor) {
    if (sensor->is_auxiliary)
        return "MISC";
    return strncasecmp(sensor->type, "MEG", 3) == 0 ? sensor->type : "EEG";
}

const char *type_for_bids(const struct sensor *sensor) {
    size_t row = spelling_of(sensor->type);
    return row < SPELLINGS ? spellings[row].bids : type_for_unknown(sensor);
}

const char *type_for_set(const struct sensor *sensor) {
    size_t row = spelling_of(sensor->type);
    return row < SPELLINGS ? spellings[row].set : type_for_unknown(sensor);
}
