/* Random scripts from a fixed seed: layout never changes their meaning, and damage to them never
 * gives an unsound job. */
#include "api/options.h"
#include "job/keys.h"
#include "job/script.h"
#include "script_invariants.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SCRIPTS = 3000, DAMAGES_EACH = 5, SCRIPT_BYTES = 1 << 15, VALUE_BYTES = 128 };

#define PICK(...)                                                                                  \
    ((const char *[]){__VA_ARGS__})[below(sizeof(const char *[]){__VA_ARGS__} / sizeof(char *))]

static unsigned short random_state[3] = {1, 2, 3};

static size_t below(size_t limit) {
    return (size_t)nrand48(random_state) % limit;
}

static void append(char *script, const char *text) {
    size_t used = strlen(script);
    snprintf(script + used, SCRIPT_BYTES - used, "%s", text);
}

/* Leaves the value empty for a key with a syntax of its own. */
static void draw_value(const struct key *key, char value[VALUE_BYTES]) {
    const struct setting *setting =
        key->role == KEY_OPTION ? &option_find(key->names[0])->setting : &key->setting;
    size_t words = 0;
    while (setting->word_at ? setting->word_at((int64_t)words) : setting->words[words].word)
        words++;
    size_t word = words ? below(words) : 0;
    double number = setting->least + erand48(random_state) * (setting->most - setting->least);
    *value = '\0';
    if (key->role == KEY_INPUT || key->role == KEY_OUTPUT)
        snprintf(value, VALUE_BYTES, "%s%s%s", PICK("/data/", "../", "C:\\", u8"\u00E0", "epochs"),
                 PICK("a b", "x#1", "50%", "k=v", u8"\u8133\u00A0\u6CE2", ""), PICK(".fdt", "!"));
    else if (words && (setting->type == SETTING_WORD || below(3) == 0))
        snprintf(value, VALUE_BYTES, "%s",
                 setting->word_at ? setting->word_at((int64_t)word) : setting->words[word].word);
    else if (setting->type == SETTING_SWITCH)
        snprintf(value, VALUE_BYTES, "%s", PICK("on", "OFF", "1", "0", "yes", "False"));
    else if (setting->type == SETTING_INTEGER)
        snprintf(value, VALUE_BYTES, below(2) ? "%.0f" : "%.17e", floor(number));
    else if (setting->type == SETTING_REAL)
        snprintf(value, VALUE_BYTES, "%.17g", number);
}

static void append_line(char *script, const struct key *key, const char *value) {
    size_t names = 1;
    while (key->names[names])
        names++;
    append(script, PICK("", "", " ", "\t", "\n \n", "# chans 1\n", "%\r\n", u8"\u00A0"));
    size_t start = strlen(script);
    append(script, key->names[below(names)]);
    for (char *letter = script + start; *letter; letter++)
        *letter = (char)(below(2) ? toupper(*letter) : tolower(*letter));
    const char *quote = PICK("", "", "\"", "'");
    append(script, PICK(" ", "\t", "   ", "=", " = ", "\t=", u8"\u00A0"));
    append(script, quote);
    append(script, value);
    append(script, quote);
    append(script, PICK("", "", " ", "\t# it's \"so\"", " % 5", " !", u8"\u00A0"));
    append(script, PICK("\n", "\r\n", "\r"));
}

/* Writes keys in any order, some twice, and sets the first value of each in `meant`. */
static const char *draw_script(struct context *cx, char *script, struct job *meant) {
    snprintf(script, SCRIPT_BYTES, "%s", PICK("", u8"\uFEFF"));
    for (size_t lines = below(40); lines > 0; lines--) {
        const struct key *key = &job_keys[below((size_t)job_key_count)];
        char value[VALUE_BYTES];
        draw_value(key, value);
        if (!*value)
            continue;
        append_line(script, key, value);
        if (meant->given[key - job_keys] == NOT_GIVEN &&
            key_set(cx, meant, key, value, GIVEN_AS_OPTION) != STATUS_OK)
            return cx->messages.failure;
    }
    return NULL;
}

static const char *check_meaning(struct context *cx, char *script) {
    struct job meant = {0}, parsed = {0};
    if (draw_script(cx, script, &meant) ||
        script_parse(cx, &parsed, script, strlen(script), "job.sc") != STATUS_OK)
        return cx->messages.failure;
    return first_differing_key(&meant, &parsed);
}

/* The copy is exactly as long as the text, so that a sanitizer sees any read past its end. */
static const char *check_damaged(struct context *cx, char *script) {
    static const char likely[] = "\"'#=-.e9 \n\xC2\xE2";
    size_t length = strlen(script), kept = below(2) ? length : below(length + 1);
    if (length) {
        char *damaged = &script[below(length)];
        *damaged = likely[below(sizeof likely - 1)];
        if (below(4) == 0)
            *damaged = (char)(1 + below(255));
    }
    char *copy = context_alloc(cx, (int64_t)kept, 1);
    return copy ? script_broken_invariant(memcpy(copy, script, kept), kept) : "out of memory";
}

int main(void) {
    static char script[SCRIPT_BYTES];
    for (int number = 0; number < SCRIPTS; number++) {
        struct context cx = {0};
        const char *wrong = check_meaning(&cx, script);
        for (int damage = 0; damage < DAMAGES_EACH && !wrong; damage++)
            wrong = check_damaged(&cx, script);
        if (wrong)
            fprintf(stderr, "script %d: %s\n%s\n", number, wrong, script);
        context_release(&cx);
        if (wrong)
            return 1;
    }
    return 0;
}
