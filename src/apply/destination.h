/* The files that `cudaica apply` writes for one recording. */
#ifndef CUDAICA_APPLY_DESTINATION_H
#define CUDAICA_APPLY_DESTINATION_H

#include "apply/samples.h"
#include "formats/bids/writer.h"
#include "formats/eeglab/set_writer.h"
#include "results/replacing.h"

struct destination {
    enum export_format format;
    const char *path;    /* the file that the user opens */
    const char *samples; /* null if a set holds them itself */
    const char *markers; /* BrainVision's, or null */
    const char *stamp;   /* of the recording */
    struct export export;
    struct sidecar_contents sidecar_contents;
    struct sidecar sidecars[MOST_SIDECARS];
    int sidecar_count;
};

/* Whether -o names a folder: one that exists, or any name without an extension. */
bool output_is_folder(const char *output);

/* Refuses a name of any other format, before anything is read. `format` may be null. */
enum status destination_name(struct context *cx, const char *output, const char *format,
                             const char *recording, struct destination *destination);

/* Decides where the samples go, and refuses files that are inputs. */
enum status destination_plan(struct context *cx, const struct results *results,
                             const struct cleaning *cleaning, struct destination *destination);

/* Refuses a file of this destination that is one of those. */
enum status destination_check_spares(struct context *cx, const struct destination *destination,
                                     struct paths inputs);

/* Refuses files that are there, unless apply made them from this recording. */
enum status destination_check_replacing(struct context *cx, const struct results *results,
                                        const struct selection *selection,
                                        const struct destination *destination);

/* Makes the folder, and writes all the files or none. Of `contents` the caller gives what concerns
 * the decomposition and the history. */
enum status destination_write(struct context *cx, struct destination *destination,
                              const struct cleaning *cleaning, struct pieces *pieces,
                              struct set_contents contents);

#endif
