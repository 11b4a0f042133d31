/* The data of an SVG path, in whole numbers. A page has some 100,000 points, which would take stdio
 * most of its time. */
#ifndef CUDAICA_REPORT_SVG_PATH_H
#define CUDAICA_REPORT_SVG_PATH_H

#include <stdbool.h>
#include <stdio.h>

/* Starts as all zeros. */
struct svg_path {
    size_t length;
    char text[1024];
};

/* Adds a character, and then a number that is not negative. */
void svg_path_add(FILE *page, struct svg_path *path, char before, int number);

/* The first point starts the line. */
void svg_path_add_point(FILE *page, struct svg_path *path, bool is_first, int across, int down);

/* Writes what is still held. */
void svg_path_flush(FILE *page, struct svg_path *path);

#endif
