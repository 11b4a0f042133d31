/* The fields of a set that is to be written, as one of matio's structs. */
#ifndef CUDAICA_SET_FIELDS_H
#define CUDAICA_SET_FIELDS_H

#include "formats/recording.h"

#include <matio.h>

/* Puts EEGLAB's usual fields, with the input's channels and events, in `set`. */
void set_fields_make(struct context *cx, const struct input *input, const char *name,
                     matvar_t *set);

/* Gives the fields that were loaded what the input has learnt from elsewhere: types, bad marks,
 * positions and a table's events. Returns the events that those replace, if any, for the caller. */
matvar_t *set_fields_amend(struct context *cx, const struct input *input, matvar_t *set);

/* EEGLAB's `event`, `urevent` and `epoch`. */
void set_put_events(struct context *cx, const struct input *input, matvar_t *set);

/* Puts those of a set that has been read without fault in `set`, but for its samples and
 * activations. */
enum status set_fields_load(struct context *cx, const char *path, matvar_t *set);

/* The same for a MAT-file of version 7.3. Returns one of matio's errors. */
int set_fields_load_hdf5(struct context *cx, const char *path, matvar_t *set);

/* Of a file's variables, the struct that has the fields: EEG, ALLEEG, or those variables. */
matvar_t *set_find_dataset(matvar_t *variables);

/* All but the bulk. */
void set_move_fields(struct context *cx, matvar_t *dataset, matvar_t *set);

/* Whether a field is too large to load only for it to be replaced. */
bool set_field_is_bulk(const char *name);

#endif
