/* For Windows: gives cmd the text of the variable LINE, as MATLAB's system() does with its own.
 * wine would quote a line that came as an argument. */
#include <stddef.h>

int run_in_cmd(const wchar_t *line) __asm__("_wsystem");
wchar_t *variable(const wchar_t *name) __asm__("_wgetenv");

int main(void) {
    return run_in_cmd(variable(L"LINE"));
}
