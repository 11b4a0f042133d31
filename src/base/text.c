#include "base/text.h"

#include <iconv.h>
#include <string.h>

struct encoding {
    const char *name;
    size_t unit;
    const char *replacement;
    size_t replacement_bytes;
};

static const struct encoding utf8 = {"UTF-8", 1, "\xEF\xBF\xBD", 3};
static const struct encoding windows = {"CP1252", 1, "?", 1};
static const struct encoding utf16 = {"UTF-16LE", 2, "\xFD\xFF", 2};

static char *convert(struct context *cx, const struct encoding *from, const struct encoding *to,
                     const void *source, size_t *bytes) {
    size_t room = 2 * *bytes;
    char *converted = context_alloc(cx, (int64_t)room + 1, 1);
    if (!converted)
        return NULL;
    iconv_t converter = iconv_open(to->name, from->name);
    if ((intptr_t)converter == -1) {
        cx->arena.exhausted = true;
        return NULL;
    }
    char *in = (char *)source, *out = converted;
    while (iconv(converter, &in, bytes, &out, &room) == (size_t)-1) {
        out = mempcpy(out, to->replacement, to->replacement_bytes);
        room -= to->replacement_bytes;
        in += from->unit;
        *bytes -= from->unit;
    }
    iconv_close(converter);
    *bytes = (size_t)(out - converted);
    return converted;
}

const char *text_from_utf16(struct context *cx, const uint16_t *units, size_t count) {
    size_t bytes = count * sizeof *units;
    return convert(cx, &utf16, &utf8, units, &bytes);
}

/* By way of UTF-16, since glibc's UTF-8 admits codes past U+10FFFF and JSON's does not. */
const char *text_as_utf8(struct context *cx, const char *bytes) {
    size_t length = strlen(bytes);
    const char *wide = convert(cx, &utf8, &utf16, bytes, &length);
    return wide ? convert(cx, &utf16, &utf8, wide, &length) : NULL;
}

char *text_from_windows(struct context *cx, const char *bytes) {
    size_t length = strlen(bytes), ascii = 0;
    while (ascii < length && (unsigned char)bytes[ascii] < 0x80)
        ascii++;
    if (ascii == length) /* opening a converter for each label took longer than all the rest */
        return arena_copy(&cx->arena, bytes, (int64_t)length + 1, 1);
    const char *wide = convert(cx, &windows, &utf16, bytes, &length);
    return wide ? convert(cx, &utf16, &utf8, wide, &length) : NULL;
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
