/* Damages sound files at random; each must be refused or read within the promises.
 * With a folder as its argument, it writes the sound files there for the fuzzer instead. */
#include "reader_trial.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { ROUNDS = 200 };

static size_t below(size_t limit) {
    static uint64_t state = 1;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(state >> 33) % limit;
}

static size_t damage(char *bytes, size_t length) {
    static const char *const words[] = {"99999999", "-1      ", "0       ", "1e308", "nan", "\n",
                                        "\t",       "\"",       ",",        "\024",  "=",   "["};
    const char *word = words[below(sizeof words / sizeof *words)];
    size_t at = below(length), way = below(8);
    if (way == 0)
        return at + 1;
    if (way < 4)
        bytes[at] = (char)below(256);
    else
        for (at -= way < 6 ? at % 8 : 0; *word && at < length;) /* EDF's fields are 8 wide */
            bytes[at++] = *word++;
    return length;
}

static int write_seed(const char *folder, enum trial_file file) {
    char bytes[TRIAL_SEED_BYTES], path[4096];
    snprintf(path, sizeof path, "%s/seed-%d", folder, file);
    FILE *stream = fopen(path, "wbe");
    if (!stream)
        return 1;
    fputc((int)file, stream);
    fwrite(bytes, 1, trial_seed(file, bytes), stream);
    return fclose(stream) != 0;
}

/* Fails unless the sound file is read, and a fair share of the damaged ones too. */
static int try_damaged(enum trial_file file) {
    char bytes[TRIAL_SEED_BYTES];
    int taken = 0;
    for (int round = 0; round < ROUNDS; round++) {
        size_t length = trial_seed(file, bytes);
        for (size_t blows = 1 + below(3); blows > 0; blows--)
            length = damage(bytes, length);
        taken += trial_read(file, bytes, length);
    }
    printf("file %d: %d of %d read\n", file, taken, ROUNDS);
    return !trial_read(file, bytes, trial_seed(file, bytes)) || taken < ROUNDS / 20;
}

int main(int argc, char **argv) {
    int failed = 0;
    for (enum trial_file file = 0; file < TRIAL_FILES; file++)
        failed |= argc > 1 ? write_seed(argv[1], file) : try_damaged(file);
    return failed;
}
