#include "report/svg_path.h"

void svg_path_flush(FILE *page, struct svg_path *path) {
    fwrite(path->text, 1, path->length, page);
    path->length = 0;
}

void svg_path_add(FILE *page, struct svg_path *path, char before, int number) {
    char digits[12];
    size_t count = 0;
    do
        digits[count++] = (char)('0' + number % 10);
    while ((number /= 10) > 0);
    if (path->length + count >= sizeof path->text)
        svg_path_flush(page, path);
    path->text[path->length++] = before;
    while (count > 0)
        path->text[path->length++] = digits[--count];
}

void svg_path_add_point(FILE *page, struct svg_path *path, bool is_first, int across, int down) {
    svg_path_add(page, path, is_first ? 'M' : ' ', across);
    svg_path_add(page, path, ' ', down);
}
