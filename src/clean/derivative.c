/* The files at the top of a BIDS derivative. `apply` writes each run's own sidecars. */
#include "clean/parts.h"

#include "base/os/files.h"

#include <string.h>

#define DESCRIPTION "dataset_description.json"

/* No part of the standard covers ICA of EEG. */
static const char ignored[] = "*_desc-ica.*\n*_desc-ica_components.tsv\ncudaica-summary.*\n"
                              "cudaica-slurm-*\n";

/* What is there stays, since the user may have added to it. */
static enum status write_once(struct context *cx, const char *path, const char *text) {
    struct staged_file file;
    if (!path || os_is_listed(path))
        return path ? STATUS_OK : FAIL_MEMORY(cx);
    enum status status = staged_open(cx, &file, "the derivative's", path);
    if (status == STATUS_OK) {
        fputs(text, file.stream);
        status = staged_commit(cx, &file, 1);
    }
    staged_close(&file);
    return status;
}

static bool is_ours(const char *description) {
    json_t *root = json_load_file(description, 0, NULL);
    const json_t *first = json_array_get(json_object_get(root, "GeneratedBy"), 0);
    const char *name = json_string_value(json_object_get(first, "Name"));
    bool ours = name && strcmp(name, PACKAGE_NAME) == 0;
    json_decref(root);
    return ours;
}

static const char description[] =
    "{\n"
    "  \"Name\": \"EEG cleaned by " PACKAGE_NAME "\",\n"
    "  \"BIDSVersion\": \"1.10.0\",\n"
    "  \"DatasetType\": \"derivative\",\n"
    "  \"GeneratedBy\": [{\"Name\": \"" PACKAGE_NAME "\", \"Version\": \"" PACKAGE_VERSION "\",\n"
    "    \"Description\": \"Artefacts removed by ICA, and bad channels interpolated\"}]\n"
    "}\n";

static bool has_bids(const struct batch_source *sessions) {
    while (sessions && !((const struct session *)sessions->user)->is_bids)
        sessions = sessions->next;
    return sessions != NULL;
}

enum status derivative_check_folder(struct context *cx, const char *folder,
                                    const struct batch_source *sessions) {
    const char *path = context_format(cx, "%s" DESCRIPTION, folder);
    if (path && has_bids(sessions) && os_is_listed(path) && !is_ours(path))
        return FAIL(cx, STATUS_OUTPUT,
                    "%s belongs to another BIDS dataset; give -o a folder of its own, such as "
                    "derivatives/" PACKAGE_NAME,
                    path);
    return path ? STATUS_OK : FAIL_MEMORY(cx);
}

enum status clean_describe_derivative(struct context *cx, const struct batch *batch) {
    if (!has_bids(batch->request->jobs))
        return STATUS_OK;
    TRY(write_once(cx, path_beside(cx, batch->csv_file, DESCRIPTION), description));
    return write_once(cx, path_beside(cx, batch->csv_file, ".bidsignore"), ignored);
}
