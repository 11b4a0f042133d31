#include "report/cleaning_html.h"

#include "report/html.h"
#include "report/svg_path.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define OPENING "<!--cleaning-->\n"
#define CLOSING "<!--end of cleaning-->\n"
#define BEFORE_COLOUR "#e8590c"
#define AFTER_COLOUR "#1b4f8a"

enum { HEIGHT = 330, LEFT = 52, TOP = 8, BOTTOM = 292 };
enum { FINENESS = 10 }; /* a line's points are whole numbers, so many to a pixel */

static void put_items(struct context *cx, FILE *page, struct paths items, bool are_paths) {
    for (int64_t i = 0; i < items.count; i++) {
        fputs(i ? ", " : "", page);
        html_text(cx, page, are_paths ? basename(items.items[i]) : items.items[i]);
    }
    fputs(items.count ? "" : "none", page);
}

static void put_verdict(struct context *cx, FILE *page, const struct cleaning_outcome *outcome) {
    int warnings = messages_count_warnings(&cx->messages), removed = 0;
    double blink = cudaica_number(outcome->figures, "blink_left");
    double alpha = cudaica_number(outcome->figures, "alpha_left");
    for (int64_t k = 0; k < outcome->components; k++)
        removed += outcome->reasons[k] != NULL;
    fprintf(page,
            "<section class=\"verdict %s\" id=\"cleaning\">\n<h2>Cleaned%s</h2>\n<p>%d of %" PRId64
            " components removed.",
            warnings ? "doubtful" : "good", warnings ? ", but look at it" : "", removed,
            outcome->components);
    if (isfinite(blink))
        fprintf(page, " Of the height of %.0f blinks, <b>%.0f%%</b> is left.",
                cudaica_number(outcome->figures, "blinks"), 100 * blink);
    else
        fputs(" There are no blinks to measure.", page);
    if (isfinite(alpha))
        fprintf(page, " Of the alpha rhythm, <b>%.0f%%</b> is left.", 100 * alpha);
    fputs(warnings ? "</p>\n<ul>\n" : "</p>\n", page);
    for (const struct warning *said = cx->messages.warnings; said; said = said->next)
        if (!said->is_note) {
            fputs("<li>", page);
            html_text(cx, page, said->text);
            fputs("</li>\n", page);
        }
    fputs(warnings ? "</ul>\n</section>\n" : "</section>\n", page);
}

static void put_changes(struct context *cx, FILE *page, const struct cleaning_outcome *outcome) {
    int listed = 0;
    fputs("<p></p><table class=\"rows\">\n<tr><th>Removed</th><td>", page);
    for (int64_t k = 0; k < outcome->components; k++)
        if (outcome->reasons[k]) {
            fprintf(page, "%s<a href=\"#ic%" PRId64 "\">%" PRId64 "</a>&nbsp;(",
                    listed++ ? ", " : "", k + 1, k + 1);
            html_text(cx, page, outcome->reasons[k]);
            fputc(')', page);
        }
    fprintf(page, "%s</td></tr>\n<tr><th>Bad channels</th><td>", listed ? "" : "none");
    put_items(cx, page, outcome->bad_channels, false);
    fputs("</td></tr>\n<tr><th>Written</th><td>", page);
    put_items(cx, page, outcome->outputs, true);
    fprintf(page, "; unfiltered, in %s reference</td></tr>\n<tr><th>Decided by</th><td>%s <code>",
            outcome->average_reference ? "the average" : "their own",
            outcome->follows_table ? "Your edits of" : "The rule. To choose otherwise, edit");
    html_text(cx, page, outcome->table);
    fprintf(page,
            "</code>, which counts from 0%s. Ticks on this page do not change these runs"
            "</td></tr>\n</table><p></p>\n",
            outcome->follows_table ? "" : ", and run the same command");
}

static void put_method(FILE *page, const struct cleaning_outcome *outcome) {
    fprintf(page,
            "<details><summary>For a methods section, after the decomposition's</summary>\n"
            "<blockquote>Components were chosen %s and subtracted from the unfiltered data.",
            outcome->follows_table  ? "by inspection"
            : outcome->takes_blinks ? "by their ICLabel probabilities, with any frontal one that "
                                      "carried over a quarter of the blinks' height,"
                                    : "as listed above");
    if (outcome->interpolated.count)
        fputs(" Bad channels were interpolated by spherical splines (Perrin et al., 1989).", page);
    fprintf(page, "%s</blockquote></details>\n",
            outcome->average_reference ? " The data were then re-referenced to the average." : "");
}

static void begin_plot(FILE *page, const char *title, int width, int growth) {
    fprintf(page,
            "<figure style=\"flex: %d 1 %dpx\"><figcaption>%s, <b style=\"color: " BEFORE_COLOUR
            "\">before</b> and <b style=\"color: " AFTER_COLOUR "\">after</b></figcaption>\n"
            "<svg viewBox=\"0 0 %d %d\" role=\"img\" aria-label=\"%s\">\n",
            growth, width * 9 / 10, title, width, HEIGHT, title);
}

static void end_plot(FILE *page, int width, const char *axis) {
    fprintf(page, "<text x=\"%d\" y=\"%d\" class=\"mid\">%s</text></svg></figure>\n",
            (LEFT + width) / 2, HEIGHT - 4, axis);
}

static void put_tick(FILE *page, double x, double value) {
    fprintf(page,
            "<path d=\"M%.1f %dV%d\" class=\"rule\"/><text x=\"%.1f\" y=\"%d\" class=\"mid\">%.0f"
            "</text>\n",
            x, TOP, BOTTOM, x, BOTTOM + 16, value);
}

static void begin_line(FILE *page, bool is_after, double width) {
    fprintf(page,
            "<path transform=\"scale(%g)\" fill=\"none\" stroke=\"%s\" stroke-width=\"%g\" d=\"",
            1.0 / FINENESS, is_after ? AFTER_COLOUR : BEFORE_COLOUR, FINENESS * width);
}

static void add_point(FILE *page, struct svg_path *line, bool is_first, double x, double y) {
    svg_path_add_point(page, line, is_first, (int)lround(FINENESS * x),
                       (int)lround(FINENESS * fmax(0, fmin(HEIGHT, y))));
}

static void end_line(FILE *page, struct svg_path *line) {
    svg_path_flush(page, line);
    fputs("\"/>\n", page);
}

/* A round number of microvolts between channels, at which the cleaned signals hardly overlap. */
static double find_spacing(const double *after, int64_t count) {
    double squares = 0;
    for (int64_t k = 0; k < count; k++)
        squares += after[k] * after[k];
    double wanted = 7 * sqrt(squares / (double)count), unit = pow(10, floor(log10(wanted)));
    return isnormal(wanted) ? ceil(wanted / unit) * unit : 1;
}

static void plot_signals(struct context *cx, FILE *page, const struct cleaning_outcome *outcome) {
    enum { WIDTH = 620, RIGHT = WIDTH - 14 };
    int64_t points, channels = outcome->shown_channels.count;
    const double *values = cudaica_array(outcome->figures, "excerpt", NULL, &points);
    double from = cudaica_number(outcome->figures, "excerpt.from");
    double seconds = cudaica_number(outcome->figures, "excerpt.step") * (double)points;
    double spacing = find_spacing(values + channels * points, channels * points);
    double lane = (double)(BOTTOM - TOP) / ((double)channels + 1);
    begin_plot(page, "The signal, high-passed at 1 Hz", WIDTH, 3);
    for (int64_t second = (int64_t)ceil(from); (double)second <= from + seconds; second++)
        put_tick(page, LEFT + (RIGHT - LEFT) * ((double)second - from) / seconds, (double)second);
    for (int64_t row = 0; row < 2 * channels; row++) {
        double middle = TOP + lane * ((double)(row % channels) + 1.5);
        begin_line(page, row >= channels, 0.7);
        struct svg_path line = {0};
        for (int64_t t = 0; t < points; t++)
            add_point(page, &line, t == 0, LEFT + (RIGHT - LEFT) * (double)t / (double)points,
                      middle - lane * values[row * points + t] / spacing);
        end_line(page, &line);
        if (row < channels) {
            fprintf(page, "<text x=\"%d\" y=\"%.1f\" class=\"end\">", LEFT - 6, middle + 4);
            html_text(cx, page, outcome->shown_channels.items[row]);
            fputs("</text>\n", page);
        }
    }
    const char *axis = context_format(cx, "seconds; the channels are %g µV apart", spacing);
    end_plot(page, WIDTH, axis ? axis : "");
}

static void plot_spectra(FILE *page, const cudaica_result *figures) {
    enum { WIDTH = 350, RIGHT = WIDTH - 10, MOST_DECADES = 6 };
    int64_t bins;
    const double *values = cudaica_array(figures, "spectra", NULL, &bins);
    double highest = cudaica_number(figures, "spectra.step") * (double)bins, least = INFINITY,
           most = 0;
    for (int64_t k = 0; k < 2 * bins; k++) {
        least = fmin(least, values[k]);
        most = fmax(most, values[k]);
    }
    if (!isnormal(most))
        return;
    int high = (int)floor(log10(most)) + 1,
        low = (int)fmax(floor(log10(least)), high - MOST_DECADES);
    begin_plot(page, "Their mean spectrum, in µV²/Hz", WIDTH, 2);
    for (int hz = 0; hz <= highest; hz += 10)
        put_tick(page, LEFT + (RIGHT - LEFT) * hz / highest, hz);
    for (int power = low; power <= high; power++) {
        int y = BOTTOM - (BOTTOM - TOP) * (power - low) / (high - low);
        fprintf(page,
                "<path d=\"M%d %dH%d\" class=\"rule\"/><text x=\"%d\" y=\"%d\" class=\"end\">%g"
                "</text>\n",
                LEFT, y, RIGHT, LEFT - 6, y + 4, pow(10, power));
    }
    for (int64_t side = 0; side < 2; side++) {
        begin_line(page, side, 1.6);
        struct svg_path line = {0};
        for (int64_t bin = 0; bin < bins; bin++)
            add_point(page, &line, bin == 0,
                      LEFT + (RIGHT - LEFT) * (double)(bin + 1) / (double)bins,
                      BOTTOM - (BOTTOM - TOP) * fmax(0, log10(values[side * bins + bin]) - low) /
                                   (high - low));
        end_line(page, &line);
    }
    end_plot(page, WIDTH, "Hz");
}

static void put_section(struct context *cx, FILE *page, const struct cleaning_outcome *outcome) {
    fputs(OPENING, page);
    put_verdict(cx, page, outcome);
    put_changes(cx, page, outcome);
    if (outcome->shown_channels.count) {
        fputs("<div class=\"panels\">\n", page);
        plot_signals(cx, page, outcome);
        plot_spectra(page, outcome->figures);
        fputs("</div>\n", page);
    }
    put_method(page, outcome);
    fputs("<h2>The decomposition</h2>\n" CLOSING, page);
}

/* Users' text on the page is escaped, so none of it can pass for these. */
#define BOX "aria-label=\"Remove component "
#define LIST "class=\"list\" data-before=\""
#define BETWEEN "\" data-between=\""

/* Each of the next two copies one element's opening, as choosing_html.c wrote it, and gives it what
 * was removed. They return the rest of the page. */
static const char *tick_box(const struct cleaning_outcome *outcome, const char *at, FILE *page) {
    int64_t number = strtoll(at + strlen(BOX), NULL, 10);
    bool is_removed = number >= 1 && number <= outcome->components && outcome->reasons[number - 1];
    fprintf(page, BOX "%" PRId64 "\"%s", number, is_removed ? " checked" : "");
    return at + strcspn(at, ">");
}

static const char *fill_list(const struct cleaning_outcome *outcome, const char *at, FILE *page) {
    const char *before = at + strlen(LIST), *between = strstr(before, BETWEEN);
    size_t opening = strcspn(at, ">");
    fprintf(page, "%.*s>", (int)opening, at);
    for (int64_t k = 0; between && k < outcome->components; k++)
        if (outcome->reasons[k]) {
            fprintf(page, "%.*s%" PRId64, (int)strcspn(before, "\""), before, k + 1);
            before = between + strlen(BETWEEN);
        }
    return at + opening + strcspn(at + opening, "<");
}

void cleaning_amend_page(struct context *cx, const struct cleaning_outcome *outcome,
                         const char *earlier, FILE *page) {
    const char *heading = strstr(earlier, "</h1>\n"), *closing = strstr(earlier, CLOSING);
    const char *rest = heading ? heading + strlen("</h1>\n") : earlier;
    fwrite(earlier, 1, (size_t)(rest - earlier), page);
    put_section(cx, page, outcome);
    rest = closing ? closing + strlen(CLOSING) : rest;
    for (const char *box = strstr(rest, BOX), *list = strstr(rest, LIST); box || list;) {
        bool is_box = box && (!list || box < list);
        const char *at = is_box ? box : list;
        fwrite(rest, 1, (size_t)(at - rest), page);
        rest = (is_box ? tick_box : fill_list)(outcome, at, page);
        box = box && box < rest ? strstr(rest, BOX) : box;
        list = list && list < rest ? strstr(rest, LIST) : list;
    }
    fputs(rest, page);
}
