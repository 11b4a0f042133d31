#include "results/replacing.h"

#include "base/counts.h"
#include "base/linalg.h"
#include "base/os/files.h"
#include "formats/joined.h"
#include "formats/raw_file.h"
#include "results/matching.h"

#include <cblas.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

#define STAMP_WORDS "written by " PACKAGE_NAME " from recording "
#define ADVICE "give -o another name, or add --force to replace it"
#define ROUNDING 1e-5 /* well above that of float32 files */

enum { BLOCK_COUNT = 16, BLOCK_BYTES = 4096, STAMPED_BYTES = 512, LONGEST_PAGE_BYTES = 1 << 28 };

static enum status add_blocks(struct context *cx, const char *path, uLong *crc) {
    Bytef block[BLOCK_BYTES];
    int64_t bytes;
    TRY(raw_file_size(cx, "the recording", path, &bytes));
    int64_t length = smaller(bytes, BLOCK_BYTES);
    *crc = crc32_z(*crc, (const Bytef *)&bytes, sizeof bytes);
    for (int64_t k = 0; k < BLOCK_COUNT; k++) {
        TRY(raw_file_read(cx, "the recording", path, (bytes - length) * k / (BLOCK_COUNT - 1),
                          length, block));
        *crc = crc32_z(*crc, block, (size_t)length);
    }
    return STATUS_OK;
}

enum status stamp_of(struct context *cx, const struct input *input, const char **stamp) {
    uLong crc = 0;
    for (int64_t r = 0; r < input->runs; r++)
        TRY(add_blocks(
            cx, input->joined ? input->joined[r].recording.input.samples_file : input->samples_file,
            &crc));
    *stamp = context_format(cx, STAMP_WORDS "%08lx", crc);
    return *stamp ? STATUS_OK : FAIL_MEMORY(cx);
}

bool replacing_is_harmless(const char *path) {
    struct os_facts facts = path ? os_facts_of(path) : (struct os_facts){.kind = OS_MISSING};
    return facts.kind != OS_FILE || facts.bytes == 0;
}

static bool holds_text(const char *path, int64_t most_bytes, const char *text) {
    struct context quiet = {0};
    int64_t bytes = smaller(os_facts_of(path).bytes, most_bytes), length = (int64_t)strlen(text);
    char *opening = replacing_is_harmless(path) ? NULL : context_alloc(&quiet, bytes, 1);
    bool found = false;
    if (opening && length && raw_file_read(&quiet, "", path, 0, bytes, opening) == STATUS_OK)
        for (int64_t at = 0; at + length <= bytes && !found; at++)
            found = opening[at] == *text && memcmp(opening + at, text, (size_t)length) == 0;
    context_release(&quiet);
    return found;
}

static enum status fail_unknown(struct context *cx, const char *path) {
    return FAIL(cx, STATUS_OUTPUT,
                "%s exists, and is not known to be cudaica's output for this recording; " ADVICE,
                path);
}

enum status replacing_check(struct context *cx, const char *stamp, const char *main,
                            struct paths companions) {
    if (holds_text(main, STAMPED_BYTES, stamp))
        return STATUS_OK;
    if (holds_text(main, STAMPED_BYTES, STAMP_WORDS))
        return FAIL(cx, STATUS_OUTPUT, "%s was made from another recording; " ADVICE, main);
    if (!replacing_is_harmless(main))
        return fail_unknown(cx, main);
    for (int64_t i = 0; i < companions.count; i++)
        if (!replacing_is_harmless(companions.items[i]))
            return fail_unknown(cx, companions.items[i]);
    return STATUS_OK;
}

/* Whether each component of the `old` sample is the recording's, or has been removed. */
static bool is_cleaned(const struct results *results, const double *sample, const double *old) {
    int64_t c = results->channels;
    if (!isfinite(cblas_ddot((int)c, sample, 1, sample, 1)))
        return true;
    for (const double *row = results->unmixing; row < results->unmixing + results->components * c;
         row += c) {
        double size = 0, before = 0, after = 0;
        for (int64_t i = 0; i < c; i++) {
            size += fabs(row[i]) * (fabs(sample[i]) + fabs(old[i]));
            before += row[i] * sample[i];
            after += row[i] * old[i];
        }
        if (!(fmin(fabs(after), fabs(after - before)) <= ROUNDING * size))
            return false;
    }
    return true;
}

enum status replacing_check_floats(struct context *cx, const struct results *results,
                                   const struct selection *selection, const char *path,
                                   size_t element_bytes) {
    const struct recording *recording = selection->recording;
    int64_t sample_bytes = recording->channels * (int64_t)element_bytes;
    if (replacing_is_harmless(path))
        return STATUS_OK;
    if (os_facts_of(path).bytes != recording->samples * sample_bytes)
        return fail_unknown(cx, path);
    void *stored = context_doubles(cx, recording->channels);
    double *sample = context_doubles(cx, results->channels);
    double *old = context_doubles(cx, results->channels);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < PROBE_COUNT; k++) {
        int64_t place = (recording->samples - 1) * k / (PROBE_COUNT - 1);
        TRY(selection_read(cx, selection, place, 1, stored, sample));
        TRY(raw_file_read(cx, "the output", path, place * sample_bytes, sample_bytes, stored));
        for (int64_t i = 0; i < results->channels; i++)
            old[i] = element_bytes == sizeof(float) ? ((float *)stored)[selection->indices[i]]
                                                    : ((double *)stored)[selection->indices[i]];
        if (!is_cleaned(results, sample, old))
            return fail_unknown(cx, path);
    }
    return STATUS_OK;
}

/* For reports before release 0.3, which have no stamp. */
static bool has_checksum_of(struct context *quiet, const struct results *earlier,
                            const struct recording *recording) {
    struct recording all = *recording;
    struct selection selection = {&all, .channels = earlier->channels};
    int64_t *indices = NULL;
    uint32_t checksum;
    all.channels = all.input.channels;
    all.used = NULL;
    bool is_read = all.samples == earlier->input.frames * earlier->input.epochs &&
                   channels_match(quiet, earlier, "", &all.input, &indices) == STATUS_OK &&
                   pieces_open(quiet, &all, &selection.pieces) == STATUS_OK;
    selection.indices = indices;
    is_read =
        is_read && selection_checksum(quiet, &selection, 0, all.samples, &checksum) == STATUS_OK;
    pieces_close(selection.pieces);
    return is_read && strcmp(checksum_text(quiet, checksum), earlier->input_checksum) == 0;
}

/* A recording that was edited in its place is the same one, and so is one that was moved. */
static bool is_same_recording(struct context *quiet, const struct results *earlier,
                              const struct recording *recording, const char *stamp) {
    const struct input *input = &recording->input;
    bool is_in_place = earlier->run_count == input->runs;
    for (int64_t r = 0; r < input->runs && is_in_place; r++)
        is_in_place = paths_are_one_file(earlier->runs[r].stated_path, input->run_files.items[r]);
    if (is_in_place)
        return true;
    return *earlier->stamp ? strcmp(earlier->stamp, stamp) == 0
                           : has_checksum_of(quiet, earlier, recording);
}

/* The first file that is not the report's own, or null. A job that was killed may leave only some
 * of its files, and then their sizes must do. */
static const char *find_stranger(struct context *quiet, struct results *earlier,
                                 const struct result_files *files) {
    int64_t row_bytes = earlier->channels * (earlier->wide ? 8 : 4);
    const char *paths[] = {files->weights, files->sphere, files->maps};
    const int64_t rows[] = {earlier->components, earlier->channels, earlier->components};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++)
        if (!replacing_is_harmless(paths[i]) && os_facts_of(paths[i]).bytes != rows[i] * row_bytes)
            return paths[i];
    if (!replacing_is_harmless(files->page) &&
        !holds_text(files->page, LONGEST_PAGE_BYTES, earlier->input_checksum))
        return files->page;
    if (replacing_is_harmless(files->weights) || replacing_is_harmless(files->sphere))
        return NULL;
    earlier->weights_file = files->weights;
    earlier->sphere_file = files->sphere;
    if (results_read_unmixing(quiet, earlier) != STATUS_OK)
        return files->weights;
    bool has_own_maps = replacing_is_harmless(files->maps) ||
                        results_read_maps(quiet, files->maps, earlier) == STATUS_OK;
    return has_own_maps ? NULL : files->maps;
}

static enum status check_against(struct context *cx, struct context *quiet,
                                 const struct recording *recording,
                                 const struct result_files *files, const char *witness) {
    const char *paths[] = {files->weights, files->report, files->sphere, files->maps, files->page};
    const char *there = NULL, *stamp;
    for (size_t i = 0; i < sizeof paths / sizeof *paths && !there; i++)
        there = replacing_is_harmless(paths[i]) ? NULL : paths[i];
    if (!there)
        return STATUS_OK;
    struct results earlier;
    if (replacing_is_harmless(witness) ||
        results_load_report(quiet, witness, &earlier) != STATUS_OK)
        return fail_unknown(cx, replacing_is_harmless(files->report) ? there : files->report);
    TRY(stamp_of(cx, &recording->input, &stamp));
    if (!is_same_recording(quiet, &earlier, recording, stamp))
        return FAIL(cx, STATUS_OUTPUT, "%s is the result of another recording, %s%s; " ADVICE,
                    there, earlier.runs[0].name, earlier.run_count > 1 ? " and other runs" : "");
    TRY(linalg_enter(cx));
    const char *stranger = find_stranger(quiet, &earlier, files);
    linalg_leave();
    return stranger ? fail_unknown(cx, stranger) : STATUS_OK;
}

enum status replacing_check_results(struct context *cx, const struct recording *recording,
                                    const struct result_files *files, const char *witness) {
    struct context quiet = {0};
    enum status status = check_against(cx, &quiet, recording, files, witness);
    if (quiet.arena.exhausted)
        status = FAIL_MEMORY(cx);
    context_release(&quiet);
    return status;
}

bool replacing_finds_own_maps(const char *maps, const char *weights, const char *sphere) {
    struct context quiet = {0};
    struct results earlier;
    bool are_own = !replacing_is_harmless(maps) && !replacing_is_harmless(weights) &&
                   !replacing_is_harmless(sphere) &&
                   results_load_pair(&quiet, weights, sphere, &earlier) == STATUS_OK &&
                   results_read_maps(&quiet, maps, &earlier) == STATUS_OK;
    context_release(&quiet);
    return are_own;
}
