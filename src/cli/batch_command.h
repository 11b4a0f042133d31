/* `cudaica batch`: its progress, its table and its exit status. */
#ifndef CUDAICA_BATCH_COMMAND_H
#define CUDAICA_BATCH_COMMAND_H

#include "cli/arguments.h"

enum status batch_command(struct context *cx, struct arguments *arguments);

#endif
