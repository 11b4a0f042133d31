/* The table of the library's options, and the handle that holds their values. */
#ifndef CUDAICA_API_OPTIONS_H
#define CUDAICA_API_OPTIONS_H

#include "base/setting.h"
#include "core/data.h"
#include "core/decomposition.h"

enum { MOST_OPTIONS = 64 }; /* the bits of `stated` */

struct option_row {
    const char *name;
    struct setting setting;
    const char *fallback; /* the default */
    const char *help;
};

/* Ends with a null name. */
extern const struct option_row option_rows[];

struct cudaica_options {
    struct options values;
    struct arena texts; /* of the values */
    bool was_checked;   /* by cudaica_check, and not changed since */
    cudaica_message_callback *on_message;
    cudaica_begin_callback *on_begin;
    cudaica_progress_callback *on_progress;
    cudaica_cancel_callback *on_cancel;
    cudaica_state_callback *on_restore, *on_save;
    void *message_user, *begin_user, *progress_user, *cancel_user, *state_user;
};

/* The options themselves or, for null, the defaults. */
const cudaica_options *options_or_defaults(const cudaica_options *options);

/* In any letter case; null if unknown. */
const struct option_row *option_find(const char *name);

enum status options_set(struct context *cx, struct options *options, const char *name,
                        const char *text);

/* The value of an option that is a number. */
double options_number(const struct options *options, const char *name);

/* Checks the options, and replaces the values that stand for "choose for me": all of them given a
 * shape, and without one those that need none. What the solver does not heed takes its default. */
enum status options_resolve(struct context *cx, struct options *options, const struct data *shape);

/* Replaces the values that training itself has changed: a rate that blew up, and the rule. */
void options_take_outcome(struct options *options, const struct training_outcome *outcome);

#endif
