/* The file of -s. A slip can name a recording or a result there, and not even the refusal may be
 * appended to that, so every check comes before log_open. All do nothing for a null `log`. */
#ifndef CUDAICA_LOG_FILE_H
#define CUDAICA_LOG_FILE_H

#include "job/job.h"

/* These refuse a log that has content and is the file at `path`, or one that the job names. */
enum status log_check_spares(struct context *cx, const char *log, const char *path,
                             const char *what);
enum status log_check_spares_job(struct context *cx, const char *log, const struct job *job);

/* Refuses a file that is plainly no log, or else sends standard output and error to it. */
enum status log_open(struct context *cx, const char *log);

#endif
