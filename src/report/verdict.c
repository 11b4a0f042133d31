#include "report/verdict.h"

enum verdict verdict_of(const struct context *cx, const struct decomposition *result) {
    if (!result->training.converged || result->training.far_from_optimum)
        return VERDICT_POOR;
    return messages_count_warnings(&cx->messages) ? VERDICT_DOUBTFUL : VERDICT_SOUND;
}

const char *verdict_reason(struct context *cx, const struct decomposition *result) {
    int count = messages_count_warnings(&cx->messages);
    if (!result->training.converged)
        return "Did not converge";
    if (result->training.far_from_optimum)
        return "Stopped far from an optimum";
    const char *counted =
        count ? context_format(cx, "Converged, with %d warning%s", count, count == 1 ? "" : "s")
              : NULL;
    return counted ? counted : "Converged";
}

const char *verdict_name(enum verdict verdict) {
    static const char *const names[] = {"sound", "doubtful", "poor"};
    return names[verdict];
}
