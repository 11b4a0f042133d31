/* Lists of recordings: each line has one path, or several recordings to be joined. */
#include "batch/parts.h"

#include "formats/text_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define QUOTES "\"'"
#define SEPARATORS " \t,;"

struct collector {
    struct context *cx;
    struct batch_source **end;
    int64_t count;
};

static enum status add_file(struct collector *collector, const char *path, struct paths runs) {
    struct batch_source *file = context_alloc(collector->cx, 1, sizeof *file);
    if (!file || !(file->path = context_format(collector->cx, "%s", path)))
        return FAIL_MEMORY(collector->cx);
    file->runs = runs;
    *collector->end = file;
    collector->end = &file->next;
    collector->count++;
    return STATUS_OK;
}

/* Narrows the line in place; the result is empty for a blank line or a comment. */
static char *trimmed(char *line) {
    if (strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        line += strlen(BYTE_ORDER_MARK);
    line = text_next(&line, "");
    return *line == '#' ? line + strlen(line) : line;
}

static char *unquoted(char *line) {
    size_t length = strlen(line);
    bool quoted = length >= 2 && strchr(QUOTES, *line) && line[length - 1] == *line;
    line[length - quoted] = '\0';
    return line + quoted;
}

/* Cuts off the first recording's name, or gives null. Without quotes, a name ends at the first
 * separator that follows a recording's extension, so that it may hold spaces. */
static char *next_recording(char **rest) {
    char *name = *rest, *end = strchr(QUOTES, *name) ? strchr(name + 1, *name) : NULL;
    if (end) {
        *end = '\0';
        *rest = end + 1 + strspn(end + 1, SEPARATORS);
        return recording_describes_itself(name + 1) ? name + 1 : NULL;
    }
    for (end = name; *end;) {
        end += 1 + strcspn(end + 1, SEPARATORS);
        char separator = *end;
        *rest = end + strspn(end, SEPARATORS);
        *end = '\0';
        if (recording_describes_itself(name))
            return name;
        *end = separator;
    }
    return NULL;
}

/* Two or more, or none. A line that is the name of a file is never split. */
static struct paths runs_on(struct context *cx, const char *line) {
    struct paths runs = {0}, none = {0};
    char *rest = context_format(cx, "%s", line), *whole = context_format(cx, "%s", line);
    if (!rest || !whole || !strpbrk(line, SEPARATORS) || path_is_listed(unquoted(whole)))
        return none;
    while (*rest) {
        const char *name = next_recording(&rest);
        if (!name)
            return none;
        paths_add(cx, &runs, name);
    }
    return runs.count > 1 ? runs : none;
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
        char *line = trimmed(strsep(&text, "\r\n"));
        struct paths runs = runs_on(collector->cx, line);
        const char *path = runs.count ? line : unquoted(line);
        if (*path)
            TRY(add_file(collector, path, runs));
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
                            : add_file(&collector, source->path, (struct paths){0}));
    *count = collector.count;
    if (*count == 0)
        return FAIL(cx, STATUS_SCRIPT,
                    "there are no recordings: name scripts or recordings, or a --list of them");
    return STATUS_OK;
}

static const char *line_of_runs(struct context *cx, struct paths runs) {
    const char *line = runs.count > 1 ? "" : runs.items[0];
    for (int64_t r = 0; line && runs.count > 1 && r < runs.count; r++) {
        char quote = strchr(runs.items[r], '"') ? '\'' : '"';
        line = context_format(cx, "%s%s%c%s%c", line, r ? " " : "", quote, runs.items[r], quote);
    }
    return line;
}

enum status batch_list_line(struct context *cx, const struct batch_entry *entry,
                            const char **line) {
    const struct batch_source *source = entry->source;
    const char *name = source->stem ? line_of_runs(cx, source->runs) : entry->name;
    if (!name)
        return FAIL_MEMORY(cx);
    if (strpbrk(name, "\r\n"))
        return FAIL(cx, STATUS_SCRIPT, "a list cannot hold a name with a line break: %s", name);
    char *trial = context_format(cx, "%s", name);
    if (!trial)
        return FAIL_MEMORY(cx);
    bool comes_back = entry->is_joined ||
                      (strcmp(unquoted(trimmed(trial)), name) == 0 && runs_on(cx, name).count == 0);
    *line = comes_back ? name : context_format(cx, "\"%s\"", name);
    return *line ? STATUS_OK : FAIL_MEMORY(cx);
}
