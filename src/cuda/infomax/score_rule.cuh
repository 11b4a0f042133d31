/* Z from U: K tanh U + U under the extended rule, and tanh(U / 2) under the logistic one.
 * fused_kernel.cu has a form of its own, since this one makes it 5% slower on 8.0. */
#pragma once

#include "cuda/infomax/kernels.h"
#include "cuda/tensor/tanh.cuh"

template <class Real> struct score_rule {
    const bool extended;
    const Real gain = extended ? 1 : Real(0.5), linear = extended ? 1 : 0;

    __device__ explicit score_rule(const infomax_plan &plan) : extended(plan.extended != 0) {}

    __device__ Real tanh_of(Real u) const {
        return quick_tanh(gain * u);
    }
    __device__ Real score(Real u, Real tanh, Real sign) const {
        return fma(extended ? sign : 1, tanh, linear * u);
    }
};
