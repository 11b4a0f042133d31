/* The command line of `cudaica clean`. */
#ifndef CUDAICA_CLI_CLEAN_ARGUMENTS_H
#define CUDAICA_CLI_CLEAN_ARGUMENTS_H

#include "cli/arguments.h"

/* Once all are parsed: checks them, and fills in the request. */
enum status clean_finish_arguments(struct context *cx, struct arguments *arguments);

#endif
