#include "job/defaults.h"

#include <string.h>

/* A cell that is empty takes `usual`, except that `piped` first tries `script`. An empty `usual` is
 * the key's own default, which for an option is the library's, and so also Python's. */
struct row {
    const char *key;
    const char *script, *piped, *matlab; /* -f, standard input and cudaica.m */
    const char *amplifier, *set;         /* these win over the other cells */
    const char *clean;                   /* and for `cudaica clean`, this wins over those */
    const char *usual;
};

/* A script means what it meant to the older cudaica and to binica, and cudaica.m what it meant to
 * their wrappers. */
/* clang-format off */
static const struct row present[] = {
    {"algorithm",    .script = "infomax", .matlab = "infomax"},
    {"extended",     .piped = "auto", .matlab = "auto"},
    {"pca",          .script = "0"},
    {"lrate",        .script = "0", .matlab = "0.0001"},
    {"stop",         .script = "1e-6"},
    {"maxsteps",     .script = "512", .matlab = "512"},
    {"annealstep",   .script = "0"},
    {"posact",       .script = "on"},
    {"highpass",     .amplifier = "1", .set = "auto"},
    {"reject",       .amplifier = "auto", .set = "auto"},
    {"dropchannels", .amplifier = "broken", .set = "broken", .clean = "bad"},
    {0},
};

/* Checkpoints and batch records hold only the keys that differ from a default, so these rows, where
 * a release differs from the next, are part of their formats. */
static const struct row in_0_2[] = {
    {"algorithm",     .usual = "infomax"},
    {"finish",        .usual = "off"},
    {"extended",      .piped = "0", .matlab = "0"},
    {"precision",     .script = "double"},
    {"logisticfirst", .script = "off"},
    {"highpass",      .amplifier = "1"},
    {"reject",        .amplifier = "auto"},
    {"dropchannels",  .usual = "off"},
    {0},
};
static const struct row in_0_1[] = {
    {"lrate",         .script = "0", .usual = "0.0001"},
    {"maxsteps",      .usual = "512"},
    {"precision",     .usual = "double"},
    {"logisticfirst", .usual = "off"},
    {0},
};
/* clang-format on */

static const struct row *const releases[] = {
    [THIS_RELEASE] = present, [RELEASE_0_2] = in_0_2, [RELEASE_0_1] = in_0_1};

static const struct row *row_of(const struct key *key, enum release release) {
    static const struct row empty;
    for (int age = (int)release; age >= THIS_RELEASE; age--)
        for (const struct row *row = releases[age]; row->key; row++)
            if (strcmp(row->key, key->names[0]) == 0)
                return row;
    return &empty;
}

const char *key_default(const struct key *key, enum dialect dialect, enum release release) {
    const struct row *row = row_of(key, release);
    const char *const cells[] = {
        [DIALECT_CUDAICA] = row->script,
        [DIALECT_BINICA] = row->piped ? row->piped : row->script,
        [DIALECT_MATLAB] = row->matlab,
        [DIALECT_NO_SCRIPT] = NULL,
    };
    if (cells[dialect] || row->usual)
        return cells[dialect] ? cells[dialect] : row->usual;
    return key->role == KEY_OPTION ? cudaica_option_fact(key->names[0], "default") : key->fallback;
}

const char *key_default_for_recording(const struct key *key, bool from_amplifier,
                                      enum release release) {
    return from_amplifier ? row_of(key, release)->amplifier : row_of(key, release)->set;
}

const char *key_default_for_cleaning(const struct key *key) {
    return row_of(key, THIS_RELEASE)->clean;
}

static enum status give(struct context *cx, struct job *job, const struct key *key,
                        const char *text) {
    return text && !key_is_given(job, key) ? key_set(cx, job, key, text, NOT_GIVEN) : STATUS_OK;
}

/* The library chooses by the options that are set, so it is shown only those that were given. */
static enum status choose_solver(struct context *cx, struct job *job) {
    if (job->bias_file)
        return job_change_option(cx, job, "algorithm", "infomax");
    struct job stated = *job;
    for (int k = 0; k < job_key_count; k++)
        stated.options[k] = job->given[k] == NOT_GIVEN ? NULL : job->options[k];
    TRY(job_settle(cx, &stated));
    return job_change_option(cx, job, "algorithm", job_option(&stated, "algorithm"));
}

enum status job_give_defaults(struct context *cx, struct job *job) {
    if (job->defaults == DEFAULTS_MATLAB)
        job->dialect = DIALECT_MATLAB;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        TRY(give(cx, job, key, key_default(key, job->dialect, THIS_RELEASE)));
    return strcmp(job_option(job, "algorithm"), "auto") == 0 ? choose_solver(cx, job) : STATUS_OK;
}

enum status job_suit_format(struct context *cx, struct job *job, const struct input *input) {
    if (!recording_describes_itself(job->data_file))
        return STATUS_OK;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        TRY(give(cx, job, key,
                 key_default_for_recording(key, input->from_amplifier, job->release)));
    return STATUS_OK;
}

enum status job_follow_release(struct context *cx, struct job *job, enum release release) {
    if (release == THIS_RELEASE)
        return STATUS_OK;
    job->release = release;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        if (row_of(key, release) != row_of(key, THIS_RELEASE))
            TRY(give(cx, job, key, key_default(key, job->dialect, release)));
    if (strcmp(job_option(job, "starts"), "1") != 0) /* which lifted a script's `off` */
        TRY(give(cx, job, key_find("logisticfirst"), "auto"));
    return job_settle(cx, job);
}
