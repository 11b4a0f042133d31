/* Usage: system [closed | piped TEXT]
 * For Windows: gives cmd the text of the variable LINE, as MATLAB's system() does with its own.
 * wine would quote a line that came as an argument. The command gets our standard streams, or none,
 * or a pipe of Windows's own that holds TEXT. */
#include <stddef.h>
#include <stdio.h>
#include <string.h>

int run_in_cmd(const wchar_t *line) __asm__("_wsystem");
wchar_t *variable(const wchar_t *name) __asm__("_wgetenv");
FILE *open_pipe(const wchar_t *line, const wchar_t *mode) __asm__("_wpopen");
int close_pipe(FILE *pipe) __asm__("_pclose");

int main(int argc, char **argv) {
    const wchar_t *line = variable(L"LINE");
    if (argc == 3 && strcmp(argv[1], "piped") == 0) {
        FILE *pipe = open_pipe(line, L"w");
        return !pipe || fputs(argv[2], pipe) < 0 || close_pipe(pipe) != 0;
    }
    if (argc == 2 && strcmp(argv[1], "closed") == 0) {
        fclose(stdin);
        fclose(stdout);
        fclose(stderr);
    }
    return run_in_cmd(line);
}
