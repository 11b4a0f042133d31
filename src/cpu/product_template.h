/* Matrix products in the type `real`; a part of arithmetic_template.h.
 *
 * Small ones are multiplied where they lie. OpenBLAS mostly clears the result and repacks both
 * factors, and it takes its slowest kernels on a processor that is newer than itself. */
#include <cblas.h>

static void multiply_on_openblas(const struct product *p) {
    int pitch = (int)p->extent.pitch;
    BY_TYPE(cblas_dgemm, cblas_sgemm)
    (CblasRowMajor, p->left_transposed ? CblasTrans : CblasNoTrans, CblasNoTrans,
     (int)p->extent.rows, (int)p->extent.columns, (int)p->inner, 1, p->left, (int)left_pitch_of(p),
     p->right, pitch, p->adds_to_out ? 1 : 0, p->out, pitch);
}

#define UNROLLED(index, count)                                                                     \
    _Pragma("GCC unroll 6") for (int32_t index = 0; (index) < (count); (index)++)

enum { MOST_UNPACKED_PITCH = 300 };

#if defined(__x86_64__)
#include <immintrin.h>

#define TARGET FOR_AVX2
#define VECTOR(operation) BY_TYPE(_mm256_##operation##_pd, _mm256_##operation##_ps)
#define TILE_VECTORS 2
#define NAMED(name) name##_on_avx2
#include "cpu/tiles_template.h"

#define TARGET FOR_AVX512
#define VECTOR(operation) BY_TYPE(_mm512_##operation##_pd, _mm512_##operation##_ps)
#define TILE_VECTORS 4
#define NAMED(name) name##_on_avx512
#include "cpu/tiles_template.h"

#elif defined(__aarch64__)
#include <arm_neon.h>

#define neon_setzero() neon_set1(0)
#define neon_set1 BY_TYPE(vdupq_n_f64, vdupq_n_f32)
#define neon_loadu BY_TYPE(vld1q_f64, vld1q_f32)
#define neon_storeu BY_TYPE(vst1q_f64, vst1q_f32)
#define neon_fmadd(left, right, sum) BY_TYPE(vfmaq_f64, vfmaq_f32)(sum, left, right)

#define TARGET
#define VECTOR(operation) neon_##operation
#define TILE_VECTORS 4
#define NAMED(name) name##_on_neon
#include "cpu/tiles_template.h"
#endif

static void multiply(const struct product *p) {
    void (*way)(const struct product *) = multiply_on_openblas;
#if defined(__x86_64__)
    if (left_pitch_of(p) <= MOST_UNPACKED_PITCH && vector_set != VECTORS_BASELINE)
        way = vector_set == VECTORS_AVX512 ? multiply_on_avx512 : multiply_on_avx2;
#elif defined(__aarch64__)
    if (left_pitch_of(p) <= MOST_UNPACKED_PITCH)
        way = multiply_on_neon;
#endif
    way(p);
}
