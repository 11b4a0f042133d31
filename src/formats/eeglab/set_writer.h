/* Writes a recording and a decomposition as an EEGLAB set. */
#ifndef CUDAICA_SET_WRITER_H
#define CUDAICA_SET_WRITER_H

#include "formats/recording.h"
#include "formats/staged_file.h"

/* EEGLAB's fields, as row-major matrices. There may be no components. */
struct set_decomposition {
    int64_t components, channels;
    const double *weights, *sphere, *maps;
    const int64_t *indices; /* of its channels in the recording */
};

struct set_contents {
    const struct input *input;
    size_t element_bytes;
    const char *source;    /* the set whose other fields are kept; null to make them anew */
    const char *companion; /* the path of the samples' file; null to hold them in the set */
    struct set_decomposition decomposition;
    const char *stamp;      /* ends the text of the file's header */
    const char *results;    /* where the decomposition came from */
    const int64_t *removed; /* the indices of the components that were taken out of it */
    int64_t removed_count;
    const char *history; /* one line on what was done */
    bool is_average_referenced;
};

/* Fails in a build that cannot write sets. */
enum status set_check_can_write(struct context *cx, const char *path);

/* Whether the samples fit in the set itself. */
bool set_can_hold(const struct input *input, size_t element_bytes);

/* Writes all but the samples. Without a companion they come next in the stream, followed by zeros
 * up to a multiple of 8 bytes. */
enum status set_write(struct context *cx, const struct set_contents *contents,
                      struct staged_file *file);

#endif
