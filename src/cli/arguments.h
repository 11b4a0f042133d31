/* The command line. */
#ifndef CUDAICA_CLI_ARGUMENTS_H
#define CUDAICA_CLI_ARGUMENTS_H

#include "apply/apply.h"
#include "clean/clean.h"
#include "compare/compare.h"

enum action {
    ACTION_RUN,
    ACTION_BATCH,
    ACTION_CLEAN,
    ACTION_APPLY,
    ACTION_COMPARE,
    ACTION_DOCTOR,
    ACTION_HELP,
    ACTION_VERSION
};

struct arguments {
    enum action action;
    bool json, bench;
    struct paths recordings;
    const char *stem;
    bool dry_run;
    const char *reference;
    const char **open_list;   /* that of the last option, if further words may go on with it */
    const char *batch_option; /* the last one typed that only a batch takes */
    struct clean_request clean;
    struct apply_request apply;
    struct compare_request compare;
    struct batch_request batch;
    struct batch_source **last_source;
    struct job job; /* the keys given as options, and the names of the script and the log */
};

enum status arguments_parse(struct context *cx, int argc, char **argv, struct arguments *arguments);

enum status arguments_extend_list(struct context *cx, const char *word, const char **list);

void print_help(void);
void print_version(void);

#endif
