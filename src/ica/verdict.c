#include "verdict.h"

enum verdict verdict_of(const struct context *cx, const struct decomposition *result) {
    if (!result->training.converged)
        return VERDICT_POOR;
    for (const struct warning *warning = cx->warnings; warning; warning = warning->next)
        if (!warning->is_remark)
            return VERDICT_DOUBTFUL;
    return VERDICT_SOUND;
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {"sound", "doubtful", "poor"};
    return names[verdict];
}
