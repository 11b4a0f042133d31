/* What must hold after parsing any bytes at all. Shared by the property test and the fuzzer. */
#ifndef CUDAICA_SCRIPT_INVARIANTS_H
#define CUDAICA_SCRIPT_INVARIANTS_H

#include "job/job.h"

/* Null if parsing `text` ends in a sound job or a proper refusal; otherwise what went wrong. */
const char *script_broken_invariant(const char *text, size_t bytes);

/* The first key whose value differs, or null. */
const char *first_differing_key(const struct job *one, const struct job *other);

#endif
