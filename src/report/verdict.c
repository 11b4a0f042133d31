#include "report/verdict.h"

static int count_warnings(const struct context *cx) {
    int count = 0;
    for (const struct warning *warning = cx->warnings; warning; warning = warning->next)
        count += !warning->is_remark;
    return count;
}

enum verdict verdict_of(const struct context *cx, const struct decomposition *result) {
    if (!result->training.converged || result->training.far_from_optimum)
        return VERDICT_POOR;
    return count_warnings(cx) ? VERDICT_DOUBTFUL : VERDICT_SOUND;
}

const char *verdict_reason(struct context *cx, const struct decomposition *result) {
    int count = count_warnings(cx);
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
