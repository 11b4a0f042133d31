#include "formats/labels.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>
#include <strings.h>

void label_core(const char *label, char core[LABEL_BYTES]) {
    label += strspn(label, " ");
    if (strncasecmp(label, "EEG", 3) == 0 && label[3] && strchr(" _-:.", label[3]))
        label += 4 + strspn(label + 4, " ");
    size_t length = strnlen(label, LABEL_BYTES - 1);
    if (length > 4 && strchr(" _-:", label[length - 4]) &&
        strncasecmp(label + length - 3, "REF", 3) == 0)
        length -= 4;
    while (length > 0 && strchr(". ", label[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        core[i] = (char)toupper((unsigned char)label[i]);
    core[length] = '\0';
}

bool labels_match(const char *one, const char *other) {
    char a[LABEL_BYTES], b[LABEL_BYTES];
    label_core(one, a);
    label_core(other, b);
    return strcmp(a, b) == 0;
}

enum status labels_find(struct context *cx, const struct input *input, const char *const *wanted,
                        int64_t count, int64_t *found) {
    bool *taken = context_alloc(cx, input->channels, sizeof *taken);
    char(*cores)[LABEL_BYTES] = context_alloc(cx, input->channels, sizeof *cores);
    if (!taken || !cores)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < input->channels; i++)
        label_core(input->sensors[i].label, cores[i]);
    for (int64_t k = 0; k < count; k++)
        found[k] = -1;
    for (int loosely = 0; loosely < 2; loosely++)
        for (int64_t k = 0; k < count; k++) {
            char core[LABEL_BYTES];
            label_core(wanted[k], core);
            for (int64_t i = 0; i < input->channels && found[k] < 0; i++)
                if (!taken[i] && (loosely ? strcmp(cores[i], core)
                                          : strcmp(input->sensors[i].label, wanted[k])) == 0) {
                    taken[i] = true;
                    found[k] = i;
                }
        }
    return STATUS_OK;
}

double unit_microvolts(const char *unit) {
    static const struct {
        const char *pattern;
        double microvolts;
    } units[] = {
        {"V", 1e6},
        {"volt*", 1e6},
        {"mV", 1e3},
        {"milliV*", 1e3},
        {"nV", 1e-3},
        {"uV", 1},
        {"uVolt*", 1},
        {"microV*", 1},
        /* The micro sign and the Greek letter, in the encodings that recorders use. */
        {"\xC2\xB5V", 1},
        {"\xCE\xBCV", 1},
        {"\xB5V", 1},
        {"\x83\xCAV", 1},
        {"\xA6\xCCV", 1},
        {"\xE6V", 1},
        {"\xC3\x82\xC2\xB5V", 1},
        {"\xC3\x8E\xC2\xBCV", 1},
        {"\xEF\xBF\xBDV", 1},
        {"\\?V", 1},
    };
    for (size_t i = 0; i < sizeof units / sizeof *units; i++)
        if (fnmatch(units[i].pattern, unit, FNM_CASEFOLD) == 0)
            return units[i].microvolts;
    return 0;
}

/* The types are those of BIDS. EDF+ starts a label with its type, and people do much the same. */
static const char *type_by_label(const char *label) {
    enum { MOST_PATTERNS = 24 };
    static const struct {
        const char *type, *patterns[MOST_PATTERNS];
    } kinds[] = {
        {"EOG", {"*EOG*", "[LR]OC", "[LR]OC[- ]*"}},
        {"ECG", {"*E[CK]G*"}},
        {"EMG", {"*EMG*", "CHIN*"}},
        {"TRIG",
         {"STATUS", "TRIG*", "TRG*", "STI", "STI[ 0-9]*", "STIM", "EVENT*", "MARKER*", "MKR*",
          "DIG *", "PHOTIC*"}},
        {"RESP", {"RESP*", "*FLOW", "THOR*", "ABDO*"}},
        {"GSR", {"GSR*", "EDA"}},
        {"TEMP", {"TEMP", "TEMP[ 0-9]*", "TEMPERATURE*"}},
        {"MISC",
         {"S[AP]O2*",  "PLET*",        "PPG*",   "PULSE*",  "ERG[O0-9]*", "ACC*",   "GYRO*",
          "[XYZ]_DIR", "AUX*",         "MISC*",  "SOUND*",  "AUDIO*",     "LIGHT*", "SNORE*",
          "DC[0-9]*",  "POL DC[0-9]*", "POL $*", "COUNTER", "BATTERY",    "CQ_*"}},
    };
    char core[LABEL_BYTES];
    label_core(label, core);
    for (size_t k = 0; k < sizeof kinds / sizeof *kinds; k++)
        for (const char *const *pattern = kinds[k].patterns; *pattern; pattern++)
            if (fnmatch(*pattern, core, 0) == 0)
                return kinds[k].type;
    return "EEG";
}

void sensor_guess_type(struct sensor *sensor, const char *unit) {
    sensor->type = type_by_label(sensor->label);
    if (*unit && unit_microvolts(unit) == 0 && !type_is_auxiliary(sensor->type))
        sensor->type = "MISC";
    sensor->is_auxiliary = type_is_auxiliary(sensor->type);
}

bool type_is_auxiliary(const char *type) {
    static const char *const brain[] = {"EEG", "ECOG", "SEEG", "DBS", "MEGMAG", "MEGGRAD*"};
    for (size_t i = 0; i < sizeof brain / sizeof *brain; i++)
        if (fnmatch(brain[i], type, FNM_CASEFOLD) == 0)
            return false;
    return true;
}
