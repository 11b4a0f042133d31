/* The one table of keys behind scripts, --KEY options, --help and the settings echo. */
#ifndef CUDAICA_KEYS_H
#define CUDAICA_KEYS_H

#include "job/job.h"

enum key_type {
    KEY_INPUT,  /* a path that is read */
    KEY_OUTPUT, /* a path that is written */
    KEY_TEXT,
    KEY_INTEGER, /* a number in range, or one of the key's words */
    KEY_BYTES,   /* a whole number, or a number with K, M or G */
    KEY_REAL,
    KEY_SWITCH, /* on or off in any usual spelling, or one of the key's words */
    KEY_WORD,   /* one of the key's words only */
};

struct key_word {
    const char *word;
    int64_t value;
};

enum { MAX_KEY_NAMES = 3, MAX_KEY_WORDS = 3, KEY_TEXT_BYTES = 64 };

struct key {
    const char *names[MAX_KEY_NAMES + 1]; /* the name, then its aliases */
    enum key_type type;
    bool required;
    bool told_by_set;     /* not required of an EEGLAB set */
    bool incidental;      /* changes no result beyond rounding, so a rerun may differ in it */
    bool zero_is_default; /* 0 is legal outside the range */
    size_t offset;        /* in struct job */
    double least, most;
    struct key_word words[MAX_KEY_WORDS + 1];
    const char *fallback;           /* the default, as a script would say it */
    const char *binica_fallback;    /* where a script on standard input differs */
    const char *no_script_fallback; /* where a job without a script differs */
    const char *former_fallback;    /* what that was in release 0.1, as key_text says it */
    const char *help;
};

extern const struct key job_keys[];
extern const int job_key_count;

/* By name or alias, in any letter case; null if unknown. */
const struct key *key_find(const char *name);
const struct key *key_nearest(const char *name);

/* Parses `text` whole into the job. `origin` is a line number or GIVEN_AS_OPTION. */
enum status key_set(struct context *cx, struct job *job, const struct key *key, const char *text,
                    int origin);

/* The value as a script would say it; null for a path that is not set. */
const char *key_text(const struct job *job, const struct key *key, char buffer[KEY_TEXT_BYTES]);

/* The path that a key of type KEY_INPUT or KEY_OUTPUT holds; null for any other key. */
const char *key_path(const struct job *job, const struct key *key);

/* Whether the job's algorithm reads the key. */
bool key_applies(const struct job *job, const struct key *key);

/* What the key accepts, as a phrase. */
void key_describe_values(const struct key *key, char *text, size_t size);

#endif
