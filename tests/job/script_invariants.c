#include "script_invariants.h"

#include "job/keys.h"
#include "job/script.h"

#include <string.h>

const char *first_differing_key(const struct job *one, const struct job *other) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        char buffers[2][KEY_TEXT_BYTES];
        const char *a = key_text(one, key, buffers[0]), *b = key_text(other, key, buffers[1]);
        if (a && b ? strcmp(a, b) != 0 : a != b)
            return key->names[0];
    }
    return NULL;
}

/* A value that its own key would refuse, or read differently, should never have been stored. */
static const char *check_accepted(struct context *cx, const struct job *job) {
    struct job replayed = *job;
    for (int k = 0; k < job_key_count; k++) {
        char buffer[KEY_TEXT_BYTES];
        if (job->given[k] == NOT_GIVEN)
            continue;
        const char *text = key_text(job, &job_keys[k], buffer);
        if (!text || strpbrk(text, "\r\n"))
            return "a value is missing or spans lines";
        if (key_set(cx, &replayed, &job_keys[k], text, job->given[k]) != STATUS_OK)
            return "an accepted value is refused when read again";
    }
    if (first_differing_key(job, &replayed))
        return "an accepted value changes when read again";
    enum status status = job_complete(cx, &replayed);
    return status == STATUS_OK || status == STATUS_SCRIPT ? NULL : "completing the job broke";
}

const char *script_broken_invariant(const char *text, size_t bytes) {
    struct context cx = {0};
    struct job job = {0};
    const char *broken = NULL;
    enum status status = script_parse(&cx, &job, text, bytes, "job.sc");
    if (status == STATUS_OK)
        broken = check_accepted(&cx, &job);
    else if (status != STATUS_SCRIPT)
        broken = "a refusal has the wrong status";
    else if (strncmp(cx.messages.failure, "job.sc ", 7) != 0 ||
             strpbrk(cx.messages.failure, "\r\n"))
        broken = "a refusal is not one line that names the script";
    context_release(&cx);
    return broken;
}
