/* BrainVision's header and markers, for a file of float32 samples with the channel varying fastest.
 */
#ifndef CUDAICA_BRAINVISION_WRITER_H
#define CUDAICA_BRAINVISION_WRITER_H

#include "formats/recording.h"

#include <stdio.h>

struct brainvision_contents {
    const struct input *input; /* with labels and a rate */
    const char *samples_file, *marker_file;
    const char *stamp, *history; /* one line each */
};

void brainvision_write_header(struct context *cx, const struct brainvision_contents *contents,
                              FILE *stream);
void brainvision_write_markers(const struct brainvision_contents *contents, FILE *stream);

#endif
