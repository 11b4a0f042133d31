/* Whether a result can be trusted; doc/trusting.md explains the three answers. */
#ifndef CUDAICA_VERDICT_H
#define CUDAICA_VERDICT_H

#include "base/context.h"
#include "report/fit.h"

enum verdict { VERDICT_SOUND, VERDICT_DOUBTFUL, VERDICT_POOR };

/* From the training's outcome and the context's warnings. Notes do not count. */
enum verdict verdict_of(const struct context *cx, const struct fit *result);

/* Such as "Converged, with 2 warnings". A lack of memory is left in the context. */
const char *verdict_reason(struct context *cx, const struct fit *result);

/* "sound", "doubtful" or "poor"; users' programs read these. */
const char *verdict_name(enum verdict verdict);

#endif
