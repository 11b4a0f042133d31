#include "raw_file.h"

#include "parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum status raw_file_size(struct context *cx, const char *key, const char *path, int64_t *bytes) {
    struct stat file;
    if (stat(path, &file) != 0 || access(path, R_OK) != 0)
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path, strerror(errno));
    if (!S_ISREG(file.st_mode))
        return FAIL(cx, STATUS_DATA, "%s %s is %s", key, path,
                    S_ISDIR(file.st_mode) ? "a directory" : "not a regular file");
    if (file.st_size == 0)
        return FAIL(cx, STATUS_DATA, "%s %s is empty", key, path);
    *bytes = file.st_size;
    return STATUS_OK;
}

enum { PIECE_BYTES = 8 << 20, ENDS_EARLY = -1 };

struct reading {
    int descriptor;
    int64_t offset, bytes;
    char *buffer;
    _Atomic int failure; /* an errno, or ENDS_EARLY */
};

static void read_piece(void *shared, int64_t piece, int worker) {
    struct reading *reading = shared;
    int64_t at = piece * PIECE_BYTES;
    int64_t end = at + PIECE_BYTES < reading->bytes ? at + PIECE_BYTES : reading->bytes;
    (void)worker;
    while (at < end && !reading->failure) {
        ssize_t got = pread(reading->descriptor, reading->buffer + at, (size_t)(end - at),
                            reading->offset + at);
        if (got > 0)
            at += got;
        else if (got == 0 || errno != EINTR)
            reading->failure = got ? errno : ENDS_EARLY;
    }
}

/* In pieces on several threads, because page faults take longer than the reading itself. */
enum status raw_file_read(struct context *cx, const char *key, const char *path, int64_t offset,
                          int64_t bytes, void *buffer) {
    struct reading reading = {open(path, O_RDONLY | O_CLOEXEC), offset, bytes, buffer, 0};
    if (reading.descriptor < 0)
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path, strerror(errno));
    parallel_for(parallel_share(cx), (bytes + PIECE_BYTES - 1) / PIECE_BYTES, read_piece, &reading);
    close(reading.descriptor);
    if (reading.failure)
        return FAIL(cx, STATUS_DATA, "cannot read %s %s: %s", key, path,
                    reading.failure == ENDS_EARLY ? "it ends early" : strerror(reading.failure));
    return STATUS_OK;
}

struct exponents {
    double count, sum, squares;
};

static double spread(const struct exponents *seen) {
    double mean = seen->sum / fmax(seen->count, 1);
    return sqrt(fmax(seen->squares / fmax(seen->count, 1) - mean * mean, 0));
}

/* Read as a float32, the low word of a float64 has a random exponent (a spread of 50 or more),
 * or is empty but for three bits where the value was widened from a float32. */
bool raw_looks_like_float32(const void *elements, int64_t pairs) {
    const uint32_t below_widened_float = (1U << 29) - 1, not_finite = 0xFF;
    struct exponents seen[2] = {{0}};
    for (int64_t i = 0; i < 2 * pairs; i++) {
        uint32_t word;
        memcpy(&word, (const char *)elements + i * (int64_t)sizeof word, sizeof word);
        uint32_t exponent = word >> 23 & 0xFF;
        if (exponent == not_finite)
            return false;
        if (word & below_widened_float) {
            seen[i % 2].count += 1;
            seen[i % 2].sum += exponent;
            seen[i % 2].squares += exponent * exponent;
        }
    }
    return 4 * seen[0].count > seen[1].count && spread(&seen[0]) < spread(&seen[1]) + 20;
}
