/* The set is a MAT-file of level 5 with a variable for each field, as EEGLAB saves it. */
#include "formats/eeglab/set_writer.h"

#include "base/os/files.h"
#include "formats/eeglab/eeglab_set.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_level5.h"
#include "formats/eeglab/mat_value.h"
#include "formats/eeglab/set_fields.h"
#include "formats/text_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Level 5 allows a variable 2 GiB, with its header. */
#define LARGEST_VARIABLE_BYTES 2000000000

enum status set_check_can_write(struct context *cx, const char *path) {
    (void)cx;
    (void)path;
    return STATUS_OK;
}

bool set_can_hold(const struct input *input, size_t element_bytes) {
    return input->channels * input->frames * input->epochs * (int64_t)element_bytes <=
           LARGEST_VARIABLE_BYTES;
}

/* EEG.etc starts as an empty array, and then becomes a struct. */
static void put_in_etc(struct context *cx, matvar_t *set, const char *name, matvar_t *value) {
    if (!mat_is_struct(mat_member(set, "etc", 0)))
        mat_put(cx, set, "etc", 0, mat_new_struct(cx, 1));
    mat_put(cx, mat_member(set, "etc", 0), name, 0, value);
}

static void empty_members(struct context *cx, matvar_t *parent, const char *prefix) {
    if (!mat_is_struct(parent))
        return;
    char *const *names = Mat_VarGetStructFieldnames(parent);
    for (unsigned f = 0; f < Mat_VarGetNumberOfFields(parent); f++)
        if (strncmp(names[f], prefix, strlen(prefix)) == 0)
            mat_put(cx, parent, names[f], 0, mat_new_empty(cx));
}

/* As pop_runica does, so that no earlier decomposition is lost. */
static void shelve_earlier_decomposition(struct context *cx, matvar_t *set) {
    static const char *const names[][2] = {{"icaweights", "oldicaweights"},
                                           {"icasphere", "oldicasphere"},
                                           {"icachansind", "oldicachansind"}};
    if (mat_count(mat_member(set, "icaweights", 0)) == 0)
        return;
    for (size_t f = 0; f < sizeof names / sizeof *names; f++) {
        matvar_t *field = mat_member(set, names[f][0], 0);
        matvar_t *copy = field ? Mat_VarDuplicate(field, 1) : mat_new_empty(cx);
        matvar_t *older = mat_member(mat_member(set, "etc", 0), names[f][1], 0);
        put_in_etc(cx, set, names[f][1], mat_new_cells(cx, copy, older));
    }
}

static void forget_earlier_components(struct context *cx, matvar_t *set) {
    static const char *const in_etc[] = {"ic_classification", "icaweights_beforerms",
                                         "icasphere_beforerms", "cudaica"};
    for (size_t f = 0; f < sizeof in_etc / sizeof *in_etc; f++)
        mat_drop(cx, set, "etc", in_etc[f]);
    mat_drop(cx, set, "dipfit", "model");
    empty_members(cx, mat_member(set, "reject", 0), "ica");
    empty_members(cx, mat_member(set, "stats", 0), "ica");
    empty_members(cx, mat_member(set, "stats", 0), "comp");
    mat_put(cx, set, "icaact", 0, mat_new_empty(cx));
    mat_put(cx, set, "specicaact", 0, mat_new_empty(cx));
}

static void put_decomposition(struct context *cx, const struct set_contents *contents,
                              matvar_t *set) {
    const struct set_decomposition *ica = &contents->decomposition;
    int64_t n = ica->components, c = n ? ica->channels : 0;
    shelve_earlier_decomposition(cx, set);
    forget_earlier_components(cx, set);
    mat_put(cx, set, "icaweights", 0, mat_new_matrix(cx, ica->weights, n, c));
    mat_put(cx, set, "icasphere", 0, mat_new_matrix(cx, ica->sphere, c, c));
    mat_put(cx, set, "icawinv", 0, mat_new_matrix(cx, ica->maps, c, n));
    mat_put(cx, set, "icachansind", 0, mat_new_indices(cx, ica->indices, c));
    matvar_t *chaninfo = mat_member(set, "chaninfo", 0), *reject = mat_member(set, "reject", 0);
    if (mat_member(chaninfo, "icachansind", 0))
        mat_put(cx, chaninfo, "icachansind", 0, mat_new_indices(cx, ica->indices, c));
    if (mat_is_struct(reject))
        mat_put(cx, reject, "gcompreject", 0, mat_new_matrix(cx, NULL, 1, n));
    if (contents->removed_count > 0)
        mat_put(cx, set, "specdata", 0, mat_new_empty(cx));

    matvar_t *record = mat_new_struct(cx, 1);
    mat_put(cx, record, "results", 0, mat_new_text(cx, contents->results));
    mat_put(cx, record, "removed", 0,
            mat_new_indices(cx, contents->removed, contents->removed_count));
    put_in_etc(cx, set, "cudaica_apply", record);
}

/* BioSig's importer keeps the date as etc.T0. EEGLAB has no place for the line frequency. */
static void put_facts(struct context *cx, const struct set_contents *contents, matvar_t *set) {
    const struct input *input = contents->input;
    const struct date *date = &input->date;
    const double numbers[] = {date->year, date->month,  date->day,
                              date->hour, date->minute, date->second + date->microsecond / 1e6};
    if (date_is_known(*date))
        put_in_etc(cx, set, "T0", mat_new_matrix(cx, numbers, 1, 6));
    if (input->line_frequency > 0)
        put_in_etc(cx, set, "line_frequency", mat_new_number(cx, input->line_frequency));
    if (contents->is_average_referenced)
        mat_put(cx, set, "ref", 0, mat_new_text(cx, "average"));
}

/* The history is MATLAB's code, so each line that is added is a comment. */
static void add_history(struct context *cx, const struct set_contents *contents, matvar_t *set) {
    const matvar_t *old = mat_member(set, "history", 0);
    if (mat_count(old) > 0 && (old->class_type != MAT_C_CHAR || old->dims[0] != 1))
        return;
    const char *earlier = contents->source ? NULL : contents->input->history;
    const char *text = mat_text(cx, old);
    char *lines = context_format(cx, "%s%s", earlier ? earlier : "", contents->history);
    while (text && lines)
        text = context_format(cx, "%s\n%% %s", text, text_next(&lines, "\n"));
    if (text)
        mat_put(cx, set, "history", 0, mat_new_text(cx, text));
}

static void put_samples(struct context *cx, const struct set_contents *contents, const char *path,
                        matvar_t *set) {
    const struct input *input = contents->input;
    const char *companion = contents->companion ? basename(contents->companion) : "";
    mat_put(cx, set, "nbchan", 0, mat_new_number(cx, (double)input->channels));
    mat_put(cx, set, "pnts", 0, mat_new_number(cx, (double)input->frames));
    mat_put(cx, set, "trials", 0, mat_new_number(cx, (double)input->epochs));
    mat_put(cx, set, "data", 0, mat_new_text(cx, companion));
    mat_put(cx, set, "datfile", 0, mat_new_text(cx, companion));
    mat_put(cx, set, "filename", 0, mat_new_text(cx, basename(path)));
    mat_put(cx, set, "filepath", 0, mat_new_text(cx, ""));
    mat_put(cx, set, "saved", 0, mat_new_text(cx, "yes"));
}

/* matio does not check its writes, so errno is the only sign that one failed. */
static int write_failure(void) {
    bool is_of_writing =
        errno == ENOSPC || errno == EDQUOT || errno == EFBIG || errno == EIO || errno == ESPIPE;
    return is_of_writing ? errno : 0;
}

static enum status save(struct context *cx, matvar_t *set, const struct set_contents *contents,
                        struct staged_file *file) {
    const char *staged, *header = context_format(cx, "MATLAB 5.0 MAT-file, %s", contents->stamp);
    if (!header)
        return FAIL_MEMORY(cx);
    TRY(staged_contents(cx, file, &staged));
    errno = 0;
    mat_t *mat = Mat_CreateVer(os_path_for_libraries(staged), header, MAT_FT_MAT5);
    if (!mat)
        return FAIL(cx, STATUS_OUTPUT, "cannot write %s %s: %s", file->key, file->path,
                    strerror(errno));
    char *const *names = Mat_VarGetStructFieldnames(set);
    const char *refused = NULL;
    for (unsigned f = 0; !refused && !write_failure() && f < Mat_VarGetNumberOfFields(set); f++) {
        matvar_t *field = Mat_VarGetStructFieldByIndex(set, f, 0);
        if (!contents->companion && strcmp(names[f], "data") == 0)
            continue;
        free(field->name);
        field->name = strdup(names[f]);
        if (Mat_VarGetSize(field) > LARGEST_VARIABLE_BYTES ||
            Mat_VarWrite(mat, field, MAT_COMPRESSION_NONE) != 0)
            refused = names[f];
    }
    Mat_Close(mat);
    if (write_failure())
        return FAIL(cx, STATUS_OUTPUT, "cannot write %s %s: %s", file->key, file->path,
                    strerror(errno));
    if (refused)
        return FAIL(cx, STATUS_OUTPUT,
                    "cannot write %s %s: its field '%s' is over 2 GB, or cannot be stored",
                    file->key, file->path, refused);
    if (contents->companion)
        return STATUS_OK;
    if (fseeko(file->stream, 0, SEEK_END) != 0)
        return FAIL(cx, STATUS_OUTPUT, "cannot write %s %s: %s", file->key, file->path,
                    strerror(errno));
    mat_level5_begin_samples(file->stream, contents->input, contents->element_bytes);
    return STATUS_OK;
}

static enum status fill(struct context *cx, const struct set_contents *contents, matvar_t *set,
                        const struct staged_file *file) {
    const char *name = basename(file->path);
    name = context_format(cx, "%.*s", (int)(strrchr(name, '.') - name), name);
    if (!name)
        return FAIL_MEMORY(cx);
    if (contents->source) {
        TRY(set_fields_load(cx, contents->source, set));
        matvar_t *replaced = set_fields_amend(cx, contents->input, set);
        if (replaced)
            put_in_etc(cx, set, "event_before_bids", replaced);
    } else {
        set_fields_make(cx, contents->input, name, set);
    }
    put_facts(cx, contents, set);
    add_history(cx, contents, set);
    put_decomposition(cx, contents, set);
    put_samples(cx, contents, file->path, set);
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

/* Saving takes thousands of system calls, as matio seeks back after each value. It needs no lock:
 * a level 5 file involves no HDF5, and all its state is its own. */
enum status set_write(struct context *cx, const struct set_contents *contents,
                      struct staged_file *file) {
    set_lock_matio();
    matvar_t *set = mat_new_struct(cx, 1);
    enum status status = set ? fill(cx, contents, set, file) : FAIL_MEMORY(cx);
    set_unlock_matio();
    if (status == STATUS_OK)
        status = save(cx, set, contents, file);
    set_lock_matio();
    Mat_VarFree(set);
    set_unlock_matio();
    return status;
}
