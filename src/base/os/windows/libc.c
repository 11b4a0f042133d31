#include "base/os/process.h"
#include "base/os/windows/win32.h"

#include <ctype.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>

char *strsep(char **text, const char *separators) {
    char *piece = *text, *end = piece ? strpbrk(piece, separators) : NULL;
    *text = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return piece;
}

char *strcasestr(const char *text, const char *part) {
    for (size_t length = strlen(part); strncasecmp(text, part, length) != 0; text++)
        if (!*text)
            return NULL;
    return (char *)text;
}

void *memmem(const void *bytes, size_t count, const void *part, size_t length) {
    for (size_t at = 0; at + length <= count; at++)
        if (memcmp((const char *)bytes + at, part, length) == 0)
            return (char *)bytes + at;
    return NULL;
}

ssize_t getdelim(char **text, size_t *room, int delimiter, FILE *stream) {
    size_t length = 0;
    for (int next = EOF; next != delimiter && (next = getc(stream)) != EOF;) {
        if (!*text || length + 2 > *room) {
            char *roomier = realloc(*text, 2 * length + 128);
            if (!roomier)
                return -1;
            *text = roomier;
            *room = 2 * length + 128;
        }
        (*text)[length++] = (char)next;
        (*text)[length] = '\0';
    }
    return length ? (ssize_t)length : -1;
}

static int folded(char character, int flags) {
    return flags & FNM_CASEFOLD ? tolower((unsigned char)character) : (unsigned char)character;
}

/* What follows the pattern's first item if that matches the character, or else null. */
static const char *after_match(const char *pattern, char character, int flags) {
    int wanted = folded(character, flags);
    if (*pattern != '[' || flags & FNM_NO_BRACKETS)
        return *pattern == '?' || folded(*pattern, flags) == wanted ? pattern + 1 : NULL;
    bool inverts = pattern[1] == '!' || pattern[1] == '^', found = false;
    for (pattern += 1 + inverts; *pattern && *pattern != ']'; pattern++) {
        int first = folded(*pattern, flags);
        if (pattern[1] == '-' && pattern[2] && pattern[2] != ']')
            pattern += 2;
        found |= first <= wanted && wanted <= folded(*pattern, flags);
    }
    return *pattern && found != inverts ? pattern + 1 : NULL;
}

/* After a mismatch, the last star takes one character more. */
int fnmatch(const char *pattern, const char *text, int flags) {
    const char *after_star = NULL, *starred = NULL;
    while (*text || *pattern == '*') {
        const char *next;
        if (*pattern == '*') {
            after_star = ++pattern;
            starred = text;
        } else if ((next = after_match(pattern, *text, flags))) {
            pattern = next;
            text++;
        } else if (after_star) {
            pattern = after_star;
            text = ++starred;
        } else {
            return 1;
        }
    }
    return *pattern != '\0';
}

/* A stream in memory is a temporary file, which is read back when its thread closes it. */
static _Thread_local struct memory_stream {
    struct memory_stream *next;
    FILE *stream;
    char **text;
    size_t *bytes;
} * memory_streams;

FILE *open_memstream(char **text, size_t *bytes) {
    wchar_t wide[PATH_MAX];
    char folder[PATH_MAX], path[PATH_MAX + 32];
    uint64_t unique;
    if (!GetTempPathW(PATH_MAX, wide) || !win32_plain_path(wide, folder) ||
        !os_random_bytes(&unique, sizeof unique))
        return NULL;
    snprintf(path, sizeof path, "%scudaica-%016" PRIx64, folder, unique);
    struct memory_stream *memory = malloc(sizeof *memory);
    DWORD flags = FILE_ATTRIBUTE_TEMPORARY | FILE_FLAG_DELETE_ON_CLOSE;
    FILE *stream =
        memory
            ? win32_stream(win32_open(path, GENERIC_READ | GENERIC_WRITE, CREATE_NEW, flags), "wb+")
            : NULL;
    if (!stream) {
        free(memory);
        return NULL;
    }
    *memory = (struct memory_stream){memory_streams, stream, text, bytes};
    memory_streams = memory;
    return stream;
}

static bool read_back(const struct memory_stream *memory) {
    int64_t bytes = _ftelli64(memory->stream);
    *memory->text = bytes < 0 ? NULL : calloc((size_t)bytes + 1, 1);
    if (!*memory->text || fseek(memory->stream, 0, SEEK_SET) != 0)
        return false;
    *memory->bytes = fread(*memory->text, 1, (size_t)bytes, memory->stream);
    return *memory->bytes == (size_t)bytes;
}

#undef fclose
int os_fclose(FILE *stream) {
    struct memory_stream **link = &memory_streams;
    while (*link && (*link)->stream != stream)
        link = &(*link)->next;
    struct memory_stream *memory = *link;
    bool is_whole = !memory || read_back(memory);
    if (memory)
        *link = memory->next;
    free(memory);
    return fclose(stream) == 0 && is_whole ? 0 : EOF;
}

#undef strerror
const char *os_strerror(int number) {
    if (number == EBUSY)
        return "Another program has it open";
    return number == EILSEQ ? "Windows allows no such name" : strerror(number);
}
