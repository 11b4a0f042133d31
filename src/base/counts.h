/* The lesser and the greater of two counts. */
#ifndef CUDAICA_COUNTS_H
#define CUDAICA_COUNTS_H

#include <stdint.h>

static inline int64_t smaller(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t larger(int64_t a, int64_t b) {
    return a > b ? a : b;
}

#endif
