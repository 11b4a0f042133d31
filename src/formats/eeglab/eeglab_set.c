#include "formats/eeglab/eeglab_set.h"

#include "base/os/files.h"
#include "formats/eeglab/mat_build.h"
#include "formats/eeglab/mat_hdf5.h"
#include "formats/eeglab/mat_level5.h"
#include "formats/eeglab/mat_value.h"
#include "formats/eeglab/set_events.h"
#include "formats/eeglab/set_fields.h"
#include "formats/eeglab/set_sensors.h"

#include <math.h>
#include <matio.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* From DATA on, the fields are variables of their own, or members of EEG or ALLEEG. */
enum field {
    EEG,
    ALLEEG,
    EEGDATA,
    DATA,
    DATFILE,
    NBCHAN,
    NCHANS,
    PNTS,
    TRIALS,
    SRATE,
    CHANLOCS,
    CHANINFO,
    CELL_ARRAY,
    EVENT,
    REJECT,
    XMIN,
    ETC,
    FIELD_COUNT
};
static const struct mat_field etc_fields[] = {
    {"T0", .is_read_whole = true}, {.name = "line_frequency"}, {0}};
static const struct mat_field fields[FIELD_COUNT + 1] = {
    {"EEG", .members = fields + DATA},
    {"ALLEEG", .members = fields + DATA},
    {.name = "EEGDATA"},
    {.name = "data"},
    {.name = "datfile"},
    {.name = "nbchan"},
    {.name = "nchans"},
    {.name = "pnts"},
    {.name = "trials"},
    {.name = "srate"},
    {"chanlocs", .members = set_chanlocs_fields},
    {"chaninfo", .members = set_chaninfo_fields},
    {.name = "cellArray"},
    {"event", .members = set_event_fields},
    {"reject", .members = set_reject_fields},
    {.name = "xmin"},
    {"etc", .members = etc_fields},
};

static const struct mat_field sample_fields[] = {{"EEG", .members = sample_fields + DATA},
                                                 {"ALLEEG", .members = sample_fields + DATA},
                                                 {"EEGDATA", .is_read_whole = true},
                                                 {"data", .is_read_whole = true},
                                                 {0}};

struct set {
    struct context *cx;
    const char *path;
    bool for_samples;       /* which an earlier opening described, and checked for damage */
    int64_t samples_offset; /* of the variable `data`, or 0 */
    matvar_t *variables;    /* a struct of those at the top level */
};

static pthread_mutex_t matio_lock = PTHREAD_MUTEX_INITIALIZER;

void set_lock_matio(void) {
    pthread_mutex_lock(&matio_lock);
}

void set_unlock_matio(void) {
    pthread_mutex_unlock(&matio_lock);
}

static void discard_message(int level, const char *message) {
    (void)level;
    (void)message;
}

enum status set_check_reading(struct context *cx, const char *path, int error) {
    if (cx->arena.exhausted || error == MATIO_E_OUT_OF_MEMORY)
        return FAIL_MEMORY(cx);
    return error ? FAIL(cx, STATUS_DATA, "the set %s is damaged or cut short", path) : STATUS_OK;
}

/* HDF5 locks the file unless told not to. Old releases cannot be told, and matio does not tell it.
 */
static enum status check_can_lock(const struct set *set) {
    int cause = os_obstacle_to_locking(set->path);
    if (cause)
        return FAIL(
            set->cx, STATUS_DATA,
            "cannot open the v7.3 set %s, and cannot lock it (%s); put HDF5_USE_FILE_LOCKING=FALSE "
            "in the environment, and if that does not help, the set is damaged or cut short",
            set->path, strerror(cause));
    return STATUS_OK;
}

/* close_set must follow, whatever this returns. */
static enum status open_set(struct set *set) {
    struct context *cx = set->cx;
    const struct mat_field *wanted = set->for_samples ? sample_fields : fields;
    enum mat_version version;
    set_lock_matio();
    /* It silences HDF5 as well. The message is const only from matio 1.5.27 on, hence the cast. */
    Mat_LogInitFunc(PACKAGE_NAME, (void *)discard_message);
    set->variables = mat_new_struct(cx, 1);
    TRY(mat_find_version(cx, set->path, &version));
    if (version == MAT_VERSION_NONE)
        return FAIL(cx, STATUS_DATA,
                    "%s is not an EEGLAB set: it is not a MAT-file, or is damaged or cut short",
                    set->path);
    if (version == MAT_VERSION_LEVEL5)
        return set->for_samples
                   ? mat_level5_read(cx, set->path, wanted, set->variables)
                   : mat_level5_survey(cx, set->path, wanted, set->variables, &set->samples_offset);
    int error = mat_hdf5_read(cx, set->path, wanted, set->variables);
    if (error == MATIO_E_FILESYSTEM_COULD_NOT_OPEN)
        TRY(check_can_lock(set));
    return set_check_reading(cx, set->path, error);
}

static void close_set(struct set *set) {
    Mat_VarFree(set->variables);
    set_unlock_matio();
}

static matvar_t *find_variable(const struct set *set, enum field field) {
    return mat_member(set->variables, fields[field].name, 0);
}

static matvar_t *find_field(const struct set *set, enum field field) {
    return mat_member(set_find_dataset(set->variables), fields[field].name, 0);
}

/* Early releases of EEGLAB kept the samples in a variable beside EEG. */
static matvar_t *find_samples(const struct set *set) {
    bool apart = mat_is_struct(find_variable(set, EEG)) && find_variable(set, EEGDATA);
    return apart ? find_variable(set, EEGDATA) : find_field(set, DATA);
}

static enum status read_count(const struct set *set, enum field field, double *count) {
    const matvar_t *variable = find_field(set, field);
    if (!variable)
        return FAIL(set->cx, STATUS_DATA,
                    "%s has no field '%s': it is cut short, or is not one EEGLAB dataset",
                    set->path, fields[field].name);
    *count = mat_count(variable) > 0 ? mat_number(variable) : 0;
    return STATUS_OK;
}

static enum status read_declared(const struct set *set, struct set_shape *declared) {
    if (mat_count(set_find_dataset(set->variables)) > 1)
        return FAIL(set->cx, STATUS_DATA, "%s holds several datasets; save each to its own file",
                    set->path);
    if (find_field(set, CELL_ARRAY) && !find_field(set, DATA))
        return FAIL(set->cx, STATUS_DATA,
                    "the set %s is a cell array, EEGLAB's earliest format; load it in EEGLAB and "
                    "save it again",
                    set->path);
    bool renamed = !find_field(set, NBCHAN) && find_field(set, NCHANS);
    TRY(read_count(set, renamed ? NCHANS : NBCHAN, &declared->nbchan));
    TRY(read_count(set, PNTS, &declared->pnts));
    return read_count(set, TRIALS, &declared->trials);
}

static enum status check_own_samples(const struct set *set, const matvar_t *data) {
    if (mat_count(data) == 0)
        return FAIL(set->cx, STATUS_DATA, "the set %s holds no samples, or is cut short",
                    set->path);
    if (!mat_is_real(data))
        return FAIL(set->cx, STATUS_DATA,
                    "the samples in %s are not real single or double values, nor integers",
                    set->path);
    return STATUS_OK;
}

/* Integers become float32. */
static size_t element_bytes_for(const matvar_t *data) {
    return data->class_type == MAT_C_DOUBLE ? sizeof(double) : sizeof(float);
}

static enum status describe_own_samples(const struct set *set, const matvar_t *data,
                                        struct set_shape declared, struct recording *recording) {
    TRY(check_own_samples(set, data));
    struct set_shape held = {(double)data->dims[0], data->rank > 1 ? (double)data->dims[1] : 1, 0};
    held.trials = mat_count(data) / held.nbchan / held.pnts;
    recording->element_bytes = element_bytes_for(data);
    recording->input.layout = LAYOUT_IN_SET;
    recording->input.samples_file = set->path;
    recording->input.samples_offset = data == find_variable(set, DATA) ? set->samples_offset : 0;
    return set_shape_of_array(set->cx, set->path, declared, held, &recording->input);
}

/* A set that was saved while its samples were not loaded has a placeholder for their file's name.
 */
static enum status describe_companion(const struct set *set, struct set_shape declared,
                                      struct recording *recording) {
    struct context *cx = set->cx;
    struct input *input = &recording->input;
    const matvar_t *name = find_field(set, DATA);
    bool placeholder = strcasecmp(mat_text(cx, name), "in set file") == 0;
    if (placeholder)
        name = find_field(set, DATFILE);
    recording->element_bytes = sizeof(float);
    TRY(set_find_companion(cx, set->path, mat_text(cx, name),
                           mat_is_struct(find_variable(set, EEG)), input));
    if (placeholder)
        context_note(cx, "the set %s has a placeholder for its samples; like EEGLAB, using %s",
                     set->path, input->samples_file);
    return set_shape_of_companion(cx, set->path, declared, input);
}

/* 0 where it is not known. */
static double frequency_of(const matvar_t *variable) {
    return isfinite(mat_number(variable)) ? fmax(0, mat_number(variable)) : 0;
}

/* BioSig's importer keeps the date as etc.T0. A set is of use without any of these. */
static void take_facts(const struct set *set, struct input *input) {
    matvar_t *etc = find_field(set, ETC), *date = mat_member(etc, "T0", 0);
    double start = mat_number(find_field(set, XMIN)), numbers[6];
    if (fabs(start) < 1e6)
        input->epoch_start = start;
    input->line_frequency = frequency_of(mat_member(etc, "line_frequency", 0));
    if (!mat_is_real(date) || mat_count(date) != 6 || !date->data)
        return;
    for (int i = 0; i < 6; i++)
        numbers[i] = mat_element(date, i);
    input->date = date_from_numbers(numbers);
}

static enum status describe(const struct set *set, struct recording *recording) {
    struct set_shape declared;
    matvar_t *data = find_samples(set);
    TRY(read_declared(set, &declared));
    TRY(data && data->class_type == MAT_C_CHAR
            ? describe_companion(set, declared, recording)
            : describe_own_samples(set, data, declared, recording));
    struct input *input = &recording->input;
    input->sample_rate = frequency_of(find_field(set, SRATE));
    set_take_events(set->cx, find_field(set, EVENT), find_field(set, REJECT), input);
    take_facts(set, input);
    return set_take_sensors(set->cx, set->path, find_field(set, CHANLOCS),
                            find_field(set, CHANINFO), input);
}

enum status set_describe(struct context *cx, const char *path, struct recording *recording) {
    struct set set = {.cx = cx, .path = path};
    enum status status = open_set(&set);
    if (status == STATUS_OK)
        status = describe(&set, recording);
    close_set(&set);
    return status;
}

static enum status convert_integers(struct context *cx, const matvar_t *data, int64_t count,
                                    void **values) {
    float *floats = *values = malloc((size_t)count * sizeof *floats);
    if (!floats)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++)
        floats[i] = (float)mat_element(data, i);
    return STATUS_OK;
}

/* Takes the variable's buffer, since a copy would double the memory. */
static enum status take_samples(const struct set *set, const struct recording *recording,
                                void **values) {
    matvar_t *data = find_samples(set);
    int64_t count = recording->input.channels * recording->samples;
    TRY(check_own_samples(set, data));
    if (element_bytes_for(data) != recording->element_bytes ||
        (int64_t)data->dims[0] != recording->input.channels || mat_count(data) < (double)count)
        return FAIL(set->cx, STATUS_DATA, "the set %s changed while it was being read", set->path);
    if (!data->data)
        return set_check_reading(set->cx, set->path, MATIO_E_GENERIC_READ_ERROR);
    if (data->class_type != MAT_C_SINGLE && data->class_type != MAT_C_DOUBLE)
        return convert_integers(set->cx, data, count, values);
    *values = data->data;
    data->data = NULL;
    return STATUS_OK;
}

enum status set_read_samples(struct context *cx, const struct recording *recording, void **values) {
    struct set set = {.cx = cx, .path = recording->input.samples_file, .for_samples = true};
    enum status status = open_set(&set);
    if (status == STATUS_OK)
        status = take_samples(&set, recording, values);
    close_set(&set);
    return status;
}
