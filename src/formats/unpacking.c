#include "formats/unpacking.h"

#include "base/counts.h"
#include "base/vectors.h"
#include "formats/raw_file.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_BYTES = 256 << 10, /* read at once, and still in the cache when it is decoded */
    TILE_SAMPLES = 64,
    FEWEST_GATHERED = 1024, /* samples of one channel that are worth a read of their own */
};

#define RETURN_STORED(type)                                                                        \
    do {                                                                                           \
        typedef type unaligned __attribute__((aligned(1), may_alias));                             \
        return *(const unaligned *)bytes;                                                          \
    } while (0)

static ALWAYS_INLINE double number_at(const unsigned char *bytes, enum packed_type type) {
    switch (type) {
    case PACKED_INT16:
        RETURN_STORED(int16_t);
    case PACKED_UINT16:
        RETURN_STORED(uint16_t);
    case PACKED_INT24:
        return bytes[0] + 256 * bytes[1] + 65536 * (int8_t)bytes[2];
    case PACKED_INT32:
        RETURN_STORED(int32_t);
    case PACKED_FLOAT32:
        RETURN_STORED(float);
    default:
        RETURN_STORED(double);
    }
}

/* Samples of all channels in a buffer. */
struct block {
    const unsigned char *bytes;
    int64_t samples;
    int64_t stride;       /* the bytes from one sample of a channel to its next */
    int64_t channel_step; /* from one channel to the next; 0 where they lie as in a record */
};

/* So that each loop is compiled for its own type. */
/* NOLINTBEGIN(bugprone-branch-clone): the branches differ in that type */
#define FOR_TYPE(type, LOOP)                                                                       \
    switch (type) {                                                                                \
    case PACKED_INT16:                                                                             \
        LOOP(PACKED_INT16);                                                                        \
        break;                                                                                     \
    case PACKED_UINT16:                                                                            \
        LOOP(PACKED_UINT16);                                                                       \
        break;                                                                                     \
    case PACKED_INT24:                                                                             \
        LOOP(PACKED_INT24);                                                                        \
        break;                                                                                     \
    case PACKED_INT32:                                                                             \
        LOOP(PACKED_INT32);                                                                        \
        break;                                                                                     \
    case PACKED_FLOAT32:                                                                           \
        LOOP(PACKED_FLOAT32);                                                                      \
        break;                                                                                     \
    default:                                                                                       \
        LOOP(PACKED_FLOAT64);                                                                      \
    }

/* Neighbouring channels of each sample, which may be scaled where they lie. */
static WIDEST_VECTORS(void, scale_across,
                      (const struct unpacking *run, struct block block, int64_t first, int64_t end,
                       float *values),
                      (run, block, first, end, values)) {
    const double *gains = run->gains + first, *biases = run->biases + first;
    const int64_t count = end - first;
    for (int64_t t = 0; t < block.samples; t++) {
        const unsigned char *from =
            block.bytes + t * block.stride + run->packing.channels[first].offset;
        float *to = values + t * run->channels + first;
#define ACROSS(type)                                                                               \
    _Pragma("omp simd") for (int64_t i = 0; i < count; i++) to[i] =                                \
        (float)(number_at(from + i * packed_size(type), type) * gains[i] + biases[i])
        FOR_TYPE(run->packing.type, ACROSS)
    }
}

static void decode_by_sample(const struct unpacking *run, struct block block, float *values) {
    const struct packed_channel *channels = run->packing.channels;
    const int64_t size = packed_size(run->packing.type);
    for (int64_t first = 0, end = 1; first < run->channels; first = end++) {
        while (end < run->channels && channels[end].offset == channels[end - 1].offset + size)
            end++;
        scale_across(run, block, first, end, values);
    }
}

static const unsigned char *start_of(const struct unpacking *run, struct block block, int64_t i) {
    return block.bytes +
           (block.channel_step ? i * block.channel_step : run->packing.channels[i].offset);
}

typedef float four_floats __attribute__((vector_size(16), aligned(4), may_alias));

static inline void transpose_four(float tile[4][TILE_SAMPLES], int64_t t, int64_t width,
                                  float *to) {
    four_floats a = *(four_floats *)&tile[0][t], b = *(four_floats *)&tile[1][t];
    four_floats c = *(four_floats *)&tile[2][t], d = *(four_floats *)&tile[3][t];
    for (int k = 0; k < 4; k++)
        *(four_floats *)(to + k * width) = (four_floats){a[k], b[k], c[k], d[k]};
}

/* Up to TILE_SAMPLES of each channel, four channels at a time. */
static WIDEST_VECTORS(void, decode_tile,
                      (const struct unpacking *run, struct block block, float *values),
                      (run, block, values)) {
    const int64_t width = run->channels;
    float tile[4][TILE_SAMPLES] = {{0}};
    for (int64_t first = 0; first < width; first += 4) {
        int64_t rows = smaller(4, width - first), t = 0;
        for (int64_t i = 0; i < rows; i++) {
            const unsigned char *from = start_of(run, block, first + i);
            const double gain = run->gains[first + i], bias = run->biases[first + i];
#define ALONG(type)                                                                                \
    _Pragma("omp simd") for (int64_t s = 0; s < block.samples; s++) tile[i][s] =                   \
        (float)(number_at(from + s * packed_size(type), type) * gain + bias)
            FOR_TYPE(run->packing.type, ALONG)
        }
        for (; rows == 4 && t + 4 <= block.samples; t += 4)
            transpose_four(tile, t, width, values + t * width + first);
        for (; t < block.samples; t++)
            for (int64_t i = 0; i < rows; i++)
                values[t * width + first + i] = tile[i][t];
    }
}

/* NOLINTEND(bugprone-branch-clone) */

/* For doubles, and for a run that lacks some channels. */
static void decode_plainly(const struct unpacking *run, struct block block, void *values) {
    for (int64_t t = 0; t < block.samples; t++)
        for (int64_t i = 0; i < run->channels; i++) {
            double value = 0;
            if (run->packing.channels[i].offset != ABSENT_CHANNEL)
                value = number_at(start_of(run, block, i) + t * block.stride, run->packing.type) *
                            run->gains[i] +
                        run->biases[i];
            if (run->element_bytes == sizeof(float))
                ((float *)values)[t * run->channels + i] = (float)value;
            else
                ((double *)values)[t * run->channels + i] =
                    run->keeps_doubles ? value : (float)value;
        }
}

static void decode(const struct unpacking *run, struct block block, void *values) {
    if (run->element_bytes != sizeof(float) || run->lacks_channels) {
        decode_plainly(run, block, values);
    } else if (run->packing.record_samples == 1 && !block.channel_step) {
        decode_by_sample(run, block, values);
    } else {
        for (int64_t t = 0; t < block.samples; t += TILE_SAMPLES) {
            struct block tile = block;
            tile.bytes += t * block.stride;
            tile.samples = smaller(TILE_SAMPLES, block.samples - t);
            decode_tile(run, tile, (float *)values + t * run->channels);
        }
    }
}

enum status unpacking_prepare(struct context *cx, struct unpacking *run) {
    const struct packing *packing = &run->packing;
    const int64_t size = packed_size(packing->type);
    run->gains = context_doubles(cx, run->channels);
    run->biases = context_doubles(cx, run->channels);
    if (!run->gains || !run->biases)
        return FAIL_MEMORY(cx);
    run->is_in_place = packing->type >= PACKED_FLOAT32 && size == (int64_t)run->element_bytes &&
                       packing->record_samples == 1 &&
                       packing->record_bytes == run->channels * size;
    for (int64_t i = 0; i < run->channels; i++) {
        const struct packed_channel *channel = &packing->channels[i];
        run->gains[i] = channel->gain;
        run->biases[i] = channel->bias;
        run->lacks_channels |= channel->offset == ABSENT_CHANNEL;
        run->is_in_place &= channel->offset == i * size;
        run->is_scaled |= channel->gain != 1 || channel->bias != 0 || !signbit(channel->bias);
    }
    run->is_scaled |= packing->type == PACKED_FLOAT64 && !run->keeps_doubles;
    return STATUS_OK;
}

static int unpack_bytes(const struct unpacking *run, int64_t offset, int64_t bytes,
                        void *little_endian) {
    const int64_t size = packed_size(run->packing.type);
    unsigned char *buffer = little_endian;
    if (run->memory) {
        memcpy(buffer, (const char *)run->memory + offset, (size_t)bytes);
        return 0;
    }
    int failure = raw_file_read_at(run->descriptor, run->packing.start + offset, bytes, buffer);
    for (int64_t at = 0; run->packing.is_big_endian && !failure && at < bytes; at += size)
        for (int64_t low = at, high = at + size - 1; low < high; low++, high--) {
            unsigned char byte = buffer[low];
            buffer[low] = buffer[high];
            buffer[high] = byte;
        }
    return failure;
}

/* What is left to do of a range. */
struct request {
    const struct unpacking *run;
    int64_t first, count;
    char *values;
    unsigned char *buffer;
    int64_t buffer_bytes;
};

static void deliver(struct request *request, struct block block) {
    const struct unpacking *run = request->run;
    decode(run, block, request->values);
    request->values += block.samples * run->channels * (int64_t)run->element_bytes;
    request->first += block.samples;
    request->count -= block.samples;
}

static int read_records(struct request *request) {
    const struct packing *packing = &request->run->packing;
    const int64_t length = packing->record_samples, bytes = packing->record_bytes;
    const int64_t size = packed_size(packing->type);
    int64_t record = request->first / length;
    int64_t last = (request->first + request->count - 1) / length;
    int64_t records = smaller(last - record + 1, request->buffer_bytes / bytes);
    int failure = unpack_bytes(request->run, record * bytes, records * bytes, request->buffer);
    if (failure)
        return failure;
    if (length == 1)
        deliver(request, (struct block){request->buffer, records, .stride = bytes});
    for (int64_t r = 0; length > 1 && r < records; r++) {
        int64_t skipped = request->first % length;
        deliver(request, (struct block){request->buffer + r * bytes + skipped * size,
                                        smaller(length - skipped, request->count), .stride = size});
    }
    return 0;
}

static int read_part_of_record(struct request *request) {
    const struct unpacking *run = request->run;
    const struct packing *packing = &run->packing;
    const int64_t size = packed_size(packing->type), length = packing->record_samples;
    int64_t skipped = request->first % length;
    int64_t samples = smaller(smaller(request->count, length - skipped),
                              request->buffer_bytes / (run->channels * size));
    int64_t start = request->first / length * packing->record_bytes + skipped * size;
    int failure = 0;
    for (int64_t i = 0; i < run->channels && !failure; i++)
        if (packing->channels[i].offset != ABSENT_CHANNEL)
            failure = unpack_bytes(run, start + packing->channels[i].offset, samples * size,
                                   request->buffer + i * samples * size);
    if (!failure)
        deliver(request, (struct block){request->buffer, samples, size, samples * size});
    return failure;
}

static int read_in_place(const struct unpacking *run, int64_t first, int64_t count, char *values) {
    const int64_t bytes = run->packing.record_bytes;
    const int64_t step = run->is_scaled ? larger(1, STEP_BYTES / bytes) : count;
    int failure = 0;
    for (int64_t done = 0; done < count && !failure; done += step) {
        int64_t samples = smaller(step, count - done);
        void *to = values + done * bytes;
        failure = unpack_bytes(run, (first + done) * bytes, samples * bytes, to);
        if (run->is_scaled && !failure)
            decode(run, (struct block){to, samples, .stride = bytes}, to);
    }
    return failure;
}

int unpack_samples(const struct unpacking *run, int64_t first, int64_t count, void *values) {
    const int64_t record_bytes = run->packing.record_bytes;
    if (run->is_in_place)
        return read_in_place(run, first, count, values);
    bool is_long = record_bytes > LONGEST_RECORD_BYTES;
    int64_t least =
        is_long ? FEWEST_GATHERED * run->channels * packed_size(run->packing.type) : record_bytes;
    struct request request = {run, first, count, values,
                              .buffer_bytes =
                                  larger(is_long ? 4L * STEP_BYTES : STEP_BYTES, least)};
    unsigned char *buffer = request.buffer = malloc((size_t)request.buffer_bytes);
    int failure = buffer ? 0 : ENOMEM;
    while (request.count > 0 && !failure)
        failure = is_long ? read_part_of_record(&request) : read_records(&request);
    free(buffer);
    return failure;
}
