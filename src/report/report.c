#include "report/report.h"

#include "report/apply_command.h"

enum status report_measure(struct context *cx, struct report *report) {
    int64_t components = report->result->components;
    double clock = monotonic_seconds();
    TRY(measures_take(cx, report->recording, report->result, &report->measures));
    report->seconds = lap_seconds(&clock);
    report->hints = context_alloc(cx, components, sizeof *report->hints);
    for (int64_t k = 0; report->hints && k < components; k++)
        report->hints[k] = hints_find(cx, report->recording, report->result, &report->measures, k);
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    if (!report->stem)
        return STATUS_OK;
    report->apply_command = apply_command(cx, report);
    return report->apply_command && !cx->arena.exhausted ? STATUS_OK : FAIL_MEMORY(cx);
}
