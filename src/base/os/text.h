/* Conversions between encodings. What is not valid becomes a replacement character. Each returns
 * the length of its result, or -1 if memory runs out. */
#ifndef CUDAICA_OS_TEXT_H
#define CUDAICA_OS_TEXT_H

#include <stddef.h>
#include <stdint.h>

enum os_encoding { OS_UTF8, OS_CODE_PAGE_1252 };

/* Needs room for `count` units. */
int64_t os_to_utf16(enum os_encoding encoding, const char *bytes, size_t count, uint16_t *units);

/* Needs room for three bytes a unit. */
int64_t os_to_utf8(const uint16_t *units, size_t count, char *bytes);

#endif
