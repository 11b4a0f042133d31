/* A BrainVision header or marker file: lines of KEY=VALUE under the names of sections. */
#ifndef CUDAICA_BRAINVISION_SECTIONS_H
#define CUDAICA_BRAINVISION_SECTIONS_H

#include "formats/recording.h"

/* Lines of the comment that hold what the format has no key for. */
#define LINE_FREQUENCY_KEY "Line frequency in Hz: "
#define HISTORY_KEY "History: "

struct entry {
    const char *section, *key;
    char *value;
};

struct sections {
    struct entry *entries;
    int64_t count;
    char *comment; /* the free text at the end, or null */
};

/* Whether the text starts with the line that names the format. */
bool sections_recognise(const char *text);

/* The values are in UTF-8. */
enum status sections_read(struct context *cx, const char *role, const char *path,
                          int64_t most_bytes, struct sections *sections);

/* Names match in any letter case. `absent` is given for an empty value too. */
const char *sections_find(const struct sections *sections, const char *section, const char *key,
                          const char *absent);

/* N, for a key of that section which is `prefix` and a number N from 1; else 0. */
int64_t entry_number(const struct entry *entry, const char *section, const char *prefix);

/* The next of a value's fields, as text_next gives it, with its own commas restored. */
char *entry_next_field(char **rest);

#endif
