/* ICLabel's network (Pion-Tonachini, Kreutz-Delgado and Makeig, 2019), and the file of its weights
 * that scripts/label-model writes. */
#ifndef CUDAICA_DESCRIBE_LABEL_MODEL_H
#define CUDAICA_DESCRIBE_LABEL_MODEL_H

#include "base/context.h"
#include "core/describe/network.h"

enum { IMAGE_SIDE = 32, IMAGE_PIXELS = IMAGE_SIDE * IMAGE_SIDE, FEATURE_VALUES = 100 };

enum label {
    LABEL_BRAIN,
    LABEL_MUSCLE,
    LABEL_EYE,
    LABEL_HEART,
    LABEL_LINE,
    LABEL_CHANNEL,
    LABEL_OTHER,
    LABEL_COUNT
};

/* Each branch ends in its own share of the last layer, so their outputs add up to the logits. */
struct label_model {
    struct network image, spectrum, autocorrelation;
};

/* The shapes, without weights. */
struct label_model label_model_shape(void);

/* Gives a refusal, and no weights, if there is no sound file. */
enum status label_model_load(struct context *cx, struct label_model *model, const char **refusal);
void label_model_release(struct label_model *model); /* takes one of all zeros, too */

#endif
