/* For Windows: holds a file open as Excel does, so that others may only read it, until standard
 * input ends. It says when it has the file. */
#include <stdio.h>

#define DENY_WRITING 0x20
FILE *open_shared(const char *path, const char *mode, int sharing) __asm__("_fsopen");

int main(int argc, char **argv) {
    if (argc != 2 || !open_shared(argv[1], "ab", DENY_WRITING))
        return 1;
    puts("held");
    fflush(stdout);
    return getchar() != EOF;
}
