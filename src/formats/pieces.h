/* Any range of a recording's samples, read by any number of threads at once. */
#ifndef CUDAICA_PIECES_H
#define CUDAICA_PIECES_H

#include "formats/recording.h"

struct pieces;

/* For the channels that the recording uses. The result belongs to the context. Nothing is read yet,
 * but for a set whose samples only matio can unpack, which is loaded whole. */
enum status pieces_open(struct context *cx, const struct recording *recording,
                        struct pieces **pieces);

/* The same for some of its runs. Samples keep their numbers, and these runs count from 0. */
enum status pieces_open_runs(struct context *cx, const struct recording *recording, int64_t first,
                             int64_t count, struct pieces **pieces);

/* Must follow either, whatever that returned. Takes null. */
void pieces_close(struct pieces *pieces);

/* The host memory that pieces_open takes for such sets; else 0. */
int64_t pieces_held_bytes(const struct recording *recording);

/* A number of samples that is quick to read at once: whole records, about a megabyte of floats. */
int64_t pieces_length(const struct pieces *pieces);

/* Writes `count` samples in the recording's element type, channel varying fastest. The range may
 * cross records and runs. Returns false on failure, and then pieces_check has the cause. */
bool pieces_read(struct pieces *pieces, int64_t first, int64_t count, void *values);

/* Puts the first failure into words. For the thread that owns the context. */
enum status pieces_check(struct context *cx, const struct pieces *pieces);

struct piece {
    int64_t first, count;
    void *values; /* which the visitor may change */
};
typedef void piece_visitor(void *shared, struct piece piece, int worker);

/* Reads a range on the context's threads, and shows each piece of it to `visit`, in no set order.
 * No piece is longer than pieces_length. */
enum status pieces_sweep(struct context *cx, struct pieces *pieces, int64_t first, int64_t count,
                         piece_visitor *visit, void *shared);

/* The CRC-32 of what pieces_read gives for that range, on the context's threads. */
enum status pieces_checksum(struct context *cx, struct pieces *pieces, int64_t first, int64_t count,
                            uint32_t *checksum);

#endif
