#include "core/describe/references.h"

#include "base/counts.h"
#include "base/highpass.h"
#include "base/parallel.h"

#include <string.h>
#include <strings.h>

static enum organ organ_of(const struct data *data, int64_t channel) {
    const char *type = channel_type(data, channel);
    if (strcasecmp(type, "EOG") == 0)
        return ORGAN_EYE;
    return strcasecmp(type, "ECG") == 0 ? ORGAN_HEART : ORGAN_NONE;
}

bool references_include(const struct references *references, const struct data *data,
                        int64_t channel) {
    const char *label = channel_label(data, channel);
    for (int r = 0; *label && r < references->count; r++)
        if (strcmp(label, channel_label(references->data, r)) == 0)
            return true;
    return organ_of(data, channel) != ORGAN_NONE;
}

/* Less the first sample, so that floats lose nothing to an offset. */
static void gather(const struct timeline *timeline, const struct references *references) {
    enum { CHUNK = 512 };
    double level[MOST_REFERENCES], chunk[CHUNK * MOST_REFERENCES];
    fetch_sample(references->data, timeline->stretches->origin, level);
    for (int64_t i = 0; i < timeline->stretch_count; i++) {
        const struct kept_stretch *stretch = &timeline->stretches[i];
        for (int64_t done = 0; done < stretch->count; done += CHUNK) {
            int64_t count = smaller(CHUNK, stretch->count - done);
            fetch_centred(references->data, level, stretch->origin + done, count, chunk);
            for (int r = 0; r < references->count; r++)
                for (int64_t t = 0; t < count; t++)
                    references->signals[r * timeline->rows + stretch->row + done + t] =
                        (float)chunk[t * references->count + r];
        }
    }
}

static void centre(float *signal, int64_t first, int64_t end) {
    double sum = 0;
    for (int64_t t = first; t < end; t++)
        sum += signal[t];
    for (int64_t t = first; t < end; t++)
        signal[t] = (float)(signal[t] - sum / (double)(end - first));
}

struct preparing {
    const struct timeline *timeline;
    float *signals;
    double highpass;
    _Atomic bool lacked_memory;
};

static void prepare_signal(void *shared, int64_t r, int worker) {
    (void)worker;
    struct preparing *work = shared;
    const struct timeline *timeline = work->timeline;
    const struct places *runs = &timeline->recording->run_starts;
    float *signal = work->signals + r * timeline->rows;
    if (work->highpass > 0) {
        const struct highpass filter = highpass_design(work->highpass, timeline->rate);
        for (int64_t i = 0; i < timeline->stretch_count; i++)
            if (!highpass_floats(&filter, signal + timeline->stretches[i].row,
                                 timeline->stretches[i].count, 1, 1))
                work->lacked_memory = true;
    } else {
        for (int64_t run = 0; run < runs->count; run++)
            centre(signal, timeline_row(timeline, runs->each[run]),
                   run + 1 < runs->count ? timeline_row(timeline, runs->each[run + 1])
                                         : timeline->rows);
    }
    centre(signal, 0, timeline->rows);
    double squares = 0;
    for (int64_t t = 0; t < timeline->rows; t++)
        squares += (double)signal[t] * signal[t];
    double scale = squares > 0 ? sqrt((double)timeline->rows / squares) : NAN;
    for (int64_t t = 0; t < timeline->rows; t++)
        signal[t] = (float)(signal[t] * scale);
}

enum status references_prepare(struct context *cx, const struct data *data,
                               const struct timeline *timeline, double highpass,
                               struct references *references) {
    *references = (struct references){.data = data};
    if (!data)
        return STATUS_OK;
    if (data->channels < 1 || data->channels > MOST_REFERENCES ||
        data->samples != timeline->recording->samples)
        return FAIL(cx, STATUS_DATA,
                    "the references must be 1 to %d channels, with as many samples as the data",
                    MOST_REFERENCES);
    references->count = (int)data->channels;
    for (int r = 0; r < references->count; r++) {
        references->organ[r] = organ_of(data, r);
        if (references->organ[r] == ORGAN_NONE)
            return FAIL(cx, STATUS_DATA, "each reference channel must have the type EOG or ECG");
    }
    references->signals = context_alloc(cx, references->count * timeline->rows, sizeof(float));
    if (!references->signals)
        return FAIL_MEMORY(cx);
    gather(timeline, references);
    struct preparing work = {timeline, references->signals, .highpass = highpass};
    parallel_for(parallel_share(cx), references->count, prepare_signal, &work);
    return work.lacked_memory ? FAIL_MEMORY(cx) : STATUS_OK;
}
