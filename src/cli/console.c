#include "console.h"
#include "keys.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

enum { BAR_WIDTH = 20 };
#define SECONDS_BETWEEN_DRAWS 0.1

static void clear_bar(struct console *console) {
    if (console->bar_is_showing)
        fputs("\r\033[K", stdout);
    console->bar_is_showing = false;
    fflush(stdout);
}

static void show_note(void *user, const char *text) {
    struct console *console = user;
    clear_bar(console);
    if (console->job->verbose != VERBOSE_OFF)
        puts(text);
}

static void show_warning(void *user, const char *text) {
    clear_bar(user);
    fprintf(stderr, "cudaica: warning: %s\n", text);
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
        if (text && key->offset != offsetof(struct job, savestep))
            printf("  %-16s %s\n", key->names[0], text);
    }
    printf("Training %" PRId64 " components from %" PRId64 " channels x %" PRId64
           " samples (rank %" PRId64 ") on %s, engine %s\n",
           so_far->components, so_far->channels, so_far->samples, so_far->rank, so_far->device,
           so_far->engine);
}

/* Annealing shrinks the change about geometrically, so its recent slope tells when it will reach
 * `stop`. */
static double estimate_passes_left(struct console *console, const struct pass_progress *progress) {
    const int64_t window = sizeof console->earlier_changes / sizeof *console->earlier_changes;
    double *earlier = &console->earlier_changes[progress->pass % window];
    double left = (double)(console->job->maxsteps - progress->pass);
    if (progress->pass > window && progress->change < *earlier && console->job->stop > 0) {
        double slope = log(*earlier / progress->change) / (double)window;
        left = fmin(left, fmax(0, log(progress->change / console->job->stop) / slope));
    }
    *earlier = progress->change;
    return left;
}

static void draw_bar(struct console *console, const struct pass_progress *progress) {
    double now = monotonic_seconds(), left = estimate_passes_left(console, progress);
    if (now - console->bar_drawn < SECONDS_BETWEEN_DRAWS)
        return;
    double share = (double)progress->pass / ((double)progress->pass + left);
    fputs("\r[", stdout);
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        putchar(cell < share * BAR_WIDTH ? '#' : '.');
    printf("] pass %" PRId64 ", change %.1e, about %.0f s left\033[K", progress->pass,
           progress->change, ceil((now - console->training_began) * (1 - share) / share));
    fflush(stdout);
    console->bar_drawn = now;
    console->bar_is_showing = true;
}

static void show_pass(void *user, const struct pass_progress *progress) {
    struct console *console = user;
    if (console->draws_bar) {
        draw_bar(console, progress);
    } else if (console->job->verbose != VERBOSE_OFF) {
        printf("pass %" PRId64 ": lrate %.4e, change %.4e, angle %.1f", progress->pass,
               progress->rate, progress->change, progress->angle);
        if (console->job->extended)
            printf(", sub-Gaussian %" PRId64, progress->sub_gaussian);
        putchar('\n');
    }
}

struct observer console_observer(struct console *console) {
    return (struct observer){console, show_note, show_warning, show_settings, show_pass};
}

void console_summary(struct console *console, const struct decomposition *result) {
    const struct training_outcome *training = &result->training;
    clear_bar(console);
    printf("Done on %s, engine %s: %s after %" PRId64 " passes, seed %" PRId64 "\n", result->device,
           result->engine, training->converged ? "converged" : "reached maxsteps", training->passes,
           console->job->seed);
    if (console->job->verbose == VERBOSE_OFF)
        return;
    printf("Work: %" PRId64 " blocks, %" PRId64 " sign estimates, %" PRId64 " restarts\n",
           training->blocks, training->sign_estimates, training->restarts);
    double total = 0;
    fputs("Seconds:", stdout);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        printf(" %s %.3f,", stage_names[stage], result->seconds[stage]);
        total += result->seconds[stage];
    }
    printf(" total %.3f\n", total);
    struct rusage usage;
    if (getrusage(RUSAGE_SELF, &usage) == 0)
        printf("Memory: host %.0f MB, GPU buffers %.0f MB\n", (double)usage.ru_maxrss * 1024 / 1e6,
               (double)result->device_bytes / 1e6);
}
