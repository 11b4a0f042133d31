/* A set's nbchan, pnts and trials can disagree with its samples. EEGLAB then believes the samples,
 * and so does this, except where that would scramble the channels or hide a broken copy. */
#include "formats/eeglab/eeglab_set.h"

#include "cudaica.h"
#include "formats/element_type.h"
#include "formats/raw_file.h"

#include <inttypes.h>
#include <math.h>

static bool is_count(double value) {
    return value >= 1 && value <= (double)CUDAICA_MAX_SAMPLES && value == floor(value);
}

static enum status take_count(struct context *cx, const char *path, const char *name, double value,
                              int64_t most, int64_t *count) {
    if (!is_count(value) || value > (double)most)
        return FAIL(cx, STATUS_DATA,
                    "the set %s has %s %g, where a whole number from 1 to %" PRId64 " is needed",
                    path, name, value, most);
    *count = (int64_t)value;
    return STATUS_OK;
}

static enum status take_shape(struct context *cx, const char *path, struct set_shape shape,
                              struct input *input) {
    TRY(take_count(cx, path, "nbchan", shape.nbchan, CUDAICA_MAX_CHANNELS, &input->channels));
    TRY(take_count(cx, path, "pnts", shape.pnts, CUDAICA_MAX_SAMPLES, &input->frames));
    return take_count(cx, path, "trials", shape.trials, CUDAICA_MAX_SAMPLES / input->frames,
                      &input->epochs);
}

/* Samples that are stored flat are cut into epochs of the declared length, if they fit that or the
 * set has several epochs. An epoch that is not whole is dropped. */
static struct set_shape cut_into_epochs(struct set_shape held, struct set_shape declared) {
    double epochs =
        declared.trials > 1 ? floor(held.pnts / declared.pnts) : held.pnts / declared.pnts;
    if (held.trials == 1 && declared.pnts > 1 && is_count(declared.pnts) && is_count(epochs))
        return (struct set_shape){held.nbchan, declared.pnts, epochs};
    return held;
}

static enum status take_repaired(struct context *cx, const char *path, struct set_shape declared,
                                 struct set_shape held, struct input *input) {
    struct set_shape repaired = cut_into_epochs(held, declared);
    TRY(take_shape(cx, path, repaired, input));
    context_warn(cx,
                 "the set %s declares nbchan %.15g, pnts %.15g and trials %.15g, but holds %.0f "
                 "channels x %.0f samples; like EEGLAB, using pnts %.0f and trials %.0f",
                 path, declared.nbchan, declared.pnts, declared.trials, held.nbchan,
                 held.pnts * held.trials, repaired.pnts, repaired.trials);
    return STATUS_OK;
}

enum status set_shape_of_array(struct context *cx, const char *path, struct set_shape declared,
                               struct set_shape held, struct input *input) {
    double samples = declared.pnts * declared.trials;
    if (held.nbchan == declared.nbchan && held.pnts * held.trials == samples &&
        is_count(declared.pnts) && is_count(declared.trials))
        return take_shape(cx, path, declared, input);
    if (held.nbchan != declared.nbchan && held.pnts == declared.nbchan && held.nbchan > held.pnts)
        return FAIL(cx, STATUS_DATA,
                    "the set %s declares %.0f channels x %.0f samples, but holds %.0f x %.0f; its "
                    "data are transposed, and need a row for each channel",
                    path, declared.nbchan, samples, held.nbchan, held.pnts * held.trials);
    return take_repaired(cx, path, declared, held, input);
}

static enum status check_is_float32(struct context *cx, const char *path, const char *samples_file,
                                    int64_t bytes) {
    enum element_type type;
    TRY(element_type_guess(cx, samples_file, bytes, &type));
    if (type != ELEMENT_UNKNOWN && type != ELEMENT_FLOAT32)
        return FAIL(cx, STATUS_DATA,
                    "the values in %s look like %s, but the samples file of the set %s must hold "
                    "little-endian float32",
                    samples_file, element_type_name(type), path);
    return STATUS_OK;
}

enum status set_shape_of_companion(struct context *cx, const char *path, struct set_shape declared,
                                   struct input *input) {
    const char *file = input->samples_file;
    int64_t bytes;
    TRY(raw_file_size(cx, "the set's samples file", file, &bytes));
    TRY(check_is_float32(cx, path, file, bytes));
    double values = (double)bytes / sizeof(float), samples = declared.pnts * declared.trials;
    struct set_shape held = {declared.nbchan, values / declared.nbchan, 1};
    bool other_channels = is_count(values / samples);
    bool whole_epochs = is_count(held.pnts / declared.pnts);
    if (input->layout == LAYOUT_BY_SAMPLE && declared.trials == 1 && held.pnts > samples &&
        is_count(held.pnts) && (whole_epochs || !other_channels))
        return take_repaired(cx, path, declared, held, input);

    TRY(take_shape(cx, path, declared, input));
    if (held.pnts == samples)
        return STATUS_OK;
    return FAIL(
        cx, STATUS_DATA,
        "%s has %" PRId64 " bytes, but the %.0f channels x %.0f samples of %s take %.0f; %s", file,
        bytes, declared.nbchan, samples, path, declared.nbchan * samples * sizeof(float),
        held.pnts < samples ? "it is cut short or belongs to another set"
        : other_channels    ? "it has more channels or epochs, so it may belong to another set"
                            : "it is longer, so it may belong to another set");
}
