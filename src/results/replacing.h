/* Which files may be replaced without --force: those that cudaica wrote from the same recording. */
#ifndef CUDAICA_RESULTS_REPLACING_H
#define CUDAICA_RESULTS_REPLACING_H

#include "results/results.h"
#include "results/selection.h"

/* Tells a recording's files from any other's, wherever they are and whichever channels are used:
 * "written by cudaica from recording 1a2b3c4d". It reads a few kilobytes of each run. */
enum status stamp_of(struct context *cx, const struct input *input, const char **stamp);

/* Whether writing there would lose nothing: there is no file, or an empty one, or a device. */
bool replacing_is_harmless(const char *path);

/* For a cleaned recording, whose writer puts the stamp in the first 512 bytes of the file `main`.
 * That vouches for the `companions` too. */
enum status replacing_check(struct context *cx, const char *stamp, const char *main,
                            struct paths companions);

/* Raw floats have no place for a stamp. They may be replaced if they are the selection's recording
 * with any components of these results removed. */
enum status replacing_check_floats(struct context *cx, const struct results *results,
                                   const struct selection *selection, const char *path,
                                   size_t element_bytes);

/* The files of a job's results. Those that are null may be replaced whatever they hold. */
struct result_files {
    const char *weights, *sphere, *maps, *report, *page;
};

/* `witness` is the report that would tell where the files there now came from. */
enum status replacing_check_results(struct context *cx, const struct recording *recording,
                                    const struct result_files *files, const char *witness);

/* Whether the file holds the maps of the weights and sphere that are in those files now. */
bool replacing_finds_own_maps(const char *maps, const char *weights, const char *sphere);

#endif
