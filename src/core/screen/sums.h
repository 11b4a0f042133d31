/* All that the screening knows of a recording: sums over spans of its samples, as they were
 * recorded. Nothing is filtered first. A span is taken about its own mean, which hides offsets and
 * drift, and keeps a step from ringing. The functions here are the plain versions; a back end may
 * make the same sums where it holds the samples. */
#ifndef CUDAICA_CORE_SCREEN_SUMS_H
#define CUDAICA_CORE_SCREEN_SUMS_H

#include "core/data.h"
#include "core/screen/spans.h"

/* Where the sums come from. The screening asks for `channels` and `windows` over all samples once
 * each. Its other requests cover a bounded part of the recording, whatever its length. */
struct summer {
    /* Fills in count x channels. */
    enum status (*channels)(const struct summer *summer, struct context *cx,
                            const struct sample_span *spans, int64_t count,
                            struct channel_sums *sums);

    /* Fills in `count` sums, and marks[t] for each sample t in a span, unless `marks` is null.
     * Where left[0] is at most `quiet`, the other entries of `left` may just repeat it. */
    enum status (*windows)(const struct summer *summer, struct context *cx,
                           const struct sample_span *spans, int64_t count,
                           const struct yardstick *yardstick, float quiet, struct window_sums *sums,
                           uint8_t *marks);

    /* Fills in channels x channels: the sum over the spans of v v', where v is the mean of each
     * `box` samples in turn, less the mean of those in its span. Samples after a span's last whole
     * box are not used. A v that is not finite counts as 0. Never asked of all samples. */
    enum status (*products)(const struct summer *summer, struct context *cx,
                            const struct sample_span *spans, int64_t count, int box,
                            double *products);
    const void *samples;
};

/* Makes the sums on the host. Needs BLAS. */
struct summer host_summer(const struct data *data);

#endif
