#include "report/choosing_html.h"

#include "report/apply_command.h"
#include "report/labels_html.h"

#include <inttypes.h>
#include <string.h>

const struct html_script choosing_script = {
    "addEventListener('change', ({target}) => {\n"
    "  const boxes = [...document.querySelectorAll('.pick input')];\n"
    "  for (const box of boxes) if (box.value == target.value) box.checked = target.checked;\n"
    "  const ticked = new Set(boxes.filter(box => box.checked).map(box => +box.value));\n"
    "  const list = [...ticked].sort((a, b) => a - b);\n"
    "  for (const place of document.querySelectorAll('.list'))\n"
    "    place.textContent = list.length ? place.dataset.before + list.join(place.dataset.between) "
    ": '';\n"
    "});",
    "HQkjIFjFKRzXKoxaszGSt++dKZnNLNkevU+3qk3/jyY="};

void choosing_put_box(FILE *page, const struct report *report, int64_t component,
                      const char *caption) {
    fprintf(page,
            "<label class=\"pick\"><input type=\"checkbox\" value=\"%" PRId64
            "\" autocomplete=\"off\" "
            "aria-label=\"Remove component %" PRId64 "\"%s>%s</label>",
            component + 1, component + 1, report->chosen[component] ? " checked" : "", caption);
}

static void put_link(FILE *page, const char *before, int64_t component) {
    fprintf(page, "%s<a href=\"#ic%" PRId64 "\">%" PRId64 "</a>", before, component + 1,
            component + 1);
}

/* By their most probable labels, or else by their hints. Returns whether there are any. */
static bool put_by_kind(FILE *page, const struct components *all) {
    bool any = false;
    for (int kind = 0; kind < LABELS; kind++) {
        int64_t listed = 0;
        for (int64_t k = 0; k < all->count; k++) {
            if (all->labels.values ? component_kind(all, k) != kind : !all->hints[k][kind])
                continue;
            if (listed++ == 0) {
                fputs(any ? "<li>" : "<ul class=\"hinted\">\n<li>", page);
                put_kind(page, kind);
            }
            put_link(page, listed > 1 ? ", " : "", k);
            any = true;
        }
        fputs(listed ? "</li>\n" : "", page);
    }
    fputs(any ? "</ul>\n" : "", page);
    return any;
}

static void put_suggested(struct context *cx, FILE *page, const struct report *report) {
    const struct components *all = &report->components;
    int64_t listed = 0;
    for (int64_t k = 0; k < all->count; k++) {
        if (!report->chosen[k])
            continue;
        const char *reason = all->hints[k][component_kind(all, k)];
        put_link(page,
                 listed++ ? "<li>IC "
                          : "<p>Suggested for removal, as eye or muscle above 90%:</p>\n"
                            "<ul class=\"suggested\">\n<li>IC ",
                 k);
        fputc(' ', page);
        labels_put_best(page, all, k);
        html_text(cx, page, reason ? reason : "");
        fputs("</li>\n", page);
    }
    fputs(listed ? "</ul>\n" : "<p>None is eye or muscle above 90%, so none is suggested.</p>\n",
          page);
}

/* EEGLAB's rule can miss the very blinks. */
static void put_likely_eyes(FILE *page, const struct report *report) {
    const struct components *all = &report->components;
    int64_t listed = 0;
    for (int64_t k = 0; k < all->count; k++)
        if (!report->chosen[k] && component_kind(all, k) == LABEL_OF_EYES &&
            all->hints[k][LABEL_OF_EYES])
            put_link(page,
                     listed++ ? ", "
                              : "<p><b>Probably eyes too</b>, though ICLabel is less sure: IC ",
                     k);
    fputs(listed ? ".</p>\n" : "", page);
}

static void put_findings(struct context *cx, FILE *page, const struct report *report) {
    const struct components *all = &report->components;
    if (all->labels.values) {
        fputs("<p>ICLabel's most probable label for each component:</p>\n", page);
        put_by_kind(page, all);
        put_suggested(cx, page, report);
        put_likely_eyes(page, report);
        return;
    }
    fprintf(page, "<p>There are no ICLabel labels%s: ",
            all->residual_variances.values ? "" : " or dipoles");
    html_text(cx, page, cudaica_text(report->result->all, "labels.reason"));
    fputs(
        ".</p>\n<p>These are hints from simple measures, not a classification. A component without "
        "one may still be an artefact.</p>\n",
        page);
    fputs(put_by_kind(page, all)
              ? "<p>Those with a hint of an artefact are suggested for removal.</p>\n"
              : "<p>No component has a hint.</p>\n",
          page);
}

static void put_list(struct context *cx, FILE *page, const struct report *report,
                     const char *before, const char *between) {
    fprintf(page, "<span class=\"list\" data-before=\"%s\" data-between=\"%s\">%s</span>", before,
            between, report_list_chosen(cx, report, before, between));
}

/* The command holds no control characters of its own, so one can mark where its lists go. */
static void put_apply_command(struct context *cx, FILE *page, const struct report *report) {
    char *rest = apply_command(cx, report, "\1");
    fprintf(page, "<p>In a shell, in the folder %s:</p>\n<pre>",
            report->starts_in_working_folder ? "where this job ran" : "of the results");
    while (rest) {
        html_text(cx, page, strsep(&rest, "\1"));
        if (rest)
            put_list(cx, page, report, APPLY_REMOVE, ",");
    }
    fputs("</pre>\n", page);
}

void choosing_write_html(struct context *cx, const struct report *report, FILE *page) {
    fputs("<h2 id=\"choosing\">Choosing components</h2>\n", page);
    put_findings(cx, page, report);
    fputs("<p>Look at each one, and tick those to remove. The commands follow the ticks.</p>\n",
          page);
    if (report->apply_command)
        put_apply_command(cx, page, report);
    fputs("<p>In EEGLAB, once the dataset has these components:</p>\n"
          "<p><code>EEG = pop_subcomp(EEG, [",
          page);
    put_list(cx, page, report, "", " ");
    fputs("]);</code></p>\n", page);
    if (!report->apply_command)
        fputs("<p class=\"note\">Results that are written as STEM.wts, STEM.sph and STEM.json can "
              "also be used in a shell, with <code>cudaica apply</code>.</p>\n",
              page);
}
