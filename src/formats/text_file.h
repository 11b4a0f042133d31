/* The text files that describe a recording. `role` names the file in messages. */
#ifndef CUDAICA_TEXT_FILE_H
#define CUDAICA_TEXT_FILE_H

#include "base/context.h"

/* The whole text, without a byte-order mark. */
enum status text_file_read(struct context *cx, const char *role, const char *path,
                           int64_t most_bytes, char **text);

/* Cuts off what comes before the first of the `separators`, and trims its blanks. `*rest` is null
 * after the last piece, and then the pieces are empty. */
char *text_next(char **rest, const char *separators);

/* NaN unless the text is one finite number. A decimal comma will do. */
double text_number(const char *text);

#endif
