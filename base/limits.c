#include "base/limits.h"

#include "base/memory.h"
#include "base/words.h"

#include <string.h>

bool rc_limit_check(rc_limit limit, uint64_t amount, const char *subject, rc_error *error)
{
    bool counts_bytes = strncmp(limit.what, "for ", 4) == 0;
    return amount <= limit.most ||
           RC_FAIL(error, "%s past the limit of %s %s", subject,
                   (counts_bytes ? rc_words_bytes(limit.most) : rc_words_number(limit.most)).text,
                   limit.what);
}

/* The position of the quote that ends the string at `at`, or one past the text. */
static size_t skip_string(const char *text, size_t size, size_t at)
{
    for (at++; at < size && text[at] != '"';)
        at += text[at] == '\\' ? 2 : 1;
    return at;
}

bool rc_limit_check_json(const char *text, size_t size, rc_limit list, const char *subject, rc_error *error)
{
    typedef struct level {
        rc_limit limit;
        uint64_t items;
    } level;
    RC_ARRAY(level) open = {0};
    uint64_t values = 1;
    bool good = rc_limit_check(RC_LIMIT_JSON_BYTES, size, subject, error);
    for (size_t at = 0; good && at < size; at++) {
        if (text[at] == '"') {
            at = skip_string(text, size, at);
        } else if (text[at] == '{' || text[at] == '[') {
            RC_PUSH(&open, (level){text[at] == '{' ? RC_LIMIT_JSON_MEMBERS : list, 1});
            good = rc_limit_check(RC_LIMIT_JSON_DEPTH, open.count, subject, error) &&
                   rc_limit_check(RC_LIMIT_JSON_VALUES, ++values, subject, error);
        } else if (open.count && text[at] == ',') {
            level *inner = &open.items[open.count - 1];
            good = rc_limit_check(RC_LIMIT_JSON_VALUES, ++values, subject, error) &&
                   rc_limit_check(inner->limit, ++inner->items, subject, error);
        } else if (open.count && (text[at] == '}' || text[at] == ']')) {
            open.count--;
        }
    }
    free(open.items);
    return good;
}
