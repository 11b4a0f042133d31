/* `cudaica batch`: its progress, its table and its exit status. */
#ifndef CUDAICA_BATCH_COMMAND_H
#define CUDAICA_BATCH_COMMAND_H

#include "cli/options.h"

enum status batch_command(struct context *cx, struct options *options);

#endif
