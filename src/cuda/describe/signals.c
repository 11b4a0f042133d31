/* The activations of a group of components, in the room that the memory plan has for sorting. */
#include "cuda/describe/describe.h"

#include "cuda/describe/kernels.h"
#include "cuda/runtime/trainer.h"

enum {
    MOST_GROUP = 128,            /* enough to fill the card */
    UNPLANNED_BYTES = 128 << 20, /* within the plan's headroom, for a job that sorts nothing */
    ALIGNMENT = 256,
};

struct gpu_signals {
    struct signals base;
    struct gpu_trainer *gpu;
    struct signal_plan plan; /* with its lists on the device */
    struct signal_sums sums; /* likewise */
    float *values, *weights;
    float *scratch; /* for the windows' powers, and then for long FFTs */
    double *lag_parts;
    float *host_weights;
};

/* One allocation holds everything, as each takes longer than the kernels on a short recording. With
 * a null start this only counts the bytes. */
struct carving {
    struct gpu_lane *lane;
    char *start;
    int64_t bytes;
    enum status status;
};

static void *carve(struct carving *carving, int64_t count, size_t size, const void *contents) {
    char *at = carving->start ? carving->start + carving->bytes : NULL;
    carving->bytes += divide_up(count * (int64_t)size, ALIGNMENT) * ALIGNMENT;
    if (at && contents && count > 0 && carving->status == STATUS_OK)
        carving->status = lane_copy(carving->lane, at, contents, (size_t)count * size);
    return at;
}

#define SEND(carving, list, count) (list) = carve(carving, count, sizeof *(list), list)

static void send_fourier_plan(struct carving *carving, struct fourier_plan *plan) {
    int64_t factors = (int64_t)folded_length(plan->windows.length) * plan->bins;
    SEND(carving, plan->windows.starts, plan->windows.count);
    SEND(carving, plan->cosines, factors);
    SEND(carving, plan->sines, factors);
}

static int64_t count_products(const struct signal_plan *plan) {
    return plan->ranges.count * (1 + plan->reference_count);
}

static int64_t count_powers(const struct fourier_plan *plan) {
    return plan->bins * plan->windows.count;
}

static void lay_out(struct gpu_signals *signals, const struct signal_plan *from, int64_t group,
                    struct carving *carving) {
    const struct trainer *trainer = &signals->gpu->base;
    const struct lag_layout lags = lag_layout_of(&from->lagged);
    struct signal_plan *plan = &signals->plan;
    *plan = *from;
    SEND(carving, plan->ranges.each, plan->ranges.count);
    SEND(carving, plan->references, plan->reference_count * trainer->samples);
    send_fourier_plan(carving, &plan->mean_spectrum);
    send_fourier_plan(carving, &plan->median_spectrum);
    SEND(carving, plan->lagged.windows.starts, plan->lagged.windows.count);
    SEND(carving, plan->lagged.twiddles, INT64_C(2) << plan->lagged.log_size);
    SEND(carving, plan->beat_ranges.each, plan->beat_ranges.count);

    int64_t powers =
        larger(count_powers(&plan->mean_spectrum), count_powers(&plan->median_spectrum));
    signals->scratch = carve(carving, group * larger(powers, lags.parts * lags.scratch_floats),
                             sizeof(float), NULL);
    signals->values = carve(carving, group * trainer->samples, sizeof(float), NULL);
    signals->weights = carve(carving, group * trainer->width, sizeof(float), NULL);
    signals->lag_parts = carve(carving, group * lags.parts * plan->lagged.lags, DOUBLES(1), NULL);
    signals->sums = (struct signal_sums){0};
    signals->sums.products = carve(carving, group * count_products(plan), DOUBLES(1), NULL);
    signals->sums.powers = carve(carving, group * plan->mean_spectrum.bins, DOUBLES(2), NULL);
    signals->sums.medians = carve(carving, group * plan->median_spectrum.bins, DOUBLES(1), NULL);
    signals->sums.lags = carve(carving, group * plan->lagged.lags, DOUBLES(1), NULL);
    signals->sums.beats = carve(carving, group, sizeof(struct beat_tally), NULL);
}

static int64_t bytes_for(struct gpu_signals *signals, const struct signal_plan *plan,
                         int64_t group) {
    struct carving counting = {0};
    lay_out(signals, plan, group, &counting);
    return counting.bytes;
}

static enum status measure_spectra(const struct gpu_signals *signals, struct device_signals held,
                                   const struct signal_sums *sums) {
    struct gpu_lane *lane = &signals->gpu->lane;
    const struct fourier_plan *mean = &signals->plan.mean_spectrum;
    const struct fourier_plan *median = &signals->plan.median_spectrum;
    if (mean->windows.count > 0) {
        int lists = held.count * mean->bins;
        CUDA_TRY(lane->cx, launch_powers(held, *mean, signals->scratch, lane->stream));
        CUDA_TRY(lane->cx, launch_spectrum_sums(signals->scratch, lists, mean->windows.count,
                                                signals->sums.powers, lane->stream));
        TRY(lane_copy(lane, sums->powers, signals->sums.powers, DOUBLES(2 * lists)));
    }
    if (median->windows.count > 0) {
        int lists = held.count * median->bins;
        CUDA_TRY(lane->cx, launch_powers(held, *median, signals->scratch, lane->stream));
        CUDA_TRY(lane->cx, launch_medians(signals->scratch, lists, median->windows.count,
                                          signals->sums.medians, lane->stream));
        TRY(lane_copy(lane, sums->medians, signals->sums.medians, DOUBLES(lists)));
    }
    return STATUS_OK;
}

static enum status measure_lags(const struct gpu_signals *signals, struct device_signals held,
                                double *sums) {
    struct gpu_lane *lane = &signals->gpu->lane;
    const struct lag_plan *plan = &signals->plan.lagged;
    int64_t length = (int64_t)held.count * plan->lags;
    CUDA_TRY(lane->cx,
             launch_lags(held, *plan, signals->scratch, signals->lag_parts, lane->stream));
    CUDA_TRY(lane->cx, launch_add_parts(signals->lag_parts, false, lag_layout_of(plan).parts,
                                        length, signals->sums.lags, lane->stream));
    return lane_copy(lane, sums, signals->sums.lags, DOUBLES(length));
}

static enum status measure(struct signals *self, const double *weights, int count,
                           const struct signal_sums *sums) {
    const struct gpu_signals *signals = (struct gpu_signals *)self;
    const struct signal_plan *plan = &signals->plan;
    struct gpu_lane *lane = &signals->gpu->lane;
    int64_t width = signals->gpu->base.width;
    const struct device_signals held = {signals->values, signals->gpu->base.samples, count};
    for (int64_t k = 0; k < count; k++)
        for (int64_t i = 0; i < width; i++)
            signals->host_weights[i * count + k] = (float)weights[k * width + i];
    TRY(lane_copy(lane, signals->weights, signals->host_weights,
                  (size_t)(count * width) * sizeof(float)));
    CUDA_TRY(lane->cx, launch_unmix(signals->gpu->data, signals->weights, held, lane->stream));
    if (plan->ranges.count > 0) {
        CUDA_TRY(lane->cx, launch_range_products(held, plan, signals->sums.products, lane->stream));
        TRY(lane_copy(lane, sums->products, signals->sums.products,
                      DOUBLES(count * count_products(plan))));
    }
    TRY(measure_spectra(signals, held, sums));
    if (plan->lagged.windows.count > 0)
        TRY(measure_lags(signals, held, sums->lags));
    if (plan->beat_ranges.count > 0) {
        CUDA_TRY(lane->cx, launch_beats(held, plan, signals->sums.beats, lane->stream));
        TRY(lane_copy(lane, sums->beats, signals->sums.beats, (size_t)count * sizeof *sums->beats));
    }
    return lane_finish(lane);
}

static enum status fetch(struct signals *self, int component, int64_t first, int64_t length,
                         float *values) {
    const struct gpu_signals *signals = (struct gpu_signals *)self;
    TRY(lane_copy(&signals->gpu->lane, values,
                  signals->values + component * signals->gpu->base.samples + first,
                  (size_t)length * sizeof *values));
    return lane_finish(&signals->gpu->lane);
}

enum status gpu_open_signals(struct trainer *self, const struct signal_plan *plan,
                             struct signals **signals) {
    static const struct signal_ops ops = {measure, fetch};
    struct gpu_trainer *gpu = (struct gpu_trainer *)self;
    struct gpu_signals *opened = context_alloc(self->cx, 1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(self->cx);
    opened->gpu = gpu;
    int64_t room =
        gpu->memory.sorted_at_once * self->samples * SORTED_VALUE_BYTES + UNPLANNED_BYTES;
    int64_t group = smaller(MOST_GROUP, self->width);
    while (group > 1 && bytes_for(opened, plan, group) > room)
        group = divide_up(group, 2);
    opened->base = (struct signals){&ops, (int)group};
    opened->host_weights = context_alloc(self->cx, group * self->width, sizeof(float));
    if (!opened->host_weights)
        return FAIL_MEMORY(self->cx);
    struct carving carving = {.lane = &gpu->lane};
    TRY(device_alloc(&gpu->lane, &carving.start, (size_t)bytes_for(opened, plan, group)));
    lay_out(opened, plan, group, &carving);
    *signals = &opened->base;
    return carving.status;
}
