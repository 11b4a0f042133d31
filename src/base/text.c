#include "base/text.h"

#include "base/os/text.h"

#include <string.h>

static uint16_t *widen(struct context *cx, enum os_encoding encoding, const char *bytes,
                       size_t *count) {
    size_t length = strlen(bytes);
    uint16_t *units = context_alloc(cx, (int64_t)length + 1, sizeof *units);
    int64_t written = units ? os_to_utf16(encoding, bytes, length, units) : -1;
    cx->arena.exhausted |= written < 0;
    *count = (size_t)written;
    return written < 0 ? NULL : units;
}

uint16_t *text_as_utf16(struct context *cx, const char *bytes, size_t *count) {
    return widen(cx, OS_UTF8, bytes, count);
}

char *text_from_utf16(struct context *cx, const uint16_t *units, size_t count) {
    char *bytes = context_alloc(cx, (int64_t)count + 1, 3);
    if (bytes && os_to_utf8(units, count, bytes) >= 0)
        return bytes;
    cx->arena.exhausted = true;
    return NULL;
}

static char *by_way_of_utf16(struct context *cx, enum os_encoding encoding, const char *bytes) {
    size_t count = 0;
    while (bytes[count] && (unsigned char)bytes[count] < 0x80)
        count++;
    if (!bytes[count]) /* opening a converter for each label took longer than all the rest */
        return arena_copy(&cx->arena, bytes, (int64_t)count + 1, 1);
    const uint16_t *units = widen(cx, encoding, bytes, &count);
    return units ? text_from_utf16(cx, units, count) : NULL;
}

/* glibc's UTF-8 admits codes past U+10FFFF, which JSON and UTF-16 do not. */
const char *text_as_utf8(struct context *cx, const char *bytes) {
    return by_way_of_utf16(cx, OS_UTF8, bytes);
}

char *text_from_windows(struct context *cx, const char *bytes) {
    return by_way_of_utf16(cx, OS_CODE_PAGE_1252, bytes);
}

/* The length of the control character at `text`, or 0. Terminals obey U+0080 to U+009F too. */
static size_t control_bytes(const char *text) {
    const unsigned char *bytes = (const unsigned char *)text;
    if (bytes[0] == 0xC2 && bytes[1] >= 0x80 && bytes[1] <= 0x9F)
        return 2;
    return bytes[0] < ' ' || bytes[0] == 0x7F;
}

void text_make_plain(char *text) {
    char *out = text;
    while (*text) {
        size_t control = control_bytes(text);
        *out++ = (char)(control ? '?' : *text);
        text += control ? control : 1;
    }
    *out = '\0';
}

void text_put_plain(FILE *stream, const char *text) {
    while (*text) {
        size_t control = control_bytes(text);
        fputc(control ? '?' : *text, stream);
        text += control ? control : 1;
    }
}
