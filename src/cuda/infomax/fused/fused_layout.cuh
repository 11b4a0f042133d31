/* How the fused kernel splits its work, and what it keeps in shared and global memory.
 *
 * A group owns PANEL rows R of W. With X the block, an update is four products, each by a team of
 * warps that has its large factor in registers before the small one is ready:
 *
 *   scores     Z = K tanh U + U,  U = W_R X + b_R    a warp per tile of a round's samples
 *   moments    M = Z X'                              a warp per tile of channels
 *   gradient   G = M W' + (Z 1) b'                   a warp per tile of W's rows
 *   step       W_R += rate (B W_R - G W)             a warp per tile of channels
 *
 * Only G needs other groups' rows, so those travel while Z and M are formed. A group is one thread
 * block, or several ("ranks") that share out the rounds. */
#pragma once

#include "cuda/infomax/kernels.h"
#include "cuda/tensor/rank_sum.cuh"

enum team { SCORES, MOMENTS, GRADIENT, STEP, TEAMS };
constexpr int TEAM_WARPS = 4, TEAM_THREADS = 32 * TEAM_WARPS, FUSED_THREADS = TEAMS * TEAM_THREADS;
constexpr int ROUND_SAMPLES = TEAM_WARPS * TILE;
static_assert(GROUP_ROWS == PANEL);

/* The barriers, and who brings what to whom. */
using all_teams = meeting<0, FUSED_THREADS>;          /* step: W_R */
using round_scored = meeting<1, 3 * TEAM_THREADS>;    /* scores: Z, to moments and step */
using moments_summed = meeting<2, 3 * TEAM_THREADS>;  /* moments and step: M, to gradient */
using rows_stored = meeting<3, 2 * TEAM_THREADS>;     /* gradient: W, to step */
using gradient_formed = meeting<4, 2 * TEAM_THREADS>; /* gradient: G, to step */
template <team TO> using samples_stored = meeting<5 + TO, 2 * TEAM_THREADS>; /* step, in float */

template <class Value, int TILE_COUNT, int RANK_COUNT, bool CLUSTER = false> struct fused_shape {
    using Real = Value;
    using pair = pair_of<Real>;
    using strip = strip_of<Real, TILE_COUNT>;
    using halves = halves_of<Real, TILE_COUNT>;
    using tile = row_tile<Real, TILE_COUNT>;
    static constexpr int TILES = TILE_COUNT, RANKS = RANK_COUNT;
    static constexpr int WIDTH = TILES * TILE, GROUPS = WIDTH / PANEL;
    static constexpr int SHARE = (TILES + RANKS - 1) / RANKS; /* tiles of W to a rank's estimate */
    static constexpr bool IS_CLUSTER = CLUSTER;
    /* Cards that take float may have no asynchronous copies, and no room for rounds to come. */
    static constexpr bool COPIES_AHEAD = ON_TENSOR_CORES<Real>;
    static constexpr int LEAST_SLOTS = COPIES_AHEAD ? 3 : 1, MOST_SLOTS = COPIES_AHEAD ? 4 : 1;
    /* With ranks, the ring is filled for a block's first round as soon as the last block's M is
     * summed. Any sooner or later, the copies would hold up the sums or the rows of W. */
    static constexpr bool MOMENTS_FILL = COPIES_AHEAD && RANKS > 1;
    static_assert(TILES <= TEAM_WARPS);

    __device__ static int rank() {
        return RANKS > 1 ? int(blockIdx.x) : 0;
    }
    __device__ static int first_row() {
        return int(blockIdx.y) * PANEL;
    }
};

/* A block's rounds fall into GROUP_RANKS parts, which are summed apart and then in order. So a
 * group gives the same bytes with ranks and as one thread block. */
template <class Shape> struct round_plan {
    int per_part, count, first;

    __device__ explicit round_plan(const device_training &training) {
        int rounds = (training.padded_block + ROUND_SAMPLES - 1) / ROUND_SAMPLES;
        per_part = (rounds + GROUP_RANKS - 1) / GROUP_RANKS;
        count = Shape::RANKS > 1 ? per_part : rounds;
        first = Shape::rank() * per_part;
    }
};

/* One of this thread block's rounds. */
struct round_cursor {
    int block, round = 0, in_part = 0;

    /* Tells whether a part has ended. */
    template <class Plan> __device__ bool advance(const Plan &plan) {
        in_part++;
        if (++round == plan.count) {
            block++;
            round = 0;
        }
        if (round == 0 || in_part == plan.per_part)
            in_part = 0;
        return in_part == 0;
    }
};

/* The sums over a group's ranks, if they go the way of `Sum`: of M, and of Z and tanh. */
template <class Shape, template <class, int, int> class Sum, bool IS_USED> struct rank_sums {
    Sum<typename Shape::pair, Shape::RANKS, 2> moments[TEAM_WARPS];
    Sum<typename Shape::pair, Shape::RANKS, 1> scores[TEAM_WARPS];
};

template <class Shape, template <class, int, int> class Sum> struct rank_sums<Shape, Sum, false> {};

/* What groups post for each other, in two buffers each. */
template <class Shape> struct fused_exchange {
    alignas(128) typename Shape::strip rows[2 * Shape::GROUPS];   /* of W, each with its bias */
    double power_sums[2][Shape::GROUPS][Shape::GROUPS][PANEL][2]; /* for, then from, group */
    double signs_changed[2][Shape::GROUPS][2];
    alignas(128)
        rank_sums<Shape, posted_sum, (Shape::RANKS > 1 && !Shape::IS_CLUSTER)> sums[Shape::GROUPS];

    __device__ typename Shape::strip &rows_of(int group, epoch when) {
        return rows[when.buffer() * Shape::GROUPS + group];
    }
};

struct sign_state {
    sign_schedule schedule;
    double kurtosis[PANEL];
    epoch estimate;
    bool is_unsettled; /* the schedule does not yet count the last estimate */
    bool is_due[2];    /* after even and odd blocks */
};

/* What a thread of the step team keeps from one update to the next. */
template <class Real> struct kept_weights {
    double weights[4];
    Real velocity[4];
};

/* A row of `weights` ends with its bias and sign, and one of `moments` with its sum of Z. The
 * ring's slots follow. */
template <class Shape> struct alignas(128) fused_shared {
    using Real = typename Shape::Real;
    using slot = typename Shape::halves[TEAM_WARPS];

    union {
        typename Shape::halves rows[Shape::TILES]; /* of W */
        Real power_sums[TEAMS * TEAM_WARPS][Shape::SHARE][32];
    };
    typename Shape::strip weights, moments;
    union {
        struct {
            strip_of<Real, TEAM_WARPS> scores[2];    /* of even and odd rounds */
            strip_of<Real, TEAM_WARPS / 2> tanhs[2]; /* added in pairs */
        } round;
        typename Shape::strip gradient;
        kept_weights<Real> kept[TEAM_THREADS]; /* during an estimate */
    };
    double bias[PANEL];
    sign_state signs;
    phase_barrier slot_filled[Shape::MOST_SLOTS], rows_landed[TEAM_WARPS];
    bool rows_parity[TEAM_WARPS];
    rank_sums<Shape, cluster_sum, Shape::IS_CLUSTER> sums;

    __device__ slot &samples(int number) {
        return reinterpret_cast<slot *>(this + 1)[number];
    }
    template <class Value = Real>
    __device__ static Value &margin(typename Shape::strip &of, int row) {
        return of.template at<Value>(row, Shape::WIDTH);
    }
};

/* What every warp knows. A team runs the blocks from `first` on, until an estimate is due. */
template <class Shape> struct team_member {
    const fused_task &task;
    const int warp, first; /* within its team; a block */
    const tile_lane<typename Shape::Real> lane{fresh_lane_number()};
    const device_training &training = task.training;
    const round_plan<Shape> rounds{training};

    /* Read anew for each run, or what all teams derive from it would be kept in each one's
     * registers. */
    __device__ static int fresh_lane_number() {
        unsigned number;
        asm volatile("mov.u32 %0, %%laneid;" : "=r"(number));
        return int(number % 32);
    }
    __device__ static fused_shared<Shape> &shared() {
        extern __shared__ __align__(128) unsigned char shared_bytes[];
        return *reinterpret_cast<fused_shared<Shape> *>(shared_bytes);
    }
    __device__ fused_exchange<Shape> &exchange() const {
        return *static_cast<fused_exchange<Shape> *>(task.exchange);
    }
    __device__ auto &sums() const {
        if constexpr (Shape::IS_CLUSTER)
            return shared().sums;
        else
            return exchange().sums[blockIdx.y];
    }
    __device__ int thread() const {
        return 32 * warp + lane.number;
    }
    __device__ bool has_tile() const {
        return Shape::TILES == TEAM_WARPS || warp < Shape::TILES;
    }
    __device__ bool estimates_before(int block) const {
        return block > first && shared().signs.is_due[block & 1];
    }
    /* Adds up this thread block's parts of a block, as the sums over ranks would. */
    template <class Pair, int COUNT, class SumPart>
    __device__ void sum_parts(int block, Pair (&sums)[COUNT], SumPart sum_part) const {
        round_cursor at{block};
        if constexpr (Shape::RANKS > 1) {
            sum_part(at, sums);
        } else {
            for (Pair &sum : sums)
                sum = {};
            while (at.block == block) {
                Pair part[COUNT];
                sum_part(at, part);
#pragma unroll
                for (int k = 0; k < COUNT; k++)
                    sums[k] = sums[k] + epoch::untagged(part[k]);
            }
        }
    }
    /* Waits for the other teams, and tells whether all go on to update with this block. */
    __device__ bool goes_on_to(int block) const {
        all_teams::attend();
        return block < task.count && !estimates_before(block);
    }
};
