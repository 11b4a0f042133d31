/* A typed field of a structure, and its value as text. The library's options and a job's keys are
 * tables of these. */
#ifndef CUDAICA_BASE_SETTING_H
#define CUDAICA_BASE_SETTING_H

#include "base/context.h"

enum setting_type {
    SETTING_TEXT,
    SETTING_INTEGER, /* a number in range, or one of the words */
    SETTING_BYTES,   /* a whole number, or a number with K, M or G */
    SETTING_REAL,
    SETTING_SWITCH, /* on or off in any usual spelling, or one of the words */
    SETTING_WORD,   /* one of the words only */
};

struct setting_word {
    const char *word;
    int64_t value;
};

enum { MAX_SETTING_WORDS = 3, SETTING_TEXT_BYTES = 64, SETTING_PHRASE_BYTES = 256 };
#define LARGEST_EXACT_INTEGER 9007199254740991.0

/* The field is a string, a double if real, and else an int64_t. */
struct setting {
    enum setting_type type;
    size_t offset;
    double least, most;
    bool zero_is_default; /* 0 is legal outside the range */
    struct setting_word words[MAX_SETTING_WORDS + 1];
    const char *(*word_at)(int64_t value); /* in place of `words`, for those of another table */
};

/* Parses `text` whole. `name` is for messages. A string is copied into the context. */
enum status setting_parse(struct context *cx, const struct setting *setting, const char *name,
                          const char *text, void *structure);

/* The value as a script would say it; null for a string that is not set. */
const char *setting_text(const struct setting *setting, const void *structure,
                         char buffer[SETTING_TEXT_BYTES]);

/* "text", "integer", "real", "switch" or "word". */
const char *setting_type_name(const struct setting *setting);

/* What it accepts, as a phrase. */
void setting_describe(const struct setting *setting, char text[SETTING_PHRASE_BYTES]);

#endif
