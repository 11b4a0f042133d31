/* The arguments of `cudaica apply`. */
#ifndef CUDAICA_CLI_APPLY_ARGUMENTS_H
#define CUDAICA_CLI_APPLY_ARGUMENTS_H

#include "cli/arguments.h"

enum status apply_take_operand(struct context *cx, const char *operand,
                               struct apply_request *request);

enum status apply_from_arguments(struct context *cx, struct arguments *arguments);

#endif
