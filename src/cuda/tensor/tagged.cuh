/* Values that go from one thread block to another through global memory. A flag and a fence would
 * cost a second trip to L2, so each value carries its own proof of being new: its lowest bit is a
 * tag, which differs from that of the value that it replaces. */
#pragma once

#include <cstdint>
#include <cstring>

#if __CUDA_ARCH__ >= 700
#define RELAXED "relaxed.gpu.global"
#else
#define RELAXED "volatile.global"
#endif

__device__ inline double tagged(double value, int tag) {
    return __hiloint2double(__double2hiint(value), (__double2loint(value) & ~1) | tag);
}
__device__ inline float tagged(float value, int tag) {
    return __int_as_float((__float_as_int(value) & ~1) | tag);
}

/* Makes `stale` odd if a value lacks the tag. The compiler would take three instructions. */
__device__ inline void note_stale(int &stale, int low_word, int tag) {
    asm("lop3.b32 %0, %0, %1, %2, 0xF6;" : "+r"(stale) : "r"(low_word), "r"(tag));
}
__device__ inline void note_stale(int &stale, double value, int tag) {
    note_stale(stale, __double2loint(value), tag);
}
__device__ inline void note_stale(int &stale, float value, int tag) {
    note_stale(stale, __float_as_int(value), tag);
}
template <class Pair> __device__ void note_stale(int &stale, const Pair &pair, int tag) {
    note_stale(stale, pair.x, tag);
    note_stale(stale, pair.y, tag);
}
__device__ inline void note_stale(int &stale, const float4 &share, int tag) {
    note_stale(stale, float2{share.x, share.y}, tag);
    note_stale(stale, float2{share.z, share.w}, tag);
}
/* From the last on, or the compiler would save registers by waiting between the loads. */
template <class Value, int COUNT>
__device__ void note_stale(int &stale, const Value (&values)[COUNT], int tag) {
#pragma unroll
    for (int k = COUNT - 1; k >= 0; k--)
        note_stale(stale, values[k], tag);
}

__device__ inline bool any_is_stale(int stale) {
    return __any_sync(~0U, stale & 1);
}

/* In any lane. */
template <class Values> __device__ bool has_stale(const Values &values, int tag) {
    int stale = 0;
    note_stale(stale, values, tag);
    return any_is_stale(stale);
}

/* Relaxed accesses go to L2, and take each value whole. */
struct send_tagged {
    int tag;

    __device__ void operator()(double &place, double value) const {
        asm volatile("st." RELAXED ".f64 [%0], %1;" ::"l"(&place), "d"(tagged(value, tag)));
    }
    __device__ void operator()(float &place, float value) const {
        asm volatile("st." RELAXED ".f32 [%0], %1;" ::"l"(&place), "f"(tagged(value, tag)));
    }
    __device__ void operator()(double2 &place, double2 pair) const {
        asm volatile("st." RELAXED ".v2.f64 [%0], {%1, %2};" ::"l"(&place),
                     "d"(tagged(pair.x, tag)), "d"(tagged(pair.y, tag)));
    }
    __device__ void operator()(float2 &place, float2 pair) const {
        asm volatile("st." RELAXED ".v2.f32 [%0], {%1, %2};" ::"l"(&place),
                     "f"(tagged(pair.x, tag)), "f"(tagged(pair.y, tag)));
    }
};

template <class Value> __device__ Value receive(const Value *place) {
    constexpr int WORDS = sizeof(Value) / sizeof(uint64_t);
    Value value;
    if constexpr (WORDS == 0) {
        unsigned half_word;
        asm volatile("ld." RELAXED ".b32 %0, [%1];" : "=r"(half_word) : "l"(place));
        memcpy(&value, &half_word, sizeof value);
    } else {
        uint64_t words[WORDS];
        if constexpr (WORDS == 1)
            asm volatile("ld." RELAXED ".b64 %0, [%1];" : "=l"(words[0]) : "l"(place));
        else
            asm volatile("ld." RELAXED ".v2.b64 {%0, %1}, [%2];"
                         : "=l"(words[0]), "=l"(words[1])
                         : "l"(place));
        memcpy(&value, words, sizeof value);
    }
    return value;
}

#undef RELAXED
