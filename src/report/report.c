#include "report/report.h"

#include "report/apply_command.h"

enum status report_complete(struct context *cx, struct report *report) {
    const struct fit *result = report->result;
    const double *suggested = fit_array(result, "suggested");
    report->chosen = context_alloc(cx, result->components, sizeof *report->chosen);
    TRY(components_read(cx, result, &report->components));
    for (int64_t k = 0; k < result->components; k++)
        report->chosen[k] = suggested[k] != 0;
    if (!report->stem)
        return STATUS_OK;
    report->apply_command = apply_command(cx, report);
    return report->apply_command && !cx->arena.exhausted ? STATUS_OK : FAIL_MEMORY(cx);
}
