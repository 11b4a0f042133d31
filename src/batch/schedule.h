/* Where and when the jobs of a batch may run. These functions only decide: they touch no device,
 * so any machine can be simulated. */
#ifndef CUDAICA_SCHEDULE_H
#define CUDAICA_SCHEDULE_H

#include "job/library.h"

/* Training up to 64 components occupies about a quarter of a large GPU, so four jobs fill it while
 * a fifth reads or writes. */
enum { JOBS_PER_GPU = 16 };

enum { MUST_WAIT = -100, CARDS_ARE_LOST = -101 }; /* neither cards' numbers nor DEVICE_ values */

/* The CPU or a card. One that cannot be used has no slots. */
struct device_load {
    int slots, running;
    int64_t bytes, taken_bytes; /* a job that runs alone may take more than there are */
};

struct machine {
    struct device_load cpu; /* its bytes are the host's, which every job needs */
    struct device_load *cards;
    int card_count;
    int most_jobs; /* that OpenBLAS can serve at once; 0 for any number */
};

struct demand {
    int device; /* CUDAICA_DEVICE_CPU, CUDAICA_DEVICE_GPU for any card, or a usable card's number */
    int64_t host_bytes, card_bytes;
};

struct device_load schedule_device_of(const struct card *card);
struct demand schedule_demand_of(const struct machine *machine, const struct recording *shape,
                                 int device, struct memory_need need);

/* A card's number, CUDAICA_DEVICE_CPU or MUST_WAIT; CARDS_ARE_LOST if all that the job may use were
 * retired. Nothing waits on an idle machine. */
int schedule_place(const struct machine *machine, const struct demand *demand);

void schedule_take(struct machine *machine, const struct demand *demand, int place);
void schedule_release(struct machine *machine, const struct demand *demand, int place);

/* Takes a card out of use if fresh facts show it broken, not merely full or busy, and opens the CPU
 * in its stead. Returns whether it did. */
bool schedule_retire_if_dead(struct machine *machine, const struct card *now, int card, int cores);

/* The most jobs at once, out of `jobs`; a `cap` of 0 is none. */
int schedule_width(const struct machine *machine, int64_t jobs, int64_t cap);

#endif
