/* A format of recordings. A new one is a file with one of these, and a row in recording.c. */
#ifndef CUDAICA_READER_H
#define CUDAICA_READER_H

#include "formats/recording.h"

#define CONVERT_WITH_MNE "convert it in MNE-Python with mne.io.read_raw(FILE).export('new.set')"

enum { OPENING_BYTES = 64 };

struct reader {
    const char *name;                 /* as messages call such a file */
    bool describes_itself;            /* else the job's keys give the shape */
    bool (*claims)(const char *path); /* by its name alone; null for raw floats */

    /* Whether a file's opening, which zeros pad and end, is this format's. A job that gives a shape
     * reads any other file as raw floats. Null if the name alone decides. */
    bool (*recognises)(const char *opening);

    /* Fills in `input` and `element_bytes` for the job's DataFile, without reading the samples. */
    enum status (*describe)(struct context *cx, const struct declaration *declared,
                            struct recording *recording);

    /* See recording_list_companions. Null for a format of one file. */
    void (*list_companions)(struct context *cx, const char *path, struct paths *paths);
};

extern const struct reader set_reader, edf_reader, brainvision_reader, raw_reader;

#endif
