/* libFuzzer's entry for the readers. An input's first byte says which file the rest is. */
#include "reader_trial.h"

#include <stdint.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size > 0)
        trial_read((enum trial_file)(data[0] % TRIAL_FILES), (const char *)data + 1, size - 1);
    return 0;
}
