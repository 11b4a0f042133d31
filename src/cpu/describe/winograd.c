#include "cpu/describe/winograd.h"

#include "base/counts.h"
#include "base/vectors.h"
#include "cpu/describe/describe.h"

#include <string.h>

enum { LEAST_TILES = 64, TILE = 4, MOST_TAPS = 3, MOST_POINTS = TILE + MOST_TAPS - 1 };
enum { MOST_TERMS = MOST_TAPS * MOST_TAPS };
enum { BAND = WINOGRAD_BAND, MOST_PLANES = 256, TILES_AT_ONCE = MOST_PLANES / BAND };

/* The last point of an axis is at infinity, and the others here, where they round the least. */
static const double places[MOST_POINTS - 1] = {0, 1, -1, 2, -0.5};

struct matrix {
    int rows, columns;
    float at[MOST_POINTS][MOST_POINTS];
};

struct axis {
    int tile, tiles, taps, points;
    struct matrix of_inputs, of_kernel, to_outputs;
};

static struct axis axis_shape(struct layer_axis of) {
    int tile = (int)smaller(TILE, axis_outputs(of)), taps = of.kernel / of.stride;
    int points = tile + taps - 1;
    return (struct axis){tile,
                         axis_outputs(of) / tile,
                         taps,
                         points,
                         {.rows = points, points},
                         {.rows = points, taps},
                         {.rows = tile, points}};
}

/* Toom and Cook's: the kernel is a polynomial, evaluated at each point, and the inputs meet the
 * coefficients of the polynomial that is zero at the other points. */
static struct axis axis_plan(struct layer_axis of) {
    struct axis axis = axis_shape(of);
    int last = axis.points - 1;
    for (int point = 0; point <= last; point++) {
        float *coefficients = axis.of_inputs.at[point];
        double value = 1, power = 1;
        coefficients[0] = 1;
        for (int other = 0; other < last; other++) {
            for (int k = last; other != point && k >= 0; k--)
                coefficients[k] =
                    (k ? coefficients[k - 1] : 0) - (float)places[other] * coefficients[k];
            value *= other == point || point == last ? 1 : places[point] - places[other];
        }
        for (int k = 0; point < last && k < TILE; k++) {
            axis.of_kernel.at[point][k] = (float)(power / value);
            axis.to_outputs.at[k][point] = (float)power;
            power *= places[point];
        }
    }
    axis.of_kernel.at[last][axis.taps - 1] = axis.to_outputs.at[axis.tile - 1][last] = 1;
    return axis;
}

static bool axis_suits(struct layer_axis of) {
    struct axis axis = axis_shape(of);
    return axis.taps <= MOST_TAPS && axis.taps * of.stride == of.kernel &&
           axis.tiles * axis.tile == axis_outputs(of);
}

bool winograd_suits(const struct layer *layer) {
    return axis_suits(layer->rows) && axis_suits(layer->columns) && layer->planes >= BAND &&
           layer->planes <= MOST_PLANES && layer->outputs % BAND == 0;
}

static int64_t count_tiles(const struct layer *layer) {
    return (int64_t)axis_shape(layer->rows).tiles * axis_shape(layer->columns).tiles;
}

static int64_t count_points(const struct layer *layer) {
    return (int64_t)axis_shape(layer->rows).points * axis_shape(layer->columns).points;
}

static int count_phases(const struct layer *layer) {
    return layer->rows.stride * layer->columns.stride;
}

int64_t winograd_least_count(const struct layer *layer) {
    return LEAST_TILES / count_tiles(layer);
}

/* They lie by phase, point, input, tile and plane. */
int64_t winograd_points(const struct layer *layer) {
    return count_phases(layer) * count_points(layer) * count_tiles(layer) * layer->planes;
}

int64_t winograd_scratch(const struct layer *layer, int64_t count) {
    return BAND * (count_points(layer) * count * count_tiles(layer) +
                   (MOST_TERMS + INT64_C(1)) * layer->planes);
}

/* A weighted sum of arrays. */
struct sum {
    int count;
    const float *terms[MOST_TERMS];
    float factors[MOST_TERMS];
};

static void sum_include(struct sum *sum, float factor, const float *term) {
    sum->terms[sum->count] = term;
    sum->factors[sum->count] = factor;
    sum->count += factor != 0;
}

static ALWAYS_INLINE void add_so_many(const struct sum *sum, int count, int64_t length,
                                      float *restrict to) {
    const struct sum own = *sum;
    /* NOLINTBEGIN(clang-analyzer-core.NullDereference): no row of a transform is all zeros */
#pragma omp simd
    for (int64_t i = 0; i < length; i++) {
        float value = own.factors[0] * own.terms[0][i];
#pragma GCC unroll 4
        for (int k = 1; k < count; k++)
            value += own.factors[k] * own.terms[k][i];
        to[i] = value;
    }
    /* NOLINTEND(clang-analyzer-core.NullDereference) */
}

/* Only a constant count vectorises, and no sum of ICLabel's has more than five terms. */
static WIDEST_VECTORS(void, sum_store, (const struct sum *sum, int64_t length, float *to),
                      (sum, length, to)) {
    switch (sum->count) {
    case 1:
        return add_so_many(sum, 1, length, to);
    case 2:
        return add_so_many(sum, 2, length, to);
    case 3:
        return add_so_many(sum, 3, length, to);
    case 4:
        return add_so_many(sum, 4, length, to);
    case 5:
        return add_so_many(sum, 5, length, to);
    default:
        return add_so_many(sum, sum->count, length, to);
    }
}

/* down x from x across', for up to MOST_PLANES matrices `from` at once. Its cells, by rows, are
 * `pitch` apart in `to`. */
static void transform(const struct matrix *down, const struct matrix *across,
                      const float *const *from, int64_t length, float *to, int64_t pitch) {
    _Alignas(CACHE_LINE) float halfway[MOST_POINTS][MOST_PLANES];
    for (int row = 0; row < down->rows; row++) {
        for (int column = 0; column < across->columns; column++) {
            struct sum sum = {0};
            for (int k = 0; k < down->columns; k++)
                sum_include(&sum, down->at[row][k], from[k * across->columns + column]);
            sum_store(&sum, length, halfway[column]);
        }
        for (int column = 0; column < across->rows; column++, to += pitch) {
            struct sum sum = {0};
            for (int k = 0; k < across->columns; k++)
                sum_include(&sum, across->at[column][k], halfway[k]);
            sum_store(&sum, length, to);
        }
    }
}

/* The place in the input of one of a tile's values, or -1 in the padding. */
static int input_place(struct layer_axis of, int tile, int phase, int k) {
    int place = (tile * TILE + k) * of.stride + phase - of.padding;
    return place < 0 || place >= of.size ? -1 : place;
}

void winograd_transform(const struct winograd *work, const float *inputs, int64_t index) {
    static const float padding[MOST_PLANES];
    const struct layer *layer = work->layer;
    const struct layer_axis rows = layer->rows, columns = layer->columns;
    const struct axis down = axis_plan(rows), across = axis_plan(columns);
    int64_t planes = layer->planes, tiles = count_tiles(layer), points = count_points(layer);
    int64_t pitch = work->count * tiles * planes;
    inputs += index * layer_inputs(layer);
    for (int phase = 0; phase < count_phases(layer); phase++)
        for (int tile = 0; tile < tiles; tile++) {
            const float *from[MOST_POINTS * MOST_POINTS];
            for (int k = 0; k < points; k++) {
                int row = input_place(rows, tile / across.tiles, phase / columns.stride,
                                      k / across.points);
                int column = input_place(columns, tile % across.tiles, phase % columns.stride,
                                         k % across.points);
                from[k] = row < 0 || column < 0 ? padding
                                                : inputs + (row * columns.size + column) * planes;
            }
            transform(&down.of_inputs, &across.of_inputs, from, planes,
                      work->points + phase * points * pitch + (index * tiles + tile) * planes,
                      pitch);
        }
}

struct band {
    const struct winograd *work;
    struct axis down, across;
    int64_t first_plane, tiles; /* the second counts those of all inputs */
    float *products;            /* points x tiles x BAND */
    float *at_point, *taps;     /* the kernel, planes x BAND: at one point, and for each tap */
};

static void copy_taps(const struct band *band, int phase) {
    const struct layer *layer = band->work->layer;
    const struct layer_axis rows = layer->rows, columns = layer->columns;
    float *to = band->taps;
    for (int64_t row = phase / columns.stride; row < rows.kernel; row += rows.stride)
        for (int column = phase % columns.stride; column < columns.kernel;
             column += columns.stride) {
            const float *from = band->work->weights + band->first_plane +
                                (row * columns.kernel + column) * layer->planes * layer->outputs;
            for (int64_t plane = 0; plane < layer->planes; plane++, to += BAND)
                memcpy(to, from + plane * layer->outputs, BAND * sizeof *to);
        }
}

/* The inputs at a point have left the cache since the last band, so it asks for the next ones. */
static void multiply_point(const struct band *band, int phase, int point) {
    enum { PARTS = 16 };
    const struct layer *layer = band->work->layer;
    int64_t floats = band->tiles * layer->planes, number = phase * count_points(layer) + point;
    const float *inputs = band->work->points + number * floats;
    const char *parts[PARTS];
    struct lookahead next = {parts, .sample_bytes = (size_t)floats / PARTS * sizeof(float)};
    for (; number + 1 < count_phases(layer) * count_points(layer) && next.count < PARTS;
         next.count++)
        parts[next.count] = (const char *)(inputs + 2 * floats - (next.count + 1) * floats / PARTS);
    arithmetic_in_float.multiply(&(struct product){{band->tiles, BAND, BAND},
                                                   layer->planes,
                                                   band->products + point * band->tiles * BAND,
                                                   inputs,
                                                   band->at_point,
                                                   .adds_to_out = phase > 0,
                                                   .ahead = &next,
                                                   .left_pitch = layer->planes});
}

/* The kernel is transformed as it is needed: all of it would take 65 MB, and miss the cache. */
static void multiply_phase(const struct band *band, int phase) {
    const struct axis *down = &band->down, *across = &band->across;
    int64_t planes = band->work->layer->planes, points = count_points(band->work->layer);
    copy_taps(band, phase);
    for (int point = 0; point < points; point++) {
        struct sum sum = {0};
        for (int tap = 0; tap < down->taps * across->taps; tap++)
            sum_include(&sum,
                        down->of_kernel.at[point / across->points][tap / across->taps] *
                            across->of_kernel.at[point % across->points][tap % across->taps],
                        band->taps + tap * planes * BAND);
        sum_store(&sum, planes * BAND, band->at_point);
        multiply_point(band, phase, point);
    }
}

static void finish_tiles(const struct band *band, int64_t first, int64_t count, float *outputs) {
    const struct layer *layer = band->work->layer;
    const struct axis *down = &band->down, *across = &band->across;
    const float *bias = band->work->weights + (int64_t)layer_patch(layer) * layer->outputs;
    const float *from[MOST_POINTS * MOST_POINTS];
    _Alignas(CACHE_LINE) float cells[TILE * TILE][TILES_AT_ONCE * BAND];
    for (int point = 0; point < down->points * across->points; point++)
        from[point] = band->products + (point * band->tiles + first) * BAND;
    transform(&down->to_outputs, &across->to_outputs, from, count * BAND, cells[0],
              (int64_t)TILES_AT_ONCE * BAND);
    /* The inputs lie one below the other, and so do their rows of tiles. */
    int64_t width = axis_outputs(layer->columns);
    for (int64_t k = 0; k < count; k++) {
        int64_t top = (first + k) / across->tiles * down->tile;
        int64_t left = (first + k) % across->tiles * across->tile;
        for (int row = 0, cell = 0; row < down->tile; row++)
            for (int column = 0; column < across->tile; column++, cell++)
                rectify(cells[cell] + k * BAND, 1, BAND, bias + band->first_plane, RECTIFIER_SLOPE,
                        outputs + ((top + row) * width + left + column) * layer->outputs +
                            band->first_plane);
    }
}

void winograd_band(const struct winograd *work, int64_t number, float *scratch, float *outputs) {
    const struct layer *layer = work->layer;
    struct band band = {work,          axis_plan(layer->rows),           axis_plan(layer->columns),
                        number * BAND, work->count * count_tiles(layer), .products = scratch};
    band.at_point = band.products + count_points(layer) * band.tiles * BAND;
    band.taps = band.at_point + (int64_t)layer->planes * BAND;
    for (int phase = 0; phase < count_phases(layer); phase++)
        multiply_phase(&band, phase);
    for (int64_t first = 0; first < band.tiles; first += TILES_AT_ONCE)
        finish_tiles(&band, first, smaller(TILES_AT_ONCE, band.tiles - first), outputs);
}
