/* What a batch has to run on. */
#include "batch/parts.h"

#include "base/allotment.h"
#include "base/parallel.h"

/* Starting CUDA on a card takes time and memory there, so only cards that a job may use are
 * tried. The result is a number, CUDAICA_DEVICE_GPU for all or CUDAICA_DEVICE_CPU for none. */
static int cards_to_try(const struct batch *batch, bool *some_want_cpu) {
    int tried = CUDAICA_DEVICE_CPU;
    for (int64_t i = 0; i < batch->count && !batch->request->merge; i++) {
        int device = job_device(&batch->share[i]->job);
        if (batch->share[i]->row.state == JOB_FAILED)
            continue;
        if (device == CUDAICA_DEVICE_CPU)
            *some_want_cpu = true;
        else
            tried = device >= 0 && (tried == CUDAICA_DEVICE_CPU || tried == device)
                        ? device
                        : CUDAICA_DEVICE_GPU;
    }
    return tried;
}

static enum status find_cards(struct context *cx, const struct job *keys, int wanted,
                              cudaica_result **devices, struct machine *machine) {
    int best = CUDAICA_DEVICE_GPU;
    TRY(from_library(cx, cudaica_describe_devices(wanted, false, devices)));
    if (wanted == CUDAICA_DEVICE_GPU || wanted == job_device(keys))
        TRY(job_choose_device(cx, keys, *devices, &best));
    if (best == CUDAICA_DEVICE_CPU)
        context_note(cx, "running on the CPU, because %s",
                     cudaica_text(*devices, "driver_problem"));
    machine->card_count = (int)cudaica_number(*devices, "cards");
    machine->cards = context_alloc(cx, machine->card_count, sizeof *machine->cards);
    if (!machine->cards)
        return FAIL_MEMORY(cx);
    for (int number = 0; number < machine->card_count; number++) {
        struct card card = card_read(cx, *devices, number);
        machine->cards[number] = schedule_device_of(&card);
        if (wanted == CUDAICA_DEVICE_GPU && card.problem)
            context_warn(cx, "%s; the batch goes on without it", card.problem);
    }
    return STATUS_OK;
}

enum status machine_find(struct context *cx, const struct batch *batch, cudaica_result **devices,
                         struct machine *machine) {
    bool some_want_cpu = false;
    int wanted = cards_to_try(batch, &some_want_cpu);
    /* Under ulimit -v this sets OpenBLAS's buffers aside, so it comes before memory is counted. */
    machine->most_jobs = parallel_limit();
    if (wanted != CUDAICA_DEVICE_CPU)
        TRY(find_cards(cx, batch->keys, wanted, devices, machine));
    if (some_want_cpu || schedule_width(machine, 1, 0) == 0)
        machine->cpu.slots = allotted_cores();
    machine->cpu.bytes = allotted_bytes();
    return STATUS_OK;
}
