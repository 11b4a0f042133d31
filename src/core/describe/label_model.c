#include "core/describe/label_model.h"

#include "base/os/files.h"
#include "base/os/process.h"

#include <stdlib.h>
#include <string.h>

#define FILE_NAME "iclabel.f32"
#define CURE "; 'scripts/label-model FOLDER', in cudaica's source, fetches it"
#define CHECKSUM UINT64_C(0x765f01deaf9b9d71)

static struct network image_branch(void) {
    const struct layer_axis of_32 = {32, 4, 2, 1}, of_16 = {16, 4, 2, 1}, of_8 = {8, 4, 2, 1};
    const struct layer_axis whole = {4, 4, 1, 0};
    return (struct network){.layers = {{of_32, of_32, 1, 128},
                                       {of_16, of_16, 128, 256},
                                       {of_8, of_8, 256, 512},
                                       {whole, whole, 512, LABEL_COUNT}}};
}

static struct network series_branch(void) {
    const struct layer_axis one = {1, 1, 1, 0}, along = {FEATURE_VALUES, 3, 1, 1};
    return (struct network){.layers = {{one, along, 1, 128},
                                       {one, along, 128, 256},
                                       {one, along, 256, 1},
                                       {one, one, FEATURE_VALUES, LABEL_COUNT}}};
}

struct label_model label_model_shape(void) {
    return (struct label_model){image_branch(), series_branch(), series_branch()};
}

/* The variable may name the file or its folder. Without it, the file lies beside the program or the
 * library, as in a zip or a wheel, or where `make install` puts it. */
static const char *find_file(struct context *cx, const char *named) {
    if (named)
        return os_facts_of(named).kind == OS_FOLDER ? context_format(cx, "%s/" FILE_NAME, named)
                                                    : named;
    static const char *const places[] = {"%s/" FILE_NAME, "%s/../share/cudaica/" FILE_NAME};
    char folder[PATH_MAX];
    for (size_t i = 0; i < sizeof places / sizeof *places && os_own_folder(folder); i++) {
        const char *path = context_format(cx, places[i], folder);
        if (path && os_exists(path))
            return path;
    }
    return PKGDATADIR "/" FILE_NAME;
}

/* Fletcher's, over words: far quicker than a CRC, and as sure to notice a damaged copy. */
static uint64_t checksum_of(const uint32_t *words, int64_t count) {
    uint64_t sum = 0, sum_of_sums = 0;
    for (int64_t i = 0; i < count; i++) {
        sum += words[i];
        sum_of_sums += sum;
    }
    return sum_of_sums;
}

static int64_t count_bytes(const struct label_model *model) {
    return (network_weights(&model->image) + 2 * network_weights(&model->spectrum)) *
           (int64_t)sizeof(float);
}

static const char *explain_absence(struct context *cx, const char *named, const char *path) {
    if (named)
        return context_format(
            cx, "ICLabel's model cannot be read from %s, which CUDAICA_LABEL_MODEL names" CURE,
            basename(path));
    return "ICLabel's model is not installed" CURE
           ", and CUDAICA_LABEL_MODEL=FOLDER says where it is";
}

/* Mapping the file takes a tenth of the time of reading it. Reports show the refusals, which
 * therefore name no folder. */
enum status label_model_load(struct context *cx, struct label_model *model, const char **refusal) {
    *model = label_model_shape();
    const char *named = getenv("CUDAICA_LABEL_MODEL");
    named = named && *named ? named : NULL;
    const char *path = find_file(cx, named);
    if (!path)
        return FAIL_MEMORY(cx);
    const struct os_facts facts = os_facts_of(path);
    int file = facts.kind == OS_FILE ? os_open_to_read(path) : -1;
    if (file < 0) {
        *refusal = explain_absence(cx, named, path);
        return *refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    int64_t bytes = count_bytes(model);
    const void *weights = model->image.weights = facts.bytes == bytes ? os_map(file, bytes) : NULL;
    os_close(file);
    if (facts.bytes == bytes && !weights)
        return FAIL_MEMORY(cx);
    if (!weights || checksum_of(weights, bytes / (int64_t)sizeof(uint32_t)) != CHECKSUM) {
        label_model_release(model);
        *refusal =
            context_format(cx, "%s is damaged, or is not ICLabel's model" CURE, basename(path));
        return *refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    model->spectrum.weights = model->image.weights + network_weights(&model->image);
    model->autocorrelation.weights = model->spectrum.weights + network_weights(&model->spectrum);
    *refusal = NULL;
    return STATUS_OK;
}

void label_model_release(struct label_model *model) {
    if (model->image.weights)
        os_unmap(model->image.weights, count_bytes(model));
    *model = label_model_shape();
}
