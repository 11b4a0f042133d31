/* How the kernel for long blocks splits its work, and what it keeps in shared and global memory.
 *
 * A group of thread blocks ("ranks") owns one or two tiles of rows R of W. With X the block:
 *
 *   U = W_R X + b_R,  Z = K tanh U + U          each rank for its share of the samples
 *   M = Z X'                                    the same, and then added up over the ranks
 *   W_R += rate (B W_R - M W'W - (Z 1) b'W)     each rank for its share of the columns
 *
 * So samples never pass between thread blocks, and what does pass has the size of W, however long
 * the block. W'W, the Gram matrix, needs no samples, and is formed while they are worked on. */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"
#include "cuda/tensor/hand_over.cuh"

#include <algorithm>
#include <cstddef>

/* For up to WIDTH components, and up to PANEL_COUNT panels of samples to a rank. With loops over a
 * count that is not a constant, finding the samples would take as long as multiplying by them. */
template <int WIDTH, int PANEL_COUNT> struct long_shape {
    static constexpr int PANELS = PANEL_COUNT;
    static constexpr int SIDE = WIDTH, STEPS = SIDE / SQUARE, WARP_STEPS = STEPS / BAND_WARPS;
    static constexpr int TILES = SIDE > 128 ? 2 : 1; /* of rows, and a rank has as many panels */
    static constexpr int RANKS = SIDE > 64 ? 16 : 32;
    static constexpr bool MOVES_ROWS = SIDE <= 64; /* see long_weights.cuh */
    /* Neighbouring thread blocks have the same samples, and where those are many, one copy serves
     * both. */
    static constexpr bool IN_PAIRS = SIDE > 128;
    static constexpr int GROUPS = SIDE / TILE / TILES;
    /* The same thread blocks, as sign estimates see them. */
    static constexpr band_grid GRID = {SIDE / BAND, (RANKS * BAND_TILES) / TILES};
    static constexpr int STEP_PAIRS = SIDE * SQUARE / 2, MATRIX_PAIRS = STEPS * STEP_PAIRS;
};

/* A line of L2. A "left pair" is two values of one column, SQUARE rows apart, as a left factor has
 * them. A tile's rows are a line of those. */
constexpr int LINE_PAIRS = 8;
enum margin { OF_SCORES, OF_TANH, MARGINS }; /* sums over the samples, for each row */

/* In global memory, and relayed as in wide_update.cuh. What not every sender waits on has two
 * places, which blocks take in turn. */
template <class Shape> struct long_workspace : estimate_workspace<double> {
    static constexpr int BIAS_PAIRS = Shape::SIDE / 2, MARGIN_PAIRS = MARGINS * BIAS_PAIRS;

    double2 *moment_parts, *moments; /* M as a left factor: from each rank, and their sum */
    double2 *gram;
    double *bias_products;              /* b'W, where rows have movers of their own */
    double2 *transposed[2], *biases[2]; /* W' and b' as right factors, of left pairs */
    double2 *margin_parts[2];

    explicit long_workspace(void *memory) : estimate_workspace(Shape::GRID, memory) {
        place(moment_parts, Shape::RANKS * Shape::MATRIX_PAIRS);
        for (double2 **matrix : {&moments, &gram, &transposed[0], &transposed[1]})
            place(*matrix, Shape::MATRIX_PAIRS);
        place(bias_products, Shape::SIDE);
        for (int parity = 0; parity < 2; parity++) {
            place(biases[parity], BIAS_PAIRS);
            place(margin_parts[parity], Shape::RANKS * MARGIN_PAIRS);
        }
    }
};

/* Where rows are moved, the ranks' parts of one step of a row of M lie together. */
template <class Shape> __device__ constexpr int place_of_row_part(int row, int step, int rank) {
    return ((row * Shape::STEPS + step) * Shape::RANKS + rank) * SQUARE / 2;
}

/* A tile from every warp, as two squares: its part of an inner sum. */
using tile_parts = double2[BAND_WARPS][2][32];

/* Takes the place of the wide kernel's `warps`. */
template <class Shape> struct long_shared {
    static constexpr int TILES = Shape::TILES, PANELS = Shape::PANELS;
    using sample_panel = double[SQUARE][Shape::SIDE + ROW_SKEW];

    /* Places in `parts`. U's are the first PANELS, and those that come after M take them over. */
    static constexpr int GRAM_PARTS = Shape::MOVES_ROWS ? PANELS : 0;
    static constexpr int STEP_PARTS = GRAM_PARTS + TILES * TILES,
                         STEP_SUMS = STEP_PARTS + TILES * TILES;
    static constexpr int PLACES = std::max(PANELS, STEP_SUMS + 1);

    /* As many panels as there is room for have a second slot, for the next block. Of a Hopper
     * card's 227 KB, the margins and sign estimates take 9. */
    static constexpr int ROOM = (227 << 10) - 8960 - PLACES * int(sizeof(tile_parts));
    static constexpr int SLOTS = std::min(2 * PANELS, ROOM / int(sizeof(sample_panel)));
    static_assert(SLOTS >= PANELS);

    struct step_sums {
        double2 scores[TILES][LINE_PAIRS];
        double bias_products[BAND_WARPS][TILES * SQUARE]; /* parts of b'W */
    };

    tile_parts parts[PLACES];
    sample_panel samples[SLOTS];
    double2 warp_margins[BAND_WARPS][MARGINS][LINE_PAIRS];
    phase_barrier samples_landed;

    __device__ step_sums &step() {
        return reinterpret_cast<step_sums &>(parts[STEP_SUMS]);
    }
};

template <class Shape>
constexpr int LONG_SHARED_BYTES = offsetof(wide_shared<double>, warps) + sizeof(long_shared<Shape>);

/* What a thread knows of its thread block's share. */
template <class Shape> struct long_seat : wide_thread<double> {
    static constexpr int TILES = Shape::TILES, HALVES = BAND_TILES / TILES;

    const long_workspace<Shape> &work;
    int number; /* the block's, but for a multiple of 4 */
    int lane = kept(lane_number());
    int rank = blockIdx.x / Shape::GRID.bands / HALVES;
    const int tile_in_band = blockIdx.x / Shape::GRID.bands % HALVES;
    int first_tile = blockIdx.x % Shape::GRID.bands * BAND_TILES + tile_in_band;
    const double rate = training.header->rate;
    const int first_sample = rank * Shape::PANELS * SQUARE;
    const bool has_columns = Shape::RANKS * TILES == Shape::STEPS || rank * TILES < Shape::STEPS;

    /* Keeps a value in a register, where the compiler would work it out anew after each wait. With
     * two tiles, there is none to spare. */
    __device__ static int kept(int value) {
        if (TILES == 1)
            asm volatile("" : "+r"(value));
        return value;
    }

    /* Ends a stage of the cycle counts. */
    __device__ void meet(int stage) const {
        __syncthreads();
        cycles.lap(stage);
    }

    __device__ void go_to_next_block() {
        number++;
        if (TILES > 1) /* or the compiler keeps every address that follows from them */
            asm volatile("" : "+r"(lane), "+r"(rank), "+r"(first_tile));
    }

    __device__ long_shared<Shape> &space() const {
        return reinterpret_cast<long_shared<Shape> &>(shared.warps);
    }
    /* The bias and the signs of its band. */
    __device__ wide_seat<double> &rows() const {
        return shared.seats[0];
    }
    __device__ tile_parts *parts() const {
        return space().parts;
    }
    __device__ void leave_part(int place, double2 first, double2 second) const {
        parts()[place][warp][0][lane] = first;
        parts()[place][warp][1][lane] = second;
    }
    __device__ void leave_left_pairs(int place, const product_tile &tile) const {
        leave_part(place, {tile.values[0], tile.values[2]}, {tile.values[1], tile.values[3]});
    }

    /* Of one square, over the warps from `first` on that are APART. */
    template <int APART = 1>
    __device__ double2 sum_parts(int place, int square, int first = 0) const {
        const double2 *own = &parts()[place][first][square][lane];
        return tree_sum<BAND_WARPS / APART>([own](int k) { return own[k * APART * 64]; });
    }

    /* Of one of the rank's columns of b'W. */
    __device__ double bias_product(int column) const {
        const auto &sums = space().step().bias_products;
        return tree_sum<BAND_WARPS>([&sums, column](int from) { return sums[from][column]; });
    }

    /* The lane's place in a square of a matrix in the order of step_index. */
    __device__ int place_in(int step, int square) const {
        return step * Shape::STEP_PAIRS + square * 32 + lane;
    }

    /* Of this block, or a later one: for what has one place, and for what has two. */
    __device__ int tag(int later = 0) const {
        return (number + later) & 1;
    }
    __device__ int paired_tag(int later = 0) const {
        return (number + later) >> 1 & 1;
    }
};
