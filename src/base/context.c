#include "base/context.h"

#include "base/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

struct allocation {
    struct allocation *next;
    max_align_t payload[];
};

/* A recording's page faults take longer than reading it, and Infomax visits its samples at random,
 * which with small pages always misses the TLB. This is only advice, and may be refused. */
static void ask_for_huge_pages(char *memory, size_t bytes) {
    const size_t huge_page = 2 << 20, skipped = huge_page - (uintptr_t)memory % huge_page;
    if (bytes >= 4 * huge_page)
        (void)madvise(memory + skipped, (bytes - skipped) / huge_page * huge_page, MADV_HUGEPAGE);
}

void *context_alloc(struct context *cx, int64_t count, size_t size) {
    struct allocation *block = NULL;
    if (count >= 0 && (size_t)count <= PTRDIFF_MAX / size)
        block = calloc(1, sizeof *block + (size_t)count * size);
    if (!block) {
        cx->exhausted = true;
        return NULL;
    }
    ask_for_huge_pages((char *)block->payload, (size_t)count * size);
    block->next = cx->allocations;
    cx->allocations = block;
    return block->payload;
}

double *context_doubles(struct context *cx, int64_t count) {
    return context_alloc(cx, count, sizeof(double));
}

char *context_format(struct context *cx, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int64_t bytes = (int64_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = context_alloc(cx, bytes, 1);
    if (text) {
        va_start(arguments, format);
        vsnprintf(text, (size_t)bytes, format, arguments);
        va_end(arguments);
    }
    return text;
}

void context_release(struct context *cx) {
    while (cx->allocations) {
        struct allocation *next = cx->allocations->next;
        free(cx->allocations);
        cx->allocations = next;
    }
    cx->warnings = NULL;
}

#define FORMAT_MESSAGE(text, format)                                                               \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(text, sizeof(text), format, arguments);                                          \
        va_end(arguments);                                                                         \
        text_make_plain(text);                                                                     \
    } while (0)

void context_note(struct context *cx, const char *format, ...) {
    char text[MESSAGE_BYTES];
    FORMAT_MESSAGE(text, format);
    if (cx->observer.note)
        cx->observer.note(cx->observer.user, text);
}

static void keep(struct context *cx, const char *text, bool is_remark) {
    size_t bytes = strlen(text) + 1;
    struct warning *kept = context_alloc(cx, 1, sizeof *kept + bytes);
    if (!kept)
        return;
    kept->is_remark = is_remark;
    memcpy(kept->text, text, bytes);
    struct warning **end = &cx->warnings;
    while (*end)
        end = &(*end)->next;
    *end = kept;
}

void context_warn(struct context *cx, const char *format, ...) {
    char text[MESSAGE_BYTES];
    FORMAT_MESSAGE(text, format);
    if (cx->observer.warning)
        cx->observer.warning(cx->observer.user, text);
    keep(cx, text, false);
}

void context_remark(struct context *cx, const char *format, ...) {
    char text[MESSAGE_BYTES];
    FORMAT_MESSAGE(text, format);
    if (cx->observer.remark)
        cx->observer.remark(cx->observer.user, text);
    keep(cx, text, true);
}

void context_set_failure(struct context *cx, const char *format, ...) {
    char text[MESSAGE_BYTES]; /* the old message may be among the arguments */
    FORMAT_MESSAGE(text, format);
    memcpy(cx->failure, text, strlen(text) + 1);
}

bool context_must_stop(const struct context *cx) {
    return cx->stop_requested && cx->stop_requested();
}

enum status context_check_stop(struct context *cx) {
    return context_must_stop(cx) ? FAIL(cx, STATUS_INTERRUPTED, "interrupted") : STATUS_OK;
}

double monotonic_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
