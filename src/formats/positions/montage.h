/* Electrodes as a file lists them, and how they become the positions of a recording's channels. */
#ifndef CUDAICA_MONTAGE_H
#define CUDAICA_MONTAGE_H

#include "formats/recording.h"
#include "formats/table.h"

enum { MOST_ELECTRODES = 20000 }; /* a digitiser's file may have the head's shape too */

struct montage {
    const char *path;
    int64_t count;
    const char **labels;
    double (*points)[3]; /* in any unit; NaN where unknown */
};

/* An empty one, with room for MOST_ELECTRODES. */
enum status montage_start(struct context *cx, const char *path, struct montage *montage);

/* From the columns x, y and z, and that of the labels. */
enum status montage_from_table(struct context *cx, const struct table *table, int64_t labels,
                               struct montage *montage);

/* Reads a file that the user names, in the form that its extension tells. */
enum status montage_read(struct context *cx, const char *path, struct montage *montage);

/* For axes that point to the nose and to the left ear. */
void montage_turn_from_eeglab(const struct montage *montage);

/* Takes the frame from the nasion and the ears, if the montage has them. */
void montage_align(const struct montage *montage);

/* Gives the input's channels these positions in place of any others. If the user named the file,
 * it must fit, and may do so by its order alone. */
enum status montage_apply(struct context *cx, const struct montage *montage, bool was_named,
                          struct input *input);

#endif
