/* Standard streams, signals and the environment. Only the command may touch these. */
#ifndef CUDAICA_OS_COMMAND_H
#define CUDAICA_OS_COMMAND_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Comes first in main. Output then appears line by line, a reader that has gone or a limit on file
 * sizes is an error of writing, and no file can take the place of a closed stream. Sets errno on
 * failure. */
bool os_prepare_streams(void);

/* A terminal understands ANSI escapes. */
bool os_is_terminal(FILE *stream);

/* Appends standard output and error to the file. Sets errno on failure. */
bool os_redirect_output(const char *path);

/* Copies the start of standard input without consuming it. Returns the bytes, which are none from
 * a terminal or a file that is partly read, or -1 if a pipe has nothing in it yet. */
int64_t os_peek_at_input(char *head, size_t room);

/* Leaves a variable that is set as it is. */
void os_default_variable(const char *name, const char *value);

struct os_matches {
    char **paths; /* sorted, and never freed */
    int count;
};

/* The files that a word with * or ? stands for, on Windows, whose shells leave that to programs.
 * Elsewhere, and for any other word, none. */
struct os_matches os_expand(const char *word);

/* A handler may run on any thread, at any time. */
typedef void os_signal_handler(int number);

/* Every signal from outside that would end the process, unless the caller had it ignored. */
void os_handle_fatal_signals(os_signal_handler *handler);

/* Ctrl-C, and what schedulers send before they kill a job. */
void os_handle_stop_requests(os_signal_handler *handler);
bool os_signal_is_ctrl_c(int number);

/* The process then outlives its terminal. */
void os_ignore_hangup(void);

/* Ends the process as the signal would have. */
_Noreturn void os_die_of(int number);

#endif
