#include "base/setting.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static struct setting_word word_of(const struct setting *setting, int64_t index) {
    return setting->word_at ? (struct setting_word){setting->word_at(index), index}
                            : setting->words[index];
}

static bool find_word(const struct setting *setting, const char *text, double *value) {
    for (int64_t i = 0; word_of(setting, i).word; i++)
        if (strcasecmp(word_of(setting, i).word, text) == 0) {
            *value = (double)word_of(setting, i).value;
            return true;
        }
    return false;
}

static bool find_switch_word(const char *text, double *value) {
    static const char *const words[] = {"off", "on", "no", "yes", "false", "true"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (strcasecmp(words[i], text) == 0) {
            *value = (double)(i % 2);
            return true;
        }
    return false;
}

static bool parse_decimal(const char *text, double *value) {
    char *end;
    *value = strtod(text, &end);
    return end != text && !*end && isfinite(*value) && !strpbrk(text, "xX");
}

/* The units are powers of 1024, as Slurm's are, and may be followed by B or iB. */
static bool parse_bytes(const char *text, double *value) {
    static const char units[] = "KMGT";
    char number[SETTING_TEXT_BYTES];
    size_t digits = strspn(text, "0123456789.eE+");
    const char *rest = text + digits + strspn(text + digits, " ");
    const char *unit = *rest ? strchr(units, toupper((unsigned char)*rest)) : NULL;
    rest += unit != NULL;
    if (digits >= sizeof number ||
        (*rest && strcasecmp(rest, "B") != 0 && (!unit || strcasecmp(rest, "iB") != 0)))
        return false;
    snprintf(number, sizeof number, "%.*s", (int)digits, text);
    if (!parse_decimal(number, value))
        return false;
    if (unit)
        *value = ceil(ldexp(*value, 10 * (int)(unit - units + 1)));
    return true;
}

static bool parse_value(const struct setting *setting, const char *text, double *value) {
    if (find_word(setting, text, value))
        return true;
    if (setting->type == SETTING_SWITCH && find_switch_word(text, value))
        return true;
    if (setting->type == SETTING_WORD ||
        !(setting->type == SETTING_BYTES ? parse_bytes : parse_decimal)(text, value))
        return false;
    if (setting->type != SETTING_REAL && *value != floor(*value))
        return false;
    if (setting->type == SETTING_SWITCH) {
        *value = *value > 0;
        return true;
    }
    return (*value >= setting->least && *value <= setting->most) ||
           (setting->zero_is_default && *value == 0);
}

void setting_describe(const struct setting *setting, char text[SETTING_PHRASE_BYTES]) {
    const size_t size = SETTING_PHRASE_BYTES;
    int used = 0;
    if (setting->type == SETTING_TEXT)
        used = snprintf(text, size, "a list, separated by commas");
    else if (setting->type == SETTING_SWITCH)
        used = snprintf(text, size, "on or off");
    else if (setting->type == SETTING_INTEGER)
        used =
            snprintf(text, size, "a whole number from %.0f to %.0f", setting->least, setting->most);
    else if (setting->type == SETTING_BYTES)
        used = snprintf(text, size, "a number of bytes, or a size such as 500M or 1.5G");
    else if (setting->type == SETTING_REAL)
        used = snprintf(text, size, "a number from %g to %g", setting->least, setting->most);
    if (setting->zero_is_default && (size_t)used < size)
        used += snprintf(text + used, size - (size_t)used, " or 0");
    for (int64_t i = 0; word_of(setting, i).word && (size_t)used < size; i++)
        used += snprintf(text + used, size - (size_t)used, "%s%s", used ? " or " : "",
                         word_of(setting, i).word);
}

static const char *likely_slip(const char *text) {
    if (strchr(text, ','))
        return ": write numbers without a comma, and with a point for decimals";
    if (strchr(text, ';'))
        return ": leave out the semicolon";
    if (strpbrk(text, " \t"))
        return ": a line holds one key and one value, and a comment starts with #";
    for (const char *byte = text; *byte; byte++)
        if ((unsigned char)*byte >= 0x80)
            return ": it holds a character that is not ASCII, such as a typographic dash or space";
    return "";
}

enum status setting_parse(struct context *cx, const struct setting *setting, const char *name,
                          const char *text, void *structure) {
    void *field = (char *)structure + setting->offset;
    double value = 0;
    if (!*text)
        return FAIL(cx, STATUS_SCRIPT, "%s has no value", name);
    if (setting->type == SETTING_TEXT) {
        const char *copy = context_format(cx, "%s", text);
        if (!copy)
            return FAIL_MEMORY(cx);
        *(const char **)field = copy;
    } else if (!parse_value(setting, text, &value)) {
        char accepted[SETTING_PHRASE_BYTES];
        setting_describe(setting, accepted);
        return FAIL(cx, STATUS_SCRIPT, "%s must be %s, not '%.200s'%s", name, accepted, text,
                    likely_slip(text));
    } else if (setting->type == SETTING_REAL) {
        *(double *)field = value;
    } else {
        *(int64_t *)field = (int64_t)value;
    }
    return STATUS_OK;
}

static const char *shortest_exact(double value, char buffer[SETTING_TEXT_BYTES]) {
    snprintf(buffer, SETTING_TEXT_BYTES, "%.15g", value);
    if (strtod(buffer, NULL) != value)
        snprintf(buffer, SETTING_TEXT_BYTES, "%.17g", value);
    return buffer;
}

const char *setting_text(const struct setting *setting, const void *structure,
                         char buffer[SETTING_TEXT_BYTES]) {
    const void *field = (const char *)structure + setting->offset;
    if (setting->type == SETTING_TEXT)
        return *(const char *const *)field;
    if (setting->type == SETTING_REAL && *(const double *)field >= 0)
        return shortest_exact(*(const double *)field, buffer);

    int64_t value =
        setting->type == SETTING_REAL ? (int64_t) * (const double *)field : *(const int64_t *)field;
    if (setting->type != SETTING_INTEGER || (double)value < setting->least)
        for (int64_t i = 0; word_of(setting, i).word; i++)
            if (word_of(setting, i).value == value)
                return word_of(setting, i).word;
    if (setting->type == SETTING_SWITCH)
        return value ? "on" : "off";
    snprintf(buffer, SETTING_TEXT_BYTES, "%" PRId64, value);
    return buffer;
}

const char *setting_type_name(const struct setting *setting) {
    static const char *const types[] = {
        [SETTING_TEXT] = "text", [SETTING_INTEGER] = "integer", [SETTING_BYTES] = "integer",
        [SETTING_REAL] = "real", [SETTING_SWITCH] = "switch",   [SETTING_WORD] = "word"};
    return types[setting->type];
}
