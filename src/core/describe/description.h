/* All that is said of the components, for choosing among them: measures, hints, labels and dipoles.
 * Each call belongs between linalg_enter and linalg_leave, and no figure depends on the threads. */
#ifndef CUDAICA_DESCRIBE_DESCRIPTION_H
#define CUDAICA_DESCRIBE_DESCRIPTION_H

#include "core/describe/dipoles.h"
#include "core/describe/hints.h"
#include "core/describe/labels.h"

/* The components, in their final order. */
struct described {
    struct timeline timeline;
    double highpass;               /* the training's cutoff; 0 for none */
    const struct data *references; /* may be null */
    int64_t components;
    const double *weights; /* components x components: of a sphered sample, for a variance of 1 */
    const double *deviations, *variance_shares, *mixing;
};

struct description {
    struct described of;
    struct component_measures *measures;
    struct hints *hints;
    struct scalp scalp;
    struct dipole *dipoles; /* unless the scalp has a refusal */
    struct labelling labelling;

    struct references references;
    struct spectrum_plan spectrum;
    struct time_course_plan time_course;
    struct signal_plan plan;
    struct signal_sums totals; /* with the logarithms of the medians, times their windows */
    int64_t mean_windows, median_windows;
};

/* Whatever it returns, the caller ends by releasing `labelling.model`. */
enum status description_begin(struct context *cx, const struct described *described,
                              struct description *description);

/* Adds a trainer whose samples are the timeline's rows from `first_row` on. Usually it holds them
 * all. Otherwise ICLabel's median spectrum becomes the geometric mean of the trainers' medians. The
 * memory comes from the trainer's context. */
enum status description_add(struct description *description, struct trainer *trainer,
                            int64_t first_row);

/* The trainer lends its context and its device, and may hold any samples. */
enum status description_finish(struct description *description, struct trainer *trainer);

#endif
