#include "job/script.h"

#include "job/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Past this many, the file is some other kind of text, and more warnings would bury that. */
enum { MAX_IGNORED_LINES = 200 };

/* Editors made for prose curl the quotes as they are typed. */
static const struct quotes {
    const char *opening, *closing;
} known_quotes[] = {{"\"", "\""}, {"'", "'"}, {u8"\u201C", u8"\u201D"}, {u8"\u2018", u8"\u2019"}};

struct parser {
    struct context *cx;
    struct job *job;
    const char *name;
    int line, ignored_lines;
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

/* The bytes of the blank at `text`, or 0. Text copied from a web page has no-break spaces. */
static size_t blank_bytes(const char *text) {
    if (starts_with(text, u8"\u00A0"))
        return 2;
    return *text && strchr(" \t\v\f", *text);
}

static char *skip_blanks(char *text) {
    while (blank_bytes(text))
        text += blank_bytes(text);
    return text;
}

static bool ends_line(char character) {
    return !character || strchr("#%!", character);
}

static enum status unquote(struct context *cx, const struct quotes *quotes, char **value) {
    char *inside = *value + strlen(quotes->opening), *closing = strstr(inside, quotes->closing);
    if (!closing)
        return FAIL(cx, STATUS_SCRIPT, "the quote in %.200s is never closed", *value);
    if (!ends_line(*skip_blanks(closing + strlen(quotes->closing))))
        return FAIL(cx, STATUS_SCRIPT, "text follows the closing quote in %.200s", *value);
    *closing = '\0';
    *value = inside;
    return STATUS_OK;
}

/* `*value` starts just after the key, and is narrowed in place. */
static enum status isolate_value(struct context *cx, char **value) {
    char *end = *value;
    if (*skip_blanks(end) == '=')
        end = skip_blanks(end) + 1;
    char *start = *value = skip_blanks(end);
    for (size_t i = 0; i < sizeof known_quotes / sizeof *known_quotes; i++)
        if (starts_with(start, known_quotes[i].opening))
            return unquote(cx, &known_quotes[i], value);

    while (*end) {
        char *next = skip_blanks(end);
        if (next > end && ends_line(*next))
            break;
        end = next + 1;
    }
    *(end > start ? end : start) = '\0';
    return STATUS_OK;
}

static bool is_sliding_window_key(const char *name) {
    static const char *const names[] = {"FrameWindow", "FrameStep", "EpochWindow", "EpochStep",
                                        "Baseline"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcasecmp(name, names[i]) == 0)
            return true;
    return false;
}

static enum status count_ignored_line(struct parser *parser) {
    if (++parser->ignored_lines <= MAX_IGNORED_LINES)
        return STATUS_OK;
    return FAIL(parser->cx, STATUS_SCRIPT,
                "more than %d lines have unknown or repeated keys: this is not an ICA script",
                MAX_IGNORED_LINES);
}

static enum status parse_line(struct parser *parser, char *line) {
    struct context *cx = parser->cx;
    line = skip_blanks(line);
    if (ends_line(*line))
        return STATUS_OK;

    char name[KEY_TEXT_BYTES];
    size_t name_length = 0;
    while (line[name_length] && line[name_length] != '=' && !blank_bytes(line + name_length))
        name_length++;
    snprintf(name, sizeof name, "%.*s", (int)name_length, line);
    if (is_sliding_window_key(name))
        return FAIL(cx, STATUS_SCRIPT, "%s asks for sliding-window ICA, which is not supported",
                    name);
    const struct key *key = key_find(name);
    if (!key && key_misspelled_as(name))
        return FAIL(cx, STATUS_SCRIPT, "there is no key '%s'; did you mean %s?", name,
                    key_misspelled_as(name)->names[0]);
    if (!key) {
        context_warn(cx, "%s line %d: unknown key '%s' is ignored; the nearest key is %s",
                     parser->name, parser->line, name, key_nearest(name)->names[0]);
        return count_ignored_line(parser);
    }

    int earlier = parser->job->given[key - job_keys];
    if (earlier == GIVEN_AS_OPTION)
        return STATUS_OK;
    if (earlier != NOT_GIVEN) {
        context_warn(cx, "%s line %d: %s is repeated; the value on line %d stands", parser->name,
                     parser->line, key->names[0], earlier);
        return count_ignored_line(parser);
    }
    char *value = line + name_length;
    TRY(isolate_value(cx, &value));
    return key_set(cx, parser->job, key, value, parser->line);
}

static enum status parse_next_line(struct parser *parser, const char **cursor, const char *end) {
    char line[MAX_LINE_BYTES + 1];
    size_t length = 0;
    const char *at = *cursor;
    if (end - at >= 3 && memcmp(at, "\xEF\xBB\xBF", 3) == 0) /* a byte-order mark */
        at += 3;
    for (; at < end && *at != '\n' && *at != '\r'; at++) {
        if (length == MAX_LINE_BYTES)
            return FAIL(parser->cx, STATUS_SCRIPT, "the line is past the limit of %d bytes",
                        MAX_LINE_BYTES);
        line[length++] = *at;
    }
    line[length] = '\0';
    if (at < end)
        at += end - at >= 2 && at[0] == '\r' && at[1] == '\n' ? 2 : 1;
    *cursor = at;
    return parse_line(parser, line);
}

enum status script_parse(struct context *cx, struct job *job, const char *text, size_t bytes,
                         const char *name) {
    if (memchr(text, '\0', bytes))
        return FAIL(cx, STATUS_SCRIPT,
                    "%s is binary or UTF-16, not a plain text script; save it as UTF-8", name);
    if (bytes >= 5 && memcmp(text, "{\\rtf", 5) == 0)
        return FAIL(cx, STATUS_SCRIPT, "%s is rich text; save it as plain text", name);
    if (bytes > MAX_SCRIPT_BYTES)
        return FAIL(cx, STATUS_SCRIPT, "%s is past the limit of %d bytes for a script", name,
                    MAX_SCRIPT_BYTES);
    struct parser parser = {.cx = cx, .job = job, .name = name};
    for (const char *cursor = text; cursor < text + bytes;) {
        parser.line++;
        enum status status = parse_next_line(&parser, &cursor, text + bytes);
        if (status != STATUS_OK)
            return FAIL(cx, status, "%s line %d: %s", name, parser.line, cx->messages.failure);
    }
    return STATUS_OK;
}

static enum status read_into(struct context *cx, struct job *job, FILE *stream, const char *name,
                             char *text) {
    size_t bytes = fread(text, 1, MAX_SCRIPT_BYTES + 1, stream);
    if (ferror(stream))
        return FAIL(cx, STATUS_SCRIPT, "cannot read the script %s: %s", name, strerror(errno));
    if (bytes == 0 && !job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "there is no script: %s is empty; see cudaica --help", name);
    return script_parse(cx, job, text, bytes, name);
}

/* The buffer is not the context's, because a batch keeps a context for each of its scripts. */
enum status script_read(struct context *cx, struct job *job, FILE *stream, const char *name) {
    char *text = malloc(MAX_SCRIPT_BYTES + 1);
    enum status status = text ? read_into(cx, job, stream, name, text) : FAIL_MEMORY(cx);
    free(text);
    return status;
}

enum status script_read_file(struct context *cx, struct job *job) {
    FILE *stream = fopen(job->script_file, "rb");
    if (!stream)
        return FAIL(cx, STATUS_SCRIPT, "cannot read the script %s: %s", job->script_file,
                    strerror(errno));
    enum status status = script_read(cx, job, stream, job->script_file);
    fclose(stream);
    return status;
}

static bool is_setting(char *line) {
    size_t name_length = strcspn(line, " \t=");
    bool has_value = line[name_length + strspn(line + name_length, " \t=")];
    line[name_length] = '\0';
    return has_value && key_find(line);
}

bool script_resembles(const char *text) {
    int lead = 0; /* of settings over other lines */
    if (starts_with(text, "\xEF\xBB\xBF"))
        text += 3;
    while (*text) {
        char copy[256];
        size_t length = strcspn(text, "\r\n");
        snprintf(copy, sizeof copy, "%.*s", (int)length, text);
        char *line = skip_blanks(copy);
        if (!ends_line(*line))
            lead += is_setting(line) ? 1 : -1;
        text += length + (text[length] != '\0');
    }
    return lead > 0;
}
