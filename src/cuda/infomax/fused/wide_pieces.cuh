/* How a thread block of the wide kernel forms a product, a piece of a few panels at a time. The
 * warps split the inner sums, so that every value is read from L2 once, and then share the tiles.
 */
#pragma once

#include "cuda/infomax/fused/wide_layout.cuh"
#include "cuda/infomax/fused/wide_product.cuh"

template <class Real> struct wide_pieces {
    wide_thread<Real> &own;
    /* A warp finishes tiles of one half of the band, and of every PANEL_WARPS-th panel. */
    const int half = own.warp % BAND_TILES, first_panel = own.warp / BAND_TILES;
    bool parts_are_read = false;
    int stage = 0; /* of the cycle counts */

    /* Of left * right', for one or two tiles of rows. */
    template <bool IS_LONG>
    __device__ void form(relayed_view<Real> left, span tiles, relayed_view<Real> right, span steps,
                         span piece) const {
        if (parts_are_read)
            __syncthreads();
        warp_space<Real> &space = own.shared.warps[own.warp];
        relayed_view<Real> band = left.from(2 * tiles.first), panels = right.from(piece.first);
        span own_steps = steps.part(own.warp, BAND_WARPS);
        /* Or the compiler keeps the addresses of every case in registers from block to block. */
        asm volatile(""
                     : "+l"(band.start), "+r"(band.along), "+l"(panels.start), "+r"(panels.along),
                       "+r"(own_steps.first), "+r"(own_steps.end));
        with_panel_count<WIDE_PANELS<Real>>(piece.count(), [&](auto count) {
            constexpr int PANELS = decltype(count)::value;
            relayed_product<PANELS, Real> relay{band, panels, own_steps, space.stage};
            band_product<PANELS, Real> product;
            if constexpr (IS_LONG)
                product = relay.form_long(tiles.count());
            else
                product = relay.form();
#pragma unroll
            for (int k = 0; k < BAND_SQUARES * PANELS; k++)
                space.part[k / PANELS][k % PANELS][lane_number()] =
                    product.pair(k / PANELS, k % PANELS);
        });
    }

    /* Calls `use(panel, tile)` on this warp's tiles. IN_PAIRS lets the work on two interleave. */
    template <bool IN_PAIRS = false, class Use> __device__ void finish(span piece, Use use) {
        __syncthreads();
        own.cycles.lap(stage);
        int k = first_panel;
        if (IN_PAIRS && k + PANEL_WARPS < piece.count()) {
            tile_of<Real> first = sum_parts(k), second = sum_parts(k + PANEL_WARPS);
            use(piece.first + k, first);
            use(piece.first + k + PANEL_WARPS, second);
            k = piece.count();
        }
#pragma unroll 1
        for (; k < piece.count(); k += PANEL_WARPS)
            use(piece.first + k, sum_parts(k));
        parts_are_read = true;
    }

    /* Follows the last piece. */
    __device__ void end_product() {
        __syncthreads();
        own.cycles.lap(stage + 1);
        parts_are_read = false;
    }

    __device__ tile_of<Real> sum_parts(int panel) const {
        auto part = [&](int warp, int square) {
            return own.shared.warps[warp].part[2 * half + square][panel][lane_number()];
        };
        pair_of<Real> upper = part(0, 0), lower = part(0, 1);
#pragma unroll
        for (int warp = 1; warp < BAND_WARPS; warp++) {
            upper = upper + part(warp, 0);
            lower = lower + part(warp, 1);
        }
        return {{upper.x, upper.y, lower.x, lower.y}};
    }
};
