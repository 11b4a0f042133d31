#include "cli/progress_bar.h"

#include "base/context.h"

#include <stdio.h>

enum { BAR_WIDTH = 20 };
#define SECONDS_BETWEEN_DRAWS 0.1
#define ERASE_REST_OF_LINE "\033[K"

void progress_bar_draw(struct progress_bar *bar, double share, const char *words) {
    double now = monotonic_seconds();
    if (now - bar->drawn < SECONDS_BETWEEN_DRAWS)
        return;
    fputs("\r[", stdout);
    for (int cell = 0; cell < BAR_WIDTH; cell++)
        putchar(cell < share * BAR_WIDTH ? '#' : '.');
    printf("] %s" ERASE_REST_OF_LINE, words);
    fflush(stdout);
    *bar = (struct progress_bar){now, true};
}

void progress_bar_clear(struct progress_bar *bar) {
    if (bar->is_showing)
        fputs("\r" ERASE_REST_OF_LINE, stdout);
    bar->is_showing = false;
    fflush(stdout);
}
