#include "base/os/text.h"

#include <iconv.h>
#include <string.h>

/* Returns the bytes written. `unit` is the size of what is skipped where the source is invalid. */
static int64_t convert(const char *from, const char *to, size_t unit, const char *replacement,
                       const void *source, size_t bytes, void *converted) {
    iconv_t converter = iconv_open(to, from);
    if ((intptr_t)converter == -1)
        return -1;
    char *in = (char *)source, *out = converted;
    size_t room = 2 * bytes;
    while (iconv(converter, &in, &bytes, &out, &room) == (size_t)-1) {
        out = mempcpy(out, replacement, strlen(replacement));
        room -= strlen(replacement);
        in += unit;
        bytes -= unit;
    }
    iconv_close(converter);
    return out - (char *)converted;
}

int64_t os_to_utf16(enum os_encoding encoding, const char *bytes, size_t count, uint16_t *units) {
    int64_t written = convert(encoding == OS_UTF8 ? "UTF-8" : "CP1252", "UTF-16LE", 1, "\xFD\xFF",
                              bytes, count, units);
    return written < 0 ? -1 : written / 2;
}

int64_t os_to_utf8(const uint16_t *units, size_t count, char *bytes) {
    return convert("UTF-16LE", "UTF-8", 2, "\xEF\xBF\xBD", units, 2 * count, bytes);
}
