#include "base/os/text.h"

#include "base/os/windows/win32.h"

int64_t os_to_utf16(enum os_encoding encoding, const char *bytes, size_t count, uint16_t *units) {
    if (count > INT_MAX)
        return -1;
    UINT page = encoding == OS_UTF8 ? CP_UTF8 : 1252;
    return MultiByteToWideChar(page, 0, bytes, (int)count, units, (int)count);
}

int64_t os_to_utf8(const uint16_t *units, size_t count, char *bytes) {
    if (count > INT_MAX / 3)
        return -1;
    return WideCharToMultiByte(CP_UTF8, 0, units, (int)count, bytes, 3 * (int)count, NULL, NULL);
}
