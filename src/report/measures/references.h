/* The EOG and ECG channels, with which the components are compared. */
#ifndef CUDAICA_REPORT_REFERENCES_H
#define CUDAICA_REPORT_REFERENCES_H

#include "report/measures/timeline.h"

enum { MOST_REFERENCES = 8 };
enum organ { ORGAN_NONE, ORGAN_EYE, ORGAN_HEART };

struct references {
    int64_t count;
    int64_t channel[MOST_REFERENCES]; /* its index in the input */
    enum organ organ[MOST_REFERENCES];
    float *signals; /* count x samples, prepared and standardised */
};

/* By the channel's type, or else its label. */
enum organ sensor_organ(const struct sensor *sensor);

/* Takes them whether or not they are used. Those that cannot be read cost a note, not the job. */
enum status references_read(struct context *cx, const struct recording *recording,
                            const struct timeline *timeline, struct references *references);

#endif
