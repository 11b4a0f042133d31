#include "cli/console.h"

#include "base/allotment.h"
#include "base/os/command.h"
#include "base/text.h"
#include "cli/streams.h"
#include "job/keys.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static void show_message(void *user, enum message_kind kind, const char *text) {
    struct console *console = user;
    progress_bar_clear(&console->bar);
    if (kind != MESSAGE_LOG)
        fprintf(stderr, "cudaica: %s: %s\n", kind == MESSAGE_NOTE ? "note" : "warning", text);
    else if (console->job->verbose != VERBOSE_OFF)
        puts(text);
}

void console_error(struct console *console, const char *text) {
    progress_bar_clear(&console->bar);
    fprintf(stderr, "cudaica: error: %s\n", text);
}

static void show_settings(void *user, const struct job *job, const cudaica_result *so_far) {
    struct console *console = user;
    console->training_began = monotonic_seconds();
    console->draws_bar = job->verbose == VERBOSE_ON && os_is_terminal(stdout);
    if (job->verbose == VERBOSE_OFF)
        return;
    puts("cudaica " PACKAGE_VERSION ", with these settings:");
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++) {
        char buffer[KEY_TEXT_BYTES];
        const char *text = key_text(job, key, buffer);
        if (!text || !key_applies(job, key))
            continue;
        printf("  %-16s ", key->names[0]);
        text_put_plain(stdout, text);
        putchar('\n');
    }
    printf(
        "Training %.0f components from %.0f channels x %.0f samples (rank %.0f) on %s, engine %s\n",
        cudaica_number(so_far, "components"), cudaica_number(so_far, "channels"),
        cudaica_number(so_far, "trained_samples"), cudaica_number(so_far, "rank"),
        cudaica_text(so_far, "device"), fit_engine_name(so_far));
}

/* The figure shrinks about geometrically, so its recent slope tells when it will reach its limit.
 */
static double estimate_passes_left(struct console *console, const cudaica_progress *progress) {
    const int64_t window = sizeof console->earlier_figures / sizeof *console->earlier_figures;
    double *earlier = &console->earlier_figures[progress->pass % window];
    double figure = progress->figure;
    double limit = progress->limit;
    double left = (double)(progress->most_passes - progress->pass);
    if (progress->pass > window && figure < *earlier && limit > 0) {
        double slope = log(*earlier / figure) / (double)window;
        left = fmin(left, fmax(0, log(figure / limit) / slope));
    }
    *earlier = figure;
    return left;
}

static void draw_bar(struct console *console, const cudaica_progress *progress) {
    bool counts_runs = job_has_several_runs(console->job);
    double left = counts_runs ? progress->figure : estimate_passes_left(console, progress);
    double each = (monotonic_seconds() - console->training_began) / (double)++console->passes_seen;
    char words[128];
    if (counts_runs)
        snprintf(words, sizeof words, "run %" PRId64 " of %" PRId64 ", about %.0f s left",
                 progress->pass, progress->most_passes, ceil(each * left));
    else
        snprintf(words, sizeof words, "pass %" PRId64 ", %s %.1e, about %.0f s left",
                 progress->pass, progress->figure_name, progress->figure, ceil(each * left));
    progress_bar_draw(&console->bar, (double)progress->pass / ((double)progress->pass + left),
                      words);
}

static void show_pass(void *user, const cudaica_progress *progress) {
    struct console *console = user;
    if (console->draws_bar) {
        draw_bar(console, progress);
    } else if (console->job->verbose != VERBOSE_OFF) {
        printf("%s %" PRId64 ": %s\n", progress->unit, progress->pass, progress->details);
    }
}

static void show_summary(void *user, struct context *cx, const struct fit *result) {
    struct console *console = user;
    bool reached_maxsteps = strcmp(result->stop_reason, "maxsteps") == 0;
    if (!console->input_is_known)
        streams_warn_of_unread_script(cx);
    progress_bar_clear(&console->bar);
    printf("Done on %s, engine %s: %s%s after %" PRId64 " passes", result->device,
           fit_engine_name(result->all), reached_maxsteps ? "reached " : "", result->stop_reason,
           result->passes);
    if (key_applies(console->job, key_find("seed")))
        printf(", seed %s", job_option(console->job, "seed"));
    printf(" (verdict: %s)\n", verdict_name(verdict_of(cx, result)));
    if (console->job->verbose == VERBOSE_OFF)
        return;
    if (fit_array(result, "start_log_likelihoods"))
        printf("Starts: number %.0f is the most likely; the log-likelihoods span %.3g\n",
               cudaica_number(result->all, "best_start"),
               cudaica_number(result->all, "start_spread"));
    if (fit_array(result, "stability"))
        printf("Stability: %" PRId64 " of %" PRId64
               " components are above %g; the median is %.2f\n",
               fit_count_stable(result), result->components, STABLE_INDEX,
               cudaica_number(result->all, "median_stability"));
    if (cudaica_text(result->all, "work"))
        printf("Work: %s\n", cudaica_text(result->all, "work"));
    double total = 0;
    fputs("Seconds:", stdout);
    for (int stage = 0; stage < STAGE_COUNT; stage++) {
        printf(" %s %.3f,", stage_names[stage], result->seconds[stage]);
        total += result->seconds[stage];
    }
    printf(" total %.3f\n", total);
    printf("Memory: host %.0f MB, GPU buffers %.0f MB\n", (double)peak_host_bytes() / 1e6,
           cudaica_number(result->all, "gpu_bytes") / 1e6);
}

struct listener console_listener(struct console *console) {
    return (struct listener){show_message, console};
}

struct watcher console_watcher(struct console *console) {
    return (struct watcher){console, show_settings, show_pass, show_summary};
}
