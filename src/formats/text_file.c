#include "formats/text_file.h"

#include "formats/raw_file.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define BLANKS " \t"

enum status text_file_read(struct context *cx, const char *role, const char *path,
                           int64_t most_bytes, char **text) {
    int64_t bytes;
    TRY(raw_file_size(cx, role, path, &bytes));
    if (bytes > most_bytes)
        return FAIL(cx, STATUS_DATA, "%s %s is past the limit of %" PRId64 " MB", role, path,
                    most_bytes >> 20);
    *text = context_alloc(cx, bytes + 1, 1);
    if (!*text)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, role, path, 0, bytes, *text));
    while (bytes > 0 && !(*text)[bytes - 1]) /* a recorder that crashed leaves zeros */
        bytes--;
    if ((int64_t)strlen(*text) != bytes)
        return FAIL(cx, STATUS_DATA, "%s %s is binary or UTF-16, not plain text; save it as UTF-8",
                    role, path);
    if (strncmp(*text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
        *text += strlen(BYTE_ORDER_MARK);
    return STATUS_OK;
}

char *text_next(char **rest, const char *separators) {
    static char nothing[1];
    if (!*rest)
        return nothing;
    char *piece = strsep(rest, separators);
    piece += strspn(piece, BLANKS);
    for (size_t length = strlen(piece); length > 0 && strchr(BLANKS, piece[length - 1]);)
        piece[--length] = '\0';
    return piece;
}

double text_number(const char *text) {
    char copy[64], *end;
    if (snprintf(copy, sizeof copy, "%s", text) >= (int)sizeof copy)
        return NAN;
    char *comma = strchr(copy, ',');
    if (comma)
        *comma = '.';
    double number = strtod(copy, &end);
    return end > copy && !*end && isfinite(number) ? number : NAN;
}
