#include "report/report.h"

#include "base/parallel.h"
#include "report/apply_command.h"

#include <inttypes.h>
#include <string.h>

const char *report_list_chosen(struct context *cx, const struct report *report, const char *before,
                               const char *between) {
    enum { MOST_DIGITS = 4 };
    int64_t count = report->result->components;
    size_t room = strlen(before) + (size_t)count * (strlen(between) + MOST_DIGITS) + 1, used = 0;
    char *list = context_alloc(cx, 1, room);
    for (int64_t k = 0; list && k < count; k++)
        if (report->chosen[k])
            used += (size_t)snprintf(list + used, room - used, "%s%" PRId64,
                                     used ? between : before, k + 1);
    return list ? list : "";
}

enum status report_complete(struct context *cx, struct report *report) {
    const struct fit *result = report->result;
    const double *suggested = fit_array(result, "suggested");
    report->chosen = context_alloc(cx, result->components, sizeof *report->chosen);
    TRY(components_read(cx, result, &report->components));
    for (int64_t k = 0; k < result->components; k++)
        report->chosen[k] = suggested[k] != 0;
    if (!report->stem)
        return STATUS_OK;
    report->apply_command =
        apply_command(cx, report, report_list_chosen(cx, report, APPLY_REMOVE, ","));
    return report->apply_command && !cx->arena.exhausted ? STATUS_OK : FAIL_MEMORY(cx);
}

struct composing {
    struct context *page_cx, json_cx;
    const struct report *report;
    FILE *page;
    enum status page_status;
    const char *json;
};

static void compose(void *shared, int64_t task, int worker) {
    struct composing *work = shared;
    (void)worker;
    if (task == 0)
        work->page_status = report_compose_page(work->page_cx, work->report, work->page);
    else
        work->json = report_compose_json(&work->json_cx, work->report);
}

/* Neither form adds a warning, so both may read the list. */
enum status report_write_html(struct context *cx, struct report *report, bool json_is_wanted,
                              FILE *stream) {
    struct composing work = {
        cx, {.messages.warnings = cx->messages.warnings}, report, .page = stream};
    parallel_for(parallel_share(cx), json_is_wanted ? 2 : 1, compose, &work);
    arena_adopt(&cx->arena, &work.json_cx.arena);
    report->json = work.json;
    return work.page_status;
}

enum status report_write_json(struct context *cx, const struct report *report, FILE *stream) {
    const char *json = report->json ? report->json : report_compose_json(cx, report);
    if (!json)
        return FAIL_MEMORY(cx);
    fputs(json, stream);
    fputc('\n', stream);
    return STATUS_OK;
}
