#include "job/fingerprint.h"

#include "base/text.h"
#include "formats/raw_file.h"
#include "job/defaults.h"

#include <inttypes.h>
#include <string.h>
#include <zlib.h>

enum { PIECE_BYTES = 1 << 20 };

/* Entries that are no keys. Release 0.2 wrote the second, though only without a script; 0.1 wrote
 * neither, and its scripts had the defaults of 0.2's. */
#define RELEASE "release"
#define MARK_OF_0_2 "former defaults"

/* What a key that is left out stands for, whichever release wrote the fingerprint. */
static const char *implied_value(const struct key *key) {
    return key_default(key, DIALECT_CUDAICA, RELEASE_0_2);
}

static bool is_implied(struct context *cx, const struct key *key, const char *text) {
    struct job plain = {0};
    char buffer[KEY_TEXT_BYTES];
    const char *implied = implied_value(key);
    return implied && key_set(cx, &plain, key, implied, NOT_GIVEN) == STATUS_OK &&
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
            !is_implied(cx, key, text))
            cx->arena.exhausted |= json_object_set_new(object, key->names[0],
                                                       json_string(text_as_utf8(cx, text))) != 0;
    }
    cx->arena.exhausted |= json_object_set_new(object, RELEASE, json_string(PACKAGE_VERSION)) != 0;
    return object;
}

enum release fingerprint_release(const json_t *stored) {
    if (json_object_get(stored, RELEASE))
        return THIS_RELEASE;
    return json_object_get(stored, MARK_OF_0_2) ? RELEASE_0_2 : RELEASE_0_1;
}

static const char *value_in(json_t *fingerprint, const char *name) {
    const char *text = json_string_value(json_object_get(fingerprint, name));
    const struct key *key = key_find(name);
    const char *implied = key ? implied_value(key) : NULL;
    return text ? text : implied ? implied : "unset";
}

const char *fingerprint_difference(struct context *cx, json_t *stored, json_t *current) {
    json_t *sides[] = {current, stored}, *value;
    const char *name;
    for (int side = 0; side < 2; side++)
        json_object_foreach(sides[side], name, value) {
            if (strcmp(name, RELEASE) != 0 && strcmp(name, MARK_OF_0_2) != 0 &&
                !json_equal(value, json_object_get(sides[1 - side], name)))
                return context_format(cx, "%s %s, not %s", name, value_in(stored, name),
                                      value_in(current, name));
        }
    return NULL;
}

bool fingerprint_agrees(struct context *cx, json_t *stored, const struct job *job) {
    json_t *current = fingerprint_of(cx, job);
    bool agrees = json_is_object(stored) && !fingerprint_difference(cx, stored, current);
    json_decref(current);
    return agrees;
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
