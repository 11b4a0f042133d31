/* `cudaica compare`. */
#ifndef CUDAICA_CLI_COMPARE_COMMAND_H
#define CUDAICA_CLI_COMPARE_COMMAND_H

#include "cli/arguments.h"

enum status compare_command(struct context *cx, struct arguments *arguments);

#endif
