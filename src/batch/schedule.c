#include "batch/schedule.h"

/* What CUDA and cuBLAS take besides our buffers: once on a card, and again for each job. */
#define CARD_RESERVE ((int64_t)512 << 20)
#define JOB_RESERVE ((int64_t)64 << 20)

struct device_load schedule_device_of(const struct card *card) {
    if (!card->name || card->problem)
        return (struct device_load){0};
    return (struct device_load){.slots = JOBS_PER_GPU, .bytes = card->free_bytes - CARD_RESERVE};
}

static bool may_use(const struct machine *machine, int device, int card) {
    return machine->cards[card].slots > 0 && (device == CUDAICA_DEVICE_GPU || device == card);
}

static bool fits_whole(const struct machine *machine, int device, int64_t card_bytes) {
    for (int card = 0; card < machine->card_count; card++)
        if (may_use(machine, device, card) && card_bytes <= machine->cards[card].bytes)
            return true;
    return false;
}

struct demand schedule_demand_of(const struct machine *machine, const struct recording *shape,
                                 int device, struct memory_need need) {
    int64_t widened = shape->channels * shape->samples * (int64_t)sizeof(double);
    int64_t card_bytes = need.card_bytes + JOB_RESERVE;
    bool trains_from_host = device == CUDAICA_DEVICE_CPU ||
                            card_bytes < widened /* under maxmemory */ ||
                            !fits_whole(machine, device, card_bytes);
    return (struct demand){
        device, (trains_from_host ? need.cpu_bytes : need.host_bytes) + JOB_RESERVE, card_bytes};
}

static int64_t room(const struct device_load *device) {
    return device->bytes - device->taken_bytes;
}

/* A job that no card can hold streams, alone. One that some card can hold waits for that card. */
static bool admits(const struct machine *machine, const struct demand *demand, int card) {
    const struct device_load *device = &machine->cards[card];
    if (!may_use(machine, demand->device, card) || device->running == device->slots)
        return false;
    if (fits_whole(machine, demand->device, demand->card_bytes))
        return demand->card_bytes <= room(device);
    return device->running == 0;
}

static bool is_better(const struct device_load *one, const struct device_load *other) {
    return one->running != other->running ? one->running < other->running : room(one) > room(other);
}

static bool has_a_card(const struct machine *machine, int device) {
    for (int card = 0; card < machine->card_count; card++)
        if (may_use(machine, device, card))
            return true;
    return false;
}

int schedule_place(const struct machine *machine, const struct demand *demand) {
    if (demand->device != CUDAICA_DEVICE_CPU && !has_a_card(machine, demand->device))
        return CARDS_ARE_LOST;
    if (machine->cpu.taken_bytes > 0 && demand->host_bytes > room(&machine->cpu))
        return MUST_WAIT;
    if (demand->device == CUDAICA_DEVICE_CPU)
        return machine->cpu.running < machine->cpu.slots ? CUDAICA_DEVICE_CPU : MUST_WAIT;
    int best = MUST_WAIT;
    for (int card = 0; card < machine->card_count; card++)
        if (admits(machine, demand, card) &&
            (best == MUST_WAIT || is_better(&machine->cards[card], &machine->cards[best])))
            best = card;
    return best;
}

static void account(struct machine *machine, const struct demand *demand, int place, int sign) {
    machine->cpu.taken_bytes += sign * demand->host_bytes;
    if (place == CUDAICA_DEVICE_CPU) {
        machine->cpu.running += sign;
    } else {
        machine->cards[place].running += sign;
        machine->cards[place].taken_bytes += sign * demand->card_bytes;
    }
}

void schedule_take(struct machine *machine, const struct demand *demand, int place) {
    account(machine, demand, place, 1);
}

void schedule_release(struct machine *machine, const struct demand *demand, int place) {
    account(machine, demand, place, -1);
}

bool schedule_retire_if_dead(struct machine *machine, const struct card *now, int card, int cores) {
    if (now->answers || machine->cards[card].slots == 0)
        return false;
    machine->cards[card].slots = 0;
    machine->cpu.slots = cores;
    return true;
}

int schedule_width(const struct machine *machine, int64_t jobs, int64_t cap) {
    int64_t width = machine->cpu.slots;
    for (int card = 0; card < machine->card_count; card++)
        width += machine->cards[card].slots;
    if (machine->most_jobs > 0 && machine->most_jobs < width)
        width = machine->most_jobs;
    if (cap > 0 && cap < width)
        width = cap;
    return (int)(jobs < width ? jobs : width);
}
