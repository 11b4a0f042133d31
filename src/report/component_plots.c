#include "report/component_plots.h"

#include "base/counts.h"

#include <math.h>

/* A plot's own coordinates are whole numbers, which keeps the page small. */
enum { ACROSS = 2 * MOST_COLUMNS, DOWN = 200 };
enum { SPECTRUM_PIXELS = 130, STRETCH_PIXELS = 64, VARIANCE_PIXELS = 30, AXIS_PIXELS = 17 };
enum { SPECTRUM_DB = 40, MOST_TICKS = 7, MOST_EDGES = 60, MARKS = 300 };
#define LEAST_DEVIATIONS 6.0 /* that the stretch's plot spans, so that a quiet one looks quiet */
#define LEAST_VARIANCE 3.0   /* at the top of its plot, so that a steady one looks steady */

static void begin_plot(FILE *page, const char *kind, const char *caption, int pixels) {
    fprintf(page,
            "<figure class=\"%s\"><figcaption>%s</figcaption><svg width=\"100%%\" height=\"%d\" "
            "role=\"img\" aria-label=\"%s\"><svg height=\"%d\" viewBox=\"0 0 %d %d\" "
            "preserveAspectRatio=\"none\"><path class=\"paper\" d=\"M0 0H%dV%dH0z\"/>",
            kind, caption, pixels + AXIS_PIXELS, caption, pixels, ACROSS, DOWN, ACROSS, DOWN);
}

/* The least of 1, 2, 5, 10, 20... times a power of ten that needs few enough ticks. */
static double tick_step(double span) {
    double step = pow(10, floor(log10(span / MOST_TICKS)));
    for (int turn = 0; span > step * MOST_TICKS; turn++)
        step *= turn % 3 == 1 ? 2.5 : 2;
    return step;
}

/* The unit has the right end to itself. */
static void end_plot(FILE *page, int pixels, double from, double to, const char *unit) {
    double step = tick_step(to - from), first = ceil(from / step);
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

static void end_time_plot(FILE *page, int pixels, const struct timeline *timeline,
                          struct span shown) {
    double rate = timeline->sample_rate > 0 ? timeline->sample_rate : 1;
    end_plot(page, pixels, (double)shown.first / rate, (double)shown.end / rate,
             timeline->sample_rate > 0 ? "s" : "");
}

/* What lies outside the range is drawn at its edge, and NaN at the bottom. */
static int height_of(double value, double bottom, double top) {
    return (int)lround(DOWN * (1 - fmin(1, fmax(0, (value - bottom) / (top - bottom)))));
}

/* A page has some 100,000 points, which would take fprintf most of its time. */
static void put_point(FILE *page, int across, int down) {
    char text[24], *end = text + sizeof text, *at = end;
    for (int turn = 0, value = down; turn < 2; turn++, value = across) {
        *--at = ' ';
        do
            *--at = (char)('0' + value % 10);
        while ((value /= 10) > 0);
    }
    fwrite(at, 1, (size_t)(end - at), page);
}

static int place_of(int64_t sample, struct span shown) {
    return (int)(ACROSS * (sample - shown.first) / (shown.end - shown.first));
}

/* On a grid, so that their number is bounded and the shortest is visible. */
static void mark_left_out(FILE *page, const struct spans *left_out, struct span shown) {
    int64_t length = shown.end - shown.first;
    fputs("<path class=\"out\" d=\"", page);
    for (int mark = 0, since = -1; mark <= MARKS; mark++) {
        int64_t gap = spans_search(left_out, shown.first + length * mark / MARKS);
        bool is_out = mark < MARKS && gap < left_out->count &&
                      left_out->items[gap].first < shown.first + length * (mark + 1) / MARKS;
        if (!is_out && since >= 0)
            fprintf(page, "M%d 0H%dV%dH%dz", since * ACROSS / MARKS, mark * ACROSS / MARKS, DOWN,
                    since * ACROSS / MARKS);
        since = !is_out ? -1 : since < 0 ? mark : since;
    }
    fputs("\"/>", page);
}

static void mark_edges(FILE *page, const struct spans *spans, struct span shown) {
    int64_t first = spans_search(spans, shown.first), last = spans_search(spans, shown.end - 1);
    if (first == last || last - first > MOST_EDGES)
        return;
    fputs("<path class=\"edge\" d=\"", page);
    for (int64_t i = first; i < last; i++)
        fprintf(page, "M%d 0V%d", place_of(spans->items[i].end, shown), DOWN);
    fputs("\"/>", page);
}

void component_plots_define(FILE *page, const struct timeline *timeline) {
    const struct span whole = {0, timeline->samples};
    fputs("<svg width=\"0\" height=\"0\" aria-hidden=\"true\"><defs><g id=\"marks\">", page);
    mark_left_out(page, &timeline->left_out, whole);
    mark_edges(page, &timeline->runs, whole);
    fputs("</g></defs></svg>\n", page);
}

void plot_spectrum(FILE *page, const struct measures *measures, int64_t component) {
    const struct spectrum_plan *plan = &measures->spectrum;
    const double *density = measures->components[component].spectrum.density;
    if (plan->window == 0)
        return;
    double top = -INFINITY;
    for (int bin = 1; bin < plan->bins; bin++)
        top = fmax(top, 10 * log10(density[bin]) + 2);
    begin_plot(page, "spectrum", "Spectrum", SPECTRUM_PIXELS);
    fputs("<path class=\"rule\" d=\"", page);
    for (int db = 10; db < SPECTRUM_DB; db += 10)
        fprintf(page, "M0 %dH%d", DOWN * db / SPECTRUM_DB, ACROSS);
    fputs("\"/><path class=\"curve\" d=\"M", page);
    for (int bin = 1; bin < plan->bins; bin++)
        put_point(page, ACROSS * bin / (plan->bins - 1),
                  height_of(10 * log10(density[bin]), top - SPECTRUM_DB, top));
    fputs("\"/>", page);
    end_plot(page, SPECTRUM_PIXELS, 0, (plan->bins - 1) * plan->step,
             measures->timeline.sample_rate > 0 ? "Hz" : "");
}

void plot_stretch(FILE *page, const struct measures *measures, int64_t component) {
    const struct timeline *timeline = &measures->timeline;
    const struct course *course = &measures->components[component].course;
    double low = INFINITY, high = -INFINITY;
    for (int i = 0; i < 2 * course->columns; i++) {
        low = fmin(low, course->extremes[i / 2][i % 2]);
        high = fmax(high, course->extremes[i / 2][i % 2]);
    }
    double middle = (low + high) / 2, half = 0.52 * fmax(high - low, LEAST_DEVIATIONS);
    begin_plot(page, "stretch", "Time course", STRETCH_PIXELS);
    mark_left_out(page, &timeline->left_out, course->stretch);
    mark_edges(page, &timeline->unbroken, course->stretch);
    fputs("<path class=\"trace\" d=\"M", page);
    for (int i = 0; i < 2 * course->columns; i++)
        put_point(page, ACROSS * i / (2 * course->columns),
                  height_of(course->extremes[i / 2][i % 2], middle - half, middle + half));
    fputs("\"/>", page);
    end_time_plot(page, STRETCH_PIXELS, timeline, course->stretch);
}

/* A burst that was left out must not flatten the rest. */
static double highest_kept(const struct timeline *timeline, const struct course *course) {
    const struct spans *left_out = &timeline->left_out;
    double top = LEAST_VARIANCE;
    for (int part = 0; part < course->parts; part++) {
        int64_t gap = spans_search(left_out, timeline->samples * part / course->parts);
        if (gap == left_out->count ||
            left_out->items[gap].first >= timeline->samples * (part + 1) / course->parts)
            top = fmax(top, course->variance[part]);
    }
    return top;
}

void plot_variance(FILE *page, const struct measures *measures, int64_t component) {
    const struct timeline *timeline = &measures->timeline;
    const struct course *course = &measures->components[component].course;
    const struct span whole = {0, timeline->samples};
    double top = highest_kept(timeline, course);
    char caption[64];
    snprintf(caption, sizeof caption, "Variance, from 0 to %.0f times its mean", top);
    begin_plot(page, "variance", caption, VARIANCE_PIXELS);
    int from = place_of(course->stretch.first, whole);
    int to = (int)larger(from + 4, place_of(course->stretch.end, whole));
    fprintf(page, "<path class=\"shown\" d=\"M%d 0H%dV%dH%dz\"/><path class=\"bars\" d=\"M0 %d",
            from, to, DOWN, from, DOWN);
    for (int part = 0; part < course->parts; part++)
        fprintf(page, "V%dH%d", height_of(course->variance[part], 0, top),
                ACROSS * (part + 1) / course->parts);
    fprintf(page, "V%dz\"/><use href=\"#marks\"/>", DOWN);
    end_time_plot(page, VARIANCE_PIXELS, timeline, whole);
}
