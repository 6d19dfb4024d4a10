#include "diff/command_words.h"

#include "base/shell.h"
#include "diff/lcs.h"
#include "trace/hash.h"

enum {
    WORD_LIMIT = 1024 /* the comparison is quadratic, so words past it count as differing */
};

static char *abridge(const rc_strings *words, const bool *is_shared)
{
    char *text = NULL;
    bool has_gap = false;
    for (size_t i = 0; i < words->count; i++) {
        bool names_next = i + 1 < words->count && !is_shared[i + 1] && words->items[i][0] == '-' &&
                          !strchr(words->items[i], '=') && strncmp(words->items[i + 1], "--", 2) != 0;
        bool is_shown = !is_shared[i] || names_next;
        char *quoted = rc_shell_quote(words->items[i]);
        if (is_shown || !has_gap)
            rc_string_append(&text, "%s%s", text ? " " : "", is_shown ? quoted : "...");
        has_gap = !is_shown;
        free(quoted);
    }
    return text ? text : rc_string_copy("");
}

void rc_command_words_compare(const rc_strings *const commands[2], char *brief[2])
{
    uint64_t hashes[2][WORD_LIMIT];
    size_t counts[2];
    bool *is_shared[2];
    for (int side = 0; side < 2; side++) {
        counts[side] = commands[side]->count < WORD_LIMIT ? commands[side]->count : WORD_LIMIT;
        is_shared[side] = rc_memory_new(commands[side]->count, sizeof(bool));
        for (size_t i = 0; i < counts[side]; i++)
            hashes[side][i] = rc_hash_mix_string(0, commands[side]->items[i]);
    }
    rc_lcs lcs = rc_lcs_find(hashes[0], counts[0], hashes[1], counts[1], sizeof(uint64_t), 0);
    for (size_t i = 0, j = 0; i < counts[0] && j < counts[1];) {
        if (hashes[0][i] == hashes[1][j])
            is_shared[0][i++] = is_shared[1][j++] = true;
        else if (rc_lcs_skips_first(lcs, i, j))
            i++;
        else
            j++;
    }
    for (int side = 0; side < 2; side++) {
        brief[side] = abridge(commands[side], is_shared[side]);
        free(is_shared[side]);
    }
    free(lcs.lengths);
}
