#include "report/verdict.h"

#include <string.h>

static bool is_poor(const struct fit *result) {
    return strcmp(cudaica_text(result->all, "verdict"), "poor") == 0;
}

/* The job may have warnings that the library knows nothing of. */
enum verdict verdict_of(const struct context *cx, const struct fit *result) {
    if (is_poor(result))
        return VERDICT_POOR;
    return messages_count_warnings(&cx->messages) ? VERDICT_DOUBTFUL : VERDICT_SOUND;
}

const char *verdict_reason(struct context *cx, const struct fit *result) {
    int count = messages_count_warnings(&cx->messages);
    if (!result->converged)
        return "Did not converge";
    if (is_poor(result))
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
