#include "job/keys.h"
#include "solvers/solver.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define FIELD(name) .offset = offsetof(struct job, name)
#define RANGE(low, high) .least = (low), .most = (high)
#define LARGEST_EXACT_INTEGER 9007199254740991.0

/* clang-format off */
const struct key job_keys[] = {
    {{"DataFile"}, KEY_INPUT, FIELD(data_file), .required = true,
     .help = "an EEGLAB .set, or samples as raw floats, channel varying fastest"},
    {{"chans", "chan"}, KEY_INTEGER, FIELD(chans), RANGE(2, MAX_CHANNELS), .required = true,
     .told_by_set = true, .help = "channels in DataFile"},
    {{"frames", "datalength", "frame"}, KEY_INTEGER, FIELD(frames), RANGE(1, MAX_SAMPLES),
     .required = true, .told_by_set = true, .help = "samples per epoch"},
    {{"epochs", "epoch"}, KEY_INTEGER, FIELD(epochs), RANGE(1, MAX_SAMPLES), .fallback = "1",
     .help = "epochs in DataFile"},
    {{"datatype"}, KEY_WORD, FIELD(datatype), .fallback = "auto",
     .words = {{"auto", DATATYPE_AUTO}, {"float32", DATATYPE_FLOAT32},
               {"float64", DATATYPE_FLOAT64}},
     .help = "element type of DataFile; naming it permits a longer file"},
    {{"channels"}, KEY_TEXT, FIELD(channels), .fallback = "all",
     .help = "channels to use, by number, range, label or type; -NAME leaves one out"},
    {{"WeightsOutFile"}, KEY_OUTPUT, FIELD(weights_out_file), .required = true,
     .help = "where to write the weights"},
    {{"SphereFile"}, KEY_OUTPUT, FIELD(sphere_file), .required = true,
     .help = "where to write the sphere"},
    {{"MixingFile"}, KEY_OUTPUT, FIELD(mixing_file),
     .help = "where to write the components' maps, channels x components"},
    {{"WeightsInFile"}, KEY_INPUT, FIELD(weights_in_file), .help = "weights to start from"},
    {{"ActivationsFile"}, KEY_OUTPUT, FIELD(activations_file),
     .help = "where to write the components' time courses"},
    {{"BiasFile"}, KEY_OUTPUT, FIELD(bias_file), .help = "where to write the bias"},
    {{"SignFile"}, KEY_OUTPUT, FIELD(sign_file),
     .help = "where to write which components are sub-Gaussian"},
    {{"ReportFile"}, KEY_OUTPUT, FIELD(report_file),
     .help = "where to write the settings, outcome and quality as JSON"},
    {{"HtmlFile"}, KEY_OUTPUT, FIELD(html_file),
     .help = "where to write a page with the verdict, plots and scalp maps"},
    {{"CheckpointFile"}, KEY_OUTPUT, FIELD(checkpoint_file), .incidental = true,
     .help = "where to keep the training state, so that the same command can resume"},
    {{"checkpointseconds"}, KEY_REAL, FIELD(checkpoint_seconds), RANGE(0, 1e9), .fallback = "60",
     .incidental = true, .help = "time between saves of CheckpointFile; 0 saves every pass"},
    {{"doublewrite", "precision64"}, KEY_SWITCH, FIELD(doublewrite), .fallback = "off",
     .help = "write float64 results for float32 data"},
    {{"sphering", "sphere", "sphereing"}, KEY_SWITCH, FIELD(options.sphering), .fallback = "on",
     .words = {{"none", SPHERING_NONE}},
     .help = "sphere the data; off starts the weights at the sphere instead"},
    {{"pca"}, KEY_INTEGER, FIELD(options.pca), RANGE(0, MAX_CHANNELS), .fallback = "0",
     .no_script_fallback = "auto", .words = {{"auto", PCA_AUTO}, {"off", 0}},
     .help = "principal components to keep; auto keeps as many as the rank"},
    {{"algorithm"}, KEY_WORD, FIELD(options.algorithm), .fallback = "infomax",
     .words = {{"infomax", 0}, {"picard", 1}},
     .help = "how to fit the model; picard needs far fewer passes"},
    {{"precision"}, KEY_WORD, FIELD(options.precision), .fallback = "double",
     .words = {{"double", PRECISION_DOUBLE}, {"mixed", PRECISION_MIXED}},
     .help = "mixed holds and works on the sphered samples in float32"},
    {{"extended", "extend"}, KEY_INTEGER, FIELD(options.extended), RANGE(-1e9, 1e9), .fallback = "1",
     .binica_fallback = "0", .words = {{"on", 1}, {"off", 0}},
     .help = "0: logistic; E: estimate signs every E blocks; -E: fix E as sub-Gaussian"},
    {{"bias"}, KEY_SWITCH, FIELD(options.bias), .fallback = "on", .help = "learn a bias"},
    {{"lrate"}, KEY_REAL, FIELD(options.lrate), RANGE(1e-6, 0.1), .zero_is_default = true,
     .words = {{"auto", LRATE_AUTO}}, .fallback = "0", .no_script_fallback = "auto",
     .former_fallback = "0.0001",
     .help = "initial learning rate; auto suits the length, and 0 is 0.015 / ln(channels)"},
    {{"blocksize", "block"}, KEY_INTEGER, FIELD(options.blocksize), RANGE(2, 1e9),
     .zero_is_default = true, .fallback = "0", .help = "samples per update; 0 is sqrt(samples / 3)"},
    {{"stop", "nochange", "stopping"}, KEY_REAL, FIELD(options.stop), RANGE(0, 1e30), .fallback = "1e-6",
     .no_script_fallback = "1e-7", .help = "stop when a pass's squared weight change is below this"},
    {{"tolerance"}, KEY_REAL, FIELD(options.tolerance), RANGE(0, 1e30), .fallback = "0",
     .help = "picard stops when the gradient is below this; 0 is 1e-7, or 1e-5 if mixed"},
    {{"maxsteps", "steps", "maxstep"}, KEY_INTEGER, FIELD(options.maxsteps), RANGE(0, 1e9),
     .fallback = "512", .no_script_fallback = "2048", .former_fallback = "512",
     .help = "most passes over the data"},
    {{"annealstep", "anneal"}, KEY_REAL, FIELD(options.annealstep), RANGE(0, 1), .fallback = "0",
     .no_script_fallback = "0.98",
     .help = "factor that lowers the learning rate; 0 is 0.98, or 0.9 if logistic"},
    {{"annealdeg", "degrees"}, KEY_REAL, FIELD(options.annealdeg), RANGE(0, 180), .fallback = "60",
     .help = "lower the rate when the weights turn by more than this angle"},
    {{"momentum"}, KEY_REAL, FIELD(options.momentum), RANGE(0, 1), .fallback = "0", .help = "share of the previous update added to each one"},
    {{"posact"}, KEY_SWITCH, FIELD(options.posact), .fallback = "on", .no_script_fallback = "off",
     .help = "orient each component so that its larger side is positive"},
    {{"seed", "rngseed"}, KEY_INTEGER, FIELD(options.seed), RANGE(0, LARGEST_EXACT_INTEGER),
     .fallback = "1", .words = {{"random", SEED_RANDOM}}, .help = "seed of the sample order"},
    {{"device"}, KEY_INTEGER, FIELD(options.device), RANGE(0, 1e6), .fallback = "auto",
     .words = {{"auto", DEVICE_AUTO}, {"gpu", DEVICE_GPU}, {"cpu", DEVICE_CPU}},
     .incidental = true, .help = "where to run; the same as -d"},
    {{"engine"}, KEY_WORD, FIELD(options.engine), .fallback = "auto",
     .words = {{"auto", ENGINE_AUTO}, {"graph", ENGINE_GRAPH}, {"fused", ENGINE_FUSED}}, .incidental = true, .help = "which GPU engine trains"},
    {{"maxmemory"}, KEY_BYTES, FIELD(options.maxmemory), RANGE(0, LARGEST_EXACT_INTEGER), .fallback = "0",
     .incidental = true,
     .help = "most GPU memory for samples, past which they are streamed; 0 is what is free"},
    {{"verbose"}, KEY_SWITCH, FIELD(verbose), .incidental = true, .fallback = "on",
     .words = {{"matlab", VERBOSE_MATLAB}},
     .help = "show settings and progress; matlab prints lines even on a terminal"},
    {{"savestep"}, KEY_INTEGER, FIELD(savestep), RANGE(-1e9, 1e9), .incidental = true,
     .words = {{"on", 1}, {"off", 0}}, .help = "accepted from older scripts; has no effect"},
};
/* clang-format on */

const int job_key_count = sizeof job_keys / sizeof *job_keys;
_Static_assert(sizeof job_keys / sizeof *job_keys <= MAX_KEYS, "struct job tracks too few keys");

const struct key *key_find(const char *name) {
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *known = key->names; *known; known++)
            if (strcasecmp(name, *known) == 0)
                return key;
    return NULL;
}

bool key_applies(const struct job *job, const struct key *key) {
    return solver_heeds(solver_of(&job->options), key->names[0]);
}

static size_t edit_distance(const char *typed, const char *known) {
    size_t row[KEY_TEXT_BYTES], length = strnlen(known, KEY_TEXT_BYTES - 1);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (size_t i = 0; i < KEY_TEXT_BYTES && typed[i]; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            bool same = tolower((unsigned char)typed[i]) == tolower((unsigned char)known[j - 1]);
            size_t replaced = diagonal + !same;
            size_t gapped = 1 + (row[j] < row[j - 1] ? row[j] : row[j - 1]);
            diagonal = row[j];
            row[j] = replaced < gapped ? replaced : gapped;
        }
    }
    return row[length];
}

const struct key *key_nearest(const char *name) {
    const struct key *nearest = job_keys;
    size_t least = SIZE_MAX;
    for (const struct key *key = job_keys; key < job_keys + job_key_count; key++)
        for (const char *const *known = key->names; *known; known++) {
            size_t distance = edit_distance(name, *known);
            if (distance < least) {
                least = distance;
                nearest = key;
            }
        }
    return nearest;
}
