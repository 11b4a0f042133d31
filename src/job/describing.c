#include "job/describing.h"

#include "job/library.h"

#include <string.h>

enum { MOST_EYES = 6, MOST_HEARTS = 2, MOST_REFERENCES = MOST_EYES + MOST_HEARTS };

struct references {
    int64_t count;
    int64_t channels[MOST_REFERENCES]; /* their indices in the input */
    double numbers[MOST_REFERENCES];
    const char *labels[MOST_REFERENCES], *types[MOST_REFERENCES];
};

static const char *organ_named(const char *name) {
    if (strcasestr(name, "EOG"))
        return "EOG";
    return strcasestr(name, "ECG") || strcasestr(name, "EKG") ? "ECG" : NULL;
}

/* By each channel's type, or else its label. */
static struct references choose_references(const struct input *input) {
    struct references chosen = {0};
    int eyes = 0, hearts = 0;
    for (int64_t i = 0; input->sensors && i < input->channels; i++) {
        const struct sensor *sensor = &input->sensors[i];
        const char *type = organ_named(sensor->type);
        type = type ? type : organ_named(sensor->label);
        if (!type || sensor->is_bad ||
            (strcmp(type, "EOG") == 0 ? ++eyes > MOST_EYES : ++hearts > MOST_HEARTS))
            continue;
        chosen.channels[chosen.count] = i;
        chosen.numbers[chosen.count] = (double)i + 1;
        chosen.labels[chosen.count] = sensor->label;
        chosen.types[chosen.count++] = type;
    }
    return chosen;
}

static cudaica_status name_references(const struct references *chosen, cudaica_data *data) {
    cudaica_status status =
        cudaica_data_describe(data, "channel_numbers", chosen->numbers, chosen->count);
    if (status == CUDAICA_OK)
        status = cudaica_data_name_channels(data, "labels", chosen->labels, chosen->count);
    return status == CUDAICA_OK
               ? cudaica_data_name_channels(data, "types", chosen->types, chosen->count)
               : status;
}

enum status job_describe_components(struct context *cx, const struct recording *recording,
                                    const cudaica_dataset *dataset, const cudaica_options *options,
                                    cudaica_result *result) {
    struct references chosen = choose_references(&recording->input);
    struct context reading = {.workers = cx->workers}; /* or the reader would warn twice */
    struct recording others = *recording;
    others.channels = chosen.count;
    others.used = chosen.channels;
    others.allocation = others.values = NULL;
    cudaica_data *data = NULL;
    cudaica_status status = CUDAICA_OK;
    if (chosen.count > 0 && recording_read(&reading, &others) == STATUS_OK) {
        data = cudaica_data_new(others.values, (cudaica_type)others.element_bytes, chosen.count,
                                others.samples, 1, chosen.count);
        status = name_references(&chosen, data);
    } else if (chosen.count > 0) {
        context_note(cx, "the components are not compared with the EOG and ECG channels: %s",
                     reading.messages.failure);
    }
    if (status == CUDAICA_OK)
        status = cudaica_describe_components(dataset, options, data, result);
    cudaica_data_free(data);
    recording_release(&others);
    context_release(&reading);
    return from_library(cx, status);
}
