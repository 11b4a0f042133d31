/* What a batch has to run on. */
#include "batch/parts.h"

#include "base/allotment.h"

/* Starting CUDA on a card takes time and memory there, so only cards that a job may use are
 * tried. The result is DEVICE_CPU if there are none. */
static int64_t cards_to_try(const struct batch *batch, bool *some_want_cpu) {
    int64_t tried = DEVICE_CPU;
    for (int64_t i = 0; i < batch->count && !batch->request->merge; i++) {
        int64_t device = batch->share[i]->job.options.device;
        if (batch->share[i]->row.state == JOB_FAILED)
            continue;
        if (device == DEVICE_CPU)
            *some_want_cpu = true;
        else
            tried = device >= 0 && (tried == DEVICE_CPU || tried == device) ? device : EVERY_CARD;
    }
    return tried;
}

static enum status survey_cards(struct context *cx, const struct job *keys, int64_t wanted,
                                struct gpu_facts *facts, struct machine *machine) {
    int best = DEVICE_GPU;
    TRY(gpu_find_facts(cx, wanted, facts));
    if (wanted == EVERY_CARD || wanted == keys->options.device)
        TRY(gpu_choose_card(cx, facts, options_device_wanted(&keys->options), 0, &best));
    if (best == DEVICE_CPU)
        context_note(cx, "running on the CPU, because %s", cx->messages.failure);
    machine->card_count = facts->card_count;
    machine->cards = context_alloc(cx, machine->card_count, sizeof *machine->cards);
    if (!machine->cards)
        return FAIL_MEMORY(cx);
    for (int card = 0; card < machine->card_count; card++) {
        machine->cards[card] = schedule_venue_of(&facts->cards[card]);
        if (wanted == EVERY_CARD && gpu_check_card(cx, facts, card, 0) != STATUS_OK)
            context_warn(cx, "%s; the batch goes on without it", cx->messages.failure);
    }
    return STATUS_OK;
}

enum status machine_survey(struct context *cx, const struct batch *batch, struct gpu_facts *facts,
                           struct machine *machine) {
    bool some_want_cpu = false;
    int64_t wanted = cards_to_try(batch, &some_want_cpu);
    if (wanted != DEVICE_CPU)
        TRY(survey_cards(cx, batch->keys, wanted, facts, machine));
    if (some_want_cpu || schedule_width(machine, 1, 0) == 0)
        machine->cpu.slots = allotted_cores();
    machine->cpu.bytes = allotted_bytes();
    return STATUS_OK;
}
