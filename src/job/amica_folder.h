/* The folder that EEGLAB's AMICA tools read; doc/solvers.md lists its files. */
#ifndef CUDAICA_JOB_AMICA_FOLDER_H
#define CUDAICA_JOB_AMICA_FOLDER_H

#include "formats/staged_file.h"
#include "job/job.h"
#include "report/fit.h"

enum { AMICA_FILES = 13 };

/* Opens and fills that many files, of which the last stands for the folder. It makes the folder if
 * there is none, and tells whether it did. For a result without densities it only warns. */
enum status amica_folder_stage(struct context *cx, const struct job *job, const struct fit *result,
                               struct staged_file *files, bool *made_folder);

#endif
