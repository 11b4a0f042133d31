#include "formats/brainvision/sections.h"

#include "base/text.h"
#include "formats/text_file.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool sections_recognise(const char *text) {
    const char *brain = strcasestr(text, "Brain");
    if (!brain || brain - text > 16) /* past a byte-order mark and blanks */
        return false;
    return strncasecmp(brain + 5 + (brain[5] == ' '), "Vision", 6) == 0;
}

/* The free text of [Comment] comes last, and may look like anything. */
static void parse(char *text, struct sections *sections) {
    const char *section = "";
    while (text && strcasecmp(section, "Comment") != 0) {
        char *line = text_next(&text, "\r\n");
        if (*line == '[') {
            line++;
            section = text_next(&line, "]");
        } else if (*line != ';' && strchr(line, '=')) {
            const char *key = text_next(&line, "=");
            sections->entries[sections->count++] =
                (struct entry){section, key, text_next(&line, "")};
        }
    }
    sections->comment = text;
}

enum status sections_read(struct context *cx, const char *role, const char *path,
                          int64_t most_bytes, struct sections *sections) {
    char *text;
    TRY(text_file_read(cx, role, path, most_bytes, &text));
    if (!sections_recognise(text) && !strcasestr(text, "[Common Infos]") &&
        !strcasestr(text, "[Marker Infos]"))
        return FAIL(cx, STATUS_DATA,
                    "%s %s is not BrainVision's: it does not begin with 'Brain Vision'", role,
                    path);
    int64_t most = 0;
    for (const char *at = text; *at; at++)
        most += *at == '=';
    *sections = (struct sections){context_alloc(cx, most, sizeof(struct entry)), .count = 0};
    if (!sections->entries)
        return FAIL_MEMORY(cx);
    const char *valid = text_as_utf8(cx, text);
    bool is_valid = valid && strcmp(valid, text) == 0;
    parse(text, sections);
    if (!is_valid ||
        strcasecmp(sections_find(sections, "Common Infos", "Codepage", ""), "ANSI") == 0)
        for (int64_t i = 0; i < sections->count; i++)
            sections->entries[i].value = text_from_windows(cx, sections->entries[i].value);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

const char *sections_find(const struct sections *sections, const char *section, const char *key,
                          const char *absent) {
    for (int64_t i = 0; i < sections->count; i++) {
        const struct entry *entry = &sections->entries[i];
        if (strcasecmp(entry->key, key) == 0 && strcasecmp(entry->section, section) == 0)
            return *entry->value ? entry->value : absent;
    }
    return absent;
}

int64_t entry_number(const struct entry *entry, const char *section, const char *prefix) {
    char *end;
    if (strcasecmp(entry->section, section) != 0 ||
        strncasecmp(entry->key, prefix, strlen(prefix)) != 0)
        return 0;
    int64_t number = strtoll(entry->key + strlen(prefix), &end, 10);
    return *end || number < 1 ? 0 : number;
}

char *entry_next_field(char **rest) {
    char *field = text_next(rest, ","), *out = strstr(field, "\\1");
    if (!out)
        return field;
    for (const char *in = out; *in;) {
        bool is_comma = in[0] == '\\' && in[1] == '1';
        *out++ = (char)(is_comma ? ',' : *in);
        in += 1 + is_comma;
    }
    *out = '\0';
    return field;
}
