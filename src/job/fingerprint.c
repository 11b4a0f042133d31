#include "fingerprint.h"

#include "keys.h"
#include "text.h"

#include <string.h>

static bool is_default(struct context *cx, const struct key *key, const char *text) {
    struct job plain = {0};
    char buffer[KEY_TEXT_BYTES];
    return key->fallback && key_set(cx, &plain, key, key->fallback, NOT_GIVEN) == STATUS_OK &&
           strcmp(text, key_text(&plain, key, buffer)) == 0;
}

json_t *fingerprint_of(struct context *cx, const struct job *job) {
    struct job asked = *job;
    if (job->seed_was_drawn)
        asked.seed = SEED_RANDOM;
    json_t *object = json_object();
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        char buffer[KEY_TEXT_BYTES];
        const char *text = key_text(&asked, key, buffer);
        if (text && key_applies(job, key) && !key->incidental && !key_path(job, key) &&
            !is_default(cx, key, text))
            cx->exhausted |= json_object_set_new(object, key->names[0],
                                                 json_string(text_as_utf8(cx, text))) != 0;
    }
    return object;
}

static const char *value_in(json_t *fingerprint, const char *name) {
    const char *text = json_string_value(json_object_get(fingerprint, name));
    const struct key *key = key_find(name);
    return text ? text : key && key->fallback ? key->fallback : "unset";
}

const char *fingerprint_difference(struct context *cx, json_t *stored, json_t *current) {
    json_t *sides[] = {stored, current}, *value;
    const char *name;
    for (int side = 0; side < 2; side++)
        json_object_foreach(sides[side], name, value) {
            if (!json_equal(value, json_object_get(sides[1 - side], name)))
                return context_format(cx, "%s %s, not %s", name, value_in(stored, name),
                                      value_in(current, name));
        }
    return NULL;
}
