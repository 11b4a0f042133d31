#include "reader_trial.h"

#include "formats/pieces.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "line %d: not true: %s\n", __LINE__, #condition);                      \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

enum { SAMPLES = TRIAL_FILES, OTHER_RUN, FILE_COUNT };
static const char *const names[FILE_COUNT] = {"a.bdf",          "b.vhdr", "b.vmrk",
                                              "b_channels.tsv", "b.eeg",  "c.bdf"};
static char folder[] = "/tmp/cudaica-trial-XXXXXX", paths[FILE_COUNT][64];

static const char *const texts[TRIAL_FILES] = {
    [TRIAL_HEADER] = "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\n"
                     "Codepage=ANSI\nDataFile=b.eeg\nMarkerFile=$b.vmrk\nDataFormat=BINARY\n"
                     "DataOrientation=VECTORIZED\nNumberOfChannels=3\nDataPoints=99\n"
                     "SamplingInterval=125000\n[Binary Infos]\nBinaryFormat=INT_16\nDataOffset=2\n"
                     "UseBigEndianOrder=YES\n[Channel Infos]\nCh1=Fp1,,0.5,\xB5V\nCh2=FCC3h,,,mV\n"
                     "Ch3=EOG\\1up,,1\n[Coordinates]\nCh1=1,-90,-72\n[Comment]\nfree",
    [TRIAL_MARKERS] =
        "Brain Vision Data Exchange Marker File\n[Marker Infos]\n"
        "Mk1=New Segment,,9,1,0\nMk2=Bad Interval,a\\1b,5,200,0\nMk3=Stimulus,S 1,2,1,0",
    [TRIAL_TABLE] = "name\ttype\tstatus\nFp1\tEEG\tgood\n\"EOG,up\"\tVEOG\tbad\n",
};

static size_t seed_bdf(char *bytes) {
    static const char *const fields[][4] = {{"EEG Fp1-A2", "FCC3h.", "Status", "BDF Annotations"},
                                            {"", "", "", ""},
                                            {"uV", "mV", "Boolean", ""},
                                            {"-100", "-1", "0", "-1"},
                                            {"100", "1", "1", "1"},
                                            {"-2048", "-99", "0", "-1"},
                                            {"2047", "99", "1", "1"},
                                            {"", "", "", ""},
                                            {"8", "8", "4", "12"},
                                            {"", "", "", ""}};
    static const int widths[] = {16, 80, 8, 8, 8, 8, 8, 80, 8, 32};
    char *at = bytes +
               sprintf(bytes, "%-184s%-8d%-44s%-8d%-8d%-4d", "\377BIOSEMI", 1280, "BDF+D", 3, 1, 4);
    for (int field = 0; field < 10; field++)
        for (int signal = 0; signal < 4; signal++)
            at += sprintf(at, "%-*s", widths[field], fields[field][signal]);
    for (int record = 0; record < 3; record++, at += 36) {
        for (int i = 0; i < 60; i++)
            *at++ = (char)(i * 7 + record);
        memset(at, 0, 36);
        sprintf(at, "+%d\024\024%c+%d.5\0252\024BAD\024b\024", record * record, 0, record);
    }
    return (size_t)(at - bytes);
}

size_t trial_seed(enum trial_file file, char bytes[TRIAL_SEED_BYTES]) {
    return file == TRIAL_EDF ? seed_bdf(bytes) : (size_t)sprintf(bytes, "%s", texts[file]);
}

/* Removing the file first spares the flush that follows a truncation. */
static void put(int file, const char *bytes, size_t length) {
    unlink(paths[file]);
    FILE *stream = fopen(paths[file], "wbe");
    REQUIRE(stream && fwrite(bytes, 1, length, stream) == length && fclose(stream) == 0);
}

static void remove_files(void) {
    for (int file = 0; file < FILE_COUNT; file++)
        unlink(paths[file]);
    rmdir(folder);
}

static void make_files(void) {
    char bytes[TRIAL_SEED_BYTES];
    REQUIRE(mkdtemp(folder) && atexit(remove_files) == 0);
    for (int file = 0; file < FILE_COUNT; file++) {
        snprintf(paths[file], sizeof paths[file], "%s/%s", folder, names[file]);
        put(file, bytes, trial_seed(file < TRIAL_FILES ? (enum trial_file)file : TRIAL_EDF, bytes));
    }
}

static void check(const struct recording *recording) {
    const struct input *input = &recording->input;
    REQUIRE(recording->channels >= 2 && recording->channels <= input->channels);
    REQUIRE(recording->samples >= 1 && isfinite(input->sample_rate) && input->sample_rate > 0);
    for (int64_t i = 0; i < input->channels; i++) {
        const struct sensor *sensor = &input->sensors[i];
        REQUIRE(sensor->label && sensor->type && isfinite(sensor->step) && sensor->step >= 0);
        REQUIRE(!sensor->located || hypot(sensor->right, sensor->front) < 1.001);
    }
    for (int64_t i = 0; i < input->event_count; i++) {
        const struct event *event = &input->events[i];
        REQUIRE(event->text && event->first >= (i ? event[-1].first : 0) && event->count >= 0);
        REQUIRE(event->first < recording->samples &&
                event->first + event->count <= recording->samples);
    }
}

/* A range that begins and ends within records is that part of the whole. */
static void check_pieces(struct context *cx, const struct recording *recording) {
    struct pieces *pieces;
    uint32_t checksum;
    int64_t first = recording->samples / 7, count = recording->samples * 2 / 3;
    size_t sample_bytes = (size_t)recording->channels * recording->element_bytes;
    void *values = context_alloc(cx, count, sample_bytes);
    REQUIRE(values && pieces_open(cx, recording, &pieces) == STATUS_OK);
    REQUIRE(pieces_read(pieces, first, count, values));
    REQUIRE(memcmp(values, (char *)recording->values + (size_t)first * sample_bytes,
                   (size_t)count * sample_bytes) == 0);
    REQUIRE(pieces_checksum(cx, pieces, 0, recording->samples, &checksum) == STATUS_OK);
    REQUIRE(checksum == recording_checksum(cx, recording));
    pieces_close(pieces);
}

static bool read_runs(const char *path, struct paths later_runs) {
    struct context cx = {.workers = 1};
    struct declaration declared = {
        .path = path, .epochs = 1, .channels = "all", .later_runs = later_runs};
    struct recording recording;
    enum status status = recording_describe(&cx, &declared, &recording);
    if (status == STATUS_OK) {
        check(&recording);
        REQUIRE(recording_read(&cx, &recording) == STATUS_OK);
        check_pieces(&cx, &recording);
        recording_release(&recording);
    } else {
        REQUIRE((status == STATUS_DATA || status == STATUS_SCRIPT) && *cx.messages.failure);
    }
    context_release(&cx);
    return status == STATUS_OK;
}

bool trial_read(enum trial_file file, const char *bytes, size_t length) {
    char seed[TRIAL_SEED_BYTES];
    if (!*paths[0])
        make_files();
    const char *path = paths[file == TRIAL_EDF ? TRIAL_EDF : TRIAL_HEADER],
               *other = paths[OTHER_RUN];
    put((int)file, bytes, length);
    bool is_taken = read_runs(path, (struct paths){0});
    if (is_taken)
        read_runs(path, (struct paths){&other, 1});
    put((int)file, seed, trial_seed(file, seed));
    return is_taken;
}
