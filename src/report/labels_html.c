#include "report/labels_html.h"

#include <inttypes.h>
#include <math.h>

#define LEAST_SHOWN 0.01
#define DIPOLAR_RESIDUAL 0.15 /* EEGLAB's limit */
#define ARROW_MM 45.0

void put_kind(FILE *page, int kind) {
    fprintf(page, "<span class=\"tag %s\">%s</span> ", label_names[kind], kind_titles[kind]);
}

/* Rounded down, so that 90% is never shown for what falls short of a limit of 0.9. */
static void put_probability(FILE *page, int kind, double probability) {
    if (isfinite(probability))
        fprintf(page, "<span class=\"tag %s\">%s %.0f%%</span> ", label_names[kind],
                kind_titles[kind], floor(100 * probability));
}

void labels_put_best(FILE *page, const struct components *components, int64_t component) {
    if (!components->labels.values)
        return;
    int kind = component_kind(components, component);
    put_probability(page, kind, matrix_row(components->labels, component)[kind]);
}

void labels_put_all(FILE *page, const struct components *components, int64_t component) {
    if (!components->labels.values)
        return;
    const double *probabilities = matrix_row(components->labels, component);
    bool is_shown[LABELS] = {0};
    fputs("<p class=\"labels\">", page);
    for (int turn = 0; turn < LABELS; turn++) {
        int best = -1;
        for (int kind = 0; kind < LABELS; kind++)
            if (!is_shown[kind] && (best < 0 || probabilities[kind] > probabilities[best]))
                best = kind;
        is_shown[best] = true;
        if (probabilities[best] >= LEAST_SHOWN)
            put_probability(page, best, probabilities[best]);
    }
    fputs("</p>\n", page);
}

/* In millimetres. The second head lies below the first, and faces right. */
void dipoles_define(FILE *page, const struct components *components) {
    if (components->residual_variances.values)
        fputs("<svg width=\"0\" height=\"0\" aria-hidden=\"true\"><defs><g id=\"heads\" "
              "fill=\"#f6f7f9\" stroke=\"#566070\" stroke-width=\"3\">"
              "<path d=\"M-14-83L0-102L14-83M80 196L103 222L80 228\"/><circle r=\"85\"/>"
              "<circle cy=\"195\" r=\"85\"/></g></defs></svg>\n",
              page);
}

static void put_arrow(FILE *page, double across, double down, double to_across, double to_down) {
    fprintf(page, "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"9\"/><path d=\"M%.0f %.0fl%.0f %.0f\"/>",
            across, down, across, down, ARROW_MM * to_across, ARROW_MM * to_down);
}

void dipole_draw(FILE *page, const struct components *components, int64_t component) {
    enum { RIGHT, FRONT, UP, SECOND_HEAD = 195 };
    const double *residuals = components->residual_variances.values;
    if (!residuals || !isfinite(residuals[component]))
        return;
    const double *at = matrix_row(components->dipole_positions, component);
    const double *towards = matrix_row(components->dipole_directions, component);
    fprintf(page,
            "<figure class=\"dipole%s\"><svg viewBox=\"-110 -110 220 400\" role=\"img\" "
            "aria-label=\"Dipole of component %" PRId64 "\"><title>%.0f mm %s, %.0f mm %s, %.0f mm "
            "%s</title><use href=\"#heads\"/><g>",
            residuals[component] > DIPOLAR_RESIDUAL ? " poor" : "", component + 1, fabs(at[RIGHT]),
            at[RIGHT] < 0 ? "left" : "right", fabs(at[FRONT]), at[FRONT] < 0 ? "back" : "forward",
            fabs(at[UP]), at[UP] < 0 ? "down" : "up");
    put_arrow(page, at[RIGHT], -at[FRONT], towards[RIGHT], -towards[FRONT]);
    put_arrow(page, at[FRONT], SECOND_HEAD - at[UP], towards[FRONT], -towards[UP]);
    fprintf(page, "</g></svg><figcaption>RV %.1f%%</figcaption></figure>\n",
            100 * residuals[component]);
}

void labels_put_method(FILE *page, const struct components *components) {
    if (components->labels.values)
        fputs(" The components were classified by ICLabel (Pion-Tonachini, Kreutz-Delgado and "
              "Makeig, 2019).",
              page);
    if (components->residual_variances.values)
        fputs(" An equivalent current dipole was fitted to each scalp map, in a head of four "
              "concentric spheres.",
              page);
}
