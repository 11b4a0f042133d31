/* The files that `cudaica apply` writes. */
#ifndef CUDAICA_APPLY_DESTINATION_H
#define CUDAICA_APPLY_DESTINATION_H

#include "formats/eeglab/set_writer.h"
#include "results/replacing.h"

/* Either may be null. */
struct destination {
    const char *set, *floats;
    size_t float_bytes;
    const char *stamp; /* of the recording */
};

/* Refuses a name of any other format, before anything is read. */
enum status destination_name(struct context *cx, const char *output,
                             struct destination *destination);

/* Decides where the samples go, and refuses files that are inputs or cannot be written. */
enum status destination_plan(struct context *cx, const struct results *results, const char *path,
                             const struct recording *recording, struct destination *destination);

/* Refuses files that are there, unless apply made them from this recording. */
enum status destination_check_replacing(struct context *cx, const struct results *results,
                                        const struct selection *selection,
                                        const struct destination *destination);

/* Writes all the files, or none. Only a set needs more of the contents than the recording. */
enum status destination_write(struct context *cx, const struct destination *destination,
                              const struct set_contents *contents);

bool is_set_path(const char *path);

#endif
