#include "formats/eeglab/eeglab_set.h"

#include "base/os/files.h"
#include "formats/eeglab/mat_hdf5.h"
#include "formats/eeglab/mat_value.h"
#include "formats/eeglab/set_events.h"
#include "formats/eeglab/set_sensors.h"
#include "formats/raw_file.h"

#include <errno.h>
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

struct set {
    struct context *cx;
    const char *path;
    bool for_samples;       /* which an earlier opening described, and checked for damage */
    bool has_values;        /* else the variables have only their classes and dimensions so far */
    int64_t samples_offset; /* of the variable `data`, or 0 */
    mat_t *file;
    matvar_t *variables[FIELD_COUNT]; /* those at the top level */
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

static enum status fail_damaged(const struct set *set) {
    return FAIL(set->cx, STATUS_DATA, "the set %s is damaged or cut short", set->path);
}

static enum status check_reading(const struct set *set, int error) {
    if (error == MATIO_E_OUT_OF_MEMORY)
        return FAIL_MEMORY(set->cx);
    return error ? fail_damaged(set) : STATUS_OK;
}

static enum status list_variables(struct set *set) {
    for (matvar_t *variable; (variable = Mat_VarReadNextInfo(set->file));) {
        int f = 0;
        while (f < FIELD_COUNT && !(variable->name && strcmp(variable->name, fields[f].name) == 0))
            f++;
        if (f < FIELD_COUNT && !set->variables[f])
            set->variables[f] = variable;
        else
            Mat_VarFree(variable);
    }
    return STATUS_OK;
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

static enum status open_hdf5(struct set *set) {
#ifdef HAVE_HDF5
    static const struct mat_field samples[] = {{"EEG", .members = samples + DATA},
                                               {"ALLEEG", .members = samples + DATA},
                                               {.name = "EEGDATA"},
                                               {.name = "data"},
                                               {0}};
    set->has_values = true;
    int error = mat_hdf5_read(set->path, set->for_samples ? samples : fields, set->for_samples,
                              set->variables);
    if (error == MATIO_E_FILESYSTEM_COULD_NOT_OPEN)
        TRY(check_can_lock(set));
    return check_reading(set, error);
#else
    if (!set->for_samples)
        context_log(set->cx, "Opening a v7.3 set, which can take minutes, as this cudaica was "
                             "built without HDF5");
    set->file = Mat_Open(os_path_for_libraries(set->path), MAT_ACC_RDONLY);
    if (set->file)
        return list_variables(set);
    TRY(check_can_lock(set));
    return fail_damaged(set);
#endif
}

/* A MAT-file's header ends with its version and a mark of the byte order. */
static enum status check_for_hdf5(const struct set *set, int64_t bytes, bool *is_hdf5) {
    char ending[4] = "";
    if (bytes >= MAT_HEADER_BYTES)
        TRY(raw_file_read(set->cx, "DataFile", set->path, MAT_HEADER_BYTES - sizeof ending,
                          sizeof ending, ending));
    *is_hdf5 = memcmp(ending, "\0\2IM", sizeof ending) == 0 ||
               memcmp(ending, "\2\0MI", sizeof ending) == 0;
    return STATUS_OK;
}

/* close_set must follow, whatever this returns. */
static enum status open_set(struct set *set) {
    int64_t bytes;
    bool is_hdf5, sound = true;
    set_lock_matio();
    TRY(raw_file_size(set->cx, "DataFile", set->path, &bytes));
    /* It silences HDF5 as well. The message is const only from matio 1.5.27 on, hence the cast. */
    Mat_LogInitFunc(PACKAGE_NAME, (void *)discard_message);
    TRY(check_for_hdf5(set, bytes, &is_hdf5));
    if (is_hdf5)
        return open_hdf5(set);
    set->file = Mat_Open(os_path_for_libraries(set->path), MAT_ACC_RDONLY);
    if (!set->file || Mat_GetVersion(set->file) != MAT_FT_MAT5)
        return FAIL(set->cx, STATUS_DATA,
                    "%s is not an EEGLAB set: it is not a MAT-file, or is damaged or cut short",
                    set->path);
    if (!set->for_samples)
        TRY(mat_level5_check(set->cx, set->path, bytes, &sound, &set->samples_offset));
    return sound ? list_variables(set) : fail_damaged(set);
}

static void close_set(struct set *set) {
    for (int f = 0; f < FIELD_COUNT; f++)
        Mat_VarFree(set->variables[f]);
    if (set->file)
        Mat_Close(set->file);
    set_unlock_matio();
}

/* Null where the fields are variables of their own. */
static matvar_t *find_dataset(const struct set *set) {
    matvar_t *const *variables = set->variables;
    if (mat_is_struct(variables[EEG]))
        return variables[EEG];
    return mat_is_struct(variables[ALLEEG]) && !variables[DATA] ? variables[ALLEEG] : NULL;
}

static matvar_t *find_field(const struct set *set, enum field field) {
    matvar_t *dataset = find_dataset(set);
    return dataset ? mat_member(dataset, fields[field].name, 0) : set->variables[field];
}

/* Early releases of EEGLAB kept the samples in a variable beside EEG. */
static matvar_t *find_samples(const struct set *set) {
    bool apart = mat_is_struct(set->variables[EEG]) && set->variables[EEGDATA];
    return apart ? set->variables[EEGDATA] : find_field(set, DATA);
}

/* Gives null for a field that is absent or empty. */
static enum status read_field(const struct set *set, enum field field, matvar_t **variable) {
    *variable = find_field(set, field);
    if (mat_count(*variable) == 0)
        *variable = NULL;
    else if (!set->has_values && Mat_VarReadDataAll(set->file, *variable) != 0)
        return fail_damaged(set);
    return STATUS_OK;
}

static enum status read_count(const struct set *set, enum field field, double *count) {
    matvar_t *variable;
    if (!find_field(set, field))
        return FAIL(set->cx, STATUS_DATA,
                    "%s has no field '%s': it is cut short, or is not one EEGLAB dataset",
                    set->path, fields[field].name);
    TRY(read_field(set, field, &variable));
    *count = variable ? mat_number(variable) : 0;
    return STATUS_OK;
}

static enum status read_declared(const struct set *set, struct set_shape *declared) {
    if (mat_count(find_dataset(set)) > 1)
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
    recording->input.samples_offset = data == set->variables[DATA] ? set->samples_offset : 0;
    return set_shape_of_array(set->cx, set->path, declared, held, &recording->input);
}

/* A set that was saved while its samples were not loaded has a placeholder for their file's name.
 */
static enum status describe_companion(const struct set *set, struct set_shape declared,
                                      struct recording *recording) {
    struct context *cx = set->cx;
    struct input *input = &recording->input;
    matvar_t *name;
    TRY(read_field(set, DATA, &name));
    bool placeholder = strcasecmp(mat_text(cx, name), "in set file") == 0;
    if (placeholder)
        TRY(read_field(set, DATFILE, &name));
    recording->element_bytes = sizeof(float);
    TRY(set_find_companion(cx, set->path, mat_text(cx, name), mat_is_struct(set->variables[EEG]),
                           input));
    if (placeholder)
        context_note(cx, "the set %s has a placeholder for its samples; like EEGLAB, using %s",
                     set->path, input->samples_file);
    return set_shape_of_companion(cx, set->path, declared, input);
}

/* BioSig's importer keeps the date as etc.T0. A set is of use without any of these. */
static void take_facts(const struct set *set, struct input *input) {
    matvar_t *start, *etc = find_field(set, ETC);
    double numbers[6];
    if (read_field(set, XMIN, &start) == STATUS_OK && fabs(mat_number(start)) < 1e6)
        input->epoch_start = mat_number(start);
    matvar_t *date = mat_member(etc, "T0", 0), *line = mat_member(etc, "line_frequency", 0);
    if (line && (set->has_values || Mat_VarReadDataAll(set->file, line) == 0))
        input->line_frequency = isfinite(mat_number(line)) ? fmax(0, mat_number(line)) : 0;
    if (!mat_is_real(date) || mat_count(date) != 6 ||
        (!set->has_values && Mat_VarReadDataAll(set->file, date) != 0) || !date->data)
        return;
    for (int i = 0; i < 6; i++)
        numbers[i] = mat_element(date, i);
    input->date = date_from_numbers(numbers);
}

static enum status describe(const struct set *set, struct recording *recording) {
    struct set_shape declared;
    matvar_t *data = find_samples(set), *rate, *chanlocs, *chaninfo, *events, *reject;
    TRY(read_declared(set, &declared));
    TRY(data && data->class_type == MAT_C_CHAR
            ? describe_companion(set, declared, recording)
            : describe_own_samples(set, data, declared, recording));
    TRY(read_field(set, SRATE, &rate));
    recording->input.sample_rate = isfinite(mat_number(rate)) ? fmax(0, mat_number(rate)) : 0;
    if (read_field(set, EVENT, &events) == STATUS_OK &&
        read_field(set, REJECT, &reject) == STATUS_OK)
        set_take_events(set->cx, events, reject, &recording->input);
    else
        context_warn(set->cx, "cannot read the events and marks of the set %s", set->path);
    take_facts(set, &recording->input);
    TRY(read_field(set, CHANLOCS, &chanlocs));
    if (!mat_is_struct(chanlocs))
        return STATUS_OK;
    TRY(read_field(set, CHANINFO, &chaninfo));
    return set_take_sensors(set->cx, set->path, chanlocs, chaninfo, &recording->input);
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

/* Takes matio's buffer, since a copy would double the memory. */
static enum status take_samples(const struct set *set, const struct recording *recording,
                                void **values) {
    matvar_t *data = find_samples(set);
    int64_t count = recording->input.channels * recording->samples;
    TRY(check_own_samples(set, data));
    if (element_bytes_for(data) != recording->element_bytes ||
        (int64_t)data->dims[0] != recording->input.channels || mat_count(data) < (double)count)
        return FAIL(set->cx, STATUS_DATA, "the set %s changed while it was being read", set->path);
    if (!set->has_values)
        TRY(check_reading(set, Mat_VarReadDataAll(set->file, data)));
    if (!data->data)
        return fail_damaged(set);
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
