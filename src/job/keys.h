/* The one table of keys behind scripts, --KEY options, --help and the settings echo. */
#ifndef CUDAICA_KEYS_H
#define CUDAICA_KEYS_H

#include "base/setting.h"
#include "job/library.h"

enum key_role {
    KEY_PLAIN,
    KEY_INPUT,  /* a path that is read */
    KEY_OUTPUT, /* a path that is written */
    KEY_OPTION, /* the library's option of this name, which gives its values, default and help */
};

enum { MAX_KEY_NAMES = 3, KEY_TEXT_BYTES = SETTING_TEXT_BYTES };

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): in the order that the table is read */
struct key {
    const char *names[MAX_KEY_NAMES + 1]; /* the name, then its aliases */
    enum key_role role;
    struct setting setting; /* in struct job */
    bool required;
    bool told_by_file;       /* not required of a recording that describes itself */
    bool incidental;         /* changes no result beyond rounding, so a rerun may differ in it */
    bool has_no_effect;      /* and is not shown among the settings */
    bool varies_runs;        /* so it applies to starts and bootstraps, whatever the algorithm */
    const char *needs;       /* an option that the algorithm must heed for this key to apply */
    const char *folder_mark; /* if the path begins a struct output_folder */
    const char *fallback;    /* the default of a key that is no option; see job/defaults.h */
    const char *heading;     /* of the group of keys that begins here */
    const char *help;
};

extern const struct key job_keys[];
extern const int job_key_count;

/* By name or alias, in any letter case; null if unknown. */
const struct key *key_find(const char *name);
const struct key *key_nearest(const char *name);

/* The key of which an unknown name is a plain misspelling, or null. */
const struct key *key_misspelled_as(const char *name);

/* Parses `text` whole into the job. `origin` is a line number or GIVEN_AS_OPTION. */
enum status key_set(struct context *cx, struct job *job, const struct key *key, const char *text,
                    int origin);

/* The value as a script would say it; null for a path that is not set. */
const char *key_text(const struct job *job, const struct key *key, char buffer[KEY_TEXT_BYTES]);

/* The path that a key of type KEY_INPUT or KEY_OUTPUT holds; null for any other key. A folder that
 * exists gives the file that stands for it. */
const char *key_path(const struct job *job, const struct key *key);

/* Whether the key has an effect, with the job's algorithm. */
bool key_applies(const struct job *job, const struct key *key);

static inline bool key_is_given(const struct job *job, const struct key *key) {
    return job->given[key - job_keys] != NOT_GIVEN;
}

const char *key_help(const struct key *key);

/* What the key accepts, as a phrase. */
const char *key_values(const struct key *key, char buffer[SETTING_PHRASE_BYTES]);

/* As setting_type_name. */
const char *key_type(const struct key *key);

#endif
