#include "apply/destination.h"

#include "base/os/files.h"
#include "formats/brainvision/brainvision_writer.h"
#include "formats/eeglab/eeglab_set.h"

#include <string.h>
#include <strings.h>

#define OUTPUT "the output"

enum { FORMAT_COUNT = 3, MOST_FILES = 3 + MOST_SIDECARS };
static const char *const extensions[FORMAT_COUNT] = {".fdt", ".set", ".vhdr"};
static const char *const format_names[FORMAT_COUNT] = {"fdt", "set", "brainvision"};

/* FORMAT_COUNT for any other. */
static int format_of(const char *path) {
    int format = 0;
    while (format < FORMAT_COUNT && !path_has_extension(path, extensions[format]))
        format++;
    return format;
}

bool output_is_folder(const char *output) {
    if (format_of(output) < FORMAT_COUNT)
        return false;
    return *output && (!strchr(basename(output), '.') || os_facts_of(output).kind == OS_FOLDER);
}

static enum status find_format(struct context *cx, const char *name, int *format) {
    for (*format = 0; *format < FORMAT_COUNT; ++*format)
        if (strcasecmp(name, format_names[*format]) == 0 ||
            strcasecmp(name, extensions[*format] + 1) == 0)
            return STATUS_OK;
    return FAIL(cx, STATUS_SCRIPT, "--format must be set, brainvision or fdt, not '%s'", name);
}

/* A recording stays in its format. EDF cannot hold floats, and becomes a set. */
static int usual_format(const char *recording) {
    if (!recording_describes_itself(recording))
        return EXPORT_FLOATS;
    return format_of(recording) == EXPORT_BRAINVISION ? EXPORT_BRAINVISION : EXPORT_SET;
}

enum status destination_name(struct context *cx, const char *output, const char *format,
                             const char *recording, struct destination *destination) {
    int asked = usual_format(recording);
    if (format)
        TRY(find_format(cx, format, &asked));
    if (output_is_folder(output)) {
        const char *name = path_with_extension(cx, basename(recording), extensions[asked]);
        output =
            name ? context_format(cx, "%s%s%s", output, *basename(output) ? "/" : "", name) : NULL;
        if (!output)
            return FAIL_MEMORY(cx);
    }
    int named = format_of(output);
    if (named == FORMAT_COUNT)
        return FAIL(
            cx, STATUS_SCRIPT,
            "the output '%s' must end in .set, for an EEGLAB set, in .vhdr, for BrainVision, "
            "in .fdt, for raw floats, or in /, for a folder",
            output);
    if (format && named != asked)
        return FAIL(cx, STATUS_SCRIPT, "--format %s does not fit the output '%s'; leave it out",
                    format, output);
    *destination = (struct destination){(enum export_format)named, .path = output};
    return named == EXPORT_SET ? set_check_can_write(cx, output) : STATUS_OK;
}

/* In the order of their commit. The main file is last, so that where it is, the others are its own.
 */
static struct paths list_files(const struct destination *destination,
                               const char *room[MOST_FILES]) {
    struct paths files = {room, 0};
    for (int k = 0; k < destination->sidecar_count; k++)
        room[files.count++] = destination->sidecars[k].path;
    if (destination->markers)
        room[files.count++] = destination->markers;
    if (destination->samples && destination->format != EXPORT_FLOATS)
        room[files.count++] = destination->samples;
    room[files.count++] = destination->path;
    return files;
}

static const char *find_same(const char *path, struct paths others) {
    for (int64_t f = 0; f < others.count; f++)
        if (paths_are_one_file(path, others.items[f]))
            return others.items[f];
    return NULL;
}

enum status destination_check_spares(struct context *cx, const struct destination *destination,
                                     struct paths inputs) {
    const char *room[MOST_FILES], *input;
    struct paths files = list_files(destination, room);
    for (int64_t f = files.count - 1; f >= 0; f--)
        if ((input = find_same(files.items[f], inputs)))
            return FAIL(cx, STATUS_OUTPUT,
                        OUTPUT " %s is the same file as the input %s, and would overwrite it; give "
                               "-o another name",
                        files.items[f], input);
    return STATUS_OK;
}

/* An output that differs from its source only in its extension shares the source's sidecars. */
static void plan_sidecars(struct context *cx, const struct cleaning *cleaning,
                          struct destination *destination) {
    const char *source = cleaning->recording->input.run_files.items[0];
    const char *twin = path_with_extension(cx, destination->path,
                                           strrchr(source, '.') ? strrchr(source, '.') : "");
    destination->sidecar_contents = (struct sidecar_contents){
        &destination->export.input, source, destination->path, cleaning->repair.average != NULL};
    if (destination->format != EXPORT_FLOATS && !paths_are_one_file(twin, source))
        destination->sidecar_count =
            bids_plan_sidecars(cx, &destination->sidecar_contents, destination->sidecars);
}

enum status destination_plan(struct context *cx, const struct results *results,
                             const struct cleaning *cleaning, struct destination *destination) {
    const struct recording *recording = cleaning->recording;
    const char *source = recording->input.run_files.items[0];
    struct export *export = &destination->export;
    struct paths own_results = {0};
    TRY(export_plan(cx, recording, destination->format, export));
    bool had_companion =
        format_of(source) == EXPORT_SET && recording->input.layout != LAYOUT_IN_SET;
    if (destination->format == EXPORT_FLOATS) {
        destination->samples = destination->path;
    } else if (destination->format == EXPORT_BRAINVISION) {
        destination->samples = path_with_extension(cx, destination->path, ".eeg");
        destination->markers = path_with_extension(cx, destination->path, ".vmrk");
    } else if (had_companion || !set_can_hold(&export->input, export->element_bytes)) {
        destination->samples = set_usual_companion(cx, destination->path);
    }
    if (destination->samples &&
        (destination->format != EXPORT_FLOATS || recording_describes_itself(source)))
        export->element_bytes = sizeof(float);
    plan_sidecars(cx, cleaning, destination);
    for (const char *const *extension = result_extensions; *extension; extension++)
        paths_add(cx, &own_results, context_format(cx, "%s%s", results->stem, *extension));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(destination_check_spares(cx, destination, recording->input.files));
    TRY(destination_check_spares(cx, destination, recording->input.sidecars));
    TRY(destination_check_spares(cx, destination, own_results));
    TRY(destination_check_spares(cx, destination, results->sources));
    if (export->element_bytes < recording->element_bytes)
        context_note(cx, "the samples are doubles, and are rounded to float32 in %s",
                     destination->samples);
    return stamp_of(cx, &recording->input, &destination->stamp);
}

enum status destination_check_replacing(struct context *cx, const struct results *results,
                                        const struct selection *selection,
                                        const struct destination *destination) {
    const char *room[MOST_FILES];
    if (destination->format == EXPORT_FLOATS)
        return replacing_check_floats(cx, results, selection, destination->path,
                                      destination->export.element_bytes);
    /* The same output in the other format shares the sidecars, and vouches for them too. */
    struct paths files = list_files(destination, room);
    const char *twin = path_with_extension(
        cx, destination->path,
        extensions[destination->format == EXPORT_SET ? EXPORT_BRAINVISION : EXPORT_SET]);
    if (!replacing_is_harmless(twin) &&
        replacing_check(cx, destination->stamp, twin, (struct paths){0}) == STATUS_OK) {
        files.items += destination->sidecar_count;
        files.count -= destination->sidecar_count;
    }
    return replacing_check(cx, destination->stamp, destination->path, files);
}

static enum status write_all(struct context *cx, struct destination *destination,
                             const struct cleaning *cleaning, struct pieces *pieces,
                             const struct set_contents *contents, struct staged_file *files) {
    const char *room[MOST_FILES];
    const struct paths paths = list_files(destination, room);
    struct staged_file *main = &files[paths.count - 1];
    bool has_own_file = destination->samples && destination->format != EXPORT_FLOATS;
    TRY(path_make_folders(cx, destination->path));
    for (int64_t f = paths.count - 1; f >= 0; f--) {
        TRY(staged_open(cx, &files[f], OUTPUT, paths.items[f]));
        staged_keep_private(&files[f], cleaning->recording->input.files);
    }
    for (int k = 0; k < destination->sidecar_count; k++) {
        const struct sidecar *sidecar = &destination->sidecars[k];
        TRY(sidecar->write(cx, &destination->sidecar_contents, sidecar, files[k].stream));
    }
    if (destination->format == EXPORT_BRAINVISION) {
        struct brainvision_contents header = {contents->input, destination->samples,
                                              destination->markers, contents->stamp,
                                              contents->history};
        brainvision_write_header(cx, &header, main->stream);
        brainvision_write_markers(&header, files[destination->sidecar_count].stream);
    }
    if (destination->format == EXPORT_SET)
        TRY(set_write(cx, contents, main));
    TRY(export_resample(cx, &destination->export));
    TRY(cleaning_write(cx, cleaning, pieces, &destination->export, main - has_own_file));
    int64_t values = contents->input->channels * cleaning->recording->samples;
    if (!destination->samples && values * (int64_t)contents->element_bytes % 8)
        TRY(staged_write(cx, main, &(float){0}, sizeof(float)));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : staged_commit(cx, files, (int)paths.count);
}

enum status destination_write(struct context *cx, struct destination *destination,
                              const struct cleaning *cleaning, struct pieces *pieces,
                              struct set_contents contents) {
    const char *source = cleaning->recording->input.run_files.items[0];
    struct staged_file files[MOST_FILES] = {{0}};
    contents.input = &destination->export.input;
    contents.element_bytes = destination->export.element_bytes;
    contents.source = format_of(source) == EXPORT_SET ? source : NULL;
    contents.companion = destination->samples;
    contents.stamp = destination->stamp;
    contents.is_average_referenced = cleaning->repair.average != NULL;
    enum status status = write_all(cx, destination, cleaning, pieces, &contents, files);
    for (int f = 0; f < MOST_FILES; f++)
        staged_close(&files[f]);
    return status;
}
