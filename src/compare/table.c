#include "compare/table.h"

#include "base/text.h"

#include <inttypes.h>
#include <jansson.h>
#include <math.h>

#define MATCH 0.95 /* a pair that correlates more counts as the same component */

static const char *const mir_names[] = {"a.mir", "b.mir"};
static const char *const separation_names[] = {"a.separation", "b.separation"};

struct pairs {
    int64_t count, matches;
    const double *components, *correlations;
};

static struct pairs pairs_in(const cudaica_result *result) {
    struct pairs pairs = {0};
    pairs.components = cudaica_array(result, "pairs", &pairs.count, NULL);
    pairs.correlations = cudaica_array(result, "correlations", NULL, NULL);
    for (int64_t k = 0; k < pairs.count; k++)
        pairs.matches += fabs(pairs.correlations[k]) > MATCH;
    return pairs;
}

static void print_side(const struct findings *findings, int k, FILE *stream) {
    double mir = cudaica_number(findings->result, mir_names[k]);
    fputs(k ? "B: " : "A: ", stream);
    text_put_plain(stream, findings->sides[k].weights_file);
    fprintf(stream, ", %" PRId64 " components, ", findings->sides[k].components);
    if (isfinite(mir))
        fprintf(stream, "MIR %.3f", mir);
    else
        fputs("no MIR at this rank", stream);
    fprintf(stream, ", separation %.3f bits per sample\n",
            cudaica_number(findings->result, separation_names[k]));
}

void table_print(const struct findings *findings, FILE *stream) {
    struct pairs pairs = pairs_in(findings->result);
    fputs("Recording: ", stream);
    text_put_plain(stream, findings->data_file);
    fputc('\n', stream);
    print_side(findings, 0, stream);
    print_side(findings, 1, stream);
    fputs("\n    A     B  correlation\n", stream);
    for (int64_t k = 0; k < pairs.count; k++)
        fprintf(stream, "%5.0f %5.0f  %11.4f\n", pairs.components[2 * k] + 1,
                pairs.components[2 * k + 1] + 1, pairs.correlations[k]);
    fprintf(stream, "\n%" PRId64 " of %" PRId64 " pairs correlate above %g in size\n",
            pairs.matches, pairs.count, MATCH);
}

static json_t *number(double value) {
    return isfinite(value) ? json_real(value) : json_null();
}

static json_t *describe_side(struct context *cx, const struct findings *findings, int k) {
    const struct results *side = &findings->sides[k];
    return json_pack("{s:s, s:s, s:I, s:o, s:o}", "weights", text_as_utf8(cx, side->weights_file),
                     "sphere", text_as_utf8(cx, side->sphere_file), "components",
                     (json_int_t)side->components, "mir",
                     number(cudaica_number(findings->result, mir_names[k])), "separation",
                     number(cudaica_number(findings->result, separation_names[k])));
}

enum status table_print_json(struct context *cx, const struct findings *findings, FILE *stream) {
    struct pairs pairs = pairs_in(findings->result);
    json_t *list = json_array();
    for (int64_t k = 0; k < pairs.count; k++)
        cx->arena.exhausted |=
            json_array_append_new(
                list, json_pack("{s:I, s:I, s:o}", "a", (json_int_t)pairs.components[2 * k] + 1,
                                "b", (json_int_t)pairs.components[2 * k + 1] + 1, "correlation",
                                number(pairs.correlations[k]))) != 0;
    json_t *root =
        json_pack("{s:s, s:o, s:o, s:I, s:o}", "recording", text_as_utf8(cx, findings->data_file),
                  "a", describe_side(cx, findings, 0), "b", describe_side(cx, findings, 1),
                  "matches", (json_int_t)pairs.matches, "pairs", list);
    bool is_whole = root && !cx->arena.exhausted;
    if (is_whole && json_dumpf(root, stream, JSON_INDENT(2)) == 0)
        fputc('\n', stream);
    json_decref(root);
    return is_whole ? STATUS_OK : FAIL_MEMORY(cx);
}
