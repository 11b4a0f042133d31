/* A tuning aid, which only -DFUSED_CYCLE_COUNTS compiles in; see doc/dev/benchmark.md. */
#pragma once

#ifdef FUSED_CYCLE_COUNTS
#include <cstdio>

template <int STAGES> struct cycle_counts {
    unsigned spent[STAGES] = {}, lap_began = 0;

    __device__ void start() {
        lap_began = unsigned(clock());
    }
    __device__ void lap(int stage) {
        unsigned now = unsigned(clock());
        spent[stage] += now - lap_began;
        lap_began = now;
    }
    /* As one thread of the first block saw them. */
    __device__ void print(const char *stages, int blocks, unsigned thread = 0) const {
        if (blockIdx.x + blockIdx.y != 0 || threadIdx.x != thread)
            return;
        printf("cycles a block (%s):", stages);
#pragma unroll
        for (unsigned cycles : spent)
            printf(" %u", cycles / blocks);
        printf("\n");
    }
};
#else
template <int STAGES> struct cycle_counts {
    __device__ void start() {}
    __device__ void lap(int) {}
    __device__ void print(const char *, int, unsigned = 0) const {}
};
#endif
