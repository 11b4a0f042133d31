/* The part of reader_trial.c for sets: one with every kind of array is read and copied. */
#include "reader_trial.h"

#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/set_writer.h"

#include <stdlib.h>
#include <string.h>

static matvar_t *new_struct(struct context *cx, const char *name, matvar_t *first,
                            matvar_t *second) {
    matvar_t *pair = mat_new_struct(cx, 2);
    mat_put(cx, pair, name, 0, first);
    mat_put(cx, pair, name, 1, second);
    return pair;
}

size_t trial_seed_set(const char *path, char bytes[TRIAL_SEED_BYTES]) {
    struct context cx = {0};
    double values[] = {1, 2, 3, 4, 5, 6};
    size_t dims[] = {2, 3};
    mat_complex_split_t parts = {values, values};
    mat_sparse_t sparse = {2, (void *)(int[]){0, 1}, 2, (void *)(int[]){0, 1, 1, 2}, 4, 2, &parts};
    matvar_t *set = mat_new_struct(&cx, 1);
    mat_put_number(&cx, set, "nbchan", 0, 2);
    mat_put_number(&cx, set, "pnts", 0, 3);
    mat_put_number(&cx, set, "trials", 0, 1);
    mat_put(&cx, set, "data", 0,
            Mat_VarCreate(NULL, MAT_C_DOUBLE, MAT_T_INT16, 2, dims, values, 0));
    mat_put(&cx, set, "chanlocs", 0,
            new_struct(&cx, "labels", mat_new_text(&cx, "Fp1"), mat_new_empty(&cx)));
    mat_put(&cx, set, "event", 0,
            new_struct(&cx, "latency", mat_new_number(&cx, 2), mat_new_text(&cx, "")));
    mat_put(&cx, set, "icaweights", 0,
            Mat_VarCreate(NULL, MAT_C_DOUBLE, MAT_T_DOUBLE, 2, dims, &parts, MAT_F_COMPLEX));
    mat_put(&cx, set, "icasphere", 0,
            Mat_VarCreate(NULL, MAT_C_SPARSE, MAT_T_DOUBLE, 2, dims, &sparse, MAT_F_COMPLEX));
    mat_put(&cx, set, "history", 0, mat_new_text(&cx, "pop_loadset"));
    matvar_t *etc = mat_new_struct(&cx, 1);
    mat_put(&cx, etc, "T0", 0, mat_new_matrix(&cx, values, 1, 6));
    mat_put(&cx, etc, "oldicasphere", 0, mat_new_cells(&cx, mat_new_struct(&cx, 1), NULL));
    mat_put(&cx, set, "etc", 0, etc);
    set->name = strdup("EEG");

    mat_t *file = Mat_CreateVer(path, "MATLAB 5.0 MAT-file", MAT_FT_MAT5);
    REQUIRE(file && Mat_VarWrite(file, set, MAT_COMPRESSION_NONE) == 0 && Mat_Close(file) == 0);
    Mat_VarFree(set);
    context_release(&cx);
    FILE *stream = fopen(path, "rbe");
    REQUIRE(stream);
    size_t length = fread(bytes, 1, TRIAL_SEED_BYTES, stream);
    REQUIRE(feof(stream) && fclose(stream) == 0);
    return length;
}

static enum status copy(struct context *cx, const char *path, const struct recording *recording) {
    struct set_contents contents = {
        &recording->input, recording->element_bytes, path, "o.fdt", .stamp = "", .results = "",
        .history = ""};
    struct staged_file file = {0};
    REQUIRE(staged_open(cx, &file, "-o", context_format(cx, "%s.set", path)) == STATUS_OK);
    enum status status = set_write(cx, &contents, &file);
    staged_close(&file);
    return status;
}

bool trial_read_set(const char *path) {
    struct context cx = {.workers = 1};
    struct declaration declared = {.path = path, .epochs = 1, .channels = "all"};
    struct recording recording;
    enum status status = recording_describe(&cx, &declared, &recording);
    if (status == STATUS_OK && (status = recording_read(&cx, &recording)) == STATUS_OK) {
        recording_release(&recording);
        status = copy(&cx, path, &recording);
    }
    REQUIRE(status == STATUS_OK || *cx.messages.failure);
    context_release(&cx);
    return status == STATUS_OK;
}
