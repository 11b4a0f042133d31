/* Lists of recordings: one path on each line. */
#include "batch/parts.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BLANKS " \t"

struct collector {
    struct context *cx;
    struct batch_source **end;
    int64_t count;
};

static enum status add_file(struct collector *collector, const char *path) {
    struct batch_source *file = context_alloc(collector->cx, 1, sizeof *file);
    if (!file || !(file->path = context_format(collector->cx, "%s", path)))
        return FAIL_MEMORY(collector->cx);
    *collector->end = file;
    collector->end = &file->next;
    collector->count++;
    return STATUS_OK;
}

/* Narrows the line in place; the result is empty for a blank line or a comment. */
static const char *path_on(char *line) {
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, BLANKS);
    size_t length = *line == '#' ? 0 : strlen(line);
    while (length > 0 && strchr(BLANKS, line[length - 1]))
        length--;
    bool quoted = length >= 2 && strchr("\"'", *line) && line[length - 1] == *line;
    line[length - quoted] = '\0';
    return line + quoted;
}

static enum status add_lines(struct collector *collector, const char *list, char *text,
                             size_t bytes) {
    if (strlen(text) != bytes)
        return FAIL(collector->cx, STATUS_SCRIPT,
                    "the list %s is binary or UTF-16, not plain text; save it as UTF-8", list);
    if (strncmp(text, "{\\rtf", 5) == 0)
        return FAIL(collector->cx, STATUS_SCRIPT, "the list %s is rich text; save it as plain text",
                    list);
    while (text) {
        const char *path = path_on(strsep(&text, "\r\n"));
        if (*path)
            TRY(add_file(collector, path));
    }
    return STATUS_OK;
}

static enum status fail_reading(struct context *cx, const char *list) {
    return FAIL(cx, STATUS_SCRIPT, "cannot read the list %s: %s", list, strerror(errno));
}

static enum status add_list(struct collector *collector, const char *list) {
    FILE *stream = strcmp(list, "-") == 0 ? stdin : fopen(list, "rbe");
    if (!stream)
        return fail_reading(collector->cx, list);
    char *text = NULL;
    size_t room = 0;
    ssize_t bytes = getdelim(&text, &room, '\0', stream); /* all of a text file */
    enum status status = STATUS_OK;
    if (bytes > 0)
        status = add_lines(collector, list, text, (size_t)bytes);
    else if (!feof(stream))
        status = fail_reading(collector->cx, list);
    free(text);
    if (stream != stdin)
        fclose(stream);
    return status;
}

enum status list_expand(struct context *cx, const struct batch_source *sources,
                        struct batch_source **files, int64_t *count) {
    struct collector collector = {cx, files, 0};
    *files = NULL;
    for (const struct batch_source *source = sources; source; source = source->next)
        TRY(source->is_list ? add_list(&collector, source->path)
                            : add_file(&collector, source->path));
    *count = collector.count;
    if (*count == 0)
        return FAIL(cx, STATUS_SCRIPT,
                    "there are no recordings: name scripts or .set files, or a --list of them");
    return STATUS_OK;
}

enum status batch_list_line(struct context *cx, const char *name, const char **line) {
    if (strpbrk(name, "\r\n"))
        return FAIL(cx, STATUS_SCRIPT, "a list cannot hold a name with a line break: %s", name);
    char *trial = context_format(cx, "%s", name);
    if (!trial)
        return FAIL_MEMORY(cx);
    *line = strcmp(path_on(trial), name) == 0 ? name : context_format(cx, "\"%s\"", name);
    return *line ? STATUS_OK : FAIL_MEMORY(cx);
}
