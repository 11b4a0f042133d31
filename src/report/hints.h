/* What a component's measures suggest; doc/components.md gives the rules. A doubtful case gets no
 * hint. */
#ifndef CUDAICA_REPORT_HINTS_H
#define CUDAICA_REPORT_HINTS_H

#include "report/measures/measures.h"

enum hint { HINT_EYE, HINT_HEART, HINT_MUSCLE, HINT_LINE, HINT_CHANNEL, HINT_BRAIN, HINT_COUNT };

extern const struct hint_name {
    const char *key; /* users' programs read these */
    const char *title;
} hint_names[HINT_COUNT];

struct hints {
    const char *reasons[HINT_COUNT]; /* a sentence for each hint given, else null */
    bool suggest_artefact;
};

/* A lack of memory is left in the context. */
struct hints hints_find(struct context *cx, const struct recording *recording,
                        const struct fit *result, const struct measures *measures,
                        int64_t component);

/* The label of the input's channel of that index, or else its number. */
const char *hints_channel_name(struct context *cx, const struct input *input, int64_t channel);

#endif
