#include "job/outputs.h"

#include "base/os/files.h"
#include "formats/staged_file.h"
#include "job/amica_folder.h"
#include "job/fingerprint.h"
#include "job/library.h"
#include "job/report_plan.h"

#include <float.h>
#include <math.h>

enum { CHUNK_VALUES = 1 << 18 };

struct writer {
    struct context *cx;
    const struct job *job;
    struct report *report;
    const struct fit *result;
    const cudaica_dataset *dataset;
    struct staged_file *file;
    double *values; /* CHUNK_VALUES each */
    float *narrowed;
};

/* Writes the first `count` of the writer's values. */
static enum status write_values(const struct writer *writer, int64_t count) {
    bool wide = writer->job->doublewrite;
    for (int64_t i = 0; i < count; i++) {
        if (!(fabs(writer->values[i]) <= (wide ? DBL_MAX : FLT_MAX)))
            return FAIL(writer->cx, STATUS_DATA,
                        "%s would hold a value that is not finite in %s; rescale the data",
                        writer->file->key, wide ? "float64" : "float32");
        if (!wide)
            writer->narrowed[i] = (float)writer->values[i];
    }
    return staged_write(writer->cx, writer->file,
                        wide ? (const void *)writer->values : writer->narrowed,
                        (size_t)count * (wide ? sizeof(double) : sizeof(float)));
}

static enum status write_by_columns(const struct writer *writer, const double *matrix, int64_t rows,
                                    int64_t columns) {
    for (int64_t j = 0; j < columns; j++) {
        for (int64_t i = 0; i < rows; i++)
            writer->values[i] = matrix[i * columns + j];
        TRY(write_values(writer, rows));
    }
    return STATUS_OK;
}

static enum status write_weights(const struct writer *writer) {
    const struct fit *result = writer->result;
    return write_by_columns(writer, fit_array(result, "weights"), result->components,
                            result->channels);
}

static enum status write_sphere(const struct writer *writer) {
    const struct fit *result = writer->result;
    return write_by_columns(writer, fit_array(result, "sphere"), result->channels,
                            result->channels);
}

static enum status write_mixing(const struct writer *writer) {
    const struct fit *result = writer->result;
    return write_by_columns(writer, result->mixing, result->channels, result->components);
}

static enum status write_bias(const struct writer *writer) {
    return write_by_columns(writer, fit_array(writer->result, "bias"), writer->result->components,
                            1);
}

static enum status write_signs(const struct writer *writer) {
    for (int64_t i = 0; i < writer->result->components; i++) {
        int32_t sub_gaussian = writer->result->signs[i] < 0;
        if (writer->job->dialect == DIALECT_CUDAICA)
            TRY(staged_write(writer->cx, writer->file, &sub_gaussian, sizeof sub_gaussian));
        else
            fputs(sub_gaussian ? "-1\n" : "1\n", writer->file->stream);
    }
    return STATUS_OK;
}

static enum status write_activations(const struct writer *writer) {
    int64_t n = writer->result->components, samples = writer->result->samples;
    for (int64_t first = 0; first < samples; first += CHUNK_VALUES / n) {
        int64_t count = samples - first < CHUNK_VALUES / n ? samples - first : CHUNK_VALUES / n;
        TRY(from_library(writer->cx, cudaica_activations(writer->dataset, writer->result->all,
                                                         first, count, writer->values)));
        TRY(write_values(writer, count * n));
    }
    return STATUS_OK;
}

static enum status write_json(const struct writer *writer) {
    return report_write_json(writer->cx, writer->report, writer->file->stream);
}

static enum status write_html(const struct writer *writer) {
    return report_write_html(writer->cx, writer->report, writer->job->report_file != NULL,
                             writer->file->stream);
}

/* Before the commit, after which another run may replace the file. A stop must not cut this short:
 * the job is finished, and would be redone for nothing. */
static enum status note_digest(struct context *cx, const struct job *job,
                               struct staged_file *file) {
    const char *contents;
    TRY(staged_contents(cx, file, &contents));
    struct context unstoppable = {0};
    json_t *digest = file->destination ? fingerprint_of_file(&unstoppable, contents) : json_null();
    bool noted = json_object_set_new(job->output_digests, file->key, digest) == 0;
    context_release(&unstoppable);
    return noted && !unstoppable.arena.exhausted ? STATUS_OK : FAIL_MEMORY(cx);
}

static enum status commit(struct context *cx, const struct job *job,
                          const struct recording *recording, struct staged_file *files, int count) {
    if (job->stem && !job->force) { /* another recording's job may have finished meanwhile */
        TRY(staged_lock(cx, files, count));
        TRY(outputs_make_way(cx, job, recording));
    }
    return staged_commit(cx, files, count);
}

enum status outputs_write(struct context *cx, const struct job *asked,
                          const struct recording *recording, const struct reading *reading,
                          const struct fit *result, const cudaica_dataset *dataset) {
    struct job with_maps = *asked;
    const struct job *job = &with_maps;
    with_maps.mixing_file = outputs_place_maps(cx, asked, result);
    const struct {
        const char *key, *path;
        enum status (*write)(const struct writer *);
    } outputs[] = {
        {"ActivationsFile", job->activations_file, write_activations},
        {"BiasFile", job->bias_file, write_bias},
        {"SignFile", job->sign_file, write_signs},
        {"MixingFile", job->mixing_file, write_mixing},
        {"SphereFile", job->sphere_file, write_sphere},
        {"HtmlFile", job->html_file, write_html},
        {"ReportFile", job->report_file, write_json},
        /* Last, so that where there are weights, the rest is theirs. */
        {"WeightsOutFile", job->weights_out_file, write_weights},
    };
    enum { COUNT = sizeof outputs / sizeof *outputs };
    enum { STREAM_BYTES = 256 << 10 }; /* a page in stdio's 4 KB takes hundreds of system calls */
    struct staged_file staged[AMICA_FILES + COUNT] = {{0}}, *files = staged + AMICA_FILES;
    bool made_folder = false;
    struct report report;
    struct writer writer = {
        .cx = cx, .job = job, .report = &report, .result = result, .dataset = dataset};
    if (job->report_file || job->html_file) {
        TRY(report_plan(cx, job, recording, reading, result, &report));
        TRY(report_complete(cx, &report));
    }
    writer.values = context_doubles(cx, CHUNK_VALUES);
    writer.narrowed = context_alloc(cx, CHUNK_VALUES, sizeof(float));

    enum status status = cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
    if (status == STATUS_OK && job->amica_folder.path)
        status = amica_folder_stage(cx, job, result, staged, &made_folder);
    for (int i = 0; i < AMICA_FILES && status == STATUS_OK; i++)
        staged_keep_private(&staged[i], recording->input.files);
    if (status == STATUS_OK && job->output_digests && files[-1].stream)
        status = note_digest(cx, job, &files[-1]);
    for (int i = 0; i < COUNT && status == STATUS_OK; i++) {
        if (!outputs[i].path)
            continue;
        writer.file = &files[i];
        status = staged_open(cx, &files[i], outputs[i].key, outputs[i].path);
        if (status == STATUS_OK) {
            staged_keep_private(&files[i], recording->input.files);
            setvbuf(files[i].stream, context_alloc(cx, STREAM_BYTES, 1), _IOFBF, STREAM_BYTES);
        }
        if (status == STATUS_OK)
            status = outputs[i].write(&writer);
        bool is_unasked = outputs[i].write == write_mixing && !asked->mixing_file;
        if (status == STATUS_OK && job->output_digests && !is_unasked)
            status = note_digest(cx, job, &files[i]);
    }
    if (status == STATUS_OK)
        status = commit(cx, job, recording, staged, AMICA_FILES + COUNT);
    for (int i = 0; i < AMICA_FILES + COUNT; i++)
        staged_close(&staged[i]);
    if (status != STATUS_OK && made_folder)
        (void)os_remove_folder(job->amica_folder.path);
    return status;
}
