#include "formats/packed.h"

#include "formats/recording.h"

enum { LONGEST_DAYS = 60 };

enum status packed_check_length(struct context *cx, const struct input *input, double declared) {
    const char *path = input->samples_file;
    double held = (double)input->frames / input->sample_rate;
    double claimed = declared / input->sample_rate, days = claimed / (24 * 3600);
    if (claimed > held && days > LONGEST_DAYS)
        return FAIL(cx, STATUS_DATA,
                    "the header of %s is damaged: it claims %.0f days of samples, and the file "
                    "holds %g s",
                    path, days, held);
    if (claimed > held)
        context_warn(cx, "%s is cut short: using the %g s that are whole, of the %g s declared",
                     path, held, claimed);
    if (claimed < held)
        context_warn(cx, "%s holds more than the %g s declared; using all %g s", path, claimed,
                     held);
    return STATUS_OK;
}
