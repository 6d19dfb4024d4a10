#include "base/shell.h"

#include "base/memory.h"

#include <string.h>

#define PLAIN "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_@%+=:,./-"

char *rc_shell_quote(const char *word)
{
    if (*word && !word[strspn(word, PLAIN)])
        return rc_string_copy(word);
    char *quoted = rc_memory_new(4 * strlen(word) + 3, 1), *at = quoted;
    *at++ = '\'';
    for (; *word; word++) {
        if (*word == '\'')
            at = stpcpy(at, "'\\'");
        *at++ = *word;
    }
    *at = '\'';
    return quoted;
}

char *rc_shell_join(char *const *words)
{
    size_t room = 1;
    for (char *const *word = words; *word; word++)
        room += 4 * strlen(*word) + 3;
    char *line = rc_memory_new(room, 1), *at = line;
    for (; *words; words++) {
        char *quoted = rc_shell_quote(*words);
        at = stpcpy(stpcpy(at, at == line ? "" : " "), quoted);
        free(quoted);
    }
    return line;
}
