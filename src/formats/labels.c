#include "formats/labels.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

void label_core(const char *label, char core[LABEL_BYTES]) {
    label += strspn(label, " ");
    if (strncasecmp(label, "EEG", 3) == 0 && label[3] && strchr(" _-:.", label[3]))
        label += 4 + strspn(label + 4, " ");
    size_t length = strnlen(label, LABEL_BYTES - 1);
    if (length > 4 && strchr(" _-:", label[length - 4]) &&
        strncasecmp(label + length - 3, "REF", 3) == 0)
        length -= 4;
    while (length > 0 && strchr(". ", label[length - 1]))
        length--;
    for (size_t i = 0; i < length; i++)
        core[i] = (char)toupper((unsigned char)label[i]);
    core[length] = '\0';
}

bool labels_match(const char *one, const char *other) {
    char a[LABEL_BYTES], b[LABEL_BYTES];
    label_core(one, a);
    label_core(other, b);
    return strcmp(a, b) == 0;
}

enum status labels_find(struct context *cx, const struct input *input, const char *const *wanted,
                        int64_t count, int64_t *found) {
    bool *taken = context_alloc(cx, input->channels, sizeof *taken);
    char(*cores)[LABEL_BYTES] = context_alloc(cx, input->channels, sizeof *cores);
    if (!taken || !cores)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < input->channels; i++)
        label_core(input->sensors[i].label, cores[i]);
    for (int64_t k = 0; k < count; k++)
        found[k] = -1;
    for (int loosely = 0; loosely < 2; loosely++)
        for (int64_t k = 0; k < count; k++) {
            char core[LABEL_BYTES];
            label_core(wanted[k], core);
            for (int64_t i = 0; i < input->channels && found[k] < 0; i++)
                if (!taken[i] && (loosely ? strcmp(cores[i], core)
                                          : strcmp(input->sensors[i].label, wanted[k])) == 0) {
                    taken[i] = true;
                    found[k] = i;
                }
        }
    return STATUS_OK;
}
