#include "reader_trial.h"

#include "formats/brainvision/brainvision_writer.h"
#include "formats/export.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { SAMPLES = TRIAL_FILES, OTHER_RUN, FILE_COUNT };
static const char *const names[FILE_COUNT] = {"a.bdf",
                                              "sub-1_eeg.vhdr",
                                              "sub-1_eeg.vmrk",
                                              "sub-1_channels.tsv",
                                              "sub-1_events.tsv",
                                              "sub-1_electrodes.tsv",
                                              "sub-1_coordsystem.json",
                                              "sub-1_eeg.json",
                                              "sub-1_scans.tsv",
                                              "l.sfp",
                                              "l.elc",
                                              "l.loc",
                                              "l.ced",
                                              "l.bvef",
                                              "l.txt",
#ifdef HAVE_MATIO
                                              "d.set",
#endif
                                              "b.eeg",
                                              "c.bdf"};
static char folder[] = "/tmp/cudaica-trial-XXXXXX", paths[FILE_COUNT][64];

static const char *const texts[TRIAL_FILES] = {
    [TRIAL_HEADER] = "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\n"
                     "Codepage=ANSI\nDataFile=b.eeg\nMarkerFile=$b.vmrk\nDataFormat=BINARY\n"
                     "DataOrientation=VECTORIZED\nNumberOfChannels=3\nDataPoints=99\n"
                     "SamplingInterval=125000\n[Binary Infos]\nBinaryFormat=INT_16\nDataOffset=2\n"
                     "UseBigEndianOrder=YES\n[Common "
                     "Infos]\nSegmentationType=NOTSEGMENTED\nSegmentDataPoints=33\n"
                     "[Channel Infos]\nCh1=Fp1,,0.5,\xB5V\nCh2=FCC3h,,,mV\n"
                     "Ch3=EOG\\1up,,1\n[Coordinates]\nCh1=1,-90,-72\n[Comment]\nHistory: a\n"
                     "Line frequency in Hz: 50",
    [TRIAL_MARKERS] =
        "Brain Vision Data Exchange Marker File\n[Marker Infos]\n"
        "Mk1=New Segment,,9,1,0,20200229010203000004\nMk2=Bad Interval,a\\1b,5,200,2\n"
        "Mk3=Stimulus,S 1,2,1,0\nMk4=Time 0,,3,1,0",
    [TRIAL_TABLE] = "name\ttype\tstatus\nFp1\tEEG\tgood\n\"EOG,up\"\tVEOG\tbad\n",
    [TRIAL_EVENTS] = "onset\tduration\ttrial_type\tvalue\n1\tn/a\ta\t1\n2.5\t1\ta\t2\n"
                     "-1\t3\tBAD_\xE4\tn/a\n1\t0\tboundary\n",
    [TRIAL_ELECTRODES] = "name\tx\ty\tz\nFp1\t80\t20\t0\nFCC3h\t9\t40\t70\nX\tn/a\tn/a\tn/a\n",
    [TRIAL_SYSTEM] = "{\"EEGCoordinateSystem\": \"CTF\"}",
    [TRIAL_DESCRIPTION] = "{\"PowerLineFrequency\": 50}",
    [TRIAL_SCANS] = "filename\tacq_time\neeg/sub-1_eeg.vhdr\t2020-01-31T23:59:59.5Z\n",
    [TRIAL_SFP] =
        "FidNz 0 9 -2\r\nFidT9 -7 0 -3\r\nFidT10 7 0 -3\r\nFp1 -3 9 1\r\nFCC3h -4 1 8\r\n",
    [TRIAL_ELC] =
        "# a\nUnitPosition mm\nPositions\nFp1 : -30 90 1\n-40 10 80\nLabels\nFp1\tFCC3h\n",
    [TRIAL_LOC] = "1 -18 .5 Fp1.\n2 -70 .2 FCC3h\n3 0 .6 EOG up\n4 0 0 Cz..\n",
    [TRIAL_CED] = "Number\tlabels\tX\tY\tZ\t\n1\tFp1\t.9\t.3\t0\t\n2\tFCC3h\t.1\t.5\t.8\t\n",
    [TRIAL_BVEF] = "<Electrodes><Electrode><Name>Fp1</Name><Theta>-90</Theta><Phi>-72</Phi>"
                   "<Radius>1</Radius><Number>1</Number></Electrode></Electrodes>",
    [TRIAL_ANGLES] = "Site Theta Phi\nA1 -92 -72\nA2 -40 -10\nA3 10 10\n",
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

static void make_files(void);

size_t trial_seed(enum trial_file file, char bytes[TRIAL_SEED_BYTES]) {
    if (!*paths[0])
        make_files();
#ifdef HAVE_MATIO
    if (file == TRIAL_SET)
        return trial_seed_set(paths[file], bytes);
#endif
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
        REQUIRE(sensor->unit &&
                (sensor->source == POSITION_NONE ||
                 isfinite(sensor->position[0] + sensor->position[1] + sensor->position[2])));
    }
    for (int64_t i = 0; i < input->event_count; i++) {
        const struct event *event = &input->events[i];
        REQUIRE(event->text && event->first >= (i ? event[-1].first : 0) && event->count >= 0);
        REQUIRE(event->onset >= 0 && event->channel >= 0 && event->channel <= input->channels);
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
    REQUIRE(checksum == crc32_z(0, recording->values, (size_t)recording->samples * sample_bytes));
    pieces_close(pieces);
}

/* Whatever is read can be described again, and its other rates resampled. */
static void check_export(struct context *cx, const char *path, const char *locations) {
    struct declaration declared = {.path = path, .epochs = 1, .locations = locations};
    struct recording recording;
    struct export export;
    FILE *nowhere = fopen("/dev/null", "wbe");
    REQUIRE(nowhere && recording_describe(cx, &declared, &recording) == STATUS_OK);
    REQUIRE(export_plan(cx, &recording, EXPORT_BRAINVISION, &export) == STATUS_OK);
    REQUIRE(export_resample(cx, &export) == STATUS_OK);
    struct brainvision_contents contents = {&export.input, "o.eeg", "o.vmrk", "", ""};
    brainvision_write_header(cx, &contents, nowhere);
    brainvision_write_markers(&contents, nowhere);
    fclose(nowhere);
}

static bool read_runs(const char *path, const char *locations, struct paths later_runs) {
    struct context cx = {.workers = 1};
    struct declaration declared = {.path = path,
                                   .epochs = 1,
                                   .channels = "all",
                                   .later_runs = later_runs,
                                   .locations = locations};
    struct recording recording;
    enum status status = recording_describe(&cx, &declared, &recording);
    if (status == STATUS_OK) {
        check(&recording);
        REQUIRE(recording_read(&cx, &recording) == STATUS_OK);
        check_pieces(&cx, &recording);
        recording_release(&recording);
        check_export(&cx, path, locations);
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
#ifdef HAVE_MATIO
    if (file == TRIAL_SET)
        return trial_read_set(paths[file]);
#endif
    const char *locations = file >= TRIAL_SFP ? paths[file] : NULL;
    bool is_taken = read_runs(path, locations, (struct paths){0});
    if (is_taken)
        read_runs(path, locations, (struct paths){&other, 1});
    put((int)file, seed, trial_seed(file, seed));
    return is_taken;
}
