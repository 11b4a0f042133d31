/* The store of the CPU, and that of the GPU where there is one, against the plain functions on the
 * caller's array: the screening's sums, directly and through a slab, and every kind of recipe.
 * `--brief` runs the small cases that suit compute-sanitizer. */
#include "../support/gpu_test.h"
#include "api/device.h"
#include "api/mixture.h"
#include "base/counts.h"
#include "base/linalg.h"
#include "core/prepare/recipe.h"
#include "core/prepare/selection.h"
#include "core/prepare/slabs.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct problem {
    int64_t channels, samples, epochs;
    size_t element_bytes;
    double highpass; /* at 100 samples a second */
} problems[] = {
    {2, 3001, 1, sizeof(float), 5},      {33, 2100, 7, sizeof(double), 1},
    {5, 9217, 1, sizeof(double), 4},     {64, 20481, 1, sizeof(float), 2},
    {131, 6000, 20, sizeof(float), 0.1}, {3, 300007, 1, sizeof(float), 0.05},
};
enum { BRIEF_PROBLEMS = 2, SMALL_SLAB = 700 };

#define REQUIRE(condition, ...) TRY((condition) ? STATUS_OK : FAIL(cx, STATUS_DATA, __VA_ARGS__))

struct trial {
    const struct problem *problem;
    struct data array, pulled; /* the same samples: channel by channel, and from a reader */
    struct store *store;
};

static void put(const struct data *array, int64_t i, int64_t t, double value) {
    if (array->element_bytes == sizeof(float))
        ((float *)array->values)[i * array->samples + t] = (float)value;
    else
        ((double *)array->values)[i * array->samples + t] = value;
}

static cudaica_status pull(void *array, int64_t first, int64_t count, void *values) {
    return (cudaica_status)data_read(array, first, count, values);
}

/* With offsets and drift, and in the first 1000 samples every fault that the screening marks. */
static double spoil(const struct data *clean, int64_t i, int64_t t) {
    double value = ((const float *)clean->values)[t * clean->channels + i];
    if (t >= 100 && t < 130)
        return 7;
    if (t >= 300 && t < 700 && i == 1)
        return t < 600 ? 1e4 : -1e4;
    if (t == 750 || t == 751)
        return i == 0 ? NAN : t == 750 ? INFINITY : 3e30;
    return value * (t / 50 == 17 ? 40 : 1) + 500 * (double)i + (double)t / 300;
}

static enum status make_trial(struct context *cx, const struct problem *problem,
                              struct trial *trial) {
    static const int64_t run_starts[] = {0, 1500}, boundaries[] = {1100, 1101, 1103};
    const int64_t c = problem->channels, samples = problem->samples;
    struct mixture mixture;
    TRY(mixture_make(cx, c, samples, &mixture));
    trial->problem = problem;
    trial->array = (struct data){c,
                                 samples,
                                 problem->element_bytes,
                                 context_alloc(cx, c * samples, problem->element_bytes),
                                 .channel_stride = samples,
                                 .sample_stride = 1,
                                 .epochs = problem->epochs,
                                 .sample_rate = 100,
                                 .run_starts = {run_starts, 2},
                                 .boundaries = {boundaries, 3}};
    if (!trial->array.values)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < c; i++)
        for (int64_t t = 0; t < samples; t++)
            put(&trial->array, i, t, spoil(&mixture.data, i, t));
    trial->pulled = trial->array;
    trial->pulled.values = NULL;
    trial->pulled.reader = (struct sample_reader){pull, &trial->array};
    return STATUS_OK;
}

static bool is_near(double expected, double actual, double tolerance, double size) {
    return expected == actual || fabs(expected - actual) <= tolerance * size;
}

/* ---- The screening's sums ---- */

/* Of many lengths, with holes between some. */
static int64_t cut_spans(int64_t samples, struct sample_span *spans) {
    static const int32_t lengths[] = {256, 1, 100, 2, 33, 255, 31, 64};
    int64_t count = 0;
    for (int64_t first = 0; first + LONGEST_WINDOW <= samples; count++) {
        spans[count] = (struct sample_span){first, lengths[count % 8], count % 5 != 0};
        first += spans[count].count + (count % 7 == 6 ? 3 : 0);
    }
    return count;
}

static enum status check_channels(struct context *cx, const struct summer *const summers[2],
                                  const struct sample_span *spans, int64_t count, int64_t c) {
    struct channel_sums *a = context_alloc(cx, 2 * count * c, sizeof *a), *b = a + count * c;
    REQUIRE(a, "no memory");
    TRY(summers[0]->channels(summers[0], cx, spans, count, a));
    TRY(summers[1]->channels(summers[1], cx, spans, count, b));
    for (int64_t k = 0; k < count * c; k++)
        REQUIRE(a[k].least == b[k].least && a[k].most == b[k].most &&
                    a[k].repeats == b[k].repeats && a[k].not_finite == b[k].not_finite &&
                    is_near(a[k].mean, b[k].mean, 1e-12, fabs(a[k].most) + fabs(a[k].least)) &&
                    is_near(a[k].power, b[k].power, 1e-11, a[k].power),
                "channel %" PRId64 " of span %" PRId64 " differs", k % c, k / c);
    return STATUS_OK;
}

/* Among samples that are all alike, or that one dwarfs, rounding decides which is the loudest. */
static bool windows_agree(const struct window_sums *a, const struct window_sums *b, bool has_ties) {
    bool agree = a->stuck == b->stuck && is_near(a->left[0], b->left[0], 1e-4, a->left[0] + 1e-9) &&
                 is_near(a->peak, b->peak, 1e-4, a->peak + 1e-9) &&
                 is_near(a->jump, b->jump, 1e-4, a->jump + a->peak);
    for (int k = 1; k <= PEELED_DIRECTIONS && !has_ties; k++)
        agree &= is_near(a->left[k], b->left[k], 1e-3, a->left[0]);
    return agree && (has_ties || (a->peak_at == b->peak_at && a->jump_at == b->jump_at &&
                                  a->from == b->from && a->to == b->to));
}

static enum status check_windows(struct context *cx, const struct summer *const summers[2],
                                 const struct sample_span *spans, int64_t count,
                                 const struct data *shape) {
    const int64_t c = shape->channels;
    double *scale = context_doubles(cx, 3 * c), *least = scale + c, *most = least + c;
    float *probes = context_alloc(cx, c * PROBES, sizeof *probes);
    struct window_sums *a = context_alloc(cx, 2 * count, sizeof *a), *b = a + count;
    uint8_t *marks = context_alloc(cx, 2, (size_t)shape->samples), seen = 0;
    REQUIRE(!cx->arena.exhausted, "no memory");
    for (int64_t i = 0; i < c; i++)
        scale[i] = i % 4 == 2 ? 0 : 0.1, least[i] = -2e4, most[i] = 1e4;
    for (int64_t k = 0; k < c * PROBES; k++)
        probes[k] = (float)sin((double)(k * k));
    const struct yardstick yardstick = {scale, least, most, probes};
    TRY(summers[0]->windows(summers[0], cx, spans, count, &yardstick, 0, a, marks));
    TRY(summers[1]->windows(summers[1], cx, spans, count, &yardstick, 0, b,
                            marks + shape->samples));
    for (int64_t k = 0; k < count; k++)
        REQUIRE(windows_agree(a + k, b + k, spans[k].count <= 2 || spans[k].first < 800),
                "window %" PRId64 " differs", k);
    for (int64_t t = 0; t < shape->samples; t++) {
        REQUIRE(marks[t] == marks[shape->samples + t], "sample %" PRId64 " is marked %d, not %d", t,
                marks[shape->samples + t], marks[t]);
        seen |= marks[t];
    }
    REQUIRE(seen == 2 * MARK_AT_LIMIT - 1, "the samples earned only the marks %d", seen);
    return STATUS_OK;
}

static enum status check_products(struct context *cx, const struct summer *const summers[2],
                                  const struct sample_span *spans, int64_t count, int64_t c) {
    double *a = context_doubles(cx, 2 * c * c), *b = a + c * c;
    REQUIRE(a, "no memory");
    for (int box = 1; box <= 40; box += 13) {
        int64_t first = box == 1 ? 0 : 9; /* past the huge values */
        TRY(summers[0]->products(summers[0], cx, spans + first, count - first, box, a));
        TRY(summers[1]->products(summers[1], cx, spans + first, count - first, box, b));
        REQUIRE(relative_difference(a, b, c * c) < 1e-11, "products of boxes of %d differ", box);
    }
    return STATUS_OK;
}

static enum status check_summer(struct context *cx, const struct data *array,
                                const struct summer *summer) {
    const struct summer plain = host_summer(array), *const summers[] = {&plain, summer};
    struct sample_span *spans = context_alloc(cx, array->samples, sizeof *spans);
    REQUIRE(spans, "no memory");
    int64_t count = cut_spans(array->samples, spans);
    TRY(check_channels(cx, summers, spans, count, array->channels));
    TRY(check_windows(cx, summers, spans, count, array));
    return check_products(cx, summers, spans, count, array->channels);
}

static enum status check_sums(struct context *cx, const struct trial *trial) {
    struct store *store = trial->store, *slab;
    struct slab_summer through_slab;
    TRY(store->ops->take(store, &trial->pulled));
    TRY(check_summer(cx, &trial->array, &store->summer));
    TRY(store->ops->open_slab(store, SMALL_SLAB, &slab));
    slab_summer_open(&trial->pulled, slab, &through_slab);
    enum status status = check_summer(cx, &trial->array, &through_slab.summer);
    slab->ops->close(slab);
    return status;
}

/* ---- Recipes ---- */

static void centre(double *rows, int64_t count, int64_t c) {
    for (int64_t i = 0; i < c; i++) {
        double sum = 0;
        for (int64_t t = 0; t < count; t++)
            sum += rows[t * c + i];
        for (int64_t t = 0; t < count; t++)
            rows[t * c + i] -= sum / (double)count;
    }
}

/* In doubles, a whole stretch at a time. `means` are those from before. */
static enum status follow_plainly(struct context *cx, const struct recipe *recipe,
                                  const struct data *all, double *rows, double *means) {
    const int64_t c = all->channels;
    const struct highpass filter = highpass_design(fmax(recipe->highpass, 1e-3), 100);
    int64_t first_run = 0;
    for (int64_t t = 0; t < all->samples; t++) {
        fetch_sample(recipe->recording, data_origin(all, t), rows + t * c);
        first_run += data_origin(all, t) < recipe->recording->run_starts.each[1];
        for (int64_t i = 0; i < c; i++)
            means[i] += rows[t * c + i] / (double)all->samples;
    }
    for (const struct kept_stretch *s = all->stretches; s < all->stretches + all->stretch_count;
         s++)
        if (recipe->highpass > 0)
            REQUIRE(highpass_doubles(&filter, rows + s->row * c, s->count, c, c), "no memory");
        else if (recipe->centring == CENTRE_STRETCHES)
            centre(rows + s->row * c, s->count, c);
    if (recipe->centring == CENTRE_RUNS) {
        centre(rows, first_run, c);
        centre(rows + first_run * c, all->samples - first_run, c);
    }
    return STATUS_OK;
}

static enum status check_recipe(struct context *cx, const struct trial *trial, struct recipe recipe,
                                bool is_held) {
    struct store *store = trial->store;
    struct data held, rows, all;
    struct scan recorded;
    struct recipe whole = {.recording = recipe.recording};
    TRY(recipe_select(cx, &whole, recipe.decimation, &held));
    if (is_held)
        TRY(store->ops->take(store, &held));
    TRY(recipe_follow(&recipe, store, is_held ? &held : NULL, &rows, &recorded));

    const int64_t c = rows.channels;
    TRY(recipe_select(cx, &recipe, recipe.highpass > 0 ? 1 : recipe.decimation, &all));
    double *expected = context_doubles(cx, all.samples * c), *means = context_doubles(cx, c);
    double *actual = context_doubles(cx, rows.samples * c), *zeros = context_doubles(cx, c);
    REQUIRE(!cx->arena.exhausted, "no memory");
    TRY(follow_plainly(cx, &recipe, &all, expected, means));
    int64_t kept = 0;
    for (int64_t t = 0; t < all.samples; t++)
        if (data_origin(&all, t) % recipe.decimation == 0)
            memmove(expected + c * kept++, expected + c * t, (size_t)c * sizeof *expected);
    REQUIRE(kept == rows.samples, "%" PRId64 " rows are kept, not %" PRId64, rows.samples, kept);
    TRY(fetch_centred(&rows, zeros, 0, kept, actual));
    double difference = relative_difference(expected, actual, kept * c);
    REQUIRE(difference < (rows.element_bytes == sizeof(float) ? 2e-7 : 1e-10),
            "highpass %g, decimate %" PRId64 ", centring %d: the rows differ by %g",
            recipe.highpass, recipe.decimation, (int)recipe.centring, difference);
    REQUIRE(relative_difference(means, recorded.mean, c) < 1e-11, "the means differ");
    bool is_widened = scan_rounding(&recorded) > 1e-10;
    REQUIRE(is_widened == (rows.element_bytes == sizeof(float)), "the rounding is misjudged");
    return STATUS_OK;
}

/* Where a part at the full rate has a row that was trained on, it has the same values. */
static enum status check_part(struct context *cx, const struct trial *trial, struct recipe recipe) {
    struct data rows, all, part;
    struct scan recorded;
    TRY(recipe_follow(&recipe, trial->store, NULL, &rows, &recorded));
    TRY(recipe_select(cx, &recipe, 1, &all));
    const int64_t c = rows.channels, first = 401, end = all.samples - 100;
    double *trained = context_doubles(cx, rows.samples * c), *zeros = context_doubles(cx, c);
    double *values = context_doubles(cx, (end - first) * c);
    REQUIRE(!cx->arena.exhausted, "no memory");
    TRY(fetch_centred(&rows, zeros, 0, rows.samples, trained));
    TRY(recipe_follow_part(&recipe, trial->store, &all, first, end, &part));
    TRY(fetch_centred(&part, zeros, 0, end - first, values));
    for (int64_t t = 0; t < end - first; t++) {
        int64_t origin = data_origin(&all, first + t);
        if (origin % recipe.decimation == 0)
            for (int64_t i = 0; i < c; i++) {
                double error =
                    fabs(values[t * c + i] - trained[selection_row_of(&rows, origin) * c + i]);
                REQUIRE(error < 1e-4, "a part differs from the whole by %g", error);
            }
    }
    return STATUS_OK;
}

static enum status check_recipes(struct context *cx, const struct trial *trial) {
    static struct gap gaps[] = {{{0, 2}, CUDAICA_MARKED},
                                {{290, 900}, CUDAICA_BURST},
                                {{1201, 1202}, CUDAICA_DROPOUT},
                                {{1490, 1510}, CUDAICA_BURST}};
    for (int kind = 0; kind < 16; kind++) {
        struct recipe recipe = {kind % 3 ? &trial->pulled : &trial->array,
                                {gaps, 4},
                                .decimation = kind & 4 ? 3 : 1,
                                .highpass = kind % 4 == 3 ? trial->problem->highpass : 0,
                                .centring = kind % 4 == 3 ? CENTRE_NOTHING : kind % 4,
                                .slab_rows = SMALL_SLAB};
        TRY(check_recipe(cx, trial, recipe, kind & 8));
        if (recipe.decimation > 1 && kind & 8)
            TRY(check_part(cx, trial, recipe));
    }
    struct recipe spoilt = {&trial->pulled, .decimation = 4, .highpass = 1,
                            .slab_rows = SMALL_SLAB};
    struct data rows;
    struct scan recorded;
    REQUIRE(recipe_follow(&spoilt, trial->store, NULL, &rows, &recorded) == STATUS_DATA &&
                strstr(cx->messages.failure, "a NaN at channel 1, sample 751"),
            "a NaN that decimation hides was not refused");
    return STATUS_OK;
}

static enum status check(struct context *cx, const struct problem *problem, const char *settings) {
    struct trial trial;
    struct options options;
    struct device_choice choice;
    TRY(make_trial(cx, problem, &trial));
    TRY(mixture_options(cx, &(struct mixture){.data = trial.pulled}, settings, &options));
    TRY(device_choose(cx, &options, &trial.pulled, false, &choice));
    TRY(device_open_store(cx, &choice, &options, &trial.pulled, &trial.store));
    enum status status = check_sums(cx, &trial);
    if (status == STATUS_OK)
        status = check_recipes(cx, &trial);
    trial.store->ops->close(trial.store);
    return status;
}

int main(int argc, char **argv) {
    static const char *const places[] = {"device cpu", "device gpu", "device gpu\nprecision mixed",
                                         "device gpu\nmaxmemory 1",
                                         "device gpu\nprecision mixed\nmaxmemory 1"};
    bool brief = is_brief(argc, argv);
    size_t place_count = lacks_gpu() ? 1 : sizeof places / sizeof *places;
    struct context cx = {0};
    setvbuf(stdout, NULL, _IOLBF, 0);
    int failures = linalg_enter(&cx) != STATUS_OK;
    for (size_t i = 0; i < (brief ? BRIEF_PROBLEMS : sizeof problems / sizeof *problems); i++)
        for (size_t place = 0; place < place_count; place++) {
            bool failed = check(&cx, &problems[i], places[place]) != STATUS_OK;
            printf("problem %zu, place %zu: %s\n", i, place,
                   failed ? cx.messages.failure : "agrees");
            failures += failed;
            context_release(&cx);
        }
    return failures > 0;
}
