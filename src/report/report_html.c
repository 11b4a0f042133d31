#include "report/report.h"

#include "report/choosing_html.h"
#include "report/components_html.h"
#include "report/densities.h"
#include "report/html.h"
#include "report/labels_html.h"
#include "report/stability_html.h"
#include "report/verdict.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *plural(int64_t count, const char *ending) {
    return count == 1 ? "" : ending;
}

static void put_warnings(struct context *cx, FILE *page, bool notes) {
    bool any = false;
    for (const struct warning *warning = cx->messages.warnings; warning; warning = warning->next) {
        if (warning->is_note != notes)
            continue;
        fprintf(page, "%s<li>%s", any ? "" : "<ul>\n", notes ? "Note: " : "");
        html_text(cx, page, warning->text);
        fputs("</li>\n", page);
        any = true;
    }
    fputs(any ? "</ul>\n" : "", page);
}

static void put_verdict(struct context *cx, FILE *page, const struct report *report) {
    static const char *const classes[] = {"good", "doubtful", "bad"};
    const struct fit *result = report->result;
    fprintf(page,
            "<section class=\"verdict %s\">\n<h2>%s</h2>\n<p>%" PRId64 " component%s from %" PRId64
            " channels of rank %" PRId64 ", after %" PRId64 " pass%s over %" PRId64
            " samples.</p>\n",
            classes[verdict_of(cx, result)], verdict_reason(cx, result), result->components,
            plural(result->components, "s"), result->channels, result->rank, result->passes,
            plural(result->passes, "es"), (int64_t)cudaica_number(result->all, "trained_samples"));
    put_warnings(cx, page, false);
    put_warnings(cx, page, true);
    if (!result->converged && strcmp(result->stop_reason, "maxsteps") != 0)
        fputs("<p>More passes would not help. Raise tolerance if the gradient is near it; "
              "otherwise remove bad channels and stretches of noise.</p>\n",
              page);
    else if (!result->converged)
        fputs("<p>Some components may still be changing. Raise maxsteps, or remove bad channels "
              "and stretches of noise.</p>\n",
              page);
    fputs("</section>\n", page);
}

static void put_figures(struct context *cx, FILE *page, const struct fit *result) {
    fputs("<dl>\n", page);
    if (isfinite(result->mir))
        fprintf(page,
                "<div><dt>Mutual information removed</dt><dd>%.2f bits per sample</dd></div>\n",
                result->mir);
    if (isfinite(cudaica_number(result->all, "separation")))
        fprintf(page, "<div><dt>Separation</dt><dd>%.2f bits per sample</dd></div>\n",
                cudaica_number(result->all, "separation"));
    stability_put_figures(page, result);
    fprintf(page,
            "<div><dt>Final gradient</dt><dd>%.2g</dd></div>\n"
            "<div><dt>Samples per squared component</dt><dd>%.1f</dd></div>\n"
            "<div><dt>Restarts</dt><dd>%" PRId64 "</dd></div>\n"
            "<div><dt>Training</dt><dd>%.1f s on ",
            cudaica_number(result->all, "final_gradient"),
            cudaica_number(result->all, "trained_samples") /
                (double)(result->components * result->components),
            result->restarts, result->seconds[STAGE_TRAIN]);
    html_text(cx, page, result->device);
    fputs("</dd></div>\n</dl>\n", page);
}

static enum status put_plots(struct context *cx, FILE *page, const struct report *report) {
    const struct fit *result = report->result;
    int64_t passes = result->passes;
    const double *figures = fit_array(
        result, context_format(cx, "history.%s", cudaica_text(result->all, "watched.name")));
    if (!figures)
        return FAIL_MEMORY(cx);
    fputs("<h2 id=\"convergence\">Convergence and rank</h2>\n<div class=\"plots\">\n", page);
    if (passes > 0)
        html_plot(page,
                  &(struct html_plot){cudaica_text(result->all, "watched.heading"), "pass", figures,
                                      passes, passes, cudaica_number(result->all, "watched.limit"),
                                      cudaica_text(result->all, "watched.limit")});
    html_plot(page, &(struct html_plot){
                        .title = result->rank < result->channels
                                     ? "Eigenvalues of the correlation matrix; grey beyond the rank"
                                     : "Eigenvalues of the correlation matrix",
                        .counted = "eigenvalue",
                        .values = result->eigenvalues,
                        .count = result->channels,
                        .faded_from = result->rank,
                    });
    fputs("</div>\n", page);
    return STATUS_OK;
}

static void put_channel(struct context *cx, FILE *page, const struct input *input, int64_t number) {
    fprintf(page, "%" PRId64, number);
    if (input->sensors && *input->sensors[number - 1].label) {
        fputs("&nbsp;(", page);
        html_text(cx, page, input->sensors[number - 1].label);
        fputc(')', page);
    }
}

static void put_methods(struct context *cx, FILE *page, const struct report *report) {
    const struct fit *result = report->result;
    int64_t n = result->components, passes = result->passes;
    fprintf(page,
            "<h2 id=\"methods\">For a methods section</h2>\n<blockquote>The data (%" PRId64
            " channels, %" PRId64 " samples",
            result->channels, result->samples);
    if (report->recording->input.sample_rate > 0)
        fprintf(page, " at %g Hz", report->recording->input.sample_rate);
    fputs(") were ", page);
    if (n < result->channels)
        fprintf(page, "reduced by principal component analysis to %" PRId64 " dimension%s%s and ",
                n, plural(n, "s"), n == result->rank ? ", their effective rank," : "");
    fprintf(page, "decomposed into %" PRId64 " independent component%s by ", n, plural(n, "s"));
    html_text(cx, page, cudaica_text(result->all, "method"));
    bool reached_limit = cudaica_number(result->all, "watched.reached_limit") != 0;
    fprintf(page, "; training %s after %" PRId64 " pass%s, %s the %s fell below %g.",
            reached_limit ? "converged" : "was stopped", passes, plural(passes, "es"),
            reached_limit ? "when" : "before", cudaica_text(result->all, "watched.title"),
            cudaica_number(result->all, "watched.limit"));
    if (cudaica_text(result->all, "finish.account")) {
        fputc(' ', page);
        html_text(cx, page, cudaica_text(result->all, "finish.account"));
    }
    if (cudaica_text(result->all, "preparation")) {
        fputc(' ', page);
        html_text(cx, page, cudaica_text(result->all, "preparation"));
    }
    stability_put_method(page, result);
    labels_put_method(page, &report->components);
    fputs("</blockquote>\n", page);
}

static void put_row(struct context *cx, FILE *page, const char *name, const char *value) {
    fputs("<tr><th>", page);
    html_text(cx, page, name);
    fputs("</th><td>", page);
    html_text(cx, page, value);
    fputs("</td></tr>\n", page);
}

static void put_channel_list(struct context *cx, FILE *page, const struct recording *recording,
                             bool used) {
    fprintf(page, "<tr><th>Channels %s</th><td>", used ? "used" : "left out");
    int64_t next = 0, listed = 0;
    for (int64_t number = 1; number <= recording->input.channels; number++) {
        bool is_used =
            next < recording->channels && recording_channel_number(recording, next) == number;
        next += is_used;
        if (is_used == used) {
            fputs(listed++ ? ", " : "", page);
            put_channel(cx, page, &recording->input, number);
        }
    }
    fputs(listed ? "</td></tr>\n" : "none</td></tr>\n", page);
}

static void put_unread(struct context *cx, FILE *page, const struct input *input) {
    for (int64_t i = 0; i < input->unread_count; i++) {
        fputs(i ? ", " : "<tr><th>Signals not read</th><td>", page);
        html_text(cx, page, input->unread[i].label);
    }
    fputs(input->unread_count ? "</td></tr>\n" : "", page);
}

static void put_provenance(struct context *cx, FILE *page, const struct report *report) {
    fputs("<h2 id=\"settings\">Input and settings</h2>\n<table class=\"rows\">\n", page);
    const struct input *input = &report->recording->input;
    if (input->runs == 1)
        put_row(cx, page, "Samples", report->samples_file);
    else
        for (int64_t run = 0; run < input->runs; run++)
            put_row(cx, page, context_format(cx, "Run %" PRId64, run + 1), report->runs[run].file);
    fprintf(page, "<tr><th>Checksum</th><td>crc32:%08" PRIx32 "</td></tr>\n", report->checksum);
    put_channel_list(cx, page, report->recording, true);
    put_channel_list(cx, page, report->recording, false);
    put_unread(cx, page, input);
    const char *preparation = cudaica_text(report->result->all, "preparation");
    put_row(cx, page, "Preparation", preparation ? preparation : "none");
    put_row(cx, page, "Program", PACKAGE_STRING);
    put_row(cx, page, "Engine", fit_engine_name(report->result->all));
    fputs("</table>\n<details><summary>All settings</summary>\n<table class=\"rows\">\n", page);
    for (const struct reported_setting *setting = report->settings; setting->name; setting++)
        if (setting->text)
            put_row(cx, page, setting->name, setting->text);
    fputs("</table>\n</details>\n", page);
}

enum status report_compose_page(struct context *cx, const struct report *report, FILE *stream) {
    int64_t others = report->recording->input.runs - 1;
    const char *title = context_format(cx, "ICA of %s", basename(report->runs[0].file));
    if (title && others > 0)
        title =
            context_format(cx, "%s and %" PRId64 " more run%s", title, others, plural(others, "s"));
    if (!title)
        return FAIL_MEMORY(cx);
    html_begin_scripted(cx, stream, title, &choosing_script);
    put_verdict(cx, stream, report);
    put_figures(cx, stream, report->result);
    fputs("<nav><a href=\"#choosing\">Choosing</a> <a href=\"#components\">Each component</a> "
          "<a href=\"#convergence\">Convergence</a> <a href=\"#methods\">Methods</a> "
          "<a href=\"#settings\">Settings</a></nav>\n",
          stream);
    TRY(components_write_html(cx, report, stream));
    TRY(put_plots(cx, stream, report));
    densities_write_html(cx, stream, report->result);
    put_methods(cx, stream, report);
    put_provenance(cx, stream, report);
    html_end(stream);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
