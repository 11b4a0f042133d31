/* The list after --remove: numbers, ranges, and labels with their thresholds. */
#ifndef CUDAICA_COMPONENT_LIST_H
#define CUDAICA_COMPONENT_LIST_H

#include "cudaica.h"
#include "results/results.h"

struct removal_rule {
    bool names_labels, names_numbers;
    double thresholds[LABELS]; /* 0 for a label that is not named */
    bool is_named[CUDAICA_MAX_CHANNELS];
    int64_t lowest, highest; /* of the numbers */
};

enum status removal_rule_read(struct context *cx, const char *list, struct removal_rule *rule);
enum status removal_rule_check_range(struct context *cx, const struct removal_rule *rule,
                                     int64_t components);

/* The label for which the rule removes a component, or -1. */
int removal_rule_label(const struct removal_rule *rule, const struct results *results,
                       int64_t component);

/* Indices from 0, ascending. */
struct component_choice {
    int64_t *removed, *kept;
    int64_t removed_count, kept_count;
};

/* A null list removes nothing. */
enum status components_choose(struct context *cx, const char *list, const struct results *results,
                              struct component_choice *choice);

#endif
