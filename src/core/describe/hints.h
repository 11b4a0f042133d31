/* What a component's measures suggest; doc/dev/describing.md gives the rules. A doubtful case gets
 * no hint. */
#ifndef CUDAICA_DESCRIBE_HINTS_H
#define CUDAICA_DESCRIBE_HINTS_H

#include "core/describe/measures.h"

enum hint { HINT_EYE, HINT_HEART, HINT_MUSCLE, HINT_LINE, HINT_CHANNEL, HINT_BRAIN, HINT_COUNT };

extern const char *const hint_keys[HINT_COUNT]; /* users' programs read these */

struct hints {
    const char *reasons[HINT_COUNT]; /* a sentence for each hint given, else null */
    bool suggest_artefact;
};

/* A lack of memory is left in the context. */
struct hints hints_find(struct context *cx, const struct data *data,
                        const struct references *references, const struct component_measures *own);

#endif
