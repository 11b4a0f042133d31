/* A MAT-file of level 5 is made of elements. Each has a tag, with its type and length, and then
 * bytes that are padded to a multiple of 8. Every length is checked against the array around it. */
#ifndef CUDAICA_MAT_ELEMENTS_H
#define CUDAICA_MAT_ELEMENTS_H

#include "formats/eeglab/mat_stream.h"

#include <matio.h>

enum { MAT_TAG_BYTES = 8 };

/* Ends are positions of the stream. */
struct mat_reader {
    struct mat_stream stream;
    bool is_swapped; /* the file has the other byte order */
    int64_t end;     /* of the array that is being read */
    int depth;
    int64_t floats_at; /* where the variable's values are, if they are floats of its class */
};

struct mat_tag {
    enum matio_types type;
    int64_t bytes, end;
};

/* The file is damaged unless the condition holds. Returns whether reading can go on. */
bool mat_require(struct mat_reader *reader, bool condition);

/* Zeros, with one more after them to end a text or a list. Null after any failure. */
void *mat_allocate(struct mat_reader *reader, int64_t count, size_t size);

uint32_t mat_read_word(struct mat_reader *reader);
void mat_skip_to(struct mat_reader *reader, int64_t position);

/* Leaves the stream at the element's bytes. */
struct mat_tag mat_read_tag(struct mat_reader *reader);

/* The numbers or characters in an element. */
int64_t mat_count_units(struct mat_reader *reader, struct mat_tag tag);

/* These read them into memory that the caller frees: as stored, or as numbers of another type. */
void *mat_read_units(struct mat_reader *reader, struct mat_tag tag);
void *mat_read_numbers(struct mat_reader *reader, struct mat_tag tag, enum matio_types type);

#endif
