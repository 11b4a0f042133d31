#include "cli/console.h"

#include "base/allotment.h"
#include "base/text.h"
#include "job/keys.h"
#include "solvers/solver.h"
#include "solvers/training.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
#define SECONDS_BETWEEN_DRAWS 0.1

static void clear_bar(struct console *console) {
    if (console->bar_is_showing)
        fputs("\r\033[K", stdout);
    console->bar_is_showing = false;
    fflush(stdout);
}

static void show_message(void *user, enum message_kind kind, const char *text) {
    struct console *console = user;
    clear_bar(console);
    if (kind != MESSAGE_LOG)
        fprintf(stderr, "cudaica: %s: %s\n", kind == MESSAGE_NOTE ? "note" : "warning", text);
    else if (console->job->verbose != VERBOSE_OFF)
        puts(text);
}

void console_error(struct console *console, const char *text) {
    clear_bar(console);
    fprintf(stderr, "cudaica: error: %s\n", text);
}

static void show_settings(void *user, const struct job *job, const struct decomposition *so_far) {
    struct console *console = user;
    console->training_began = monotonic_seconds();
    console->draws_bar = job->verbose == VERBOSE_ON && isatty(STDOUT_FILENO);
    if (job->verbose == VERBOSE_OFF)
        return;
    puts("cudaica " PACKAGE_VERSION ", with these settings:");
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        char buffer[KEY_TEXT_BYTES];
        const char *text = key_text(job, key, buffer);
        if (!text || !key_applies(job, key) || key->offset == offsetof(struct job, savestep))
            continue;
        printf("  %-16s ", key->names[0]);
        text_put_plain(stdout, text);
        putchar('\n');
    }
    printf("Training %" PRId64 " components from %" PRId64 " channels x %" PRId64
           " samples (rank %" PRId64 ") on %s, engine %s\n",
           so_far->components, so_far->channels, so_far->samples, so_far->rank, so_far->device,
           so_far->engine);
}

static const struct solver *solver_in(const struct console *console) {
    return solver_of(&console->job->options);
}

/* That figure shrinks about geometrically, so its recent slope tells when it will get there. */
static double estimate_passes_left(struct console *console, const struct pass_progress *progress) {
    const int64_t window = sizeof console->earlier_figures / sizeof *console->earlier_figures;
    double *earlier = &console->earlier_figures[progress->pass % window];
    double figure = solver_watched(solver_in(console), progress);
    double limit = *(const double *)((const char *)console->job +
                                     key_find(solver_in(console)->watched.limit)->offset);
    double left = (double)(console->job->options.maxsteps - progress->pass);
    if (progress->pass > window && figure < *earlier && limit > 0) {
        double slope = log(*earlier / figure) / (double)window;
        left = fmin(left, fmax(0, log(figure / limit) / slope));
    }
    *earlier = figure;
    return left;
}

static void draw_bar(struct console *console, const struct pass_progress *progress) {
    double now = monotonic_seconds(), left = estimate_passes_left(console, progress);
    console->passes_seen++;
    if (now - console->bar_drawn < SECONDS_BETWEEN_DRAWS)
        return;
    double share = (double)progress->pass / ((double)progress->pass + left);
    fputs("\r[", stdout);
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        putchar(cell < share * BAR_WIDTH ? '#' : '.');
    printf("] pass %" PRId64 ", %s %.1e, about %.0f s left\033[K", progress->pass,
           solver_in(console)->watched.name, solver_watched(solver_in(console), progress),
           ceil((now - console->training_began) * left / (double)console->passes_seen));
    fflush(stdout);
    console->bar_drawn = now;
    console->bar_is_showing = true;
}

static void show_pass(void *user, const struct pass_progress *progress) {
    struct console *console = user;
    if (console->draws_bar) {
        draw_bar(console, progress);
    } else if (console->job->verbose != VERBOSE_OFF) {
        char line[256];
        solver_in(console)->describe_pass(&console->job->options, progress, line, sizeof line);
        printf("pass %" PRId64 ": %s\n", progress->pass, line);
    }
}

struct listener console_listener(struct console *console) {
    return (struct listener){show_message, console};
}

struct watcher console_watcher(struct console *console) {
    return (struct watcher){console, show_settings, show_pass};
}

void console_summary(struct console *console, const struct decomposition *result,
                     enum verdict verdict) {
    const struct training_outcome *training = &result->training;
    clear_bar(console);
    printf("Done on %s, engine %s: %s after %" PRId64 " passes", result->device, result->engine,
           training->converged || training->stalled ? training_stop_reason(training)
                                                    : "reached maxsteps",
           training->passes);
    if (solver_heeds(solver_in(console), "seed"))
        printf(", seed %" PRId64, console->job->options.seed);
    printf(" (verdict: %s)\n", verdict_name(verdict));
    if (console->job->verbose == VERBOSE_OFF)
        return;
    if (solver_in(console)->describe_work)
        printf("Work: %" PRId64 " blocks, %" PRId64 " sign estimates, %" PRId64 " restarts\n",
               training->blocks, training->sign_estimates, training->restarts);
    double total = 0;
    fputs("Seconds:", stdout);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        printf(" %s %.3f,", stage_names[stage], result->seconds[stage]);
        total += result->seconds[stage];
    }
    printf(" total %.3f\n", total);
    printf("Memory: host %.0f MB, GPU buffers %.0f MB\n", (double)peak_host_bytes() / 1e6,
           (double)result->device_bytes / 1e6);
}
