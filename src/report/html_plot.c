#include "report/html.h"

#include <inttypes.h>
#include <math.h>

enum { WIDTH = 480, HEIGHT = 270, LEFT = 46, RIGHT = 464, TOP = 10, BOTTOM = 228 };
enum { MOST_POINTS = 2000, MOST_DOTS = 128, MOST_DECADES = 20 };

struct frame {
    int64_t count;
    int low, high; /* powers of ten */
};

static double x_of(const struct frame *frame, int64_t number) {
    return LEFT + (RIGHT - LEFT) * (double)number / (double)frame->count;
}

/* Zero, and anything else below the scale, lies on the axis. */
static double y_of(const struct frame *frame, double value) {
    double decades = value > 0 ? fmax(log10(value) - frame->low, 0) : 0;
    return BOTTOM - (BOTTOM - TOP) * decades / (frame->high - frame->low);
}

static struct frame frame_for(const struct html_plot *plot) {
    double most = plot->threshold, least = most > 0 ? most : INFINITY;
    for (int64_t i = 0; i < plot->count; i++) {
        most = fmax(most, plot->values[i]);
        least = plot->values[i] > 0 ? fmin(least, plot->values[i]) : least;
    }
    if (most == 0)
        least = most = 1;
    int high = (int)ceil(log10(most));
    int low = (int)fmax(ceil(log10(least)) - 1, high - MOST_DECADES);
    return (struct frame){plot->count, low, high};
}

double html_tick_step(double span) {
    double step = pow(10, floor(log10(span / MOST_TICKS)));
    for (int turn = 0; span > step * MOST_TICKS; turn++)
        step *= turn % 3 == 1 ? 2.5 : 2;
    return step;
}

static int64_t tick_step(int64_t span) {
    return llround(fmax(1, html_tick_step((double)span)));
}

static void draw_axes(FILE *page, const struct frame *frame, const char *counted) {
    int64_t decades = tick_step(frame->high - frame->low), step = tick_step(frame->count);
    for (int64_t power = frame->high; power >= frame->low; power -= decades) {
        double y = y_of(frame, pow(10, (double)power));
        fprintf(page,
                "<path d=\"M%d %.1fH%d\" stroke=\"#e3e6eb\"/><text x=\"%d\" y=\"%.1f\" "
                "text-anchor=\"end\">1e%" PRId64 "</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, power);
    }
    for (int64_t number = step; number <= frame->count; number += step)
        fprintf(page, "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\">%" PRId64 "</text>\n",
                x_of(frame, number), BOTTOM + 18, number);
    fprintf(page,
            "<path d=\"M%d %dV%dH%d\" fill=\"none\" stroke=\"#566070\"/>"
            "<text x=\"%d\" y=\"%d\" text-anchor=\"middle\">%s</text>\n",
            LEFT, TOP, BOTTOM, RIGHT, (LEFT + RIGHT) / 2, HEIGHT - 6, counted);
}

static void draw_series(FILE *page, const struct frame *frame, const double *values, int64_t first,
                        int64_t end, const char *colour) {
    int64_t step = 1 + frame->count / MOST_POINTS;
    fprintf(page, "<polyline fill=\"none\" stroke=\"%s\" stroke-width=\"1.5\" points=\"", colour);
    for (int64_t i = first; i < end; i++)
        if (i % step == 0 || i == end - 1)
            fprintf(page, "%.1f,%.1f ", x_of(frame, i + 1), y_of(frame, values[i]));
    fputs("\"/>\n", page);
    for (int64_t i = first; i < end; i++)
        if (frame->count <= MOST_DOTS || i == end - 1)
            fprintf(page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"2.5\" fill=\"%s\"/>",
                    x_of(frame, i + 1), y_of(frame, values[i]), colour);
}

void html_plot(FILE *page, const struct html_plot *plot) {
    struct frame frame = frame_for(plot);
    fprintf(page, "<figure><figcaption>%s</figcaption>\n", plot->title);
    fprintf(page, "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n", WIDTH, HEIGHT,
            plot->title);
    draw_axes(page, &frame, plot->counted);
    if (plot->threshold > 0) {
        double y = y_of(&frame, plot->threshold);
        fprintf(page,
                "<path d=\"M%d %.1fH%d\" stroke=\"#c0362c\" stroke-dasharray=\"5 4\"/>"
                "<text x=\"%d\" y=\"%.1f\">%s</text>\n",
                LEFT, y, RIGHT, LEFT + 6, fmax(y - 5, TOP + 4), plot->threshold_name);
    }
    draw_series(page, &frame, plot->values, 0, plot->faded_from, "#2166ac");
    if (plot->faded_from < plot->count)
        draw_series(page, &frame, plot->values, plot->faded_from, plot->count, "#9aa3b0");
    fputs("</svg></figure>\n", page);
}
