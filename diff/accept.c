#include "diff/accept.h"

#include "base/files.h"
#include "base/limits.h"
#include "base/text.h"
#include "base/words.h"

#include <ctype.h>
#include <fnmatch.h>

#define BLANKS " \t"

static bool is_kernel_name(const char *word, bool quoted)
{
    bool has_letter = false;
    for (const char *at = word; *at; at++) {
        has_letter |= isalpha((unsigned char)*at) || *at == '*';
        if (!quoted && !isalnum((unsigned char)*at) && !strchr("_:.*?<>(),&", *at))
            return false;
    }
    return has_letter;
}

/* Returns NULL, or what is wrong with the word. */
static const char *take_word(rc_accepted *entry, const char *word, bool quoted)
{
    for (rc_cause cause = 0; cause < RC_CAUSE_COUNT; cause++) {
        if (strcasecmp(word, rc_cause_name(cause)) == 0) {
            entry->cause = cause;
            return entry->has_cause ? "is a second cause" : (entry->has_cause = true, NULL);
        }
    }
    const char *colon = strrchr(word, ':');
    if (colon && (colon == word || colon[-1] != ':')) {
        char *end;
        unsigned long line = strtoul(colon + 1, &end, 10);
        if (colon == word || !isdigit((unsigned char)colon[1]) || *end || !line || line > UINT32_MAX)
            return "should be FILE:LINE, with a line number";
        if (entry->file)
            return "is a second source line";
        entry->file = rc_string_format("%.*s", (int)(colon - word), word);
        entry->line = (uint32_t)line;
        return NULL;
    }
    if (!is_kernel_name(word, quoted))
        return "is not a kernel, a FILE:LINE or a cause";
    if (fnmatch("*.py", word, 0) == 0 || fnmatch("*.cu", word, 0) == 0)
        return "needs a line number, as in FILE:LINE";
    if (entry->kernel)
        return "is a second kernel. Give each its own line, and start a comment with #";
    entry->kernel = rc_string_copy(word);
    return NULL;
}

static bool parse_line(rc_accepted *entry, char *line, const char *name, rc_error *error)
{
    for (line += strspn(line, BLANKS); *line && *line != '#'; line += strspn(line, BLANKS)) {
        bool quoted = *line == '"' || *line == '\'';
        char *word = line + quoted, *end = quoted ? strchr(word, *line) : word + strcspn(word, BLANKS "#");
        if (!end)
            return RC_FAIL(error, "%s, line %zu: a quote is not closed", name, entry->number);
        rc_phrase copy = rc_words_format("%.*s", (int)(end - word), word);
        const char *problem =
            end - word < (int)sizeof copy.text ? take_word(entry, copy.text, quoted) : "is too long";
        if (problem)
            return RC_FAIL(error, "%s, line %zu: '%s' %s", name, entry->number, copy.text, problem);
        line = end + quoted;
    }
    return true;
}

/* Editors and web pages put in no-break spaces and curved quotes. */
static void plain_punctuation(char *text)
{
    static const struct {
        const char *fancy;
        char plain;
    } forms[] = {{"\xC2\xA0", ' '},
                 {"\xE2\x80\x9C", '"'},
                 {"\xE2\x80\x9D", '"'},
                 {"\xE2\x80\x98", '\''},
                 {"\xE2\x80\x99", '\''}};
    char *out = text;
    for (const char *at = text; *at; out++) {
        size_t i = 0;
        while (i < RC_COUNT(forms) && strncmp(at, forms[i].fancy, strlen(forms[i].fancy)) != 0)
            i++;
        *out = i < RC_COUNT(forms) ? forms[i].plain : *at;
        at += i < RC_COUNT(forms) ? strlen(forms[i].fancy) : 1;
    }
    *out = 0;
}

bool rc_accept_parse(rc_accept_list *list, const char *name, const void *data, size_t size, rc_error *error)
{
    rc_path subject = rc_path_format("%s is", name);
    if (!rc_limit_check(RC_LIMIT_ACCEPT_BYTES, size, subject.text, error))
        return false;
    char *text = rc_text_decode(data, &size);
    if (!text)
        return RC_FAIL(error, "%s is not valid UTF-16. Save it as UTF-8", name);
    bool good = true;
    size_t number = 0;
    for (char *line = text; good && line < text + size;) {
        size_t length = strcspn(line, "\r\n");
        char *next = line + length + (line[length] == '\r' && line[length + 1] == '\n') + 1;
        rc_accepted entry = {.number = ++number};
        if (!line[length] && line + length < text + size)
            good = RC_FAIL(error, "%s, line %zu: it holds a zero byte, so this is not text. Save it as UTF-8",
                           name, number);
        line[length] = 0;
        plain_punctuation(line);
        good = good && parse_line(&entry, line, name, error);
        if (entry.kernel || entry.file || entry.has_cause)
            RC_PUSH(&list->entries, entry);
        good = good && rc_limit_check(RC_LIMIT_ACCEPT_ENTRIES, list->entries.count, subject.text, error);
        line = next;
    }
    free(text);
    return good;
}

void rc_accept_clear(rc_accept_list *list)
{
    for (size_t i = 0; i < list->entries.count; i++) {
        free(list->entries.items[i].kernel);
        free(list->entries.items[i].file);
    }
    free(list->entries.items);
    *list = (rc_accept_list){0};
}

/* The namespace may be left out, and so may a C++ function's parameters. */
static bool names_kernel(const char *pattern, const char *name)
{
    const char *colons = strstr(name, "::");
    rc_phrase bare = rc_words_format("%.*s", (int)strcspn(name, "("), name);
    return fnmatch(pattern, name, 0) == 0 || (colons && fnmatch(pattern, colons + 2, 0) == 0) ||
           fnmatch(pattern, bare.text, 0) == 0;
}

/* Any whole trailing part of the path will do. */
static bool names_file(const char *pattern, const char *path)
{
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : 0;
    for (const char *tail = path; tail; tail = strchr(tail, '/') ? strchr(tail, '/') + 1 : NULL)
        if (strcmp(pattern, tail) == 0 || fnmatch(pattern, tail, 0) == 0)
            return true;
    return false;
}

const rc_accepted *rc_accept_find(const rc_accept_list *list, const rc_origin *origin)
{
    for (size_t i = 0; i < list->entries.count; i++) {
        const rc_accepted *entry = &list->entries.items[i];
        bool at_line = !entry->file;
        for (size_t j = 0; j < origin->source_count && !at_line; j++)
            at_line =
                origin->sources[j].line == entry->line && names_file(entry->file, origin->sources[j].file);
        if (at_line && (!entry->has_cause || entry->cause == origin->cause) &&
            (!entry->kernel || names_kernel(entry->kernel, origin->sides[0].site->name) ||
             names_kernel(entry->kernel, origin->sides[1].site->name)))
            return entry;
    }
    return NULL;
}
