/* The files of electrodes' positions that EEGLAB, MNE-Python and the makers of caps ship. */
#include "formats/positions/montage.h"

#include "base/counts.h"
#include "formats/positions/head.h"
#include "formats/text_file.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <strings.h>

#define ROLE "the file of locations"

enum { MOST_BYTES = 8 << 20, MOST_WORDS = 16 };

struct line {
    struct context *cx;
    struct montage *montage;
    char *rest; /* of the file */
    int64_t number;
    char *words[MOST_WORDS];
    int count;
};

static char *next_text(struct line *line) {
    size_t length = strcspn(line->rest, "\r\n");
    bool is_windows = strncmp(line->rest + length, "\r\n", 2) == 0;
    char *text = text_next(&line->rest, "\r\n");
    if (is_windows)
        line->rest++;
    line->number++;
    return text;
}

static char *next_word(char **rest) {
    char *word = text_next(rest, " \t");
    while (!*word && *rest)
        word = text_next(rest, " \t");
    return word;
}

/* Moves to the next line that is neither empty nor a comment. Words past the last are empty. */
static bool advance(struct line *line) {
    while (line->rest) {
        char *text = next_text(line);
        if (!*text || strchr("#%/", *text))
            continue;
        line->count = 0;
        for (int w = 0; w < MOST_WORDS; w++)
            line->count += *(line->words[w] = next_word(&text)) != '\0';
        return true;
    }
    return false;
}

static enum status fail_line(const struct line *line, const char *expected) {
    return FAIL(line->cx, STATUS_DATA, ROLE " %s: line %" PRId64 " is not of the form '%s'",
                line->montage->path, line->number, expected);
}

static enum status add(struct context *cx, struct montage *montage, const char *label,
                       const double point[3]) {
    if (montage->count == MOST_ELECTRODES)
        return FAIL(cx, STATUS_DATA, ROLE " %s is past the limit of %d points", montage->path,
                    MOST_ELECTRODES);
    montage->labels[montage->count] = label;
    memcpy(montage->points[montage->count++], point, sizeof *montage->points);
    return STATUS_OK;
}

/* Reads `count` numbers from that word on. Returns whether all are numbers. */
static bool numbers_at(const struct line *line, int first, int count, double *numbers) {
    bool is_sound = first >= 0 && first + count <= MOST_WORDS;
    for (int n = 0; is_sound && n < count; n++)
        is_sound = !isnan(numbers[n] = text_number(line->words[first + n]));
    return is_sound;
}

/* A label may have blanks in it. */
static const char *words_joined(const struct line *line, int first, int end) {
    const char *text = line->words[first];
    for (int w = first + 1; text && w < end; w++)
        text = context_format(line->cx, "%s %s", text, line->words[w]);
    return text ? text : "";
}

static enum status read_sfp(struct line *line) {
    double point[3];
    while (advance(line)) {
        if (line->count < 4 || !numbers_at(line, line->count - 3, 3, point))
            return fail_line(line, "LABEL X Y Z");
        TRY(add(line->cx, line->montage, words_joined(line, 0, line->count - 3), point));
    }
    montage_align(line->montage);
    return STATUS_OK;
}

/* EEGLAB's angle runs clockwise from the nose, and its radius is 0.5 at the ears. */
static enum status read_loc(struct line *line) {
    double polar[2], point[3];
    while (advance(line)) {
        if (line->count < 4 || !numbers_at(line, 1, 2, polar))
            return fail_line(line, "NUMBER ANGLE RADIUS LABEL");
        point_from_brainvision(1, 180 * polar[1], 90 - polar[0], point);
        char *label = line->words[line->count - 1];
        for (size_t length = strlen(label); length > 1 && label[length - 1] == '.';)
            label[--length] = '\0';
        TRY(add(line->cx, line->montage, words_joined(line, 3, line->count), point));
    }
    return STATUS_OK;
}

/* BioSemi's and Easycap's tables of angles, below a line of titles. */
static enum status read_angles(struct line *line) {
    double angles[2], point[3];
    for (bool is_first = true; advance(line); is_first = false) {
        bool is_sound = line->count == 3 && numbers_at(line, 1, 2, angles);
        if (!is_sound && is_first)
            continue;
        if (!is_sound)
            return fail_line(line, "LABEL THETA PHI");
        point_from_brainvision(1, angles[0], angles[1], point);
        TRY(add(line->cx, line->montage, line->words[0], point));
    }
    return STATUS_OK;
}

static enum status read_elc_labels(struct line *line) {
    struct montage *montage = line->montage;
    int64_t named = 0;
    while (line->rest && named < montage->count) {
        char *text = next_text(line);
        for (const char *word; named < montage->count && *(word = next_word(&text));)
            montage->labels[named++] = word;
    }
    if (named < montage->count)
        return FAIL(line->cx, STATUS_DATA,
                    ROLE " %s has %" PRId64 " positions but %" PRId64 " labels", montage->path,
                    montage->count, named);
    return STATUS_OK;
}

/* Under "Positions" a line may start with "LABEL :". Else the labels follow under "Labels". */
static enum status read_elc(struct line *line) {
    double point[3];
    bool are_named = true;
    while (advance(line) && strcasecmp(line->words[0], "Positions") != 0)
        continue;
    while (advance(line) && strcasecmp(line->words[0], "Labels") != 0) {
        if (!numbers_at(line, line->count - 3, 3, point))
            return fail_line(line, "X Y Z");
        char *label = context_format(line->cx, "%s", words_joined(line, 0, line->count - 3));
        are_named &= line->count > 3;
        TRY(add(line->cx, line->montage, text_next(&label, ":"), point));
    }
    if (!are_named)
        TRY(read_elc_labels(line));
    montage_align(line->montage);
    return STATUS_OK;
}

/* The text of the first such element, or empty. */
static const char *element_text(struct context *cx, const char *from, const char *tag) {
    const char *text = strstr(from, tag);
    text = text ? text + strlen(tag) : "";
    char *copy = context_format(cx, "%.*s", (int)strcspn(text, "<"), text);
    return text_next(&copy, "");
}

/* XML, but of one fixed shape: each <Electrode> has a name and three numbers. */
static enum status read_bvef(struct line *line) {
    struct context *cx = line->cx;
    for (char *at = line->rest, *end; (end = strstr(at, "</Electrode>")); at = end + 1) {
        double point[3];
        *end = '\0';
        const char *name = element_text(cx, at, "<Name>");
        point_from_brainvision(text_number(element_text(cx, at, "<Radius>")),
                               text_number(element_text(cx, at, "<Theta>")),
                               text_number(element_text(cx, at, "<Phi>")), point);
        if (isnan(point[0]))
            return FAIL(cx, STATUS_DATA,
                        ROLE " %s lacks a number for the Theta, Phi or Radius of '%.40s'",
                        line->montage->path, name);
        TRY(add(cx, line->montage, name, point));
    }
    return STATUS_OK;
}

static enum status read_table(struct context *cx, const char *path, struct montage *montage) {
    struct table table = {ROLE, path, path_has_extension(path, ".csv") ? ',' : '\t',
                          .most_rows = MOST_ELECTRODES};
    bool is_eeglabs = path_has_extension(path, ".ced");
    int64_t labels = 0;
    TRY(table_read(cx, &table));
    if (is_eeglabs)
        TRY(table_require(cx, &table, "labels", &labels));
    else if (table_column(&table, "name") >= 0 || table_column(&table, "label") >= 0)
        labels = larger(table_column(&table, "name"), table_column(&table, "label"));
    TRY(montage_from_table(cx, &table, labels, montage));
    if (is_eeglabs)
        montage_turn_from_eeglab(montage);
    else
        montage_align(montage);
    return STATUS_OK;
}

static enum status read_form(struct context *cx, const char *path, struct montage *montage) {
    static const struct {
        const char *extension;
        enum status (*read)(struct line *line); /* null for a table */
    } forms[] = {{".sfp", read_sfp},    {".elc", read_elc},  {".loc", read_loc},
                 {".locs", read_loc},   {".eloc", read_loc}, {".bvef", read_bvef},
                 {".txt", read_angles}, {".ced", NULL},      {".tsv", NULL},
                 {".csv", NULL}};
    struct line line = {cx, .montage = montage};
    for (size_t f = 0; f < sizeof forms / sizeof *forms; f++) {
        if (!path_has_extension(path, forms[f].extension))
            continue;
        if (!forms[f].read)
            return read_table(cx, path, montage);
        TRY(text_file_read(cx, ROLE, path, MOST_BYTES, &line.rest));
        TRY(montage_start(cx, path, montage));
        return forms[f].read(&line);
    }
    return FAIL(cx, STATUS_SCRIPT,
                ROLE " %s must end in .sfp, .elc, .loc, .locs, .ced, .bvef, .tsv, .csv or .txt; "
                     "EEGLAB's channel editor reads other forms, and saves them as .ced",
                path);
}

enum status montage_read(struct context *cx, const char *path, struct montage *montage) {
    TRY(read_form(cx, path, montage));
    if (cx->arena.exhausted)
        return FAIL_MEMORY(cx);
    return montage->count > 0 ? STATUS_OK
                              : FAIL(cx, STATUS_DATA, ROLE " %s lists no electrodes", path);
}
