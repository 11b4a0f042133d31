#include "job/keys.h"

#include "base/os/files.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

const struct key *key_find(const char *name) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *known = key->names; *known; known++)
            if (strcasecmp(name, *known) == 0)
                return key;
    return NULL;
}

static size_t fewer(size_t one, size_t other) {
    return one < other ? one : other;
}

static bool is_same_letter(char one, char other) {
    return tolower((unsigned char)one) == tolower((unsigned char)other);
}

/* A slip adds, drops or replaces a letter, or swaps two. */
static size_t count_slips(const char *typed, const char *known) {
    size_t slips[KEY_TEXT_BYTES][KEY_TEXT_BYTES];
    size_t rows = strnlen(typed, KEY_TEXT_BYTES - 1), columns = strnlen(known, KEY_TEXT_BYTES - 1);
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t least = i + j;
            if (i > 0 && j > 0)
                least = fewer(1 + fewer(slips[i - 1][j], slips[i][j - 1]),
                              slips[i - 1][j - 1] + !is_same_letter(typed[i - 1], known[j - 1]));
            if (i > 1 && j > 1 && is_same_letter(typed[i - 1], known[j - 2]) &&
                is_same_letter(typed[i - 2], known[j - 1]))
                least = fewer(least, 1 + slips[i - 2][j - 2]);
            slips[i][j] = least;
        }
    return slips[rows][columns];
}

static const struct key *find_nearest(const char *name, size_t *least) {
    const struct key *nearest = job_keys;
    *least = SIZE_MAX;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *known = key->names; *known; known++) {
            size_t slips = count_slips(name, *known);
            nearest = slips < *least ? key : nearest;
            *least = fewer(*least, slips);
        }
    return nearest;
}

const struct key *key_nearest(const char *name) {
    size_t slips;
    return find_nearest(name, &slips);
}

/* Short words lie close together: "ica" is no slip for "pca", nor AMICA's "rejint" for "reject". */
const struct key *key_misspelled_as(const char *name) {
    size_t slips, length = strlen(name);
    const struct key *nearest = find_nearest(name, &slips);
    if (length < 4 && !is_same_letter(*name, *nearest->names[0]))
        return NULL;
    return slips <= (length < 8 ? 1U : 2U) ? nearest : NULL;
}

/* The library checks the value, and gives its usual spelling. */
static enum status set_option(struct context *cx, struct job *job, const struct key *key,
                              const char *text) {
    cudaica_options *options = cudaica_options_new();
    enum status status = from_library(cx, cudaica_options_set(options, key->names[0], text));
    if (status == STATUS_OK)
        job->options[key - job_keys] =
            context_format(cx, "%s", cudaica_options_get(options, key->names[0]));
    cudaica_options_free(options);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : status;
}

static struct output_folder *folder_of(const struct job *job, const struct key *key) {
    return (struct output_folder *)((const char *)job + key->setting.offset);
}

static enum status settle_folder(struct context *cx, const struct key *key,
                                 struct output_folder *folder) {
    int length = (int)strlen(folder->path);
    while (length > 1 && os_is_separator(folder->path[length - 1]))
        length--;
    folder->mark = context_format(cx, "%.*s/%s", length, folder->path, key->folder_mark);
    folder->path = context_format(cx, "%.*s", length, folder->path);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

enum status key_set(struct context *cx, struct job *job, const struct key *key, const char *text,
                    int origin) {
    TRY(key->role == KEY_OPTION ? set_option(cx, job, key, text)
                                : setting_parse(cx, &key->setting, key->names[0], text, job));
    job->given[key - job_keys] = origin;
    return key->folder_mark ? settle_folder(cx, key, folder_of(job, key)) : STATUS_OK;
}

const char *key_text(const struct job *job, const struct key *key, char buffer[KEY_TEXT_BYTES]) {
    return key->role == KEY_OPTION ? job->options[key - job_keys]
                                   : setting_text(&key->setting, job, buffer);
}

static bool is_path(const struct key *key) {
    return key->role == KEY_INPUT || key->role == KEY_OUTPUT;
}

const char *key_path(const struct job *job, const struct key *key) {
    const char *path = is_path(key) ? setting_text(&key->setting, job, NULL) : NULL;
    if (!path || !key_applies(job, key))
        return NULL;
    return key->folder_mark && os_exists(path) ? folder_of(job, key)->mark : path;
}

bool key_applies(const struct job *job, const struct key *key) {
    const char *option = key->role == KEY_OPTION ? key->names[0] : key->needs;
    if (key->varies_runs && job_has_several_runs(job))
        return true;
    return !key->has_no_effect &&
           (!option || cudaica_option_is_heeded(job_option(job, "algorithm"), option));
}

const char *key_help(const struct key *key) {
    return key->role == KEY_OPTION ? cudaica_option_fact(key->names[0], "help") : key->help;
}

const char *key_values(const struct key *key, char buffer[SETTING_PHRASE_BYTES]) {
    if (key->role != KEY_PLAIN)
        return is_path(key) ? "a path" : cudaica_option_fact(key->names[0], "values");
    setting_describe(&key->setting, buffer);
    return buffer;
}

const char *key_type(const struct key *key) {
    return key->role == KEY_OPTION ? cudaica_option_fact(key->names[0], "type")
                                   : setting_type_name(&key->setting);
}
