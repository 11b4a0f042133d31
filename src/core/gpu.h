/* What is known of the machine's GPUs, and what follows from it. Finding the facts needs CUDA;
 * drawing conclusions does not, so those can be tested anywhere. */
#ifndef CUDAICA_GPU_H
#define CUDAICA_GPU_H

#include "core/dataset.h"

enum driver_state {
    DRIVER_NOT_BUILT, /* this binary has no CUDA */
    DRIVER_MISSING,
    DRIVER_TOO_OLD,
    DRIVER_NO_DEVICE,
    DRIVER_FAULTY,
    DRIVER_READY,
};

enum card_state {
    CARD_NOT_TRIED,
    CARD_NO_CODE,
    CARD_PTX_TOO_NEW, /* only PTX would fit, and the driver cannot compile it */
    CARD_BUSY,
    CARD_FULL, /* no room even for a context */
    CARD_FAULTY,
    CARD_USABLE,
};

struct gpu_card {
    char name[256];
    int capability;      /* 90 for 9.0 */
    int code;            /* the architecture for which the kernels that it runs were written */
    int double_slowdown; /* against single precision: 2 on data-centre cards, 32 or 64 on others */
    int64_t free_bytes, total_bytes;
    enum card_state state;
    const char *error; /* CUDA's words, unless usable */
};

static inline bool gpu_has_fast_doubles(const struct gpu_card *card) {
    return card->double_slowdown <= 4;
}

/* Doubles then run on the tensor cores, and beat floats. */
static inline bool gpu_has_tensor_doubles(const struct gpu_card *card) {
    return gpu_has_fast_doubles(card) && card->code >= 80;
}

/* What `precision auto` takes. */
static inline int64_t gpu_suitable_precision(const struct gpu_card *card) {
    return gpu_has_fast_doubles(card) ? PRECISION_DOUBLE : PRECISION_MIXED;
}

/* The card's `double_slowdown`, from the one that CUDA reports and the card's name and code. */
int gpu_double_slowdown(const struct gpu_card *card, int reported);

/* Versions are CUDA's integers: 12040 for 12.4. */
struct gpu_facts {
    enum driver_state driver;
    const char *error;
    const char *architectures;     /* compiled in, as "75 80 90" */
    const char *visible_devices;   /* CUDA_VISIBLE_DEVICES, or null */
    bool address_space_is_limited; /* by ulimit -v or -d */
    int driver_version, runtime_version;
    int card_count;
    struct gpu_card *cards;
};

enum { EVERY_CARD = -1, BEST_CARD = -2 };

/* Trying a card starts CUDA on it, which takes a third of a second and some of its memory. `tried`
 * is the number of the one to try, or EVERY_CARD, or BEST_CARD to try them in order of free memory
 * until one is usable. */
enum status gpu_find_facts(struct context *cx, int64_t tried, struct gpu_facts *facts);

/* This thread's current CUDA context, which belongs to the driver and so is shared with any other
 * user of CUDA in the process. Neither starts CUDA; null is none. */
void *gpu_current_context(void);
void gpu_set_current_context(void *context);

/* Loads cuBLAS to ask; 130100 for 13.1.0. */
enum status gpu_cublas_version(struct context *cx, int *version);

/* Whether the card and this build can run the fused engine at all: in float, or in double. */
enum status gpu_runs_fused(struct context *cx, int card, bool narrow, bool *runs);

/* The device memory that a job takes where there is plenty, and the least it can stream with. */
int64_t gpu_bytes_needed(const struct options *options, const struct data *shape);
int64_t gpu_least_bytes(const struct options *options, const struct data *shape);

/* The shape is that of the most samples that may be trained on. */
enum status gpu_store_open(struct context *cx, const struct gpu_facts *facts, int card,
                           const struct options *options, const struct data *shape,
                           struct store **store);
enum status gpu_dataset_open(struct context *cx, const struct gpu_facts *facts, int card,
                             const struct options *options, const struct data *shape,
                             struct dataset **dataset);

/* Both succeed, or fail with the cause and its cure. */
enum status gpu_check_driver(struct context *cx, const struct gpu_facts *facts);
enum status gpu_check_card(struct context *cx, const struct gpu_facts *facts, int card,
                           int64_t needed_bytes);

/* Adds the cures to the context's failure, which says that the samples could not be pinned. */
enum status gpu_explain_no_streaming(struct context *cx, const struct options *options);

/* Turns the job's `device` into a card's number, or into CUDAICA_DEVICE_CPU where it may fall back;
 * the context's failure then says why it did. */
enum status gpu_choose_card(struct context *cx, const struct gpu_facts *facts, int64_t device,
                            int64_t needed_bytes, int *card);

#endif
