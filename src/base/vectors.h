/* Arithmetic at the widest vectors that the processor has, chosen as the program runs. */
#ifndef CUDAICA_BASE_VECTORS_H
#define CUDAICA_BASE_VECTORS_H

#include "base/vector_math.h"

#include <stdbool.h>
#include <stdint.h>

/* The baseline is SSE2 on x86-64, and on Arm it is NEON. */
enum vector_set { VECTORS_BASELINE, VECTORS_AVX2, VECTORS_AVX512 };

/* The widest that the processor has. Tests lower it. */
extern enum vector_set vector_set;

#define FOR_AVX2 __attribute__((target("avx2,fma")))
#define FOR_AVX512 __attribute__((target("avx512f,fma")))

/* Starts a function whose body is compiled once for each set:
 *
 *     static WIDEST_VECTORS(void, scale, (double *values, int count), (values, count)) { ... }
 *
 * The body may call vector_exp and vector_log, which `fuses` is for. Other arithmetic is never
 * fused, so it rounds alike in every set. */
#define WIDEST_VECTORS(type, name, parameters, arguments)                                          \
    type name parameters;                                                                          \
    VECTOR_BODY(type, name, parameters);                                                           \
    VECTOR_CHOICE(type, name, parameters, arguments)                                               \
    VECTOR_BODY(type, name, parameters)

/* NOLINTBEGIN(bugprone-macro-parentheses): these take types and lists */
#define UNBRACKETED(...) __VA_ARGS__
#define VECTOR_BODY(type, name, parameters)                                                        \
    static ALWAYS_INLINE type name##_body(__attribute__((unused)) bool fuses,                      \
                                          UNBRACKETED parameters)

#ifdef __x86_64__
#define VECTOR_CHOICE(type, name, parameters, arguments)                                           \
    FOR_AVX512 static type name##_avx512 parameters {                                              \
        return name##_body(true, UNBRACKETED arguments);                                           \
    }                                                                                              \
    FOR_AVX2 static type name##_avx2 parameters {                                                  \
        return name##_body(true, UNBRACKETED arguments);                                           \
    }                                                                                              \
    __attribute__((noinline)) static type name##_baseline parameters {                             \
        return name##_body(false, UNBRACKETED arguments);                                          \
    }                                                                                              \
    type name parameters {                                                                         \
        return vector_set == VECTORS_AVX512 ? name##_avx512 arguments                              \
               : vector_set == VECTORS_AVX2 ? name##_avx2 arguments                                \
                                            : name##_baseline arguments;                           \
    }
#else
#define VECTOR_CHOICE(type, name, parameters, arguments)                                           \
    type name parameters {                                                                         \
        return name##_body(true, UNBRACKETED arguments);                                           \
    }
#endif
/* NOLINTEND(bugprone-macro-parentheses) */

#define vector_exp(x) _Generic((x), float : exp_of_float, double : exp_of_double)(x, fuses)
#define vector_log(x) _Generic((x), float : log_of_float, double : log_of_double)(x, fuses)

/* tanhs[i] = tanh(scale * values[i]), to an absolute error of a few 1e-16. */
void vector_tanh(double *tanhs, const double *values, double scale, int64_t count);

#endif
