/* What the screening's rules share. Places are rows of the screened data. */
#ifndef CUDAICA_CORE_SCREEN_SURVEY_H
#define CUDAICA_CORE_SCREEN_SURVEY_H

#include "base/counts.h"
#include "core/screen/screen.h"

#define MAINS_SECONDS 0.02 /* a mean over this long has no hum at 50 Hz, and little at 60 */
/* A fault's onset and end are fainter than its middle, so its gap reaches this much farther. */
#define MARGIN_SECONDS 0.05
#define TROUBLED_SHARE 0.1 /* a channel that would cost this much of the time goes itself */

/* Multiples of a sound sample's energy. */
enum {
    BURST =
        16, /* beyond the loudest few directions; a clenched jaw has 10, and ICA should see it */
    BURST_EDGE = 3,
    FAINT = 5, /* in one sample */
};

struct span_list {
    struct sample_span *each;
    int64_t count, rows;
};

enum finding_kind {
    FOUND_NOT_FINITE,
    FOUND_UNIFORM,
    FOUND_HELD,
    FOUND_CLIPPED,
    FOUND_STUCK,
    FOUND_BURST,
    FOUND_POP,
    FOUND_STEP,
    FOUND_ODD_RUN,
    FINDING_KINDS
};

struct finding {
    enum finding_kind kind;
    struct sample_range rows;
    int64_t channel;    /* that is alone to blame, or -1 */
    double energy;      /* the variance that it adds, where each whitened direction has 1 */
    int64_t directions; /* over which that is spread */
};

struct channel_profile {
    double power;       /* usual in a block, while it works; 0 if it never does */
    double peers_power; /* the median of that among the channels of its type */
    double lost_share;  /* of the time, through its own fault */
    int64_t first_lost;
    cudaica_channel_fault fault; /* 0 for none */
    bool is_left_out;
};

struct survey {
    struct context *cx;   /* its memory goes when the screening ends */
    struct context *user; /* hears the messages, and owns the results */
    const struct options *options;
    const struct data *rows;
    const struct summer *summer;
    int64_t channels, runs;
    double rate;      /* of the rows, or a guess */
    double *run_gain; /* each run's power over the usual run's; 0 once it is set aside */
    double *numbers;  /* room for one for each block or channel */

    struct span_list blocks; /* of seconds, which cover the rows */
    struct channel_sums *block_sums;
    struct channel_profile *profiles;
    double *scale, *least, *most; /* the yardstick's */
    int64_t watched;

    struct span_list windows, quiet; /* of an eighth of a second: all, and some that are sound */
    double *covariance;              /* within the quiet ones */
    float *probes;
    float usual;      /* the energy of a sound sample */
    float usual_peak; /* the same, or more where the sources are spiky by nature */
    struct window_sums *window_sums;
    uint8_t *marks;
    bool *is_taken; /* the window touches a finding */

    struct finding *findings;
    int64_t finding_count, finding_room;
};

static inline int64_t span_end(struct sample_span span) {
    return span.first + span.count;
}

/* ---- survey.c ---- */

int64_t survey_run_of(const struct survey *survey, int64_t row);

/* Cuts each stretch into equal spans of at least `length` rows, or one shorter. */
enum status survey_cut(const struct survey *survey, int64_t length, struct span_list *spans);

/* Keeps at most so many, evenly spread. */
enum status survey_thin(const struct survey *survey, int64_t most, struct span_list *spans);
enum status survey_sum_channels(const struct survey *survey, const struct span_list *spans,
                                struct channel_sums **sums);

/* Of the means over `seconds`, or of the samples themselves for 0, within the spans. */
enum status survey_covariance(const struct survey *survey, const struct span_list *spans,
                              double seconds, double **covariance);

/* Scales a covariance by the yardstick, notes its diagonal, and turns its lower triangle into the
 * Cholesky factor. Fails on values too extreme to square, which are refused later. */
bool survey_factor(const struct survey *survey, double *matrix, double *variances);

/* Whether the window goes on from the one before, and neither touches a finding. */
bool window_is_joined(const struct survey *survey, int64_t window);

/* Beyond its loudest few directions, as a multiple of the usual; 0 if it touches a finding. */
float window_broad_energy(const struct survey *survey, int64_t window);

/* The windows from `first` to `last`, less their quiet ends, as a burst in one direction. */
struct finding survey_measure(const struct survey *survey, int64_t first, int64_t last);
enum status survey_add(struct survey *survey, struct finding finding);

/* Reorders the values. Gives 0 if there are none. */
double quantile_of(double *values, int64_t count, double share);

/* ---- The rules, in their order ---- */

enum status find_dead_channels(struct survey *survey);
enum status find_odd_runs(struct survey *survey, bool *found);
enum status find_yardstick(struct survey *survey);
enum status find_stray_channels(struct survey *survey);
enum status find_lost_samples(struct survey *survey);
enum status find_noise(struct survey *survey);
enum status find_lone_events(struct survey *survey);
bool find_troubled_channels(struct survey *survey); /* returns as choose_channels */
enum status find_remedy(struct survey *survey, bool has_jumps, enum remedy *remedy);

/* Decides which bad channels go, and stops watching those. Returns whether that changed. */
bool choose_channels(struct survey *survey);
bool block_is_still(const struct survey *survey, int64_t block, int64_t channel);
bool channel_is_of_brain(const struct data *data, int64_t channel);
bool channel_is_spare(const struct data *data, int64_t channel);

/* ---- messages.c ---- */

enum status tell_of_samples(struct survey *survey, bool *is_spoiled);
void tell_of_channels(const struct survey *survey);

#endif
