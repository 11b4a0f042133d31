/* Turns a range of one run's stored numbers into floats. Any thread may call these. */
#ifndef CUDAICA_UNPACKING_H
#define CUDAICA_UNPACKING_H

#include "formats/recording.h"

enum { ABSENT_CHANNEL = -1 }; /* as an offset; such a channel reads as zeros */

/* Longer records are read channel by channel. */
enum { LONGEST_RECORD_BYTES = 4 << 20 };

struct unpacking {
    struct packing packing; /* of the channels wanted */
    int64_t channels;
    size_t element_bytes; /* of what is written */
    bool keeps_doubles;   /* else the values are rounded to float32, even where written wider */
    bool is_verbatim;     /* the stored bytes are those to write */
    void *memory;         /* the records, where they are not read from the file */
    int descriptor;
};

/* Both return 0, or a failure as raw_file_read_at does. */
int unpack_samples(const struct unpacking *run, int64_t first, int64_t count, void *values);
int unpack_bytes(const struct unpacking *run, int64_t offset, int64_t bytes, void *little_endian);

#endif
