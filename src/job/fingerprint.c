#include "job/fingerprint.h"

#include "base/text.h"
#include "formats/raw_file.h"
#include "job/keys.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 20 };

/* A job without a script lists here the keys that it left at a default which has changed, each
 * with its former value. A fingerprint that lacks the list is from before the change. */
#define FORMER "former defaults"

static json_t *list_former_defaults(struct context *cx, const struct job *job) {
    json_t *object = json_object();
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (key->former_fallback && key_applies(job, key) &&
            job->given[key - job_keys] == NOT_GIVEN)
            cx->arena.exhausted |=
                json_object_set_new(object, key->names[0], json_string(key->former_fallback)) != 0;
    return object;
}

static bool is_default(struct context *cx, const struct key *key, const char *text) {
    struct job plain = {0};
    char buffer[KEY_TEXT_BYTES];
    const char *usual = key_default(key, DIALECT_CUDAICA);
    return usual && key_set(cx, &plain, key, usual, NOT_GIVEN) == STATUS_OK &&
           strcmp(text, key_text(&plain, key, buffer)) == 0;
}

json_t *fingerprint_of(struct context *cx, const struct job *job) {
    struct job asked = *job;
    if (job->seed_was_drawn)
        asked.options[key_find("seed") - job_keys] = "random";
    json_t *object = json_object();
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        char buffer[KEY_TEXT_BYTES];
        const char *text = key_text(&asked, key, buffer);
        if (text && key_applies(job, key) && !key->incidental && !key_path(job, key) &&
            !is_default(cx, key, text))
            cx->arena.exhausted |= json_object_set_new(object, key->names[0],
                                                       json_string(text_as_utf8(cx, text))) != 0;
    }
    if (job->dialect == DIALECT_NO_SCRIPT)
        cx->arena.exhausted |=
            json_object_set_new(object, FORMER, list_former_defaults(cx, job)) != 0;
    return object;
}

static const char *value_in(json_t *fingerprint, const char *name) {
    const char *text = json_string_value(json_object_get(fingerprint, name));
    const struct key *key = key_find(name);
    const char *usual = key ? key_default(key, DIALECT_CUDAICA) : NULL;
    return text ? text : usual ? usual : "unset";
}

static bool had_former_default(json_t *stored, json_t *current, const char *name) {
    const char *former = json_string_value(json_object_get(json_object_get(current, FORMER), name));
    return former && !json_object_get(stored, FORMER) &&
           strcmp(former, value_in(stored, name)) == 0;
}

enum status fingerprint_restore_defaults(struct context *cx, json_t *stored, json_t *current,
                                         struct job *job) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (had_former_default(stored, current, key->names[0]))
            TRY(key_set(cx, job, key, key->former_fallback, NOT_GIVEN));
    return STATUS_OK;
}

const char *fingerprint_difference(struct context *cx, json_t *stored, json_t *current) {
    json_t *sides[] = {current, stored}, *value;
    const char *name;
    for (int side = 0; side < 2; side++)
        json_object_foreach(sides[side], name, value) {
            if (strcmp(name, FORMER) != 0 && !had_former_default(stored, current, name) &&
                !json_equal(value, json_object_get(sides[1 - side], name)))
                return context_format(cx, "%s %s, not %s", name, value_in(stored, name),
                                      value_in(current, name));
        }
    return NULL;
}

/* Contents count, not times: copying changes those, and some tools preserve them. */
json_t *fingerprint_of_file(struct context *cx, const char *path) {
    int64_t bytes;
    uLong crc = 0;
    if (raw_file_size(cx, "", path, &bytes) != STATUS_OK)
        return json_null();
    Bytef *piece = context_alloc(cx, bytes < PIECE_BYTES ? bytes : PIECE_BYTES, 1);
    for (int64_t done = 0; done < bytes; done += PIECE_BYTES) {
        int64_t length = bytes - done < PIECE_BYTES ? bytes - done : PIECE_BYTES;
        if (!piece || context_must_stop(cx) ||
            raw_file_read(cx, "", path, done, length, piece) != STATUS_OK)
            return json_null();
        crc = crc32_z(crc, piece, (size_t)length);
    }
    return json_sprintf("%" PRId64 " bytes, crc32 %08lx", bytes, crc);
}
