#include "results/matching.h"

#include "formats/labels.h"

#include <inttypes.h>
#include <string.h>

static const char *label_at(const struct input *input, int64_t index) {
    return input->sensors ? input->sensors[index].label : "";
}

/* Also where labels are missing or repeated, as long as none disagrees. */
static bool numbers_hold(const struct results *results, const struct input *input) {
    if (input->channels != results->input.channels)
        return false;
    for (int64_t i = 0; i < results->channels; i++) {
        const char *ours = label_at(input, results->numbers[i] - 1), *theirs = results->labels[i];
        if (*ours && *theirs && !labels_match(ours, theirs))
            return false;
    }
    return true;
}

static bool both_have_labels(const struct results *results, const struct input *input) {
    bool has_some = false;
    for (int64_t i = 0; i < input->channels; i++)
        has_some |= *label_at(input, i) != '\0';
    for (int64_t i = 0; i < results->channels; i++)
        if (!*results->labels[i])
            return false;
    return has_some;
}

/* Whether a channel that was passed over has as good a claim as the one that was matched. */
static bool has_rival(const struct input *input, const bool *taken, int64_t matched,
                      const char *wanted) {
    bool is_exact = strcmp(label_at(input, matched), wanted) == 0;
    for (int64_t i = 0; i < input->channels; i++)
        if (!taken[i] && (is_exact ? strcmp(label_at(input, i), wanted) == 0
                                   : labels_match(label_at(input, i), wanted)))
            return true;
    return false;
}

static enum status match_labels(struct context *cx, const struct results *results, const char *path,
                                const struct input *input, int64_t *indices) {
    bool *taken = context_alloc(cx, input->channels, sizeof *taken);
    const char *first_missing = NULL;
    int64_t missing = 0;
    if (!taken)
        return FAIL_MEMORY(cx);
    TRY(labels_find(cx, input, results->labels, results->channels, indices));
    for (int64_t i = 0; i < results->channels; i++)
        if (indices[i] >= 0)
            taken[indices[i]] = true;
        else if (missing++ == 0)
            first_missing = results->labels[i];
    if (missing)
        return FAIL(cx, STATUS_DATA,
                    "%s lacks %" PRId64 " of the %" PRId64
                    " channels that %s was trained on, first '%s'; the components need them all",
                    path, missing, results->channels, results->stem, first_missing);
    for (int64_t i = 0; i < results->channels; i++)
        if (has_rival(input, taken, indices[i], results->labels[i]))
            return FAIL(cx, STATUS_DATA,
                        "the channels of %s cannot be matched to those of %s, since several have "
                        "the label '%s'",
                        path, results->stem, results->labels[i]);
    return STATUS_OK;
}

enum status channels_match(struct context *cx, const struct results *results, const char *path,
                           const struct input *input, int64_t **indices) {
    *indices = context_alloc(cx, results->channels, sizeof **indices);
    if (!*indices)
        return FAIL_MEMORY(cx);
    if (numbers_hold(results, input)) {
        for (int64_t i = 0; i < results->channels; i++)
            (*indices)[i] = results->numbers[i] - 1;
        return STATUS_OK;
    }
    if (!both_have_labels(results, input))
        return FAIL(cx, STATUS_DATA,
                    "%s is the result of a recording of %" PRId64 " channels, %s has %" PRId64
                    ", and they cannot be matched without a label for each",
                    results->stem, results->input.channels, path, input->channels);
    return match_labels(cx, results, path, input, *indices);
}
