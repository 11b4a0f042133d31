#include "apply/component_list.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define BLANKS " \t\r\n"
#define SEPARATORS BLANKS ",;[]"
#define EN_DASH "\xe2\x80\x93"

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

static enum status mark(struct context *cx, const char *list, int64_t components, bool *marks) {
    for (const char *at = list; *(at += strspn(at, SEPARATORS));) {
        int64_t first, last;
        const char *end = read_item(at, &first, &last);
        if (!end || first > last)
            return FAIL(cx, STATUS_SCRIPT,
                        "--remove: '%.*s' is no component's number or rising range; write a list "
                        "such as 1,4 or 1-3",
                        (int)strcspn(at, SEPARATORS), at);
        if (first < 1 || last > components)
            return FAIL(cx, STATUS_SCRIPT,
                        "--remove: '%.*s' is out of range; the components are numbered from 1 to "
                        "%" PRId64,
                        (int)(end - at), at, components);
        for (int64_t k = first - 1; k < last; k++)
            marks[k] = true;
        at = end;
    }
    return STATUS_OK;
}

enum status components_choose(struct context *cx, const char *list, int64_t components,
                              struct component_choice *choice) {
    bool *marks = context_alloc(cx, components, sizeof *marks);
    *choice = (struct component_choice){.removed = context_alloc(cx, components, sizeof(int64_t)),
                                        .kept = context_alloc(cx, components, sizeof(int64_t))};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(mark(cx, list ? list : "", components, marks));
    for (int64_t k = 0; k < components; k++)
        if (marks[k])
            choice->removed[choice->removed_count++] = k;
        else
            choice->kept[choice->kept_count++] = k;
    if (list && choice->removed_count == 0)
        context_note(cx, "the list after --remove is empty, so nothing is removed");
    return STATUS_OK;
}
