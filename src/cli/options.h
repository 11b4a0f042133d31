/* The command line. */
#ifndef CUDAICA_OPTIONS_H
#define CUDAICA_OPTIONS_H

#include "batch/batch.h"

enum action { ACTION_RUN, ACTION_BATCH, ACTION_DOCTOR, ACTION_HELP, ACTION_VERSION };

struct options {
    enum action action;
    bool json;
    const char *set, *stem;
    bool dry_run;
    const char *batch_option; /* the last one typed that only a batch takes */
    struct batch_request batch;
    struct batch_source **last_source;
    struct job job; /* the keys given as options, and the names of the script and the log */
};

enum status options_parse(struct context *cx, int argc, char **argv, struct options *options);

void print_help(void);
void print_version(void);

#endif
