#include "apply/destination.h"

#include "formats/eeglab/eeglab_set.h"
#include "formats/float_writer.h"

#define OUTPUT "the output"

bool is_set_path(const char *path) {
    return path_has_extension(path, ".set");
}

enum status destination_name(struct context *cx, const char *output,
                             struct destination *destination) {
    *destination = (struct destination){.float_bytes = sizeof(float)};
    if (path_has_extension(output, ".fdt")) {
        destination->floats = output;
        return STATUS_OK;
    }
    if (!is_set_path(output))
        return FAIL(
            cx, STATUS_SCRIPT,
            "the output '%s' must end in .set, for an EEGLAB set, or in .fdt, for raw floats",
            output);
    destination->set = output;
    return set_check_can_write(cx, output);
}

static enum status check_spares(struct context *cx, const char *output, const char *input) {
    if (paths_are_one_file(output, input))
        return FAIL(cx, STATUS_OUTPUT,
                    OUTPUT " %s is the same file as the input %s, and would overwrite it; give -o "
                           "another name",
                    output, input);
    return STATUS_OK;
}

static enum status check_output(struct context *cx, const struct results *results,
                                const struct recording *recording, const char *output) {
    if (!output)
        return STATUS_OK;
    for (int64_t f = 0; f < recording->input.files.count; f++)
        TRY(check_spares(cx, output, recording->input.files.items[f]));
    for (const char *const *extension = result_extensions; *extension; extension++)
        TRY(check_spares(cx, output, context_format(cx, "%s%s", results->stem, *extension)));
    for (int64_t f = 0; f < results->sources.count; f++)
        TRY(check_spares(cx, output, results->sources.items[f]));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : staged_check(cx, OUTPUT, output);
}

enum status destination_plan(struct context *cx, const struct results *results, const char *path,
                             const struct recording *recording, struct destination *destination) {
    bool has_companion = is_set_path(path) && recording->input.layout != LAYOUT_IN_SET;
    if (destination->set && (has_companion || !set_can_hold(recording)))
        destination->floats = set_usual_companion(cx, destination->set);
    if (!destination->set && !recording_describes_itself(path))
        destination->float_bytes = recording->element_bytes;
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    TRY(check_output(cx, results, recording, destination->set));
    TRY(check_output(cx, results, recording, destination->floats));
    if (destination->floats && destination->float_bytes < recording->element_bytes)
        context_note(cx, "the samples are doubles, and are rounded to float32 in %s",
                     destination->floats);
    return stamp_of(cx, &recording->input, &destination->stamp);
}

enum status destination_check_replacing(struct context *cx, const struct results *results,
                                        const struct selection *selection,
                                        const struct destination *destination) {
    const char *floats = destination->floats;
    if (!destination->set)
        return replacing_check_floats(cx, results, selection, floats, destination->float_bytes);
    return replacing_check(cx, destination->stamp, destination->set, (struct paths){&floats, 1});
}

/* The set comes last, so that where there is one, the samples are its own. */
static enum status write_staged(struct context *cx, const struct destination *destination,
                                const struct set_contents *contents, struct staged_file files[2]) {
    int count = 0;
    if (destination->floats) {
        TRY(staged_open(cx, &files[count], OUTPUT, destination->floats));
        staged_keep_private(&files[count], contents->recording->input.files);
        TRY(floats_write(cx, contents->recording, destination->float_bytes, &files[count++]));
    }
    if (destination->set) {
        TRY(staged_open(cx, &files[count], OUTPUT, destination->set));
        staged_keep_private(&files[count], contents->recording->input.files);
        TRY(set_write(cx, contents, &files[count++]));
    }
    return staged_commit(cx, files, count);
}

enum status destination_write(struct context *cx, const struct destination *destination,
                              const struct set_contents *contents) {
    struct staged_file files[2] = {{0}};
    enum status status = write_staged(cx, destination, contents, files);
    staged_close(&files[0]);
    staged_close(&files[1]);
    return status;
}
