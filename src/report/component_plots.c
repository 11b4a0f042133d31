#include "report/component_plots.h"

#include "base/counts.h"
#include "report/html.h"
#include "report/svg_path.h"

#include <math.h>

/* A plot's own coordinates are whole numbers, which keeps the page small. */
enum { ACROSS = 1200, DOWN = 200 };
enum { SPECTRUM_PIXELS = 130, EXCERPT_PIXELS = 64, VARIANCE_PIXELS = 30, AXIS_PIXELS = 17 };
enum { SPECTRUM_DB = 40, MOST_EDGES = 60, MARKS = 300 };
#define LEAST_DEVIATIONS 6.0 /* that the excerpt's plot ranges, so that a quiet one looks quiet */
#define LEAST_VARIANCE 3.0   /* at the top of its plot, so that a steady one looks steady */

static void begin_plot(FILE *page, const char *kind, const char *caption, int pixels) {
    fprintf(page,
            "<figure class=\"%s\"><figcaption>%s</figcaption><svg width=\"100%%\" height=\"%d\" "
            "role=\"img\" aria-label=\"%s\"><svg height=\"%d\" viewBox=\"0 0 %d %d\" "
            "preserveAspectRatio=\"none\"><path class=\"paper\" d=\"M0 0H%dV%dH0z\"/>",
            kind, caption, pixels + AXIS_PIXELS, caption, pixels, ACROSS, DOWN, ACROSS, DOWN);
}

/* The unit has the right end to itself. */
static void end_plot(FILE *page, int pixels, double from, double to, const char *unit) {
    double step = html_tick_step(to - from), first = ceil(from / step);
    fputs("</svg>", page);
    for (int tick = 0; tick <= MOST_TICKS; tick++) {
        double value = (first + tick) * step, percent = 100 * (value - from) / (to - from);
        if (percent < 86)
            fprintf(page,
                    "<line x1=\"%.1f%%\" x2=\"%.1f%%\" y1=\"%d\" y2=\"%d\"/>"
                    "<text x=\"%.1f%%\" y=\"%d\"%s>%.8g</text>",
                    percent, percent, pixels, pixels + 3, percent, pixels + 14,
                    percent < 4 ? "" : " class=\"mid\"", value);
    }
    fprintf(page, "<text x=\"100%%\" y=\"%d\" class=\"end\">%s</text></svg></figure>\n",
            pixels + 14, unit);
}

static void end_time_plot(FILE *page, int pixels, const struct time_axis *axis,
                          struct sample_range shown) {
    double rate = axis->sample_rate > 0 ? axis->sample_rate : 1;
    end_plot(page, pixels, (double)shown.first / rate, (double)shown.end / rate,
             axis->sample_rate > 0 ? "s" : "");
}

/* What lies outside the range is drawn at its edge, and NaN at the bottom. */
static int height_of(double value, double bottom, double top) {
    return (int)lround(DOWN * (1 - fmin(1, fmax(0, (value - bottom) / (top - bottom)))));
}

static int place_of(int64_t sample, struct sample_range shown) {
    return (int)(ACROSS * (sample - shown.first) / (shown.end - shown.first));
}

/* On a grid, so that their number is bounded and the shortest is visible. */
static void mark_left_out(FILE *page, const struct sample_ranges *left_out,
                          struct sample_range shown) {
    int64_t length = shown.end - shown.first;
    fputs("<path class=\"out\" d=\"", page);
    for (int mark = 0, since = -1; mark <= MARKS; mark++) {
        int64_t gap = ranges_search(left_out, shown.first + length * mark / MARKS);
        bool is_out = mark < MARKS && gap < left_out->count &&
                      left_out->each[gap].first < shown.first + length * (mark + 1) / MARKS;
        if (!is_out && since >= 0)
            fprintf(page, "M%d 0H%dV%dH%dz", since * ACROSS / MARKS, mark * ACROSS / MARKS, DOWN,
                    since * ACROSS / MARKS);
        since = !is_out ? -1 : since < 0 ? mark : since;
    }
    fputs("\"/>", page);
}

static void mark_edges(FILE *page, const struct sample_ranges *ranges, struct sample_range shown) {
    int64_t first = ranges_search(ranges, shown.first), last = ranges_search(ranges, shown.end - 1);
    if (first == last || last - first > MOST_EDGES)
        return;
    fputs("<path class=\"edge\" d=\"", page);
    for (int64_t i = first; i < last; i++)
        fprintf(page, "M%d 0V%d", place_of(ranges->each[i].end, shown), DOWN);
    fputs("\"/>", page);
}

void component_plots_define(FILE *page, const struct time_axis *axis) {
    const struct sample_range whole = {0, axis->samples};
    fputs("<svg width=\"0\" height=\"0\" aria-hidden=\"true\"><defs><g id=\"marks\">", page);
    mark_left_out(page, &axis->left_out, whole);
    mark_edges(page, &axis->runs, whole);
    fputs("</g></defs></svg>\n", page);
}

void plot_spectrum(FILE *page, const struct components *components, const struct time_axis *axis,
                   int64_t component) {
    const double *density = matrix_row(components->spectra, component);
    int bins = (int)components->spectra.columns;
    if (bins == 0)
        return;
    double top = -INFINITY;
    for (int bin = 1; bin < bins; bin++)
        top = fmax(top, 10 * log10(density[bin]) + 2);
    begin_plot(page, "spectrum", "Spectrum", SPECTRUM_PIXELS);
    fputs("<path class=\"rule\" d=\"", page);
    for (int db = 10; db < SPECTRUM_DB; db += 10)
        fprintf(page, "M0 %dH%d", DOWN * db / SPECTRUM_DB, ACROSS);
    fputs("\"/><path class=\"curve\" d=\"", page);
    struct svg_path path = {0};
    for (int bin = 1; bin < bins; bin++)
        svg_path_add_point(page, &path, bin == 1, ACROSS * bin / (bins - 1),
                           height_of(10 * log10(density[bin]), top - SPECTRUM_DB, top));
    svg_path_flush(page, &path);
    fputs("\"/>", page);
    end_plot(page, SPECTRUM_PIXELS, 0, (bins - 1) * components->spectrum_step,
             axis->sample_rate > 0 ? "Hz" : "");
}

static struct sample_range excerpt_span(const struct components *components, int64_t component) {
    const double *samples = matrix_row(components->excerpt_samples, component);
    return (struct sample_range){(int64_t)samples[0], (int64_t)samples[1]};
}

void plot_excerpt(FILE *page, const struct components *components, const struct time_axis *axis,
                  int64_t component) {
    const double *values = matrix_row(components->excerpts, component);
    const struct sample_range shown = excerpt_span(components, component);
    int points = (int)components->excerpts.columns;
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < points; i++) {
        low = fmin(low, values[i]);
        high = fmax(high, values[i]);
    }
    double middle = (low + high) / 2, half = 0.52 * fmax(high - low, LEAST_DEVIATIONS);
    begin_plot(page, "stretch", "Time course", EXCERPT_PIXELS);
    mark_edges(page, &axis->unbroken, shown);
    fputs("<path class=\"trace\" d=\"", page);
    struct svg_path path = {0};
    for (int i = 0; i < points; i++)
        svg_path_add_point(page, &path, i == 0, ACROSS * i / points,
                           height_of(values[i], middle - half, middle + half));
    svg_path_flush(page, &path);
    fputs("\"/>", page);
    end_time_plot(page, EXCERPT_PIXELS, axis, shown);
}

void plot_variance(FILE *page, const struct components *components, const struct time_axis *axis,
                   int64_t component) {
    const double *variances = matrix_row(components->variances, component);
    const struct sample_range whole = {0, axis->samples},
                              shown = excerpt_span(components, component);
    int parts = (int)components->variances.columns;
    double top = LEAST_VARIANCE;
    for (int part = 0; part < parts; part++)
        top = fmax(top, variances[part]);
    char caption[64];
    snprintf(caption, sizeof caption, "Variance, from 0 to %.0f times its mean", top);
    begin_plot(page, "variance", caption, VARIANCE_PIXELS);
    int from = place_of(shown.first, whole), to = (int)larger(from + 4, place_of(shown.end, whole));
    fprintf(page, "<path class=\"shown\" d=\"M%d 0H%dV%dH%dz\"/><path class=\"bars\" d=\"M0 %d",
            from, to, DOWN, from, DOWN);
    struct svg_path path = {0};
    for (int part = 0; part < parts; part++) {
        svg_path_add(page, &path, 'V', height_of(variances[part], 0, top));
        svg_path_add(page, &path, 'H', ACROSS * (part + 1) / parts);
    }
    svg_path_flush(page, &path);
    fprintf(page, "V%dz\"/><use href=\"#marks\"/>", DOWN);
    end_time_plot(page, VARIANCE_PIXELS, axis, whole);
}
