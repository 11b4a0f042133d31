/* Standard input, output and error, in whatever state the caller left them. */
#ifndef CUDAICA_STREAMS_H
#define CUDAICA_STREAMS_H

#include "base/context.h"

/* Must come before any file is opened, which would otherwise take a closed stream's number and
 * receive its text. */
enum status streams_reserve(struct context *cx);

/* For a command whose result is what it prints. */
enum status streams_check_output(struct context *cx);

/* Warns of a script on standard input, without consuming any of it: it may be a shell loop's list.
 * Returns false if a pipe has nothing in it yet. */
bool streams_warn_of_unread_script(struct context *cx);

#endif
