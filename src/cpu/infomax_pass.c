/* One pass of block updates. Samples are rows, so every matrix of doc/dev/algorithm.md is
 * transposed here: U = X W, G = U' Z and the step is W G.
 *
 * A block takes two rounds of tasks. In the first, each part of its samples gives a share of G. In
 * the second, each slice of the columns adds up those shares and moves its weights. */
#include "cpu/cpu.h"

#include "base/counts.h"
#include "cpu/division.h"

#include <string.h>

/* Positions in a shuffled order. */
struct strip {
    const struct shuffle *order;
    struct sample_range positions;
};

struct workspace {
    _Alignas(CACHE_LINE) void *samples; /* X, then Z, then a slice of G and of the sums of tanh */
    void *projected;                    /* U, then a slice of the step */
    void *tanh_sums;                    /* of a strip */
    struct strip located;
    const char **addresses; /* of the samples of `located` */
    struct lookahead ahead;
};

/* Some columns of the masters. Side by side in one matrix, each core's prefetcher would keep taking
 * its neighbours' cache lines. */
struct slice {
    int64_t first;
    struct extent extent;
    double *weights, *velocity;
};

struct cpu_infomax {
    struct workspace workspaces[MAX_WORKERS];
    const struct cpu_trainer *cpu;
    struct infomax_plan plan;
    struct shuffle order, pool_order;
    struct division block, pool;
    int slice_count, workers;
    struct extent square;

    struct slice slices[MOST_PARTS];
    void *working_weights, *next_weights;    /* in the data's type, like the next three */
    void *bias, *signs, *shares[MOST_PARTS]; /* below each share of G, a row of sums of tanh */
    double *powers[MOST_PARTS];              /* a row of sums of squares, and one of fourths */
    double *tanh_sums;

    struct team team;
    struct sample_range positions; /* of the block, or of the pool's slice */
    double rate;
    _Atomic bool blown_up;
};

static struct shuffle new_shuffle(struct context *cx, int64_t samples) {
    uint32_t side = shuffle_side(samples);
    return (struct shuffle){samples, side,
                            context_alloc(cx, (int64_t)SHUFFLE_ROUNDS * side, sizeof(uint32_t))};
}

static int64_t line_values(const struct cpu_trainer *cpu) {
    return CACHE_LINE / (int64_t)cpu->held.arithmetic->bytes;
}

/* Threads that sleep through the blocks must be woken for each estimate, which takes as long as a
 * short part. */
static int pool_workers(const struct cpu_infomax *run) {
    enum { LEAST_TERMS = 1 << 21 };
    int64_t n = run->plan.components;
    bool parts_are_short = pool_slice_samples(run->plan.samples) / MOST_PARTS * n * n < LEAST_TERMS;
    return (int)smaller(run->pool.tasks, parts_are_short ? MOST_PARTS / 2 : MOST_PARTS);
}

static void plan_parts(struct cpu_infomax *run) {
    const struct infomax_plan *plan = &run->plan;
    int64_t n = plan->components, lines = run->square.columns / line_values(run->cpu);
    int workers = run->cpu->scratch.workers;
    run->block = divide_block(plan->block, n, workers);
    if (plan->extended > 0)
        run->pool = divide_samples(pool_slice_samples(plan->samples), n);
    run->slice_count = (int)smaller(lines, run->block.parts);
    run->workers = (int)smaller(workers, larger(run->block.tasks, pool_workers(run)));
}

static struct slice new_slice(const struct cpu_infomax *run, int number) {
    const struct cpu_trainer *cpu = run->cpu;
    int64_t n = run->plan.components, line = line_values(cpu);
    struct sample_range lines =
        range_part((struct sample_range){0, run->square.columns / line}, number, run->slice_count);
    struct extent extent =
        cpu_extent_of(n, range_length(lines) * line, cpu->held.arithmetic->bytes);
    return (struct slice){lines.first * line, extent,
                          cpu_alloc(cpu->base.cx, n * extent.pitch, sizeof(double)),
                          cpu_alloc(cpu->base.cx, n * extent.pitch, sizeof(double))};
}

enum status cpu_plan_infomax(struct trainer *self, const struct infomax_plan *plan) {
    struct cpu_trainer *cpu = (struct cpu_trainer *)self;
    struct context *cx = self->cx;
    struct cpu_infomax *run = cpu->infomax = cpu_alloc(cx, 1, sizeof *run);
    if (!run)
        return FAIL_MEMORY(cx);
    int64_t n = plan->components, pitch = cpu_extent(cpu, n).pitch;
    run->cpu = cpu;
    run->plan = *plan;
    run->square = cpu_extent(cpu, n);
    plan_parts(run);

    run->order = new_shuffle(cx, plan->samples);
    run->pool_order = new_shuffle(cx, plan->samples);
    for (int number = 0; number < run->slice_count; number++)
        run->slices[number] = new_slice(run, number);
    run->working_weights = cpu_matrix(cpu, n);
    run->next_weights = cpu_matrix(cpu, n);
    run->bias = cpu_matrix(cpu, 1);
    run->signs = cpu_matrix(cpu, 1);
    run->tanh_sums = cpu_alloc(cx, pitch, sizeof(double));
    for (int part = 0; part < run->block.tasks; part++)
        run->shares[part] = cpu_matrix(cpu, n + 1);
    for (int part = 0; part < run->pool.parts; part++)
        run->powers[part] = cpu_alloc(cx, 2 * pitch, sizeof(double));
    int64_t rows = most_strip_samples(n);
    for (int worker = 0; worker < run->workers; worker++)
        run->workspaces[worker] = (struct workspace){
            .samples = cpu_matrix(cpu, rows + 1),
            .projected = cpu_matrix(cpu, rows),
            .tanh_sums = cpu_matrix(cpu, 1),
            .addresses = cpu_alloc(cx, rows, sizeof(char *)),
        };
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static void locate(const struct cpu_trainer *cpu, struct workspace *work, struct strip strip,
                   struct rows_ahead *meanwhile) {
    const struct strip *known = &work->located;
    if (known->order == strip.order && known->positions.first == strip.positions.first &&
        range_length(known->positions) == range_length(strip.positions))
        return;
    work->located = strip;
    int64_t position = strip.positions.first % strip.order->samples;
    for (int64_t t = 0; t < range_length(strip.positions); t++) {
        work->addresses[t] = cpu_sample(&cpu->held, shuffle_sample(strip.order, position));
        position = position + 1 < strip.order->samples ? position + 1 : 0;
        for (int k = 0; k < 2 && meanwhile; k++)
            ask_for_row(meanwhile, false);
    }
}

/* Asking ahead pays only where there are other cores, and the weights stay in the cache. */
static struct rows_ahead columns_of(const struct cpu_infomax *run, void *weights, int64_t first,
                                    int64_t count) {
    enum { MOST_CACHED_ROWS = 128 };
    size_t bytes = run->cpu->held.arithmetic->bytes;
    if (run->team.workers == 1 || run->square.rows > MOST_CACHED_ROWS)
        return (struct rows_ahead){0};
    return (struct rows_ahead){cpu_element(run->cpu, weights, first), run->square.rows,
                               (size_t)count * bytes, (size_t)run->square.pitch * bytes};
}

/* Forms U without the bias, while the next strip's samples start on their way. So do new weights,
 * most of which other cores wrote. */
static void project(const struct cpu_infomax *run, struct workspace *work, struct strip strip,
                    struct sample_range next, bool weights_are_new) {
    const struct cpu_trainer *cpu = run->cpu;
    struct extent extent = {range_length(strip.positions), run->square.columns, run->square.pitch};
    size_t bytes = (size_t)run->plan.components * cpu->held.arithmetic->bytes;
    struct rows_ahead weights = columns_of(run, run->working_weights, 0, extent.columns);
    locate(cpu, work, strip, NULL);
    for (int64_t t = 0; t < extent.rows; t++)
        memcpy(cpu_element(cpu, work->samples, t * extent.pitch), work->addresses[t], bytes);
    locate(cpu, work, (struct strip){strip.order, next}, weights_are_new ? &weights : NULL);
    work->ahead =
        (struct lookahead){work->addresses, range_length(next), bytes, work->ahead.to_overwrite};
    cpu->held.arithmetic->multiply(&(struct product){extent, run->plan.components, work->projected,
                                                     work->samples, run->working_weights,
                                                     .ahead = &work->ahead});
}

/* Adds the strip's terms to the share, or else starts it with them. */
static void add_strip(const struct cpu_infomax *run, struct workspace *work, int64_t samples,
                      void *share, bool adds) {
    const struct arithmetic *arithmetic = run->cpu->held.arithmetic;
    struct extent square = run->square;
    void *tanh_sums[] = {work->tanh_sums, cpu_element(run->cpu, share, square.rows * square.pitch)};
    memset(work->tanh_sums, 0, (size_t)square.columns * arithmetic->bytes);
    arithmetic->score(&(struct scoring){
        .extent = {samples, square.columns, square.pitch},
        .extended = run->plan.extended != 0,
        .bias = run->bias,
        .signs = run->signs,
        .projected = work->projected,
        .scores = work->samples,
        .tanh_sums = work->tanh_sums,
        .ahead = &work->ahead,
    });
    arithmetic->sum(&(struct summing){{1, square.columns, square.pitch},
                                      tanh_sums[1],
                                      tanh_sums,
                                      adds ? 2 : 1,
                                      .in_pairs = adds});
    arithmetic->multiply(&(struct product){square, samples, share, work->projected, work->samples,
                                           .left_transposed = true, .adds_to_out = adds,
                                           .ahead = &work->ahead});
}

static void make_share(void *shared, int64_t task, int worker) {
    struct cpu_infomax *run = shared;
    struct workspace *work = &run->workspaces[worker];
    const struct division *block = &run->block;
    struct sample_range positions = task_samples(block, run->positions, task);
    if (task < run->slice_count) /* this worker will most likely move that slice */
        work->ahead.to_overwrite = columns_of(run, run->next_weights, run->slices[task].first,
                                              run->slices[task].extent.columns);
    for (int64_t done = 0; done < range_length(positions); done += block->strip_samples) {
        struct sample_range strip = range_piece(positions, done, block->strip_samples);
        struct sample_range next =
            guess_next_strip(block, run->positions, task, strip, run->team.workers);
        project(run, work, (struct strip){&run->order, strip}, next, done == 0 && task == worker);
        add_strip(run, work, range_length(strip), run->shares[task], done > 0);
    }
}

static void move_slice(void *shared, int64_t number, int worker) {
    struct cpu_infomax *run = shared;
    const struct cpu_trainer *cpu = run->cpu;
    const struct arithmetic *arithmetic = cpu->held.arithmetic;
    const struct slice *slice = &run->slices[number];
    struct extent extent = slice->extent;
    int64_t n = extent.rows, pitch = run->square.pitch;
    void *gradient = run->workspaces[worker].samples, *step = run->workspaces[worker].projected;
    arithmetic->sum(&(struct summing){{n + 1, extent.columns, extent.pitch},
                                      gradient,
                                      run->shares,
                                      run->block.tasks,
                                      slice->first,
                                      pitch,
                                      .in_pairs = run->block.tasks > run->block.parts});
    arithmetic->to_doubles(run->tanh_sums + slice->first,
                           cpu_element(cpu, gradient, n * extent.pitch), extent.columns);
    arithmetic->multiply(
        &(struct product){extent, n, step, run->working_weights, gradient, .left_pitch = pitch});
    if (!arithmetic->descend(&(struct descent){extent, run->rate, (double)run->plan.block,
                                               run->plan.momentum, slice->weights, slice->velocity,
                                               step}))
        run->blown_up = true;
    arithmetic->sum(&(struct summing){{n, extent.columns, pitch},
                                      cpu_element(cpu, run->next_weights, slice->first),
                                      &step,
                                      1,
                                      .terms_pitch = extent.pitch});
}

static void update(struct cpu_infomax *run, int64_t block, struct infomax_state *state) {
    const struct cpu_trainer *cpu = run->cpu;
    const struct infomax_plan *plan = &run->plan;
    int64_t n = plan->components;
    run->positions = (struct sample_range){block * plan->block, (block + 1) * plan->block};
    team_for(&run->team, run->block.tasks, make_share, run);
    team_for(&run->team, run->slice_count, move_slice, run);
    void *spent = run->working_weights;
    run->working_weights = run->next_weights;
    run->next_weights = spent;
    state->blown_up = run->blown_up;
    if (!plan->learns_bias)
        return;
    for (int64_t i = 0; i < n; i++)
        state->bias[i] -= bias_pace(plan) * run->rate * run->tanh_sums[i];
    cpu->held.arithmetic->from_doubles(run->bias, state->bias, n);
}

static void sum_powers(void *shared, int64_t part, int worker) {
    struct cpu_infomax *run = shared;
    struct workspace *work = &run->workspaces[worker];
    struct extent extent = run->square;
    struct sample_range positions = task_samples(&run->pool, run->positions, part);
    double *squares = run->powers[part], *fourths = squares + extent.pitch;
    memset(squares, 0, (size_t)(2 * extent.pitch) * sizeof(double));
    for (int64_t done = 0; done < range_length(positions); done += run->pool.strip_samples) {
        struct sample_range strip = range_piece(positions, done, run->pool.strip_samples);
        struct sample_range next =
            guess_next_strip(&run->pool, run->positions, part, strip, run->team.workers);
        project(run, work, (struct strip){&run->pool_order, strip}, next, false);
        extent.rows = range_length(strip);
        run->cpu->held.arithmetic->add_powers(extent, work->projected, squares, fourths,
                                              &work->ahead);
    }
}

static void estimate_signs(struct cpu_infomax *run, struct infomax_state *state) {
    const struct infomax_plan *plan = &run->plan;
    int64_t count = pool_slice_samples(plan->samples);
    int64_t slice = pool_slice_after(state->blocks, plan->extended);
    run->positions = (struct sample_range){slice * count, (slice + 1) * count};
    team_for(&run->team, run->pool.tasks, sum_powers, run);
    bool changed = false;
    for (int64_t i = 0; i < plan->components; i++) {
        double squares = 0, fourths = 0;
        for (int part = 0; part < run->pool.parts; part++) {
            squares += run->powers[part][i];
            fourths += run->powers[part][run->square.pitch + i];
        }
        state->kurtosis[i] = smoothed_kurtosis(state->kurtosis[i], squares, fourths, count);
        double sign = sign_of_kurtosis(state->kurtosis[i]);
        changed |= sign != state->signs[i];
        state->signs[i] = sign;
    }
    run->cpu->held.arithmetic->from_doubles(run->signs, state->signs, plan->components);
    sign_schedule_advance(&state->schedule, changed);
}

/* The padding is cleared too, as a blow-up may have left NaN in it. */
static void load_slice(const struct cpu_infomax *run, const struct slice *slice,
                       const struct infomax_state *state) {
    struct extent extent = slice->extent;
    int64_t n = extent.rows;
    for (int64_t i = 0; i < n; i++) {
        double *weights = slice->weights + i * extent.pitch;
        double *velocity = slice->velocity + i * extent.pitch;
        for (int64_t k = 0, j = slice->first; k < extent.columns; k++, j++) {
            weights[k] = j < n ? state->weights[j * n + i] : 0;
            velocity[k] = j < n ? state->velocity[j * n + i] : 0;
        }
        run->cpu->held.arithmetic->from_doubles(
            cpu_element(run->cpu, run->working_weights, i * run->square.pitch + slice->first),
            weights, extent.columns);
    }
}

static void store_slice(const struct slice *slice, struct infomax_state *state) {
    struct extent extent = slice->extent;
    int64_t n = extent.rows;
    for (int64_t k = 0, j = slice->first; k < extent.columns && j < n; k++, j++)
        for (int64_t i = 0; i < n; i++) {
            state->weights[j * n + i] = slice->weights[i * extent.pitch + k];
            state->velocity[j * n + i] = slice->velocity[i * extent.pitch + k];
        }
}

static void begin_pass(struct cpu_infomax *run, const struct infomax_pass *pass,
                       const struct infomax_state *state) {
    const struct arithmetic *arithmetic = run->cpu->held.arithmetic;
    int64_t n = run->plan.components;
    shuffle_draw(&run->order, run->plan.seed,
                 shuffle_subsequence(pass->restart, pass->pass, SHUFFLE_BLOCKS));
    shuffle_draw(&run->pool_order, run->plan.seed,
                 shuffle_subsequence(pass->restart, pass->pass, SHUFFLE_POOL));
    for (int worker = 0; worker < run->workers; worker++)
        run->workspaces[worker].located.order = NULL;
    run->rate = pass->rate;
    run->blown_up = false;
    for (int number = 0; number < run->slice_count; number++)
        load_slice(run, &run->slices[number], state);
    arithmetic->from_doubles(run->bias, state->bias, n);
    arithmetic->from_doubles(run->signs, state->signs, n);
}

static enum status run_blocks(struct cpu_infomax *run, struct infomax_state *state) {
    const struct infomax_plan *plan = &run->plan;
    for (int64_t block = 0; block < plan->samples / plan->block && !state->blown_up; block++) {
        TRY(context_check_stop(run->cpu->base.cx));
        update(run, block, state);
        if (++state->blocks == state->schedule.due)
            estimate_signs(run, state);
    }
    return STATUS_OK;
}

enum status cpu_infomax_pass(struct trainer *self, const struct infomax_pass *pass,
                             struct infomax_state *state) {
    struct cpu_infomax *run = ((struct cpu_trainer *)self)->infomax;
    begin_pass(run, pass, state);
    if (!run->team.workers)
        team_start(&run->team, run->workers);
    enum status status = run_blocks(run, state);
    for (int number = 0; number < run->slice_count; number++)
        store_slice(&run->slices[number], state);
    return status;
}

void cpu_stop_infomax(struct cpu_infomax *run) {
    if (run && run->team.workers)
        team_stop(&run->team);
}
