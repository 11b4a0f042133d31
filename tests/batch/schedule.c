/* The scheduler's decisions, on simulated machines with several GPUs. */
#include "batch/schedule.h"

#include <stdio.h>
#include <stdlib.h>

#define GIGABYTES(count) ((int64_t)((count)*1e9))
#define EXPECT(truth) expect(truth, #truth, __LINE__)

enum { MOST_CARDS = 4, CORES = 3, CHANNELS = 125, UNUSABLE = 0 };

static int failures;

static void expect(bool truth, const char *text, int line) {
    if (!truth) {
        printf("line %d: expected %s\n", line, text);
        failures++;
    }
}

static struct machine machine_of(struct device_load cards[MOST_CARDS], double host_gigabytes,
                                 int count, const double *free_gigabytes) {
    for (int card = 0; card < count; card++) {
        struct card facts = {"GPU", .free_bytes = GIGABYTES(free_gigabytes[card])};
        facts.problem = free_gigabytes[card] == UNUSABLE ? "is busy" : NULL;
        cards[card] = schedule_device_of(&facts);
    }
    return (struct machine){
        {.slots = CORES, .bytes = GIGABYTES(host_gigabytes)}, cards, .card_count = count};
}

/* A float32 recording that takes this much as doubles. */
static struct demand demand_of(const struct machine *machine, int device, double gigabytes) {
    struct recording shape = {.channels = CHANNELS, .element_bytes = 4, .input.channels = CHANNELS};
    shape.samples = GIGABYTES(gigabytes) / 8 / CHANNELS;
    return schedule_demand_of(
        machine, &shape, device,
        (struct memory_need){GIGABYTES(gigabytes) / 2, GIGABYTES(gigabytes),
                             GIGABYTES(gigabytes) / 2 +
                                 shape.channels * shape.samples * (int64_t)sizeof(double)});
}

static int start(struct machine *machine, int device, double gigabytes) {
    struct demand demand = demand_of(machine, device, gigabytes);
    int place = schedule_place(machine, &demand);
    if (place != MUST_WAIT && place != CARDS_ARE_LOST)
        schedule_take(machine, &demand, place);
    return place;
}

static void finish(struct machine *machine, int device, double gigabytes, int place) {
    struct demand demand = demand_of(machine, device, gigabytes);
    schedule_release(machine, &demand, place);
}

static void small_jobs_spread_over_the_usable_cards(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 100, 3, (double[]){16, UNUSABLE, 80});
    for (int round = 0; round < JOBS_PER_GPU; round++) {
        EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 2);
        EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 0);
    }
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == MUST_WAIT);
    finish(&machine, CUDAICA_DEVICE_GPU, 0.1, 0);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 0);
}

static void memory_limits_the_jobs_on_a_card(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 100, 1, (double[]){4});
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 1.3) == 0);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 1.3) == 0);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 1.3) == MUST_WAIT); /* CUDA needs room too */
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.2) == 0);
}

static void a_job_waits_for_the_card_that_holds_it(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 100, 2, (double[]){4, 24});
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 15) == 1);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 15) == MUST_WAIT);
    finish(&machine, CUDAICA_DEVICE_GPU, 15, 1);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 15) == 1);
}

static void a_job_too_large_for_every_card_runs_alone(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 200, 2, (double[]){4, 8});
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 1);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 15) == 0);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 15) == MUST_WAIT);
    EXPECT(start(&machine, 0, 0.1) == MUST_WAIT);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 1);
}

static void a_job_keeps_to_the_device_that_it_names(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 100, 2, (double[]){4, 80});
    EXPECT(start(&machine, 0, 6) == 0); /* streaming, though card 1 would hold it */
    EXPECT(start(&machine, 0, 0.1) == MUST_WAIT);
    for (int core = 0; core < CORES; core++)
        EXPECT(start(&machine, CUDAICA_DEVICE_CPU, 0.1) == CUDAICA_DEVICE_CPU);
    EXPECT(start(&machine, CUDAICA_DEVICE_CPU, 0.1) == MUST_WAIT);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 1);
}

static void host_memory_limits_every_device(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 8, 2, (double[]){80, 80});
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 10) == 0);         /* 5 GB on the host */
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 10) == MUST_WAIT); /* though card 1 is idle */
    EXPECT(start(&machine, CUDAICA_DEVICE_CPU, 3) == MUST_WAIT);  /* 1.5 GB, and 3 as doubles */
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 3) == 1);
}

static void width_follows_the_slots_the_jobs_and_the_cap(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 8, 3, (double[]){16, UNUSABLE, 80});
    EXPECT(schedule_width(&machine, 1000, 0) == 2 * JOBS_PER_GPU + CORES);
    EXPECT(schedule_width(&machine, 1000, 500) == 2 * JOBS_PER_GPU + CORES);
    EXPECT(schedule_width(&machine, 1000, 4) == 4);
    EXPECT(schedule_width(&machine, 2, 4) == 2);
}

static void only_a_broken_card_is_retired(void) {
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 100, 2, (double[]){16, 80});
    const struct card full = {"GPU", .problem = "is out of memory", .answers = true};
    const struct card faulty = {"GPU", .problem = "does not start"}, gone = {0};
    machine.cpu.slots = 0;
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == 1);
    EXPECT(!schedule_retire_if_dead(&machine, &full, 0, CORES));
    EXPECT(schedule_retire_if_dead(&machine, &faulty, 1, CORES));
    EXPECT(!schedule_retire_if_dead(&machine, &faulty, 1, CORES)); /* told once */
    finish(&machine, CUDAICA_DEVICE_GPU, 0.1, 1);
    EXPECT(start(&machine, 1, 0.1) == CARDS_ARE_LOST);
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 30) ==
           0); /* streaming, though card 1 would have held it */

    EXPECT(schedule_retire_if_dead(&machine, &gone, 0, CORES));
    EXPECT(start(&machine, CUDAICA_DEVICE_GPU, 0.1) == CARDS_ARE_LOST);
    EXPECT(start(&machine, CUDAICA_DEVICE_CPU, 0.1) == CUDAICA_DEVICE_CPU);
}

static int draw(unsigned *seed, int below) {
    return rand_r(seed) / 16 % below;
}

static void expect_within_limits(const struct machine *machine, int running) {
    EXPECT(machine->cpu.running <= CORES);
    EXPECT(machine->cpu.taken_bytes <= machine->cpu.bytes || running == 1);
    for (const struct device_load *card = machine->cards; card < machine->cards + MOST_CARDS;
         card++) {
        EXPECT(card->running <= card->slots);
        EXPECT(card->taken_bytes <= card->bytes || card->running <= 1);
    }
}

static void random_batches_finish_within_every_limit(unsigned seed) {
    enum { JOBS = 200 };
    static const double sizes[] = {0.01, 0.1, 0.1, 1, 3, 10, 100}, memories[] = {0.3, 4, 16, 80};
    static const int devices[] = {
        CUDAICA_DEVICE_GPU, CUDAICA_DEVICE_GPU, CUDAICA_DEVICE_GPU, CUDAICA_DEVICE_CPU, 0, 3};
    double free_gigabytes[MOST_CARDS];
    for (int card = 0; card < MOST_CARDS; card++)
        free_gigabytes[card] = card == 1 ? UNUSABLE : memories[draw(&seed, 4)];
    struct device_load cards[MOST_CARDS];
    struct machine machine = machine_of(cards, 4 << draw(&seed, 7), MOST_CARDS, free_gigabytes);
    struct demand demands[JOBS];
    int places[JOBS], running = 0;
    for (int job = 0; job < JOBS; job++) {
        int device = devices[draw(&seed, 6)], place;
        struct demand demand = demand_of(&machine, device, sizes[draw(&seed, 7)]);
        while ((place = schedule_place(&machine, &demand)) == MUST_WAIT && running > 0) {
            int ended = draw(&seed, running--);
            schedule_release(&machine, &demands[ended], places[ended]);
            demands[ended] = demands[running];
            places[ended] = places[running];
        }
        EXPECT(device == CUDAICA_DEVICE_GPU ? place >= 0 : place == device);
        if (place == MUST_WAIT)
            return;
        schedule_take(&machine, &demand, place);
        demands[running] = demand;
        places[running++] = place;
        expect_within_limits(&machine, running);
    }
}

int main(void) {
    small_jobs_spread_over_the_usable_cards();
    memory_limits_the_jobs_on_a_card();
    a_job_waits_for_the_card_that_holds_it();
    a_job_too_large_for_every_card_runs_alone();
    a_job_keeps_to_the_device_that_it_names();
    host_memory_limits_every_device();
    width_follows_the_slots_the_jobs_and_the_cap();
    only_a_broken_card_is_retired();
    for (unsigned seed = 1; seed <= 300 && !failures; seed++)
        random_batches_finish_within_every_limit(seed);
    return failures != 0;
}
