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

static size_t edit_distance(const char *typed, const char *known) {
    size_t row[KEY_TEXT_BYTES], length = strnlen(known, KEY_TEXT_BYTES - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < KEY_TEXT_BYTES && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool same = tolower((unsigned char)typed[i]) == tolower((unsigned char)known[j - 1]);
            size_t replaced = diagonal + !same;
            size_t gapped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < gapped ? replaced : gapped;
        }
    }
    return row[length];
}

const struct key *key_nearest(const char *name) {
    const struct key *nearest = job_keys;
    size_t least = SIZE_MAX;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *known = key->names; *known; known++) {
            size_t distance = edit_distance(name, *known);
            if (distance < least) {
                least = distance;
                nearest = key;
            }
        }
    return nearest;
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

const char *key_default(const struct key *key, enum dialect dialect) {
    if (dialect == DIALECT_BINICA && key->binica_fallback)
        return key->binica_fallback;
    if (dialect == DIALECT_NO_SCRIPT && key->scriptless_fallback)
        return key->scriptless_fallback;
    if (key->role == KEY_OPTION && (dialect == DIALECT_NO_SCRIPT || !key->fallback))
        return cudaica_option_fact(key->names[0], "default");
    return key->fallback;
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
