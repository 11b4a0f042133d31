/* The ways in which the fused kernel's warps and thread blocks hand data to each other. */
#pragma once

#include "cuda/tensor/row_tile.cuh"
#include "cuda/tensor/tagged.cuh"

#include <cstdint>

__device__ inline unsigned shared_address(const void *pointer) {
    return unsigned(__cvta_generic_to_shared(pointer));
}

/* An mbarrier in shared memory, from sm_80 on. A phase ends when its arrivals and expected bytes
 * are all in. */
struct phase_barrier {
    uint64_t word;

    __device__ void start(int arrivals) {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)
                     : "memory");
    }
    /* When this thread's copies so far have landed. */
    __device__ void arrive_after_copies() {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(shared_address(this))
                     : "memory");
    }
    __device__ void arrive_expecting(int bytes) {
        asm volatile(
            "mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)),
            "r"(bytes)
            : "memory");
    }
    __device__ void wait(int parity) {
#if __CUDA_ARCH__ >= 900
#define WAIT_OR_TEST "mbarrier.try_wait"
#else
#define WAIT_OR_TEST "mbarrier.test_wait"
#endif
        unsigned ended;
        do
            asm volatile("{.reg .pred p; " WAIT_OR_TEST ".parity.shared.b64 p, [%1], %2; "
                         "selp.u32 %0, 1, 0, p;}"
                         : "=r"(ended)
                         : "r"(shared_address(this)), "r"(parity)
                         : "memory");
        while (!ended);
    }
};

/* Starts a copy of 16 bytes from global to shared memory. */
__device__ inline void copy_in(void *to, const void *from) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from)
                 : "memory");
}

/* By the copy engine, from sm_90 on, for any multiple of 16 bytes. Unlike loads and small
 * copies, it does not hold up the accesses to shared memory that follow it. */
__device__ inline void copy_in_bulk(void *to, const void *from, int bytes, phase_barrier &filled) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], "
                 "%2, [%3];" ::"r"(shared_address(to)),
                 "l"(from), "r"(bytes), "r"(shared_address(&filled))
                 : "memory");
}

/* The same, to that place in each of a cluster's RANKS thread blocks, for one reading of L2. */
template <int RANKS>
__device__ void copy_to_ranks(void *to, const void *from, int bytes, phase_barrier &filled) {
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
                 ".multicast::cluster [%0], [%1], %2, [%3], %4;" ::"r"(shared_address(to)),
                 "l"(from), "r"(bytes), "r"(shared_address(&filled)),
                 "h"(uint16_t((1 << RANKS) - 1))
                 : "memory");
}

/* True in one lane. The compiler knows that, and so starts bulk copies under it without a loop. */
__device__ inline bool is_elected() {
    unsigned elected;
    asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}"
                 : "=r"(elected));
    return elected;
}

/* Orders this thread's accesses to shared memory with the copy engine's. */
__device__ inline void fence_bulk_copies() {
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
}

/* Where the same place lies in another block of the cluster. */
__device__ inline unsigned address_in_rank(int rank, const void *place) {
    unsigned address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(shared_address(place)), "r"(rank));
    return address;
}

/* The bytes themselves complete the receiver's barrier, so no fence is needed. */
__device__ inline void send_to_rank(unsigned place, double2 pair, unsigned barrier) {
    asm volatile("st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v2.f64 [%0], "
                 "{%1, %2}, [%3];" ::"r"(place),
                 "d"(pair.x), "d"(pair.y), "r"(barrier)
                 : "memory");
}

/* For every thread of a cluster, or of a thread block that is in none; from sm_90 on. */
struct cluster_barrier {
    __device__ static void sync() {
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
    }
    /* These order no writes, and so only tell that values have been used. */
    __device__ static void arrive() {
        asm volatile("barrier.cluster.arrive.relaxed.aligned;" ::: "memory");
    }
    __device__ static void wait() {
        asm volatile("barrier.cluster.wait.aligned;" ::: "memory");
    }
};

/* A barrier for THREADS of the block's threads, wherever in the code they come to it. */
#ifndef FUSED_RACE_CHECK
template <int NUMBER, int THREADS> struct meeting {
    __device__ static void start() {}
    __device__ static void attend() {
        asm volatile("bar.sync %0, %1;" ::"n"(NUMBER), "n"(THREADS) : "memory");
    }
};
#else
/* compute-sanitizer's racecheck loses track of named barriers that overlap, but not of these. */
template <int NUMBER, int THREADS> struct meeting {
    __device__ static phase_barrier &barrier() {
        __shared__ phase_barrier own;
        return own;
    }
    __device__ static void start() {
        if (threadIdx.x == 0)
            barrier().start(THREADS);
        __syncthreads();
    }
    __device__ static void attend() {
        asm volatile(
            "{.reg .b64 phase; .reg .pred ended; mbarrier.arrive.shared.b64 phase, [%0];"
            "again: mbarrier.test_wait.shared.b64 ended, [%0], phase; @!ended bra again;}" ::"r"(
                shared_address(&barrier()))
            : "memory");
        __syncwarp();
    }
};
#endif

/* Between other thread blocks, values are tagged. Epochs alternate between two buffers, zeroed
 * before a launch, and the tag flips each time a buffer is reused. Readers clear it, which costs at
 * most one unit in the last place and does not depend on the epoch. */
struct epoch {
    int number;

    __device__ int buffer() const {
        return number & 1;
    }
    __device__ int tag() const {
        return ~number >> 1 & 1;
    }
    template <class Pair> __device__ static Pair untagged(Pair pair) {
        return {tagged(pair.x, 0), tagged(pair.y, 0)};
    }
    /* A zero with this epoch's tag, for a lane that has nothing to read. `await` would take a plain
     * zero for a stale value in some epochs, and wait for ever. */
    __device__ double blank() const {
        return tagged(0.0, tag());
    }

    template <class Real> __device__ void post(Real *to, pair_of<Real> pair) const {
        send_tagged{tag()}(*reinterpret_cast<pair_of<Real> *>(to), pair);
    }

    template <class Value, class Stored>
    __device__ static void peek(Value &to, const Stored *from) {
        to = receive(reinterpret_cast<const Value *>(from));
    }

    /* Repeats `fetch()` until the whole warp's values are of this epoch. `each(action)` applies an
     * action to every value that it has peeked. */
    template <class Fetch, class Each> __device__ void await(Fetch fetch, Each each) const {
        int stale;
        do {
            fetch();
            stale = 0;
            each([&](auto value) { note_stale(stale, value, tag()); });
        } while (any_is_stale(stale));
        each([](auto &value) { value = tagged(value, 0); });
    }

    template <class Fetch, class Real, int COUNT>
    __device__ void await(Fetch fetch, Real (&values)[COUNT]) const {
        await(fetch, [&](auto action) {
#pragma unroll
            for (Real &value : values)
                action(value);
        });
    }
};
