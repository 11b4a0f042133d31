/* Each reason why a GPU cannot be used, from simulated facts: its message, its cure, and whether
 * the default device may fall back to the CPU. Also what each family of cards is taken for. */
#include "core/gpu.h"

#include <stdio.h>
#include <string.h>

#define GIGABYTES(count) ((int64_t)(count)*1000000000)
#define CARD(condition, generation, free)                                                          \
    {                                                                                              \
        .name = "Model X", .capability = (generation), .free_bytes = GIGABYTES(free),              \
        .total_bytes = GIGABYTES(16), .state = (condition), .error = "a fault in CUDA's words"     \
    }

enum { MOST_CARDS = 3, MOST_PHRASES = 4, NEEDED_GIGABYTES = 2 };

struct machine {
    enum driver_state driver;
    int card_count;
    struct gpu_card cards[MOST_CARDS];
    int runtime_version;
    const char *visible_devices;
};

/* clang-format off */
static const struct fault {
    struct machine machine;
    bool default_takes_cpu;
    const char *phrases[MOST_PHRASES];
} faults[] = {
    {{.driver = DRIVER_NOT_BUILT}, true, {"built without CUDA", "./configure --with-cuda"}},
    {{.driver = DRIVER_MISSING}, true, {"no NVIDIA driver", "install one", "GPU node"}},
    {{.driver = DRIVER_NO_DEVICE}, true,
     {"no GPU is visible", "CUDA_VISIBLE_DEVICES is not set", "nvidia-smi"}},
    {{.driver = DRIVER_NO_DEVICE, .visible_devices = ""}, true,
     {"no GPU is visible", "CUDA_VISIBLE_DEVICES is ''", "unset it"}},
    {{.driver = DRIVER_TOO_OLD, .runtime_version = 13010}, false,
     {"supports CUDA 12.4", "CUDA 13.1", "update the driver", "-d cpu"}},
    {{.driver = DRIVER_FAULTY}, false, {"driver does not start", "CUDA's words", "reboot"}},
    {{DRIVER_READY, 1, {CARD(CARD_NO_CODE, 75, 16)}, .runtime_version = 13000}, false,
     {"capability 7.5", "no code for this GPU", "it has 80 90", "--with-cuda-arch=75$"}},
    {{DRIVER_READY, 1, {CARD(CARD_NO_CODE, 61, 16)}, .runtime_version = 12040}, false,
     {"capability 6.1", "no code for this GPU", "--with-cuda-arch=61$"}},
    {{DRIVER_READY, 1, {CARD(CARD_NO_CODE, 70, 16)}, .runtime_version = 13000}, false,
     {"no code for this GPU", "--with-cuda-arch=70", "CUDA 12 or older"}},
    {{DRIVER_READY, 1, {CARD(CARD_PTX_TOO_NEW, 120, 16)}, .runtime_version = 12090}, false,
     {"CUDA 12.9", "only 12.4", "update", "--with-cuda-arch=120$"}},
    {{DRIVER_READY, 1, {CARD(CARD_BUSY, 90, 16)}, .runtime_version = 12040}, false,
     {"GPU 0 (Model X) is busy", "another process", "-d"}},
    {{DRIVER_READY, 1, {CARD(CARD_FULL, 90, 0)}, .runtime_version = 12040}, false,
     {"out of memory", "2000 MB are needed", "and 0 of its 16000 MB", "end other programs"}},
    {{DRIVER_READY, 1, {CARD(CARD_USABLE, 90, 1)}, .runtime_version = 12040}, false,
     {"out of memory", "2000 MB are needed", "1000 of its 16000 MB are free"}},
    {{DRIVER_READY, 1, {CARD(CARD_FAULTY, 90, 16)}, .runtime_version = 12040}, false,
     {"GPU 0 (Model X) does not start", "CUDA's words", "nvidia-smi"}},
};

static const struct choice {
    struct gpu_card cards[MOST_CARDS];
    int device, chosen;
    const char *refusal;
} choices[] = {
    {{CARD(CARD_USABLE, 90, 4), CARD(CARD_USABLE, 80, 9), CARD(CARD_USABLE, 90, 5)},
     CUDAICA_DEVICE_AUTO, .chosen = 1},
    {{CARD(CARD_USABLE, 90, 9), CARD(CARD_USABLE, 90, 9), CARD(CARD_USABLE, 90, 9)},
     CUDAICA_DEVICE_GPU, .chosen = 0},
    {{CARD(CARD_NO_CODE, 61, 16), CARD(CARD_BUSY, 90, 16), CARD(CARD_USABLE, 90, 2)},
     CUDAICA_DEVICE_AUTO, .chosen = 2},
    {{CARD(CARD_NOT_TRIED, 90, 16), CARD(CARD_NOT_TRIED, 90, 16), CARD(CARD_USABLE, 90, 3)},
     2, .chosen = 2},
    {{CARD(CARD_USABLE, 90, 16), CARD(CARD_BUSY, 90, 16), CARD(CARD_USABLE, 90, 16)},
     1, .refusal = "GPU 1 (Model X) is busy"},
    {{CARD(CARD_USABLE, 90, 16), CARD(CARD_USABLE, 90, 16), CARD(CARD_USABLE, 90, 16)},
     3, .refusal = "-d 3 is out of range: 3 GPUs are visible, numbered from 0"},
};

/* The ratios are those of the CUDA Programming Guide for each compute capability. */
static const struct family {
    const char *name;
    int code, reported_slowdown;
    int64_t precision;
    bool has_tensor_doubles;
} families[] = {
    {"Tesla P100-PCIE-16GB", 60, 2, PRECISION_DOUBLE, false},
    {"NVIDIA GeForce GTX 1080", 60, 32, PRECISION_MIXED, false},
    {"Tesla V100-SXM2-32GB", 70, 2, PRECISION_DOUBLE, false},
    {"Tesla T4", 75, 32, PRECISION_MIXED, false},
    {"NVIDIA A100-SXM4-40GB MIG 1g.5gb", 80, 2, PRECISION_DOUBLE, true},
    {"NVIDIA A100-SXM4-40GB", 75, 2, PRECISION_MIXED, false},
    {"NVIDIA A800 80GB PCIe", 80, 2, PRECISION_DOUBLE, true},
    {"Orin", 80, 64, PRECISION_MIXED, false},
    {"NVIDIA GeForce RTX 4090", 80, 64, PRECISION_MIXED, false},
    {"NVIDIA H100 80GB HBM3", 90, 2, PRECISION_DOUBLE, true},
    {"NVIDIA H200", 90, 2, PRECISION_DOUBLE, true},
    {"NVIDIA GH200 480GB", 90, 2, PRECISION_DOUBLE, true},
    {"NVIDIA H20", 90, 2, PRECISION_MIXED, false},
    {"NVIDIA H20-3e", 90, 2, PRECISION_MIXED, false},
    {"NVIDIA H800 PCIe", 90, 2, PRECISION_MIXED, false},
    {"NVIDIA B200", 100, 2, PRECISION_DOUBLE, true},
    {"NVIDIA B300 SXM6 AC", 100, 64, PRECISION_MIXED, false},
    {"NVIDIA GeForce RTX 5090", 120, 64, PRECISION_MIXED, false},
};
/* clang-format on */

struct verdict {
    enum status status;
    int card;
    char message[MESSAGE_BYTES + 1]; /* ends in $, so that a phrase can demand to come last */
};

static struct verdict choose(struct machine machine, int device) {
    struct gpu_facts facts = {
        .driver = machine.driver,
        .error = "a fault in CUDA's words",
        .architectures = "80 90",
        .visible_devices = machine.visible_devices,
        .driver_version = 12040,
        .runtime_version = machine.runtime_version,
        .card_count = machine.card_count,
        .cards = machine.cards,
    };
    struct context cx = {0};
    struct verdict verdict = {0};
    verdict.status =
        gpu_choose_card(&cx, &facts, device, GIGABYTES(NEEDED_GIGABYTES), &verdict.card);
    snprintf(verdict.message, sizeof verdict.message, "%s$", cx.messages.failure);
    context_release(&cx);
    return verdict;
}

static bool is_diagnosed(const struct fault *fault, int device) {
    struct verdict verdict = choose(fault->machine, device);
    bool right = device == CUDAICA_DEVICE_AUTO && fault->default_takes_cpu
                     ? verdict.status == STATUS_OK && verdict.card == CUDAICA_DEVICE_CPU
                     : verdict.status == STATUS_GPU;
    for (int i = 0; i < MOST_PHRASES && fault->phrases[i]; i++)
        right = right && strstr(verdict.message, fault->phrases[i]);
    for (const struct fault *earlier = faults; earlier < fault; earlier++)
        right = right && strcmp(choose(earlier->machine, device).message, verdict.message) != 0;
    if (!right)
        printf("fault %td, device %d: status %d, card %d, '%s'\n", fault - faults, device,
               verdict.status, verdict.card, verdict.message);
    return right;
}

static bool is_chosen(const struct choice *choice) {
    struct machine machine = {.driver = DRIVER_READY, .card_count = MOST_CARDS};
    memcpy(machine.cards, choice->cards, sizeof machine.cards);
    struct verdict verdict = choose(machine, choice->device);
    bool right = choice->refusal
                     ? verdict.status == STATUS_GPU && strstr(verdict.message, choice->refusal)
                     : verdict.status == STATUS_OK && verdict.card == choice->chosen;
    if (!right)
        printf("choice %td: status %d, card %d, '%s'\n", choice - choices, verdict.status,
               verdict.card, verdict.message);
    return right;
}

static bool is_recognised(const struct family *family) {
    struct gpu_card card = {.code = family->code};
    snprintf(card.name, sizeof card.name, "%s", family->name);
    card.double_slowdown = gpu_double_slowdown(&card, family->reported_slowdown);
    bool right = gpu_suitable_precision(&card) == family->precision &&
                 gpu_has_tensor_doubles(&card) == family->has_tensor_doubles;
    if (!right)
        printf("%s with code for %d: slowdown %d\n", card.name, card.code, card.double_slowdown);
    return right;
}

int main(void) {
    const int devices[] = {CUDAICA_DEVICE_AUTO, CUDAICA_DEVICE_GPU, 0};
    int failures = 0;
    for (size_t i = 0; i < sizeof faults / sizeof *faults; i++)
        for (size_t d = 0; d < sizeof devices / sizeof *devices; d++)
            failures += !is_diagnosed(&faults[i], devices[d]);
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++)
        failures += !is_chosen(&choices[i]);
    for (size_t i = 0; i < sizeof families / sizeof *families; i++)
        failures += !is_recognised(&families[i]);
    return failures != 0;
}
