#include "core/describe/scalp.h"

#include "base/counts.h"

#include <cblas.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

enum { LEAST_ELECTRODES = 12 }; /* a dipole has six parameters, and so fits any map of few */

static bool has_type(const struct data *data, int64_t channel, const char *type) {
    return strcasecmp(channel_type(data, channel), type) == 0;
}

/* A file without types still calls them MEG 0113 and so on. */
static bool is_meg(const struct data *data, int64_t channel) {
    return strncasecmp(channel_type(data, channel), "MEG", 3) == 0 ||
           has_type(data, channel, "MAG") || has_type(data, channel, "GRAD") ||
           strncasecmp(channel_label(data, channel), "MEG", 3) == 0;
}

static bool is_intracranial(const struct data *data, int64_t channel) {
    return has_type(data, channel, "SEEG") || has_type(data, channel, "ECOG") ||
           has_type(data, channel, "DBS");
}

static bool is_eeg(const struct data *data, int64_t channel) {
    return has_type(data, channel, "") || has_type(data, channel, "EEG");
}

/* The two names on either side of the hyphen of a label such as "EEG Fp1 - F7". */
struct derivation {
    const char *name[2];
    size_t length[2];
};

static struct derivation read_derivation(const char *label) {
    const char *end = strrchr(label, '-');
    if (!end)
        return (struct derivation){0};
    const char *second = end + 1 + strspn(end + 1, " ");
    while (end > label && end[-1] == ' ')
        end--;
    const char *first = end;
    while (first > label && !strchr(" -_:", first[-1]))
        first--;
    return (struct derivation){{first, second}, {(size_t)(end - first), strcspn(second, " .")}};
}

/* In a bipolar montage, many electrodes end one channel and begin another: Fp1-F7, F7-T7. With a
 * common reference, at most one does. */
static bool is_bipolar(struct context *cx, const struct data *data) {
    struct derivation *each = context_alloc(cx, data->channels, sizeof *each);
    int64_t links = 0;
    for (int64_t i = 0; each && i < data->channels; i++)
        each[i] = read_derivation(channel_label(data, i));
    for (int64_t i = 0; each && i < data->channels; i++) {
        bool is_link = false;
        for (int64_t j = 0; each[i].length[0] > 0 && !is_link && j < data->channels; j++)
            is_link = each[j].length[1] == each[i].length[0] &&
                      strncasecmp(each[j].name[1], each[i].name[0], each[i].length[0]) == 0;
        links += is_link;
    }
    return links >= larger(3, data->channels / 4);
}

static const char *refuse_kind(struct context *cx, const struct data *data) {
    for (int64_t i = 0; i < data->channels; i++) {
        if (is_meg(data, i))
            return "the data include MEG channels, and ICLabel and the head model are for scalp "
                   "EEG";
        if (is_intracranial(data, i))
            return "the data include intracranial channels, and ICLabel and the head model are for "
                   "scalp EEG";
    }
    return is_bipolar(cx, data)
               ? "the channels are bipolar, and a scalp map needs one reference for them all"
               : NULL;
}

static void standardise(struct scalp *scalp) {
    int64_t n = scalp->components, count = scalp->electrodes;
    for (int64_t k = 0; k < n; k++) {
        double mean = 0;
        for (int64_t i = 0; i < count; i++)
            mean += scalp->maps[i * n + k] / (double)count;
        for (int64_t i = 0; i < count; i++)
            scalp->maps[i * n + k] -= mean;
        scalp->sizes[k] = cblas_dnrm2((int)count, scalp->maps + k, (int)n) / sqrt((double)count);
        for (int64_t i = 0; i < count; i++)
            scalp->maps[i * n + k] /= scalp->sizes[k];
    }
}

enum status scalp_find(struct context *cx, const struct data *data, const double *mixing,
                       int64_t components, struct scalp *scalp) {
    struct scalp found = {refuse_kind(cx, data), .components = components,
                          .positions = context_alloc(cx, data->channels, sizeof *found.positions),
                          .maps = context_doubles(cx, data->channels * components),
                          .sizes = context_doubles(cx, components)};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    int64_t eeg = 0;
    for (int64_t i = 0; i < data->channels; i++) {
        const double *weights = mixing + i * components;
        /* A flat channel has no weights, and its zeros would dent every map. */
        if (!is_eeg(data, i) || cblas_dasum((int)components, weights, 1) == 0)
            continue;
        eeg++;
        if (!channel_position(data, i))
            continue;
        cblas_daxpy((int)components, channel_microvolts(data, i), weights, 1,
                    found.maps + found.electrodes * components, 1);
        found.positions[found.electrodes++] = *channel_position(data, i);
    }
    if (!found.refusal && found.electrodes < larger(LEAST_ELECTRODES, (eeg + 1) / 2))
        found.refusal =
            context_format(cx,
                           "%" PRId64 " of the %" PRId64 " EEG channels have a location "
                           "or a 10-20 label, and at least %" PRId64 " must",
                           found.electrodes, eeg, larger(LEAST_ELECTRODES, (eeg + 1) / 2));
    *scalp = found.refusal ? (struct scalp){.refusal = found.refusal} : found;
    standardise(scalp);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
