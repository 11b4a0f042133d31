#include "report/stability_html.h"

#include <inttypes.h>

void stability_put_figures(FILE *page, const struct fit *result) {
    if (fit_array(result, "stability"))
        fprintf(page,
                "<div><dt>Stable components</dt><dd>%" PRId64 " of %" PRId64
                ", median %.2f</dd></div>\n",
                fit_count_stable(result), result->components,
                cudaica_number(result->all, "median_stability"));
    if (fit_array(result, "start_log_likelihoods"))
        fprintf(page,
                "<div><dt>Best of %.0f starts</dt><dd>number %.0f; log-likelihoods span "
                "%.2g</dd></div>\n",
                cudaica_number(result->all, "options.starts"),
                cudaica_number(result->all, "best_start"),
                cudaica_number(result->all, "start_spread"));
}

static void put_pieces(FILE *page, const struct fit *result) {
    double pieces = cudaica_number(result->all, "bootstrap_pieces");
    const char *kind = cudaica_text(result->all, "bootstrap_kind");
    fprintf(page, "%.0f %s of about %.0f samples", pieces, kind, (double)result->samples / pieces);
}

void stability_put_meaning(FILE *page, const struct fit *result) {
    if (!fit_array(result, "stability"))
        return;
    fprintf(page,
            "<p><b>Stability</b> says whether a component comes back when the data change. The "
            "decomposition was repeated %.0f times from random starts, each time on a random draw "
            "of the recording's ",
            cudaica_number(result->all, "bootstraps"));
    put_pieces(page, result);
    fprintf(page,
            ". At 1, a component came back the same every time and is unlike all others. Above "
            "%g it can be trusted to recur. Below about 0.5 it is one of many possible mixtures, "
            "and should not be interpreted by itself. An artefact can be stable too.</p>\n",
            STABLE_INDEX);
}

void stability_put_index(FILE *page, const struct fit *result, int64_t component,
                         const char *before, const char *after) {
    const double *stability = fit_array(result, "stability");
    if (stability)
        fprintf(page, "%sstability %.2f%s", before, stability[component], after);
}

void stability_put_method(FILE *page, const struct fit *result) {
    if (!fit_array(result, "stability"))
        return;
    fprintf(page,
            " Each component's stability is the index Iq (Himberg, Hyvärinen &amp; Esposito, 2004) "
            "over %.0f further decompositions from random starts, on draws with replacement from ",
            cudaica_number(result->all, "bootstraps"));
    put_pieces(page, result);
    fputc('.', page);
}
