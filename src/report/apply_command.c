#include "report/apply_command.h"

#include "base/os/process.h"
#include "base/text.h"
#include "results/shared_paths.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

static bool is_control(unsigned char byte) {
    return byte < ' ' || byte == 0x7f;
}

/* A page cannot carry control characters, or bytes that are not UTF-8. */
static bool needs_escapes(struct context *cx, const char *path) {
    const char *shown = text_as_utf8(cx, path);
    for (const char *at = path; *at; at++)
        if (is_control((unsigned char)*at))
            return true;
    return !shown || strcmp(shown, path) != 0;
}

static void put_escaped(FILE *line, const char *path) {
    fputs("$'", line);
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        fprintf(line, is_control(*at) || *at > 0x7f || strchr("'\\!", *at) ? "\\%03o" : "%c", *at);
    fputc('\'', line);
}

/* csh expands ! even between single quotes. */
static void put_quoted(FILE *line, const char *path) {
    fputc('\'', line);
    for (const char *at = path; *at; at++)
        fprintf(line, *at == '\'' || *at == '!' ? "'\\%c'" : "%c", *at);
    fputc('\'', line);
}

/* Between double quotes cmd still acts on % and !, and PowerShell on $, ` and curly quotes. Those
 * become a wildcard, which cudaica expands itself. */
static void put_quoted_for_cmd(FILE *line, const char *path) {
    fputc('"', line);
    for (const char *at = path; *at; at++) {
        bool is_curly = strncmp(at, "\xE2\x80", 2) == 0 && at[2] && strchr("\x9C\x9D\x9E", at[2]);
        fputc(is_curly                                                  ? '*'
              : strchr("%!$`\"", *at) || is_control((unsigned char)*at) ? '?'
                                                                        : *at,
              line);
        at += is_curly ? 2 : 0;
    }
    fputc('"', line);
}

static void put_word(struct context *cx, FILE *line, const char *path) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./";
    if (!path[strspn(path, plain)])
        fputs(path, line);
    else if (OS_SHELL_IS_CMD)
        put_quoted_for_cmd(line, path);
    else if (needs_escapes(cx, path))
        put_escaped(line, path);
    else
        put_quoted(line, path);
}

/* The marks of a shared path stay outside the quotes, for the shell to expand. */
static void put_path(struct context *cx, FILE *line, const char *path) {
    const char *user = strncmp(path, "../", 3) == 0 ? strstr(path, USER_MARK) : NULL;
    fputs(*path == '-' ? " ./" : " ", line);
    if (strncmp(path, HOME_MARK, strlen(HOME_MARK)) == 0) {
        fputs(OS_SHELL_IS_CMD ? "\"%USERPROFILE%\"/" : HOME_MARK, line);
        path += strlen(HOME_MARK);
    } else if (user) {
        const char *before = context_format(cx, "%.*s", (int)(user - path), path);
        put_word(cx, line, before ? before : "");
        fputs(OS_SHELL_IS_CMD ? "/\"%USERNAME%\"/" : USER_MARK, line);
        path = user + strlen(USER_MARK);
    }
    put_word(cx, line, path);
}

static bool runs_share_a_name(struct context *cx, const struct report *report) {
    struct paths names = {0};
    for (int64_t run = 0; run < report->recording->input.runs; run++)
        paths_add(cx, &names, path_with_extension(cx, basename(report->runs[run].file), ""));
    for (int64_t one = 0; one < names.count; one++)
        for (int64_t other = 0; other < one; other++)
            if (strcasecmp(names.items[one], names.items[other]) == 0)
                return true;
    return false;
}

/* Beside the results, since the recording's folder may be read-only. In a folder each run keeps its
 * name, which BIDS tools depend on. */
static const char *cleaned_name(struct context *cx, const struct report *report, int64_t first,
                                int64_t count) {
    const struct input *input = &report->recording->input;
    if (count < input->runs)
        return context_format(cx, "%s_clean/%" PRId64 "/", report->stem, first + 1);
    return context_format(cx, "%s_clean%s", report->stem,
                          count > 1                ? "/"
                          : input->sample_rate > 0 ? ".set"
                                                   : ".fdt");
}

static void put_line(struct context *cx, FILE *line, const struct report *report, int64_t first,
                     int64_t count, const char *removal) {
    const char *cleaned = cleaned_name(cx, report, first, count);
    fputs("cudaica apply", line);
    put_path(cx, line, report->stem);
    for (int64_t run = first; run < first + count; run++)
        put_path(cx, line, report->runs[run].file);
    fprintf(line, " --result %08" PRIx32 "%s -o", report->output_checksum, removal);
    put_path(cx, line, cleaned ? cleaned : "");
}

char *apply_command(struct context *cx, const struct report *report, const char *removal) {
    char *text = NULL;
    size_t bytes;
    FILE *lines = open_memstream(&text, &bytes);
    if (!lines)
        return NULL;
    int64_t runs = report->recording->input.runs, count = runs_share_a_name(cx, report) ? 1 : runs;
    for (int64_t run = 0; run < runs; run += count) {
        fputs(run ? "\n" : "", lines);
        put_line(cx, lines, report, run, count, removal);
    }
    char *command = fclose(lines) == 0 ? context_format(cx, "%s", text) : NULL;
    free(text);
    return command;
}
