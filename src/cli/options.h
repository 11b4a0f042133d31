/* The command line. */
#ifndef CUDAICA_OPTIONS_H
#define CUDAICA_OPTIONS_H

#include "job.h"

enum action { ACTION_RUN, ACTION_DOCTOR, ACTION_HELP, ACTION_VERSION };

struct options {
    enum action action;
    bool json;
    const char *set, *stem;
    struct job job; /* the keys given as options, and the names of the script and the log */
};

enum status options_parse(struct context *cx, int argc, char **argv, struct options *options);

void print_help(void);
void print_version(void);

#endif
