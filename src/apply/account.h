/* What `cudaica apply` says of its work. */
#ifndef CUDAICA_APPLY_ACCOUNT_H
#define CUDAICA_APPLY_ACCOUNT_H

#include "apply/component_list.h"
#include "apply/destination.h"

/* One line for the written file, with no name of a file or a person. Null for lack of memory. */
const char *account_history(struct context *cx, const struct results *results,
                            const struct component_choice *choice, const struct cleaning *cleaning);

void account_log(struct context *cx, const struct results *results, const struct cleaning *cleaning,
                 const struct destination *destination);

#endif
