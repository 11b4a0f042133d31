/* Text from files and file names, which may hold any bytes. Results belong to the context, and
 * are null only if it is exhausted. */
#ifndef CUDAICA_TEXT_H
#define CUDAICA_TEXT_H

#include "base/context.h"

#include <stdio.h>

/* Valid UTF-8: each byte that is not becomes U+FFFD. */
const char *text_as_utf8(struct context *cx, const char *bytes);
char *text_from_windows(struct context *cx, const char *bytes); /* code page 1252 */
char *text_from_utf16(struct context *cx, const uint16_t *units, size_t count);
uint16_t *text_as_utf16(struct context *cx, const char *bytes, size_t *count);

/* For a terminal or a log: each control character becomes '?', so that a label or a file's name
 * can neither steer the one nor forge a line of the other. The context's messages are plain
 * already. */
void text_make_plain(char *text);
void text_put_plain(FILE *stream, const char *text);

#endif
