#include "api/options.h"

#include "base/parallel.h"
#include "solvers/amica/grid.h"
#include "solvers/solver.h"

#define FIELD(name) .offset = offsetof(struct options, name)
#define RANGE(low, high) .least = (low), .most = (high)

static const char *solver_name_at(int64_t index) {
    return solver_at(index) ? solver_at(index)->name : index == solver_index(NULL) ? "auto" : NULL;
}

/* clang-format off */
const struct option_row option_rows[] = {
    {"highpass", {SETTING_REAL, FIELD(highpass), RANGE(1e-3, 1e6), .zero_is_default = true,
                  .words = {{"off", HIGHPASS_OFF}, {"auto", HIGHPASS_AUTO}}}, "off",
     "train on samples high-pass filtered at so many Hz; auto is 1 if they drift"},
    {"reject", {SETTING_WORD, FIELD(reject),
                .words = {{"off", REJECT_OFF}, {"marked", REJECT_MARKED}, {"auto", REJECT_AUTO}}},
     "off", "leave out what is marked as bad; auto also bursts, pops, dropouts and the like"},
    {"dropchannels", {SETTING_WORD, FIELD(dropchannels),
                      .words = {{"off", DROP_NONE}, {"broken", DROP_BROKEN}, {"bad", DROP_BAD}}},
     "off", "leave out dead or unconnected channels; bad also noisy or uncorrelated ones"},
    {"exclude", {SETTING_TEXT, FIELD(exclude)}, EXCLUDE_NONE,
     "seconds to leave out of the training, such as 10-20,300-312.5"},
    {"decimate", {SETTING_INTEGER, FIELD(decimate), RANGE(1, 1e6), .words = {{"off", 1}}}, "1",
     "train on every Nth sample"},
    {"sphering", {SETTING_SWITCH, FIELD(sphering), .words = {{"none", SPHERING_NONE}}}, "on",
     "sphere the data; off starts the weights at the sphere instead"},
    {"pca", {SETTING_INTEGER, FIELD(pca), RANGE(0, CUDAICA_MAX_CHANNELS),
             .words = {{"auto", PCA_AUTO}, {"off", 0}}}, "auto",
     "principal components to keep; auto keeps as many as the rank"},
    {"algorithm", {SETTING_WORD, FIELD(algorithm), .word_at = solver_name_at}, "auto",
     "the solver; auto is picard, or infomax if a key is given that only infomax heeds"},
    {"precision", {SETTING_WORD, FIELD(precision),
                   .words = {{"double", PRECISION_DOUBLE}, {"mixed", PRECISION_MIXED},
                             {"auto", PRECISION_AUTO}}}, "auto",
     "mixed works on the samples in float32; auto takes it on a GPU with slow doubles"},
    {"extended", {SETTING_INTEGER, FIELD(extended), RANGE(-1e9, 1e9),
                  .words = {{"on", 1}, {"off", 0}, {"auto", EXTENDED_AUTO}}}, "1",
     "0: logistic; E: estimate signs every E blocks; -E: fix E as sub-Gaussian; auto: 0, then 1 if "
     "sources need it"},
    {"bias", {SETTING_SWITCH, FIELD(bias)}, "on", "learn a bias"},
    {"lrate", {SETTING_REAL, FIELD(lrate), RANGE(1e-6, 0.1), .zero_is_default = true,
               .words = {{"auto", LRATE_AUTO}}}, "auto",
     "first learning rate; auto suits the length; 0 is 0.015 / ln(channels), or auto after a blow-up"},
    {"blocksize", {SETTING_INTEGER, FIELD(blocksize), RANGE(2, 1e9), .zero_is_default = true}, "0",
     "samples per update; 0 is sqrt(samples / 3)"},
    {"stop", {SETTING_REAL, FIELD(stop), RANGE(0, 1e30)}, "1e-7",
     "stop when a pass's squared weight change is below this"},
    {"finish", {SETTING_SWITCH, FIELD(finish), .words = {{"auto", FINISH_AUTO}}}, "auto",
     "let picard check and finish infomax; auto is on unless maxsteps is under 100"},
    {"tolerance", {SETTING_REAL, FIELD(tolerance), RANGE(0, 1e30)}, "0",
     "picard's least gradient, or amica's least gain; 0 is 1e-7, or 1e-5 if mixed or amica"},
    {"mixtures", {SETTING_INTEGER, FIELD(mixtures), RANGE(1, MOST_TERMS)}, "3",
     "terms in each of amica's densities"},
    {"numrej", {SETTING_INTEGER, FIELD(numrej), RANGE(0, 100)}, "0",
     "rounds in which amica rejects unlikely samples"},
    {"rejsig", {SETTING_REAL, FIELD(rejsig), RANGE(1, 1000)}, "3",
     "deviations below the mean log-likelihood at which a sample is unlikely"},
    {"logisticfirst", {SETTING_SWITCH, FIELD(logisticfirst),
                       .words = {{"auto", LOGISTIC_FIRST_AUTO}}}, "auto",
     "begin under the logistic rule, which avoids poor optima; auto is on for picard"},
    {"starts", {SETTING_INTEGER, FIELD(starts), RANGE(1, 1000)}, "1",
     "train from so many starts, and keep the most likely result"},
    {"bootstraps", {SETTING_INTEGER, FIELD(bootstraps), RANGE(0, 1000)}, "0",
     "refits on resampled data, which give each component's stability"},
    {"bootstrapblock", {SETTING_INTEGER, FIELD(bootstrapblock), RANGE(0, CUDAICA_MAX_SAMPLES)}, "0",
     "samples that a bootstrap draws together; 0 is an epoch, 4 s, or else 1024"},
    {"maxsteps", {SETTING_INTEGER, FIELD(maxsteps), RANGE(0, 1e9)}, "2048",
     "most passes over the data"},
    {"annealstep", {SETTING_REAL, FIELD(annealstep), RANGE(0, 1)}, "0.98",
     "factor that lowers the learning rate; 0 is 0.98, or 0.9 if logistic"},
    {"annealdeg", {SETTING_REAL, FIELD(annealdeg), RANGE(0, 180)}, "60",
     "lower the rate when the weights turn by more than this angle"},
    {"momentum", {SETTING_REAL, FIELD(momentum), RANGE(0, 1)}, "0",
     "share of the previous update added to each one"},
    {"posact", {SETTING_SWITCH, FIELD(posact)}, "off",
     "orient each component so that its larger side is positive"},
    {"seed", {SETTING_INTEGER, FIELD(seed), RANGE(0, LARGEST_EXACT_INTEGER),
              .words = {{"random", SEED_RANDOM}}}, "1", 
     "seed of the sample order, the further starts and the bootstraps"},
    {"device", {SETTING_INTEGER, FIELD(device), RANGE(0, 1e6),
                .words = {{"auto", CUDAICA_DEVICE_AUTO}, {"gpu", CUDAICA_DEVICE_GPU},
                          {"cpu", CUDAICA_DEVICE_CPU}}}, "auto",
     "where to run; auto is the GPU with most free memory, or else the CPU"},
    {"engine", {SETTING_WORD, FIELD(engine),
                .words = {{"auto", ENGINE_AUTO}, {"graph", ENGINE_GRAPH}, {"fused", ENGINE_FUSED}}},
     "auto", "which GPU engine trains"},
    {"maxmemory", {SETTING_BYTES, FIELD(maxmemory), RANGE(0, LARGEST_EXACT_INTEGER)}, "0",
     "most GPU memory for samples, past which they are streamed; 0 is what is free"},

    /* The command sets these itself. */
    {"quality", {SETTING_SWITCH, FIELD(quality)}, "on",
     "measure the mutual information, the final gradient and the kurtosis"},
    {"threads", {SETTING_INTEGER, FIELD(threads), RANGE(0, MAX_WORKERS)}, "0",
     "threads on the host; 0 is one for each processor allotted"},
    {0},
};
_Static_assert(sizeof option_rows / sizeof *option_rows <= MOST_OPTIONS, "too many options");
/* clang-format on */
