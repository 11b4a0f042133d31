/* One block update in the wide kernel. With X the block and R a seat's band of rows:
 *
 *   U = W_R X + b,  Z = K tanh U + U     for its share of the samples
 *   T = I + rate (B I - Z U')            for its share of the components
 *   W_R = T W + momentum D               for its share of the columns
 *
 * In float, T lacks its I, and T W is added to the W that the state keeps in double.
 *
 * All results are relayed, with tags that follow the block's number, so that nothing depends on
 * where a launch begins. The next W, Z and T cannot come before the last have been used, as they
 * depend on those uses. U, W' and the sums of tanh U can, and so have two places each. */
#pragma once

#include "cuda/infomax/fused/wide_pieces.cuh"
#include "cuda/infomax/score_rule.cuh"

template <class Real> struct wide_updater {
    using seat_type = wide_seat<Real>;
    using real_tile = tile_of<Real>;
    static constexpr int ESTIMATE_PANELS = WIDE_PANELS<Real>;

    wide_thread<Real> &own;
    const wide_workspace<Real> &work;
    const segment_blocks segment;
    const device_training &training = own.training;
    const int size = int(training.plan.block);
    const Real rate = Real(training.header->rate);
    wide_pieces<Real> pieces{own};
    bool sound = true;
    int number = 0; /* the block's, but for a multiple of 4 */

    /* A matrix as this block, or a later one, has it. */
    __device__ relayed_view<Real> relayed(Real *matrix, int later = 0) const {
        return own.view(matrix, own.side, (number + later) & 1);
    }
    __device__ relayed_view<Real> relayed(Real *const (&places)[2], int later = 0) const {
        return own.view(places[(number + later) & 1], own.side, (number + later) >> 1 & 1);
    }

    __device__ static void send_left(relayed_view<Real> matrix, int tile, int panel,
                                     const real_tile &values) {
        matrix.squares().store_left(tile, panel, values, send_tagged{matrix.tag});
    }

    __device__ static span tiles_of(const seat_type &seat) {
        return {seat.band * BAND_TILES, (seat.band + 1) * BAND_TILES};
    }

    /* That this warp finishes. */
    __device__ int tile_in(const seat_type &seat) const {
        return seat.band * BAND_TILES + pieces.half;
    }

    __device__ square_view<double> state(double *matrix) const {
        return view_rows(matrix, training.padded);
    }

    /* The state is padded to tiles only. */
    __device__ bool has_state(int tile) const {
        return tile * TILE < training.padded;
    }

    /* For the block that is `later` by 0 or 1. */
    __device__ void share_weights(int tile, int panel, const product_tile &weights, int later) {
        real_tile working;
#pragma unroll
        for (int k = 0; k < 4; k++)
            working.values[k] = Real(weights.values[k]);
        send_left(relayed(work.weights, later), tile, panel, working);
        relayed_view<Real> transposed = relayed(work.transposed, later);
        Real *corner = reinterpret_cast<Real *>(transposed.start) +
                       step_index(panel * SQUARE, tile * TILE, own.side, IS_FLOAT<Real>);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            int place =
                int(step_index(real_tile::column(k), real_tile::row(k), own.side, IS_FLOAT<Real>));
            send_tagged{transposed.tag}(corner[place], working.values[k]);
            sound &= fabs(working.values[k]) <= Real(MAX_WEIGHT);
        }
    }

    __device__ void make_stale(relayed_view<Real> matrix, int width) const {
        own.make_stale(matrix.start, int64_t(width) * own.side, matrix.tag);
    }

    __device__ void share_factor(seat_type &seat) const {
        const factor_split &split = work.split;
        /* T takes the most reading, so spare ranks halve the band, unless they split the sum. */
        bool halves =
            split.parts == 1 && !IS_FLOAT<Real> && own.grid.ranks >= BAND_TILES * own.steps;
        int sharers = halves ? BAND_TILES : split.parts, share = seat.rank % sharers;
        int groups = halves ? own.grid.ranks / BAND_TILES : split.groups,
            group = seat.rank / sharers;
        span columns{0, own.steps * STEP_COLUMNS<Real> / SQUARE};
        span tiles = tiles_of(seat);
        seat.factor_columns = group < groups ? columns.part(group, groups) : span{};
        seat.factor_tiles = halves ? tiles.part(share, BAND_TILES) : tiles;
        seat.factor_part = halves ? 0 : share;
        seat.factor_steps = span{0, steps_in<Real>(size)}.part(seat.factor_part, split.parts);
    }

    __device__ void load_state() {
        if (int(threadIdx.x) < own.seats)
            share_factor(own.shared.seats[threadIdx.x]);
        number = int(segment.done % 4);
        make_stale(relayed(work.factor, -1), own.side);
        make_stale(relayed(work.transposed, -1), own.side);
        if (work.split.parts > 1)
            make_stale(relayed(work.factor_parts, -1), own.side * work.split.parts);
        make_stale(relayed(work.scores, -1), training.padded_block);
        for (int earlier = 1; earlier <= 2; earlier++) {
            make_stale(relayed(work.projected, -earlier), training.padded_block);
            make_stale(relayed(work.tanh_parts, -earlier), own.grid.ranks);
        }
        own.for_each_seat([&](const seat_type &seat) {
            int tile = tile_in(seat);
            for (int panel = seat.columns.first + pieces.first_panel; panel < seat.columns.end;
                 panel += PANEL_WARPS)
                share_weights(tile, panel,
                              has_state(tile) ? state(training.weights).load_right(tile, panel)
                                              : product_tile{},
                              0);
        });
        own.for_each_row([&](seat_type &seat, int row, int component) {
            seat.bias[row] = component < own.components ? training.bias[component] : 0;
            seat.shifts[row] = Real(seat.bias[row]);
        });
    }

    /* The last update has stored the weights. */
    __device__ void store_state() const {
        if (!sound)
            training.header->blown_up = 1;
        own.for_each_row([&](const seat_type &seat, int row, int component) {
            if (seat.rank == 0 && component < own.components)
                training.bias[component] = seat.bias[row];
        });
    }

    /* Of a segment that is gathered. */
    __device__ const Real *samples_of(int block) const {
        return static_cast<const Real *>(segment.samples) +
               int64_t(block) * training.padded_block * training.pitch;
    }

    __device__ void prefetch_after(int block) const {
        if (block + 1 < segment.count)
            own.prefetch(samples_of(block + 1), own.shared.fetched_of_block);
    }

    /* Takes a tile of W X. Adds its tanh to the sums of the lane's two rows. */
    __device__ void send_scores(const seat_type &seat, int panel, real_tile u,
                                Real (&tanh_sums)[2]) const {
        const score_rule<Real> rule(training.plan);
        real_tile z;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            int row = pieces.half * TILE + real_tile::row(k);
            bool is_real = panel * SQUARE + real_tile::column(k) < size;
            u.values[k] = is_real ? u.values[k] + seat.shifts[row] : 0;
            Real y = rule.tanh_of(u.values[k]);
            z.values[k] = rule.score(u.values[k], y, seat.signs[row]);
            tanh_sums[k / 2] += y;
        }
        send_left(relayed(work.scores), tile_in(seat), panel, z);
        relayed_view<Real> projected = relayed(work.projected);
        projected.squares().store_right(tile_in(seat), panel, u, send_tagged{projected.tag});
    }

    __device__ void keep_tanh_sums(seat_type &seat, const Real (&tanh_sums)[2]) const {
        auto sums = sum_over_lanes(pair_of<Real>{tanh_sums[0], tanh_sums[1]}, 1, 4);
        if (lane_t() < 2)
            seat.tanh_sums[pieces.first_panel][pieces.half * TILE + lane_t() * SQUARE + lane_g()] =
                lane_t() ? sums.y : sums.x;
    }

    template <class Await>
    __device__ void score_seat(seat_type &seat, const Real *block, Await await_signs) {
        Real tanh_sums[2] = {};
        auto finish = [&](int panel, real_tile u) { send_scores(seat, panel, u, tanh_sums); };
        for_each_piece<WIDE_PANELS<Real>>(seat.samples, [&](span piece) {
            pieces.template form<false>(relayed(work.weights), tiles_of(seat),
                                        own.view(block, training.padded_block), {0, own.steps},
                                        piece);
            await_signs();
            pieces.template finish<!IS_FLOAT<Real>>(piece, finish);
        });
        await_signs(); /* a rank may have no samples */
        keep_tanh_sums(seat, tanh_sums);
    }

    __device__ void post_tanh_sums() const {
        own.for_each_row([&](const seat_type &seat, int row, int component) {
            Real sum = 0;
#pragma unroll
            for (int from = 0; from < PANEL_WARPS; from++)
                sum += seat.tanh_sums[from][row];
            send_tagged{relayed(work.tanh_parts).tag}(
                work.tanh_parts[number & 1][seat.rank * own.side + component], sum);
        });
    }

    /* Takes a tile of Z U'. */
    __device__ void send_factor(int tile, int panel, real_tile product) const {
        constexpr Real IDENTITY = IS_FLOAT<Real> ? 0 : 1;
#pragma unroll
        for (int k = 0; k < 4; k++) {
            bool is_diagonal =
                tile * TILE + real_tile::row(k) == panel * SQUARE + real_tile::column(k);
            product.values[k] = is_diagonal ? fma(rate, size - product.values[k], IDENTITY)
                                            : -rate * product.values[k];
        }
        send_left(relayed(work.factor), tile, panel, product);
    }

    /* The lane's place for the upper half of a part of a tile. The lower is 32 further. */
    __device__ pair_of<Real> *part_of_tile(int tile, int panel, int part) const {
        return reinterpret_cast<pair_of<Real> *>(work.factor_parts) + lane_number() +
               ((tile * own.side / SQUARE + panel) * work.split.parts + part) * 64;
    }

    __device__ void form_seat_factor(seat_type &seat) {
        const span tiles = seat.factor_tiles;
        int tile = tiles.first + pieces.half;
        auto finish = [&](int panel, real_tile product) {
            if (work.split.parts > 1) {
                pair_of<Real> *place = part_of_tile(tile, panel, seat.factor_part);
                for (int half = 0; half < 2; half++)
                    send_tagged{relayed(work.factor_parts).tag}(place[32 * half],
                                                                product.pair(half));
            } else if (tile < tiles.end) {
                send_factor(tile, panel, product);
            }
        };
        for_each_piece<WIDE_PANELS<Real>>(seat.factor_columns, [&](span piece) {
            pieces.template form<true>(relayed(work.scores), tiles, relayed(work.projected),
                                       seat.factor_steps, piece);
            pieces.finish(piece, finish);
        });
    }

    /* A seat of a split sum has at most a tile for each warp, and its parts take turns at them. */
    __device__ void add_factor_parts(const seat_type &seat) const {
        const int parts = work.split.parts, panel = seat.factor_columns.first + pieces.first_panel;
        if (own.warp % parts != seat.factor_part || panel >= seat.factor_columns.end)
            return;
        const pair_of<Real> *first = part_of_tile(tile_in(seat), panel, 0);
        pair_of<Real> terms[2 * factor_split::MOST_PARTS];
        do {
#pragma unroll
            for (int k = 0; k < 2 * factor_split::MOST_PARTS; k++)
                terms[k] = k < 2 * parts ? receive(first + 32 * k) : tagged_zeros();
        } while (has_stale(terms, relayed(work.factor_parts).tag));
        pair_of<Real> sums[2] = {};
#pragma unroll
        for (int k = 0; k < 2 * factor_split::MOST_PARTS; k++)
            if (k < 2 * parts)
                sums[k % 2] = sums[k % 2] + terms[k];
        send_factor(tile_in(seat), panel, {{sums[0].x, sums[0].y, sums[1].x, sums[1].y}});
    }

    __device__ pair_of<Real> tagged_zeros() const {
        Real zero = tagged(Real(0), relayed(work.factor_parts).tag);
        return {zero, zero};
    }

    __device__ void add_momentum(int tile, int panel, product_tile &weights) const {
        product_tile before = state(training.weights).load_right(tile, panel);
        product_tile velocity = state(training.velocity).load_right(tile, panel);
#pragma unroll
        for (int k = 0; k < 4; k++) {
            weights.values[k] = fma(training.plan.momentum, velocity.values[k], weights.values[k]);
            velocity.values[k] = weights.values[k] - before.values[k];
        }
        state(training.velocity).store_right(tile, panel, velocity);
    }

    __device__ void move_seat(seat_type &seat, bool is_last) {
        static_assert(WIDE_PANELS<float> <= PANEL_WARPS, "a warp has one tile of a piece");
        int tile = tile_in(seat);
        /* By warps that have the fewest tiles to finish. */
        row_sums<Real, BAND_WARPS / 2> tanh_sums{work.tanh_parts[number & 1] + seat.band * BAND,
                                                 own.side, own.grid.ranks,
                                                 relayed(work.tanh_parts).tag};
        product_tile before{};
        auto finish = [&](int panel, real_tile product) {
            product_tile weights;
#pragma unroll
            for (int k = 0; k < 4; k++) {
                /* Tags would seed the padding, which could grow. */
                bool is_real = max(tile * TILE + real_tile::row(k),
                                   panel * SQUARE + real_tile::column(k)) < own.components;
                Real value = is_real ? product.values[k] : 0;
                weights.values[k] = IS_FLOAT<Real> ? before.values[k] + value : value;
            }
            if (training.velocity && has_state(tile))
                add_momentum(tile, panel, weights);
            share_weights(tile, panel, weights, 1);
            if ((IS_FLOAT<Real> || training.velocity || is_last) && has_state(tile))
                state(training.weights).store_right(tile, panel, weights);
        };
        for_each_piece<WIDE_PANELS<Real>>(seat.columns, [&](span piece) {
            if (IS_FLOAT<Real> && has_state(tile) && pieces.first_panel < piece.count())
                before = state(training.weights).load_right(tile, piece.first + pieces.first_panel);
            pieces.template form<false>(relayed(work.factor), tiles_of(seat),
                                        relayed(work.transposed), {0, own.steps}, piece);
            pieces.finish(piece, finish);
        });
        tanh_sums.finish([&](int row, Real sum) {
            if (training.plan.learns_bias && seat.band * BAND + row < own.components)
                seat.shifts[row] = Real(seat.bias[row] -= bias_pace(&training.plan) * rate * sum);
        });
    }

    /* The three steps of an update. Each does the caller's part where a warp has time for it, and
     * ends with the thread block meeting. `await_signs()` is called before they are needed. */
    template <class Await> __device__ void score(int block, Await await_signs) {
        pieces.stage = 0;
        own.for_each_seat(
            [&](seat_type &seat) { score_seat(seat, samples_of(block), await_signs); });
        pieces.end_product();
    }

    template <class Chores> __device__ void form_factor(Chores chores) {
        pieces.stage = 2;
        post_tanh_sums();
        own.for_each_seat([&](seat_type &seat) { form_seat_factor(seat); });
        if (work.split.parts > 1)
            own.for_each_seat([&](const seat_type &seat) { add_factor_parts(seat); });
        chores();
        pieces.end_product();
    }

    template <class Chores> __device__ void move_weights_and_bias(bool is_last, Chores chores) {
        pieces.stage = 4;
        own.for_each_seat([&](seat_type &seat) { move_seat(seat, is_last); });
        chores();
        pieces.end_product();
    }
};
