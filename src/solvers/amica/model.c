#include "solvers/amica/model.h"

#include "base/counts.h"
#include "base/linalg.h"

#include <cblas.h>
#include <string.h>

/* In nats over all samples. Another shape that gains less has only fitted their noise. */
#define CHANCE_GAIN 20

enum status amica_model_start(struct trainer *trainer, int terms, struct amica_model *model) {
    struct context *cx = trainer->cx;
    int64_t n = trainer->width;
    *model = (struct amica_model){
        .trainer = trainer,
        .n = n,
        .terms = terms,
        .samples = trainer->samples,
        .covariance = context_doubles(cx, n * n),
        .counts = context_alloc(cx, n * GRID_NODES, sizeof *model->counts),
        .tables = context_alloc(cx, n * GRID_NODES, sizeof *model->tables),
        .plain_losses = context_doubles(cx, n),
        .scratch = context_doubles(cx, n * n),
        .correlations = context_doubles(cx, n * n),
        .pivots = context_alloc(cx, n, sizeof *model->pivots),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    team_start(&model->team, (int)smaller(n, parallel_share(cx)));
    return STATUS_OK;
}

void amica_model_stop(struct amica_model *model) {
    team_stop(&model->team);
}

void amica_point_alloc(struct context *cx, int64_t n, struct amica_point *point) {
    *point = (struct amica_point){
        .weights = context_doubles(cx, n * n),
        .densities = context_alloc(cx, n, sizeof *point->densities),
        .histograms = context_alloc(cx, n, sizeof *point->histograms),
        .losses = context_alloc(cx, n, sizeof *point->losses),
        .gradient = context_doubles(cx, n * n),
        .curvatures = context_doubles(cx, n * n),
    };
}

void amica_scale_rows(struct amica_model *model, double *weights) {
    int n = (int)model->n;
    linalg_multiply(model->scratch, weights, model->covariance, n, n, n);
    for (int64_t row = 0; row < model->n * n; row += n)
        cblas_dscal(n, 1 / sqrt(cblas_ddot(n, model->scratch + row, 1, weights + row, 1)),
                    weights + row, 1);
}

enum status amica_find_determinant(struct amica_model *model, struct amica_point *point) {
    int64_t n = model->n;
    memcpy(model->scratch, point->weights, (size_t)(n * n) * sizeof(double));
    return linalg_log_determinant(model->trainer->cx, model->scratch, n, model->pivots,
                                  &point->log_determinant);
}

enum status amica_count(struct amica_model *model, struct amica_point *point) {
    TRY(amica_find_determinant(model, point));
    model->counts_are_new = true;
    return model->trainer->ops->histograms(model->trainer, point->weights, model->counts);
}

static double find_plain_loss(const struct source_density *density, struct fit_target target) {
    struct loss_table loss;
    target.smoothing = 0;
    density_evaluate(density, &target, &loss, NULL);
    return loss.mean;
}

struct fitting {
    const struct amica_model *model;
    const struct amica_point *point;
    enum density_update update;
    _Atomic int64_t next_component;
};

static void fit_component(const struct fitting *fitting, int64_t i) {
    const struct amica_model *model = fitting->model;
    struct source_density *density = &fitting->point->densities[i];
    struct loss_table *loss = &fitting->point->losses[i];
    struct fit_target target = {&fitting->point->histograms[i], model->terms, model->smoothing};
    if (model->counts_are_new)
        histogram_from_counts(model->counts + i * GRID_NODES, &fitting->point->histograms[i]);
    if (fitting->update == KEEP_DENSITIES)
        density_evaluate(density, &target, loss, NULL);
    else if (fitting->update == START_DENSITIES)
        loss->mean = INFINITY;
    else
        density_refit(density, &target, loss);
    if (fitting->update == SEARCH_DENSITIES || fitting->update == START_DENSITIES)
        density_search(density, &target, CHANCE_GAIN / (double)model->samples, loss);
    model->plain_losses[i] = model->smoothing > 0 ? find_plain_loss(density, target) : loss->mean;
}

static void fit_components(void *shared, int64_t task, int worker) {
    struct fitting *fitting = shared;
    (void)task, (void)worker;
    for (int64_t i = fitting->next_component++; i < fitting->model->n;
         i = fitting->next_component++)
        fit_component(fitting, i);
}

void amica_find_losses(struct amica_model *model, struct amica_point *point,
                       enum density_update update) {
    team_for(&model->team, model->team.workers, fit_components,
             &(struct fitting){model, point, update, 0});
    model->counts_are_new = false;
    point->loss = point->plain_loss = -point->log_determinant;
    for (int64_t i = 0; i < model->n; i++) {
        point->loss += point->losses[i].mean;
        point->plain_loss += model->plain_losses[i];
    }
}

static void tabulate(const struct histogram *histogram, const float *loss,
                     struct derivative_pair *table) {
    memset(table, 0, GRID_NODES * sizeof *table);
    for (int node = histogram->first + 1; node + 1 < histogram->end; node++) {
        float below = loss[node] - loss[node - 1], above = loss[node + 1] - loss[node];
        table[node] = (struct derivative_pair){(above + below) / 2, above - below};
    }
}

enum status amica_find_gradient(struct amica_model *model, struct amica_point *point) {
    struct trainer *trainer = model->trainer;
    int64_t n = model->n;
    int size = (int)n;
    for (int64_t i = 0; i < n; i++)
        tabulate(&point->histograms[i], point->losses[i].at, model->tables + i * GRID_NODES);
    TRY(trainer->ops->scores(trainer, point->weights, model->tables, point->gradient,
                             point->curvatures));
    cblas_dscal(size * size, 1 / (double)model->samples, point->gradient, 1);
    cblas_dscal(size * size, 1 / (double)model->samples, point->curvatures, 1);

    /* Adding component j to i changes i's scale by their correlation, and scaling undoes that. */
    linalg_multiply(model->scratch, point->weights, model->covariance, n, n, n);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasTrans, size, size, size, 1, model->scratch, size,
                point->weights, size, 0, model->correlations, size);
    for (int64_t i = 0; i < n; i++) {
        double *row = point->gradient + i * n;
        cblas_daxpy(size, 1 - row[i], model->correlations + i * n, 1, row, 1);
        row[i] = 0;
    }
    return STATUS_OK;
}

enum status amica_sample_likelihoods(struct amica_model *model, const struct amica_point *point,
                                     double *likelihoods) {
    struct trainer *trainer = model->trainer;
    struct log_term *terms = context_alloc(trainer->cx, model->n * model->terms, sizeof *terms);
    if (!terms)
        return FAIL_MEMORY(trainer->cx);
    for (int64_t i = 0; i < model->n; i++)
        for (int j = 0; j < model->terms; j++)
            terms[i * model->terms + j] = density_log_term(point->densities[i].terms[j]);
    TRY(trainer->ops->log_densities(trainer, point->weights, terms, model->terms, likelihoods));
    for (int64_t t = 0; t < trainer->samples; t++)
        likelihoods[t] += point->log_determinant;
    return STATUS_OK;
}
