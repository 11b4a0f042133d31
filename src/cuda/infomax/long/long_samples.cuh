/* The part of an update that works on a thread block's samples: U, Z and its part of M. */
#pragma once

#include "cuda/infomax/long/long_gram.cuh"
#include "cuda/infomax/long/long_slots.cuh"
#include "cuda/infomax/score_rule.cuh"

template <class Shape> struct sample_products {
    using slots_type = sample_slots<Shape>;
    static constexpr int TILES = Shape::TILES, WARP_STEPS = Shape::WARP_STEPS,
                         PANELS = Shape::PANELS, SINGLES = slots_type::SINGLES;
    /* A few single slots are refilled while W is on its way. More would hold that up. */
    static constexpr int FEW_SINGLES = 3, FREED_EARLY = SINGLES > FEW_SINGLES ? SINGLES : 0;
    static_assert(!Shape::IN_PAIRS || FREED_EARLY == PANELS,
                  "only `refill` waits for the neighbour");
    static constexpr int PROJECTED_STEPS = WARP_STEPS * TILES;

    const long_seat<Shape> &seat;
    slots_type slots;
    const infomax_plan &plan = seat.training.plan;

    /* The lane's first values in a panel, for U and for M, and where it sends its part of M. */
    const int projected = seat.kept(slots.row_start(lane_g()) +
                                    seat.warp / TILES * PROJECTED_STEPS * SQUARE + 2 * lane_t());
    const int summed[2] = {summed_place(0), summed_place(1)};
    const int sent = seat.kept(
        Shape::MOVES_ROWS
            ? place_of_row_part<Shape>(seat.first_tile * TILE + lane_g(), seat.warp, seat.rank) +
                  lane_t()
            : seat.rank * Shape::MATRIX_PAIRS +
                  seat.place_in(seat.warp * WARP_STEPS, 2 * seat.first_tile));

    __device__ int summed_place(int half) const {
        return seat.kept(slots.row_start(2 * lane_t() + half) + seat.warp * WARP_STEPS * SQUARE +
                         lane_g());
    }

    /* A warp takes one tile of rows and a part of the inner sum, so that W is read once. */
    __device__ void project(int block, gram_product<Shape> &gram) {
        constexpr int STEPS = PROJECTED_STEPS;
        const double2 *first =
            reinterpret_cast<double2 *>(seat.work.weights) +
            seat.place_in(seat.warp / TILES * STEPS, 2 * (seat.first_tile + seat.warp % TILES));
        auto weights = ask_for<2 * STEPS>(seat.tag(), squares_from<Shape, 2>{first});
        slots.await(block);

        product_tile sums[PANELS] = {};
        auto samples = [&](int panel, int step) {
            return *reinterpret_cast<double2 *>(slots.values(panel) + projected + step * SQUARE);
        };
        auto add = [&](int panel, int step, double2 right) {
            double2 even = weights[2 * step], odd = weights[2 * step + 1];
            multiply_add(sums[panel], {{even.x, even.y, odd.x, odd.y}}, {{right.x, right.y}});
        };

        /* The first panels take each step of W as it comes. */
        constexpr int FIRST_PANELS = 5;
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            double2 right[FIRST_PANELS];
#pragma unroll
            for (int panel = 0; panel < FIRST_PANELS; panel++)
                right[panel] = samples(panel, step);
            weights.await(2 * step);
            if (step == 0)
                seat.cycles.lap(0);
#pragma unroll
            for (int panel = 0; panel < FIRST_PANELS; panel++)
                add(panel, step, right[panel]);
        }
        gram.template advance<0>();
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++) {
#pragma unroll
            for (int step = 0; step < STEPS && panel >= FIRST_PANELS; step++)
                add(panel, step, samples(panel, step));
            seat.leave_left_pairs(panel, sums[panel]);
        }
        gram.template advance<1>();
        slots.copy(SINGLES, PANELS);
    }

    /* A warp takes one square of left pairs in every few panels. Z replaces the first part of U. */
    __device__ void score() const {
        constexpr int APART = BAND_WARPS / (2 * TILES), MOST = (PANELS + APART - 1) / APART;
        const wide_seat<double> &rows = seat.rows();
        const int square = seat.warp % 2, tile = seat.warp / 2 % TILES,
                  first = seat.warp / (2 * TILES);
        const int row = (seat.tile_in_band + tile) * TILE + lane_g();
        const int samples_left =
            int(plan.block) - (seat.first_sample + first * SQUARE + 2 * lane_t() + square);
        const score_rule<double> rule(plan);
        const double2 bias{rows.bias[row], rows.bias[row + SQUARE]};
        const double2 signs{rows.signs[row], rows.signs[row + SQUARE]};
        double2 margins[MARGINS] = {};
        auto score_panels = [&](auto count) {
            constexpr int COUNT = decltype(count)::value;
            double2 sums[COUNT];
#pragma unroll
            for (int k = 0; k < COUNT; k++)
                sums[k] = seat.template sum_parts<TILES>(first + k * APART, square, tile);
#pragma unroll
            for (int k = 0; k < COUNT; k++) {
                double2 u = k * APART * SQUARE < samples_left ? sums[k] + bias : double2{};
                double2 y{rule.tanh_of(u.x), rule.tanh_of(u.y)};
                double2 z{rule.score(u.x, y.x, signs.x), rule.score(u.y, y.y, signs.y)};
                seat.parts()[first + k * APART][tile][square][seat.lane] = z;
                margins[OF_SCORES] = margins[OF_SCORES] + z;
                margins[OF_TANH] = margins[OF_TANH] + y;
            }
        };
        if (first + (MOST - 1) * APART < PANELS)
            score_panels(std::integral_constant<int, MOST>{});
        else
            score_panels(std::integral_constant<int, MOST - 1>{});
        double2 sum = sum_over_lanes(split_sums(seat.lane, margins[0], margins[1], 1), 2, 4);
        if (lane_t() < MARGINS)
            seat.space().warp_margins[seat.warp][lane_t()][lane_g()] = sum;
    }

    __device__ void send_margins() const {
        if (seat.warp != BAND_WARPS - 1 || seat.lane >= TILES * MARGINS * LINE_PAIRS)
            return;
        int tile = seat.lane / (MARGINS * LINE_PAIRS), margin = seat.lane / LINE_PAIRS % MARGINS;
        const double2 *first = &seat.space().warp_margins[2 * tile][margin][seat.lane % LINE_PAIRS];
        double2 sum = tree_sum<BAND_WARPS / TILES>(
            [first](int k) { return first[(k / 2 * 2 * TILES + k % 2) * MARGINS * LINE_PAIRS]; });
        send_tagged{seat.paired_tag()}(
            seat.work.margin_parts[seat.tag()][seat.rank * long_workspace<Shape>::MARGIN_PAIRS +
                                               seat.first_tile * MARGINS * LINE_PAIRS + seat.lane],
            sum);
    }

    /* A warp takes all the samples of a few channels. */
    __device__ void send_moments(gram_product<Shape> &gram) const {
        struct factors {
            double2 scores[TILES][2];
            right_tile samples[WARP_STEPS];
        };
        auto load = [&](int panel) {
            factors of;
#pragma unroll
            for (int half = 0; half < 2; half++) {
#pragma unroll
                for (int tile = 0; tile < TILES; tile++)
                    of.scores[tile][half] = seat.parts()[panel][tile][half][seat.lane];
#pragma unroll
                for (int step = 0; step < WARP_STEPS; step++)
                    of.samples[step].values[half] =
                        slots.values(panel)[summed[half] + step * SQUARE];
            }
            return of;
        };
        product_tile sums[WARP_STEPS][TILES] = {};
        factors next = load(0);
        gram.template advance<3>();
#pragma unroll
        for (int panel = 0; panel < PANELS; panel++) {
            const factors now = next;
            if (panel + 1 < PANELS)
                next = load(panel + 1);
#pragma unroll
            for (int k = 0; k < WARP_STEPS * TILES; k++) {
                const double2 *z = now.scores[k % TILES];
                multiply_add(sums[k / TILES][k % TILES], {{z[0].x, z[0].y, z[1].x, z[1].y}},
                             now.samples[k / TILES]);
            }
            refill(panel - 1);
            if (panel < FREED_EARLY)
                cluster_barrier::arrive();
        }
        send(sums);
        refill(PANELS - 1);
    }

    /* Once every warp that gets the copy has used that panel, which is seldom a wait. */
    __device__ void refill(int panel) const {
        if (panel < 0 || panel >= FREED_EARLY)
            return;
        cluster_barrier::wait();
        slots.copy(panel, panel + 1);
    }

    __device__ void send(const product_tile (&sums)[WARP_STEPS][TILES]) const {
        double2 *first = seat.work.moment_parts + sent;
        const send_tagged store{seat.tag()};
        if constexpr (Shape::MOVES_ROWS) {
            store(first[0], sums[0][0].pair(0));
            store(first[place_of_row_part<Shape>(SQUARE, 0, 0)], sums[0][0].pair(1));
        } else {
            const square_view<double> part{first, 32, Shape::STEP_PAIRS};
#pragma unroll
            for (int k = 0; k < WARP_STEPS * TILES; k++)
                part.store_left(k % TILES, k / TILES, sums[k / TILES][k % TILES], store);
        }
    }
};
