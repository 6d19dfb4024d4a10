#include "certify/scrub.h"

#include "base/files.h"
#include "base/shell.h"
#include "base/words.h"

#include <ctype.h>

#define WITHHELD "..."
#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define UPPER "ABCDEFGHIJKLMNOPQRSTUVWXYZ"

enum {
    TEXT_LIMIT = 160, /* this, COMMAND_LIMIT and FACT_LIMIT keep a certificate within RC_CERTIFICATE_BYTES */
    COMMAND_LIMIT = 400,
    WHOLE_COMMAND_LIMIT = 4000,
    NAME_LIMIT = 48,   /* a longer word is withheld, since it may be a token and not a name */
    NUMBER_LIMIT = 12, /* a longer number is withheld, since it may be a key or an account */
    FACT_LIMIT = 160
};

static bool sounds_secret(const char *name)
{
    static const char *const signs[] = {"key", "token", "secret", "pass", "pwd", "auth", "cred"};
    for (size_t i = 0; i < RC_COUNT(signs); i++)
        if (strcasestr(name, signs[i]))
            return true;
    return false;
}

static bool consists_of(const char *text, const char *characters, size_t limit)
{
    size_t length = strspn(text, characters);
    return length && length <= limit && !text[length];
}

/* Frees `text`. */
static char *make_printable(char *text, size_t limit)
{
    char *clean = rc_string_copy("");
    for (const char *at = text; *at;) {
        uint32_t point;
        size_t size = rc_utf8_next(at, &point);
        if ((size_t)(at - text) >= limit) {
            rc_string_append(&clean, WITHHELD);
            break;
        }
        bool printable = size && !rc_utf8_is_control(point);
        rc_string_append(&clean, "%.*s", printable ? (int)size : 1, printable ? at : "?");
        at += size ? size : 1;
    }
    free(text);
    return clean;
}

/* A slash after a letter is inside a relative path, such as a library's file. */
static bool is_private(const char *word, size_t length)
{
    const char *slash = memchr(word, '/', length);
    for (; slash; slash = memchr(slash + 1, '/', length - (size_t)(slash + 1 - word)))
        if (slash == word || !(isalnum((unsigned char)slash[-1]) || slash[-1] == '_') || word[0] == '~' ||
            word[0] == '-')
            return true;
    return length > 1 && memchr(word, '@', length);
}

char *rc_scrub_text(const char *text)
{
    char *kept = rc_string_copy("");
    for (size_t taken = 0; *text && taken <= (size_t)2 * TEXT_LIMIT;) {
        size_t length = strcspn(text, " "), gap = strspn(text + length, " ");
        if (is_private(text, length))
            rc_string_append(&kept, WITHHELD "%s", gap ? " " : "");
        else
            rc_string_append(&kept, "%.*s", (int)(length + gap), text);
        text += length + gap;
        taken = strlen(kept);
    }
    return make_printable(kept, TEXT_LIMIT);
}

bool rc_scrub_stays_inside(const char *path)
{
    return *path && *path != '/' && !strstr(path, "..");
}

/* "" if there is none to hide. */
static rc_path home_folder(void)
{
    const char *home = getenv("HOME");
    return home && strlen(home) > 1 ? rc_path_tidy(home) : (rc_path){0};
}

char *rc_scrub_path(const char *path)
{
    if (rc_scrub_stays_inside(path))
        return rc_scrub_text(path);
    rc_path home = home_folder();
    return rc_scrub_text(
        *home.text && !strcmp(rc_path_name(path), rc_path_name(home.text)) ? "~" : rc_path_name(path));
}

char *rc_scrub_path_with_folder(const char *path)
{
    char *name = rc_scrub_path(path);
    size_t length = (size_t)(rc_path_name(path) - path);
    if (rc_scrub_stays_inside(path) || length < 2)
        return name;
    char *folder = rc_scrub_path(rc_path_format("%.*s", (int)length - 1, path).text),
         *both = rc_string_format("%s/%s", folder, name);
    free(folder);
    free(name);
    return both;
}

char *rc_scrub_whole_command(const rc_strings *words)
{
    char *line = rc_string_copy("");
    rc_path home = home_folder();
    size_t length = strlen(home.text);
    for (size_t i = 0; i < words->count && strlen(line) <= WHOLE_COMMAND_LIMIT; i++) {
        char *quoted = rc_shell_quote(words->items[i]);
        const char *rest = quoted;
        rc_string_append(&line, "%s", i ? " " : "");
        for (const char *at; length && (at = strstr(rest, home.text)); rest = at + length)
            rc_string_append(&line, "%.*s~", (int)(at - rest), rest);
        rc_string_append(&line, "%s", rest);
        free(quoted);
    }
    return make_printable(line, WHOLE_COMMAND_LIMIT);
}

static bool is_number(const char *word)
{
    char *end;
    strtod(word, &end);
    return !*end && consists_of(word, DIGITS "+-.eE", NUMBER_LIMIT);
}

static bool is_option(const char *word)
{
    return word[0] == '-' && (word[1] == '-' ? consists_of(word, LOWER DIGITS "-_.", NAME_LIMIT)
                                             : consists_of(word + 1, LOWER UPPER, 1));
}

static bool is_script(const char *word)
{
    const char *dot = strrchr(word, '.');
    return dot && !strchr(word, '\n') && !strchr(word, '=') && !strchr(word, ':') &&
           (strcmp(dot, ".py") == 0 || strcmp(dot, ".sh") == 0);
}

/* `before` is the word before it, or NULL for the first. */
static rc_phrase scrub_word(const char *word, const char *before)
{
    const char *slash = strrchr(word, '/'), *equals = strchr(word, '=');
    if (before && before[0] == '-' && !strchr(before, '=') && sounds_secret(before))
        return rc_words_format(WITHHELD);
    if (!before || is_script(word))
        return rc_words_format("%s", slash ? slash + 1 : word);
    if (is_option(word) || (is_number(word) && strcmp(before, "-p") != 0 && !sounds_secret(before)) ||
        (strcmp(before, "-m") == 0 && consists_of(word, LOWER DIGITS "_.", NAME_LIMIT)))
        return rc_words_format("%s", word);
    rc_phrase name = rc_words_format("%.*s", equals ? (int)(equals - word) : 0, word);
    /* A sign at the end pads an encoded secret. */
    if (!equals || !equals[1] || equals[1] == '=' ||
        !(is_option(name.text) || consists_of(name.text, LOWER UPPER DIGITS "_.", NAME_LIMIT)))
        return rc_words_format(WITHHELD);
    return rc_words_format("%s=%s", name.text,
                           is_number(equals + 1) && !sounds_secret(name.text) ? equals + 1 : WITHHELD);
}

/* Keeps the names of programs, scripts and options, and numbers. A password looks like any other word. */
static char *scrub_command(const rc_strings *words)
{
    char *line = rc_string_copy("");
    size_t program = 0; /* the word that `env` runs */
    if (words->count && strcmp(rc_path_name(words->items[0]), "env") == 0)
        while (++program < words->count && strchr(words->items[program], '=')) {
        }
    for (size_t i = 0; i < words->count && strlen(line) <= COMMAND_LIMIT; i++)
        rc_string_append(&line, "%s%s", i ? " " : "",
                         scrub_word(words->items[i], i && i != program ? words->items[i - 1] : NULL).text);
    return make_printable(line, COMMAND_LIMIT);
}

static char *scrub_fact(const rc_run *run, const rc_fact *fact)
{
    if (strcmp(fact->key, "command") == 0)
        return scrub_command(&rc_run_part(run, 0)->command);
    bool is_variable = strncmp(fact->key, "env.", 4) == 0;
    if (sounds_secret(fact->key) ||
        (is_variable && *fact->value && !consists_of(fact->value, LOWER UPPER DIGITS "_.,:=+- ", NAME_LIMIT)))
        return rc_string_copy(WITHHELD);
    return rc_scrub_text(fact->value);
}

rc_facts rc_scrub_environment(const rc_run *run, const rc_summary *summary)
{
    rc_facts facts = {0};
    for (size_t i = 0; i < summary->environment.count && facts.count < FACT_LIMIT; i++) {
        const rc_fact *fact = &summary->environment.items[i];
        char *key = rc_scrub_text(fact->key), *value = scrub_fact(run, fact);
        rc_facts_set(&facts, key, value);
        free(key);
        free(value);
    }
    return facts;
}
