#include "apply/component_list.h"

#include "base/counts.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define SEPARATORS BLANKS ",;[]"
#define EN_DASH "\xe2\x80\x93"
#define USUAL_THRESHOLD 0.9 /* as in EEGLAB */

/* Reads `7`, `IC7` or `IC 7`. Returns what follows, or null. */
static const char *read_number(const char *text, int64_t *number) {
    if (strncasecmp(text, "IC", 2) == 0)
        text += 2;
    text += strspn(text, BLANKS);
    char *end;
    *number = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) ? end : NULL;
}

/* Reads a number or a range. Returns what follows, or null. */
static const char *read_item(const char *text, int64_t *first, int64_t *last) {
    const char *end = read_number(text, first);
    if (!end)
        return NULL;
    *last = *first;
    const char *sign = end + strspn(end, BLANKS);
    size_t length = strncmp(sign, EN_DASH, strlen(EN_DASH)) == 0 ? strlen(EN_DASH)
                                                                 : *sign == '-' || *sign == ':';
    bool is_negative = sign > end && *sign == '-' && isdigit((unsigned char)sign[1]); /* "1 -3" */
    if (length && !is_negative)
        end = read_number(sign + length + strspn(sign + length, BLANKS), last);
    return end && strchr(SEPARATORS, *end) ? end : NULL;
}

static bool starts_with_word(const char *text, const char *word) {
    return strncasecmp(text, word, strlen(word)) == 0 && strchr(SEPARATORS ":", text[strlen(word)]);
}

/* Reads what follows a label: nothing, `:0.8` or `:80%`. */
static enum status read_threshold(struct context *cx, const char *label, const char **at,
                                  double *threshold) {
    *threshold = USUAL_THRESHOLD;
    if (**at != ':')
        return STATUS_OK;
    char *end;
    *threshold = strtod(*at + 1, &end);
    *threshold /= *end == '%' ? 100 : 1;
    *at = end + (*end == '%');
    if (!(*threshold > 0 && *threshold <= 1) || !strchr(SEPARATORS, **at))
        return FAIL(cx, STATUS_SCRIPT,
                    "--remove: '%s:' needs a probability above 0 and up to 1, with a point for "
                    "decimals, as in %s:0.8",
                    label, label);
    return STATUS_OK;
}

static enum status read_numbers(struct context *cx, const char **at, struct removal_rule *rule) {
    int64_t first, last;
    const char *end = read_item(*at, &first, &last);
    if (!end || first > last)
        return FAIL(cx, STATUS_SCRIPT,
                    "--remove: '%.*s' is no component's number or rising range, and no label; "
                    "write a list such as 1,4 or 1-3, or of eye, muscle, heart, line and channel",
                    (int)strcspn(*at, SEPARATORS), *at);
    rule->names_numbers = true;
    rule->lowest = smaller(rule->lowest, first);
    rule->highest = larger(rule->highest, last);
    for (int64_t k = larger(first, 1) - 1; k < smaller(last, CUDAICA_MAX_CHANNELS); k++)
        rule->is_named[k] = true;
    *at = end;
    return STATUS_OK;
}

enum status removal_rule_read(struct context *cx, const char *list, struct removal_rule *rule) {
    *rule = (struct removal_rule){.lowest = 1};
    for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
        int label = 0;
        while (label < LABELS && !starts_with_word(at, label_names[label]))
            label++;
        if (label < LABELS) {
            at += strlen(label_names[label]);
            rule->names_labels = true;
            TRY(read_threshold(cx, label_names[label], &at, &rule->thresholds[label]));
        } else if (starts_with_word(at, "none")) {
            at += strlen("none");
        } else {
            TRY(read_numbers(cx, &at, rule));
        }
    }
    return STATUS_OK;
}

enum status removal_rule_check_range(struct context *cx, const struct removal_rule *rule,
                                     int64_t components) {
    if (rule->lowest >= 1 && rule->highest <= components)
        return STATUS_OK;
    return FAIL(cx, STATUS_SCRIPT,
                "--remove: '%" PRId64 "' is out of range; the components are numbered from 1 to "
                "%" PRId64,
                rule->lowest < 1 ? rule->lowest : rule->highest, components);
}

int removal_rule_label(const struct removal_rule *rule, const struct results *results,
                       int64_t component) {
    for (int label = 0; results->probabilities && label < LABELS; label++)
        if (rule->thresholds[label] > 0 &&
            results->probabilities[component * LABELS + label] > rule->thresholds[label])
            return label;
    return -1;
}

enum status components_choose(struct context *cx, const char *list, const struct results *results,
                              struct component_choice *choice) {
    int64_t components = results->components;
    struct removal_rule rule;
    *choice = (struct component_choice){.removed = context_alloc(cx, components, sizeof(int64_t)),
                                        .kept = context_alloc(cx, components, sizeof(int64_t))};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(removal_rule_read(cx, list ? list : "", &rule));
    TRY(removal_rule_check_range(cx, &rule, components));
    if (rule.names_labels && !results->probabilities)
        return FAIL(cx, STATUS_DATA, "--remove names labels, but there are none: %s; give numbers",
                    results->labels_reason);
    for (int64_t k = 0; k < components; k++)
        if (rule.is_named[k] || removal_rule_label(&rule, results, k) >= 0)
            choice->removed[choice->removed_count++] = k;
        else
            choice->kept[choice->kept_count++] = k;
    if (rule.names_labels && choice->removed_count == 0)
        context_note(cx, "no component has such a label, so nothing is removed");
    else if (list && !list[strspn(list, SEPARATORS)])
        context_note(cx, "the list after --remove is empty, so nothing is removed");
    return STATUS_OK;
}
