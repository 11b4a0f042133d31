/* Text from files and file names, which may hold any bytes. Results belong to the context, and
 * are null only if it is exhausted. */
#ifndef CUDAICA_TEXT_H
#define CUDAICA_TEXT_H

#include "context.h"

/* Valid UTF-8: each byte that is not becomes U+FFFD. */
const char *text_as_utf8(struct context *cx, const char *bytes);
const char *text_from_utf16(struct context *cx, const uint16_t *units, size_t count);

#endif
