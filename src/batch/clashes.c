/* Files that two parts of a batch would fight over. Each job checks its own when it starts. */
#include "batch/parts.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/keys.h"

#include <search.h>
#include <string.h>

struct use {
    const char *resolved;
    const char *user; /* one pointer for each entry of the list */
    bool writes;
};

struct ledger {
    struct context *cx;
    void *uses; /* a tree of each file's first use */
};

static int compare_uses(const void *one, const void *other) {
    return os_compare_paths(((const struct use *)one)->resolved,
                            ((const struct use *)other)->resolved);
}

static enum status fail_clash(struct context *cx, const struct use *one, const struct use *other,
                              const char *path) {
    if (one->writes && other->writes)
        return FAIL(cx, STATUS_OUTPUT, "%s and %s would both write %s, so nothing was started",
                    one->user, other->user, path);
    return FAIL(cx, STATUS_OUTPUT, "%s would overwrite %s, which %s reads, so nothing was started",
                (one->writes ? one : other)->user, path, (one->writes ? other : one)->user);
}

static enum status add_use(struct ledger *ledger, const char *user, const char *path, bool writes) {
    struct context *cx = ledger->cx;
    char *resolved;
    if (!path || !*path)
        return STATUS_OK;
    /* /dev/null can be shared, and a path that leads nowhere fails its own job. */
    enum os_kind kind = os_facts_of(path).kind;
    if ((kind != OS_MISSING && kind != OS_FILE) ||
        staged_resolve(cx, "", path, &resolved) != STATUS_OK)
        return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
    struct use *use = context_alloc(cx, 1, sizeof *use);
    if (!use)
        return FAIL_MEMORY(cx);
    *use = (struct use){resolved, user, writes};
    struct use **found = tsearch(use, &ledger->uses, compare_uses);
    if (!found)
        return FAIL_MEMORY(cx);
    if ((*found)->user != user && (writes || (*found)->writes))
        return fail_clash(cx, *found, use, path);
    return STATUS_OK;
}

static enum status add_job(struct ledger *ledger, const struct batch_entry *entry, bool writes) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (key->role == (writes ? KEY_OUTPUT : KEY_INPUT))
            TRY(add_use(ledger, entry->name, key_path(&entry->job, key), writes));
    if (writes)
        return STATUS_OK;
    TRY(add_use(ledger, entry->name, entry->name, false));
    struct paths inputs = job_likely_inputs(ledger->cx, &entry->job);
    for (int64_t i = 0; i < inputs.count; i++)
        TRY(add_use(ledger, entry->name, inputs.items[i], false));
    return STATUS_OK;
}

/* Writers go first, so that every reader meets the writer of its file. */
static enum status add_all(struct ledger *ledger, const struct batch *batch) {
    const struct batch_entry *end = batch->listed + batch->listed_count;
    TRY(add_use(ledger, "the summary", batch->csv_file, true));
    TRY(add_use(ledger, "the summary", batch->html_file, true));
    TRY(add_use(ledger, "the log", batch->keys->log_file, true));
    for (const struct batch_entry *entry = batch->listed; entry < end; entry++)
        if (entry->row.state != JOB_FAILED)
            TRY(add_job(ledger, entry, true));
    for (const struct batch_entry *entry = batch->listed; entry < end; entry++)
        TRY(add_job(ledger, entry, false));
    for (const struct batch_source *source = batch->request->sources; source; source = source->next)
        if (source->is_list)
            TRY(add_use(ledger, "--list", source->path, false));
    return STATUS_OK;
}

static void keep(void *use) {
    (void)use; /* the context owns it */
}

enum status clashes_check(struct context *cx, const struct batch *batch) {
    struct ledger ledger = {cx, NULL};
    enum status status = add_all(&ledger, batch);
    tdestroy(ledger.uses, keep);
    return status;
}
