#include "report/densities.h"

#include "report/html.h"

#include <inttypes.h>
#include <math.h>

/* A plot's own coordinates are whole numbers, which keeps the page small. */
enum { ACROSS = 512, DOWN = 340, POINTS = 129 };

static const double *row_of(const struct fit *result, const char *name, int64_t component,
                            int64_t *length) {
    const double *rows = cudaica_array(result->all, name, NULL, length);
    return rows + component * *length;
}

static double density_at(const struct fit *result, int64_t component, double value) {
    int64_t terms;
    const double *alpha = row_of(result, "densities.alpha", component, &terms);
    const double *mu = row_of(result, "densities.mu", component, &terms);
    const double *beta = row_of(result, "densities.beta", component, &terms);
    const double *rho = row_of(result, "densities.rho", component, &terms);
    double sum = 0;
    for (int64_t j = 0; j < terms; j++)
        sum += alpha[j] * beta[j] * exp(-pow(fabs(beta[j] * (value - mu[j])), rho[j])) /
               (2 * tgamma(1 + 1 / rho[j]));
    return sum;
}

static long depth_of(double height, double top) {
    return lround(DOWN * (1 - 0.97 * height / top));
}

static void draw_density(FILE *page, const struct fit *result, int64_t k) {
    int64_t ends, bins;
    const double *range = row_of(result, "densities.range", k, &ends);
    const double *heights = row_of(result, "densities.histogram", k, &bins);
    double curve[POINTS], top = 0;
    for (int point = 0; point < POINTS; point++) {
        curve[point] =
            density_at(result, k, range[0] + (range[1] - range[0]) * point / (POINTS - 1));
        top = fmax(top, fmax(curve[point], heights[point * bins / POINTS]));
    }
    fprintf(page,
            "<figure class=\"density\"><svg viewBox=\"0 0 %d %d\" role=\"img\" "
            "aria-label=\"Density of IC %" PRId64 "\"><path fill=\"#c5ccd6\" d=\"M0 %d",
            ACROSS, DOWN, k + 1, DOWN);
    for (int64_t bin = 0; bin < bins; bin++)
        fprintf(page, "V%ldH%" PRId64, depth_of(heights[bin], top), ACROSS * (bin + 1) / bins);
    fprintf(page, "V%dz\"/><path fill=\"none\" stroke=\"#2166ac\" stroke-width=\"5\" d=\"M", DOWN);
    for (int point = 0; point < POINTS; point++)
        fprintf(page, "%d %ld ", ACROSS * point / (POINTS - 1), depth_of(curve[point], top));
    fprintf(page, "\"/></svg><figcaption><b>%" PRId64 "</b> %.1f to %.1f</figcaption></figure>\n",
            k + 1, range[0], range[1]);
}

/* Most of the rise comes early, and a logarithmic scale shows the rest too. */
static void plot_history(struct context *cx, FILE *page, const struct fit *result, double final) {
    const double *history = fit_array(result, "history.log_likelihood");
    double *shortfalls = context_doubles(cx, result->passes);
    if (!shortfalls || result->passes == 0)
        return;
    for (int64_t pass = 0; pass < result->passes; pass++)
        shortfalls[pass] = final - history[pass];
    fputs("<div class=\"plots\" style=\"max-width:30rem\">\n", page);
    html_plot(page, &(struct html_plot){"How far the log-likelihood was below that", "pass",
                                        shortfalls, result->passes, .faded_from = result->passes});
    fputs("</div>\n", page);
}

void densities_write_html(struct context *cx, FILE *page, const struct fit *result) {
    if (!fit_array(result, "densities.alpha"))
        return;
    double final = cudaica_number(result->all, "log_likelihood");
    fprintf(page,
            "<h2 id=\"densities\">Fitted densities</h2>\n<p>The log-likelihood is <b>%.6f</b> nats "
            "per sample and component.",
            final);
    double unlikely = cudaica_number(result->all, "unlikely_samples");
    if (unlikely > 0)
        fprintf(page, " It leaves out %.0f unlikely samples (%.2f%%).", unlikely,
                100 * unlikely / (double)result->samples);
    fputs("</p>\n", page);
    plot_history(cx, page, result, final);
    fputs("<p class=\"note\">Each component's density, in blue, over the histogram of its "
          "activations. The ranges are in standard deviations, and hold at least 99% of the "
          "samples.</p>\n<div class=\"maps\" "
          "style=\"grid-template-columns:repeat(auto-fill,minmax(8rem,1fr))\">\n",
          page);
    for (int64_t k = 0; k < result->components; k++)
        draw_density(page, result, k);
    fputs("</div>\n", page);
}
