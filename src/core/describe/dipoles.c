/* A search over a grid, and then in ever smaller steps from its best point. Lengths are in radii of
 * the head, and maps and fields are compared without their means. */
#include "core/describe/dipoles.h"

#include "base/counts.h"
#include "base/parallel.h"
#include "base/vectors.h"

#include <cblas.h>
#include <string.h>

#define HEAD_MM 85.0
#define BRAIN_RADIUS (71 / HEAD_MM)
#define GRID_STEP 0.1
#define LEAST_STEP 1e-3
#define LEAST_GAIN 1e-6 /* in the share explained, for which a step keeps its length */
enum { GRID_SIDE = 16, SLICE_POINTS = GRID_SIDE * GRID_SIDE, AXES = 3, IMAGES = 4 };

/* The shells act like a few dipoles along the same radius of a uniform sphere (Berg and Scherg,
 * 1994). These are fitted, within 1e-4, to the exact Legendre series for radii of 71, 72, 79 and
 * 85 mm and conductivities of 0.33, 1, 0.0042 and 0.33 S/m. */
static const double image_depths[IMAGES] = {0.313180, 0.599713, 0.834514, 0.992653};
static const double image_strengths[IMAGES] = {0.372254, 0.388086, 0.170790, 0.068869};

struct point {
    double at[AXES];
    double explained;
};

struct search {
    const struct scalp *scalp;
    double *electrodes;       /* AXES x electrodes */
    struct point *slice_best; /* GRID_SIDE x components */
    double *scratch;          /* for each worker */
    int64_t scratch_doubles;
    struct dipole *dipoles;
};

/* AXES x electrodes: the potentials of a unit dipole along each axis, up to a constant. */
static WIDEST_VECTORS(void, find_fields,
                      (const double *electrodes, int64_t count, const double *at,
                       double *restrict fields),
                      (electrodes, count, at, fields)) {
    const double *x = electrodes, *y = x + count, *z = y + count;
    const double px = at[0], py = at[1], pz = at[2], squared = px * px + py * py + pz * pz;
    memset(fields, 0, (size_t)(AXES * count) * sizeof *fields);
    for (int image = 0; image < IMAGES; image++) {
        const double depth = image_depths[image], strength = image_strengths[image];
#pragma omp simd
        for (int64_t i = 0; i < count; i++) {
            double along = depth * (px * x[i] + py * y[i] + pz * z[i]);
            double r2 = 1 - 2 * along + depth * depth * squared, r = sqrt(r2), f = 1 - along + r;
            double common = strength / (r2 * r * f);
            double of_distance = common * (2 * f + r2), of_electrode = common * r2 * r;
            fields[i] += of_distance * (x[i] - depth * px) + of_electrode * x[i];
            fields[count + i] += of_distance * (y[i] - depth * py) + of_electrode * y[i];
            fields[2 * count + i] += of_distance * (z[i] - depth * pz) + of_electrode * z[i];
        }
    }
}

/* An orthonormal basis of those fields. Field a is the sum of triangle[b][a] times row b. */
static void find_basis(const struct search *search, const double *at, double *basis,
                       double triangle[AXES][AXES]) {
    int count = (int)search->scalp->electrodes;
    find_fields(search->electrodes, count, at, basis);
    for (int64_t a = 0; a < AXES; a++) {
        double *row = basis + a * count, sum = 0;
#pragma omp simd reduction(+ : sum)
        for (int i = 0; i < count; i++)
            sum += row[i];
#pragma omp simd
        for (int i = 0; i < count; i++)
            row[i] -= sum / count;
        for (int64_t b = 0; b < a; b++) {
            triangle[b][a] = cblas_ddot(count, basis + b * count, 1, row, 1);
            cblas_daxpy(count, -triangle[b][a], basis + b * count, 1, row, 1);
        }
        triangle[a][a] = sqrt(cblas_ddot(count, row, 1, row, 1));
        /* Electrodes in one plane see nothing of a dipole across it. */
        cblas_dscal(count, triangle[a][a] > 1e-9 ? 1 / triangle[a][a] : 0, row, 1);
    }
}

static double length_of(const double *vector) {
    return sqrt(vector[0] * vector[0] + vector[1] * vector[1] + vector[2] * vector[2]);
}

static double grid_line(int64_t index) {
    return GRID_STEP * ((double)index - (GRID_SIDE - 1) / 2.0);
}

static void search_slice(void *shared, int64_t slice, int worker) {
    const struct search *search = shared;
    int64_t count = search->scalp->electrodes, n = search->scalp->components, inside = 0;
    double *bases = search->scratch + worker * search->scratch_doubles;
    double *fits = bases + count * AXES * SLICE_POINTS, triangle[AXES][AXES];
    struct point points[SLICE_POINTS];
    for (int i = 0; i < SLICE_POINTS; i++) {
        points[inside] = (struct point){
            .at = {grid_line(i % GRID_SIDE), grid_line(i / GRID_SIDE), grid_line(slice)}};
        if (length_of(points[inside].at) <= BRAIN_RADIUS) {
            find_basis(search, points[inside].at, bases + inside * AXES * count, triangle);
            inside++;
        }
    }
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, (int)(AXES * inside), (int)n, (int)count,
                1, bases, (int)count, search->scalp->maps, (int)n, 0, fits, (int)n);
    struct point *best = search->slice_best + slice * n;
    for (int64_t i = 0; i < inside; i++, fits += AXES * n)
        for (int64_t k = 0; k < n; k++) {
            points[i].explained = (fits[k] * fits[k] + fits[n + k] * fits[n + k] +
                                   fits[2 * n + k] * fits[2 * n + k]) /
                                  (double)count;
            if (points[i].explained > best[k].explained)
                best[k] = points[i];
        }
}

/* The share of the map that a dipole there explains, and that dipole's moment. */
static double explain(const struct search *search, const double *map, const double *at,
                      double *basis, double moment[AXES]) {
    int count = (int)search->scalp->electrodes;
    double triangle[AXES][AXES], explained = 0;
    find_basis(search, at, basis, triangle);
    for (int64_t a = AXES - 1; a >= 0; a--) {
        double fit = cblas_ddot(count, basis + a * count, 1, map, 1);
        explained += fit * fit / count;
        for (int64_t b = a + 1; b < AXES; b++)
            fit -= triangle[a][b] * moment[b];
        moment[a] = fit == 0 ? 0 : fit / triangle[a][a];
    }
    return explained;
}

static void refine(void *shared, int64_t k, int worker) {
    const struct search *search = shared;
    int64_t count = search->scalp->electrodes, n = search->scalp->components;
    double *map = search->scratch + worker * search->scratch_doubles, *basis = map + count;
    double moment[AXES];
    cblas_dcopy((int)count, search->scalp->maps + k, (int)n, map, 1);
    struct point best = search->slice_best[k];
    for (int64_t slice = 1; slice < GRID_SIDE; slice++)
        if (search->slice_best[slice * n + k].explained > best.explained)
            best = search->slice_best[slice * n + k];
    for (double step = GRID_STEP / 2; step > LEAST_STEP;) {
        const struct point from = best;
        for (int move = 0; move < 2 * AXES; move++) {
            struct point tried = from;
            tried.at[move / 2] += move % 2 ? step : -step;
            cblas_dscal(AXES, fmin(1, BRAIN_RADIUS / length_of(tried.at)), tried.at, 1);
            tried.explained = explain(search, map, tried.at, basis, moment);
            best = tried.explained > best.explained ? tried : best;
        }
        step /= best.explained > from.explained + LEAST_GAIN ? 1 : 2;
    }
    struct dipole *dipole = &search->dipoles[k];
    dipole->residual_variance = fabs(1 - explain(search, map, best.at, basis, moment));
    for (int a = 0; a < AXES; a++) {
        dipole->position[a] = isnan(moment[a]) ? NAN : HEAD_MM * best.at[a];
        dipole->direction[a] = moment[a] / length_of(moment);
    }
}

enum status dipoles_fit(struct context *cx, const struct scalp *scalp, struct dipole *dipoles) {
    int64_t count = scalp->electrodes, n = scalp->components;
    int workers = parallel_share(cx);
    struct search search = {scalp, context_doubles(cx, AXES * count),
                            context_alloc(cx, GRID_SIDE * n, sizeof(struct point)),
                            .scratch_doubles = (count + n) * AXES * SLICE_POINTS,
                            .dipoles = dipoles};
    search.scratch = context_doubles(cx, workers * search.scratch_doubles);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < count; i++) {
        search.electrodes[i] = scalp->positions[i].right;
        search.electrodes[count + i] = scalp->positions[i].front;
        search.electrodes[2 * count + i] = scalp->positions[i].up;
    }
    parallel_for(workers, GRID_SIDE, search_slice, &search);
    parallel_for(workers, n, refine, &search);
    return context_check_stop(cx);
}
