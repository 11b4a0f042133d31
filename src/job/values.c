/* Turns a key's value from text into the job's field, and back. */
#include "job/keys.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static const struct key_word switch_words[] = {
    {"on", 1}, {"off", 0}, {"yes", 1}, {"no", 0}, {"true", 1}, {"false", 0}, {NULL, 0},
};

static bool is_path(const struct key *key) {
    return key->type == KEY_INPUT || key->type == KEY_OUTPUT;
}

static bool find_word(const struct key_word *words, const char *text, double *value) {
    for (; words->word; words++)
        if (strcasecmp(words->word, text) == 0) {
            *value = (double)words->value;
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
    char number[KEY_TEXT_BYTES];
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

static bool parse_value(const struct key *key, const char *text, double *value) {
    if (find_word(key->words, text, value))
        return true;
    if (key->type == KEY_SWITCH && find_word(switch_words, text, value))
        return true;
    if (key->type == KEY_WORD ||
        !(key->type == KEY_BYTES ? parse_bytes : parse_decimal)(text, value))
        return false;
    if (key->type != KEY_REAL && *value != floor(*value))
        return false;
    if (key->type == KEY_SWITCH) {
        *value = *value > 0;
        return true;
    }
    return (*value >= key->least && *value <= key->most) || (key->zero_is_default && *value == 0);
}

void key_describe_values(const struct key *key, char *text, size_t size) {
    int used = 0;
    if (is_path(key))
        used = snprintf(text, size, "a path");
    else if (key->type == KEY_TEXT)
        used = snprintf(text, size, "a list, separated by commas");
    else if (key->type == KEY_SWITCH)
        used = snprintf(text, size, "on or off");
    else if (key->type == KEY_INTEGER)
        used = snprintf(text, size, "a whole number from %.0f to %.0f", key->least, key->most);
    else if (key->type == KEY_BYTES)
        used = snprintf(text, size, "a number of bytes, or a size such as 500M or 1.5G");
    else if (key->type == KEY_REAL)
        used = snprintf(text, size, "a number from %g to %g", key->least, key->most);
    if (key->zero_is_default && (size_t)used < size)
        used += snprintf(text + used, size - (size_t)used, " or 0");
    for (const struct key_word *word = key->words; word->word && (size_t)used < size; word++)
        used += snprintf(text + used, size - (size_t)used, "%s%s", used ? " or " : "", word->word);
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

enum status key_set(struct context *cx, struct job *job, const struct key *key, const char *text,
                    int origin) {
    void *field = (char *)job + key->offset;
    double value = 0;
    if (!*text)
        return FAIL(cx, STATUS_SCRIPT, "%s has no value", key->names[0]);
    if (is_path(key) || key->type == KEY_TEXT) {
        const char *copy = context_format(cx, "%s", text);
        if (!copy)
            return FAIL_MEMORY(cx);
        *(const char **)field = copy;
    } else if (!parse_value(key, text, &value)) {
        char accepted[4 * KEY_TEXT_BYTES];
        key_describe_values(key, accepted, sizeof accepted);
        return FAIL(cx, STATUS_SCRIPT, "%s must be %s, not '%.200s'%s", key->names[0], accepted,
                    text, likely_slip(text));
    } else if (key->type == KEY_REAL) {
        *(double *)field = value;
    } else {
        *(int64_t *)field = (int64_t)value;
    }
    job->given[key - job_keys] = origin;
    return STATUS_OK;
}

const char *key_path(const struct job *job, const struct key *key) {
    return is_path(key) ? *(const char *const *)((const char *)job + key->offset) : NULL;
}

static const char *shortest_exact(double value, char buffer[KEY_TEXT_BYTES]) {
    snprintf(buffer, KEY_TEXT_BYTES, "%.15g", value);
    if (strtod(buffer, NULL) != value)
        snprintf(buffer, KEY_TEXT_BYTES, "%.17g", value);
    return buffer;
}

const char *key_text(const struct job *job, const struct key *key, char buffer[KEY_TEXT_BYTES]) {
    const void *field = (const char *)job + key->offset;
    if (is_path(key) || key->type == KEY_TEXT)
        return *(const char *const *)field;
    if (key->type == KEY_REAL && *(const double *)field >= 0)
        return shortest_exact(*(const double *)field, buffer);

    int64_t value =
        key->type == KEY_REAL ? (int64_t) * (const double *)field : *(const int64_t *)field;
    if (key->type != KEY_INTEGER || (double)value < key->least)
        for (const struct key_word *word = key->words; word->word; word++)
            if (word->value == value)
                return word->word;
    if (key->type == KEY_SWITCH)
        return value ? "on" : "off";
    snprintf(buffer, KEY_TEXT_BYTES, "%" PRId64, value);
    return buffer;
}
