#include "api/data.h"

#include "api/call.h"
#include "base/counts.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

cudaica_data *cudaica_data_new(const void *values, cudaica_type type, int64_t channels,
                               int64_t samples, int64_t channel_stride, int64_t sample_stride) {
    cudaica_data *data = calloc(1, sizeof *data);
    if (data)
        data->data = (struct data){channels,
                                   samples,
                                   (size_t)type,
                                   values,
                                   .channel_stride = channel_stride,
                                   .sample_stride = sample_stride};
    return data;
}

void cudaica_data_set_values(cudaica_data *data, const void *values) {
    if (data)
        data->data.values = values;
}

void cudaica_data_set_reader(cudaica_data *data, cudaica_read_callback *read, void *user) {
    if (data)
        data->data.reader = (struct sample_reader){read, user};
}

void cudaica_data_free(cudaica_data *data) {
    if (data)
        arena_release(&data->arena);
    free(data);
}

static bool is_count(double number) {
    return number >= 0 && number <= LARGEST_EXACT_INTEGER && number == floor(number);
}

/* Each returns whether the numbers make sense. */
static bool take_sample_rate(cudaica_data *data, const double *numbers, int64_t count) {
    if (count != 1 || !isfinite(*numbers) || *numbers < 0)
        return false;
    data->data.sample_rate = *numbers;
    return true;
}

static bool take_epochs(cudaica_data *data, const double *numbers, int64_t count) {
    if (count != 1 || !is_count(*numbers) || *numbers < 1 || data->data.samples % (int64_t)*numbers)
        return false;
    data->data.epochs = (int64_t)*numbers;
    return true;
}

static bool take_reading_bytes(cudaica_data *data, const double *numbers, int64_t count) {
    if (count != 1 || !(*numbers >= 0 && *numbers < 0x1p63))
        return false;
    data->data.reading_bytes = (int64_t)*numbers;
    return true;
}

static bool take_channel_numbers(cudaica_data *data, const double *numbers, int64_t count) {
    int64_t *copy =
        count == data->data.channels ? arena_alloc(&data->arena, count, sizeof *copy) : NULL;
    for (int64_t i = 0; copy && i < count; i++) {
        if (!is_count(numbers[i]))
            return false;
        copy[i] = (int64_t)numbers[i];
    }
    data->data.numbers = copy;
    return copy != NULL;
}

/* Half a step is three times the variance of rounding to the nearest, which covers a writer that
 * truncates. */
static bool take_steps(cudaica_data *data, const double *numbers, int64_t count) {
    int64_t c = data->data.channels;
    bool is_by_run = count > c && count == c * data->data.run_starts.count;
    double *errors =
        count == c || is_by_run ? arena_alloc(&data->arena, count, sizeof *errors) : NULL;
    for (int64_t i = 0; errors && i < count; i++) {
        if (!isfinite(numbers[i]))
            return false;
        errors[i] = fabs(numbers[i]) / 2;
    }
    if (errors)
        data->data.errors = errors, data->data.error_rows = count / larger(c, 1);
    return errors != NULL;
}

static bool take_microvolts(cudaica_data *data, const double *numbers, int64_t count) {
    if (count != data->data.channels)
        return false;
    for (int64_t i = 0; i < count; i++)
        if (!(isfinite(numbers[i]) && numbers[i] > 0))
            return false;
    data->data.microvolts = arena_copy(&data->arena, numbers, count, sizeof *numbers);
    return data->data.microvolts != NULL;
}

static bool take_positions(cudaica_data *data, const double *numbers, int64_t count) {
    struct position *positions = count % 3 == 0 && count / 3 == data->data.channels
                                     ? arena_alloc(&data->arena, count / 3, sizeof *positions)
                                     : NULL;
    for (int64_t i = 0; positions && i < count / 3; i++)
        positions[i] = position_towards(numbers + 3 * i);
    if (positions)
        data->data.positions = positions;
    return positions != NULL;
}

/* Within each `group` of numbers, none is below the one before. */
static bool take_places(cudaica_data *data, const double *numbers, int64_t count, int64_t group,
                        struct places *places) {
    int64_t *each = count >= 0 ? arena_alloc(&data->arena, count, sizeof *each) : NULL;
    for (int64_t k = 0; each && k < count; k++) {
        if (!is_count(numbers[k]) || numbers[k] > (double)data->data.samples ||
            (k % group && numbers[k] < numbers[k - 1]))
            return false;
        each[k] = (int64_t)numbers[k];
    }
    if (each)
        *places = (struct places){each, count};
    return each != NULL;
}

static bool take_run_starts(cudaica_data *data, const double *numbers, int64_t count) {
    return count > 0 && *numbers == 0 &&
           take_places(data, numbers, count, count, &data->data.run_starts);
}

static bool take_boundaries(cudaica_data *data, const double *numbers, int64_t count) {
    return take_places(data, numbers, count, count, &data->data.boundaries);
}

static bool take_marked(cudaica_data *data, const double *numbers, int64_t count) {
    return count % 2 == 0 && take_places(data, numbers, count, 2, &data->data.marked);
}

static const struct fact {
    const char *name, *meaning;
    bool (*take)(cudaica_data *data, const double *numbers, int64_t count);
} facts[] = {
    {"sample_rate", "one number, in Hz", take_sample_rate},
    {"epochs", "one whole number that divides the samples", take_epochs},
    {"channel_numbers", "a whole number for each channel", take_channel_numbers},
    {"reading_bytes", "one number of bytes", take_reading_bytes},
    {"steps", "a finite number for each channel, or for each in each run", take_steps},
    {"microvolts", "a positive number for each channel", take_microvolts},
    {"positions", "three numbers for each channel: right, front and up", take_positions},
    {"run_starts", "samples of the data in rising order, the first of them 0", take_run_starts},
    {"boundaries", "samples of the data in rising order, counted from 0", take_boundaries},
    {"marked", "pairs of a first sample and an end, counted from 0", take_marked},
};

cudaica_status cudaica_data_describe(cudaica_data *data, const char *name, const double *numbers,
                                     int64_t count) {
    if (!data || !name || (!numbers && count != 0))
        return call_refuse(STATUS_SYSTEM, "the data, the name or the numbers are null");
    for (const struct fact *fact = facts; fact < facts + sizeof facts / sizeof *facts; fact++) {
        if (strcmp(name, fact->name) != 0)
            continue;
        if (fact->take(data, numbers, count))
            return CUDAICA_OK;
        return data->arena.exhausted
                   ? call_refuse(STATUS_SYSTEM, "%s", out_of_memory_text())
                   : call_refuse(STATUS_DATA, "%s must be %s", name, fact->meaning);
    }
    return call_refuse(STATUS_SCRIPT, "data have no fact named '%.200s'", name);
}

/* A null text becomes an empty one. */
static const char *const *copy_texts(struct arena *arena, const char *const *texts, int64_t count) {
    const char **copies = arena_alloc(arena, count, sizeof *copies);
    for (int64_t i = 0; copies && i < count; i++)
        copies[i] = texts[i] ? arena_copy(arena, texts[i], (int64_t)strlen(texts[i]) + 1, 1) : "";
    return arena->exhausted ? NULL : copies;
}

cudaica_status cudaica_data_name_channels(cudaica_data *data, const char *name,
                                          const char *const *texts, int64_t count) {
    if (!data || !name || !texts)
        return call_refuse(STATUS_SYSTEM, "the data, the name or the texts are null");
    bool are_labels = strcmp(name, "labels") == 0;
    if (!are_labels && strcmp(name, "types") != 0)
        return call_refuse(STATUS_SCRIPT, "channels have labels and types, but no '%.200s'", name);
    if (count < 0 || count != data->data.channels)
        return call_refuse(STATUS_DATA, "%s must be one text for each channel", name);
    const char *const *copies = copy_texts(&data->arena, texts, count);
    if (!copies)
        return call_refuse(STATUS_SYSTEM, "%s", out_of_memory_text());
    *(are_labels ? &data->data.labels : &data->data.types) = copies;
    return CUDAICA_OK;
}

enum status data_check(struct context *cx, const cudaica_data *handle, bool needs_values) {
    if (!handle)
        return FAIL(cx, STATUS_SYSTEM, "the data are null");
    const struct data *data = &handle->data;
    if (data->element_bytes != CUDAICA_FLOAT32 && data->element_bytes != CUDAICA_FLOAT64)
        return FAIL(cx, STATUS_DATA, "the type must be CUDAICA_FLOAT32 or CUDAICA_FLOAT64");
    if (data->channels < 2 || data->channels > CUDAICA_MAX_CHANNELS || data->samples < 1 ||
        data->samples > CUDAICA_MAX_SAMPLES)
        return FAIL(
            cx, STATUS_DATA,
            "the data have %" PRId64 " channels x %" PRId64 " samples, where 2 to %d channels "
            "and 1 to %.0e samples are possible (are the two swapped?)",
            data->channels, data->samples, CUDAICA_MAX_CHANNELS, (double)CUDAICA_MAX_SAMPLES);
    if (needs_values && !data->values && !data->reader.read)
        return FAIL(cx, STATUS_DATA, "the data have no values");
    return STATUS_OK;
}

enum status data_copy(struct context *cx, const struct data *data, struct data *copy) {
    *copy = *data;
    if (data->numbers)
        copy->numbers =
            arena_copy(&cx->arena, data->numbers, data->channels, sizeof *data->numbers);
    if (data->errors)
        copy->errors = arena_copy(&cx->arena, data->errors, data->error_rows * data->channels,
                                  sizeof *data->errors);
    if (data->labels)
        copy->labels = copy_texts(&cx->arena, data->labels, data->channels);
    if (data->types)
        copy->types = copy_texts(&cx->arena, data->types, data->channels);
    if (data->positions)
        copy->positions =
            arena_copy(&cx->arena, data->positions, data->channels, sizeof *data->positions);
    if (data->microvolts)
        copy->microvolts = arena_copy(&cx->arena, data->microvolts, data->channels, sizeof(double));
    struct places *lists[] = {&copy->run_starts, &copy->boundaries, &copy->marked};
    for (size_t k = 0; k < sizeof lists / sizeof(struct places *); k++)
        lists[k]->each = arena_copy(&cx->arena, lists[k]->each, lists[k]->count, sizeof(int64_t));
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
