/* Runs the readers on arbitrary bytes, for the fuzzer and for the seeded mutations. */
#ifndef CUDAICA_TESTS_READER_TRIAL_H
#define CUDAICA_TESTS_READER_TRIAL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: not true: %s\n", __LINE__, #condition);                      \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

enum trial_file {
    TRIAL_EDF,
    TRIAL_HEADER,
    TRIAL_MARKERS,
    TRIAL_TABLE,
    TRIAL_EVENTS,
    TRIAL_ELECTRODES,
    TRIAL_SYSTEM,
    TRIAL_DESCRIPTION,
    TRIAL_SCANS,
    TRIAL_SFP,
    TRIAL_ELC,
    TRIAL_LOC,
    TRIAL_CED,
    TRIAL_BVEF,
    TRIAL_ANGLES,
#ifdef HAVE_MATIO
    TRIAL_SET,
#endif
    TRIAL_FILES
};
enum { TRIAL_SEED_BYTES = 4096 };

/* Writes a sound file of that kind to `bytes`, and returns its length. */
size_t trial_seed(enum trial_file file, char bytes[TRIAL_SEED_BYTES]);

/* Reads a recording in which the bytes take that file's place, alone and joined to a sound one.
 * Aborts if a promise of formats/recording.h is broken. Returns whether the recording was taken. */
bool trial_read(enum trial_file file, const char *bytes, size_t length);

/* The same two for a set at that path. */
size_t trial_seed_set(const char *path, char bytes[TRIAL_SEED_BYTES]);
bool trial_read_set(const char *path);

#endif
