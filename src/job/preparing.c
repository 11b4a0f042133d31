#include "job/preparing.h"

#include "base/counts.h"
#include "formats/joined.h"
#include "job/keys.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

enum status job_settle_rate(struct context *cx, const struct job *job, struct input *input) {
    if (job->srate <= 0)
        return STATUS_OK;
    if (input->sample_rate <= 0)
        input->sample_rate = job->srate;
    if (fabs(input->sample_rate - job->srate) > 1e-4 * job->srate)
        return FAIL(cx, STATUS_SCRIPT,
                    "srate is %g, but %s was sampled at %g Hz; srate is for raw floats, and does "
                    "not resample",
                    job->srate, job->data_file, input->sample_rate);
    return STATUS_OK;
}

struct fact {
    const char *name;
    double *numbers;
    int64_t count;
};

enum { RUN_STARTS, BOUNDARIES, MARKED, STEPS, FACT_COUNT };

static void add(struct fact *fact, double number) {
    fact->numbers[fact->count++] = number;
}

static double within(const struct recording *recording, int64_t sample) {
    return (double)larger(0, smaller(sample, recording->samples));
}

static double step_in_run(const struct recording *recording, int64_t run, int64_t channel) {
    const struct input *input = &recording->input;
    int64_t index = recording_channel_number(recording, channel) - 1;
    if (input->runs > 1) {
        index = input->joined[run].channels[index];
        input = &input->joined[run].recording.input;
    }
    return input->sensors && index >= 0 ? input->sensors[index].step : 0;
}

static enum status list_facts(struct context *cx, const struct recording *recording,
                              struct fact facts[FACT_COUNT]) {
    const struct input *input = &recording->input;
    facts[RUN_STARTS] = (struct fact){"run_starts", context_doubles(cx, input->runs + 1), 1};
    facts[BOUNDARIES] = (struct fact){"boundaries", context_doubles(cx, input->event_count), 0};
    facts[MARKED] = (struct fact){"marked", context_doubles(cx, 2 * input->event_count), 0};
    facts[STEPS] =
        (struct fact){"steps", context_doubles(cx, input->runs * recording->channels), 0};
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t run = 1; run < input->runs; run++)
        add(&facts[RUN_STARTS], (double)input->run_starts[run]);
    for (int64_t k = 0; k < input->event_count; k++) {
        const struct event *event = &input->events[k];
        if (event->is_boundary)
            add(&facts[BOUNDARIES], within(recording, event->first));
        if (event->is_bad) {
            add(&facts[MARKED], within(recording, event->first));
            add(&facts[MARKED], within(recording, event->first + event->count));
        }
    }
    for (int64_t k = 0; k < input->runs * recording->channels; k++)
        add(&facts[STEPS],
            step_in_run(recording, k / recording->channels, k % recording->channels));
    return STATUS_OK;
}

enum status job_describe_breaks_and_marks(struct context *cx, const struct recording *recording,
                                          cudaica_data *data) {
    struct fact facts[FACT_COUNT];
    TRY(list_facts(cx, recording, facts));
    for (const struct fact *fact = facts; fact < facts + FACT_COUNT; fact++)
        TRY(from_library(cx, cudaica_data_describe(data, fact->name, fact->numbers, fact->count)));
    return STATUS_OK;
}

enum status job_follow_dropped_channels(struct context *cx, const cudaica_dataset *dataset,
                                        struct recording *recording) {
    int64_t count;
    const int64_t *kept = cudaica_dataset_channels(dataset, &count);
    if (count == recording->channels)
        return STATUS_OK;
    int64_t *used = context_alloc(cx, count, sizeof *used);
    if (!used)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < count; k++)
        used[k] = recording_channel_number(recording, kept[k]) - 1;
    recording->used = used;
    recording->channels = count;
    return STATUS_OK;
}

static uLong digest(uLong crc, const double *numbers, int64_t count) {
    crc = crc32_z(crc, (const Bytef *)&count, sizeof count);
    return crc32_z(crc, (const Bytef *)numbers, (size_t)count * sizeof *numbers);
}

const char *job_fingerprint_facts(struct context *cx, const struct job *job,
                                  const struct recording *recording) {
    bool filters = strcmp(job_option(job, "highpass"), "off") != 0;
    bool rejects = strcmp(job_option(job, "reject"), "off") != 0;
    bool excludes = strcmp(job_option(job, "exclude"), "none") != 0;
    struct fact facts[FACT_COUNT];
    if (!(filters || rejects || excludes || recording->input.runs > 1) ||
        list_facts(cx, recording, facts) != STATUS_OK)
        return "";
    uLong crc = digest(0, &recording->input.sample_rate, 1);
    crc = digest(crc, facts[RUN_STARTS].numbers, facts[RUN_STARTS].count);
    crc = digest(crc, facts[BOUNDARIES].numbers, filters ? facts[BOUNDARIES].count : 0);
    crc = digest(crc, facts[MARKED].numbers, rejects ? facts[MARKED].count : 0);
    const char *text = context_format(cx, ", facts %08lx", crc);
    return text ? text : "";
}
