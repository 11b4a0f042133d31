#include "apply/repair.h"

#include "cudaica.h"
#include "formats/labels.h"
#include "formats/positions/electrodes.h"
#include "formats/positions/head.h"

enum { FEWEST_NEIGHBOURS = 4 };

static enum status mark_bad(struct context *cx, const struct repair_request *request,
                            struct input *input) {
    int64_t *found = context_alloc(cx, request->bad_count, sizeof *found);
    TRY(found ? labels_find(cx, input, request->bad_labels, request->bad_count, found)
              : FAIL_MEMORY(cx));
    for (int64_t k = 0; k < request->bad_count; k++)
        if (found[k] >= 0 && !input->sensors[found[k]].is_bad) {
            input->sensors[found[k]].is_bad = true;
            input->sensors[found[k]].status_description = request->bad_reasons[k];
        }
    return STATUS_OK;
}

static bool is_placed(const struct sensor *sensor, bool is_bad) {
    return sensor->is_bad == is_bad && sensor->located && sensor_may_be_on_scalp(sensor);
}

bool repair_can_interpolate(const struct input *input, const int64_t *indices, int64_t count,
                            const struct sensor *bad) {
    int64_t good = 0;
    for (int64_t k = 0; k < count; k++)
        good += is_placed(&input->sensors[indices[k]], false);
    return is_placed(bad, bad->is_bad) && good >= FEWEST_NEIGHBOURS;
}

static enum status plan_interpolation(struct context *cx, struct input *input,
                                      const int64_t *indices, int64_t count,
                                      struct repair *repair) {
    int64_t *columns = context_alloc(cx, count, sizeof *columns), good = 0, bad = 0;
    double *from = context_doubles(cx, 3 * count), *to = context_doubles(cx, 3 * input->channels);
    repair->rebuilt = context_alloc(cx, input->channels, sizeof *repair->rebuilt);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t k = 0; k < count; k++)
        if (is_placed(&input->sensors[indices[k]], false)) {
            sensor_direction(&input->sensors[indices[k]], from + 3 * good);
            columns[good++] = k;
        }
    for (int64_t i = 0; i < input->channels; i++)
        if (input->sensors[i].is_bad &&
            repair_can_interpolate(input, indices, count, &input->sensors[i])) {
            sensor_direction(&input->sensors[i], to + 3 * bad);
            repair->rebuilt[bad++] = i;
        }
    if (bad == 0)
        return STATUS_OK;
    double *weights = context_doubles(cx, bad * good);
    repair->weights = context_doubles(cx, bad * count);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    cudaica_status status = cudaica_interpolation(from, good, to, bad, weights);
    if (status != CUDAICA_OK)
        return FAIL(cx, (enum status)status, "%s", cudaica_error());
    for (; repair->rebuilt_count < bad; repair->rebuilt_count++) {
        int64_t row = repair->rebuilt_count;
        struct sensor *sensor = &input->sensors[repair->rebuilt[row]];
        const char *why = sensor->status_description;
        for (int64_t k = 0; k < good; k++)
            repair->weights[row * count + columns[k]] = weights[row * good + k];
        sensor->status_description =
            why && *why ? context_format(cx, "interpolated (%s)", why) : "interpolated";
    }
    return STATUS_OK;
}

/* Of the EEG channels that are clean. As in MNE-Python, bad ones keep their old reference. */
static enum status plan_average(struct context *cx, struct input *input, const int64_t *indices,
                                int64_t count, struct repair *repair) {
    int64_t members = repair->rebuilt_count;
    repair->average = context_doubles(cx, count);
    repair->is_referenced = context_alloc(cx, input->channels, sizeof(bool));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    for (int64_t i = 0; i < input->channels; i++)
        repair->is_referenced[i] = !input->sensors || (!input->sensors[i].is_bad &&
                                                       sensor_may_be_on_scalp(&input->sensors[i]));
    for (int64_t k = 0; k < count; k++) {
        members += repair->is_referenced[indices[k]];
        repair->average[k] = repair->is_referenced[indices[k]];
        for (int64_t row = 0; row < repair->rebuilt_count; row++)
            repair->average[k] += repair->weights[row * count + k];
    }
    if (members < 2)
        return FAIL(cx, STATUS_DATA,
                    "an average reference needs EEG from the scalp, and %s has none",
                    input->run_files.items[0]);
    for (int64_t k = 0; k < count; k++)
        repair->average[k] /= (double)members;
    for (int64_t row = 0; row < repair->rebuilt_count; row++)
        repair->is_referenced[repair->rebuilt[row]] = true;
    for (int64_t i = 0; input->sensors && i < input->channels; i++)
        if (repair->is_referenced[i])
            input->sensors[i].reference = "average";
    return STATUS_OK;
}

enum status repair_plan(struct context *cx, const struct repair_request *request,
                        struct input *input, const int64_t *indices, int64_t count,
                        struct repair *repair) {
    *repair = (struct repair){0};
    if (input->sensors && request->bad_count > 0)
        TRY(mark_bad(cx, request, input));
    if (input->sensors && request->interpolates)
        TRY(plan_interpolation(cx, input, indices, count, repair));
    if (request->takes_average_reference)
        TRY(plan_average(cx, input, indices, count, repair));
    for (int64_t row = 0; input->sensors && row < repair->rebuilt_count; row++)
        input->sensors[repair->rebuilt[row]].is_bad = false;
    return cx->arena.exhausted ? FAIL_MEMORY(cx) : STATUS_OK;
}
