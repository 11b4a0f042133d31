#include "eeglab_set.h"

#include "mat_hdf5.h"
#include "raw_file.h"
#include "text.h"

#include <inttypes.h>
#include <math.h>
#include <matio.h>
#include <pthread.h>
#include <string.h>
#include <strings.h>

static const struct mat_field chanlocs_fields[] = {
    {.name = "labels"}, {.name = "type"}, {.name = "theta"}, {.name = "radius"},
    {.name = "X"},      {.name = "Y"},    {.name = "Z"},     {0}};
static const struct mat_field chaninfo_fields[] = {{.name = "nosedir"}, {0}};

/* The fields are variables of their own, or members of the first. */
enum field { WHOLE_SET, DATA, NBCHAN, PNTS, TRIALS, SRATE, CHANLOCS, CHANINFO, FIELD_COUNT };
static const struct mat_field fields[FIELD_COUNT + 1] = {{"EEG", fields + DATA},
                                                         {.name = "data"},
                                                         {.name = "nbchan"},
                                                         {.name = "pnts"},
                                                         {.name = "trials"},
                                                         {.name = "srate"},
                                                         {"chanlocs", chanlocs_fields},
                                                         {"chaninfo", chaninfo_fields}};

struct set {
    struct context *cx;
    const char *path;
    bool for_samples; /* which an earlier opening described, and checked for damage */
    bool has_values;  /* else the variables have only their classes and dimensions so far */
    mat_t *file;
    matvar_t *variables[FIELD_COUNT]; /* those at the top level */
};

/* matio and HDF5 keep global state, so one set is open at a time in a process. */
static pthread_mutex_t matio_lock = PTHREAD_MUTEX_INITIALIZER;

#if MATIO_VERSION >= 1527
typedef const char *matio_message;
#else
typedef char *matio_message;
#endif

static void discard_message(int level, matio_message message) {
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

static enum status open_hdf5(struct set *set) {
#ifdef HAVE_HDF5
    static const struct mat_field samples[] = {{"EEG", samples + DATA}, {.name = "data"}, {0}};
    set->has_values = true;
    return check_reading(set, mat_hdf5_read(set->path, set->for_samples ? samples : fields,
                                            set->for_samples, set->variables));
#else
    if (!set->for_samples)
        context_note(set->cx, "Opening a v7.3 set, which can take minutes, as this cudaica was "
                              "built without HDF5");
    return list_variables(set);
#endif
}

/* close_set must follow, whatever this returns. */
static enum status open_set(struct set *set) {
    int64_t bytes;
    pthread_mutex_lock(&matio_lock);
    TRY(raw_file_size(set->cx, "DataFile", set->path, &bytes));
    Mat_LogInitFunc(PACKAGE_NAME, discard_message); /* silences HDF5 as well */
    set->file = Mat_Open(set->path, MAT_ACC_RDONLY);
    if (!set->file || Mat_GetVersion(set->file) == MAT_FT_MAT4)
        return FAIL(set->cx, STATUS_DATA,
                    "%s is not an EEGLAB set: it is not a MAT-file, or is damaged or cut short",
                    set->path);
    if (Mat_GetVersion(set->file) == MAT_FT_MAT73)
        return open_hdf5(set);
    bool sound = true;
    if (!set->for_samples)
        TRY(mat_level5_check(set->cx, set->path, bytes, &sound));
    return sound ? list_variables(set) : fail_damaged(set);
}

static void close_set(struct set *set) {
    for (int f = 0; f < FIELD_COUNT; f++)
        Mat_VarFree(set->variables[f]);
    if (set->file)
        Mat_Close(set->file);
    pthread_mutex_unlock(&matio_lock);
}

static double element_count(const matvar_t *variable) {
    if (!variable || variable->rank < 1 || !variable->dims)
        return 0;
    double count = 1;
    for (int d = 0; d < variable->rank; d++)
        count *= (double)variable->dims[d];
    return count;
}

static bool is_struct(const matvar_t *variable) {
    return variable && variable->class_type == MAT_C_STRUCT && variable->data &&
           element_count(variable) > 0;
}

static matvar_t *member(matvar_t *parent, const char *name, int64_t index) {
    return is_struct(parent) ? Mat_VarGetStructFieldByName(parent, name, (size_t)index) : NULL;
}

static matvar_t *find_field(const struct set *set, enum field field) {
    matvar_t *whole = set->variables[WHOLE_SET];
    return is_struct(whole) ? member(whole, fields[field].name, 0) : set->variables[field];
}

/* Gives null for a field that is absent or empty. */
static enum status read_field(const struct set *set, enum field field, matvar_t **variable) {
    *variable = find_field(set, field);
    if (element_count(*variable) == 0)
        *variable = NULL;
    else if (!set->has_values && Mat_VarReadDataAll(set->file, *variable) != 0)
        return fail_damaged(set);
    return STATUS_OK;
}

/* NaN for anything but one real number. Python's writers store counts as integers. */
static double number_in(const matvar_t *variable) {
    if (element_count(variable) != 1 || !variable->data || variable->isComplex)
        return NAN;
    switch (variable->class_type) {
#define CASE(class, type)                                                                          \
    case class:                                                                                    \
        return (double)*(const type *)variable->data
        CASE(MAT_C_DOUBLE, double);
        CASE(MAT_C_SINGLE, float);
        CASE(MAT_C_INT64, int64_t);
        CASE(MAT_C_UINT64, uint64_t);
        CASE(MAT_C_INT32, int32_t);
        CASE(MAT_C_UINT32, uint32_t);
        CASE(MAT_C_INT16, int16_t);
        CASE(MAT_C_UINT16, uint16_t);
        CASE(MAT_C_INT8, int8_t);
        CASE(MAT_C_UINT8, uint8_t);
    default:
        return NAN;
    }
}

/* Empty for anything but text, and without the blanks that pad labels from EDF files. */
static const char *text_in(struct context *cx, const matvar_t *variable) {
    if (element_count(variable) == 0 || variable->class_type != MAT_C_CHAR || !variable->data)
        return "";
    const char *text = variable->data;
    size_t length = variable->nbytes;
    if (variable->data_size == sizeof(uint16_t)) {
        text = text_from_utf16(cx, variable->data, length / sizeof(uint16_t));
        length = text ? strlen(text) : 0;
    }
    while (length > 0 && text[length - 1] == ' ')
        length--;
    const char *copy = length ? context_format(cx, "%.*s", (int)length, text) : NULL;
    return copy ? copy : "";
}

static enum status read_count(const struct set *set, enum field field, int64_t most,
                              int64_t *count) {
    matvar_t *variable;
    TRY(read_field(set, field, &variable));
    if (!variable)
        return FAIL(set->cx, STATUS_DATA,
                    "%s has no field '%s': it is cut short, or is not one EEGLAB dataset",
                    set->path, fields[field].name);
    double value = number_in(variable);
    if (!(value >= 1 && value <= (double)most && value == floor(value)))
        return FAIL(set->cx, STATUS_DATA,
                    "the set %s has %s %g, where a whole number from 1 to %" PRId64 " is needed",
                    set->path, fields[field].name, value, most);
    *count = (int64_t)value;
    return STATUS_OK;
}

static enum status read_shape(const struct set *set, struct input *input) {
    matvar_t *rate;
    if (element_count(set->variables[WHOLE_SET]) > 1)
        return FAIL(set->cx, STATUS_DATA, "%s holds several datasets; save each to its own file",
                    set->path);
    TRY(read_count(set, NBCHAN, MAX_CHANNELS, &input->channels));
    TRY(read_count(set, PNTS, MAX_SAMPLES, &input->frames));
    TRY(read_count(set, TRIALS, MAX_SAMPLES / input->frames, &input->epochs));
    TRY(read_field(set, SRATE, &rate));
    input->sample_rate = isfinite(number_in(rate)) ? fmax(0, number_in(rate)) : 0;
    return STATUS_OK;
}

/* Angles run clockwise from +X, seen from above. */
static double angle_of_nose(const char *axis) {
    return strcasecmp(axis, "+Y") == 0   ? -M_PI / 2
           : strcasecmp(axis, "-Y") == 0 ? M_PI / 2
           : strcasecmp(axis, "-X") == 0 ? M_PI
                                         : 0;
}

static void locate(matvar_t *chanlocs, int64_t i, double nose, struct sensor *sensor) {
    double angle = number_in(member(chanlocs, "theta", i)) * M_PI / 180;
    double radius = number_in(member(chanlocs, "radius", i));
    if (!isfinite(angle + radius)) {
        double x = number_in(member(chanlocs, "X", i)), y = number_in(member(chanlocs, "Y", i));
        double z = number_in(member(chanlocs, "Z", i));
        angle = atan2(-y, x);
        radius = acos(z / sqrt(x * x + y * y + z * z)) / M_PI;
    }
    sensor->located = isfinite(angle) && radius >= 0 && radius <= 1;
    sensor->right = radius * sin(angle - nose);
    sensor->front = radius * cos(angle - nose);
}

static enum status read_sensors(const struct set *set, struct input *input) {
    struct context *cx = set->cx;
    matvar_t *chanlocs, *chaninfo;
    TRY(read_field(set, CHANLOCS, &chanlocs));
    if (!is_struct(chanlocs))
        return STATUS_OK;
    if (element_count(chanlocs) != (double)input->channels) {
        context_warn(cx,
                     "the set %s describes %.0f channels but holds %" PRId64
                     ", so its labels and locations are ignored",
                     set->path, element_count(chanlocs), input->channels);
        return STATUS_OK;
    }
    TRY(read_field(set, CHANINFO, &chaninfo));
    double nose = angle_of_nose(text_in(cx, member(chaninfo, "nosedir", 0)));
    input->sensors = context_alloc(cx, input->channels, sizeof *input->sensors);
    for (int64_t i = 0; input->sensors && i < input->channels; i++) {
        input->sensors[i].label = text_in(cx, member(chanlocs, "labels", i));
        input->sensors[i].type = text_in(cx, member(chanlocs, "type", i));
        locate(chanlocs, i, nose, &input->sensors[i]);
    }
    return cx->exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}

static enum status check_own_samples(const struct set *set, const matvar_t *data,
                                     const struct input *input, size_t *element_bytes) {
    if (element_count(data) == 0)
        return FAIL(set->cx, STATUS_DATA, "the set %s holds no samples, or is cut short",
                    set->path);
    if ((data->class_type != MAT_C_SINGLE && data->class_type != MAT_C_DOUBLE) || data->isComplex)
        return FAIL(set->cx, STATUS_DATA,
                    "the samples in %s are not real single or double values; load the set in "
                    "EEGLAB and save it again",
                    set->path);
    double samples = element_count(data) / (double)data->dims[0];
    if ((int64_t)data->dims[0] != input->channels ||
        samples != (double)(input->frames * input->epochs))
        return FAIL(
            set->cx, STATUS_DATA,
            "the set %s declares %" PRId64 " channels x %" PRId64 " samples, but holds %zu x %.0f",
            set->path, input->channels, input->frames * input->epochs, data->dims[0], samples);
    *element_bytes = data->class_type == MAT_C_SINGLE ? sizeof(float) : sizeof(double);
    return STATUS_OK;
}

static enum status describe(const struct set *set, struct recording *recording) {
    struct input *input = &recording->input;
    TRY(read_shape(set, input));
    TRY(read_sensors(set, input));
    matvar_t *data = find_field(set, DATA);
    if (!data || data->class_type != MAT_C_CHAR) {
        input->layout = LAYOUT_IN_SET;
        input->samples_file = set->path;
        return check_own_samples(set, data, input, &recording->element_bytes);
    }
    TRY(read_field(set, DATA, &data));
    recording->element_bytes = sizeof(float);
    return set_find_companion(set->cx, set->path, text_in(set->cx, data),
                              is_struct(set->variables[WHOLE_SET]), input);
}

enum status set_describe(struct context *cx, const char *path, struct recording *recording) {
    struct set set = {.cx = cx, .path = path};
    enum status status = open_set(&set);
    if (status == STATUS_OK)
        status = describe(&set, recording);
    close_set(&set);
    return status;
}

/* Takes matio's buffer, since a copy would double the memory. */
static enum status take_samples(const struct set *set, const struct recording *recording,
                                void **values) {
    matvar_t *data = find_field(set, DATA);
    size_t element_bytes;
    TRY(check_own_samples(set, data, &recording->input, &element_bytes));
    if (element_bytes != recording->element_bytes)
        return FAIL(set->cx, STATUS_DATA, "the set %s changed while it was being read", set->path);
    if (!set->has_values)
        TRY(check_reading(set, Mat_VarReadDataAll(set->file, data)));
    if (!data->data)
        return fail_damaged(set);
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
