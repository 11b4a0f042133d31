/* The files have no headers, and are column-major float64 whatever the type of the data. */
#include "job/amica_folder.h"

#include "base/os/files.h"
#include "job/keys.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#define KEY "AmicaFolder"

/* Errors of writing are left in the stream. */
struct model_file {
    const struct fit *result;
    const char *item; /* of the result */
    FILE *stream;
};

static void put(const struct model_file *file, double value) {
    fwrite(&value, sizeof value, 1, file->stream);
}

/* A row for each component becomes a column. */
static void put_by_rows(const struct model_file *file) {
    int64_t rows, columns;
    const double *values = cudaica_array(file->result->all, file->item, &rows, &columns);
    for (int64_t k = 0; k < rows * columns; k++)
        put(file, values[k]);
}

/* Rows of zeros make the matrix square. */
static void put_square(const struct model_file *file) {
    int64_t rows, columns;
    const double *values = cudaica_array(file->result->all, file->item, &rows, &columns);
    for (int64_t j = 0; j < columns; j++)
        for (int64_t i = 0; i < columns; i++)
            put(file, i < rows ? values[i * columns + j] : 0);
}

static void put_model_share(const struct model_file *file) {
    put(file, 1);
}

/* The densities' locations hold any offset that rejection leaves. */
static void put_centres(const struct model_file *file) {
    for (int64_t k = 0; k < file->result->components; k++)
        put(file, 0);
}

static void put_density_numbers(const struct model_file *file) {
    for (int32_t number = 1; number <= file->result->components; number++)
        fwrite(&number, sizeof number, 1, file->stream);
}

/* The model's and the total, which are the same. Zeros mark a sample that was not used. */
static void put_sample_likelihood(const struct model_file *file, double value) {
    for (int copy = 0; copy < 2; copy++)
        put(file, isnan(value) ? 0 : value);
}

/* Decimated samples do not line up with the recording's, so they get none. */
static void put_sample_likelihoods(const struct model_file *file) {
    const struct fit *result = file->result;
    int64_t count, gap_count;
    const double *values = cudaica_array(result->all, file->item, &count, NULL);
    const double *gaps = cudaica_array(result->all, "left_out", &gap_count, NULL);
    for (int64_t gap = 0; gap < gap_count; gap++)
        count += (int64_t)(gaps[3 * gap + 1] - gaps[3 * gap]);
    if (count != result->samples)
        return;
    for (int64_t t = 0, gap = 0; t < result->samples; t++) {
        while (gap < gap_count && gaps[3 * gap + 1] <= (double)t)
            gap++;
        bool is_left_out = gap < gap_count && gaps[3 * gap] <= (double)t;
        put_sample_likelihood(file, is_left_out ? NAN : *values++);
    }
}

/* Replaces what the original program may have left here, which would not fit the rest. */
static void put_nothing(const struct model_file *file) {
    (void)file;
}

static const struct {
    const char *name;
    void (*write)(const struct model_file *file);
    const char *item;
} contents[AMICA_FILES] = {
    {"S", put_square, "reducing_sphere"},
    {"mean", put_by_rows, "means"},
    {"gm", put_model_share, NULL},
    {"c", put_centres, NULL},
    {"alpha", put_by_rows, "densities.alpha"},
    {"mu", put_by_rows, "densities.mu"},
    {"sbeta", put_by_rows, "densities.beta"},
    {"rho", put_by_rows, "densities.rho"},
    {"comp_list", put_density_numbers, NULL},
    {"LL", put_by_rows, "history.log_likelihood"},
    {"LLt", put_sample_likelihoods, "sample_log_likelihoods"},
    {"nd", put_nothing, NULL},
    {"W", put_square, "square_weights"},
};

static bool leads_to(struct context *cx, const char *path, const char *destination) {
    char *resolved;
    return path && destination && staged_resolve(cx, KEY, path, &resolved) == STATUS_OK &&
           os_compare_paths(resolved, destination) == 0;
}

/* Only the last file was checked before training. */
static enum status check_spares(struct context *cx, const struct job *job,
                                const struct staged_file *file) {
    bool clashes = leads_to(cx, job->script_file, file->destination) ||
                   leads_to(cx, job->log_file, file->destination);
    for (int64_t i = 0; i < job->input_files.count; i++)
        clashes |= leads_to(cx, job->input_files.items[i], file->destination);
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        clashes |= !key->folder_mark && leads_to(cx, key_path(job, key), file->destination);
    if (clashes)
        return FAIL(cx, STATUS_OUTPUT,
                    KEY " would overwrite %s, which the job also uses; give it a folder of its own",
                    file->path);
    return STATUS_OK;
}

enum status amica_folder_stage(struct context *cx, const struct job *job, const struct fit *result,
                               struct staged_file *files, bool *made_folder) {
    const char *folder = job->amica_folder.path;
    if (!fit_array(result, "densities.alpha")) {
        context_note(cx, KEY " is not written: it needs 'algorithm amica'");
        return STATUS_OK;
    }
    *made_folder = os_make_folder(folder);
    if (!*made_folder && errno != EEXIST)
        return FAIL(cx, STATUS_OUTPUT, "cannot make " KEY " %s: %s", folder, strerror(errno));
    for (int i = 0; i < AMICA_FILES; i++) {
        const char *path = context_format(cx, "%s/%s", folder, contents[i].name);
        if (!path)
            return FAIL_MEMORY(cx);
        TRY(staged_open(cx, &files[i], KEY, path));
        TRY(check_spares(cx, job, &files[i]));
        contents[i].write(&(struct model_file){result, contents[i].item, files[i].stream});
    }
    return STATUS_OK;
}
