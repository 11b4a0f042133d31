/* The decomposition as EEGLAB has it after pop_subcomp. */
#ifndef CUDAICA_APPLY_ATTACHMENT_H
#define CUDAICA_APPLY_ATTACHMENT_H

#include "apply/component_list.h"
#include "apply/samples.h"
#include "formats/eeglab/set_writer.h"
#include "results/results.h"

/* `places` are the set's for the recording's channels. */
enum status attachment_make(struct context *cx, const struct results *results,
                            const struct component_choice *choice, const struct cleaning *cleaning,
                            const int64_t *places, struct set_decomposition *attached);

#endif
