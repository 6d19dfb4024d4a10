/* Writes HTML. Markup comes only from format strings, so text from a run cannot become markup. */
#ifndef RC_HTML_HTML_H
#define RC_HTML_HTML_H

#include "base/memory.h"
#include "base/words.h"

#include <stdio.h>

typedef struct rc_html {
    FILE *file;
    size_t size;  /* written so far */
    size_t limit; /* see rc_html_allow */
} rc_html;

/* As fprintf. What each conversion gives is escaped, for text or for an attribute in double quotes, and is
 * cut with an ellipsis after 1,000 bytes. For a plain %s, a precision changes that number. */
__attribute__((format(printf, 2, 3))) void rc_html_put(rc_html *out, const char *format, ...);

/* Bounds a page: lists stop growing once `bytes` more have been written. */
void rc_html_allow(rc_html *out, size_t bytes);

static inline bool rc_html_has_room(const rc_html *out)
{
    return out->size < out->limit;
}

/* Says that `count` more were left out, if any were. */
void rc_html_put_rest(rc_html *out, size_t count);

/* At most `most` items, and nothing if there are none. */
void rc_html_put_list(rc_html *out, const rc_strings *items, size_t most);

#endif
