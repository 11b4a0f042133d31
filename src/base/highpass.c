#include "base/highpass.h"

#include "base/counts.h"
#include "base/vectors.h"

#include <stdlib.h>
#include <string.h>

enum {
    LANES = 64,          /* series that are filtered side by side */
    SETTLING_CYCLES = 3, /* of the cutoff, in which the slowest pole decays below a thousandth */
};

struct highpass highpass_design(double cutoff, double sample_rate) {
    struct highpass filter = {.settling =
                                  (int64_t)fmin(SETTLING_CYCLES * sample_rate / cutoff, 1e15)};
    double k = tan(M_PI * cutoff / sample_rate); /* the bilinear transform's warped cutoff */
    for (int s = 0; s < HIGHPASS_SECTIONS; s++) {
        double damping = 2 * cos(M_PI * (2 * s + 1) / (2 * HIGHPASS_ORDER));
        double gain = 1 / (1 + damping * k + k * k);
        filter.sections[s] = (struct highpass_section){gain, 2 * (k * k - 1) * gain,
                                                       (1 - damping * k + k * k) * gain};
    }
    return filter;
}

/* A stretch in the order in which it is filtered. */
struct pass {
    void *rows;
    bool is_float;
    int64_t first, stride, count, width;
};

struct state {
    double level[LANES]; /* taken from each input, so that an offset starts no transient */
    double near[HIGHPASS_SECTIONS][LANES], far[HIGHPASS_SECTIONS][LANES];
};

static inline void load(const struct pass *pass, int64_t t, double *values) {
    const int64_t at = pass->first + t * pass->stride;
    if (!pass->is_float) {
        memcpy(values, (const double *)pass->rows + at, (size_t)pass->width * sizeof *values);
        return;
    }
    const float *row = (const float *)pass->rows + at;
#pragma omp simd
    for (int64_t i = 0; i < pass->width; i++)
        values[i] = row[i];
}

static inline void store(const struct pass *pass, int64_t t, const double *values) {
    const int64_t at = pass->first + t * pass->stride;
    if (!pass->is_float) {
        memcpy((double *)pass->rows + at, values, (size_t)pass->width * sizeof *values);
        return;
    }
    float *row = (float *)pass->rows + at;
#pragma omp simd
    for (int64_t i = 0; i < pass->width; i++)
        row[i] = (float)values[i];
}

/* The mean of the first samples. That of a constant is exact, so a flat series gives zeros. */
static void find_level(const struct pass *pass, int64_t count, double *level) {
    double values[LANES] = {0}, sums[LANES] = {0};
    load(pass, 0, level);
    for (int64_t t = 1; t < count; t++) {
        load(pass, t, values);
#pragma omp simd
        for (int64_t i = 0; i < pass->width; i++)
            sums[i] += values[i] - level[i];
    }
    for (int64_t i = 0; i < pass->width; i++)
        level[i] += sums[i] / (double)count;
}

/* Transposed direct form II. */
static WIDEST_VECTORS(void, run_pass,
                      (const struct highpass *filter, struct state *state, const struct pass *pass),
                      (filter, state, pass)) {
    const int64_t width = pass->width;
    double values[LANES] = {0};
    for (int64_t t = 0; t < pass->count; t++) {
        load(pass, t, values);
#pragma omp simd
        for (int64_t i = 0; i < width; i++)
            values[i] -= state->level[i];
        for (int s = 0; s < HIGHPASS_SECTIONS; s++) {
            const double gain = filter->sections[s].gain, a1 = filter->sections[s].a1,
                         a2 = filter->sections[s].a2;
#pragma omp simd
            for (int64_t i = 0; i < width; i++) {
                double in = gain * values[i], out = in + state->near[s][i];
                state->near[s][i] = state->far[s][i] - 2 * in - a1 * out;
                state->far[s][i] = in - a2 * out;
                values[i] = out;
            }
        }
        store(pass, t, values);
    }
}

static struct pass reversed(struct pass pass) {
    pass.first += (pass.count - 1) * pass.stride;
    pass.stride = -pass.stride;
    return pass;
}

/* Fills `mirror` with the samples that follow the pass's first, in their order. */
static void reflect(struct pass pass, const struct pass *mirror) {
    for (int64_t t = 0; t < mirror->count; t++)
        load(&pass, t + 1, (double *)mirror->rows + t * mirror->stride);
}

static bool run_both_ways(const struct highpass *filter, struct pass whole) {
    if (whole.count < 1)
        return true;
    int64_t lead = smaller(filter->settling, whole.count - 1), lanes = smaller(LANES, whole.width);
    double *room = calloc((size_t)(lead * lanes) + 1, sizeof *room);
    if (!room)
        return false;
    for (int64_t done = 0; done < whole.width; done += LANES) {
        struct pass forth = whole;
        forth.first = done;
        forth.width = smaller(LANES, whole.width - done);
        const struct pass back = reversed(forth);
        const struct pass outwards = {room, false, 0, lanes, lead, forth.width};
        const struct pass inwards = reversed(outwards);
        struct state state = {0};
        find_level(&forth, lead + 1, state.level);
        reflect(forth, &outwards);
        run_pass(filter, &state, &inwards);
        reflect(back, &outwards);
        run_pass(filter, &state, &forth);
        run_pass(filter, &state, &outwards);
        state = (struct state){0};
        run_pass(filter, &state, &inwards);
        run_pass(filter, &state, &back);
    }
    free(room);
    return true;
}

bool highpass_doubles(const struct highpass *filter, double *rows, int64_t count, int64_t width,
                      int64_t stride) {
    return run_both_ways(filter, (struct pass){rows, false, 0, stride, count, width});
}

bool highpass_floats(const struct highpass *filter, float *rows, int64_t count, int64_t width,
                     int64_t stride) {
    return run_both_ways(filter, (struct pass){rows, true, 0, stride, count, width});
}
