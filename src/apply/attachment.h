/* The decomposition as EEGLAB has it after pop_subcomp. */
#ifndef CUDAICA_APPLY_ATTACHMENT_H
#define CUDAICA_APPLY_ATTACHMENT_H

#include "apply/component_list.h"
#include "formats/eeglab/set_writer.h"
#include "results/results.h"

/* `indices` are the recording's for the channels of the results. */
enum status attachment_make(struct context *cx, const struct results *results,
                            const struct component_choice *choice, const int64_t *indices,
                            struct set_decomposition *attached);

#endif
