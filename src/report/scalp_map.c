#include "report/scalp_map.h"

#include "base/linalg.h"

#include <cblas.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <zlib.h>

/* A small picture is enough, since the field is smooth and the browser interpolates. */
enum { SIDE = 40, PIXELS = SIDE * SIDE, SHADES = 63, COLOURS = 2 * SHADES + 1 };
enum { PLANE_TERMS = 3, MOST_CHUNK_BYTES = 2 * PIXELS };
#define EQUATOR 0.5
#define RIM_MARGIN 1.04
#define SMOOTHING 1e-6 /* lets two sensors share a place */

/* A flat channel has no projection, and its zero would dent every map. */
static bool takes_part(const struct fit *result, int64_t channel) {
    return cblas_dasum((int)result->components, result->mixing + channel * result->components, 1) >
           0;
}

/* The farthest tenth may lie outside: two eye channels should not shrink the head. */
static double find_rim(const struct scalp_maps *maps) {
    double rim = EQUATOR;
    for (int64_t s = 0; s < maps->sensors; s++) {
        double radius = hypot(maps->right[s], maps->front[s]);
        int64_t as_far = 0;
        for (int64_t other = 0; other < maps->sensors; other++)
            as_far += hypot(maps->right[other], maps->front[other]) >= radius;
        if (10 * as_far > maps->sensors)
            rim = fmax(rim, RIM_MARGIN * radius);
    }
    return rim;
}

static void place_sensors(const struct recording *recording, const struct fit *result,
                          struct scalp_maps *maps) {
    for (int64_t i = 0; i < recording->channels; i++) {
        const struct sensor *sensor = recording_channel_sensor(recording, i);
        if (sensor->located && takes_part(result, i)) {
            maps->right[maps->sensors] = sensor->right;
            maps->front[maps->sensors] = sensor->front;
            maps->channel[maps->sensors++] = i;
        }
    }
    double rim = find_rim(maps);
    for (int64_t s = 0; s < maps->sensors; s++) {
        maps->right[s] /= rim;
        maps->front[s] /= rim;
    }
    maps->head = EQUATOR / rim;
}

/* The middle of a row or column of pixels, from -1 to 1. */
static double middle_of(int line) {
    return (2 * line + 1.0) / SIDE - 1;
}

/* The terms of a thin-plate spline (Duchon 1977) at a point: one per sensor, then a plane. */
static void spline_terms(const struct scalp_maps *maps, double right, double front, double *terms) {
    for (int64_t s = 0; s < maps->sensors; s++) {
        double across = right - maps->right[s], along = front - maps->front[s];
        double squared = across * across + along * along;
        terms[s] = squared > 0 ? squared * log(squared) : 0;
    }
    terms[maps->sensors] = 1;
    terms[maps->sensors + 1] = right;
    terms[maps->sensors + 2] = front;
}

static enum status fit_spline(struct context *cx, struct scalp_maps *maps) {
    int64_t sensors = maps->sensors, size = sensors + PLANE_TERMS;
    double *system = context_doubles(cx, size * size), *terms = context_doubles(cx, PIXELS * size);
    double *spline = context_doubles(cx, PIXELS * sensors);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t s = 0; s < sensors; s++) {
        spline_terms(maps, maps->right[s], maps->front[s], system + s * size);
        system[s * size + s] = SMOOTHING;
        for (int64_t term = sensors; term < size; term++)
            system[term * size + s] = system[s * size + term];
    }
    bool singular;
    TRY(linalg_invert(cx, system, size, &singular));
    if (singular)
        return STATUS_OK;
    for (int row = 0; row < SIDE; row++)
        for (int column = 0; column < SIDE; column++)
            spline_terms(maps, middle_of(column), -middle_of(row),
                         terms + (row * SIDE + column) * size);
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, PIXELS, (int)sensors, (int)size, 1,
                terms, (int)size, system, (int)size, 0, spline, (int)sensors);
    maps->spline = spline;
    return STATUS_OK;
}

/* Whether the sensors spread in two directions. */
static bool span_a_surface(const struct scalp_maps *maps) {
    double across = 0, along = 0, both = 0;
    for (int64_t s = 1; s < maps->sensors; s++) {
        double right = maps->right[s] - maps->right[0], front = maps->front[s] - maps->front[0];
        across += right * right;
        along += front * front;
        both += right * front;
    }
    return across * along - both * both > 1e-6 * (across + along) * (across + along);
}

enum status scalp_maps_plan(struct context *cx, const struct recording *recording,
                            const struct fit *result, struct scalp_maps *maps) {
    *maps = (struct scalp_maps){
        .channel = context_alloc(cx, recording->channels, sizeof *maps->channel),
        .right = context_doubles(cx, recording->channels),
        .front = context_doubles(cx, recording->channels),
        .values = context_doubles(cx, recording->channels),
        .picture = context_doubles(cx, PIXELS),
    };
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (recording->input.sensors)
        place_sensors(recording, result, maps);
    return span_a_surface(maps) ? fit_spline(cx, maps) : STATUS_OK;
}

static bool is_within_rim(const struct scalp_maps *maps, int64_t sensor) {
    return hypot(maps->right[sensor], maps->front[sensor]) <= 1;
}

void scalp_maps_define(FILE *page, const struct scalp_maps *maps) {
    fprintf(page,
            "<svg width=\"0\" height=\"0\" aria-hidden=\"true\"><defs>\n"
            "<clipPath id=\"rim\"><circle r=\"100\"/></clipPath>\n<g id=\"head\">"
            "<g transform=\"scale(%.3f)\" fill=\"none\" stroke=\"#1c2430\" stroke-width=\"2\">"
            "<circle r=\"100\"/><path d=\"M-14-99L0-116L14-99"
            "M-99-15C-113-24-113 24-99 15M99-15C113-24 113 24 99 15\"/></g>\n",
            maps->head);
    for (int64_t s = 0; s < maps->sensors; s++)
        if (is_within_rim(maps, s))
            fprintf(page, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"%.1f\"/>", 100 * maps->right[s],
                    -100 * maps->front[s], maps->sensors > 64 ? 0.9 : 1.6);
    fputs("</g></defs></svg>\n", page);
}

static void put_in_url(FILE *page, const void *bytes, size_t count) {
    static const char digits[] = "0123456789ABCDEF";
    char text[MOST_CHUNK_BYTES][3];
    for (size_t i = 0; i < count; i++) {
        unsigned char byte = ((const unsigned char *)bytes)[i];
        memcpy(text[i], (char[]){'%', digits[byte / 16], digits[byte % 16]}, sizeof *text);
    }
    fwrite(text, sizeof *text, count, page);
}

static void put_png_chunk(FILE *page, const char *name, const void *data, size_t bytes) {
    uint32_t length = __builtin_bswap32((uint32_t)bytes);
    uint32_t check =
        __builtin_bswap32((uint32_t)crc32_z(crc32_z(0, (const Bytef *)name, 4), data, bytes));
    put_in_url(page, &length, sizeof length);
    put_in_url(page, name, 4);
    put_in_url(page, data, bytes);
    put_in_url(page, &check, sizeof check);
}

/* Blue through white to red. */
static void fill_palette(unsigned char palette[COLOURS][3]) {
    static const double stops[5][3] = {
        {24, 78, 160}, {112, 170, 214}, {248, 248, 246}, {240, 140, 104}, {170, 22, 40}};
    for (int colour = 0; colour < COLOURS; colour++) {
        double place = 2.0 * colour / SHADES;
        int below = (int)fmin(place, 3);
        for (int i = 0; i < 3; i++)
            palette[colour][i] = (unsigned char)lround(
                stops[below][i] + (place - below) * (stops[below + 1][i] - stops[below][i]));
    }
}

static enum status put_picture(struct context *cx, FILE *page, const double *picture,
                               double limit) {
    /* Width, height, 8 bits a pixel, indexed colour. Each row starts with a zero: no filter. */
    static const unsigned char header[13] = {0, 0, 0, SIDE, 0, 0, 0, SIDE, 8, 3};
    unsigned char palette[COLOURS][3], rows[SIDE][1 + SIDE] = {{0}}, packed[MOST_CHUNK_BYTES];
    fill_palette(palette);
    for (int pixel = 0; pixel < PIXELS; pixel++)
        rows[pixel / SIDE][1 + pixel % SIDE] =
            (unsigned char)lround(SHADES * (1 + fmax(-1, fmin(1, picture[pixel] / limit))));
    /* zlib's usual tables take longer to clear than so small a picture takes to pack. */
    enum { WINDOW_BITS = 11, MEMORY_LEVEL = 5 };
    z_stream stream = {.next_in = rows[0],
                       .avail_in = sizeof rows,
                       .next_out = packed,
                       .avail_out = sizeof packed};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        return FAIL_MEMORY(cx);
    deflate(&stream, Z_FINISH);
    deflateEnd(&stream);
    fputs("data:image/png,%89PNG%0D%0A%1A%0A", page);
    put_png_chunk(page, "IHDR", header, sizeof header);
    put_png_chunk(page, "PLTE", palette, sizeof palette);
    put_png_chunk(page, "IDAT", packed, stream.total_out);
    put_png_chunk(page, "IEND", "", 0);
    return STATUS_OK;
}

static void begin_map(FILE *page, int64_t component) {
    fprintf(page,
            "<svg class=\"map\" viewBox=\"-114 -120 228 226\" role=\"img\" "
            "aria-label=\"Scalp map of component %" PRId64 "\">",
            component + 1);
}

enum status scalp_map_draw(struct context *cx, FILE *page, const struct scalp_maps *maps,
                           const struct fit *result, int64_t component) {
    for (int64_t s = 0; s < maps->sensors; s++)
        maps->values[s] = result->mixing[maps->channel[s] * result->components + component];
    cblas_dgemv(CblasRowMajor, CblasNoTrans, PIXELS, (int)maps->sensors, 1, maps->spline,
                (int)maps->sensors, maps->values, 1, 0, maps->picture, 1);
    double limit = 0; /* from the sensors, since the spline overshoots beyond them */
    for (int64_t s = 0; s < maps->sensors; s++)
        if (is_within_rim(maps, s))
            limit = fmax(limit, fabs(maps->values[s]));
    begin_map(page, component);
    fprintf(page,
            "<g id=\"map%" PRId64 "\"><image x=\"-100\" y=\"-100\" width=\"200\" height=\"200\" "
            "clip-path=\"url(#rim)\" href=\"",
            component + 1);
    TRY(put_picture(cx, page, maps->picture, limit > 0 ? limit : 1));
    fputs("\"/><use href=\"#head\"/></g></svg>\n", page);
    return STATUS_OK;
}

void scalp_map_repeat(FILE *page, int64_t component) {
    begin_map(page, component);
    fprintf(page, "<use href=\"#map%" PRId64 "\"/></svg>\n", component + 1);
}
