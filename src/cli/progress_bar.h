/* A bar on a terminal, with a few words after it, which is drawn again and again on one line. */
#ifndef CUDAICA_CLI_PROGRESS_BAR_H
#define CUDAICA_CLI_PROGRESS_BAR_H

#include <stdbool.h>

/* Starts as all zeros. */
struct progress_bar {
    double drawn; /* when */
    bool is_showing;
};

/* Draws it, unless it has only just been drawn. `share` is from 0 to 1. */
void progress_bar_draw(struct progress_bar *bar, double share, const char *words);

/* Comes before any other output. It also flushes, so that messages keep their order. */
void progress_bar_clear(struct progress_bar *bar);

#endif
