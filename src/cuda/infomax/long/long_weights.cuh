/* The two ways to add up M and move the weights. Both have `form_step`, after which the thread
 * block must meet, and then `move`. */
#pragma once

#include "cuda/infomax/long/long_relay.cuh"

/* One of W's values, which its thread keeps from block to block. */
struct kept_weight {
    const device_training &training;
    const int row, column;
    const bool is_real;
    double value = is_real ? training.weights[index()] : 0;

    __device__ int index() const {
        return row * training.padded + column;
    }

    /* `step` is of Z U' W. The padding stays zero, or tags would seed it, and it could grow. */
    __device__ void move(double rate, double step) {
        double change = rate * fma(double(int(training.plan.block)), value, -step);
        if (training.velocity && is_real) {
            double &velocity = training.velocity[index()];
            change = velocity = fma(training.plan.momentum, velocity, change);
        }
        value += is_real ? change : 0;
        if (!weight_is_sound(value))
            training.header->blown_up = 1;
    }

    __device__ void store() const {
        if (is_real)
            training.weights[index()] = value;
    }

    /* Of its left pair, in W and in W'. */
    template <class Shape> __device__ int left_place() const {
        return column / SQUARE * Shape::STEP_PAIRS + (row / TILE * 2 + column % 2) * 32 +
               row % SQUARE * 4 + column % SQUARE / 2;
    }
    template <class Shape> __device__ int transposed_place() const {
        return (row / TILE * 2 + row % SQUARE / 4) * Shape::STEP_PAIRS + column * 4 + row % 4;
    }
};

template <class Shape>
__device__ kept_weight keep_weight(const long_seat<Shape> &seat, bool keeps, int row, int column) {
    return {seat.training, row, column, keeps && max(row, column) < seat.components};
}

/* Each rank adds up a share of M, and relays it. A rank then moves whole tiles of W, of which a
 * thread keeps a left pair. */
template <class Shape> struct tile_mover {
    static constexpr int TILES = Shape::TILES, WARP_STEPS = Shape::WARP_STEPS;
    static constexpr int STEP_PARTS = long_shared<Shape>::STEP_PARTS;

    const long_seat<Shape> &seat;
    const long_workspace<Shape> &work = seat.work;
    const int tile = seat.warp / 2 / TILES;
    const int row = (seat.first_tile + tile) * TILE + lane_g();
    const int column =
        (seat.rank * TILES + seat.warp / 2 % TILES) * SQUARE + 2 * lane_t() + seat.warp % 2;
    const bool keeps = seat.has_columns && tile < TILES;
    kept_weight upper = keep_weight(seat, keeps, row, column),
                lower = keep_weight(seat, keeps, row + SQUARE, column);
    const int left_place = seat.kept(upper.left_place<Shape>()),
              transposed_place = seat.kept(upper.transposed_place<Shape>());
    double bias_product = 0;

    /* For the block that is `later` by 0 or 1. */
    __device__ void share(int later) const {
        if (!keeps)
            return;
        double2 pair{upper.value, lower.value};
        send_tagged{seat.tag(later)}(reinterpret_cast<double2 *>(work.weights)[left_place], pair);
        send_tagged{seat.paired_tag(later)}(work.transposed[seat.tag(later)][transposed_place],
                                            pair);
    }

    __device__ void store_state() const {
        upper.store();
        lower.store();
    }

    __device__ void add_up_moments() const {
        constexpr int STEP_LINES = TILES * TILE * SQUARE / 2 / LINE_PAIRS;
        constexpr int RANK_LINES = Shape::STEPS * STEP_LINES / Shape::RANKS;
        constexpr int LINES = (RANK_LINES + BAND_WARPS - 1) / BAND_WARPS;
        if (seat.warp >= RANK_LINES)
            return;
        const int first_line = seat.rank * RANK_LINES + seat.warp * LINES,
                  group_start = seat.first_tile * 64;
        auto place = [=](int line) {
            line += first_line;
            return line / STEP_LINES * Shape::STEP_PAIRS + group_start +
                   line % STEP_LINES * LINE_PAIRS;
        };
        auto parts = ask_for_lines<Shape, LINES>(
            seat.tag(), Shape::MATRIX_PAIRS,
            [place, all = work.moment_parts](int line) { return all + place(line); });
#pragma unroll
        for (int line = 0; line < LINES; line++) {
            double2 sum = sum_line<Shape>(parts, line);
            if (seat.lane < LINE_PAIRS)
                send_tagged{seat.tag()}(work.moments[place(line) + seat.lane], sum);
        }
    }

    /* A warp's part of M W'W. */
    __device__ void form_step() {
        if (!seat.has_columns)
            return;
        const int first_step = seat.warp * WARP_STEPS;
        auto gram = ask_for<WARP_STEPS * TILES, WARP_STEPS * TILES>(
            seat.tag(),
            squares_from<Shape, TILES>{work.gram + seat.place_in(first_step, seat.rank * TILES)});
        auto moments = ask_for<WARP_STEPS * 2 * TILES>(
            seat.tag(), squares_from<Shape, 2 * TILES>{
                            work.moments + seat.place_in(first_step, 2 * seat.first_tile)});
        bias_product = seat.bias_product(column % (TILES * SQUARE));
        product_tile sums[TILES][TILES] = {};
#pragma unroll
        for (int k = 0; k < WARP_STEPS * TILES; k++) {
            double2 even = moments.await(2 * k), odd = moments[2 * k + 1];
            if (k == 0)
                gram.await(0);
#pragma unroll
            for (int panel = 0; panel < TILES; panel++) {
                double2 right = gram[k / TILES * TILES + panel];
                multiply_add(sums[k % TILES][panel], {{even.x, even.y, odd.x, odd.y}},
                             {{right.x, right.y}});
            }
        }
#pragma unroll
        for (int k = 0; k < TILES * TILES; k++)
            seat.leave_left_pairs(STEP_PARTS + k, sums[k / TILES][k % TILES]);
    }

    __device__ void move() {
        if (!keeps)
            return;
        double2 product = seat.sum_parts(STEP_PARTS + seat.warp / 2, seat.warp % 2);
        double2 scores = seat.space().step().scores[tile][lane_g()];
        upper.move(seat.rate, fma(scores.x, bias_product, product.x));
        lower.move(seat.rate, fma(scores.y, bias_product, product.y));
        share(1);
    }
};

/* Where the Gram matrix is small, a rank adds up one row of M and moves half of that row of W,
 * which saves a relay. One warp keeps the weights. */
template <class Shape> struct row_mover {
    static constexpr int PANELS = 32 / SQUARE, LANE_RANKS = Shape::RANKS / SQUARE;
    static constexpr int KEEPING_WARP = 4; /* which has no other chore */
    static_assert(Shape::RANKS * 32 == TILE * Shape::SIDE && Shape::WARP_STEPS == 1);

    const long_seat<Shape> &seat;
    const long_workspace<Shape> &work = seat.work;
    const int row = seat.first_tile * TILE + seat.rank / 2, first_panel = seat.rank % 2 * PANELS;
    const bool keeps = seat.warp == KEEPING_WARP;
    kept_weight weight = keep_weight(seat, keeps, row, (first_panel * SQUARE) + seat.lane);
    const int left_place = seat.kept(2 * weight.left_place<Shape>() + row % TILE / SQUARE),
              transposed_place =
                  seat.kept(2 * weight.transposed_place<Shape>() + row % TILE / SQUARE);
    double from_bias = 0;

    __device__ double (&parts() const)[BAND_WARPS][32] {
        return reinterpret_cast<double(&)[BAND_WARPS][32]>(
            seat.parts()[long_shared<Shape>::STEP_PARTS]);
    }

    __device__ void share(int later) const {
        if (!keeps)
            return;
        send_tagged{seat.tag(later)}(work.weights[left_place], weight.value);
        send_tagged{seat.paired_tag(later)}(
            reinterpret_cast<double *>(work.transposed[seat.tag(later)])[transposed_place],
            weight.value);
    }

    __device__ void store_state() const {
        weight.store();
    }

    /* A warp takes one step of the inner sum. */
    __device__ void form_step() {
        const squares_from<Shape, PANELS> squares{work.gram +
                                                  seat.place_in(seat.warp, first_panel)};
        const double2 *of_bias =
            reinterpret_cast<double2 *>(work.bias_products) + weight.column / 2;
        auto gram = ask_for<PANELS + 1, PANELS + 1>(
            seat.tag(), [=](int k) { return k < PANELS ? squares(k) : of_bias; });
        const double2 *margin = work.margin_parts[seat.tag()] + seat.lane * work.MARGIN_PAIRS +
                                seat.first_tile * MARGINS * LINE_PAIRS + row % SQUARE;
        auto scores = ask_for<1>(
            seat.paired_tag(), [margin](int) { return margin; }, keeps);
        const double2 *first =
            work.moment_parts + place_of_row_part<Shape>(row, seat.warp, 0) + seat.lane;
        gram.await(0);
        auto moments = ask_for<LANE_RANKS>(seat.tag(), [first](int k) { return first + k * 32; });
        if (keeps) {
            double2 own = scores.await(0);
            from_bias = sum_over_lanes(row % TILE < SQUARE ? own.x : own.y, 1, 32) *
                        (seat.lane % 2 ? gram[PANELS].y : gram[PANELS].x);
        }
        seat.cycles.lap(4);
        moments.await(0);
        seat.cycles.lap(5);
        double2 sum = sum_over_lanes((moments[0] + moments[1]) + (moments[2] + moments[3]), 4, 32);
        double terms[PANELS];
#pragma unroll
        for (int k = 0; k < PANELS; k++)
            terms[k] = fma(sum.x, gram[k].x, sum.y * gram[k].y);
        parts()[seat.warp][lane_t() * SQUARE + lane_g()] =
            split_sums(seat.lane, split_sums(seat.lane, terms[0], terms[1], 1),
                       split_sums(seat.lane, terms[2], terms[3], 1), 2);
    }

    __device__ void move() {
        if (!keeps)
            return;
        double product = tree_sum<BAND_WARPS>(
            [own = parts()[0] + seat.lane](int from) { return own[from * 32]; });
        weight.move(seat.rate, product + from_bias);
        share(1);
    }
};

template <class Shape>
using weight_mover = std::conditional_t<Shape::MOVES_ROWS, row_mover<Shape>, tile_mover<Shape>>;
