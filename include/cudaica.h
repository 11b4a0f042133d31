/* libcudaica: independent component analysis of EEG and MEG, on an NVIDIA GPU or the CPU.
 * dev/library.md, in cudaica's documentation, has an example and the names of options and results.
 *
 * Any function may be called from any thread. A handle that is passed as const may be shared by
 * threads. The library never prints or exits, and leaves the signals, the locale, OpenBLAS's thread
 * count and the current CUDA context as it found them. Matrices are row-major. */
#ifndef CUDAICA_H
#define CUDAICA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Rises when functions are added. None is ever removed or changed. */
#define CUDAICA_API_VERSION 3

#define CUDAICA_MAX_CHANNELS 4096
#define CUDAICA_MAX_SAMPLES 1000000000000

/* Of the library that is running, which may be newer than this header. */
int cudaica_api_version(void);
const char *cudaica_version(void);

/* The command's exit statuses have the same values. */
typedef enum cudaica_status {
    CUDAICA_OK = 0,
    CUDAICA_ERROR_SYSTEM = 1, /* such as too little memory */
    CUDAICA_ERROR_OPTION = 2,
    CUDAICA_ERROR_DATA = 3,
    CUDAICA_ERROR_GPU = 4,
    CUDAICA_ERROR_TRAINING = 5,
    CUDAICA_ERROR_OUTPUT = 6, /* only ever from a callback */
    CUDAICA_CANCELLED = 8
} cudaica_status;

/* The cause and the cure of this thread's last failure. */
const char *cudaica_error(void);

typedef struct cudaica_data cudaica_data;
typedef struct cudaica_options cudaica_options;
typedef struct cudaica_result cudaica_result;
typedef struct cudaica_dataset cudaica_dataset;
typedef struct cudaica_state cudaica_state;

/* ---- Data ----
 * A `_new` function returns null only for lack of memory. Every `_free` and `_close` takes null. */

typedef enum cudaica_type { CUDAICA_FLOAT32 = 4, CUDAICA_FLOAT64 = 8 } cudaica_type;

/* Channel i of sample t is values[i * channel_stride + t * sample_stride]. The values are neither
 * copied nor changed, and must outlast the fit, or the dataset made from them. They may be null
 * until they are needed. */
cudaica_data *cudaica_data_new(const void *values, cudaica_type type, int64_t channels,
                               int64_t samples, int64_t channel_stride, int64_t sample_stride);
void cudaica_data_set_values(cudaica_data *data, const void *values);

/* Since version 3. In place of values, the library asks for the samples in pieces, and so a
 * recording need not fit in the host's memory. `read` writes `count` samples of the data's type,
 * channel varying fastest, whatever the strides. It is called from several threads at once, for any
 * range, and perhaps more than once; it must not call the library. A status other than CUDAICA_OK
 * ends the call with that status. `user` must last as values would. */
typedef cudaica_status cudaica_read_callback(void *user, int64_t first, int64_t count,
                                             void *values);
void cudaica_data_set_reader(cudaica_data *data, cudaica_read_callback *read, void *user);

/* Adds a fact, such as "sample_rate". The numbers are copied. */
cudaica_status cudaica_data_describe(cudaica_data *data, const char *name, const double *numbers,
                                     int64_t count);

/* Since version 3. Adds the channels' "labels" or "types": one text for each, which is copied. */
cudaica_status cudaica_data_name_channels(cudaica_data *data, const char *name,
                                          const char *const *texts, int64_t count);
void cudaica_data_free(cudaica_data *data);

/* ---- Options ----
 * They have the names and values of a script's keys, and the defaults of a job without a script.
 * "algorithm" auto is Picard, unless an option has been set that only Infomax heeds. Wherever
 * options are only read, null stands for the defaults. */

cudaica_options *cudaica_options_new(void);
cudaica_status cudaica_options_set(cudaica_options *options, const char *name, const char *value);
cudaica_status cudaica_options_set_number(cudaica_options *options, const char *name, double value);

/* Weights to start from, which are copied: components x channels, as a result's "weights", or
 * components x components in the sphered space. Null restores the usual start. */
cudaica_status cudaica_options_set_start(cudaica_options *options, const double *weights,
                                         int64_t rows, int64_t columns);

/* The value in its usual spelling, until this thread asks again; null for an unknown name. */
const char *cudaica_options_get(const cudaica_options *options, const char *name);
void cudaica_options_free(cudaica_options *options);

/* The name of each option in turn, and null past the last. */
const char *cudaica_option_name(int index);

/* An option's "help", "values", "default" or "type"; null for an unknown name or fact. */
const char *cudaica_option_fact(const char *name, const char *fact);

/* Whether that value of the option "algorithm" uses the option. Starts and bootstraps use "seed"
 * whatever this says. */
int cudaica_option_is_heeded(const char *algorithm, const char *name);

/* ---- Callbacks ----
 * Each runs on the thread that called the library, and gets the `user` given with it. What it is
 * shown lasts only until it returns. */

typedef enum cudaica_message {
    CUDAICA_LOG = 0,
    CUDAICA_NOTE = 1,   /* worth knowing, but no reason to doubt the result */
    CUDAICA_WARNING = 2 /* a reason to doubt it, with the cure */
} cudaica_message;

/* Later versions may add members at the end. */
typedef struct cudaica_progress {
    int64_t pass, most_passes; /* from 1, and anew after a restart */
    double figure, limit;      /* training has converged once the figure is below the limit */
    const char *figure_name;
    const char *details; /* for a log */
    const char *unit;    /* "pass" or, with starts or bootstraps, "run": then runs are counted */
} cudaica_progress;

typedef void cudaica_message_callback(void *user, cudaica_message kind, const char *text);
typedef void cudaica_begin_callback(void *user, const cudaica_result *so_far);
typedef void cudaica_progress_callback(void *user, const cudaica_progress *progress);
typedef int cudaica_cancel_callback(void *user);
typedef cudaica_status cudaica_state_callback(void *user, cudaica_state *state);

void cudaica_on_message(cudaica_options *options, cudaica_message_callback *callback, void *user);
void cudaica_on_begin(cudaica_options *options, cudaica_begin_callback *callback, void *user);
void cudaica_on_progress(cudaica_options *options, cudaica_progress_callback *callback, void *user);

/* Is asked often. Anything but 0 ends the call with CUDAICA_CANCELLED. */
void cudaica_on_cancel(cudaica_options *options, cudaica_cancel_callback *callback, void *user);

/* For checkpoints. `save` sees the whole state after each pass or run. `restore` sees the fresh one
 * before the first, and may set every part of it to what was saved with the same data and options.
 * A status other than CUDAICA_OK ends the training with that status. */
void cudaica_on_state(cudaica_options *options, cudaica_state_callback *restore,
                      cudaica_state_callback *save, void *user);

/* Each part's name in turn, and null past the last. The names last for ever. */
const char *cudaica_state_part(const cudaica_state *state, int index, const void **bytes,
                               size_t *size);
cudaica_status cudaica_state_set_part(cudaica_state *state, int index, const void *bytes,
                                      size_t size);
int64_t cudaica_state_passes(const cudaica_state *state);

/* ---- Fitting ----
 * A function that gives a handle leaves it null on failure, unless it says otherwise. */

/* Prepares, centres, spheres, trains, orders and judges. */
cudaica_status cudaica_fit(const cudaica_data *data, const cudaica_options *options,
                           cudaica_result **result);

/* The same in two steps, so that several trainings share one sphered copy of the samples. They may
 * run at once. The dataset settles the options highpass, reject, dropchannels, exclude, decimate,
 * pca, sphering, precision, device and maxmemory. */
cudaica_status cudaica_dataset_open(const cudaica_data *data, const cudaica_options *options,
                                    cudaica_dataset **dataset);
int64_t cudaica_dataset_components(const cudaica_dataset *dataset);

/* Since version 3. The channels that are decomposed, counted from 0: all, unless the option
 * "dropchannels" left some out. Results have only these. The list lasts as long as the dataset. */
const int64_t *cudaica_dataset_channels(const cudaica_dataset *dataset, int64_t *count);
cudaica_status cudaica_train(const cudaica_dataset *dataset, const cudaica_options *options,
                             cudaica_result **result);

/* Fills in count x components values, for a result of this dataset. The samples are the caller's,
 * unfiltered and with none left out. */
cudaica_status cudaica_activations(const cudaica_dataset *dataset, const cudaica_result *result,
                                   int64_t first, int64_t count, double *activations);

/* Since version 3. Adds to a result of this dataset what helps to choose among its components:
 * measures, hints and, for scalp EEG with positions, ICLabel's labels and dipoles. Only the
 * options' callbacks count. `references` is null, or an array of up to 8 channels of the types
 * "EOG" and "ECG", recorded with the data, with which the components are compared. */
cudaica_status cudaica_describe_components(const cudaica_dataset *dataset,
                                           const cudaica_options *options,
                                           const cudaica_data *references, cudaica_result *result);

/* Pairs the components of two unmixing matrices, each components x channels, by their correlations
 * on the dataset's samples, and measures both. */
cudaica_status cudaica_compare(const cudaica_dataset *dataset, const double *a,
                               int64_t a_components, const double *b, int64_t b_components,
                               cudaica_result **result);
void cudaica_dataset_close(cudaica_dataset *dataset);

/* ---- Results ----
 * Named numbers, texts and arrays, which last as long as the result. A name that it lacks gives NaN
 * or null. */

/* The last column of the array "left_out". Later versions may add reasons. */
typedef enum cudaica_reason {
    CUDAICA_EXCLUDED = 1, /* by the option "exclude" */
    CUDAICA_MARKED = 2,
    CUDAICA_BURST = 3,
    CUDAICA_DROPOUT = 4,
    CUDAICA_CLIPPING = 5,
    CUDAICA_POP = 6, /* this and the next two since version 3 */
    CUDAICA_STEP = 7,
    CUDAICA_ODD_RUN = 8
} cudaica_reason;

/* Since version 3. A row of the array "bad_channels" has the channel, counted from 0 in the data,
 * its fault, 1 if it was left out, and its number for users. Later versions may add faults. */
typedef enum cudaica_channel_fault {
    CUDAICA_CHANNEL_FLAT = 1,
    CUDAICA_CHANNEL_DEAD = 2, /* for part of the time */
    CUDAICA_CHANNEL_CLIPPED = 3,
    CUDAICA_CHANNEL_POPS = 4,
    CUDAICA_CHANNEL_UNCONNECTED = 5,
    CUDAICA_CHANNEL_NOISY = 6,
    CUDAICA_CHANNEL_UNLIKE = 7 /* its neighbours */
} cudaica_channel_fault;

double cudaica_number(const cudaica_result *result, const char *name);
const char *cudaica_text(const cudaica_result *result, const char *name);

/* `rows` and `columns` may be null. A vector has one column. */
const double *cudaica_array(const cudaica_result *result, const char *name, int64_t *rows,
                            int64_t *columns);

/* Each name, or each warning and note, in turn; null past the last. `kind` may be null. */
const char *cudaica_result_name(const cudaica_result *result, int index);
const char *cudaica_warning(const cudaica_result *result, int index, cudaica_message *kind);
void cudaica_result_free(cudaica_result *result);

/* ---- Cleaning ---- */

/* Since version 3. Fails, saying how to get it, unless the model that labels components is there.
 */
cudaica_status cudaica_check_label_model(void);

/* Components to be subtracted from data. The matrices are as a result's. */
typedef struct cudaica_removal {
    int64_t components;
    const double *unmixing, *mixing;
    const int *is_removed; /* for each component */
    int takes_blinks;      /* also any that the blinks plainly belong to */
} cudaica_removal;

/* Since version 3. Measures how much of the blinks and of the alpha rhythm a removal leaves,
 * outside what is marked. That needs the data's sample rate and positions. */
cudaica_status cudaica_measure_cleaning(const cudaica_data *data, const cudaica_options *options,
                                        const cudaica_removal *removal, cudaica_result **figures);

/* ---- Electrodes ---- */

/* Since version 3. Fills in the to_count x from_count weights that give the potentials at `to` from
 * those at `from`, by spherical splines as in MNE. A position is three numbers: right, front and up
 * from the centre of the head, in any unit. */
cudaica_status cudaica_interpolation(const double *from, int64_t from_count, const double *to,
                                     int64_t to_count, double *weights);

/* ---- Before the samples are read ---- */

/* The options that a fit would use, and the memory that it would need. It starts no GPU. Without
 * data, it settles only what needs no shape. */
cudaica_status cudaica_resolve(const cudaica_data *data, const cudaica_options *options,
                               cudaica_result **resolved);

/* Refuses what the machine could not run, starts the device, and sets the option "device" to it. */
cudaica_status cudaica_check(const cudaica_data *data, cudaica_options *options);

/* ---- Devices ---- */

enum { CUDAICA_DEVICE_AUTO = -1, CUDAICA_DEVICE_GPU = -2, CUDAICA_DEVICE_CPU = -3 };

/* Starts CUDA on the card of that number or, for a negative one, on every card. If `thorough`, it
 * also loads cuBLAS and asks which engines can run. */
cudaica_status cudaica_describe_devices(int device, int thorough, cudaica_result **devices);

/* The card that these options would take among those described, or CUDAICA_DEVICE_CPU. */
cudaica_status cudaica_choose_device(const cudaica_result *devices, const cudaica_options *options,
                                     int *device);

/* Decomposes a known mixture on the options' device and engine. Gives figures on failure too. */
cudaica_status cudaica_self_test(const cudaica_options *options, cudaica_result **figures);

/* Since version 2. Compares each solver, engine and precision that a job could take on the options'
 * GPU with the CPU. Gives figures on failure too. */
cudaica_status cudaica_test_paths(const cudaica_options *options, cudaica_result **figures);

/* Since version 2. Times Infomax and Picard at a few shapes on the options' device. */
cudaica_status cudaica_measure_speeds(const cudaica_options *options, cudaica_result **figures);

/* Since version 3. Runs the tests above on the options' device, or on every one. The findings have
 * the "text" and the "json" of `cudaica doctor`, also where the verdict makes this fail. */
cudaica_status cudaica_doctor(const cudaica_options *options, int measures_speeds,
                              cudaica_result **findings);

#ifdef __cplusplus
}
#endif

#endif
