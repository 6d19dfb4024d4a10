/* The longest common subsequence of lines, by dynamic programming. Generated kernels are short; beyond
 * COMPARED_LINES past their common start, the rest is left out. */
#include "diff/listing/text_diff.h"

#include "diff/lcs.h"

#include "trace/hash.h"

enum {
    COMPARED_LINES = 2000, /* of each side: time and memory grow with the product of the two */
    SHOWN_LINES = 200      /* so that two unrelated texts do not fill the report */
};

typedef struct line {
    const char *text;
    int length;
    uint64_t hash;
} line;

typedef RC_ARRAY(line) lines;

static lines split(const rc_bytes *text)
{
    lines found = {0};
    for (size_t at = 0; at < text->size;) {
        const char *start = (const char *)text->data + at, *end = memchr(start, '\n', text->size - at);
        size_t length = end ? (size_t)(end - start) : text->size - at, indent = 0;
        at += length + 1;
        while (indent < length && start[indent] == ' ')
            indent++;
        RC_PUSH(&found, (line){start + indent, (int)(length - indent),
                               rc_hash_bytes(start + indent, length - indent)});
    }
    return found;
}

static void compare(const line *a, size_t n, const line *b, size_t m, size_t first_number, rc_strings *out)
{
    rc_lcs lcs = rc_lcs_find(a, n, b, m, sizeof *a, offsetof(line, hash));
    bool in_group = false;
    for (size_t i = 0, j = 0; (i < n || j < m) && out->count < SHOWN_LINES;) {
        if (i < n && j < m && a[i].hash == b[j].hash) {
            in_group = false;
            i++;
            j++;
            continue;
        }
        if (!in_group)
            RC_PUSH(out, rc_string_format("@ %zu", first_number + i));
        in_group = true;
        bool removed = j == m || (i < n && rc_lcs_skips_first(lcs, i, j));
        const line *changed = removed ? &a[i++] : &b[j++];
        RC_PUSH(out, rc_string_format("%c %.*s", removed ? '-' : '+', changed->length, changed->text));
    }
    free(lcs.lengths);
}

void rc_text_diff(const rc_bytes *a, const rc_bytes *b, rc_strings *out)
{
    lines x = split(a), y = split(b);
    size_t same = 0;
    while (same < x.count && same < y.count && x.items[same].hash == y.items[same].hash)
        same++;
    size_t n = x.count - same, m = y.count - same;
    if (x.count && y.count)
        compare(x.items + same, n < COMPARED_LINES ? n : COMPARED_LINES, y.items + same,
                m < COMPARED_LINES ? m : COMPARED_LINES, same + 1, out);
    if (out->count >= SHOWN_LINES || n > COMPARED_LINES || m > COMPARED_LINES)
        RC_PUSH(out, rc_string_copy("@ ..."));
    free(x.items);
    free(y.items);
}
