#include "report/components_html.h"

#include "report/choosing_html.h"
#include "report/component_plots.h"
#include "report/html.h"
#include "report/labels_html.h"
#include "report/scalp_map.h"
#include "report/stability_html.h"

#include <inttypes.h>
#include <math.h>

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
        fprintf(page, "<figure><a href=\"#ic%" PRId64 "\">", k + 1);
        TRY(scalp_map_draw(cx, page, maps, result, k));
        const char *caption = context_format(cx, "<b>%" PRId64 "</b> %.1f%%", k + 1,
                                             100 * result->variance_shares[k]);
        fputs("</a><figcaption>", page);
        choosing_put_box(page, report, k, caption ? caption : "");
        fputs("<br>", page);
        stability_put_index(page, result, k, "<small>", "</small><br>");
        labels_put_best(page, &report->components, k);
        for (int kind = 0; kind < LABELS && !report->components.labels.values; kind++)
            if (report->components.hints[k][kind])
                put_kind(page, kind);
        fputs("</figcaption></figure>\n", page);
    }
    fputs("</div>\n", page);
    return STATUS_OK;
}

static void put_facts(struct context *cx, FILE *page, const struct report *report, int64_t k) {
    const struct fit *result = report->result;
    const struct input *input = &report->recording->input;
    const struct components *all = &report->components;
    const double *correlations = matrix_row(all->correlations, k);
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

/* A hint that agrees with the label is its reason. */
static void put_hints(struct context *cx, FILE *page, const struct components *all, int64_t k) {
    for (int kind = 0; kind < LABELS; kind++) {
        if (!all->hints[k][kind])
            continue;
        bool agrees = all->labels.values && kind == component_kind(all, k);
        fprintf(page, "<p class=\"hint\">%s ", agrees ? "Why" : "Hint:");
        put_kind(page, kind);
        html_text(cx, page, all->hints[k][kind]);
        fputs("</p>\n", page);
    }
}

static void put_card(struct context *cx, FILE *page, const struct report *report,
                     const struct time_axis *axis, bool has_map, int64_t k) {
    fprintf(page, "<article class=\"card\" id=\"ic%" PRId64 "\"><header><h3>IC %" PRId64 "</h3>",
            k + 1, k + 1);
    choosing_put_box(page, report, k, "Remove");
    labels_put_all(page, &report->components, k);
    fputs("</header>\n", page);
    put_facts(cx, page, report, k);
    fputs("\n<div class=\"panels\">", page);
    if (has_map)
        scalp_map_repeat(page, k);
    dipole_draw(page, &report->components, k);
    plot_spectrum(page, &report->components, axis, k);
    fputs("<div class=\"times\">", page);
    plot_excerpt(page, &report->components, axis, k);
    plot_variance(page, &report->components, axis, k);
    fputs("</div></div>\n", page);
    put_hints(cx, page, &report->components, k);
    fputs("</article>\n", page);
}

static void put_key(FILE *page, const struct report *report, const struct time_axis *axis) {
    double highpass = cudaica_number(report->result->all, "options.highpass");
    fputs("<h2 id=\"components\">Each component</h2>\n<p class=\"note\">", page);
    if (highpass > 0)
        fprintf(page, "The activations are high-passed at %g Hz, as in training. ", highpass);
    if (report->components.residual_variances.values)
        fputs(
            "The two heads show the best-fitting dipole from above and from the right. RV is the "
            "share of the map that it leaves unexplained; sources in the brain usually have under "
            "15%. A dipole with more is grey. ",
            page);
    fputs("A spectrum's grid lines are 10 dB apart. The time course is one of the component's "
          "livelier "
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
    choosing_write_html(cx, report, page);
    stability_put_meaning(page, report->result);
    put_limits(page, report, &maps);
    if (maps.spline)
        TRY(put_overview(cx, page, report, &maps));
    put_key(page, report, &axis);
    component_plots_define(page, &axis);
    dipoles_define(page, &report->components);
    for (int64_t k = 0; k < report->result->components; k++)
        put_card(cx, page, report, &axis, maps.spline != NULL, k);
    return STATUS_OK;
}
