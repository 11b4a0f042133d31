#include "cli/clean_arguments.h"

#include "base/os/files.h"

#include <string.h>
#include <strings.h>

/* A BIDS app is called with `bids_dir output_dir participant`. */
static void take_operands_of_app(struct arguments *arguments) {
    struct batch_source *study = arguments->batch.sources;
    const struct batch_source *output = study ? study->next : NULL;
    const struct batch_source *level = output ? output->next : NULL;
    if (!arguments->stem && level && !level->next && strcmp(level->path, "participant") == 0) {
        arguments->stem = output->path;
        study->next = NULL;
    }
}

enum status clean_finish_arguments(struct context *cx, struct arguments *arguments) {
    struct clean_request *clean = &arguments->clean;
    const char *format = arguments->apply.format, *reference = arguments->reference;
    take_operands_of_app(arguments);
    if (!arguments->stem)
        return FAIL(cx, STATUS_SCRIPT, "-o is missing: cudaica clean RUN...|BIDS-FOLDER -o FOLDER");
    if (recording_describes_itself(arguments->stem) &&
        os_facts_of(arguments->stem).kind != OS_FOLDER)
        return FAIL(cx, STATUS_SCRIPT,
                    "-o %s is the name of a recording, but 'cudaica clean' writes several files "
                    "into a folder, as with -o cleaned",
                    arguments->stem);
    if (arguments->job.script_file || arguments->apply.result)
        return FAIL(cx, STATUS_SCRIPT, "'cudaica clean' takes no %s",
                    arguments->apply.result ? "--result" : "-f");
    clean->remove = arguments->apply.remove ? arguments->apply.remove : CLEAN_USUAL_REMOVAL;
    clean->as_brainvision = format && strcasecmp(format, "brainvision") == 0;
    clean->average_reference = reference && strcasecmp(reference, "average") == 0;
    if (format && !clean->as_brainvision && strcasecmp(format, "set") != 0)
        return FAIL(cx, STATUS_SCRIPT, "--format must be set or brainvision, not '%s'", format);
    if (reference && !clean->average_reference)
        return FAIL(cx, STATUS_SCRIPT,
                    "--reference can only be average, not '%s'; without it each run keeps its own",
                    reference);
    return STATUS_OK;
}
