#include "cli/arguments.h"

#include "base/os/command.h"
#include "cli/apply_arguments.h"
#include "cli/clean_arguments.h"
#include "job/keys.h"

#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

enum {
    OPERAND = 1,
    OPTION_KEY = 256,
    OPTION_VERSION,
    OPTION_JSON,
    OPTION_BENCH,
    OPTION_REMOVE,
    OPTION_RESULT,
    OPTION_FORMAT,
    OPTION_REFERENCE,
    OPTION_PARTICIPANT,
    OPTION_FORCE,
    OPTION_LIST, /* this and the rest are a batch's */
    OPTION_JOBS,
    OPTION_SHARD,
    OPTION_CHECKPOINT,
    OPTION_MERGE,
    OPTION_DRY_RUN,
};

static const struct option fixed_options[] = {
    {"help", no_argument, NULL, 'h'},
    {"version", no_argument, NULL, OPTION_VERSION},
    {"json", no_argument, NULL, OPTION_JSON},
    {"bench", no_argument, NULL, OPTION_BENCH},
    {"remove", required_argument, NULL, OPTION_REMOVE},
    {"result", required_argument, NULL, OPTION_RESULT},
    {"format", required_argument, NULL, OPTION_FORMAT},
    {"reference", required_argument, NULL, OPTION_REFERENCE},
    {"participant_label", required_argument, NULL, OPTION_PARTICIPANT},
    {"participant-label", required_argument, NULL, OPTION_PARTICIPANT},
    {"list", required_argument, NULL, OPTION_LIST},
    {"jobs", required_argument, NULL, OPTION_JOBS},
    {"shard", required_argument, NULL, OPTION_SHARD},
    {"force", no_argument, NULL, OPTION_FORCE},
    {"checkpoint", no_argument, NULL, OPTION_CHECKPOINT},
    {"merge", no_argument, NULL, OPTION_MERGE},
    {"dry-run", no_argument, NULL, OPTION_DRY_RUN},
};
enum { FIXED_COUNT = sizeof fixed_options / sizeof *fixed_options };

static void lower_name(char *name) {
    for (; *name && *name != '='; name++)
        *name = (char)tolower((unsigned char)*name);
}

static struct option *list_long_options(struct context *cx) {
    struct option *list =
        context_alloc(cx, FIXED_COUNT + job_key_count * MAX_KEY_NAMES + 1, sizeof *list);
    if (!list)
        return NULL;
    memcpy(list, fixed_options, sizeof fixed_options);
    struct option *next = list + FIXED_COUNT;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *name = key->names; *name; name++) {
            char *lowered = context_format(cx, "%s", *name);
            if (!lowered)
                return NULL;
            lower_name(lowered);
            *next++ = (struct option){lowered, required_argument, NULL, OPTION_KEY};
        }
    return list;
}

static enum status fail_unknown(struct context *cx, const char *typed) {
    if (strncmp(typed, "--", 2) != 0)
        return FAIL(cx, STATUS_SCRIPT, "unknown option %s; see cudaica --help", typed);
    char *name = context_format(cx, "%.*s", (int)strcspn(typed + 2, "="), typed + 2);
    if (!name)
        return FAIL_MEMORY(cx);
    return FAIL(cx, STATUS_SCRIPT, "unknown option %s; the nearest is --%s; see cudaica --help",
                typed, key_nearest(name)->names[0]);
}

static enum status take_source(struct context *cx, const char *path, bool is_list,
                               struct arguments *arguments) {
    struct batch_source *source = context_alloc(cx, 1, sizeof *source);
    if (!source)
        return FAIL_MEMORY(cx);
    *source = (struct batch_source){.path = path, .is_list = is_list};
    *arguments->last_source = source;
    arguments->last_source = &source->next;
    return STATUS_OK;
}

/* Reads a number from 1 up, which `end` must follow. */
static bool read_count(const char *text, char end, int64_t *count) {
    char *after;
    *count = strtoll(text, &after, 10);
    return *after == end && *count >= 1 && *count <= INT32_MAX;
}

static enum status take_batch_option(struct context *cx, int code, const char *value,
                                     struct arguments *arguments) {
    struct batch_request *batch = &arguments->batch;
    batch->checkpoint |= code == OPTION_CHECKPOINT;
    batch->merge |= code == OPTION_MERGE;
    arguments->dry_run |= code == OPTION_DRY_RUN;
    if (code == OPTION_JOBS && !read_count(value, '\0', &batch->most_jobs))
        return FAIL(cx, STATUS_SCRIPT, "--jobs must be a whole number from 1, not '%s'", value);
    if (code == OPTION_SHARD && !(read_count(value, '/', &batch->shard) &&
                                  read_count(strchr(value, '/') + 1, '\0', &batch->shards) &&
                                  batch->shard <= batch->shards))
        return FAIL(cx, STATUS_SCRIPT, "--shard must be I/N, with I from 1 to N, not '%s'", value);
    return code == OPTION_LIST ? take_source(cx, value, true, arguments) : STATUS_OK;
}

static enum status finish_batch(struct context *cx, struct arguments *arguments) {
    struct batch_request *batch = &arguments->batch;
    batch->folder = arguments->stem;
    if (arguments->job.script_file)
        return FAIL(cx, STATUS_SCRIPT, "'cudaica batch' takes its scripts without -f");
    if (batch->folder && !*batch->folder)
        return FAIL(cx, STATUS_SCRIPT, "the folder after -o is empty");
    if (batch->merge && (batch->force || batch->shards))
        return FAIL(cx, STATUS_SCRIPT,
                    "--merge only reports on the whole list, so it takes no --force or --shard");
    return STATUS_OK;
}

enum status arguments_extend_list(struct context *cx, const char *word, const char **list) {
    *list = *list ? context_format(cx, "%s %s", *list, word) : word;
    return *list ? STATUS_OK : FAIL_MEMORY(cx);
}

/* The shell splits `--participant_label 01 02`, so what names no input goes on with the list. */
static enum status take_clean_operand(struct context *cx, const char *operand,
                                      struct arguments *arguments) {
    bool has_input = arguments->batch.sources;
    if (arguments->open_list && !recording_describes_itself(operand) &&
        (has_input || !path_is_listed(operand)))
        return arguments_extend_list(cx, operand, arguments->open_list);
    arguments->open_list = NULL;
    return take_source(cx, operand, false, arguments);
}

static enum action action_named(const char *word) {
    static const char *const names[] = {[ACTION_BATCH] = "batch",
                                        [ACTION_CLEAN] = "clean",
                                        [ACTION_APPLY] = "apply",
                                        [ACTION_COMPARE] = "compare",
                                        [ACTION_DOCTOR] = "doctor"};
    for (size_t action = 0; action < sizeof names / sizeof *names; action++)
        if (names[action] && strcmp(word, names[action]) == 0)
            return (enum action)action;
    return ACTION_RUN;
}

static enum status take_operand(struct context *cx, const char *operand,
                                struct arguments *arguments) {
    if (arguments->action == ACTION_RUN && action_named(operand) != ACTION_RUN) {
        if (arguments->recordings.count)
            return FAIL(cx, STATUS_SCRIPT, "'%s' must come before the recordings", operand);
        arguments->action = action_named(operand);
        arguments->open_list = NULL;
        return STATUS_OK;
    }
    if (arguments->action == ACTION_BATCH)
        return take_source(cx, operand, false, arguments);
    if (arguments->action == ACTION_CLEAN)
        return take_clean_operand(cx, operand, arguments);
    if (arguments->action == ACTION_APPLY)
        return apply_take_operand(cx, operand, &arguments->apply);
    if (arguments->action == ACTION_COMPARE && !arguments->compare.names[1]) {
        arguments->compare.names[arguments->compare.names[0] != NULL] = operand;
        return STATUS_OK;
    }
    if (recording_describes_itself(operand)) {
        paths_add(cx, &arguments->recordings, operand);
        return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
    }
    const char *advice = recording_advice_on_format(cx, operand);
    if (advice)
        return FAIL(cx, STATUS_SCRIPT, "%s", advice);
    return FAIL(cx, STATUS_SCRIPT,
                "unexpected argument '%s': it is no .set, .edf, .bdf or .vhdr file, and a script "
                "is given with -f",
                operand);
}

static enum status take_operands(struct context *cx, const char *word,
                                 struct arguments *arguments) {
    struct os_matches matches = os_expand(word);
    for (int i = 0; i < matches.count; i++)
        TRY(take_operand(cx, matches.paths[i], arguments));
    return matches.count ? STATUS_OK : take_operand(cx, word, arguments);
}

static enum status take_option(struct context *cx, int code, const char *name, const char *typed,
                               struct arguments *arguments) {
    if (code != OPERAND)
        arguments->open_list = NULL;
    if (code >= OPTION_LIST) {
        arguments->batch_option = typed;
        return take_batch_option(cx, code, optarg, arguments);
    }
    switch (code) {
    case OPERAND:
        return take_operands(cx, optarg, arguments);
    case 'f':
        arguments->job.script_file = optarg;
        return STATUS_OK;
    case 'o':
        arguments->stem = optarg;
        return STATUS_OK;
    case 's':
        arguments->job.log_file = optarg;
        return STATUS_OK;
    case 'h':
        arguments->action = ACTION_HELP;
        return STATUS_OK;
    case OPTION_VERSION:
        arguments->action = ACTION_VERSION;
        return STATUS_OK;
    case OPTION_JSON:
        arguments->json = true;
        return STATUS_OK;
    case OPTION_BENCH:
        arguments->bench = true;
        return STATUS_OK;
    case OPTION_REMOVE:
        arguments->open_list = &arguments->apply.remove;
        return arguments_extend_list(cx, optarg, arguments->open_list);
    case OPTION_PARTICIPANT:
        arguments->open_list = &arguments->clean.participants;
        return arguments_extend_list(cx, optarg, arguments->open_list);
    case OPTION_REFERENCE:
        arguments->reference = optarg;
        return STATUS_OK;
    case OPTION_RESULT:
        arguments->apply.result = optarg;
        return STATUS_OK;
    case OPTION_FORMAT:
        arguments->apply.format = optarg;
        return STATUS_OK;
    case OPTION_FORCE:
        arguments->job.force = arguments->batch.force = arguments->apply.force = true;
        return STATUS_OK;
    case 'd':
        return key_set(cx, &arguments->job, key_find("device"), optarg, GIVEN_AS_OPTION);
    case OPTION_KEY:
        return key_set(cx, &arguments->job, key_find(name), optarg, GIVEN_AS_OPTION);
    case ':':
        return FAIL(cx, STATUS_SCRIPT, "option %s needs a value", typed);
    default:
        return fail_unknown(cx, typed);
    }
}

/* Refuses options that belong to another action. */
static enum status finish(struct context *cx, struct arguments *arguments) {
    if (arguments->json && arguments->action != ACTION_DOCTOR &&
        arguments->action != ACTION_COMPARE)
        return FAIL(cx, STATUS_SCRIPT, "--json goes with 'cudaica doctor' or 'cudaica compare'");
    if (arguments->bench && arguments->action != ACTION_DOCTOR)
        return FAIL(cx, STATUS_SCRIPT, "--bench goes with 'cudaica doctor'");
    if (arguments->action == ACTION_CLEAN) {
        TRY(clean_finish_arguments(cx, arguments));
        return finish_batch(cx, arguments);
    }
    if (arguments->reference || arguments->clean.participants)
        return FAIL(cx, STATUS_SCRIPT, "%s goes with 'cudaica clean'",
                    arguments->reference ? "--reference" : "--participant_label");
    if (arguments->action == ACTION_APPLY)
        return STATUS_OK;
    if (arguments->apply.remove || arguments->apply.result || arguments->apply.format)
        return FAIL(cx, STATUS_SCRIPT, "%s goes with 'cudaica apply'",
                    arguments->apply.remove   ? "--remove"
                    : arguments->apply.result ? "--result"
                                              : "--format");
    if (arguments->action == ACTION_COMPARE)
        return STATUS_OK;
    if (arguments->action == ACTION_BATCH)
        return finish_batch(cx, arguments);
    if (arguments->batch_option)
        return FAIL(cx, STATUS_SCRIPT, "%s goes with 'cudaica batch'%s", arguments->batch_option,
                    arguments->batch.checkpoint ? "; a single job takes --CheckpointFile PATH"
                                                : "");
    if (arguments->stem && !arguments->recordings.count)
        return FAIL(cx, STATUS_SCRIPT, "-o goes with a recording: cudaica RECORDING -o STEM");
    if (arguments->recordings.count && arguments->action == ACTION_DOCTOR)
        return FAIL(cx, STATUS_SCRIPT, "'cudaica doctor' takes no recording");
    return STATUS_OK;
}

enum status arguments_parse(struct context *cx, int argc, char **argv,
                            struct arguments *arguments) {
    const struct option *long_options = list_long_options(cx);
    if (!long_options)
        return FAIL_MEMORY(cx);
    *arguments = (struct arguments){.last_source = &arguments->batch.sources};
    while (optind < argc && arguments->action != ACTION_HELP &&
           arguments->action != ACTION_VERSION) {
        char *typed = argv[optind];
        if (strncmp(typed, "--", 2) == 0)
            lower_name(typed);
        int found = -1, code = getopt_long(argc, argv, "-:f:d:o:s:h", long_options, &found);
        if (code == -1)
            break;
        const char *name = found < 0 ? "" : long_options[found].name;
        /* An abbreviation that works today could turn ambiguous with the next new key. */
        if (found >= 0 && strcspn(typed + 2, "=") != strlen(name))
            return fail_unknown(cx, typed);
        TRY(take_option(cx, code, name, typed, arguments));
    }
    if (arguments->action == ACTION_HELP || arguments->action == ACTION_VERSION)
        return STATUS_OK;
    for (; optind < argc; optind++) /* what follows "--" */
        TRY(take_operands(cx, argv[optind], arguments));
    return finish(cx, arguments);
}
