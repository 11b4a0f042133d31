/* The fused engine: one persistent kernel runs a segment's block updates and sign estimates.
 *
 * A run is a chain of small dependent updates, so latency decides. The weights stay in registers
 * and shared memory, samples arrive ahead of their use, and no step waits for the whole grid.
 * fused_layout.cuh has the split. */
#include "cuda/infomax/fused/fused_samples.cuh"
#include "cuda/infomax/fused/fused_weights.cuh"
#include "cuda/runtime/launch.cuh"

#include <algorithm>

namespace {

template <int TILES> using clustered = fused_shape<double, TILES, GROUP_RANKS, true>;
template <int TILES> using spread = fused_shape<double, TILES, GROUP_RANKS>;
template <int TILES> using folded = fused_shape<double, TILES, 1>;
template <int TILES> using spread_in_float = fused_shape<float, TILES, GROUP_RANKS>;
template <int TILES> using folded_in_float = fused_shape<float, TILES, 1>;

/* The ranks of a cluster send with st.async, which came with CUDA 12.1. */
constexpr bool TOOLKIT_HAS_CLUSTERS = __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201;

/* In code for other architectures a shape's kernel is empty, which shortens the build. Only
 * data-centre cards have the tensor cores and the shared memory for doubles. */
template <class Shape> __host__ __device__ constexpr bool exists_in(int code) {
    if (!ON_TENSOR_CORES<typename Shape::Real>)
        return code >= 60;
    bool has_clusters = code >= 90 && TOOLKIT_HAS_CLUSTERS;
    return (code == 80 || (code >= 90 && code < 110)) &&
           (Shape::RANKS == 1 || Shape::IS_CLUSTER == has_clusters);
}

template <class... Meetings> __device__ void start_meetings() {
    (Meetings::start(), ...);
}

template <class Shape> __device__ void meet_ranks() {
    if constexpr (Shape::IS_CLUSTER)
        cluster_barrier::sync();
}

template <class Shape> __device__ void start_ring(const team_member<Shape> &me) {
    fused_shared<Shape> &shared = me.shared();
    /* The copies leave out the columns past the samples' width. */
    int count = me.task.slots * int(sizeof shared.samples(0) / sizeof(int4));
    for (int k = threadIdx.x; k < count && me.task.blocks.width < Shape::WIDTH; k += FUSED_THREADS)
        reinterpret_cast<int4 *>(shared.samples(0))[k] = {};
    if (threadIdx.x == 0) {
        for (phase_barrier &barrier : shared.slot_filled)
            barrier.start(ring_filler<Shape>::ARRIVALS);
        for (int warp = 0; warp < TEAM_WARPS; warp++) {
            shared.rows_landed[warp].start(1);
            shared.rows_parity[warp] = false;
            if constexpr (Shape::IS_CLUSTER) {
                shared.sums.moments[warp].start();
                shared.sums.scores[warp].start();
            }
        }
    }
    if constexpr (COPIES_IN_BULK<Shape>)
        fence_bulk_copies();
    all_teams::attend();
    if (threadIdx.x / TEAM_THREADS == MOMENTS) {
        ring_filler<Shape> filler(me, 0);
        for (int slot = 0; slot < me.task.slots - !Shape::MOMENTS_FILL; slot++)
            filler.fill();
    }
}

template <class Shape> __device__ void start(const team_member<Shape> &me, team role) {
    start_meetings<all_teams, round_scored, moments_summed, rows_stored, gradient_formed,
                   samples_stored<SCORES>, samples_stored<MOMENTS>>();
    if constexpr (Shape::COPIES_AHEAD)
        start_ring(me);
    if (role == STEP)
        step_team<Shape>{me}.load_state();
    else if (role == GRADIENT && me.warp == JUDGE_WARP)
        sign_judge<Shape>{me}.load_state();
    all_teams::attend();
    meet_ranks<Shape>();
}

template <class Shape> __device__ void finish(const team_member<Shape> &me, team role) {
    if (role == STEP)
        step_team<Shape>{me}.store_state();
    else if (role == GRADIENT && me.warp == JUDGE_WARP)
        sign_judge<Shape>{me}.store_state();
    if constexpr (Shape::COPIES_AHEAD) {
        ring_cursor<Shape> ring(me, 0); /* copies past the end are still on their way */
        for (int slot = 0; slot < me.task.slots - !Shape::MOMENTS_FILL; slot++)
            ring.template read<SCORES>(me.task.blocks, [](auto &, auto) {});
    }
    meet_ranks<Shape>(); /* no rank leaves while others may send to it */
}

/* The teams start afresh after each estimate, so that it takes no registers from them. */
template <class Shape> __device__ void train(const fused_task &task) {
    team role = team(warp_number() / TEAM_WARPS);
    int warp = warp_number() % TEAM_WARPS;
    cycle_counts<6> cycles;
    start<Shape>({task, warp, 0}, role);
    cycles.start();
    for (int block = 0;;) {
        const team_member<Shape> me{task, warp, block};
        block = role == SCORES     ? score_team<Shape>{me}.run(cycles)
                : role == MOMENTS  ? moment_team<Shape>{me}.run(cycles)
                : role == GRADIENT ? gradient_team<Shape>{me}.run(cycles)
                                   : step_team<Shape>{me}.run(cycles);
        if (!me.estimates_before(block))
            break;
        const team_member<Shape> estimator{task, warp, block};
        project_pool(estimator, role, block);
        if (role == GRADIENT && warp == JUDGE_WARP)
            sign_judge<Shape>{estimator}.estimate();
        if (role == GRADIENT)
            cycles.lap(4);
        else
            cycles.start();
    }
    finish<Shape>({task, warp, task.count}, role);
    const char *stages[TEAMS] = {"scores: await W, multiply, tanh, await teams, load",
                                 "moments: await Z, multiply, add up, fill",
                                 "gradient: await teams, await W, await M, multiply, signs",
                                 "step: await teams, rounds, load, add up, await G, multiply"};
    for (int k = 0; k < TEAMS; k++) {
        cycles.print(stages[k], task.count, k * TEAM_THREADS);
        all_teams::attend();
    }
}

template <class Shape>
__global__ void __launch_bounds__(FUSED_THREADS, 1)
    fused_blocks(const GRID_CONSTANT fused_task task) {
    if constexpr (exists_in<Shape>(COMPILED_CODE))
        train<Shape>(task);
}

/* As many as the card has room for. */
template <class Shape> int ring_slots(const card_limits &limits) {
    int room = (limits.shared_bytes - int(sizeof(fused_shared<Shape>))) /
               int(sizeof(typename fused_shared<Shape>::slot));
    return std::clamp(room, Shape::LEAST_SLOTS, Shape::MOST_SLOTS);
}

template <class Shape> int shared_bytes(const card_limits &limits) {
    return sizeof(fused_shared<Shape>) +
           ring_slots<Shape>(limits) * sizeof(typename fused_shared<Shape>::slot);
}

template <class Shape> persistent_launch launch_of(const card_limits &limits, cudaStream_t stream) {
    return {dim3(Shape::RANKS, Shape::GROUPS), Shape::IS_CLUSTER ? Shape::RANKS : 1, FUSED_THREADS,
            shared_bytes<Shape>(limits), stream};
}

template <class Shape> cudaError_t prepare(Shape, const card_limits &limits, bool *can_run) {
    if (!exists_in<Shape>(limits.code) || limits.multiprocessors < Shape::RANKS * Shape::GROUPS)
        return cudaSuccess;
    return launch_of<Shape>(limits, nullptr).prepare(fused_blocks<Shape>, can_run);
}

template <class Shape>
cudaError_t launch(Shape, const card_limits &limits, fused_task task, cudaStream_t stream) {
    static_assert(sizeof(fused_exchange<Shape>) <= FUSED_EXCHANGE_BYTES);
    RETURN_IF_FAILED(cudaMemsetAsync(task.exchange, 0, sizeof(fused_exchange<Shape>), stream));
    task.slots = ring_slots<Shape>(limits);
    return launch_of<Shape>(limits, stream).start(fused_blocks<Shape>, task);
}

/* Does nothing above TILES. */
template <template <int> class Shape, int TILES = TEAM_WARPS, class Action>
cudaError_t with_width(int padded, Action action) {
    if (padded == TILES * TILE)
        return action(Shape<TILES>{});
    if constexpr (TILES > 1)
        return with_width<Shape, TILES - 1>(padded, action);
    else
        return cudaSuccess;
}

template <class Action>
cudaError_t with_shape(fused_form form, int padded, bool narrow, Action action) {
    if (form == FUSED_CLUSTERED)
        return narrow ? cudaSuccess : with_width<clustered>(padded, action);
    if (form == FUSED_SPREAD)
        return narrow ? with_width<spread_in_float>(padded, action)
                      : with_width<spread>(padded, action);
    return narrow ? with_width<folded_in_float>(padded, action)
                  : with_width<folded>(padded, action);
}

} // namespace

cudaError_t fused_prepare(fused_form form, int padded, bool narrow, const card_limits *limits,
                          bool *can_run) {
    *can_run = false;
    return with_shape(form, padded, narrow,
                      [&](auto shape) { return prepare(shape, *limits, can_run); });
}

cudaError_t launch_fused(fused_form form, const card_limits *limits, const fused_task *task,
                         cudaStream_t stream) {
    return with_shape(form, task->training.padded, task->training.narrow,
                      [&](auto shape) { return launch(shape, *limits, *task, stream); });
}
