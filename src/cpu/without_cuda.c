/* Stands in for src/cuda in a build without CUDA, where the only fact is that there is none. */
#include "core/gpu.h"

static const struct gpu_facts not_built = {.driver = DRIVER_NOT_BUILT, .architectures = ""};

enum status gpu_find_facts(struct context *cx, int64_t tried, struct gpu_facts *facts) {
    (void)cx, (void)tried;
    *facts = not_built;
    return STATUS_OK;
}

void *gpu_current_context(void) {
    return NULL;
}

void gpu_set_current_context(void *context) {
    (void)context;
}

enum status gpu_cublas_version(struct context *cx, int *version) {
    *version = 0;
    return gpu_check_driver(cx, &not_built);
}

enum status gpu_runs_fused(struct context *cx, int card, bool narrow, bool *runs) {
    (void)cx, (void)card, (void)narrow;
    *runs = false;
    return STATUS_OK;
}

int64_t gpu_bytes_needed(const struct options *options, const struct data *shape) {
    (void)options, (void)shape;
    return 0;
}

int64_t gpu_least_bytes(const struct options *options, const struct data *shape) {
    return gpu_bytes_needed(options, shape);
}

enum status gpu_store_open(struct context *cx, const struct gpu_facts *facts, int card,
                           const struct options *options, const struct data *shape,
                           struct store **store) {
    (void)card, (void)options, (void)shape, (void)store;
    return gpu_check_driver(cx, facts);
}

enum status gpu_dataset_open(struct context *cx, const struct gpu_facts *facts, int card,
                             const struct options *options, const struct data *shape,
                             struct dataset **dataset) {
    (void)card, (void)options, (void)shape, (void)dataset;
    return gpu_check_driver(cx, facts);
}
