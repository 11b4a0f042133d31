/* An annotation signal holds lists, each ended by a zero byte:
 *     ONSET [\025 DURATION] \024 TEXT \024 TEXT \024 ...
 * The first list of a record has an empty first text, and its onset is the record's own. */
#include "formats/edf/edf.h"

#include "base/counts.h"
#include "base/os/files.h"
#include "formats/events.h"
#include "formats/packed.h"
#include "formats/raw_file.h"
#include "formats/text_file.h"

#include <math.h>
#include <string.h>
#include <strings.h>

#define TEXT_END "\024"
#define ONSET_END "\025"

/* BioSemi's Status has the trigger in its low bits, and sets the next when a pause ends. */
enum { RESUMED_BIT = 1 << 16, TRIGGER_CODES = 1 << TRIGGER_BITS };

struct annotation {
    struct annotation *next;
    double onset, duration;
    char *text;
};

struct scan {
    const struct edf *edf;
    struct input *input;
    int descriptor;
    char *bytes;    /* of one signal in one record, and a zero */
    double *onsets; /* of the records; NaN where one gives none */
    struct annotation *annotations, **end;
};

static enum status fetch(struct scan *scan, const struct edf_signal *signal, int64_t record) {
    const struct edf *edf = scan->edf;
    int64_t offset = edf->header_bytes + record * edf->record_bytes + signal->offset;
    int64_t bytes = signal->samples * edf->sample_bytes;
    scan->bytes[bytes] = '\0';
    TRY(context_check_stop(edf->cx));
    return raw_file_check_reading(edf->cx, "DataFile", edf->path,
                                  raw_file_read_at(scan->descriptor, offset, bytes, scan->bytes));
}

/* Returns the onset if the list is one that keeps time, and else NaN. */
static double take_list(struct scan *scan, char *list) {
    struct context *cx = scan->edf->cx;
    char *times = text_next(&list, TEXT_END);
    times += strcspn(times, "+-0123456789");
    double onset = text_number(text_next(&times, ONSET_END));
    double duration = times ? text_number(times) : 0;
    bool keeps_time = list && (!*list || *list == *TEXT_END);
    while (list && !isnan(onset)) {
        const char *text = text_next(&list, TEXT_END);
        struct annotation *annotation = *text ? context_alloc(cx, 1, sizeof *annotation) : NULL;
        if (!annotation)
            continue;
        *annotation = (struct annotation){NULL, onset, duration, context_format(cx, "%s", text)};
        *scan->end = annotation;
        scan->end = &annotation->next;
    }
    return keeps_time ? onset : NAN;
}

static enum status read_annotations(struct scan *scan, int64_t record) {
    const struct edf *edf = scan->edf;
    scan->onsets[record] = NAN;
    for (const struct edf_signal *signal = edf->signals; signal < edf->signals + edf->signal_count;
         signal++) {
        if (!signal->holds_annotations)
            continue;
        TRY(fetch(scan, signal, record));
        const char *end = scan->bytes + signal->samples * edf->sample_bytes;
        for (char *list = scan->bytes, *next; list < end; list = next) {
            next = list + strlen(list) + 1;
            double onset = *list ? take_list(scan, list) : NAN;
            if (isnan(scan->onsets[record]))
                scan->onsets[record] = onset;
        }
    }
    return STATUS_OK;
}

/* Gives every record an onset, and each gap a boundary. */
static void mark_gaps(struct scan *scan) {
    const struct edf *edf = scan->edf;
    struct input *input = scan->input;
    double *onsets = scan->onsets;
    if (isnan(onsets[0]))
        onsets[0] = 0;
    for (int64_t r = 1; r < edf->records; r++) {
        double due = onsets[r - 1] + edf->record_seconds;
        if (!edf->may_have_gaps || isnan(onsets[r]))
            onsets[r] = due;
        else if (fabs(onsets[r] - due) * input->sample_rate > 0.5)
            events_add(edf->cx, input,
                       event_at((double)(r * input->packing->record_samples), 0, "boundary"));
    }
}

/* A time within a gap gives the first sample after it. */
static double sample_at(const struct scan *scan, double seconds) {
    int64_t record = 0, after = scan->edf->records;
    while (after - record > 1) {
        int64_t middle = (record + after) / 2;
        *(scan->onsets[middle] <= seconds ? &record : &after) = middle;
    }
    double length = (double)scan->input->packing->record_samples;
    double within = (seconds - scan->onsets[record]) * scan->input->sample_rate;
    return (double)record * length + (after < scan->edf->records ? fmin(within, length) : within);
}

/* MNE-Python writes a mark on one channel as TEXT@@LABEL. */
static struct event event_of(const struct scan *scan, double first, double count, char *text) {
    char *label = text ? strstr(text, "@@") : NULL;
    int64_t number = 0;
    for (int64_t i = 0; label && !number && i < scan->input->channels; i++)
        number = strcmp(scan->input->sensors[i].label, label + 2) == 0 ? i + 1 : 0;
    if (number)
        *label = '\0';
    struct event event = event_at(first, count, text);
    event.channel = number;
    return event;
}

static enum status take_annotations(struct scan *scan) {
    for (int64_t record = 0; record < scan->edf->records; record++)
        TRY(read_annotations(scan, record));
    mark_gaps(scan);
    for (const struct annotation *one = scan->annotations; one; one = one->next) {
        double first = sample_at(scan, one->onset);
        double count = one->duration > 0 ? sample_at(scan, one->onset + one->duration) - first : 0;
        events_add(scan->edf->cx, scan->input, event_of(scan, first, count, one->text));
    }
    return STATUS_OK;
}

static int code_at(const struct scan *scan, const struct edf_signal *signal, int64_t t) {
    const int64_t size = scan->edf->sample_bytes;
    const unsigned char *bytes = (const unsigned char *)scan->bytes + size * t;
    int number = size == 2 ? bytes[0] + 256 * (int8_t)bytes[1]
                           : bytes[0] + 256 * bytes[1] + 65536 * (int8_t)bytes[2];
    return trigger_code(number * signal->gain + signal->bias);
}

/* Each rise is an event, as for MNE-Python's find_events. A channel that changes all the time is a
 * voltage, whatever its label. */
static enum status take_triggers(struct scan *scan, const struct edf_signal *signal) {
    enum { FEWEST_JUDGED = 200 };
    const struct edf *edf = scan->edf;
    struct context *cx = edf->cx;
    const char **names = context_alloc(cx, TRIGGER_CODES, sizeof(char *));
    if (!names)
        return FAIL_MEMORY(cx);
    bool is_status = edf->sample_bytes == 3 && strcasecmp(signal->sensor.label, "Status") == 0;
    int codes = is_status ? RESUMED_BIT : TRIGGER_CODES, before = -1;
    double pace = (double)scan->input->packing->record_samples / (double)signal->samples;
    int64_t earlier_events = scan->input->event_count, changes = 0;
    for (int64_t record = 0; record < edf->records; record++) {
        TRY(fetch(scan, signal, record));
        for (int64_t t = 0; t < signal->samples; t++) {
            int bits = code_at(scan, signal, t), code = bits % codes;
            if (bits == before)
                continue;
            double sample = (double)(record * signal->samples + t) * pace;
            if (is_status && edf->is_from_biosemi && (bits & ~before & RESUMED_BIT))
                events_add(cx, scan->input, event_at(sample, 0, "boundary"));
            if (before >= 0 && code > before % codes) {
                if (!names[code])
                    names[code] = context_format(cx, "%d", code);
                events_add(cx, scan->input, event_at(sample, 0, names[code]));
            }
            before = bits;
            changes++;
        }
        if (!is_status && changes > FEWEST_JUDGED && 2 * changes > (record + 1) * signal->samples) {
            scan->input->event_count = earlier_events;
            return STATUS_OK;
        }
    }
    signal->taken->holds_codes = true;
    signal->taken->unit = "";
    return STATUS_OK;
}

enum status edf_read_events(const struct edf *edf, struct input *input) {
    struct context *cx = edf->cx;
    const struct edf_signal *end = edf->signals + edf->signal_count;
    bool has_annotations = false;
    int64_t longest = 0;
    for (const struct edf_signal *signal = edf->signals; signal < end; signal++) {
        has_annotations |= signal->holds_annotations;
        if (signal->may_hold_codes || signal->holds_annotations)
            longest = larger(longest, signal->samples);
    }
    struct scan scan = {.edf = edf,
                        .input = input,
                        .bytes = context_alloc(cx, longest * edf->sample_bytes + 1, 1),
                        .onsets = context_doubles(cx, has_annotations ? edf->records : 0),
                        .end = &scan.annotations};
    if (!scan.bytes || !scan.onsets)
        return FAIL_MEMORY(cx);
    TRY(raw_file_open(cx, "DataFile", edf->path, &scan.descriptor));
    enum status status = has_annotations ? take_annotations(&scan) : STATUS_OK;
    for (const struct edf_signal *signal = edf->signals; signal < end; signal++)
        if (status == STATUS_OK && signal->may_hold_codes && signal->taken)
            status = take_triggers(&scan, signal);
    os_close(scan.descriptor);
    return status;
}
