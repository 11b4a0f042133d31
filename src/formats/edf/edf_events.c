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
enum { TRIGGER_CODES = 1 << 16, RESUMED_BIT = 1 << 16 };

struct annotation {
    struct annotation *next;
    double onset, duration;
    const char *text;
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
    return raw_file_check_reading(edf->cx, "DataFile", edf->path,
                                  raw_file_read_at(scan->descriptor, offset, bytes, scan->bytes));
}

/* Returns the onset if the list is one that keeps time, and else NaN. */
static double take_list(struct scan *scan, char *list) {
    struct context *cx = scan->edf->cx;
    char *times = text_next(&list, TEXT_END);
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
    return (double)record * length + fmin(within, length);
}

static enum status take_annotations(struct scan *scan) {
    for (int64_t record = 0; record < scan->edf->records; record++)
        TRY(read_annotations(scan, record));
    mark_gaps(scan);
    for (const struct annotation *one = scan->annotations; one; one = one->next) {
        double first = sample_at(scan, one->onset);
        double count = one->duration > 0 ? sample_at(scan, one->onset + one->duration) - first : 0;
        events_add(scan->edf->cx, scan->input, event_at(first, count, one->text));
    }
    return STATUS_OK;
}

static enum status take_status(struct scan *scan, const struct edf_signal *signal) {
    const struct edf *edf = scan->edf;
    struct context *cx = edf->cx;
    const char **names = context_alloc(cx, TRIGGER_CODES, sizeof(char *));
    if (!names)
        return FAIL_MEMORY(cx);
    double pace = (double)scan->input->packing->record_samples / (double)signal->samples;
    int before = -1;
    for (int64_t record = 0; record < edf->records; record++) {
        TRY(fetch(scan, signal, record));
        for (int64_t t = 0; t < signal->samples; t++) {
            const unsigned char *bytes = (const unsigned char *)scan->bytes + 3 * t;
            int status = bytes[0] | bytes[1] << 8 | bytes[2] << 16, code = status % TRIGGER_CODES;
            double sample = (double)(record * signal->samples + t) * pace;
            if (edf->is_from_biosemi && (status & ~before & RESUMED_BIT))
                events_add(cx, scan->input, event_at(sample, 0, "boundary"));
            if (before >= 0 && code != 0 && code != before % TRIGGER_CODES) {
                if (!names[code])
                    names[code] = context_format(cx, "%d", code);
                events_add(cx, scan->input, event_at(sample, 0, names[code]));
            }
            before = status;
        }
    }
    return STATUS_OK;
}

enum status edf_read_events(const struct edf *edf, struct input *input) {
    struct context *cx = edf->cx;
    const struct edf_signal *triggers = NULL;
    bool has_annotations = false;
    int64_t longest = 0;
    for (const struct edf_signal *signal = edf->signals; signal < edf->signals + edf->signal_count;
         signal++) {
        bool is_status = edf->sample_bytes == 3 && signal->samples > 0 &&
                         strcasecmp(signal->sensor.label, "Status") == 0;
        triggers = is_status ? signal : triggers;
        has_annotations |= signal->holds_annotations;
        if (is_status || signal->holds_annotations)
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
    if (status == STATUS_OK && triggers)
        status = take_status(&scan, triggers);
    os_close(scan.descriptor);
    return status;
}
