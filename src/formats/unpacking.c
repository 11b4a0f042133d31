#include "formats/unpacking.h"

#include "base/counts.h"
#include "formats/raw_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum {
    STEP_BYTES = 256 << 10, /* read at once, and still in the cache when it is decoded */
    TILE_SAMPLES = 64,
    FEWEST_GATHERED = 1024, /* samples of one channel that are worth a read of their own */
};

#define RETURN_STORED(type)                                                                        \
    do {                                                                                           \
        type number;                                                                               \
        memcpy(&number, bytes, sizeof number);                                                     \
        return number;                                                                             \
    } while (0)

static inline double number_at(const unsigned char *bytes, enum packed_type type) {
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

static void decode_floats(enum packed_type type, const struct packed_channel *channel,
                          struct block block, int64_t width, float *values) {
    const double gain = channel->gain, bias = channel->bias;
    switch (type) { /* so that each loop is compiled for its own type */
#define CASE(type)                                                                                 \
    case type:                                                                                     \
        for (int64_t t = 0; t < block.samples; t++)                                                \
            values[t * width] =                                                                    \
                (float)(number_at(block.bytes + t * block.stride, type) * gain + bias);            \
        break
        CASE(PACKED_INT16);
        CASE(PACKED_UINT16);
        CASE(PACKED_INT24);
        CASE(PACKED_INT32);
        CASE(PACKED_FLOAT32);
        CASE(PACKED_FLOAT64);
    }
}

static void decode_doubles(const struct unpacking *run, const struct packed_channel *channel,
                           struct block block, double *values) {
    for (int64_t t = 0; t < block.samples; t++) {
        double number = number_at(block.bytes + t * block.stride, run->packing.type);
        double value = number * channel->gain + channel->bias;
        values[t * run->channels] = run->keeps_doubles ? value : (float)value;
    }
}

static void decode(const struct unpacking *run, struct block block, char *values) {
    const int64_t size = (int64_t)run->element_bytes, width = run->channels;
    for (int64_t first = 0; first < block.samples; first += TILE_SAMPLES)
        for (int64_t i = 0; i < width; i++) {
            const struct packed_channel *channel = &run->packing.channels[i];
            struct block tile = block;
            void *to = values + (first * width + i) * size;
            tile.samples = smaller(TILE_SAMPLES, block.samples - first);
            if (channel->offset == ABSENT_CHANNEL) {
                for (int64_t t = 0; t < tile.samples; t++)
                    memset((char *)to + t * width * size, 0, run->element_bytes);
                continue;
            }
            tile.bytes += first * block.stride +
                          (block.channel_step ? i * block.channel_step : channel->offset);
            if (size == sizeof(float))
                decode_floats(run->packing.type, channel, tile, width, to);
            else
                decode_doubles(run, channel, tile, to);
        }
}

int unpack_bytes(const struct unpacking *run, int64_t offset, int64_t bytes, void *little_endian) {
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

int unpack_samples(const struct unpacking *run, int64_t first, int64_t count, void *values) {
    const int64_t record_bytes = run->packing.record_bytes;
    if (run->is_verbatim)
        return unpack_bytes(run, first * record_bytes, count * record_bytes, values);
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
