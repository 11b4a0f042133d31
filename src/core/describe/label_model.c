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

enum status label_model_load(struct context *cx, struct label_model *model, const char **refusal) {
    *model = label_model_shape();
    int64_t of_image = network_weights(&model->image);
    int64_t of_series = network_weights(&model->spectrum), count = of_image + 2 * of_series;
    const char *named = getenv("CUDAICA_LABEL_MODEL");
    named = named && *named ? named : NULL;
    const char *path = find_file(cx, named);
    void *weights = context_alloc(cx, count + 1, sizeof(float));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    FILE *file = os_facts_of(path).kind == OS_FILE ? fopen(path, "rb") : NULL;
    if (!file) { /* reports show these reasons, so they name no folder */
        *refusal = named ? context_format(cx,
                                          "ICLabel's model cannot be read from %s, which "
                                          "CUDAICA_LABEL_MODEL names" CURE,
                                          basename(path))
                         : "ICLabel's model is not installed" CURE
                           ", and CUDAICA_LABEL_MODEL=FOLDER says where it is";
        return *refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    bool is_whole = fread(weights, sizeof(float), (size_t)count + 1, file) == (size_t)count;
    fclose(file);
    if (!is_whole || checksum_of(weights, count) != CHECKSUM) {
        *refusal =
            context_format(cx, "%s is damaged, or is not ICLabel's model" CURE, basename(path));
        return *refusal ? STATUS_OK : FAIL_MEMORY(cx);
    }
    model->image.weights = weights;
    model->spectrum.weights = model->image.weights + of_image;
    model->autocorrelation.weights = model->spectrum.weights + of_series;
    *refusal = NULL;
    return STATUS_OK;
}
