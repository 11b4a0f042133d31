/* From the command's files and folders to sessions, without reading any recording. */
#include "clean/parts.h"

#include "apply/component_list.h"
#include "base/os/files.h"
#include "formats/bids/names.h"
#include "job/defaults.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

struct study {
    struct context *cx;
    const struct clean_request *request;
    struct batch_request *batch;
    const char *folder; /* ends in a slash */
    struct batch_source *sessions, **end;
};

static int by_name(const void *one, const void *other) {
    return strcmp(*(const char *const *)one, *(const char *const *)other);
}

static void sort(struct paths paths) {
    if (paths.count > 1)
        qsort((void *)paths.items, (size_t)paths.count, sizeof *paths.items, by_name);
}

static const char *as_folder(struct context *cx, const char *path) {
    return context_format(cx, "%s%s", path, *basename(path) ? "/" : "");
}

static struct paths names_in(struct context *cx, const char *folder, const char *pattern) {
    struct paths found = {0};
    const char *start = as_folder(cx, folder);
    struct os_listing *listing = start ? os_list(folder) : NULL;
    for (const char *name; (name = os_next_name(listing));)
        if (fnmatch(pattern, name, 0) == 0)
            paths_add(cx, &found, context_format(cx, "%s%s", start, name));
    os_end_listing(listing);
    sort(found);
    return found;
}

static void add_runs_below(struct context *cx, const char *folder, struct paths *runs) {
    const char *eeg = context_format(cx, "%s/eeg", folder);
    struct paths files = eeg ? names_in(cx, eeg, "sub-*_eeg.*") : (struct paths){0};
    for (int64_t i = 0; i < files.count; i++)
        if (recording_describes_itself(files.items[i]) && bids_suffix(files.items[i]))
            paths_add(cx, runs, files.items[i]);
}

static enum status add_bids_runs(struct context *cx, const char *root, struct paths *runs) {
    struct paths subjects = names_in(cx, root, "sub-*");
    int64_t before = runs->count;
    for (int64_t s = 0; s < subjects.count; s++) {
        struct paths sessions = names_in(cx, subjects.items[s], "ses-*");
        add_runs_below(cx, subjects.items[s], runs);
        for (int64_t k = 0; k < sessions.count; k++)
            add_runs_below(cx, sessions.items[k], runs);
    }
    if (runs->count == before && !cx->arena.exhausted)
        return FAIL(cx, STATUS_SCRIPT,
                    "%s is no BIDS study with EEG: it has no .set, .edf, .bdf or .vhdr file in "
                    "sub-*/eeg or sub-*/ses-*/eeg; name a session's runs, or give a --list",
                    root);
    return STATUS_OK;
}

static bool is_of_participant(struct context *cx, const char *run, const char *label) {
    const char *own = bids_entity(cx, run, "sub");
    return own && strcmp(own, label + (strncmp(label, "sub-", 4) == 0 ? 4 : 0)) == 0;
}

static enum status keep_participants(struct context *cx, const char *labels, struct paths *runs) {
    char *list = context_format(cx, "%s", labels), *rest;
    bool *is_wanted = context_alloc(cx, runs->count, sizeof *is_wanted);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (char *label = strtok_r(list, ", ", &rest); label; label = strtok_r(NULL, ", ", &rest)) {
        bool is_there = false;
        for (int64_t i = 0; i < runs->count; i++)
            if (is_of_participant(cx, runs->items[i], label))
                is_there = is_wanted[i] = true;
        if (!is_there)
            return FAIL(cx, STATUS_SCRIPT, "--participant_label: there is no EEG of participant %s",
                        label);
    }
    int64_t kept = 0;
    for (int64_t i = 0; i < runs->count; i++)
        if (is_wanted[i])
            runs->items[kept++] = runs->items[i];
    runs->count = kept;
    return STATUS_OK;
}

static const char *entity_part(struct context *cx, const char *run, const char *key,
                               const char *before) {
    const char *value = bids_entity(cx, run, key);
    const char *part = value ? context_format(cx, "%s%s-%s", before, key, value) : NULL;
    return part ? part : "";
}

/* Runs with one cap, at one sitting: "sub-01_ses-2". Empty for a name that is not of BIDS. */
static const char *session_name(struct context *cx, const char *run) {
    const char *name =
        bids_suffix(run)
            ? context_format(cx, "%s%s%s", entity_part(cx, run, "sub", ""),
                             entity_part(cx, run, "ses", "_"), entity_part(cx, run, "acq", "_"))
            : NULL;
    return name ? name : "";
}

static const char *output_of(const struct study *study, const char *folder, const char *run,
                             bool is_bids) {
    struct context *cx = study->cx;
    const char *extension = study->request->as_brainvision ? "vhdr" : "set";
    const char *name = path_with_extension(cx, basename(run), "");
    if (!name || !is_bids)
        return name ? context_format(cx, "%s%s_clean.%s", folder, name, extension) : NULL;
    const char *end = strstr(name, "_desc-") ? strstr(name, "_desc-") : strrchr(name, '_');
    return context_format(cx, "%s%.*s_desc-clean_%s.%s", folder, (int)(end - name), name,
                          bids_suffix(run), extension);
}

static enum status add_session(struct study *study, struct paths runs) {
    struct context *cx = study->cx;
    const char *first = runs.items[0], *name = session_name(cx, first), *folder = study->folder;
    struct session *session = context_alloc(cx, 1, sizeof *session);
    if (!session)
        return FAIL_MEMORY(cx);
    *session = (struct session){
        {.runs = runs, .user = session}, study->request, study->batch, .is_bids = *name};
    for (int64_t r = 0; r < runs.count; r++) {
        session->is_bids &= strcmp(session_name(cx, runs.items[r]), name) == 0;
        if (!recording_describes_itself(runs.items[r])) {
            const char *advice = recording_advice_on_format(cx, runs.items[r]);
            return advice ? FAIL(cx, STATUS_SCRIPT, "%s", advice)
                          : FAIL(cx, STATUS_SCRIPT,
                                 "%s is no .set, .edf, .bdf or .vhdr file, and no BIDS folder",
                                 runs.items[r]);
        }
    }
    if (session->is_bids) {
        folder = context_format(cx, "%s%s%s/%s/", folder, entity_part(cx, first, "sub", ""),
                                entity_part(cx, first, "ses", "/"), bids_suffix(first));
        session->source.path = name;
        name = context_format(cx, "%s_desc-ica", name);
    } else {
        session->source.path =
            runs.count > 1 ? context_format(cx, "%s and %d more", first, (int)runs.count - 1)
                           : first;
        name = path_with_extension(cx, basename(first), runs.count > 1 ? "-joined" : "");
    }
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    session->source.stem = context_format(cx, "%s%s", folder, name);
    session->table = context_format(cx, "%s%s_components.tsv", folder, name);
    for (int64_t r = 0; r < runs.count; r++)
        paths_add(cx, &session->outputs, output_of(study, folder, runs.items[r], session->is_bids));
    *study->end = &session->source;
    study->end = &session->source.next;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* Runs whose names are not of BIDS make one session. */
static enum status add_sessions_by_name(struct study *study, struct paths runs) {
    struct context *cx = study->cx;
    const char **names = context_alloc(cx, runs.count, sizeof *names);
    if (!names)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < runs.count; i++)
        names[i] = session_name(cx, runs.items[i]);
    for (int64_t i = 0; i < runs.count; i++) {
        const char *name = names[i];
        struct paths own = {0};
        for (int64_t j = i; name && j < runs.count; j++)
            if (names[j] && strcmp(names[j], name) == 0) {
                paths_add(cx, &own, runs.items[j]);
                names[j] = NULL;
            }
        if (own.count)
            TRY(add_session(study, own));
    }
    return STATUS_OK;
}

static enum status add_listed_sessions(struct study *study, struct batch_source list) {
    struct batch_source *line;
    int64_t count;
    list.next = NULL;
    TRY(list_expand(study->cx, &list, &line, &count));
    for (; line; line = line->next)
        TRY(add_session(study, line->runs.count ? line->runs : (struct paths){&line->path, 1}));
    return STATUS_OK;
}

static enum status find_sessions(struct study *study) {
    struct context *cx = study->cx;
    struct paths runs = {0};
    for (const struct batch_source *given = study->batch->sources; given; given = given->next)
        if (given->is_list)
            TRY(add_listed_sessions(study, *given));
        else if (os_facts_of(given->path).kind == OS_FOLDER)
            TRY(add_bids_runs(cx, given->path, &runs));
        else
            paths_add(cx, &runs, given->path);
    if (study->request->participants)
        TRY(keep_participants(cx, study->request->participants, &runs));
    TRY(add_sessions_by_name(study, runs));
    if (!study->sessions)
        return FAIL(cx, STATUS_SCRIPT, "there is nothing to clean: name runs, or a BIDS folder");
    return STATUS_OK;
}

/* No output may be another one, or any session's run. */
static enum status check_outputs(const struct study *study) {
    struct context *cx = study->cx;
    struct paths files = {0}, runs = {0};
    char *resolved;
    for (const struct batch_source *source = study->sessions; source; source = source->next)
        for (int64_t r = 0; r < source->runs.count; r++) {
            const char *output = ((const struct session *)source->user)->outputs.items[r];
            paths_add(cx, &files,
                      staged_resolve(cx, "", output, &resolved) == STATUS_OK ? resolved : output);
            if (staged_resolve(cx, "", source->runs.items[r], &resolved) == STATUS_OK)
                paths_add(cx, &runs, resolved);
        }
    sort(files);
    sort(runs);
    for (int64_t i = 0; i < files.count; i++) {
        if (i > 0 && strcmp(files.items[i - 1], files.items[i]) == 0)
            return FAIL(cx, STATUS_OUTPUT,
                        "two runs would both be written to %s; give each its own -o",
                        files.items[i]);
        if (runs.count && bsearch((const void *)&files.items[i], (const void *)runs.items,
                                  (size_t)runs.count, sizeof *runs.items, by_name))
            return FAIL(cx, STATUS_OUTPUT,
                        "%s is both a run and a cleaned run; give -o another folder",
                        files.items[i]);
    }
    return STATUS_OK;
}

static enum status settle_keys(struct context *cx, struct job *keys) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        if (key_is_given(keys, key) && (key->role == KEY_INPUT || key->role == KEY_OUTPUT))
            return FAIL(cx, STATUS_SCRIPT, "'cudaica clean' names its own files, and takes no --%s",
                        key->names[0]);
        if (!key_is_given(keys, key) && key_default_for_cleaning(key))
            TRY(key_set(cx, keys, key, key_default_for_cleaning(key), GIVEN_AS_OPTION));
    }
    return STATUS_OK;
}

enum status clean_plan(struct context *cx, const struct clean_request *request,
                       struct batch_request *batch, struct job *keys) {
    struct study study = {cx, request, batch, .folder = as_folder(cx, batch->folder)};
    struct removal_rule rule;
    study.end = &study.sessions;
    if (!study.folder)
        return FAIL_MEMORY(cx);
    TRY(removal_rule_read(cx, request->remove, &rule));
    TRY(settle_keys(cx, keys));
    TRY(find_sessions(&study));
    if (rule.names_numbers && study.sessions->next)
        return FAIL(cx, STATUS_SCRIPT,
                    "--remove: each session numbers its components anew, so give labels, or edit "
                    "each session's _components.tsv");
    TRY(check_outputs(&study));
    TRY(derivative_check_folder(cx, study.folder, study.sessions));
    batch->jobs = study.sessions;
    batch->sequel = &cleaning_sequel;
    return STATUS_OK;
}
