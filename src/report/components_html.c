#include "report/components_html.h"

#include "report/component_plots.h"
#include "report/html.h"
#include "report/labels_html.h"
#include "report/scalp_map.h"
#include "report/stability_html.h"

#include <inttypes.h>
#include <math.h>

static void put_hint_list(FILE *page, const struct report *report) {
    bool any = false;
    for (int hint = 0; hint < KINDS; hint++) {
        int64_t listed = 0;
        for (int64_t k = 0; k < report->result->components; k++) {
            if (!report->components.hints[k][hint])
                continue;
            if (listed++ == 0) {
                fputs(any ? "<li>" : "<ul class=\"hinted\">\n<li>", page);
                put_kind(page, hint);
            }
            fprintf(page, "%s<a href=\"#ic%" PRId64 "\">%" PRId64 "</a>", listed > 1 ? ", " : "",
                    k + 1, k + 1);
            any = true;
        }
        fputs(listed ? "</li>\n" : "", page);
    }
    fputs(any ? "</ul>\n" : "<p>No component has a hint.</p>\n", page);
}

static void put_eeglab_command(FILE *page, const struct report *report) {
    const char *before = "";
    fputs("<p>In EEGLAB, once the dataset has these components:</p>\n"
          "<p><code>EEG = pop_subcomp(EEG, [",
          page);
    for (int64_t k = 0; k < report->result->components; k++)
        if (report->chosen[k]) {
            fprintf(page, "%s%" PRId64, before, k + 1);
            before = " ";
        }
    fputs("]);</code></p>\n", page);
}

static void put_command(struct context *cx, FILE *page, const struct report *report) {
    bool any = false;
    for (int64_t k = 0; k < report->result->components; k++)
        any |= report->chosen[k];
    fprintf(page, "<p>%s</p>\n",
            any ? "What follows removes every component with a hint of an artefact. Look at each "
                  "one first, and edit the list."
                : "What follows removes nothing until you add a list of components.");
    if (report->apply_command) {
        fprintf(page, "<p>In a shell, in the folder %s%s:</p>\n<pre>",
                report->starts_in_working_folder ? "where this job ran" : "of the results",
                any ? "" : ", adding such as <code>--remove 1,4</code>");
        html_text(cx, page, report->apply_command);
        fputs("</pre>\n", page);
    }
    put_eeglab_command(page, report);
    if (!report->apply_command)
        fputs("<p class=\"note\">Results that are written as STEM.wts, STEM.sph and STEM.json can "
              "also be used in a shell, with <code>cudaica apply</code>.</p>\n",
              page);
}

static void put_limits(FILE *page, const struct report *report, const struct scalp_maps *maps) {
    if (!(report->recording->input.sample_rate > 0))
        fputs(
            "<p class=\"note\">The sample rate is unknown, so time is in samples, frequency is in "
            "cycles per sample, and the hints that need it are missing. Give it with the key "
            "<code>srate</code>, as in <code>--srate 250</code>.</p>\n",
            page);
    if (report->components.spectra.columns == 0)
        fputs("<p class=\"note\">There are no spectra: the unbroken stretches are too short.</p>\n",
              page);
    if (!maps->spline)
        fputs("<p class=\"note\">There are no scalp maps: they need channels with locations, or "
              "with 10-20 labels.</p>\n",
              page);
}

static enum status put_overview(struct context *cx, FILE *page, const struct report *report,
                                const struct scalp_maps *maps) {
    const struct fit *result = report->result;
    fputs("<p class=\"note\">Seen from above, nose up. Red is positive and blue negative, each map "
          "on its own scale; a component's sign is arbitrary. Percentages are shares of the "
          "variance. Each map links to its card.</p>\n",
          page);
    scalp_maps_define(page, maps);
    fputs("<div class=\"maps\">\n", page);
    for (int64_t k = 0; k < result->components; k++) {
        fprintf(page, "<a href=\"#ic%" PRId64 "\"><figure>", k + 1);
        TRY(scalp_map_draw(cx, page, maps, result, k));
        fprintf(page, "<figcaption><b>%" PRId64 "</b> %.1f%%<br>", k + 1,
                100 * result->variance_shares[k]);
        stability_put_index(page, result, k, "<small>", "</small><br>");
        for (int hint = 0; hint < KINDS; hint++)
            if (report->components.hints[k][hint])
                put_kind(page, hint);
        fputs("</figcaption></figure></a>\n", page);
    }
    fputs("</div>\n", page);
    return STATUS_OK;
}

static void put_facts(struct context *cx, FILE *page, const struct report *report, int64_t k) {
    const struct fit *result = report->result;
    const struct input *input = &report->recording->input;
    const struct components *all = &report->components;
    const double *correlations = table_row(all->correlations, k);
    fputs("<p class=\"note\">", page);
    stability_put_index(page, result, k, "", " · ");
    fprintf(page,
            "%.2f%% of the variance · kurtosis %.1f · modelled as %s-Gaussian · "
            "strongest at ",
            100 * result->variance_shares[k], result->kurtosis[k],
            result->signs[k] < 0 ? "sub" : "super");
    html_text(cx, page, input_channel_name(cx, input, (int64_t)all->strongest_channels.values[k]));
    for (int64_t r = 0; r < all->correlations.columns; r++) {
        if (!isfinite(correlations[r]))
            continue;
        fprintf(page, " · r&nbsp;=&nbsp;%.2f with ",
                fabs(correlations[r]) < 0.005 ? 0 : correlations[r]);
        html_text(cx, page,
                  input_channel_name(cx, input, (int64_t)all->reference_channels.values[r]));
    }
    fputs("</p>", page);
}

static void put_card(struct context *cx, FILE *page, const struct report *report,
                     const struct time_axis *axis, bool has_map, int64_t k) {
    fprintf(page, "<article class=\"card\" id=\"ic%" PRId64 "\"><header><h3>IC %" PRId64 "</h3>",
            k + 1, k + 1);
    put_facts(cx, page, report, k);
    fputs("</header>\n<div class=\"panels\">", page);
    if (has_map)
        scalp_map_repeat(page, k);
    plot_spectrum(page, &report->components, axis, k);
    fputs("<div class=\"times\">", page);
    plot_excerpt(page, &report->components, axis, k);
    plot_variance(page, &report->components, axis, k);
    fputs("</div></div>\n", page);
    for (int hint = 0; hint < KINDS; hint++) {
        if (!report->components.hints[k][hint])
            continue;
        fputs("<p class=\"hint\">Hint: ", page);
        put_kind(page, hint);
        html_text(cx, page, report->components.hints[k][hint]);
        fputs("</p>\n", page);
    }
    fputs("</article>\n", page);
}

static void put_key(FILE *page, const struct fit *result, const struct time_axis *axis) {
    double highpass = cudaica_number(result->all, "options.highpass");
    fputs("<h2 id=\"components\">Each component</h2>\n<p class=\"note\">", page);
    if (highpass > 0)
        fprintf(page, "The activations are high-passed at %g Hz, as in training. ", highpass);
    fputs("A spectrum's rules are 10 dB apart. The time course is one of the component's livelier "
          "stretches. The variance covers the whole recording, with <span class=\"key "
          "shown\">that stretch</span> marked",
          page);
    if (axis->left_out.count > 0)
        fputs(", and <span class=\"key out\">what was left out of training</span>", page);
    fputs(axis->unbroken.count > 1 ? ". Dashed lines are breaks in the recording.</p>\n"
                                   : ".</p>\n",
          page);
}

enum status components_write_html(struct context *cx, const struct report *report, FILE *page) {
    struct scalp_maps maps;
    struct time_axis axis;
    TRY(time_axis_find(cx, report->recording, report->result, &axis));
    TRY(scalp_maps_plan(cx, report->recording, report->result, &maps));
    fputs("<h2 id=\"choosing\">Choosing components</h2>\n<p>These are hints from simple measures, "
          "not a "
          "classification. A component without one may still be an artefact.</p>\n",
          page);
    put_hint_list(page, report);
    put_command(cx, page, report);
    stability_put_meaning(page, report->result);
    put_limits(page, report, &maps);
    if (maps.spline)
        TRY(put_overview(cx, page, report, &maps));
    put_key(page, report->result, &axis);
    component_plots_define(page, &axis);
    for (int64_t k = 0; k < report->result->components; k++)
        put_card(cx, page, report, &axis, maps.spline != NULL, k);
    return STATUS_OK;
}
