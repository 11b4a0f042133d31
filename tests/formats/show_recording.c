/* show-recording SAMPLES CHANNELS FILE...
 * Prints as JSON what the readers make of the files, and writes the channels used to SAMPLES.
 * The variable LOCATIONS may name a file of them. */
#include "base/text.h"
#include "formats/recording.h"

#include <jansson.h>
#include <stdlib.h>

static void hear(void *user, enum message_kind kind, const char *text) {
    (void)user;
    fprintf(stderr, "cudaica: %s: %s\n", kind == MESSAGE_WARNING ? "warning" : "note", text);
}

static json_t *list_channels(struct context *cx, const struct recording *recording) {
    json_t *list = json_array();
    for (int64_t i = 0; recording->input.sensors && i < recording->channels; i++) {
        const struct sensor *sensor = recording_channel_sensor(recording, i);
        json_t *place = sensor->located ? json_pack("[ff]", sensor->right, sensor->front) : NULL;
        json_array_append_new(list, json_pack("{s:s, s:s, s:f, s:o?}", "label",
                                              text_as_utf8(cx, sensor->label), "type",
                                              text_as_utf8(cx, sensor->type), "step", sensor->step,
                                              "place", place));
    }
    return list;
}

static json_t *list_events(struct context *cx, const struct input *input) {
    json_t *list = json_array();
    for (int64_t i = 0; i < input->event_count; i++) {
        const struct event *event = &input->events[i];
        const char *kind = event->is_boundary ? "boundary" : event->is_bad ? "bad" : "";
        json_array_append_new(list, json_pack("[IIss]", (json_int_t)event->first,
                                              (json_int_t)event->count,
                                              text_as_utf8(cx, event->text), kind));
    }
    return list;
}

static enum status show(struct context *cx, const struct declaration *declared, const char *output,
                        struct recording *recording) {
    const struct input *input = &recording->input;
    TRY(recording_describe(cx, declared, recording));
    TRY(recording_read(cx, recording));
    json_t *starts = json_array();
    for (int64_t r = 0; r < input->runs; r++)
        json_array_append_new(starts, json_integer(input->run_starts[r]));
    json_t *root =
        json_pack("{s:o, s:o, s:o, s:f, s:I, s:I, s:i}", "channels", list_channels(cx, recording),
                  "events", list_events(cx, input), "run_starts", starts, "rate",
                  input->sample_rate, "samples", (json_int_t)recording->samples, "epochs",
                  (json_int_t)input->epochs, "element_bytes", (int)recording->element_bytes);
    json_dumpf(root, stdout, 0);
    json_decref(root);
    FILE *stream = fopen(output, "wbe");
    if (!stream)
        return FAIL(cx, STATUS_OUTPUT, "cannot write %s", output);
    fwrite(recording->values, recording->element_bytes,
           (size_t)(recording->channels * recording->samples), stream);
    return fclose(stream) == 0 ? STATUS_OK : FAIL(cx, STATUS_OUTPUT, "cannot write %s", output);
}

int main(int argc, const char **argv) {
    if (argc < 4)
        return STATUS_SCRIPT;
    struct context cx = {.messages.listener = {hear, NULL}};
    struct declaration declared = {
        .path = argv[3], .epochs = 1, .channels = argv[2], .later_runs = {argv + 4, argc - 4}};
    declared.locations = getenv("LOCATIONS");
    struct recording recording;
    enum status status = show(&cx, &declared, argv[1], &recording);
    if (status != STATUS_OK)
        fprintf(stderr, "cudaica: error: %s\n", cx.messages.failure);
    recording_release(&recording);
    context_release(&cx);
    return (int)status;
}
