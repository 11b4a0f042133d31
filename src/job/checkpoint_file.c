#include "job/checkpoint_file.h"

#include "base/os/files.h"
#include "formats/raw_file.h"
#include "formats/staged_file.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#define KEY "CheckpointFile"
#define MAGIC "cudaica checkpoint "
#define FIRST_LINE MAGIC "1\n" /* with the format's version */

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "checkpoints are little-endian");

enum status checkpoint_refuse(struct context *cx, const char *path, const char *reason) {
    if (!reason)
        return FAIL_MEMORY(cx);
    return FAIL(cx, STATUS_DATA, KEY " %s %s; remove it to start afresh, or name another file",
                path, reason);
}

/* Before the rest is read, since a slip may have named a recording of gigabytes. */
static enum status check_is_checkpoint(struct context *cx, const char *path, int64_t bytes) {
    char start[sizeof MAGIC - 1];
    size_t length = (size_t)bytes < sizeof start ? (size_t)bytes : sizeof start;
    TRY(raw_file_read(cx, KEY, path, 0, (int64_t)length, start));
    if (memcmp(start, MAGIC, length) != 0)
        return checkpoint_refuse(cx, path, "is not a checkpoint, or is damaged");
    return STATUS_OK;
}

static bool checksum_holds(const char *content, size_t bytes) {
    uint32_t stored;
    if (bytes < strlen(FIRST_LINE) + sizeof stored)
        return false;
    memcpy(&stored, content + bytes - sizeof stored, sizeof stored);
    return stored == crc32_z(0, (const Bytef *)content, bytes - sizeof stored);
}

enum status checkpoint_file_read(struct context *cx, const char *path,
                                 struct checkpoint_file *file) {
    int64_t bytes;
    *file = (struct checkpoint_file){0};
    if (!os_exists(path) && errno == ENOENT)
        return STATUS_OK;
    TRY(raw_file_size(cx, KEY, path, &bytes));
    TRY(check_is_checkpoint(cx, path, bytes));
    char *content = context_alloc(cx, bytes, 1);
    if (!content)
        return FAIL_MEMORY(cx);
    TRY(raw_file_read(cx, KEY, path, 0, bytes, content));
    if (!checksum_holds(content, (size_t)bytes))
        return checkpoint_refuse(cx, path, "is damaged: its checksum is wrong");
    if (memcmp(content, FIRST_LINE, strlen(FIRST_LINE)) != 0)
        return checkpoint_refuse(cx, path, "has the format of a later release of cudaica");

    const char *header = content + strlen(FIRST_LINE), *end = content + bytes - sizeof(uint32_t);
    const char *newline = memchr(header, '\n', (size_t)(end - header));
    if (!newline || !(file->header = json_loadb(header, (size_t)(newline - header), 0, NULL)))
        return checkpoint_refuse(cx, path, "is damaged: its header is not JSON");
    file->payload = newline + 1;
    file->payload_bytes = (size_t)(end - file->payload);
    return STATUS_OK;
}

const void *checkpoint_file_take(struct checkpoint_file *file, const char *name, size_t *bytes) {
    json_t *part = json_array_get(json_object_get(file->header, "parts"), file->parts_taken++);
    const char *stored_name, *data = file->payload;
    json_int_t length;
    if (json_unpack(part, "[s, I]", &stored_name, &length) != 0 || strcmp(name, stored_name) != 0 ||
        (size_t)length > file->payload_bytes)
        return NULL;
    *bytes = (size_t)length;
    file->payload += length;
    file->payload_bytes -= *bytes;
    return data;
}

static enum status put(struct context *cx, struct staged_file *file, uint32_t *crc,
                       const void *data, size_t bytes) {
    if (bytes == 0)
        return STATUS_OK;
    *crc = (uint32_t)crc32_z(*crc, data, bytes);
    return staged_write(cx, file, data, bytes);
}

static enum status put_all(struct context *cx, struct staged_file *file, const char *header,
                           const struct checkpoint_part *parts, size_t count) {
    uint32_t crc = 0;
    TRY(put(cx, file, &crc, FIRST_LINE, strlen(FIRST_LINE)));
    TRY(put(cx, file, &crc, header, strlen(header)));
    TRY(put(cx, file, &crc, "\n", 1));
    for (size_t i = 0; i < count; i++)
        TRY(put(cx, file, &crc, parts[i].data, parts[i].bytes));
    TRY(staged_write(cx, file, &crc, sizeof crc));
    return staged_commit(cx, file, 1);
}

static char *header_text(json_t *header, const struct checkpoint_part *parts, size_t count) {
    json_t *list = json_array();
    int failed = json_object_set_new(header, "parts", list);
    for (size_t i = 0; i < count && !failed; i++)
        failed = json_array_append_new(
            list, json_pack("[s, I]", parts[i].name, (json_int_t)parts[i].bytes));
    return failed ? NULL : json_dumps(header, 0);
}

enum status checkpoint_file_write(struct context *cx, const char *path, json_t *header,
                                  const struct checkpoint_part *parts, size_t count) {
    char *text = header_text(header, parts, count);
    if (!text)
        return FAIL_MEMORY(cx);
    struct staged_file file;
    enum status status = staged_open(cx, &file, KEY, path);
    if (status == STATUS_OK)
        status = put_all(cx, &file, text, parts, count);
    staged_close(&file);
    free(text);
    return status;
}
