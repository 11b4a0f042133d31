/* The job that recordings make without a script. */
#include "job/job.h"

#include "base/os/files.h"
#include "job/keys.h"
#include "results/replacing.h"

#include <fnmatch.h>
#include <string.h>

bool job_is_sidecar(const char *path) {
    static const char *const patterns[] = {
        "*_eeg.json",     "*_ieeg.json",      "*_events.json",      "*_events.tsv",
        "*_channels.tsv", "*_electrodes.tsv", "*_coordsystem.json", "*_scans.tsv"};
    for (size_t i = 0; i < sizeof patterns / sizeof *patterns; i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return !replacing_is_harmless(path) && !results_is_report(path);
    return false;
}

static bool is_folder(const char *stem) {
    return !*basename(stem) || os_facts_of(stem).kind == OS_FOLDER;
}

/* A joint result must not replace the first recording's own. */
static const char *full_stem(struct context *cx, struct paths recordings, const char *stem) {
    const char *own =
        path_with_extension(cx, recordings.items[0], recordings.count > 1 ? "-joined" : "");
    if (!stem || !own)
        return own;
    if (!is_folder(stem))
        return stem;
    return context_format(cx, "%s%s%s", stem, *basename(stem) ? "/" : "", basename(own));
}

enum status job_take_recordings(struct context *cx, struct job *job, struct paths recordings,
                                const char *stem) {
    static const struct {
        const char *key, *extension;
    } outputs[] = {
        {"WeightsOutFile", "wts"}, {"SphereFile", "sph"}, {"MixingFile", "winv"},
        {"ReportFile", "json"},    {"HtmlFile", "html"},
    };
    const char *path = recordings.items[0];
    if (job->data_file)
        return FAIL(cx, STATUS_SCRIPT, "both %s and DataFile %s name the input", path,
                    job->data_file);
    if (stem && !*stem)
        return FAIL(cx, STATUS_SCRIPT, "the stem of the outputs is empty");
    TRY(key_set(cx, job, key_find("DataFile"), path, GIVEN_AS_OPTION));
    job->later_runs = (struct paths){recordings.items + 1, recordings.count - 1};
    stem = job->stem = full_stem(cx, recordings, stem);
    for (size_t i = 0; i < sizeof outputs / sizeof *outputs; i++) {
        const struct key *key = key_find(outputs[i].key);
        const char *output = stem ? context_format(cx, "%s.%s", stem, outputs[i].extension) : NULL;
        if (!output)
            return FAIL_MEMORY(cx);
        job->is_named_by_stem[key - job_keys] = !key_is_given(job, key);
        if (!key_is_given(job, key))
            TRY(key_set(cx, job, key, output, GIVEN_AS_OPTION));
    }
    if (job->is_named_by_stem[key_find("ReportFile") - job_keys] &&
        job_is_sidecar(job->report_file))
        return FAIL(cx, STATUS_OUTPUT,
                    "the report would overwrite %s, a BIDS sidecar; name the outputs with -o STEM",
                    job->report_file);
    return STATUS_OK;
}
