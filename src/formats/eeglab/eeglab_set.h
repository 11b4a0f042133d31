/* EEGLAB's datasets; doc/data.md lists the variants. */
#ifndef CUDAICA_EEGLAB_SET_H
#define CUDAICA_EEGLAB_SET_H

#include "formats/recording.h"

/* Fills in the recording's input and element type. */
enum status set_describe(struct context *cx, const char *path, struct recording *recording);

/* Every channel of a set that holds its own samples, in memory that the caller frees. */
enum status set_read_samples(struct context *cx, const struct recording *recording, void **values);

/* matio and HDF5 keep global state, so one set is read at a time in a process. */
void set_lock_matio(void);
void set_unlock_matio(void);

/* Puts one of matio's errors, or a lack of memory, into words. */
enum status set_check_reading(struct context *cx, const char *path, int error);

/* The .fdt file of the set's own name. */
const char *set_usual_companion(struct context *cx, const char *path);

/* Finds the file that a set calls `stored`, and gives the input its path and layout. */
enum status set_find_companion(struct context *cx, const char *path, const char *stored,
                               bool own_name_first, struct input *input);

/* As a set gives them, so not yet known to be counts. */
struct set_shape {
    double nbchan, pnts, trials;
};

/* Each gives the input its shape, and warns where that is not the one declared. */
enum status set_shape_of_array(struct context *cx, const char *path, struct set_shape declared,
                               struct set_shape held, struct input *input);
enum status set_shape_of_companion(struct context *cx, const char *path, struct set_shape declared,
                                   struct input *input);

#endif
