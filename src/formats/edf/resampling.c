#include "formats/edf/resampling.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "formats/raw_file.h"
#include "formats/unpacking.h"

#include <math.h>
#include <string.h>

enum { SAMPLES_IN_HAND = 1 << 21 }; /* over all threads; each takes some 200 bytes */

struct phasor {
    double real, imaginary;
};

static struct phasor times(struct phasor a, struct phasor b) {
    return (struct phasor){a.real * b.real - a.imaginary * b.imaginary,
                           a.real * b.imaginary + a.imaginary * b.real};
}

static struct phasor turned(double turns) {
    return (struct phasor){cos(2 * M_PI * turns), sin(2 * M_PI * turns)};
}

static struct phasor conjugate(struct phasor a) {
    return (struct phasor){a.real, -a.imaginary};
}

/* A Fourier transform of any length, as a convolution with a chirp (Bluestein, 1970). */
struct transform {
    int64_t length, size; /* the second is a power of two */
    struct phasor *twiddles, *chirp, *filter, *work;
};

/* The spectrum comes in bit-reversed order, which a convolution does not mind. */
static void forward(const struct transform *plan, struct phasor *x, int64_t size) {
    const struct phasor *twiddles = plan->twiddles + size / 2;
    for (int64_t k = 0, half = size / 2; k < half; k++) {
        struct phasor a = x[k], b = x[k + half];
        x[k] = (struct phasor){a.real + b.real, a.imaginary + b.imaginary};
        x[k + half] =
            times((struct phasor){a.real - b.real, a.imaginary - b.imaginary}, twiddles[k]);
    }
    for (int part = 0; size > 2 && part < 2; part++)
        forward(plan, x + part * size / 2, size / 2);
}

static void backward(const struct transform *plan, struct phasor *x, int64_t size) {
    const struct phasor *twiddles = plan->twiddles + size / 2;
    for (int part = 0; size > 2 && part < 2; part++)
        backward(plan, x + part * size / 2, size / 2);
    for (int64_t k = 0, half = size / 2; k < half; k++) {
        struct phasor a = x[k], b = times(x[k + half], conjugate(twiddles[k]));
        x[k] = (struct phasor){a.real + b.real, a.imaginary + b.imaginary};
        x[k + half] = (struct phasor){a.real - b.real, a.imaginary - b.imaginary};
    }
}

static bool plan_transform(struct context *cx, int64_t length, struct transform *plan) {
    int64_t size = 2;
    while (size < 2 * length)
        size *= 2;
    *plan = (struct transform){length,
                               size,
                               context_alloc(cx, size, sizeof(struct phasor)),
                               context_alloc(cx, length, sizeof(struct phasor)),
                               context_alloc(cx, size, sizeof(struct phasor)),
                               context_alloc(cx, size, sizeof(struct phasor))};
    if (cx->arena.exhausted)
        return false;
    for (int64_t half = 1; half < size; half *= 2)
        for (int64_t k = 0; k < half; k++)
            plan->twiddles[half + k] = turned(-(double)k / (double)(2 * half));
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
        plan->chirp[k] = turned(-(double)square / (double)(2 * length));
        plan->filter[k] = plan->filter[(size - k) % size] =
            times(conjugate(plan->chirp[k]), (struct phasor){1 / (double)size, 0});
    }
    forward(plan, plan->filter, size);
    return true;
}

/* Replaces the first `length` values x of `work` by the sums of x[k] exp(-2 pi i f k / length). */
static void transform(const struct transform *plan) {
    struct phasor *x = plan->work;
    for (int64_t k = 0; k < plan->size; k++)
        x[k] = k < plan->length ? times(x[k], plan->chirp[k]) : (struct phasor){0};
    forward(plan, x, plan->size);
    for (int64_t k = 0; k < plan->size; k++)
        x[k] = times(x[k], plan->filter[k]);
    backward(plan, x, plan->size);
    for (int64_t k = 0; k < plan->length; k++)
        x[k] = times(x[k], plan->chirp[k]);
}

static int64_t common_divisor(int64_t a, int64_t b) {
    return b > 0 ? common_divisor(b, a % b) : larger(a, 1);
}

/* Both lengths are whole numbers of blocks. Each place within a block takes one short transform,
 * of the spectrum shifted to that place and folded. */
static enum status interpolate(struct context *cx, const float *from, int64_t length, float *to,
                               int64_t new_length) {
    const int64_t blocks = common_divisor(length, new_length), places = new_length / blocks;
    const int64_t highest = smaller(length, new_length) / 2;
    struct transform whole, folded;
    struct phasor *spectrum = context_alloc(cx, highest + 1, sizeof *spectrum);
    if (!plan_transform(cx, length, &whole))
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < length; k++)
        whole.work[k].real = from[k];
    transform(&whole);
    for (int64_t f = 0; f <= highest; f++) {
        double weight = (f == 0 || 2 * f == length ? 1 : 2) / (double)length;
        spectrum[f] = times(conjugate(whole.work[f]), (struct phasor){weight, 0});
    }
    folded = whole;
    if (blocks < length && !plan_transform(cx, blocks, &folded))
        return FAIL_MEMORY(cx);
    for (int64_t place = 0; place < places; place++) {
        struct phasor shift = {1, 0}, step = turned(-(double)place / (double)new_length);
        TRY(context_check_stop(cx));
        memset(folded.work, 0, (size_t)blocks * sizeof *folded.work);
        for (int64_t f = 0; f <= highest; f++, shift = times(shift, step)) {
            struct phasor term = times(spectrum[f], shift);
            folded.work[f % blocks].real += term.real;
            folded.work[f % blocks].imaginary += term.imaginary;
        }
        transform(&folded);
        for (int64_t block = 0; block < blocks; block++)
            to[block * places + place] = (float)folded.work[block].real;
    }
    return STATUS_OK;
}

static int64_t length_of(const struct input *input, const struct other_rate *signal) {
    return input->frames / input->packing->record_samples * signal->record_samples;
}

static enum status resample(struct context *cx, const struct input *input,
                            const struct other_rate *signal, float *to) {
    const int64_t length = length_of(input, signal), pace = input->packing->record_samples;
    struct packed_channel channel = signal->channel;
    struct unpacking run = {*input->packing, 1, .element_bytes = sizeof(float)};
    float *from = context_alloc(cx, length, sizeof *from);
    run.packing.channels = &channel;
    run.packing.record_samples = signal->record_samples;
    TRY(from ? unpacking_prepare(cx, &run) : FAIL_MEMORY(cx));
    TRY(raw_file_open(cx, "DataFile", input->samples_file, &run.descriptor));
    int failure = unpack_samples(&run, 0, length, from);
    os_close(run.descriptor);
    TRY(raw_file_check_reading(cx, "DataFile", input->samples_file, failure));
    if (!signal->sensor.holds_codes)
        return interpolate(cx, from, length, to, input->frames);
    for (int64_t t = 0; t < input->frames; t++)
        to[t] = from[t / pace * signal->record_samples + t % pace * signal->record_samples / pace];
    return STATUS_OK;
}

struct work {
    const struct input *input;
    const struct other_rate *const *signals;
    float **values;
    struct context *contexts; /* one per worker */
    enum status statuses[MAX_WORKERS];
};

static void resample_one(void *shared, int64_t task, int worker) {
    struct work *work = shared;
    struct context *cx = &work->contexts[worker];
    if (work->statuses[worker] == STATUS_OK)
        work->statuses[worker] = resample(cx, work->input, work->signals[task], work->values[task]);
    arena_release(&cx->arena);
}

enum status edf_resample(struct context *cx, const struct input *input,
                         const struct other_rate *const *signals, int64_t count, float **values) {
    int64_t longest = 1;
    for (int64_t k = 0; k < count; k++) {
        values[k] = context_alloc(cx, input->frames, sizeof(float));
        longest = larger(longest, length_of(input, signals[k]));
    }
    int workers =
        (int)larger(1, smaller(smaller(parallel_share(cx), count), SAMPLES_IN_HAND / longest));
    struct work work = {input, signals, values,
                        .contexts = context_alloc(cx, workers, sizeof(struct context))};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int worker = 0; worker < workers; worker++)
        work.contexts[worker].stop = cx->stop;
    parallel_for(workers, count, resample_one, &work);
    for (int worker = 0; worker < workers; worker++)
        if (work.statuses[worker] != STATUS_OK)
            return FAIL(cx, work.statuses[worker], "%s", work.contexts[worker].messages.failure);
    return STATUS_OK;
}
